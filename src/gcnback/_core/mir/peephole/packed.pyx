"""Each lane of a packed instruction reads either half of a register, by `op_sel` for the low lane
and `op_sel_hi` for the high one, and has a `neg` of its own. So a broadcast, an exchange or a
change of sign needs no instruction.

    %1 = v_perm_b32 %x, %x, 0x07060706
    %2 = v_pk_mul_f16 %y, %1            =>      %2 = v_pk_mul_f16 %y, %x op_sel:[0,1]

Each of the two halves is followed back through the instructions that only move it. The earliest
register that both pass through is the one to read.
"""
from libc.stdint cimport uint64_t

from gcnback._core.mir.ir cimport OperandKind, immediate, part
from gcnback._core.mir.operand_limits cimport is_inline
from gcnback._core.mir.peephole.modifiers cimport NO_CONSTANT, constant_held
from gcnback._core.target.isa.inst cimport Form
from gcnback._core.target.isa.opcode cimport Opcode, Slot, Trait, op_info

cdef enum:
    LONGEST_TRAIL = 5
    HALF_SIGN = 0x8000
    HALF_MASK = 0xFFFF
    FIRST_TWO_BYTES = 0x0100  # This selector of v_perm_b32 picks the low half of its second use.
    NEXT_TWO_BYTES = 0x0202

cdef struct Half:
    Operand dword
    uint32_t is_high
    uint32_t is_negated


cdef inline bint move_to(Half* half, const Operand* dword, uint32_t is_high) noexcept nogil:
    half.dword, half.is_high = dword[0], is_high
    return True


cdef bint through_permute(Half* half, const Instr* permute) noexcept nogil:
    cdef uint64_t selector = constant_held(&permute.uses[2]) >> 16 * half.is_high & HALF_MASK
    cdef uint32_t which
    for which in range(4):
        if selector == FIRST_TWO_BYTES + which * NEXT_TWO_BYTES:
            return move_to(half, &permute.uses[1 - which // 2], which % 2)
    return False


cdef bint through_sign(Half* half, const Instr* flip) noexcept nogil:
    cdef uint32_t index = constant_held(&flip.uses[1]) != NO_CONSTANT
    cdef uint64_t flipped = constant_held(&flip.uses[index]) >> 16 * half.is_high & HALF_MASK
    half.is_negated ^= flipped == HALF_SIGN
    return flipped in (0, HALF_SIGN) and move_to(half, &flip.uses[1 - index], half.is_high)


cdef bint through_pack(Half* half, const Instr* pack) noexcept nogil:
    cdef uint32_t index = half.is_high
    if pack.mods.abs >> index & 1:
        return False
    half.is_negated ^= pack.mods.neg >> index & 1
    return move_to(half, &pack.uses[index], pack.mods.op_sel >> index & 1)


cdef bint step_back(Half* half, const Instr* user) noexcept nogil:
    """Finds where the half was before the instruction that defines its dword."""
    if half.dword.kind != OperandKind.VALUE:
        return False
    made = half.dword.value.definition
    if made.flags != user.flags or made.form > Form.LONG:
        return False
    if made.op == Opcode.P_COPY:
        half.dword = part(made.uses[0], half.dword.offset, 1)
        return True
    if made.op == Opcode.V_PERM_B32:
        return through_permute(half, made)
    if made.op in (Opcode.V_XOR_B32, Opcode.S_XOR_B32):
        return through_sign(half, made)
    if made.op in (Opcode.V_PACK_B32_F16, Opcode.S_PACK_LL_B32_B16):
        return through_pack(half, made)
    if made.op == Opcode.V_ALIGNBIT_B32 and constant_held(&made.uses[2]) == 16:
        return move_to(half, &made.uses[1 - half.is_high], 1 - half.is_high)
    if made.op == Opcode.V_LSHRREV_B32 and constant_held(&made.uses[0]) == 16:
        return not half.is_high and move_to(half, &made.uses[1], 1)
    if made.op == Opcode.S_LSHR_B32 and constant_held(&made.uses[1]) == 16:
        return not half.is_high and move_to(half, &made.uses[0], 1)
    return False


cdef uint32_t follow(Half* trail, const Instr* user, const Slot* slot) noexcept nogil:
    """Fills the trail from its first entry on, and returns its length."""
    cdef uint32_t length = 1
    while length < LONGEST_TRAIL:
        trail[length] = trail[length - 1]
        if not step_back(&trail[length], user) or trail[length].is_negated and not slot.is_float:
            break
        length += 1
    return length


cdef inline bint share_a_register(const Half* a, const Half* b) noexcept nogil:
    if a.dword.kind != OperandKind.VALUE or b.dword.kind != OperandKind.VALUE:
        return False
    return a.dword.value == b.dword.value and a.dword.offset == b.dword.offset


cdef bint make_splat(const Target* target, const Slot* slot, Half* low, Half* high) noexcept nogil:
    """An inline constant has only a low half, which both lanes can read with either sign."""
    if low.dword.kind != OperandKind.IMMEDIATE or high.dword.kind != OperandKind.IMMEDIATE:
        return False
    cdef uint64_t bits = low.dword.imm >> 16 * low.is_high & HALF_MASK
    cdef uint64_t difference = bits ^ high.dword.imm >> 16 * high.is_high & HALF_MASK
    if difference & ~<uint64_t>(HALF_SIGN if slot.is_float else 0):
        return False
    if not is_inline(target, slot, bits):
        return False
    low.dword, low.is_high, high.is_high = immediate(bits, 1), 0, 0
    high.is_negated ^= difference != 0
    return True


cdef inline uint32_t with_bit(uint32_t bits, uint32_t index, uint32_t bit) noexcept nogil:
    return bits & ~(1U << index) | bit << index


cdef bint read_halves(
    Instr* instr, uint32_t index, const Half* low, const Half* high, Operand* source
) noexcept nogil:
    mods = &instr.mods
    mods.op_sel = with_bit(mods.op_sel, index, low.is_high)
    mods.op_sel_hi = with_bit(mods.op_sel_hi, index, high.is_high)
    mods.neg = with_bit(mods.neg, index, low.is_negated)
    mods.abs = with_bit(mods.abs, index, high.is_negated)
    source[0] = low.dword
    return True


cdef bint absorb_shuffle(
    const Target* target, Instr* instr, uint32_t index, bint from_any_bank, Operand* source
) noexcept nogil:
    cdef const Slot* slot = &op_info(instr.op).uses[index]
    cdef Half lows[LONGEST_TRAIL]
    cdef Half highs[LONGEST_TRAIL]
    cdef uint32_t i, k
    if not slot.is_packed or slot.bits != 32 or not op_info(instr.op).defs[0].is_packed:
        return False
    if op_info(instr.op).traits & (Trait.TIED | Trait.SCALES):
        return False
    mods = &instr.mods
    lows[0] = Half(instr.uses[index], mods.op_sel >> index & 1, mods.neg >> index & 1)
    highs[0] = Half(instr.uses[index], mods.op_sel_hi >> index & 1, mods.abs >> index & 1)
    cdef uint32_t low_count = follow(lows, instr, slot), high_count = follow(highs, instr, slot)
    if make_splat(target, slot, &lows[low_count - 1], &highs[high_count - 1]):
        return read_halves(instr, index, &lows[low_count - 1], &highs[high_count - 1], source)
    for i in reversed(range(1, low_count)):
        for k in range(1, high_count):
            if share_a_register(&lows[i], &highs[k]):
                if from_any_bank or lows[i].dword.value.bank == instr.uses[index].value.bank:
                    return read_halves(instr, index, &lows[i], &highs[k], source)
    return False
