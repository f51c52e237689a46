"""Split barriers, the number of a wave, and fences that order only LDS."""
from gcnback._core.dag.node cimport Node
from gcnback._core.reader.signatures cimport Call
from gcnback._core.reader.state cimport Reader

# `part` is a BarrierPart.
cdef int half_barrier(Reader* r, int part, Call* call, Node** out) except -1 nogil
cdef int wave_id(Reader* r, int _, Call* call, Node** out) except -1 nogil
# The flag ONLY_LDS, if the fence just read has an !mmra that says so.
cdef int fenced_memory(Reader* r) except -1 nogil
