"""How far away the next use of a value is."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.mir.cfg cimport MLoop
from gcnback._core.mir.regalloc.spill.state cimport Spiller, ValueState

# Numbers the points, and finds each value's uses and interval and each loop's demand.
cdef extern void list_next_uses(Spiller* spiller) noexcept nogil
cdef extern uint64_t find_next_use(
    Spiller* spiller, ValueState* state, uint32_t point, MLoop* loop
) noexcept nogil
