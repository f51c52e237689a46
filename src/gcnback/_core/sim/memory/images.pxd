"""Image instructions: samples, gathers, loads, stores, atomics and queries."""
from gcnback._core.sim.state cimport Machine, Step

# Returns whether the simulator knows the step, whose format is MIMG.
cdef extern int prepare_image(Machine* machine, Step* step) noexcept nogil
