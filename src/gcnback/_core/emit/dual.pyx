"""Joins nearby vector instructions into VOPD pairs."""
from libc.stdint cimport uint32_t
from libc.string cimport memmove

from gcnback._core.emit.editing cimport (
    Tables, View, exchange_sources, look_at, reads, tables_for, writes, writes_exec
)
from gcnback._core.emit.program cimport CodeBlock
from gcnback._core.isa.inst cimport LITERAL, NO_REG, Form, Inst, is_inline_constant, is_vgpr
from gcnback._core.isa.opcode cimport Trait, is_salu, is_valu
from gcnback._core.isa.operands cimport has_literal
from gcnback._core.isa.target cimport Feature, has

cdef enum:
    WINDOW = 8  # how far ahead a partner is looked for
    X_OPCODES = 16  # the VOPD opcodes from here on exist only as the Y half


cdef inline bint is_candidate(const Tables* tables, const Inst* inst) noexcept nogil:
    return tables.encodings[inst.op].dual and inst.form == Form.NATIVE


cdef inline uint32_t source(const Tables* tables, const Inst* inst, uint32_t use) noexcept nogil:
    return inst.src[use] if use < tables.infos[inst.op].use_count else <uint32_t>NO_REG


cdef inline bint share_bank(uint32_t a, uint32_t b, uint32_t banks) noexcept nogil:
    return is_vgpr(a) and is_vgpr(b) and (a ^ b) & (banks - 1) == 0


cdef inline uint32_t second_field(const Tables* tables, const Inst* inst) noexcept nogil:
    return inst.src[2] if source(tables, inst, 1) == LITERAL else source(tables, inst, 1)


cdef bint banks_differ(const Tables* tables, const Inst* a, const Inst* b) noexcept nogil:
    return not (
        share_bank(a.src[0], b.src[0], 4)
        or share_bank(second_field(tables, a), second_field(tables, b), 4)
        or share_bank(source(tables, a, 2), source(tables, b, 2), 2)
    )


cdef bint fits_constant_bus(const Tables* tables, const Inst* a, const Inst* b) noexcept nogil:
    cdef uint32_t first = NO_REG, second = NO_REG, operand, i
    for i in range(6):
        operand = source(tables, a if i < 3 else b, i % 3)
        if is_vgpr(operand) or is_inline_constant(operand) or operand in (NO_REG, first, second):
            continue
        if second != NO_REG:
            return False
        first, second = operand, first
    return a.literal == b.literal or not (
        has_literal(a, &tables.infos[a.op]) and has_literal(b, &tables.infos[b.op])
    )


cdef bint commute(const Tables* tables, Inst* inst) noexcept nogil:
    cdef uint32_t swapped = tables.infos[inst.op].swapped
    if not (tables.encodings[swapped].dual and is_vgpr(inst.src[0]) and is_vgpr(inst.src[1])):
        return False
    exchange_sources(inst, swapped)
    return True


cdef bint join(
    const Tables* tables, const View* first, const View* second, Inst* pair
) noexcept nogil:
    """Fills `pair`, if the two can issue together. It still reads right as X followed by Y."""
    cdef bint leads = tables.encodings[first.inst.op].dual <= X_OPCODES
    if reads(second, first.defs[0]):
        return False
    if not leads and (
        tables.encodings[second.inst.op].dual > X_OPCODES or reads(first, second.defs[0])
    ):
        return False
    pair[not leads] = first.inst[0]
    pair[leads] = second.inst[0]
    pair[0].form, pair[1].form = Form.DUAL_X, Form.DUAL_Y
    if not fits_constant_bus(tables, &pair[0], &pair[1]):
        return False
    if banks_differ(tables, &pair[0], &pair[1]):
        return True
    return (commute(tables, &pair[0]) or commute(tables, &pair[1])) and banks_differ(
        tables, &pair[0], &pair[1]
    )


cdef bint can_pass(const View* mover, const View* others, uint32_t count) noexcept nogil:
    cdef uint32_t i
    for i in range(count):
        other = &others[i]
        if reads(other, mover.defs[0]) or writes(other, mover.defs[0]):
            return False
        if reads(mover, other.defs[0]) or reads(mover, other.defs[1]):
            return False
    return True


cdef inline bint ends_window(const View* view) noexcept nogil:
    if view.info.traits & (Trait.HAS_EFFECT | Trait.IS_BRANCH) or writes_exec(view):
        return True
    return not (is_valu(view.format) or is_salu(view.format)) or view.inst.form > Form.LONG


cdef bint find_partner(const Tables* tables, Inst* insts, uint32_t count) noexcept nogil:
    """Pairs insts[0] with one of the next few, which moves up beside it."""
    cdef View views[WINDOW]
    cdef Inst pair[2]
    cdef uint32_t i
    look_at(tables, &insts[0], &views[0])
    for i in range(1, min(count, <uint32_t>WINDOW)):
        look_at(tables, &insts[i], &views[i])
        if ends_window(&views[i]):
            break
        if (
            is_candidate(tables, &insts[i])
            and (insts[0].dst[0] ^ insts[i].dst[0]) & 1
            and can_pass(&views[i], &views[1], i - 1)
            and join(tables, &views[0], &views[i], pair)
        ):
            memmove(&insts[2], &insts[1], (i - 1) * sizeof(Inst))
            insts[0], insts[1] = pair[0], pair[1]
            return True
    return False


cdef int pair_dual_issue(Routine* routine) except -1 nogil:
    if not has(routine.target, Feature.DUAL_ISSUE):
        return 0
    cdef Tables tables = tables_for(routine.target)
    cdef CodeBlock* block
    cdef uint32_t b, i
    cdef int pairs = 0
    for b in range(routine.blocks.size):
        block = &routine.blocks[b]
        for i in range(block.insts.size):
            if is_candidate(&tables, &block.insts[i]):
                pairs += find_partner(&tables, &block.insts[i], block.insts.size - i)
    return pairs
