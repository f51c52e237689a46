"""Loads, stores and atomics."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.sim.arithmetic.semantics cimport Lanes
from gcnback._core.sim.state cimport Machine, Step, Wave

# Returns whether the step is one of them.
cdef extern int prepare_access(Machine* machine, Step* step) noexcept nogil
# What one lane's atomic leaves in memory.
cdef extern uint64_t updated(
    Lanes* values, const Wave* wave, const Step* step, uint32_t lane, uint64_t old
) noexcept nogil
