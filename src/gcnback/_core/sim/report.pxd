"""How the simulator stops at a fault, and what it tells its host while it runs."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.sim.state cimport Machine
from gcnback._core.support.errors cimport interrupt

# These do not return. The machine is left at the wave and the step that were at fault.
cdef extern void fault(Machine* machine, const char* message) noexcept nogil
cdef extern void unmodelled(Machine* machine, const char* what) noexcept nogil
# A scalar access has no lane: it passes -1.
cdef extern void access_fault(
    Machine* machine, int lane, uint64_t address, const char* message
) noexcept nogil

# Reports the step that has just run with these lanes.
cdef extern void trace(Machine* machine, uint64_t lanes) noexcept nogil
# `number` counts through all of a wave's registers, as state.pxd orders them.
cdef extern const char* register_name(Machine* machine, uint32_t number) noexcept nogil


cdef inline void heed(int answer) noexcept nogil:
    """Takes what one of the host's callbacks returned."""
    if answer < 0:
        interrupt()
