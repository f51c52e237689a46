"""These operations see which lanes are on, so they must be exact about the lanes that are off.

A lane mask has undefined bits for those, and a ballot must clear them. `wwm` and `strict_wqm` turn
such lanes on for whatever computes their operand; `assign_modes` marks those nodes backwards.
"""
from libc.stdint cimport uint8_t, uint32_t

from gcnback._core.dag.builder cimport is_removable
from gcnback._core.dag.immediates cimport PERMLANE_OP_SEL, dpp_fields
from gcnback._core.dag.node cimport STRICT_QUADS, NodePointer, Op, arg, is_const
from gcnback._core.mir.ir cimport (
    WHOLE_QUADS, WHOLE_WAVE, Bank, Instr, Operand, Value, immediate, new_value, set_use, undefined,
    whole,
)
from gcnback._core.mir.select.state cimport (
    as_scalar, as_scc, as_source, as_vector, choice, emit1, emit2, emit3, emit4, emit_copy,
    emit_pair, emit_pseudo, exec_mask, gives_scc, own, scalar_constant,
)
from gcnback._core.support.errors cimport ensure
from gcnback._core.target.abi.lane_modes cimport FETCHES_INACTIVE, OTHER_ROW, Start
from gcnback._core.target.isa.inst cimport VGPR0, Form
from gcnback._core.target.isa.opcode cimport Opcode, mask_opcode

cdef enum:
    LOOK_DEPTH = 2  # A ballot looks through so many levels of logic for its compares.
    ALL_FOUR = 15  # This mask of DPP's enables every row, or every bank.
    COUNT_REGISTER_AT = 16  # p_start_lanes has the SGPR with the count of lanes at this bit.
    IN_QUADS = WHOLE_WAVE | WHOLE_QUADS


# Which nodes run in lanes that are off

cdef bint may_run_for_others(const Node* n, uint8_t mode) noexcept nogil:
    """Nothing with an effect does. Loads do for the rest of a quad, but not of the wave."""
    if n.arity == 0 or not is_removable(n) or (n.op == Op.PHI and n.block.parked):
        return False
    if n.op in (Op.LOAD, Op.BUFFER_LOAD, Op.IMAGE_LOAD):
        return mode == IN_QUADS
    return n.op not in (
        Op.WWM, Op.STRICT_WQM, Op.CALL_RESULT, Op.ASM_VECTOR_OUTPUT, Op.ASM_SCALAR_OUTPUT,
        Op.SCALAR_BUFFER_LOAD,
    )


cdef void spread_mode(Selector* s, Node* root, uint8_t mode, Vec[Node*]* work) noexcept nogil:
    """Back to where inactive lanes get their values."""
    cdef uint32_t i
    work.push(s.dag.arena, arg(root, 0))
    while work.size:
        n = work.pop()
        if n.op == Op.INACTIVE_ARGUMENT:
            choice(s, n).whole_wave = WHOLE_WAVE
        elif choice(s, n).whole_wave != mode and may_run_for_others(n, mode):
            choice(s, n).whole_wave = mode
            for i in range(n.op == Op.SET_INACTIVE, n.arity):
                work.push(s.dag.arena, arg(n, i))


cdef void assign_modes(Selector* s, Vec[Node*] roots) noexcept nogil:
    cdef Vec[Node*]* work = s.dag.arena.make[Vec[NodePointer]]()
    cdef Vec[Node*]* wave_roots = s.dag.arena.make[Vec[NodePointer]]()
    for n in roots:
        if n.op == Op.STRICT_WQM:
            spread_mode(s, n, IN_QUADS, work)
        elif n.op == Op.WWM:
            wave_roots.push(s.dag.arena, n)
        elif n.flags & STRICT_QUADS:
            choice(s, n).whole_wave = IN_QUADS
    for n in wave_roots[0]:  # last, since the wave includes the quads
        spread_mode(s, n, WHOLE_WAVE, work)


# Masks

