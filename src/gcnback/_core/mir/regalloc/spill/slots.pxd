"""Packs spilled values into memory: two share a slot if their lives do not overlap."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.mir.ir cimport Bank
from gcnback._core.support.arena cimport Arena, Vec
from gcnback._core.support.sort cimport sort


cdef struct Lease:
    uint32_t start  # both inclusive
    uint32_t end
    uint32_t size
    uint32_t slot  # the result, in dwords
    Lease* next_free


cdef inline uint32_t slot_stride(Bank bank) noexcept nogil:
    """The slot of an SGPR counts lanes, and any other counts bytes of scratch."""
    return 1 if bank == Bank.SGPR else 4


cdef inline uint32_t pack_slots(Arena* arena, Vec[Lease*]* leases) noexcept nogil:
    """Returns how many dwords they take."""
    cdef uint64_t* events = arena.make[uint64_t](2 * leases.size)
    cdef Lease* by_size = arena.make[Lease](33)  # heads of the lists of free slots
    cdef uint32_t total = 0
    cdef uint64_t i
    for i in range(leases.size):
        events[2 * i] = <uint64_t>leases.items[i].start << 33 | i
        events[2 * i + 1] = <uint64_t>leases.items[i].end << 33 | 1ULL << 32 | i
    sort(events, events + 2 * leases.size)
    for i in range(2 * leases.size):
        lease = leases.items[<uint32_t>events[i]]
        free = &by_size[lease.size]
        if events[i] >> 32 & 1:
            lease.next_free = free.next_free
            free.next_free = lease
        elif free.next_free != NULL:
            lease.slot = free.next_free.slot
            free.next_free = free.next_free.next_free
        else:
            lease.slot = total
            total += lease.size
    return total
