"""Schedules one region against a clock, within a budget of registers."""
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from gcnback._core.mir.schedule.graph cimport RegionGraph
from gcnback._core.mir.schedule.pressure cimport BankDwords, Pressure
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.model.costs cimport PIPES

# A strategy is a set of these.
cdef enum Tactic:
    PACED = 1  # An access waits for its unit to be free, and other work goes meanwhile.
    MATRIX_FIRST = 2  # An MFMA goes as soon as its unit is free.
    CRITICAL_PATH = 4  # The latencies of arithmetic advance deadlines, as those of loads always do.
    MEMORY_FIRST = 8  # An access goes as soon as its unit is free.
    SPARING = 16  # Loads from memory, whose results wait long, leave registers for other work.
    BY_NEED = 32  # Only matrix instructions keep their turns. The rest is due when they need it.

cdef struct Allowance:
    BankDwords for_loads
    BankDwords for_stalls  # Filling a stall is worth fewer registers than starting a load.

# The node was issued just before `head`, which it overtook.
cdef struct Overtaking:
    int32_t node
    int32_t head

cdef struct RegionSchedule:
    Vec[Overtaking] moves
    uint32_t cycles  # for one wave alone
    uint32_t work  # The busiest unit works for so many of them.
    bint lacked_vgprs  # A load had to wait for registers.

cdef struct ListNode:
    int32_t turn  # It would start in this cycle of the present order, if no result were ever late.
    int32_t deadline
    uint32_t unissued  # predecessors
    uint32_t ready  # Those that are issued have delivered by this cycle.
    uint32_t ready_slot  # Its wait states are over once so many have passed.
    uint32_t delivery  # Its own result arrives in this cycle.
    int32_t room_from  # It cannot go before this node is the head.
    int32_t first_parked  # These wait for it to become the head.
    int32_t next_parked
    uint8_t times_parked
    uint8_t is_urgent  # It is a load, or a load waits for it.
    uint8_t stays
    uint8_t is_constant  # It gains nothing by an early start, so it stays until a user needs it.
    uint32_t constants  # So many of the predecessors that are not issued are such.

cdef enum:
    ADDRESS_QUEUE = PIPES  # It holds what is urgent but no load. Each pipe has a queue for loads
    STORE_QUEUES  # or arithmetic, and the two that store have one more.
    QUEUES = STORE_QUEUES + 2

cdef struct ListScheduler:
    RegionGraph* graph
    Pressure* pressure
    ListNode* nodes
    uint32_t strategy
    Allowance allowance
    RegionSchedule* result
    int32_t head  # the first node that is not issued
    uint32_t clock
    uint32_t slot  # So many wait states have passed.
    uint32_t free_at[<int>PIPES]
    # A node whose predecessors are issued goes through these three.
    Vec[int32_t] released
    Vec[int64_t] pending  # a heap, by the cycle in which the operands are there
    Vec[int64_t] queues[<int>QUEUES]  # heaps, by deadline
    uint32_t used_queues  # It has a bit for each that may hold something.
    uint32_t urgent_count  # So many such nodes are urgent.

cdef extern ListScheduler* new_list_scheduler(Pressure* pressure) noexcept nogil
# Leaves the instructions as they are, and the `delivery` of each node set.
cdef extern void list_schedule(
    ListScheduler* s, uint32_t strategy, RegionSchedule* result
) noexcept nogil
