"""Decodes the records of variables, functions and aliases."""
from gcnback._core.llvm.bitcode.bitstream cimport Record
from gcnback._core.llvm.bitcode.state cimport Decoder

# This gives the global its number and its position. The record is the last that was read.
cdef extern void list_global(Decoder* d, Record record) noexcept nogil
# This comes once the whole module is listed, since initializers follow their variables.
cdef extern void declare_listed_globals(Decoder* d) noexcept nogil
