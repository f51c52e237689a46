"""The instructions of each load, store and atomic, by address space: see accesses.table.

`load_kind(size)` and `store_kind(size)` give the row for a plain access of so many bytes.
An opcode that is 0 does not exist.
"""
from libc.stdint cimport uint32_t

from gcnback._core.target.abi.kernel cimport Space
from gcnback._core.target.processor cimport Feature, Target, has

include "accesses.pxi"


cdef inline uint32_t scalar_load_opcode(uint32_t size) noexcept nogil:
    return ACCESS_ROWS[load_kind(size)].scalar


cdef inline uint32_t memory_opcode(
    const Target* target, const AccessRow* row, Space space
) noexcept nogil:
    """The opcode for flat or global memory. With no flat addresses, buffers serve both."""
    if not has(target, Feature.FLAT_ADDRESSES):
        return row.buffer
    return row.flat if space == Space.FLAT else row.global_
