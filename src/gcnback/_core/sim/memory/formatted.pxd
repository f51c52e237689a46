"""Buffer loads and stores that convert between a texel format and registers."""
from gcnback._core.sim.state cimport Machine, Step, Wave

cdef extern void run_formatted(Machine* machine, Wave* wave, const Step* step) noexcept nogil
