"""What only a shader does: interpolation, exports and messages, and its start and end."""
from gcnback._core.sim.state cimport Machine, Step, Wave

# Returns whether the step is one of them.
cdef int prepare_graphics(Machine* machine, Step* step) except -1 nogil
# Gives the wave its pixels' exec mask and inputs.
cdef void start_shader(const Machine* machine, Wave* wave) noexcept nogil
cdef int end_shader(Machine* machine, Wave* wave) except -1 nogil
