"""Where and how the steps of register allocation add code."""
from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport (
    Bank, Function, Instr, MBlock, Operand, OperandKind, Value, insert, new_instr, new_value,
    set_def, whole,
)
from gcnback._core.mir.liveness cimport is_at_entry, is_per_lane
from gcnback._core.target.isa.inst cimport NO_REG
from gcnback._core.target.isa.opcode cimport Opcode


cdef inline Instr* first_in_body(MBlock* block) noexcept nogil:
    instr = block.instrs.first
    while is_at_entry(instr):
        instr = instr.next
    return instr


cdef inline Instr* edge_place(MBlock* block, uint32_t bank) noexcept nogil:
    """Code for the block's one outgoing edge goes before this. VGPR code needs the block's exec."""
    place = block.instrs.last
    if is_per_lane(bank):
        instr = place
        while instr != NULL and (instr == place or is_linear_edge_code(instr)):
            instr = instr.prev
        if instr != NULL and instr.op == Opcode.P_SET_EXEC:
            return instr
    return place


cdef inline bint is_linear_edge_code(const Instr* instr) noexcept nogil:
    if instr.op == Opcode.P_SPILL:
        return not is_per_lane(instr.uses[0].value.bank)
    if instr.op == Opcode.P_RELOAD or is_copy(instr):
        return instr.defs[0].kind == OperandKind.VALUE and not is_per_lane(instr.defs[0].value.bank)
    return False


cdef inline bint is_copy(const Instr* instr) noexcept nogil:
    """The dwords of its uses, in order, become those of its definitions."""
    return instr.op in (Opcode.P_COPY, Opcode.P_V_MOV_B64, Opcode.P_BUILD, Opcode.P_PARALLEL_COPY)


cdef inline Instr* add_before(
    Function* function, Instr* place, uint32_t op, uint32_t def_count, uint32_t use_count
) noexcept nogil:
    instr = new_instr(function, op, def_count, use_count)
    instr.position = place.position
    instr.mark.point = place.mark.point
    insert(place.block, place, instr)
    return instr


cdef inline Value* copy_operand(
    Function* function, Instr* place, Operand* use, uint32_t bank
) noexcept nogil:
    """Points `use` at a whole new value, which a copy before `place` defines."""
    value = new_value(function, <Bank>bank, use.size)
    copy = add_before(function, place, Opcode.P_COPY, 1, 1)
    set_def(copy, 0, value)
    copy.uses[0] = use[0]
    cdef uint32_t precolour = NO_REG
    if use.kind != OperandKind.FIXED:
        precolour = use.reg
        copy.uses[0].reg = NO_REG
    use[0] = whole(value)
    use.reg = precolour
    value.use_count = 1
    return value
