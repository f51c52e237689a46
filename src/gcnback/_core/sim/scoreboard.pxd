"""Which loads are still in flight, and the clock of the cycle model.

Memory operations take effect at once. The scoreboard keeps track of what a wave may not yet know
to have happened, and faults if the wave counts on it.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.sim.state cimport Counter, Machine, Step, Wave

# Fills in the step's counters and costs.
cdef void prepare_timing(const Machine* machine, Step* step) noexcept nogil
# Checks the step's registers, and advances the wave's clock past its issue.
cdef int issue(Machine* machine, Wave* wave, const Step* step) except -1 nogil
# For a register that a step finds only while it runs.
cdef int check_read(Machine* machine, Wave* wave, uint32_t number) except -1 nogil
# Marks the step as in flight. `issue` leaves that to an image instruction, which first has to check
# its address.
cdef void take_tickets(Wave* wave, const Step* step) noexcept nogil
# Waits until the counter is at most `count`.
cdef void wait(Wave* wave, Counter counter, uint32_t count) noexcept nogil
# The cycles of the whole launch, once its last wave has ended.
cdef uint64_t total_cycles(const Machine* machine) noexcept nogil
