"""MFMA and WMMA: D = A * B + C, on matrices that are spread over a wave's lanes."""
from gcnback._core.sim.state cimport Machine, Step

# Returns whether the step is one of them.
cdef extern int prepare_matrix(Machine* machine, Step* step) noexcept nogil
