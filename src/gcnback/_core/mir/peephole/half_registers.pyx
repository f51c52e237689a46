"""From gfx11 on, a 16-bit result goes into either half of a VGPR, and leaves the other as it is.
So the instruction that computes one half of a pair can also do the packing:

    %1:v1 = v_cvt_f16_f32 %x                        %1:v1 = v_cvt_f16_f32 %x
    %2:v1 = v_cvt_f16_f32 %y                =>      %3:v1 = v_cvt_f16_f32_tied %y, %1 op_sel=8
    %3:v1 = v_perm_b32 %2, %1, 0x05040100

LLVM and ACO allocate registers of 16 bits for this. Here values stay whole dwords, and the half
that is kept is a tied operand, so the allocator needs nothing new. Two unrelated halves never share
a register, though.

Legalization has widened 16-bit integer operations and selects. Where only 16 bits of one count, it
is narrowed again, if it can then read a high half or write one. So are comparisons of halves.

It requires SSA form with exact use counts, and keeps both.
"""
from libc.stdint cimport int16_t, int32_t, uint16_t, uint32_t

from gcnback._core.mir.dead_code cimport remove_if_dead
from gcnback._core.mir.ir cimport (
    Bank, Instr, Operand, OperandKind, in_bank, insert, names, new_instr, set_def, set_use,
)
from gcnback._core.mir.operand_limits cimport Fit, fit
from gcnback._core.mir.peephole.modifiers cimport constant_held
from gcnback._core.mir.peephole.sdwa cimport WORD_0, WORD_1, SubDword, bypass, find_field
from gcnback._core.target.isa.inst cimport HIGH_RESULT, Form
from gcnback._core.target.isa.opcode cimport Opcode, Trait, op_info, tied_form
from gcnback._core.target.isa.short_form cimport takes_high_halves
from gcnback._core.target.processor cimport Feature, has

# A selector of v_perm_b32 takes two bytes from each source. These bits make them the high two.
cdef enum:
    LOW_HALVES = 0x05040100
    LOW_FROM_HIGH = 0x0202
    HIGH_FROM_HIGH = 0x02020000

# One of the two things that an instruction packs.
cdef struct PackedHalf:
    uint32_t index  # among its uses
    bint is_high  # in that operand

cdef struct HalfFinder:
    Function* function
    uint32_t last_effect  # Nothing moves past the instruction of this rank, which may set a mode.
    int changes


# Narrowing


cdef uint32_t narrow_opcode(uint32_t op) noexcept nogil:
    """The instruction that gives the low 16 bits of its result, from those of its operands."""
    if op == Opcode.V_CNDMASK_B32:
        return Opcode.V_CNDMASK_B16
    if op == Opcode.V_ADD_NC_U32 or op == Opcode.V_SUB_NC_U32:
        return Opcode.V_ADD_NC_U16 if op == Opcode.V_ADD_NC_U32 else Opcode.V_SUB_NC_U16
    if op == Opcode.V_AND_B32 or op == Opcode.V_OR_B32:
        return Opcode.V_AND_B16 if op == Opcode.V_AND_B32 else Opcode.V_OR_B16
    if op in (Opcode.V_MUL_U32_U24, Opcode.V_MUL_I32_I24, Opcode.V_MUL_LO_U32):
        return Opcode.V_MUL_LO_U16
    return Opcode.V_XOR_B16 if op == Opcode.V_XOR_B32 else 0


cdef inline bint finds_half(const Instr* instr, uint32_t index, SubDword* half) noexcept nogil:
    return find_field(instr, &instr.uses[index], half) and half.selector >= WORD_0


cdef bint has_only_operands(const Instr* instr) noexcept nogil:
    mods = &instr.mods
    return instr.form == Form.LONG and not (mods.neg | mods.abs | mods.clamp | mods.omod)


cdef bint narrow(HalfFinder* f, Instr* instr, uint32_t op) noexcept nogil:
    """Its first two operands become halves. A constant that was inline may now be a literal."""
    cdef Operand operands[3]
    cdef Instr trial = instr[0]
    cdef SubDword half
    cdef uint32_t i
    if not (op and has_only_operands(instr) and takes_high_halves(f.function.target, op)):
        return False
    trial.op, trial.uses = op, operands
    for i in range(instr.use_count):
        operands[i] = instr.uses[i]
        if i < 2 and operands[i].kind == OperandKind.IMMEDIATE:
            operands[i].imm = <uint16_t>operands[i].imm
    if fit(f.function.target, &trial) != Fit.FITS:
        return False
    instr.op = op
    for i in range(2):
        instr.uses[i] = operands[i]
        if finds_half(instr, i, &half):
            instr.mods.op_sel |= (1 if half.selector == WORD_1 else 0) << i
            bypass(instr, i, half.source)
    f.changes += 1
    return True


cdef bint extends_half(const Instr* instr, uint32_t index, bint is_signed) noexcept nogil:
    cdef SubDword half
    use = &instr.uses[index]
    if use.kind == OperandKind.IMMEDIATE:
        return <int32_t>use.imm == (<int32_t><int16_t>use.imm if is_signed else <uint16_t>use.imm)
    return finds_half(instr, index, &half) and half.is_signed == is_signed