cdef bint is_clear_when_inactive(Selector* s, const Node* mask, int depth) noexcept nogil:
    """A vector compare gives 0 for the lanes that were off when it ran. Those are the ballot's own
    only in the same block and mode."""
    if mask.block != s.node.block or choice(s, mask).whole_wave != s.whole_wave:
        return False
    if mask.op in (Op.AND, Op.OR, Op.XOR) and depth:
        first = is_clear_when_inactive(s, arg(mask, 0), depth - 1)
        second = is_clear_when_inactive(s, arg(mask, 1), depth - 1)
        return (first or second) if mask.op == Op.AND else (first and second)
    if mask.op == Op.ICMP and arg(mask, 0).op in (Op.MBCNT_LO, Op.MBCNT_HI):
        return False  # It may become a field of bits.
    return mask.op in (Op.ICMP, Op.FCMP, Op.FCLASS) and choice(s, mask).on_vector


cdef Value* new_mask(Selector* s) noexcept nogil:
    value = new_value(s.function, Bank.SGPR, exec_mask(s).size)
    value.is_mask = True
    return value


cdef Operand whole_quads(Selector* s, Value* value, Operand mask) noexcept nogil:
    return emit1(s, mask_opcode(s.target, Opcode.S_WQM_B32), value, mask).defs[0]


cdef Operand running_lanes(Selector* s) noexcept nogil:
    if s.whole_wave == IN_QUADS:
        return whole_quads(s, NULL, exec_mask(s))
    return scalar_constant(s, ~0ULL, exec_mask(s).size) if s.whole_wave else exec_mask(s)


cdef Operand emit_ballot(Selector* s, Value* value, Node* condition) noexcept nogil:
    cdef uint32_t size = value.size
    if condition.op == Op.CONST:
        emit_copy(s, value, running_lanes(s) if condition.imm else immediate(0, size))
    elif gives_scc(s, condition):
        op = mask_opcode(s.target, Opcode.S_CSELECT_B32)
        emit3(s, op, value, running_lanes(s), scalar_constant(s, 0, size), as_scc(s, condition))
    elif is_clear_when_inactive(s, condition, LOOK_DEPTH):
        emit_copy(s, value, as_scalar(s, condition))
    else:
        op = mask_opcode(s.target, Opcode.S_AND_B32)
        emit2(s, op, value, as_scalar(s, condition), running_lanes(s))
    return whole(value)


cdef void select_ballot(Selector* s, Node* n) noexcept nogil:
    emit_ballot(s, own(s), arg(n, 0))


cdef void select_inverse_ballot(Selector* s, Node* n) noexcept nogil:
    emit_copy(s, own(s), as_scalar(s, arg(n, 0)))


cdef void select_quad_vote(Selector* s, Node* n) noexcept nogil:
    lanes = emit_ballot(s, new_mask(s), arg(n, 0))
    whole_quads(s, own(s), lanes)


cdef void select_live_mask(Selector* s, Node* n) noexcept nogil:
    emit_pseudo(s, Opcode.P_LIVE_MASK, own(s), 1)


cdef void select_discard(Selector* s, Node* n) noexcept nogil:
    """The mask's bits for inactive lanes matter only where other lanes wait."""
    ensure(n.next.op == Op.JUMP, "a discard must end its block")
    cdef Operand lanes
    if n.block.resume != NULL and not is_clear_when_inactive(s, arg(n, 0), LOOK_DEPTH):
        lanes = emit_ballot(s, new_mask(s), arg(n, 0))
    else:
        lanes = as_source(s, arg(n, 0))
    s.place = s.block.instrs.last
    instr = emit_pseudo(s, Opcode.P_DISCARD, NULL, 1)
    instr.mods.imm = n.imm
    set_use(instr, 0, lanes)


