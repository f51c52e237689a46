"""What a module holds beside the IR of its functions. It lasts until the object is written."""
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from gcnback._core.module.symbols cimport Symbol
from gcnback._core.support.arena cimport Arena, Vec
from gcnback._core.support.options cimport Options
from gcnback._core.target.abi.kernel cimport Abi, Space
from gcnback._core.target.processor cimport Target

# Eight bytes of an initializer that hold an address.
cdef struct Relocation:
    uint64_t offset
    bint is_function
    uint32_t index  # in module.functions or module.globals
    int64_t addend

cdef struct Global:
    Symbol symbol
    Space space
    uint64_t size  # 0 for dynamic LDS
    uint32_t alignment
    bint is_constant
    bint is_external  # declared only: the loader finds it
    const uint8_t* data  # NULL if it has no initializer, or is writable and all zeros
    Vec[Relocation] relocations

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

cdef struct Module:
    Arena* arena
    const Target* target
    const Options* options
    Vec[Symbol*] functions
    Vec[Global] globals
    Vec[Assembly] assemblies
    Abi abi
    Vec[uint8_t] pal_metadata  # what the front end wrote: MessagePack, or else pairs of words
    bint has_pal_pairs
    bint has_gfx_calls  # its functions follow amdgpu_gfx, not the C convention
    bint is_read  # until then, attributes that stand at the end of the text are unknown
