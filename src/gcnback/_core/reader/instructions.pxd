"""Reads the instructions that neither end a block nor are phis."""
from gcnback._core.reader.state cimport Reader, Value

# Begins at the keyword. The type of the result is void if there is none.
cdef int read_instruction(Reader* r, Value* result) except -1 nogil
