"""Instructions that move data between lanes."""
from gcnback._core.sim.state cimport Machine, Step

# Returns whether the step is one of them.
cdef extern int prepare_cross_lane(Machine* machine, Step* step) noexcept nogil
# Makes a step whose operations are in place take its first source from other lanes.
cdef extern void prepare_dpp(Machine* machine, Step* step) noexcept nogil
