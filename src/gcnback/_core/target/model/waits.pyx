from libc.string cimport memset

from gcnback._core.target.isa.counters cimport NO_WAIT, counter_limits, wait_counts
from gcnback._core.target.isa.opcode cimport Opcode
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    KMCNT_LIMIT = 31


cdef Counter sole_counter(uint32_t op) noexcept nogil:
    """Gives COUNTER_COUNT unless the instruction waits on just one."""
    if op in (Opcode.S_WAITCNT_VMCNT, Opcode.S_WAIT_LOADCNT):
        return VMCNT
    if op in (Opcode.S_WAITCNT_LGKMCNT, Opcode.S_WAIT_DSCNT):
        return LGKMCNT
    if op in (Opcode.S_WAITCNT_EXPCNT, Opcode.S_WAIT_EXPCNT):
        return EXPCNT
    if op in (Opcode.S_WAITCNT_VSCNT, Opcode.S_WAIT_STORECNT):
        return VSCNT
    if op == Opcode.S_WAIT_SAMPLECNT:
        return SAMPLECNT
    return KMCNT if op == Opcode.S_WAIT_KMCNT else COUNTER_COUNT


cdef bint is_counter_wait(uint32_t op) noexcept nogil:
    return sole_counter(op) != COUNTER_COUNT or op in (
        Opcode.S_WAITCNT, Opcode.S_WAIT_LOADCNT_DSCNT, Opcode.S_WAIT_STORECNT_DSCNT,
        Opcode.S_WAIT_IDLE,
    )


cdef void set_count(
    const Target* target, uint8_t* counts, Counter counter, uint32_t count
) noexcept nogil:
    """A field's largest value waits for nothing."""
    limits = counter_limits(target)
    cdef uint32_t limit = <uint32_t>KMCNT_LIMIT if counter == KMCNT else limits.vmcnt
    if counter == LGKMCNT or counter == EXPCNT:
        limit = limits.lgkmcnt if counter == LGKMCNT else limits.expcnt
    if count < limit:
        counts[<int>counter] = count


cdef void awaited_counts(
    const Target* target, uint32_t op, uint32_t stated, uint8_t* counts
) noexcept nogil:
    memset(counts, NO_WAIT, COUNTER_COUNT)
    if op == Opcode.S_WAIT_IDLE or op == Opcode.S_WAITCNT and has(target, Feature.SPLIT_COUNTERS):
        memset(counts, 0, COUNTER_COUNT)
    elif op == Opcode.S_WAITCNT:
        fields = wait_counts(target, stated)
        set_count(target, counts, VMCNT, fields.vmcnt)
        set_count(target, counts, LGKMCNT, fields.lgkmcnt)
        set_count(target, counts, EXPCNT, fields.expcnt)
    elif sole_counter(op) != COUNTER_COUNT:
        set_count(target, counts, sole_counter(op), stated)
    else:
        first = VMCNT if op == Opcode.S_WAIT_LOADCNT_DSCNT else VSCNT
        set_count(target, counts, first, stated >> 8 & 63)
        set_count(target, counts, LGKMCNT, stated & 63)
