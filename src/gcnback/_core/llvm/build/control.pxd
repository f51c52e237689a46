"""Reads what ties blocks together: labels, terminators and phis."""
from libc.stdint cimport uint32_t

from gcnback._core.llvm.build.state cimport Label, Name, Reader, Value

# Made at its first mention.
cdef extern Label* label_named(Reader* r, const Name* name, uint32_t position) noexcept nogil
# If a terminator comes next, reads it and returns True.
cdef extern bint accept_terminator(Reader* r) noexcept nogil
# Begins at `phi`. The operands wait for `link_phis`.
cdef extern void read_phi(Reader* r, const Name* name, Value* result) noexcept nogil
# Once the function is read: checks the phis against the edges, and gives them their operands.
cdef extern void link_phis(Reader* r) noexcept nogil
