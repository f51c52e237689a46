"""A float's sign is changed by bit operations until here, so that they combine with any others.
Where the user has source modifiers, an XOR of the sign becomes `neg`, an AND `abs`, and an OR both.
"""
from libc.stdint cimport uint64_t

from gcnback._core.mir.ir cimport OperandKind, names, part
from gcnback._core.mir.liveness cimport alignment
from gcnback._core.support.bits cimport ones, sign_bit
from gcnback._core.target.isa.opcode cimport Opcode, Slot, op_info
from gcnback._core.target.isa.short_form cimport takes_high_halves

cdef enum SignChange:
    NO_CHANGE, FLIPS, CLEARS, SETS


cdef bint holds(const Operand* use, uint64_t imm, uint32_t bits) noexcept nogil:
    """Whether its low bits are that constant, folded yet or not."""
    cdef Operand source = use[0]
    if use.kind == OperandKind.VALUE and use.value.definition.op == Opcode.P_COPY:
        source = part(use.value.definition.uses[0], use.offset, use.size)
    return source.kind == OperandKind.IMMEDIATE and source.imm & ones(bits) == imm


cdef SignChange sign_change(const Instr* instr, uint32_t bits, Operand* source) noexcept nogil:
    cdef SignChange change
    cdef uint32_t i
    if instr.op in (Opcode.V_XOR_B32, Opcode.S_XOR_B32):
        change = FLIPS
    elif instr.op in (Opcode.V_AND_B32, Opcode.S_AND_B32):
        change = CLEARS
    elif instr.op in (Opcode.V_OR_B32, Opcode.S_OR_B32):
        change = SETS
    else:
        return NO_CHANGE
    for i in range(2):
        if holds(&instr.uses[i], ones(bits - 1) if change == CLEARS else sign_bit(bits), bits):
            source[0] = instr.uses[1 - i]
            return change
    return NO_CHANGE


cdef SignChange double_sign_change(
    const Target* target, const Instr* build, Operand* source
) noexcept nogil:
    """A double whose high half alone has been through an instruction."""
    if build.op != Opcode.P_BUILD or build.use_count != 2 or build.defs[0].size != 2:
        return NO_CHANGE
    low, high = &build.uses[0], &build.uses[1]
    if low.kind != OperandKind.VALUE or high.kind != OperandKind.VALUE:
        return NO_CHANGE
    change = sign_change(high.value.definition, 32, source)
    if change == NO_CHANGE or not names(source, low.value) or source.offset != low.offset + 1:
        return NO_CHANGE
    source[0] = part(low[0], 0, 2)
    return NO_CHANGE if low.offset % alignment(target, low.value.bank, 2) else change


cdef bint absorb_sign(
    const Target* target, Instr* instr, uint32_t index, uint32_t bits, Operand* source
) noexcept nogil:
    cdef uint32_t bit = 1 << index
    definition = instr.uses[index].value.definition
    if bits == 64:
        change = double_sign_change(target, definition, source)
    else:
        change = sign_change(definition, bits, source)
    if change in (FLIPS, SETS) and not instr.mods.abs & bit:
        instr.mods.neg ^= bit
    if change in (CLEARS, SETS):
        instr.mods.abs |= bit
    return change != NO_CHANGE


cdef bint absorb_high_half(Instr* instr, uint32_t index, Operand* source) noexcept nogil:
    shift = instr.uses[index].value.definition
    if shift.op != Opcode.V_LSHRREV_B32 or not holds(&shift.uses[0], 16, 32):
        return False
    source[0] = shift.uses[1]
    instr.mods.op_sel |= 1 << index
    return True


cdef bint absorb_definition(
    const Target* target, Instr* instr, uint32_t index, Operand* source
) noexcept nogil:
    cdef const Slot* slot = &op_info(instr.op).uses[index]
    if slot.is_packed or instr.mods.op_sel >> index & 1:
        return False
    if slot.is_float and absorb_sign(target, instr, index, slot.bits, source):
        return True
    if slot.bits == 16 and takes_high_halves(target, instr.op):
        return absorb_high_half(instr, index, source)
    return False