cdef void narrow_comparison(HalfFinder* f, Instr* instr) noexcept nogil:
    """The table has each relation for i16, u16, i32 and u32, in that order."""
    cdef uint32_t relations = Opcode.V_CMP_LT_U32 - Opcode.V_CMP_LT_I32
    cdef uint32_t relation = (instr.op - Opcode.V_CMP_LT_I32) % relations
    if extends_half(instr, 0, False) and extends_half(instr, 1, False):
        narrow(f, instr, Opcode.V_CMP_LT_U16 + relation)
    elif extends_half(instr, 0, True) and extends_half(instr, 1, True):
        # Extending the sign keeps the unsigned order too.
        narrow(f, instr, instr.op - 2 * relations)


# Packing


cdef bint find_halves(const Instr* pack, PackedHalf* low, PackedHalf* high) noexcept nogil:
    if pack.op == Opcode.V_PACK_B32_F16:
        low[0], high[0] = PackedHalf(0, pack.mods.op_sel & 1), PackedHalf(1, pack.mods.op_sel >> 1)
        return True
    selector = constant_held(&pack.uses[2])
    low[0] = PackedHalf(1, selector & LOW_FROM_HIGH != 0)
    high[0] = PackedHalf(0, selector & HIGH_FROM_HIGH != 0)
    return selector == <uint32_t>(
        LOW_HALVES + LOW_FROM_HIGH * low.is_high + HIGH_FROM_HIGH * high.is_high
    )


cdef Instr* sole_source(const Instr* pack, PackedHalf half) noexcept nogil:
    """The instruction that computes the half for the pack alone, under the same exec, or NULL."""
    use = &pack.uses[half.index]
    if half.is_high or not in_bank(use, Bank.VGPR) or use.value.use_count != 1:
        return NULL
    made = use.value.definition
    return made if made.block == pack.block and made.flags == pack.flags else NULL


cdef void read_operands_in_place(HalfFinder* f, const Instr* pack, PackedHalf half) noexcept nogil:
    """Narrows the half's instruction if that spares it a shift or a mask."""
    cdef SubDword field
    made = sole_source(pack, half)
    if made != NULL and (op := narrow_opcode(made.op)):
        if finds_half(made, 0, &field) or finds_half(made, 1, &field):
            narrow(f, made, op)


cdef const Operand* holder_of_high_half(const Instr* pack, PackedHalf high) noexcept nogil:
    """The register that has it in place already, or NULL."""
    if high.is_high:
        return &pack.uses[high.index]
    shift = sole_source(pack, high)
    if shift == NULL or shift.op != Opcode.V_LSHRREV_B32 or shift.form != Form.LONG:
        return NULL
    return &shift.uses[1] if constant_held(&shift.uses[0]) == 16 else NULL


cdef bint dies_with(const Operand* kept, const Instr* made) noexcept nogil:
    """Otherwise the tie would cost a copy."""
    cdef uint32_t uses = 1, i
    if not in_bank(kept, Bank.VGPR) or kept.value.size != 1:
        return False
    for i in range(made.use_count):
        uses += names(&made.uses[i], kept.value)
    return kept.value.use_count == uses


cdef bint write_beside(
    HalfFinder* f, Instr* pack, PackedHalf written, const Operand* kept, uint32_t op_sel
) noexcept nogil:
    cdef uint32_t i
    made = sole_source(pack, written)
    if made == NULL or made.form != Form.LONG or made.mark.rank < f.last_effect:
        return False
    if not dies_with(kept, made):
        return False
    narrow(f, made, narrow_opcode(made.op))
    if op_info(made.op).defs[0].bits != 16 or not takes_high_halves(f.function.target, made.op):
        return False
    if not (op := tied_form(made.op)):
        return False
    writer = new_instr(f.function, op, 1, made.use_count + 1)
    writer.form, writer.mods, writer.mark = made.form, made.mods, pack.mark
    writer.position, writer.sequence = made.position, pack.sequence
    writer.mods.op_sel |= op_sel
    for i in range(made.use_count):
        set_use(writer, i, made.uses[i])
    set_use(writer, made.use_count, kept[0])
    set_def(writer, 0, pack.defs[0].value)
    insert(pack.block, pack, writer)
    pack.def_count = 0
    remove_if_dead(pack)
    return True


cdef void remove_pack(HalfFinder* f, Instr* pack) noexcept nogil:
    cdef PackedHalf low, high
    if pack.flags or not has_only_operands(pack) or not find_halves(pack, &low, &high):
        return
    read_operands_in_place(f, pack, low)
    read_operands_in_place(f, pack, high)
    if not low.is_high and write_beside(f, pack, high, &pack.uses[low.index], HIGH_RESULT):
        f.changes += 1
    elif (kept := holder_of_high_half(pack, high)) != NULL:
        f.changes += write_beside(f, pack, low, kept, 0)


cdef int use_half_registers(Function* function) noexcept nogil:
    cdef HalfFinder finder = HalfFinder(function, 0, 0)
    cdef uint32_t rank = 0
    if not has(function.target, Feature.TRUE16_ENCODING):
        return 0
    infos = op_info(Opcode.NO_OPCODE)
    for block in function.blocks:
        for instr in block.instrs:  # One that has been removed still leads on.
            rank += 1
            instr.mark.rank = rank
            if infos[instr.op].traits & Trait.HAS_EFFECT:
                finder.last_effect = rank
            elif instr.op == Opcode.V_PERM_B32 or instr.op == Opcode.V_PACK_B32_F16:
                remove_pack(&finder, instr)
            elif Opcode.V_CMP_LT_I32 <= instr.op <= Opcode.V_CMP_GE_U32:
                narrow_comparison(&finder, instr)
    return finder.changes
