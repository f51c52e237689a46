"""The names of variables and functions, and how an instruction refers to their addresses."""
from libc.stdint cimport uint32_t

cdef enum Linkage:
    INTERNAL  # Only this module sees it.
    EXTERNAL
    WEAK  # Another module's definition may replace it, so nothing may rest on this one.
    MERGEABLE  # Another module may define it too, but only with the same meaning.

cdef enum Visibility:
    DEFAULT_VISIBILITY, PROTECTED, HIDDEN

cdef struct Symbol:
    const char* name
    uint32_t position
    Linkage linkage
    Visibility visibility
    const char* section  # It is NULL unless the source names one.

# An address is s_getpc_b64, then s_add_u32 and s_addc_u32 of a literal each. Those two hold one of
# these in mods.addressing, and the symbol in mods.imm.
cdef enum:
    LOW_DISTANCE = 1
    HIGH_DISTANCE = 2
    ABSOLUTE = 3  # of an s_mov_b32: its literal is the low half of the address itself

# Symbols that a driver defines: the first words of the scratch buffer's descriptor.
cdef enum:
    SCRATCH_WORD0 = 0x7FFFFFFC
    SCRATCH_WORD1 = 0x7FFFFFFE


cdef inline bint is_visible(const Symbol* symbol) noexcept nogil:
    """Whether other modules can refer to it."""
    return symbol.linkage != Linkage.INTERNAL


cdef inline uint32_t global_symbol(uint32_t index) noexcept nogil:
    """Of an external variable, the symbol is a slot that holds its address."""
    return 2 * index


cdef inline uint32_t function_symbol(uint32_t index) noexcept nogil:
    return 2 * index + 1


cdef inline bint is_function_symbol(uint32_t symbol) noexcept nogil:
    return symbol & 1


cdef inline uint32_t symbol_index(uint32_t symbol) noexcept nogil:
    """In module.functions or module.globals."""
    return symbol >> 1