cdef void select_start(Selector* s, Node* n) noexcept nogil:
    if n.imm == Start.START_WHOLE_QUADS:
        instr = emit_pseudo(s, Opcode.P_START_LANES, new_mask(s), 0)
    elif n.imm == Start.START_WHOLE_WAVE:
        instr = emit_pseudo(s, Opcode.P_START_LANES, own(s), 0)
    else:
        instr = emit_pseudo(s, Opcode.P_START_LANES, NULL, n.imm == Start.START_WITH_MASK)
    instr.mods.imm = n.imm
    if instr.use_count:
        set_use(instr, 0, immediate(arg(n, 0).imm, 2))
    elif n.arity:
        instr.mods.imm |= arg(n, 0).imm << COUNT_REGISTER_AT


# Moves between lanes

cdef void select_lane_read(Selector* s, Node* n) noexcept nogil:
    value = arg(n, 0)
    if not choice(s, value).on_vector:
        emit_copy(s, own(s), as_source(s, value))
    elif not value.divergent:  # the lane that is named may not have computed it
        emit_copy(s, own(s), as_scalar(s, value))
    elif n.op == Op.READFIRSTLANE:
        emit1(s, Opcode.V_READFIRSTLANE_B32, own(s), as_vector(s, value))
    else:
        emit2(s, Opcode.V_READLANE_B32, own(s), as_vector(s, value), as_scalar(s, arg(n, 1)))


cdef void select_lane_write(Selector* s, Node* n) noexcept nogil:
    """v_writelane writes the lane even if it is off, when its register may hold another value. So
    where lanes may be waiting, here or in a caller, it is a select under a one-bit mask."""
    cdef bint none_wait = n.block.resume == NULL and not s.dag.kernel.is_function
    if none_wait and (s.target.constant_bus_limit > 1 or arg(n, 1).op == Op.CONST):
        if arg(n, 1).op == Op.CONST:
            index = immediate(arg(n, 1).imm % s.target.wave_size, 1)
        else:
            index = as_scalar(s, arg(n, 1))
        old = in_own_bank(s, as_vector(s, arg(n, 2)))
        emit3(s, Opcode.V_WRITELANE_B32, own(s), as_scalar(s, arg(n, 0)), index, old)
        return
    one = scalar_constant(s, 1, exec_mask(s).size)
    shift = mask_opcode(s.target, Opcode.S_LSHL_B32)
    lane = emit2(s, shift, NULL, one, as_scalar(s, arg(n, 1))).defs[0]
    lane.value.is_mask = True
    emit3(s, Opcode.V_CNDMASK_B32, own(s), as_vector(s, arg(n, 2)), as_vector(s, arg(n, 0)), lane)


cdef Instr* emit_dpp_move(Selector* s, Operand source, Operand old) noexcept nogil:
    instr = emit_pseudo(s, Opcode.P_MOV_DPP, own(s), 2)
    set_use(instr, 0, source)
    set_use(instr, 1, old)
    s.function.lacks_dpp = False
    return instr


cdef void select_dpp(Selector* s, Node* n) noexcept nogil:
    """With bound_ctrl a lane that has no source reads 0. If every lane is enabled too, the old
    value is never seen."""
    cdef Operand old = undefined(1)
    dpp = dpp_fields(n)
    cdef bint enables_all = dpp.row_mask & dpp.bank_mask == ALL_FOUR
    cdef bint reads_zero = dpp.bound_ctrl or (
        enables_all and (is_const(arg(n, 0), 0) or arg(n, 0).op == Op.UNDEF)
    )
    if not (enables_all and reads_zero):
        old = in_own_bank(s, as_vector(s, arg(n, 0)))
    source = as_vector(s, arg(n, 1))
    instr = emit_dpp_move(s, source, old)
    instr.form = Form.DPP16
    instr.mods.imm, instr.mods.bound_ctrl = dpp.control, reads_zero != 0
    instr.mods.row_mask, instr.mods.bank_mask = dpp.row_mask, dpp.bank_mask


cdef void select_dpp8(Selector* s, Node* n) noexcept nogil:
    instr = emit_dpp_move(s, as_vector(s, arg(n, 0)), undefined(1))
    instr.form, instr.mods.imm = Form.DPP8, n.imm


