"""Makes one atomic update for the wave, where all its lanes update one address."""
from gcnback._core.dag.node cimport Dag

cdef extern int combine_wave_atomics(Dag* dag) noexcept nogil
