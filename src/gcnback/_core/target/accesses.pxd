"""The instructions of each load, store and atomic, by address space: see accesses.table.

`load_kind(size)` and `store_kind(size)` give the row for a plain access of so many bytes.
An opcode that is 0 does not exist.
"""
from libc.stdint cimport uint32_t

include "accesses.pxi"


cdef inline uint32_t scalar_load_opcode(uint32_t size) noexcept nogil:
    return ACCESS_ROWS[load_kind(size)].scalar
