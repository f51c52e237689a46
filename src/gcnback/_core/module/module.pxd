"""What a module holds beside the IR of its functions. It lasts until the object is written."""
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from gcnback._core.module.debug_info cimport Site
from gcnback._core.module.symbols cimport Linkage, Symbol, SymbolRef
from gcnback._core.support.arena cimport Arena, Vec
from gcnback._core.support.options cimport Options
from gcnback._core.target.abi.kernel cimport Abi, Space
from gcnback._core.target.processor cimport Feature, Target, has

cdef enum:
    DEFAULT_CODE_OBJECT_VERSION = 5
    FIRST_GENERIC_VERSION = 6

# Eight bytes of an initializer that hold an address.
cdef struct Relocation:
    uint64_t offset
    SymbolRef symbol
    int64_t addend

cdef struct Global:
    Symbol symbol
    Space space
    uint64_t size  # 0 for dynamic LDS
    uint32_t alignment
    bint is_constant  # No kernel writes it. Only `has_final_value` says what it then holds.
    bint is_set_by_host  # The host may write it between launches.
    bint is_external  # A linker or the loader finds it. It may stand for a function too.
    const uint8_t* data  # NULL if it has no initializer, or is writable and all zeros
    Vec[Relocation] relocations

# Another name by which other modules know a function or a variable.
cdef struct Alias:
    Symbol symbol
    SymbolRef target
    uint32_t imported_as  # If a linker may replace it, code names this variable, counted from 1.

cdef struct AsmOperand:
    char kind  # 'v', 's', 'a', or 'i' for an immediate
    const char* place  # a named register, as v[2:3] or vcc; NULL if any will do
    uint32_t bits
    bint early_clobber
    int32_t tied  # of an input: the output whose register it shares, or -1

# A statement of inline assembly. Its text numbers the outputs first, then the inputs.
cdef struct Assembly:
    const char* text
    uint32_t position
    Vec[AsmOperand] outputs
    Vec[AsmOperand] inputs
    Vec[const char*] clobbers  # named as places are
    bint has_side_effects
    bint clobbers_memory
    bint is_chain  # It jumps to the next function of a chain, and never comes back.

# The source asks here for something that the processor lacks.
cdef struct Lack:
    uint32_t position
    const char* message

cdef struct Module:
    Arena* arena
    const Target* target
    const Options* options
    Vec[Symbol*] functions
    Vec[Global] globals
    Vec[Alias] aliases
    uint32_t comdat_count
    Vec[Site] sites
    uint32_t debug_node_count
    Vec[const char*] printf_formats
    uint32_t stated_version  # It is 0 if the source names no version of code objects.
    Vec[Assembly] assemblies
    Vec[Lack] lacks
    uint32_t gds_bytes  # The code may reach so much of the global data share.
    Abi abi
    Vec[uint8_t] pal_metadata  # what the front end wrote: MessagePack, or else pairs of words
    bint has_pal_pairs
    bint has_gfx_calls  # its functions follow amdgpu_gfx, not the C convention
    bint is_read  # until then, attributes that stand at the end of the text are unknown


cdef inline uint32_t code_object_version(const Module* module) noexcept nogil:
    cdef uint32_t asked = module.stated_version or module.options.code_object_version
    if has(module.target, Feature.GENERIC):
        return asked or <uint32_t>FIRST_GENERIC_VERSION
    return asked or <uint32_t>DEFAULT_CODE_OBJECT_VERSION


cdef inline bint has_final_value(const Global* variable) noexcept nogil:
    """Whether every load of it finds what its initializer says."""
    return (
        variable.is_constant and not variable.is_set_by_host
        and variable.symbol.linkage != Linkage.WEAK
    )
