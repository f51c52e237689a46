"""How a shader comes by the descriptor of its scratch buffer. Each driver has its own way."""
from libc.stdint cimport uint32_t

from gcnback._core.code.expand.state cimport Lowering

# In a shader with a stack, before all else: see `argument_shift`.
cdef extern void move_arguments_aside(Lowering* lowering) noexcept nogil
# In four SGPRs from `first` on, for this wave. No argument may be overwritten yet.
cdef extern void build_shader_descriptor(Lowering* lowering, uint32_t first) noexcept nogil
