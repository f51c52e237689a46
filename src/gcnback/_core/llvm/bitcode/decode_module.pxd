"""Reads LLVM bitcode straight into one SelectionDAG for each function."""
from libc.stdint cimport uint32_t

from gcnback._core.llvm.bitcode.places cimport Place
from gcnback._core.llvm.build.state cimport Builder
from gcnback._core.support.arena cimport Arena, Vec

cdef extern bint is_bitcode(const char* data, size_t length) noexcept nogil
# This reads the outline of a module that is compiled whole. Its positions follow `base`, and it
# adds to `places`.
cdef extern void add_bitcode_source(
    Builder* b, const char* data, uint32_t length, uint32_t base, Vec[Place]* places
) noexcept nogil
# This does the work that no compile has a part in. Any number of threads may share the listing.
cdef extern const void* list_bitcode_library(
    Arena* arena, const char* data, uint32_t length
) noexcept nogil
# Its positions follow `base`.
cdef extern void add_bitcode_library(
    Builder* b, const void* listing, uint32_t base, Vec[Place]* places
) noexcept nogil
