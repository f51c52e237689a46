"""SSA construction on demand, after Braun and others, "Simple and Efficient Construction of Static
Single Assignment Form" (2013): a read looks backwards for the variable's value, and makes a phi
where paths meet.

Here a read climbs the dominator tree instead of visiting predecessors. All paths from a block's
dominator lie between the two in the block order, so a binary search among the updates tells whether
a phi may be needed. Phis get their operands from a worklist, so nothing recurses.
"""
from gcnback._core.mir.cfg cimport find_linear_dominators
from gcnback._core.mir.ir cimport Bank, insert, new_instr, new_value, set_def, set_use, whole
from gcnback._core.support.sort cimport sort, upper_bound
from gcnback._core.target.isa.opcode cimport Opcode, mask_opcode
from gcnback._core.target.processor cimport mask_dwords

ctypedef Value* ValuePointer


cdef Value* new_mask(Function* function) noexcept nogil:
    value = new_value(function, Bank.SGPR, mask_dwords(function.target))
    value.is_mask = value.divergent = True
    return value


cdef Operand emit_on_masks(
    Function* function, MBlock* block, uint32_t op, Value* value, Operand a, Operand b
) noexcept nogil:
    if op == Opcode.P_COPY:
        instr = new_instr(function, op, 1, 1)
    else:
        sized = mask_opcode(function.target, op)
        instr = new_instr(function, sized, 2, 1 if op == Opcode.S_WQM_B32 else 2)
        set_def(instr, 1, new_value(function, Bank.SCC_BIT, 1))
    if instr.use_count == 2:
        set_use(instr, 1, b)
    set_def(instr, 0, value if value != NULL else new_mask(function))
    set_use(instr, 0, a)
    instr.position = block.instrs.last.position
    insert(block, block.instrs.last, instr)
    return instr.defs[0]


cdef Variables* new_variables(Function* function) noexcept nogil:
    cdef Variables* v = function.arena.make[Variables]()
    v.function, v.dominators = function, find_linear_dominators(function)
    v.entries = function.arena.make[ValueOnEntry](function.blocks.size)
    v.values = function.arena.make[ValuePointer](function.blocks.size)
    return v


cdef bint may_differ_by_edge(Variables* v, MBlock* block) noexcept nogil:
    """Every path from its dominator stays between the two in the order, or in its own loop."""
    cdef uint32_t last = 0
    if block.linear_preds.size < 2:
        return False
    for pred in block.linear_preds:
        last = max(last, pred.index)
    following = upper_bound(v.updated.begin(), v.updated.end(), v.dominators[block.index].index)
    return following != v.updated.end() and following[0] <= last


cdef Operand new_phi(Variables* v, MBlock* block) noexcept nogil:
    phi = new_instr(v.function, Opcode.P_LINEAR_PHI, 1, block.linear_preds.size)
    set_def(phi, 0, new_mask(v.function))
    insert(block, block.instrs.first, phi)
    v.unfinished.push(v.function.arena, phi)
    return phi.defs[0]


cdef Operand look_upwards(Variables* v, MBlock* block) noexcept nogil:
    """Lists the blocks that it passes, which all start with the same value."""
    while block.index > v.start.index:
        if v.entries[block.index].generation == v.generation:
            return v.entries[block.index].value
        v.passed.push(v.function.arena, block.index)
        if may_differ_by_edge(v, block):
            return new_phi(v, block)
        block = v.dominators[block.index]
        if v.values[block.index] != NULL:
            return whole(v.values[block.index])
    return v.initial


cdef Operand on_entry(Variables* v, MBlock* block) noexcept nogil:
    cdef Operand value = look_upwards(v, block)
    while v.passed.size:
        v.entries[v.passed.pop()] = ValueOnEntry(v.generation, value)
    return value


cdef Operand on_exit(Variables* v, MBlock* block) noexcept nogil:
    return whole(v.values[block.index]) if v.values[block.index] != NULL else on_entry(v, block)


cdef void begin_variable(Variables* v, MBlock* start, Operand initial) noexcept nogil:
    v.start, v.initial, v.updated.size = start, initial, 0
    v.generation += 1


cdef void add_update(Variables* v, MBlock* block, Value* value) noexcept nogil:
    v.values[block.index] = value
    v.updated.push(v.function.arena, block.index)


cdef void end_variable(Variables* v) noexcept nogil:
    cdef uint32_t i
    while v.unfinished.size:
        phi = v.unfinished.pop()
        for i in range(phi.use_count):
            set_use(phi, i, on_exit(v, phi.block.linear_preds[i]))
    for i in v.updated:
        v.values[i] = NULL


cdef Operand resolve(
    Variables* v, MBlock* start, Operand initial, Update* updates, uint32_t count, MBlock* reader
) noexcept nogil:
    cdef uint32_t i
    begin_variable(v, start, initial)
    for i in range(count):
        updates[i].value = new_mask(v.function)
        add_update(v, updates[i].block, updates[i].value)
    sort(v.updated.begin(), v.updated.end())
    for i in range(count):
        updates[i].old = on_entry(v, updates[i].block)
    final = on_entry(v, reader)
    end_variable(v)
    return final
