from libc.stdint cimport uint8_t, uint32_t

from gcnback._core.isa.inst cimport NO_REG, VCC, VGPR0
from gcnback._core.isa.opcode cimport Opcode
from gcnback._core.mir.ir cimport Bank, Instr, Value, in_bank
from gcnback._core.mir.liveness cimport alignment
from gcnback._core.regalloc.files cimport File, is_free, next_free, operand_code
from gcnback._core.regalloc.plan cimport Life, Span, booking_step, dying_addend, is_open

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
    cdef uint32_t comfort = max(assigner.plan.tables[value.bank].comfort, file.used)
    reg = search(assigner, instr, value, min(comfort, file.ceiling), UNDISTURBED)
    if reg == NONE:
        reg = search(assigner, instr, value, file.ceiling, UNBOOKED)
    if reg == NONE:
        reg = search(assigner, instr, value, file.ceiling, ANY_FREE)
    return reg


cdef inline int search(
    Assigner* assigner, Instr* instr, Value* value, uint32_t ceiling, Care care
) noexcept nogil:
    file = &assigner.files.banks[value.bank]
    table = &assigner.plan.tables[value.bank]
    cdef uint32_t step = booking_step(assigner.function.target, table, value.bank, value.size)
    cdef uint32_t reg = next_free(file, 0)
    while reg + value.size <= ceiling:
        if reg & step - 1 == 0 and suits(assigner, instr, value, reg, care):
            return reg
        reg = next_free(file, reg + 1)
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
    cdef uint32_t shadow = max(assigner.plan.lives[value.id].lead_in, <uint8_t>STORE_SHADOW)
    cdef uint32_t until = assigner.memory_until[value.bank][reg]
    if care == UNDISTURBED and until and until + shadow >= instr.index:
        return False
    return care == ANY_FREE or is_unbooked(assigner, instr, value, reg)


cdef inline bint is_unbooked(
    Assigner* assigner, Instr* instr, Value* value, uint32_t first
) noexcept nogil:
    table = &assigner.plan.tables[value.bank]
    life = &assigner.plan.lives[value.id]
    while life.span.end <= instr.index and life.span.next != NULL:
        life.span = life.span.next[0]
    cdef const Span* span = &life.span
    cdef uint32_t reg, _
    for _ in range(SPANS_CONSULTED):
        for reg in range(first, first + value.size):
            if not is_open(table, reg, span.start, span.end):
                return False
        span = span.next
        if span == NULL:
            break
    return True
