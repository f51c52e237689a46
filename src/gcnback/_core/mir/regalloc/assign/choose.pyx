"""Biased colouring: of the free registers, a result takes the first of these that it can.

1. Those that were preassigned to it.
2. Its hint, which is where a call, a return or a merge will want it.
3. Those of the phi that it feeds.
4. Those of a multiply-add's dying addend, which allows the short encoding.
5. The lowest that are not reserved, which means preassigned to an interval that overlaps its own.
   Of those it prefers ones that no recent memory access reads, to save a wait.
6. The lowest of all.
"""
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from gcnback._core.mir.ir cimport Bank, Instr, Value, in_bank
from gcnback._core.mir.liveness cimport alignment
from gcnback._core.mir.regalloc.assign.coalesce cimport (
    LiveInterval, LiveSegment, are_idle, dying_addend, placement_step, points_in_row, row_at,
)
from gcnback._core.mir.regalloc.assign.register_file cimport RegisterFile, is_free, operand_code
from gcnback._core.support.bits cimport trailing_zeros
from gcnback._core.target.isa.inst cimport NO_REG, VCC, VGPR0
from gcnback._core.target.isa.opcode cimport Opcode

cdef enum:
    SEGMENTS_CONSULTED = 16  # of an interval that is fitted between the bundles
    STORE_SHADOW = 2  # instructions for which a store may still be reading its operands


cdef int choose_over_parts(Assigner* assigner, Instr* copy, Value* value) noexcept nogil:
    cdef int reg = assigner.coalescing.intervals[value.id].preassigned - 1
    cdef uint32_t at = 0, i
    if reg != NONE and covers_only_parts(assigner, copy, reg):
        return reg
    for i in range(copy.use_count):
        use = &copy.uses[i]
        if in_bank(use, <Bank>value.bank):
            reg = <int>(use.reg % VGPR0) - <int>at
            if is_legal(assigner, value, reg) and covers_only_parts(assigner, copy, reg):
                if is_unreserved(assigner, copy, value, reg):
                    return reg
        at += use.size
    return NONE


cdef bint covers_only_parts(Assigner* assigner, Instr* copy, uint32_t reg) noexcept nogil:
    bank = copy.defs[0].value.bank
    cdef uint32_t i
    for i in range(copy.use_count):
        use = &copy.uses[i]
        if not in_bank(use, <Bank>bank) or use.reg != operand_code(bank, reg):
            if not is_free(&assigner.files.banks[bank], reg, use.size):
                return False
        reg += use.size
    return True


cdef int choose(Assigner* assigner, Instr* instr, Value* value) noexcept nogil:
    """Returns the first of the registers, or NONE."""
    cdef LiveInterval* interval = &assigner.coalescing.intervals[value.id]
    cdef RegisterFile* file = &assigner.files.banks[value.bank]
    cdef bint is_reload = instr.op == Opcode.P_RELOAD
    cdef int reg = interval.preassigned - 1
    if reg != NONE and is_free(file, reg, value.size):
        if reg + value.size <= file.ceiling or value.bank == Bank.SGPR and reg == VCC:
            return reg
    if interval.hint:
        if suits(assigner, instr, value, interval.hint - 1, ANY_FREE if is_reload else UNRESERVED):
            return interval.hint - 1
    if interval.phi != NULL and interval.phi.definition.defs[0].reg != NO_REG:
        reg = interval.phi.definition.defs[0].reg % VGPR0
        if interval.phi.bank == value.bank and suits(assigner, instr, value, reg, ANY_FREE):
            return reg
    addend = dying_addend(instr)
    if addend != NULL and suits(assigner, instr, value, addend.reg % VGPR0, UNRESERVED):
        return addend.reg % VGPR0
    return search(assigner, instr, value)


