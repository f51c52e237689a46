"""What only a shader does: interpolation, exports and messages, and its start and end."""
from gcnback._core.sim.state cimport Machine, Step, Wave

# Returns whether the step is one of them.
cdef extern int prepare_graphics(Machine* machine, Step* step) noexcept nogil
# Gives the wave its pixels' exec mask and inputs.
cdef extern void start_shader(const Machine* machine, Wave* wave) noexcept nogil
cdef extern void end_shader(Machine* machine, Wave* wave) noexcept nogil
