"""A float's sign is changed by bit operations until here, so that they combine with any others.
Where the user has source modifiers, an XOR of the sign becomes `neg`, an AND `abs`, and an OR both.

Selection clamps a float with a maximum of it and itself. That goes if the instruction that computes
the float can take the `clamp` modifier.
"""
from gcnback._core.mir.ir cimport OperandKind, names, part, set_def
from gcnback._core.mir.liveness cimport alignment
from gcnback._core.mir.operand_limits cimport Fit, fit
from gcnback._core.support.bits cimport ones, sign_bit
from gcnback._core.target.isa.inst cimport Form
from gcnback._core.target.isa.opcode cimport Opcode, Slot, op_info
from gcnback._core.target.isa.short_form cimport takes_high_halves

cdef enum SignChange:
    NO_CHANGE, FLIPS, CLEARS, SETS


cdef uint64_t constant_held(const Operand* use) noexcept nogil:
    cdef Operand source = use[0]
    if use.kind == OperandKind.VALUE and use.value.definition.op == Opcode.P_COPY:
        source = part(use.value.definition.uses[0], use.offset, use.size)
    return source.imm if source.kind == OperandKind.IMMEDIATE else NO_CONSTANT


cdef inline bint holds(const Operand* use, uint64_t imm, uint32_t bits) noexcept nogil:
    """Whether its low bits are that constant, which is not all ones."""
    return constant_held(use) & ones(bits) == imm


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


cdef uint32_t clampable_bits(uint32_t op) noexcept nogil:
    """The width of the float that its `clamp` modifier confines to [0, 1], or 0."""
    if op in (
        Opcode.V_ADD_F32, Opcode.V_SUB_F32, Opcode.V_SUBREV_F32, Opcode.V_MUL_F32, Opcode.V_FMA_F32,
        Opcode.V_MAD_F32, Opcode.V_FMA_MIX_F32, Opcode.V_MUL_DX9_ZERO_F32, Opcode.V_LDEXP_F32,
        Opcode.V_MIN_F32, Opcode.V_MAX_F32, Opcode.V_MIN3_F32, Opcode.V_MAX3_F32, Opcode.V_MED3_F32,
        Opcode.V_MINMAX_F32, Opcode.V_MAXMIN_F32, Opcode.V_FRACT_F32, Opcode.V_FLOOR_F32,
        Opcode.V_RCP_F32, Opcode.V_RSQ_F32, Opcode.V_SQRT_F32, Opcode.V_EXP_F32, Opcode.V_LOG_F32,
        Opcode.V_SIN_F32, Opcode.V_COS_F32, Opcode.V_CVT_F32_F16,
    ):
        return 32
    if op in (
        Opcode.V_ADD_F16, Opcode.V_SUB_F16, Opcode.V_SUBREV_F16, Opcode.V_MUL_F16, Opcode.V_FMA_F16,
        Opcode.V_MIN_F16, Opcode.V_MAX_F16, Opcode.V_RCP_F16, Opcode.V_RSQ_F16, Opcode.V_SQRT_F16,
        Opcode.V_EXP_F16, Opcode.V_LOG_F16, Opcode.V_CVT_F16_F32,
    ):
        return 16
    return 64 if op in (Opcode.V_ADD_F64, Opcode.V_MUL_F64, Opcode.V_FMA_F64) else 0


cdef bint only_clamps(const Instr* instr) noexcept nogil:
    if instr.op not in (Opcode.V_MAX_F16, Opcode.V_MAX_F32, Opcode.V_MAX_F64):
        return False
    if instr.mods.neg or instr.mods.abs or instr.mods.op_sel or instr.mods.omod:
        return False
    return instr.uses[0].kind == OperandKind.VALUE and names(&instr.uses[1], instr.uses[0].value)


cdef bint merge_clamp(const Target* target, Instr* instr) noexcept nogil:
    if not only_clamps(instr):
        return False
    plain, clamped = instr.uses[0].value, instr.defs[0].value
    made = plain.definition
    if plain.use_count != 2 or plain.bank != clamped.bank or made.form != Form.LONG:
        return False
    if made.block != instr.block or made.flags != instr.flags or made.mods.clamp:
        return False
    if clampable_bits(made.op) != op_info(instr.op).defs[0].bits or plain.size != clamped.size:
        return False
    made.mods.clamp = True
    if fit(target, made) != Fit.FITS:  # A literal may need the short encoding.
        made.mods.clamp = False
        return False
    set_def(made, 0, clamped)
    instr.block.instrs.remove(instr)
    instr.block = NULL
    plain.use_count = 0
    return True
