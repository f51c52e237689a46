"""The counters of outstanding operations, and the instructions that wait on them."""
from libc.stdint cimport uint32_t

from gcnback._core.target.processor cimport Family, Target

cdef enum:
    NO_WAIT = 255

cdef struct WaitCounts:
    uint32_t vmcnt
    uint32_t expcnt
    uint32_t lgkmcnt


cdef inline WaitCounts counter_limits(const Target* target) noexcept nogil:
    """The fields' largest values, which wait for nothing."""
    return WaitCounts(
        63 if target.family >= Family.GFX9 else 15, 7, 63 if target.family >= Family.GFX10_1 else 15
    )


cdef inline uint32_t wait_immediate(
    const Target* target, uint32_t vmcnt, uint32_t expcnt, uint32_t lgkmcnt
) noexcept nogil:
    cdef WaitCounts limits = counter_limits(target)
    vmcnt = min(vmcnt, limits.vmcnt)
    expcnt = min(expcnt, limits.expcnt)
    lgkmcnt = min(lgkmcnt, limits.lgkmcnt)
    if target.family >= Family.GFX11:
        return vmcnt << 10 | lgkmcnt << 4 | expcnt
    return vmcnt >> 4 << 14 | lgkmcnt << 8 | expcnt << 4 | vmcnt & 15


cdef inline WaitCounts wait_counts(const Target* target, uint32_t imm) noexcept nogil:
    if target.family >= Family.GFX11:
        return WaitCounts(imm >> 10 & 63, imm & 7, imm >> 4 & 63)
    cdef WaitCounts limits = counter_limits(target)
    return WaitCounts(
        (imm >> 10 & 48 | imm & 15) & limits.vmcnt, imm >> 4 & 7, imm >> 8 & limits.lgkmcnt
    )
