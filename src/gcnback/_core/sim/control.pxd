"""Instructions that steer a wave: branches, waits, barriers, and the MODE register."""
from gcnback._core.sim.state cimport Machine, Step

# Returns whether the step is one of them.
cdef extern int prepare_control(Machine* machine, Step* step) noexcept nogil
