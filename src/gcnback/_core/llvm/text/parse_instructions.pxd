"""Parses the instructions that neither end a block nor are phis."""
from gcnback._core.llvm.build.state cimport Value
from gcnback._core.llvm.text.state cimport Parser

# This begins at the keyword. The type of the result is void if there is none.
cdef extern Value read_instruction(Parser* p) noexcept nogil
