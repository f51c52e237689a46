"""Turns four products of bytes in a sum into one dot product."""
from gcnback._core.dag.node cimport Dag

# After the divergence analysis, and before legalization widens the bytes.
cdef extern int form_dots(Dag* dag) noexcept nogil
