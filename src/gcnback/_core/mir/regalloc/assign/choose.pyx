"""Biased colouring: a result takes the first of these registers that it can.

1. Those that were preassigned to it. A tuple evicts the squatters there: the values that took
   those registers for want of any others.
2. Its hint, which is where a call, a return or a merge will want it.
3. Those of the phi that it feeds.
4. Those of a multiply-add's dying addend, which allows the short encoding.
5. The lowest that are not reserved, which means preassigned to an interval that overlaps its own.
   Of those it prefers ones that no recent memory access reads, to save a wait. With dual issue it
   prefers, before that, a parity that lets the instruction pair.
6. The same after giving up a wave, if counts.pyx allows; or else those that stay idle longest.
7. Those that register_file.pyx frees by moving other values.
"""
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from gcnback._core.mir.ir cimport Bank, Instr, Value, in_bank, names
from gcnback._core.mir.liveness cimport alignment
from gcnback._core.mir.regalloc.assign.coalesce cimport (
    Extent, LiveInterval, LiveSegment, are_idle, dying_addend, idle_points, placement_step,
    points_in_row, row_at,
)
from gcnback._core.mir.regalloc.assign.preassign cimport raise_ceiling
from gcnback._core.mir.regalloc.assign.register_file cimport (
    LONG_IDLE, Newcomer, is_free, make_room, make_room_at, operand_code,
)
from gcnback._core.mir.regalloc.assign.state cimport register_of
from gcnback._core.support.bits cimport trailing_zeros
from gcnback._core.target.isa.inst cimport NO_REG, VCC, VGPR0
from gcnback._core.target.isa.opcode cimport Opcode

cdef enum:
    SEGMENTS_CONSULTED = 16  # of an interval that is fitted between the bundles
    STORE_SHADOW = 2  # instructions for which a store may still be reading its operands
    PARTNER_WINDOW = 6  # so many earlier instructions may set the parity of a result

# Sets of registers, as bits.
cdef extern from *:
    const uint64_t ANY_REGISTER "(~0ULL)"
    const uint64_t EVERY_SECOND "0x5555555555555555ULL"
    const uint64_t EVERY_FOURTH "0x1111111111111111ULL"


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


cdef int choose(Assigner* assigner, Instr* instr, Value* value, bint reuses_dying) noexcept nogil:
    cdef int reg = NONE
    if assigner.coalescing.intervals[value.id].preassigned:
        reg = claim_preassigned(assigner, instr, value, reuses_dying)
    if reg == NONE:
        reg = choose_free(assigner, instr, value)
    return reg if reg != NONE else move_others(assigner, instr, value, reuses_dying)


cdef int claim_preassigned(
    Assigner* assigner, Instr* instr, Value* value, bint reuses_dying
) noexcept nogil:
    cdef int reg = assigner.coalescing.intervals[value.id].preassigned - 1
    if reg == NONE:
        return NONE
    file = &assigner.files.banks[value.bank]
    if reg + value.size > file.ceiling:
        if value.bank == Bank.SGPR and reg == VCC and is_free(file, reg, value.size):
            return reg
        return NONE
    if is_free(file, reg, value.size) or evict_squatters(assigner, instr, value, reuses_dying):
        return reg
    return NONE


cdef bint evict_squatters(
    Assigner* assigner, Instr* instr, Value* value, bint reuses_dying
) noexcept nogil:
    """A tuple that went elsewhere would take the place of another, and that one of a third."""
    cdef Newcomer newcomer
    interval = &assigner.coalescing.intervals[value.id]
    cdef uint32_t first = interval.preassigned - 1
    if value.size == 1 or interval.bundle == NULL or value != instr.defs[0].value:
        return False
    cdef uint32_t width = interval.bundle.size
    if interval.bundle.member_count == 1:
        if lowest_unreserved(assigner, instr, value, ANY_REGISTER) != NONE:
            return False
    if has_rightful_holder(assigner, value, first):
        return False
    describe(assigner, &newcomer, instr, value, reuses_dying)
    return make_room_at(&assigner.files, &newcomer, first, width, &assigner.moves)


