"""What the simulator tells Python while it runs: faults, and the trace."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.sim.state cimport Machine

# These raise, naming the current wave and step.
cdef int fault(Machine* machine, const char* message) except -1 nogil
cdef int unmodelled(Machine* machine, const char* what) except -1 nogil
# A scalar access has no lane: it passes -1.
cdef int access_fault(
    Machine* machine, int lane, uint64_t address, const char* message
) except -1 nogil

# Reports the step that has just run with these lanes.
cdef int trace(Machine* machine, uint64_t lanes) except -1 nogil
# `number` counts through all of a wave's registers, as state.pxd orders them.
cdef const char* register_name(Machine* machine, uint32_t number) noexcept nogil
