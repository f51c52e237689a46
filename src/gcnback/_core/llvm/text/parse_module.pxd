"""Reads LLVM IR text straight into one SelectionDAG for each function."""
from libc.stdint cimport uint32_t

from gcnback._core.llvm.build.state cimport Builder

# This builds the module, with what it uses of the builder's libraries.
cdef extern void read_module(Builder* b, const char* text, uint32_t length) noexcept nogil
# Its positions follow `base`.
cdef extern void add_text_library(
    Builder* b, const char* text, uint32_t length, uint32_t base
) noexcept nogil
