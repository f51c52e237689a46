"""Lets neighbouring buffer accesses share an addition, where known bits prove that safe."""
from gcnback._core.dag.node cimport Dag

# It must follow the last run of the combiner, which would join the two additions again.
cdef extern int share_buffer_offsets(Dag* dag) noexcept nogil
