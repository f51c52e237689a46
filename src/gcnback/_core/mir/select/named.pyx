from libc.stdint cimport uint8_t, uint32_t

from gcnback._core.dag.immediates cimport (
    accesses_gds, named_immediate, named_opcode, reads_high_halves,
)
from gcnback._core.dag.modifiers cimport (
    ABID_AT, BLGP_AT, CBSZ_AT, CLAMP_AT, LOW_HALVES_AT, NEG_AT, OP_SEL_AT, SCALE_HALVES_AT,
)
from gcnback._core.dag.node cimport Op, arg, is_const
from gcnback._core.mir.immediates cimport traversal_fields
from gcnback._core.mir.ir cimport (
    ORDERED, Bank, Instr, Operand, OperandKind, absent, immediate, new_value, set_use, undefined,
)
from gcnback._core.mir.select.state cimport (
    as_scalar, as_vector, choice, dwords_of, emit, emit1, emit2, emit_pair, emit_pseudo, own,
)
from gcnback._core.support.errors cimport invalid
from gcnback._core.target.isa.formats cimport SCALE_A, is_scaled_product, without_scales
from gcnback._core.target.isa.inst cimport GDS, HIGH_HALF
from gcnback._core.target.isa.mode cimport WIDE_ROUNDING, Rounding
from gcnback._core.target.isa.opcode cimport (
    IN_CONSTANT, IN_VGPR, Format, Opcode, Trait, format_of, op_info,
)
from gcnback._core.target.isa.operand_sizes cimport ROW_USES

cdef enum:
    LARGEST_LDS_OFFSET = 0xFFFF


cdef void select_named(Selector* s, Node* n) noexcept nogil:
    cdef uint32_t op = named_opcode(n), i
    cdef Operand uses[4]
    info = op_info(op)
    for i in range(n.arity):
        if info.uses[i].places & IN_VGPR:
            uses[i] = as_vector(s, arg(n, i))
        elif arg(n, i).op == Op.UNDEF and format_of(s.target, op) == Format.GLOBAL_MEMORY:
            uses[i] = absent()
        else:
            uses[i] = as_scalar(s, arg(n, i))
    instr = emit(s, op, own(s) if n.bits else NULL, uses)
    instr.mods.imm = named_immediate(n)
    for i in range(n.arity):
        instr.mods.op_sel_hi |= info.uses[i].is_packed << i
    if n.op == Op.MACHINE_ACCESS:
        instr.mods.flags = GDS if accesses_gds(n) else 0
        instr.flags |= ORDERED
    elif reads_high_halves(n):
        choose_high_halves(s, instr)


cdef void select_stack_traversal(Selector* s, Node* n) noexcept nogil:
    """The address is updated in place, so it is the end of a tuple that the result is tied to."""
    cdef uint32_t size = dwords_of(s, n)
    address = as_vector(s, arg(n, 0))
    start = emit_pair(s, new_value(s.function, Bank.VGPR, size), undefined(size - 1), address)
    visited, found = as_vector(s, arg(n, 1)), as_vector(s, arg(n, 2))
    instr = emit_pseudo(s, Opcode.P_TRAVERSE_STACK, own(s), 3)
    set_use(instr, 0, visited)
    set_use(instr, 1, found)
    set_use(instr, 2, start)
    instr.mods.imm = traversal_fields(named_opcode(n), named_immediate(n))
    instr.flags |= ORDERED


cdef void select_lacking(Selector* s, Node* n) noexcept nogil:
    lack = &s.dag.module.lacks[n.imm]
    invalid(lack.position, lack.message)


cdef void select_schedule_hint(Selector* s, Node* n) noexcept nogil:
    """Its immediate has 32 bits."""
    emit(s, named_opcode(n), NULL, NULL).mods.imm = <uint32_t>(n.imm >> 16)


cdef void choose_high_halves(Selector* s, Instr* instr) noexcept nogil:
    cdef uint32_t i
    if format_of(s.target, instr.op) != Format.VINTERP:
        instr.mods.flags = HIGH_HALF
        return
    for i in range(instr.use_count):
        instr.mods.op_sel |= (op_info(instr.op).uses[i].bits == 16) << i


