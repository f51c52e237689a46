"""Reads LLVM bitcode straight into one SelectionDAG for each function."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Program
from gcnback._core.support.arena cimport Vec

cdef extern bint is_bitcode(const char* data, size_t length) noexcept nogil
# This is to bitcode what `read_module` is to text. Bitcode has no lines, so a position is one more
# than an index into `places`. That gets the name of each global, and NULL for the module itself.
cdef extern void read_bitcode(
    Program* program, const char* data, uint32_t length, bint infers_spaces,
    Vec[const char*]* places,
) noexcept nogil
