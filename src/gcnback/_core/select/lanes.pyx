from gcnback._core.dag.node cimport Op, arg
from gcnback._core.isa.inst cimport Form
from gcnback._core.isa.opcode cimport Opcode
from gcnback._core.mir.ir cimport Bank, Operand, immediate, new_value, set_use
from gcnback._core.select.state cimport (
    as_scalar, as_scc, as_source, as_vector, choice, emit1, emit2, emit3, emit4, emit_copy,
    emit_pseudo, exec_mask, for_masks, gives_scc, own, scalar_constant,
)

cdef enum:
    LOOK_DEPTH = 2


cdef bint is_clear_when_inactive(Selector* s, const Node* mask, int depth) noexcept nogil:
    """A vector compare gives 0 for the lanes that were off when it ran. Those are the ballot's own
    only in the same block and mode."""
    if mask.block != s.node.block or choice(s, mask).whole_wave != s.whole_wave:
        return False
    if mask.op in (Op.AND, Op.OR, Op.XOR) and depth:
        first = is_clear_when_inactive(s, arg(mask, 0), depth - 1)
        second = is_clear_when_inactive(s, arg(mask, 1), depth - 1)
        return (first or second) if mask.op == Op.AND else (first and second)
    return mask.op in (Op.ICMP, Op.FCMP, Op.FCLASS) and choice(s, mask).on_vector


cdef void select_ballot(Selector* s, Node* condition) noexcept nogil:
    active = exec_mask(s)
    if s.whole_wave:
        active = scalar_constant(s, ~0ULL, active.size)
    if condition.op == Op.CONST:
        emit_copy(s, own(s), active if condition.imm else immediate(0, active.size))
    elif gives_scc(s, condition):
        op = for_masks(s, Opcode.S_CSELECT_B32, Opcode.S_CSELECT_B64)
        emit3(s, op, own(s), active, scalar_constant(s, 0, active.size), as_scc(s, condition))
    elif is_clear_when_inactive(s, condition, LOOK_DEPTH):
        emit_copy(s, own(s), as_scalar(s, condition))
    else:
        op = for_masks(s, Opcode.S_AND_B32, Opcode.S_AND_B64)
        emit2(s, op, own(s), as_scalar(s, condition), active)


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
        index = as_source(s, arg(n, 1)) if arg(n, 1).op == Op.CONST else as_scalar(s, arg(n, 1))
        index.imm %= s.target.wave_size
        old = in_own_bank(s, as_vector(s, arg(n, 2)))
        emit3(s, Opcode.V_WRITELANE_B32, own(s), as_scalar(s, arg(n, 0)), index, old)
        return
    one = scalar_constant(s, 1, exec_mask(s).size)
    shift = for_masks(s, Opcode.S_LSHL_B32, Opcode.S_LSHL_B64)
    lane = emit2(s, shift, NULL, one, as_scalar(s, arg(n, 1))).defs[0]
    lane.value.is_mask = True
    emit3(s, Opcode.V_CNDMASK_B32, own(s), as_vector(s, arg(n, 2)), as_vector(s, arg(n, 0)), lane)


cdef void select_dpp(Selector* s, Node* n) noexcept nogil:
    old, source = in_own_bank(s, as_vector(s, arg(n, 0))), as_vector(s, arg(n, 1))
    instr = emit_pseudo(s, Opcode.P_MOV_DPP, own(s), 2)
    set_use(instr, 0, source)
    set_use(instr, 1, old)
    instr.form = Form.DPP16
    instr.mods.imm, instr.mods.bound_ctrl = n.imm & 0xFFFF, n.imm >> 24 & 1
    instr.mods.row_mask, instr.mods.bank_mask = n.imm >> 16 & 15, n.imm >> 20 & 15


cdef Operand in_own_bank(Selector* s, Operand old) noexcept nogil:
    """For an operand that shares the result's register."""
    if old.value.bank == own(s).bank:
        return old
    return emit_copy(s, new_value(s.function, <Bank>own(s).bank, 1), old)


cdef void select_row_permute(Selector* s, Node* n) noexcept nogil:
    op = Opcode.V_PERMLANE16_B32 if n.op == Op.PERMLANE16 else Opcode.V_PERMLANEX16_B32
    old, source = in_own_bank(s, as_vector(s, arg(n, 0))), as_vector(s, arg(n, 1))
    low, high = as_scalar(s, arg(n, 2)), as_scalar(s, arg(n, 3))
    emit4(s, op, own(s), source, low, high, old).mods.op_sel = n.imm


cdef void select_set_inactive(Selector* s, Node* n) noexcept nogil:
    if not s.whole_wave:  # nothing looks at the inactive lanes
        emit_copy(s, own(s), as_source(s, arg(n, 0)))
        return
    active = emit_copy(s, new_value(s.function, Bank.SGPR, exec_mask(s).size), exec_mask(s))
    active.value.is_mask = True
    emit3(s, Opcode.V_CNDMASK_B32, own(s), as_vector(s, arg(n, 1)), as_vector(s, arg(n, 0)), active)


cdef void select_across_lanes(Selector* s, Node* n) noexcept nogil:
    if n.op == Op.BALLOT:
        select_ballot(s, arg(n, 0))
    elif n.op == Op.INVERSE_BALLOT:
        emit_copy(s, own(s), as_scalar(s, arg(n, 0)))
    elif n.op == Op.READLANE or n.op == Op.READFIRSTLANE:
        select_lane_read(s, n)
    elif n.op == Op.WRITELANE:
        select_lane_write(s, n)
    elif n.op == Op.DPP:
        select_dpp(s, n)
    elif n.op == Op.PERMLANE16 or n.op == Op.PERMLANEX16:
        select_row_permute(s, n)
    elif n.op == Op.PERMLANE64:
        emit1(s, Opcode.V_PERMLANE64_B32, own(s), as_vector(s, arg(n, 0)))
    elif n.op == Op.SWIZZLE:
        emit1(s, Opcode.DS_SWIZZLE_B32, own(s), as_vector(s, arg(n, 0))).mods.imm = n.imm
    elif n.op == Op.PERMUTE or n.op == Op.BPERMUTE:
        op = Opcode.DS_PERMUTE_B32 if n.op == Op.PERMUTE else Opcode.DS_BPERMUTE_B32
        emit2(s, op, own(s), as_vector(s, arg(n, 0)), as_vector(s, arg(n, 1)))
    elif n.op == Op.SET_INACTIVE:
        select_set_inactive(s, n)
    else:
        emit_copy(s, own(s), as_source(s, arg(n, 0)))
