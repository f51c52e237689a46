"""Decodes the table of types."""
from gcnback._core.llvm.bitcode.bitstream cimport Cursor
from gcnback._core.llvm.bitcode.state cimport Decoder

cdef extern void decode_type_table(Decoder* d, Cursor block) noexcept nogil
