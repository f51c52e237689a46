"""Joins nearby vector instructions into VOPD pairs, which issue together.

This is greedy matching in a window: each candidate takes the first later one that can move up
beside it and whose operands fit the pair's ports. The results must differ in parity, corresponding
sources must lie in different banks, and the two share one literal and the constant bus. A clash of
banks is mended where possible, by commuting one half or by reading a move's source through the
other port:

    v_mov_b32 v0, v4
    v_mov_b32 v1, v8        ->  v_dual_mov_b32 v0, v4 :: v_dual_add_nc_u32 v1, 0, v8

It requires short encodings (`shrink`), and it runs before the waits, which treat a pair as one.
"""
from libc.stdint cimport uint32_t

from gcnback._core.code.function cimport CodeBlock
from gcnback._core.code.operand_view cimport (
    Span, Tables, View, alu_writes_exec, exchange_sources, look_at, row_reads, tables_for, writes,
)
from gcnback._core.target.isa.inst cimport (
    INLINE_ZERO, LITERAL, NO_REG, Form, Inst, is_inline_constant, is_vgpr,
)
from gcnback._core.target.isa.opcode cimport Opcode, Trait, is_salu, is_valu
from gcnback._core.target.isa.operand_sizes cimport uses_literal
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    WINDOW = 16  # how far ahead a partner is looked for: past the products of a 4x4 tile
    X_OPCODES = 16  # the VOPD opcodes from here on exist only as the Y half
    BANKS = 4
    PARITIES = 2  # the third sources have only this many banks


cdef inline bint is_candidate(const Tables* tables, const Inst* inst) noexcept nogil:
    return (tables.encodings[inst.op].dual != 0) & (inst.form == Form.NATIVE)


cdef inline uint32_t source(const Tables* tables, const Inst* inst, uint32_t use) noexcept nogil:
    return inst.src[use] if use < tables.infos[inst.op].use_count else <uint32_t>NO_REG


cdef inline bint share_bank(uint32_t a, uint32_t b, uint32_t banks) noexcept nogil:
    return is_vgpr(a) & is_vgpr(b) & ((a ^ b) & (banks - 1) == 0)


cdef inline uint32_t second_field(const Tables* tables, const Inst* inst) noexcept nogil:
    return inst.src[2] if source(tables, inst, 1) == LITERAL else source(tables, inst, 1)


cdef inline uint32_t bank_count(const Tables* tables) noexcept nogil:
    return PARITIES if has(tables.target, Feature.VOPD_PARITY_BUG) else BANKS


cdef bint banks_differ(const Tables* tables, const Inst* a, const Inst* b) noexcept nogil:
    cdef uint32_t banks = bank_count(tables)
    return not (
        share_bank(a.src[0], b.src[0], banks)
        or share_bank(second_field(tables, a), second_field(tables, b), banks)
        or share_bank(source(tables, a, 2), source(tables, b, 2), PARITIES)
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
        uses_literal(tables.shapes, a) and uses_literal(tables.shapes, b)
    )


cdef inline bint commutes(const Tables* tables, const Inst* inst) noexcept nogil:
    cdef uint32_t swapped = tables.infos[inst.op].swapped
    return tables.encodings[swapped].dual and is_vgpr(inst.src[0]) and is_vgpr(inst.src[1])


cdef bint try_commuting(const Tables* tables, Inst* turned, const Inst* other) noexcept nogil:
    cdef uint32_t op = turned.op
    if not commutes(tables, turned):
        return False
    exchange_sources(turned, tables.infos[op].swapped)
    if banks_differ(tables, turned, other):
        return True
    exchange_sources(turned, op)
    return False


cdef bint try_move_as_sum(const Tables* tables, Inst* move, const Inst* other) noexcept nogil:
    """The sum exists only as the Y half."""
    if move.op != Opcode.V_MOV_B32 or not is_vgpr(move.src[0]):
        return False
    cdef Inst addition = move[0]
    addition.op, addition.src[0], addition.src[1] = Opcode.V_ADD_NC_U32, INLINE_ZERO, move.src[0]
    if not can_lead(tables, other) or not banks_differ(tables, &addition, other):
        return False
    move[0] = addition
    return True


