"""The names of variables and functions, and how code and data refer to their addresses."""
from libc.stdint cimport int32_t, uint32_t

from gcnback._core.module.debug_info cimport DebugNode

cdef enum Linkage:
    INTERNAL  # Only this module sees it.
    EXTERNAL
    WEAK  # Another module's definition may replace it, so nothing may rest on this one.
    MERGEABLE  # Another module may define it too, but only with the same meaning.

cdef enum Visibility:
    DEFAULT_VISIBILITY, PROTECTED, HIDDEN

# A linker keeps or drops its members together.
cdef struct Comdat:
    const char* name
    uint32_t index  # It is below module.comdat_count.
    bint is_merged  # A linker keeps only the first of that name.

cdef struct Symbol:
    const char* name
    uint32_t position
    Linkage linkage
    Visibility visibility
    const char* section  # It is NULL unless the source names one.
    bint is_kept  # The object must hold it even if nothing refers to it.
    const Comdat* comdat
    const DebugNode* subprogram  # of a function that has debug information

# Each kind has its own range of indices.
cdef enum SymbolKind:
    VARIABLE_SYMBOL  # The index is into module.globals.
    FUNCTION_SYMBOL  # The index is into module.functions.
    SLOT_SYMBOL  # The loader writes here the address of the variable with that index.
    SCRATCH_WORD_SYMBOL  # The driver defines it as that word of the scratch buffer's descriptor.
    FUNCTION_SLOT_SYMBOL  # A linker writes here the address of the function with that index.
    BODY_SYMBOL  # This is the module's own code for that function, whichever a linker chooses.
    SYMBOL_KIND_COUNT

cdef struct SymbolRef:
    SymbolKind kind
    uint32_t index

# An address is s_getpc_b64, then s_add_u32 and s_addc_u32 of a literal each. Those two hold one of
# these in mods.addressing, and the packed symbol in mods.imm.
cdef enum:
    LOW_DISTANCE = 1
    HIGH_DISTANCE = 2
    ABSOLUTE = 3  # The literal of an s_mov_b32 is the low half of the address itself.


cdef inline bint is_visible(const Symbol* symbol) noexcept nogil:
    """Whether other modules can refer to it."""
    return symbol.linkage != Linkage.INTERNAL


cdef inline SymbolRef global_symbol(uint32_t index) noexcept nogil:
    return SymbolRef(SymbolKind.VARIABLE_SYMBOL, index)


cdef inline SymbolRef function_symbol(uint32_t index) noexcept nogil:
    return SymbolRef(SymbolKind.FUNCTION_SYMBOL, index)


cdef inline SymbolRef slot_symbol(uint32_t variable) noexcept nogil:
    return SymbolRef(SymbolKind.SLOT_SYMBOL, variable)


cdef inline SymbolRef function_slot_symbol(uint32_t function) noexcept nogil:
    return SymbolRef(SymbolKind.FUNCTION_SLOT_SYMBOL, function)


cdef inline SymbolRef body_symbol(uint32_t function) noexcept nogil:
    return SymbolRef(SymbolKind.BODY_SYMBOL, function)


cdef inline SymbolRef scratch_word_symbol(uint32_t word) noexcept nogil:
    return SymbolRef(SymbolKind.SCRATCH_WORD_SYMBOL, word)


cdef inline int32_t packed_symbol(SymbolRef symbol) noexcept nogil:
    """An instruction has one word for it."""
    return symbol.index * <uint32_t>SymbolKind.SYMBOL_KIND_COUNT + <uint32_t>symbol.kind


cdef inline SymbolRef unpacked_symbol(uint32_t packed) noexcept nogil:
    cdef uint32_t kinds = SymbolKind.SYMBOL_KIND_COUNT
    return SymbolRef(<SymbolKind>(packed % kinds), packed // kinds)
