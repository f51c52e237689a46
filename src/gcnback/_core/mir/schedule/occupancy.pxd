"""Turns waves into registers, and registers into waves."""
from libc.stdint cimport int32_t, uint32_t

from gcnback._core.mir.ir cimport Function
from gcnback._core.mir.schedule.list_schedule cimport Allowance

cdef extern uint32_t most_waves(const Function* function) noexcept nogil
cdef extern uint32_t vgprs_for(const Function* function, uint32_t waves) noexcept nogil
cdef extern uint32_t waves_with(const Function* function, uint32_t vgprs) noexcept nogil

# Gives the waves to schedule for first, if the demand allows so many.
cdef extern uint32_t first_waves(
    const Function* function, uint32_t waves, bint has_matrix
) noexcept nogil

# The rest need liveness.
cdef extern bint is_over_budget(Function* function, uint32_t vgprs) noexcept nogil
cdef extern Allowance allowance_for(
    Function* function, int32_t vgprs, bint has_matrix
) noexcept nogil
# Returns whether it has changed the code. Liveness stays current.
cdef extern bint recompute_idle_values(Function* function, bint has_matrix) noexcept nogil
