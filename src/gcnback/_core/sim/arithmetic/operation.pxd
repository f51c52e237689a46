"""Makes arithmetic instructions into Operations: which bits each reads and writes, and how."""
from libc.stdint cimport uint32_t

from gcnback._core.sim.state cimport Machine, Step

# Adds to `step` the one or two operations of step.insts[index].
cdef extern void add_operations(Machine* machine, Step* step, uint32_t index) noexcept nogil
