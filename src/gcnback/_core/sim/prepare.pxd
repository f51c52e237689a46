"""Decodes instructions and makes them into steps."""
from libc.stdint cimport uint32_t

from gcnback._core.sim.state cimport Machine, Step, Wave

# Both make the new step the machine's current one.
cdef extern Step* prepare(Machine* machine, uint32_t pc) noexcept nogil
# Makes `out` the step on the registers that M0 now picks, for one that is relative or that runs
# while GPR indexing is on.
cdef extern void relocate(
    Machine* machine, const Wave* wave, const Step* step, Step* out
) noexcept nogil
