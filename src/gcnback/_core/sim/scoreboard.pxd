"""Which loads are still in flight, and the clock of the cycle model.

Memory operations take effect at once. The scoreboard keeps track of what a wave may not yet know
to have happened, and faults if the wave counts on it.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.sim.state cimport Machine, Step, Wave
from gcnback._core.target.model.waits cimport Counter

# Fills in the step's counters and costs.
cdef extern void prepare_timing(const Machine* machine, Step* step) noexcept nogil
# Checks the step's registers, and advances the wave's clock past its issue.
cdef extern void issue(Machine* machine, Wave* wave, const Step* step) noexcept nogil
# For a register that a step finds only while it runs.
cdef extern void check_read(Machine* machine, Wave* wave, uint32_t number) noexcept nogil
# Marks the step as in flight. `issue` leaves that to an image instruction, which first has to check
# its address.
cdef extern void take_tickets(Wave* wave, const Step* step) noexcept nogil
# Where flat instructions stand in for global ones, only one that meets LDS is counted as flat.
cdef extern void take_lds_ticket(Wave* wave, const Step* step) noexcept nogil
# Waits until the counter is at most `count`.
cdef extern void wait(Wave* wave, Counter counter, uint32_t count) noexcept nogil
# The cycles of the whole launch, once its last wave has ended.
cdef extern uint64_t total_cycles(const Machine* machine) noexcept nogil
