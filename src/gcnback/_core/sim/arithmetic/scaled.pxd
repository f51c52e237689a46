"""Conversions with a scale or with stochastic rounding, of up to 32 elements in each lane."""
from gcnback._core.sim.state cimport Machine, Step

# Returns whether the step is one of them.
cdef extern int prepare_conversion(Machine* machine, Step* step) noexcept nogil
