from libc.stdint cimport uint64_t

from gcnback._core.dag.node cimport LdsRange
from gcnback._core.support.bits cimport align_up

cdef enum:
    MOST_GAPS = 16  # Further ones are forgotten, which bounds the search.
    FAR_TOO_MUCH = 1 << 30  # The end stops growing here, so that it cannot wrap.


cdef inline uint64_t aligned_for(const Global* variable, uint32_t address) noexcept nogil:
    return align_up(address, max(variable.alignment, 1U))


cdef uint32_t append(SharedLds* lds, const Global* variable) noexcept nogil:
    cdef uint64_t start = aligned_for(variable, lds.end)
    lds.end = min(start + variable.size, <uint64_t>FAR_TOO_MUCH)
    lds.bytes += variable.size
    return start


cdef uint32_t allocate_lds(SharedLds* lds, const Global* variable) noexcept nogil:
    cdef uint32_t i
    for i in range(lds.gaps.size):
        start = aligned_for(variable, lds.gaps[i].start)
        if start + variable.size <= lds.gaps[i].end:
            lds.gaps[i].start = start + variable.size
            lds.bytes += variable.size
            return start
    return append(lds, variable)


cdef uint32_t allocate_lds_from(
    Arena* arena, SharedLds* lds, const Global* variable, uint32_t start
) noexcept nogil:
    if start > lds.end and lds.gaps.size < MOST_GAPS:
        lds.gaps.push(arena, LdsRange(lds.end, start))
    lds.end = start
    return append(lds, variable)