cdef inline int search(Assigner* assigner, Instr* instr, Value* value) noexcept nogil:
    """Finds the lowest that disturb no access and stay within the soft limit, else the lowest that
    are not reserved, else the lowest of all."""
    file = &assigner.files.banks[value.bank]
    table = &assigner.coalescing.tables[value.bank]
    interval = remaining_interval(assigner, instr, value)
    cdef uint32_t soft_limit = min(max(table.soft_limit, file.used), file.ceiling), word, reg
    cdef const uint32_t* memory_until = assigner.memory_until[value.bank]
    cdef uint32_t shadow = max(interval.lead_in, <uint8_t>STORE_SHADOW)
    cdef uint32_t quiet_before = max(instr.mark.point, shadow + 1) - shadow
    cdef const uint64_t* row = row_at(table, interval.segment.start)
    cdef uint64_t points = points_in_row(interval.segment.start, interval.segment.end), starts
    cdef int unreserved = NONE
    for word in range((file.ceiling + 63) // 64):
        starts = free_starts(assigner, value, word)
        while starts:
            reg, starts = 64 * word + trailing_zeros(starts), starts & starts - 1
            if reg + value.size > (file.ceiling if unreserved == NONE else soft_limit):
                return unreserved if unreserved != NONE else lowest_free(assigner, value)
            if row[reg] & points or unreserved != NONE and memory_until[reg] >= quiet_before:
                continue
            if value.size > 1 and not is_free(file, reg, value.size):
                continue
            if is_unreserved(assigner, instr, value, reg):
                if memory_until[reg] < quiet_before:
                    return reg
                unreserved = reg
    return unreserved if unreserved != NONE else lowest_free(assigner, value)


cdef inline uint64_t free_starts(Assigner* assigner, Value* value, uint32_t word) noexcept nogil:
    """Gives a bit for each free register at which the value could start."""
    cdef uint64_t free = ~assigner.files.banks[value.bank].taken[word]
    if value.size == 1:
        return free
    table = &assigner.coalescing.tables[value.bank]
    cdef uint32_t step = placement_step(assigner.function.target, table, value.bank, value.size)
    cdef uint64_t every_second = 0x5555_5555_5555_5555ULL, every_fourth = 0x1111_1111_1111_1111ULL
    if step == 1:
        return free
    return free & (every_second if step == 2 else every_fourth)


cdef int lowest_free(Assigner* assigner, Value* value) noexcept nogil:
    file = &assigner.files.banks[value.bank]
    cdef uint32_t word, reg
    for word in range((file.ceiling + 63) // 64):
        starts = free_starts(assigner, value, word)
        while starts:
            reg, starts = 64 * word + trailing_zeros(starts), starts & starts - 1
            if reg + value.size <= file.ceiling and is_free(file, reg, value.size):
                return reg
    return NONE


cdef inline bint is_legal(Assigner* assigner, Value* value, int reg) noexcept nogil:
    if reg < 0 or <uint32_t>reg + value.size > assigner.files.banks[value.bank].ceiling:
        return False
    return reg & (alignment(assigner.function.target, value.bank, value.size) - 1) == 0


cdef bint suits(
    Assigner* assigner, Instr* instr, Value* value, uint32_t reg, Care care
) noexcept nogil:
    if not is_legal(assigner, value, reg):
        return False
    if not is_free(&assigner.files.banks[value.bank], reg, value.size):
        return False
    return care == ANY_FREE or is_unreserved(assigner, instr, value, reg)


cdef inline LiveInterval* remaining_interval(
    Assigner* assigner, Instr* instr, Value* value
) noexcept nogil:
    """Drops the segments that are over."""
    interval = &assigner.coalescing.intervals[value.id]
    while interval.segment.next != NULL and interval.segment.end <= instr.mark.point:
        interval.segment = interval.segment.next[0]
    return interval


cdef inline bint is_unreserved(
    Assigner* assigner, Instr* instr, Value* value, uint32_t first
) noexcept nogil:
    cdef const LiveSegment* segment = &remaining_interval(assigner, instr, value).segment
    cdef uint32_t _
    for _ in range(SEGMENTS_CONSULTED):
        if not are_idle(
            &assigner.coalescing.tables[value.bank], first, value.size, segment.start, segment.end
        ):
            return False
        segment = segment.next
        if segment == NULL:
            break
    return True
