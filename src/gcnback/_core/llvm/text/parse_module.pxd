"""Reads LLVM IR text straight into one SelectionDAG for each function."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Program

# Its module has an arena and a target.
# Every function that it adds has a body and an analyzed CFG.
# With `infers_spaces`, it begins the work of that pass.
cdef extern void read_module(
    Program* program, const char* text, uint32_t length, bint infers_spaces
) noexcept nogil