cdef inline bint must_clash(const Tables* tables, const Inst* a, const Inst* b) noexcept nogil:
    """Do their sources clash whether one is commuted or not? This is cheaper than `can_pass`."""
    cdef uint32_t banks = bank_count(tables)
    if a.op == Opcode.V_MOV_B32 or b.op == Opcode.V_MOV_B32:
        return False
    cdef uint32_t a1 = second_field(tables, a), b1 = second_field(tables, b)
    if not (share_bank(a.src[0], b.src[0], banks) | share_bank(a1, b1, banks)):
        return False
    return share_bank(a.src[0], b1, banks) | share_bank(a1, b.src[0], banks)


cdef bint separate_banks(const Tables* tables, Inst* first, Inst* second) noexcept nogil:
    """It changes nothing if it fails."""
    return (
        banks_differ(tables, first, second)
        or try_commuting(tables, first, second)
        or try_commuting(tables, second, first)
        or try_move_as_sum(tables, second, first)
        or (not needs(tables, first, second) and try_move_as_sum(tables, first, second))
    )


cdef inline bint needs(const Tables* tables, const Inst* user, const Inst* other) noexcept nogil:
    """Of two candidates, whose operands are single registers: does one read the other's result?"""
    cdef uint32_t result = other.dst[0]
    cdef bint is_later_source = (source(tables, user, 1) == result) | (
        source(tables, user, 2) == result
    )
    return is_later_source | (user.src[0] == result)


cdef inline bint can_lead(const Tables* tables, const Inst* inst) noexcept nogil:
    return tables.encodings[inst.op].dual <= X_OPCODES


cdef inline bint can_join(
    const Tables* tables, const Inst* first, const Inst* second
) noexcept nogil:
    """The pair must still read right as X followed by Y."""
    if needs(tables, second, first):
        return False
    return can_lead(tables, first) or can_lead(tables, second) and not needs(tables, first, second)


cdef bint can_pass(const Tables* tables, Inst** insts, uint32_t index) noexcept nogil:
    """May this one move up beside the first?"""
    cdef View mover, other
    cdef uint32_t i
    look_at(tables, insts[index], &mover)
    cdef Span result = mover.defs[0]
    for i in range(index - 1, 0, -1):
        look_at(tables, insts[i], &other)
        if row_reads(&other, result) | writes(&other, result) | (
            row_reads(&mover, other.defs[0]) | row_reads(&mover, other.defs[1])
        ):
            return False
    return True


cdef inline bint ends_window(const Tables* tables, const Inst* inst) noexcept nogil:
    cdef uint32_t format = tables.encodings[inst.op].format
    info = &tables.infos[inst.op]
    if info.traits & (Trait.HAS_EFFECT | Trait.IS_BRANCH) or alu_writes_exec(info, inst):
        return True
    return not (is_valu(format) | is_salu(format)) or inst.form > Form.LONG


cdef bint find_partner(const Tables* tables, Inst** insts, uint32_t count) noexcept nogil:
    """Pairs insts[0] with one of the others, which moves up beside it."""
    cdef Inst* first = insts[0]
    cdef uint32_t i, k
    for i in range(1, count):
        second = insts[i]
        if not is_candidate(tables, second) & (first.dst[0] ^ second.dst[0]):
            continue  # one result must be even and the other odd
        if not can_join(tables, first, second) or must_clash(tables, first, second):
            continue
        if i > 1 and not can_pass(tables, insts, i):
            continue
        if fits_constant_bus(tables, first, second) and separate_banks(tables, first, second):
            x, y = first, second
            if not can_lead(tables, first):
                x, y = y, x
            for k in range(i, 1, -1):
                insts[k] = insts[k - 1]
            insts[0], insts[1] = x, y
            x.form, y.form = Form.DUAL_X, Form.DUAL_Y
            return True
    return False


cdef int pair_in_block(const Tables* tables, Inst** insts, uint32_t count) noexcept nogil:
    """The window slides, so each instruction is asked once whether it ends it."""
    cdef uint32_t end = 0, i
    cdef int pairs = 0
    for i in range(count):
        if is_candidate(tables, insts[i]):
            end = max(end, i + 1)
            while end < min(count, i + WINDOW) and not ends_window(tables, insts[end]):
                end += 1
            pairs += find_partner(tables, &insts[i], end - i)
    return pairs


cdef int pair_dual_issue(Routine* routine) noexcept nogil:
    if not has(routine.target, Feature.DUAL_ISSUE):
        return 0
    cdef Tables tables = tables_for(routine.target)
    cdef CodeBlock* block
    cdef uint32_t b
    cdef int pairs = 0
    for b in range(routine.blocks.size):
        block = &routine.blocks[b]
        pairs += pair_in_block(&tables, block.insts.items, block.insts.size)
    return pairs
