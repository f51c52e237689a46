"""Reads the instructions that neither end a block nor are phis."""
from gcnback._core.llvm.build.state cimport Reader, Value

# Begins at the keyword. The type of the result is void if there is none.
cdef extern void read_instruction(Reader* r, Value* result) noexcept nogil
