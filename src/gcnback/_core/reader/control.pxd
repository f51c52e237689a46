"""Reads what ties blocks together: labels, terminators and phis."""
from libc.stdint cimport uint32_t

from gcnback._core.reader.state cimport Label, Name, Reader, Value

# Made at its first mention.
cdef Label* label_named(Reader* r, const Name* name, uint32_t position) except NULL nogil
# If a terminator comes next, reads it and returns True.
cdef bint accept_terminator(Reader* r) except -1 nogil
# Begins at `phi`. The operands wait for `link_phis`.
cdef int read_phi(Reader* r, const Name* name, Value* result) except -1 nogil
# Once the function is read: checks the phis against the edges, and gives them their operands.
cdef int link_phis(Reader* r) except -1 nogil
