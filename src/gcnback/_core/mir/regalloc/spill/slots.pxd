"""Stack slot colouring: two spilled values share a slot if their live intervals do not overlap.

It is a linear scan over the intervals' ends, with a list of free slots for each size.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.mir.ir cimport Bank
from gcnback._core.mir.liveness cimport WIDEST_VALUE
from gcnback._core.support.arena cimport Arena, Vec
from gcnback._core.support.sort cimport sort


cdef struct SlotInterval:
    uint32_t start  # both inclusive
    uint32_t end
    uint32_t size
    uint32_t slot  # the result, in dwords
    SlotInterval* next_free


cdef inline uint32_t slot_stride(Bank bank) noexcept nogil:
    """The slot of an SGPR counts lanes, and any other counts bytes of scratch."""
    return 1 if bank == Bank.SGPR else 4


cdef inline uint64_t slot_event(uint64_t point, bint is_end, uint32_t index) noexcept nogil:
    """Such numbers sort by point, with starts before ends."""
    return ((2 * point + is_end) << 32) | index


cdef inline uint32_t pack_slots(Arena* arena, Vec[SlotInterval*]* intervals) noexcept nogil:
    """Returns how many dwords they take."""
    cdef uint64_t* events = arena.make[uint64_t](2 * intervals.size)
    cdef SlotInterval* by_size = arena.make[SlotInterval](WIDEST_VALUE + 1)  # heads of free lists
    cdef uint32_t total = 0
    cdef uint64_t i
    for i in range(intervals.size):
        events[2 * i] = slot_event(intervals.items[i].start, False, i)
        events[2 * i + 1] = slot_event(intervals.items[i].end, True, i)
    sort(events, events + 2 * intervals.size)
    for i in range(2 * intervals.size):
        interval = intervals.items[<uint32_t>events[i]]
        free = &by_size[interval.size]
        if (events[i] >> 32) & 1:  # it ends
            interval.next_free = free.next_free
            free.next_free = interval
        elif free.next_free != NULL:
            interval.slot = free.next_free.slot
            free.next_free = free.next_free.next_free
        else:
            interval.slot = total
            total += interval.size
    return total
