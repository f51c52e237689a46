"""Decodes the instructions that are neither phis nor terminators."""
from gcnback._core.llvm.bitcode.state cimport Decoder, Instruction
from gcnback._core.llvm.build.state cimport Value

cdef extern Value decode_instruction(Decoder* d, Instruction* instruction) noexcept nogil