cdef Operand in_own_bank(Selector* s, Operand old) noexcept nogil:
    """For an operand that shares the result's register."""
    if old.value.bank == own(s).bank:
        return old
    return emit_copy(s, new_value(s.function, <Bank>own(s).bank, 1), old)


cdef Operand old_value(Selector* s, Node* old) noexcept nogil:
    """The result overwrites it, so an undefined one in a register would be copied for each use."""
    return undefined(1) if old.op == Op.UNDEF else in_own_bank(s, as_vector(s, old))


cdef void select_row_permute(Selector* s, Node* n) noexcept nogil:
    op = Opcode.V_PERMLANE16_B32 if n.op == Op.PERMLANE16 else Opcode.V_PERMLANEX16_B32
    old = old_value(s, arg(n, 0))
    source = as_vector(s, arg(n, 1))
    low, high = as_scalar(s, arg(n, 2)), as_scalar(s, arg(n, 3))
    emit4(s, op, own(s), source, low, high, old).mods.op_sel = n.imm


cdef void select_permute_by_lane(Selector* s, Node* n) noexcept nogil:
    op = Opcode.V_PERMLANEX16_VAR_B32 if n.imm & OTHER_ROW else Opcode.V_PERMLANE16_VAR_B32
    old = old_value(s, arg(n, 0))
    source = as_vector(s, arg(n, 1))
    instr = emit3(s, op, own(s), source, as_vector(s, arg(n, 2)), old)
    instr.mods.op_sel = n.imm & PERMLANE_OP_SEL


cdef void select_row_swap(Selector* s, Node* n) noexcept nogil:
    first, second = as_vector(s, arg(n, 0)), as_vector(s, arg(n, 1))
    pair = emit_pair(s, new_value(s.function, <Bank>own(s).bank, 2), first, second)
    instr = emit_pseudo(s, Opcode.P_SWAP_LANES, own(s), 1)
    set_use(instr, 0, pair)
    instr.mods.imm = Opcode.V_PERMLANE16_SWAP_B32
    if n.imm & OTHER_ROW:
        instr.mods.imm = Opcode.V_PERMLANE32_SWAP_B32
    instr.mods.op_sel = n.imm & PERMLANE_OP_SEL


cdef void select_permute(Selector* s, Node* n) noexcept nogil:
    op = Opcode.DS_PERMUTE_B32 if n.op == Op.PERMUTE else Opcode.DS_BPERMUTE_B32
    if n.imm == FETCHES_INACTIVE:
        op = Opcode.DS_BPERMUTE_FI_B32
    emit2(s, op, own(s), as_vector(s, arg(n, 0)), as_vector(s, arg(n, 1)))


cdef void select_set_inactive(Selector* s, Node* n) noexcept nogil:
    if not s.whole_wave:  # nothing looks at the inactive lanes
        emit_copy(s, own(s), as_source(s, arg(n, 0)))
        return
    active = emit_copy(s, new_mask(s), exec_mask(s))
    emit3(s, Opcode.V_CNDMASK_B32, own(s), as_vector(s, arg(n, 1)), as_vector(s, arg(n, 0)), active)


cdef void select_inactive_argument(Selector* s, Node* n) noexcept nogil:
    argument = as_vector(s, arg(n, 0))
    instr = emit_pseudo(s, Opcode.P_INACTIVE_INPUT, own(s), 1)
    instr.mods.imm = VGPR0 + arg(n, 0).imm
    set_use(instr, 0, argument)


cdef void select_wave_permute(Selector* s, Node* n) noexcept nogil:
    emit1(s, Opcode.V_PERMLANE64_B32, own(s), as_vector(s, arg(n, 0)))


cdef void select_swizzle(Selector* s, Node* n) noexcept nogil:
    source = as_vector(s, arg(n, 0))
    emit1(s, Opcode.DS_SWIZZLE_B32, own(s), source).mods.imm = n.imm
