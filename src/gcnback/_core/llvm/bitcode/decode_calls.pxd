"""Decodes calls."""
from gcnback._core.llvm.bitcode.state cimport Decoder, Instruction
from gcnback._core.llvm.build.state cimport Value

cdef extern Value decode_call(Decoder* d, Instruction* instruction) noexcept nogil