cdef void select_half_interpolation(Selector* s, Node* n) noexcept nogil:
    """The intrinsics round toward zero, and before gfx11 the instructions obey the mode."""
    cdef Operand before = immediate(Rounding.TO_NEAREST, 1)
    if s.dag.program.changes_float_mode:
        reading = emit(s, Opcode.S_GETREG_B32, NULL, NULL)
        reading.mods.imm, before = WIDE_ROUNDING, reading.defs[0]
    set_wide_rounding(s, immediate(Rounding.TOWARD_ZERO, 1))
    select_named(s, n)
    set_wide_rounding(s, before)


cdef void set_wide_rounding(Selector* s, Operand direction) noexcept nogil:
    cdef bint is_constant = direction.kind == OperandKind.IMMEDIATE
    op = Opcode.S_SETREG_IMM32_B32 if is_constant else Opcode.S_SETREG_B32
    emit1(s, op, NULL, direction).mods.imm = WIDE_ROUNDING


cdef void select_transposing_load(Selector* s, Node* n) noexcept nogil:
    cdef uint32_t op = named_opcode(n), offset = 0
    address = arg(n, 0)
    if format_of(s.target, op) != Format.DS:
        emit2(s, op, own(s), as_vector(s, address), absent())
        return
    if address.op == Op.ADD and arg(address, 1).op == Op.CONST:
        if arg(address, 1).imm <= LARGEST_LDS_OFFSET:
            address, offset = arg(address, 0), arg(address, 1).imm
    emit1(s, op, own(s), as_vector(s, address)).mods.imm = offset


cdef inline bint may_be_zero(const Selector* s, const Node* n) noexcept nogil:
    return choice(s, n).is_literal and n.imm == 0


cdef Instr* emit_named(Selector* s, Node* n, uint32_t op) noexcept nogil:
    """The last use is the node's last operand, even if `op` takes fewer than the node has."""
    info = op_info(op)
    cdef bint takes_zero = info.traits & (Trait.MATRIX | Trait.TIED) == Trait.MATRIX
    cdef Operand uses[ROW_USES]
    cdef uint32_t i
    for i in range(info.use_count):
        source = arg(n, i if i + 1 < info.use_count else n.arity - 1)
        if takes_zero and info.uses[i].places & IN_CONSTANT and may_be_zero(s, source):
            uses[i] = immediate(0, dwords_of(s, source))
        else:
            uses[i] = as_vector(s, source)
    instr = emit(s, op, own(s), uses)
    instr.mods.cbsz, instr.mods.abid = <uint8_t>(n.imm >> CBSZ_AT), <uint8_t>(n.imm >> ABID_AT)
    instr.mods.blgp = <uint8_t>(n.imm >> BLGP_AT)
    return instr


cdef void select_scaled_product(Selector* s, Node* n) noexcept nogil:
    """As in LLVM, two scales that are the constant 0 ask for the instruction that has none."""
    if is_const(arg(n, SCALE_A), 0) and is_const(arg(n, SCALE_A + 1), 0):
        emit_named(s, n, without_scales(named_opcode(n)))
        return
    mods = &emit_named(s, n, named_opcode(n)).mods
    mods.op_sel, mods.op_sel_hi = n.imm >> OP_SEL_AT & 3, n.imm >> SCALE_HALVES_AT & 3


cdef void select_with_modifiers(Selector* s, Node* n) noexcept nogil:
    cdef uint32_t op = named_opcode(n), i
    info = op_info(op)
    if is_scaled_product(info):
        select_scaled_product(s, n)
        return
    mods = &emit_named(s, n, op).mods
    mods.neg = <uint8_t>(n.imm >> NEG_AT)
    mods.op_sel, mods.clamp = n.imm >> OP_SEL_AT & 15, <uint8_t>(n.imm >> CLAMP_AT)
    for i in range(n.arity):
        mods.op_sel_hi |= info.uses[i].is_packed << i
    if op in (Opcode.V_PK_ADD_F32, Opcode.V_PK_MUL_F32, Opcode.V_PK_FMA_F32):
        mods.abs = mods.neg  # the high halves' signs
    mods.op_sel_hi &= ~(n.imm >> LOW_HALVES_AT & 7)
