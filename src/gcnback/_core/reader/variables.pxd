"""Reads global variables and their initializers."""
from gcnback._core.reader.state cimport Reader

# `@name = ...`
cdef int read_variable(Reader* r) except -1 nogil
# Once the outline is read: finds what aliases and initializers name.
cdef int resolve_mentions(Reader* r) except -1 nogil