cdef bint has_rightful_holder(Assigner* assigner, Value* value, uint32_t first) noexcept nogil:
    """Is a value that was preassigned these registers still in them?"""
    cdef uint32_t reg
    for holder in assigner.files.live:
        reg = register_of(assigner, holder)
        if holder.bank == value.bank and first < reg + holder.size and reg < first + value.size:
            if assigner.coalescing.intervals[holder.id].preassigned == reg + 1:
                return True
    return False


cdef int move_others(
    Assigner* assigner, Instr* instr, Value* value, bint reuses_dying
) noexcept nogil:
    """To compact the file would move much of it, so a wave is given up first."""
    cdef Newcomer newcomer
    table = &assigner.coalescing.tables[value.bank]
    describe(assigner, &newcomer, instr, value, reuses_dying)
    cdef int reg = make_room(
        &assigner.files, &newcomer, table.ceiling == table.width, &assigner.moves
    )
    if reg != NONE:
        return reg
    table.ceiling = assigner.files.banks[value.bank].ceiling = table.width
    return choose(assigner, instr, value, reuses_dying)


cdef void describe(
    Assigner* assigner, Newcomer* newcomer, Instr* instr, Value* value, bint reuses_dying
) noexcept nogil:
    table = &assigner.coalescing.tables[value.bank]
    cdef uint32_t start = instr.mark.point, reg
    cdef uint32_t end = min(start + LONG_IDLE, assigner.coalescing.points)
    newcomer.instr, newcomer.value, newcomer.reuses_dying = instr, value, reuses_dying
    for reg in range(table.ceiling):
        newcomer.idle_for[reg] = idle_points(table, reg, start, end)


cdef inline int choose_free(Assigner* assigner, Instr* instr, Value* value) noexcept nogil:
    """Returns the first of the registers, or NONE."""
    cdef LiveInterval* interval = &assigner.coalescing.intervals[value.id]
    cdef bint is_reload = instr.op == Opcode.P_RELOAD
    cdef int reg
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
    reg = NONE
    if assigner.alternates and value.bank == Bank.VGPR and value.size == 1:
        reg = beside_partner(assigner, instr, value)
    if reg == NONE:
        reg = lowest_unreserved(assigner, instr, value, ANY_REGISTER)
    if reg == NONE and give_up_wave(assigner, value):
        reg = lowest_unreserved(assigner, instr, value, ANY_REGISTER)
    return reg if reg != NONE else longest_idle(assigner, instr, value)


cdef bint give_up_wave(Assigner* assigner, const Value* value) noexcept nogil:
    """A value that took reserved registers would have to move out of them again."""
    interval = &assigner.coalescing.intervals[value.id]
    table = &assigner.coalescing.tables[value.bank]
    if not raise_ceiling(&assigner.coalescing, value, Extent(interval.segment.start, interval.end)):
        return False
    assigner.files.banks[value.bank].ceiling = table.ceiling
    return True


cdef inline int beside_partner(Assigner* assigner, Instr* instr, Value* value) noexcept nogil:
    """The halves of a VOPD pair need results of unlike parity, and so do their sources."""
    partner = likely_partner(assigner, instr)
    if partner == NULL:
        return NONE
    cdef uint64_t allowed = EVERY_SECOND << (~partner.defs[0].reg & 1)
    cdef int reg = lowest_unreserved(assigner, instr, value, allowed)
    return reg if reg < <int>soft_limit_of(assigner, Bank.VGPR) else NONE


cdef inline Instr* likely_partner(Assigner* assigner, Instr* instr) noexcept nogil:
    """Finds the latest independent instruction that could pair with this one. If none can, one with
    the same opcode does as well: their users are likely to be alike too."""
    cdef bint pairs = may_pair(assigner, instr)
    cdef uint32_t _
    other = instr
    for _ in range(PARTNER_WINDOW):
        other = other.prev
        if other == NULL:
            break
        if may_pair(assigner, other) if pairs else other.op == instr.op:
            if in_bank(other.defs, Bank.VGPR) and not reads_value(instr, other.defs[0].value):
                return other
    return NULL


