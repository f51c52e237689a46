"""Buffer loads and stores that convert between a texel format and registers."""
from gcnback._core.sim.state cimport Machine, Step, Wave

cdef int run_formatted(Machine* machine, Wave* wave, const Step* step) except -1 nogil
