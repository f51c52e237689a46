"""Decides which global variables the object holds, and where."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.code.function cimport Routine
from gcnback._core.module.module cimport Module, Relocation
from gcnback._core.module.symbols cimport function_symbol, global_symbol
from gcnback._core.support.arena cimport Vec

cdef enum Area:
    NOT_STORED
    CONSTANTS  # .rodata, after the descriptors
    WRITABLE  # .data; also whatever the loader must relocate
    ZEROS  # .bss
    AREA_COUNT

cdef struct Home:
    Area area
    uint64_t offset
    bint is_used

cdef struct Storage:
    Home* homes  # for each global; for HSA, an external one that code needs has 8 bytes
    uint64_t sizes[4]  # for each Area
    uint32_t alignments[4]

cdef extern void plan_storage(
    Module* module, Vec[Routine*]* routines, Storage* storage
) noexcept nogil
cdef extern const char* symbol_name(Module* module, uint32_t symbol) noexcept nogil


cdef inline uint32_t symbol_of(const Relocation* relocation) noexcept nogil:
    if relocation.is_function:
        return function_symbol(relocation.index)
    return global_symbol(relocation.index)