cdef inline bint may_pair(Assigner* assigner, const Instr* instr) noexcept nogil:
    if instr.op == Opcode.P_COPY:
        return instr.defs[0].size == 1
    return assigner.encodings[instr.op].dual != 0 or instr.op == Opcode.V_FMA_F32


cdef inline bint reads_value(const Instr* instr, const Value* value) noexcept nogil:
    cdef uint32_t i
    for i in range(instr.use_count):
        if names(&instr.uses[i], value):
            return True
    return False


cdef inline uint32_t soft_limit_of(Assigner* assigner, uint32_t bank) noexcept nogil:
    file = &assigner.files.banks[bank]
    return min(max(assigner.coalescing.tables[bank].soft_limit, file.used), file.ceiling)


cdef int lowest_unreserved(
    Assigner* assigner, Instr* instr, Value* value, uint64_t allowed
) noexcept nogil:
    """Within the soft limit it prefers those that disturb no access. `allowed` has a bit for each
    of 64 registers, and repeats."""
    file = &assigner.files.banks[value.bank]
    table = &assigner.coalescing.tables[value.bank]
    interval = remaining_interval(assigner, instr, value)
    cdef uint32_t soft_limit = soft_limit_of(assigner, value.bank), word, reg
    cdef const uint32_t* memory_until = assigner.memory_until[value.bank]
    cdef uint32_t shadow = max(interval.lead_in, <uint8_t>STORE_SHADOW)
    cdef uint32_t quiet_before = max(instr.mark.point, shadow + 1) - shadow
    cdef const uint64_t* row = row_at(table, interval.segment.start)
    cdef uint64_t points = points_in_row(interval.segment.start, interval.segment.end), starts
    cdef int unreserved = NONE
    for word in range((file.ceiling + 63) // 64):
        starts = free_starts(assigner, value, word) & allowed
        while starts:
            reg, starts = 64 * word + trailing_zeros(starts), starts & starts - 1
            if reg + value.size > (file.ceiling if unreserved == NONE else soft_limit):
                return unreserved
            if row[reg] & points or unreserved != NONE and memory_until[reg] >= quiet_before:
                continue
            if value.size > 1 and not is_free(file, reg, value.size):
                continue
            if is_unreserved(assigner, instr, value, reg):
                if memory_until[reg] < quiet_before:
                    return reg
                unreserved = reg
    return unreserved


cdef inline uint64_t free_starts(Assigner* assigner, Value* value, uint32_t word) noexcept nogil:
    """Gives a bit for each free register at which the value could start."""
    cdef uint64_t free = ~assigner.files.banks[value.bank].taken[word]
    if value.size == 1:
        return free
    table = &assigner.coalescing.tables[value.bank]
    cdef uint32_t step = placement_step(assigner.function.target, table, value.bank, value.size)
    if step == 1:
        return free
    return free & (EVERY_SECOND if step == 2 else EVERY_FOURTH)


cdef int longest_idle(Assigner* assigner, Instr* instr, Value* value) noexcept nogil:
    file = &assigner.files.banks[value.bank]
    table = &assigner.coalescing.tables[value.bank]
    cdef uint32_t start = instr.mark.point, word, reg, idle, i
    cdef uint32_t end = min(start + LONG_IDLE, assigner.coalescing.points), longest = 0
    cdef int best = NONE
    for word in range((file.ceiling + 63) // 64):
        starts = free_starts(assigner, value, word)
        while starts:
            reg, starts = 64 * word + trailing_zeros(starts), starts & starts - 1
            if reg + value.size > file.ceiling or not is_free(file, reg, value.size):
                continue
            idle = end - start
            for i in range(value.size):
                idle = idle_points(table, reg + i, start, start + idle)
            if best == NONE or idle > longest:
                best, longest = reg, idle
    return best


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
