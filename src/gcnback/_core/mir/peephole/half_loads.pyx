"""A peephole on the v_perm_b32 that packs two halves:

    %1:v1 = ds_load_u16 %a                          %1:v1 = ds_load_u16 %a
    %2:v1 = ds_load_u16 %b                  =>      %2:v1 = ds_load_u16_d16_hi %b, %1
    %3:v1 = v_perm_b32 %2, %1, 0x05040100           %3:v1 = p_copy %2

That saves an instruction and a register, but the load now waits for the low half. So one from
vector memory is changed only if the low half is not loaded too. With error correction the hardware
writes whole dwords, and then the pass does nothing.

It requires SSA form with exact use counts, and keeps both.
"""
from libc.stdint cimport uint32_t

from gcnback._core.mir.dead_code cimport remove_if_dead
from gcnback._core.mir.ir cimport (
    WHOLE_WAVE, Bank, Instr, Operand, OperandKind, absent, in_bank, insert, new_instr, set_def,
    set_use,
)
from gcnback._core.target.accesses cimport (
    ACCESS_ROWS, LOAD_HIGH_2, LOAD_HIGH_I8, LOAD_HIGH_U8, LOAD_I16, LOAD_I8, LOAD_U16, LOAD_U8,
)
from gcnback._core.target.isa.inst cimport Form
from gcnback._core.target.isa.opcode cimport Format, Opcode, Trait, format_of, has_opcode, op_info
from gcnback._core.target.processor cimport Setting

cdef enum:
    LOW_HALVES = 0x05040100  # the selector of v_perm_b32


cdef uint32_t counterpart(uint32_t op, uint32_t kind, uint32_t high_kind) noexcept nogil:
    row, high = &ACCESS_ROWS[kind], &ACCESS_ROWS[high_kind]
    if op == row.lds:
        return high.lds
    return high.global_ if op == row.global_ else high.buffer if op == row.buffer else 0


cdef uint32_t high_half_opcode(uint32_t op) noexcept nogil:
    return (
        counterpart(op, LOAD_U16, LOAD_HIGH_2) or counterpart(op, LOAD_I16, LOAD_HIGH_2)
        or counterpart(op, LOAD_U8, LOAD_HIGH_U8) or counterpart(op, LOAD_I8, LOAD_HIGH_I8)
    )


cdef inline bint is_used_once(const Operand* use) noexcept nogil:
    return in_bank(use, Bank.VGPR) and use.value.size == 1 and use.value.use_count == 1


cdef bint packs_halves(const Instr* perm) noexcept nogil:
    if perm.flags or not (is_used_once(&perm.uses[0]) and is_used_once(&perm.uses[1])):
        return False
    selector = &perm.uses[2]
    if selector.kind == OperandKind.VALUE and selector.value.definition.op == Opcode.P_COPY:
        selector = &selector.value.definition.uses[0]
    return selector.kind == OperandKind.IMMEDIATE and selector.imm == LOW_HALVES


cdef bint can_take_low_half(const Function* function, const Instr* perm) noexcept nogil:
    load, low = perm.uses[0].value.definition, perm.uses[1].value.definition
    op = high_half_opcode(load.op)
    if not (op and has_opcode(function.target, op)) or load.flags & WHOLE_WAVE:
        return False
    if load.block != perm.block or low.block != perm.block or low.mark.rank > load.mark.rank:
        return False
    if op_info(low.op).traits & Trait.READS_MEMORY:
        return format_of(function.target, op) == format_of(function.target, low.op) == Format.DS
    return True


cdef void fill_high_half(Function* function, Instr* perm) noexcept nogil:
    load, selector = perm.uses[0].value.definition, perm.uses[2]
    cdef uint32_t count = load.use_count, i
    filler = new_instr(function, Opcode.NO_OPCODE, 1, count + 1)
    defs, uses = filler.defs, filler.uses
    filler[0] = load[0]
    filler.op, filler.use_count = high_half_opcode(load.op), count + 1
    filler.defs, filler.uses = defs, uses
    for i in range(count):
        uses[i] = load.uses[i]
    set_use(filler, count, perm.uses[1])
    set_def(filler, 0, load.defs[0].value)
    insert(load.block, load, filler)
    load.block.instrs.remove(load)
    set_use(perm, 1, absent())
    set_use(perm, 2, absent())
    perm.op, perm.form, perm.use_count = Opcode.P_COPY, Form.NATIVE, 1
    if selector.kind == OperandKind.VALUE:
        remove_if_dead(selector.value.definition)


cdef int load_into_halves(Function* function) noexcept nogil:
    cdef uint32_t rank = 0
    cdef int count = 0
    if function.target.sramecc == Setting.ON or function.target.sramecc == Setting.ANY:
        return 0
    for block in function.blocks:
        for instr in block.instrs:
            instr.mark.rank, rank = rank, rank + 1
            if instr.op == Opcode.V_PERM_B32 and packs_halves(instr):
                if can_take_low_half(function, instr):
                    fill_high_half(function, instr)
                    count += 1
    return count
