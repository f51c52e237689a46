from libc.stdint cimport uint8_t, uint32_t, uint64_t

from gcnback._core.mir.ir cimport Bank, Instr, Value, in_bank
from gcnback._core.mir.liveness cimport alignment
from gcnback._core.mir.regalloc.assign.coalesce cimport (
    Life, Span, are_open, booking_step, dying_addend, points_in_row, row_at,
)
from gcnback._core.mir.regalloc.assign.register_file cimport File, is_free, operand_code
from gcnback._core.support.bits cimport trailing_zeros
from gcnback._core.target.isa.inst cimport NO_REG, VCC, VGPR0
from gcnback._core.target.isa.opcode cimport Opcode

cdef enum:
    SPANS_CONSULTED = 16  # of a value's life, when it is fitted between the plan's groups
    STORE_SHADOW = 2  # instructions for which a store may still be reading its operands


cdef int choose_over_parts(Assigner* assigner, Instr* copy, Value* value) noexcept nogil:
    cdef int reg = assigner.plan.lives[value.id].booked - 1
    cdef uint32_t at = 0, i
    if reg != NONE and covers_only_parts(assigner, copy, reg):
        return reg
    for i in range(copy.use_count):
        use = &copy.uses[i]
        if in_bank(use, <Bank>value.bank):
            reg = <int>(use.reg % VGPR0) - <int>at
            if is_legal(assigner, value, reg) and covers_only_parts(assigner, copy, reg):
                if is_unbooked(assigner, copy, value, reg):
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
    """Free registers for a result, or NONE."""
    cdef Life* life = &assigner.plan.lives[value.id]
    cdef File* file = &assigner.files.banks[value.bank]
    cdef bint is_reload = instr.op == Opcode.P_RELOAD
    cdef int reg = life.booked - 1
    if reg != NONE and is_free(file, reg, value.size):
        if reg + value.size <= file.ceiling or value.bank == Bank.SGPR and reg == VCC:
            return reg
    if life.wish:
        if suits(assigner, instr, value, life.wish - 1, ANY_FREE if is_reload else UNBOOKED):
            return life.wish - 1
    if life.phi != NULL and life.phi.definition.defs[0].reg != NO_REG:
        reg = life.phi.definition.defs[0].reg % VGPR0
        if life.phi.bank == value.bank and suits(assigner, instr, value, reg, ANY_FREE):
            return reg
    addend = dying_addend(instr)
    if addend != NULL and suits(assigner, instr, value, addend.reg % VGPR0, UNBOOKED):
        return addend.reg % VGPR0
    return search(assigner, instr, value)


cdef inline int search(Assigner* assigner, Instr* instr, Value* value) noexcept nogil:
    """The lowest that disturb no access and stay within comfort, else the lowest that are not
    booked, else the lowest of all."""
    file = &assigner.files.banks[value.bank]
    table = &assigner.plan.tables[value.bank]
    life = current_life(assigner, instr, value)
    cdef uint32_t comfort = min(max(table.comfort, file.used), file.ceiling), word, reg
    cdef const uint32_t* memory_until = assigner.memory_until[value.bank]
    cdef uint32_t shadow = max(life.lead_in, <uint8_t>STORE_SHADOW)
    cdef uint32_t quiet_before = max(instr.mark.point, shadow + 1) - shadow
    cdef const uint64_t* row = row_at(table, life.span.start)
    cdef uint64_t points = points_in_row(life.span.start, life.span.end), starts
    cdef int unbooked = NONE
    for word in range((file.ceiling + 63) // 64):
        starts = free_starts(assigner, value, word)
        while starts:
            reg, starts = 64 * word + trailing_zeros(starts), starts & starts - 1
            if reg + value.size > (file.ceiling if unbooked == NONE else comfort):
                return unbooked if unbooked != NONE else lowest_free(assigner, value)
            if row[reg] & points or unbooked != NONE and memory_until[reg] >= quiet_before:
                continue
            if value.size > 1 and not is_free(file, reg, value.size):
                continue
            if is_unbooked(assigner, instr, value, reg):
                if memory_until[reg] < quiet_before:
                    return reg
                unbooked = reg
    return unbooked if unbooked != NONE else lowest_free(assigner, value)


cdef inline uint64_t free_starts(Assigner* assigner, Value* value, uint32_t word) noexcept nogil:
    """A bit for each free register at which the value could start."""
    cdef uint64_t free = ~assigner.files.banks[value.bank].taken[word]
    if value.size == 1:
        return free
    table = &assigner.plan.tables[value.bank]
    cdef uint32_t step = booking_step(assigner.function.target, table, value.bank, value.size)
    if step == 1:
        return free
    return free & (0x5555_5555_5555_5555ULL if step == 2 else 0x1111_1111_1111_1111ULL)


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
    return reg & alignment(assigner.function.target, value.bank, value.size) - 1 == 0


cdef bint suits(
    Assigner* assigner, Instr* instr, Value* value, uint32_t reg, Care care
) noexcept nogil:
    if not is_legal(assigner, value, reg):
        return False
    if not is_free(&assigner.files.banks[value.bank], reg, value.size):
        return False
    return care == ANY_FREE or is_unbooked(assigner, instr, value, reg)


cdef inline Life* current_life(Assigner* assigner, Instr* instr, Value* value) noexcept nogil:
    """Without the spans that are over."""
    life = &assigner.plan.lives[value.id]
    while life.span.next != NULL and life.span.end <= instr.mark.point:
        life.span = life.span.next[0]
    return life


cdef inline bint is_unbooked(
    Assigner* assigner, Instr* instr, Value* value, uint32_t first
) noexcept nogil:
    cdef const Span* span = &current_life(assigner, instr, value).span
    cdef uint32_t _
    for _ in range(SPANS_CONSULTED):
        if not are_open(&assigner.plan.tables[value.bank], first, value.size, span.start, span.end):
            return False
        span = span.next
        if span == NULL:
            break
    return True
