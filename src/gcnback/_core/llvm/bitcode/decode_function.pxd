"""Decodes the body of a function: its blocks, phis and terminators."""
from gcnback._core.llvm.bitcode.state cimport Decoder
from gcnback._core.llvm.build.state cimport Function

cdef extern void decode_body(Decoder* d, Function* function) noexcept nogil
