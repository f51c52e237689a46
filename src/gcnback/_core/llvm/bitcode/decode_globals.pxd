"""Decodes the records of variables, functions and aliases."""
from libc.stdint cimport uint32_t

from gcnback._core.llvm.bitcode.bitstream cimport Record
from gcnback._core.llvm.bitcode.state cimport Decoder
from gcnback._core.llvm.build.state cimport Symbol

# This gives the global its number. The record is the last that was read.
cdef extern void list_global(Decoder* d, Record record) noexcept nogil
# This makes the symbol stand for the global of that number.
cdef extern void bind_global(Decoder* d, uint32_t number, Symbol* symbol) noexcept nogil
# All globals and constants must be bound, since an initializer may name any.
cdef extern void declare_listed_global(Decoder* d, uint32_t number) noexcept nogil
