"""This is the construction of Cytron, Ferrante, Rosen, Wegman and Zadeck (1991): a variable gets a
phi in the iterated dominance frontier of its writes, and a walk of the dominator tree renames it.
The form is semi-pruned, so a variable that is live into no block gets no phi.

SSA form can be quadratic. A switch with n cases that each write a variable of their own needs n
phis of n operands, and n nested loops have frontiers of n * n / 2 entries. Both have a budget.
"""
from gcnback._core.dag.builder cimport append_arg, new_phi, set_arg, undef
from gcnback._core.dag.cfg cimport pred_index
from gcnback._core.dag.node cimport BlockPointer, derive_from_block, resolved

# docs/using/limits.md states the budget for operands. The first operand of each phi is free.
cdef enum:
    BASIC_OPERANDS = 1 << 13
    OPERANDS_PER_NODE = 4
    BASIC_FUEL = 1 << 18
    FUEL_PER_NODE = 64


cdef Ssa* new_ssa(Dag* dag) noexcept nogil:
    cdef Ssa* ssa = dag.arena.make[Ssa]()
    ssa.dag = dag
    ssa.states = dag.arena.make[BlockState](dag.blocks.size)
    ssa.preorder = dag.arena.make[BlockPointer](dag.blocks.size)
    ssa.operands_left = BASIC_OPERANDS + <int64_t>OPERANDS_PER_NODE * dag.nodes.size
    ssa.fuel = BASIC_FUEL + <int64_t>FUEL_PER_NODE * dag.nodes.size
    for block in dag.blocks:
        ssa.preorder[block.dom_first] = block
        ssa.operands_left -= block.phis.size * (<int64_t>block.preds.size - 1)  # Runs add up.
    return ssa


cdef uint32_t new_variable(Ssa* ssa, uint32_t bits) noexcept nogil:
    ssa.variables.resize(ssa.dag.arena, ssa.variables.size + 1)
    ssa.variables.back().bits = bits
    return ssa.variables.size - 1


cdef inline bint is_written_in(Variable* variable, const Block* block) noexcept nogil:
    return variable.writers.size != 0 and variable.writers.back() == block


cdef void declare_read(Ssa* ssa, uint32_t variable, Block* block) noexcept nogil:
    ssa.variables[variable].crosses_blocks |= not is_written_in(&ssa.variables[variable], block)


cdef void declare_write(Ssa* ssa, uint32_t variable, Block* block) noexcept nogil:
    if not is_written_in(&ssa.variables[variable], block):
        ssa.variables[variable].writers.push(ssa.dag.arena, block)


cdef void find_frontiers(Ssa* ssa) noexcept nogil:
    ssa.has_frontiers = True
    for join in ssa.dag.blocks:
        for block in join.preds:
            while block != join.idom and ssa.fuel > 0:
                ssa.fuel -= 1
                frontier = &ssa.states[block.index].frontier
                if frontier.size and frontier.back() == join:
                    break
                frontier.push(ssa.dag.arena, join)
                block = block.idom


cdef bint plan_phis(Ssa* ssa) noexcept nogil:
    cdef uint32_t planned_phis = ssa.plan.size, variable
    cdef int64_t operands_left = ssa.operands_left
    for variable in range(ssa.planned_variables, ssa.variables.size):
        if ssa.variables[variable].crosses_blocks and not plan_variable(ssa, variable):
            ssa.variables.size, ssa.plan.size = ssa.planned_variables, planned_phis
            ssa.operands_left = operands_left
            return False
    ssa.planned_variables = ssa.variables.size
    return True


cdef bint plan_variable(Ssa* ssa, uint32_t variable) noexcept nogil:
    writers = &ssa.variables[variable].writers
    ssa.search += 1
    while writers.size:
        writer = writers.pop()
        if writer.idom == NULL:  # The entry dominates every block, so it has no frontier.
            continue
        if not ssa.has_frontiers:
            find_frontiers(ssa)
        state = &ssa.states[writer.index]
        ssa.fuel -= state.frontier.size
        if ssa.fuel <= 0:
            return False
        for join in state.frontier:
            if ssa.states[join.index].search != ssa.search:
                ssa.states[join.index].search = ssa.search
                ssa.operands_left -= join.preds.size - 1
                if ssa.operands_left < 0:
                    return False
                ssa.plan.push(ssa.dag.arena, PlannedPhi(variable, join))
                writers.push(ssa.dag.arena, join)
    return True


cdef void add_phi(Ssa* ssa, uint32_t variable, Block* join) noexcept nogil:
    dag = ssa.dag
    derive_from_block(dag, join)
    phi = new_phi(dag, join, ssa.variables[variable].bits)
    placeholder = undef(dag, phi.bits)
    while phi.arity < join.preds.size:
        append_arg(dag, phi, placeholder)
    ssa.states[join.index].phis.push(dag.arena, Binding(variable, phi))


cdef void place_phis(Ssa* ssa) noexcept nogil:
    for planned in ssa.plan:
        add_phi(ssa, planned.variable, planned.join)


cdef void leave(Ssa* ssa, Block* block) noexcept nogil:
    ssa.states[block.index].history_size = ssa.history.size
    for succ in block.succs:
        state = &ssa.states[succ.index]
        if state.phis.size:
            index = pred_index(succ, block)
            for phi in state.phis:
                set_arg(ssa.dag, phi.value, index, read(ssa, phi.variable))


cdef void enter(Ssa* ssa, Block* block) noexcept nogil:
    while block.idom != NULL and ssa.history.size > ssa.states[block.idom.index].history_size:
        hidden = ssa.history.pop()
        ssa.variables[hidden.variable].value = hidden.value
    for phi in ssa.states[block.index].phis:
        write(ssa, phi.variable, phi.value)


cdef Block* next_block(Ssa* ssa) noexcept nogil:
    if ssa.visited:
        leave(ssa, ssa.preorder[ssa.visited - 1])
    if ssa.visited == ssa.dag.blocks.size:
        return NULL
    block = ssa.preorder[ssa.visited]
    ssa.visited += 1
    enter(ssa, block)
    return block


cdef Node* read(Ssa* ssa, uint32_t variable) noexcept nogil:
    value = ssa.variables[variable].value
    return resolved(value) if value != NULL else undef(ssa.dag, ssa.variables[variable].bits)


cdef void write(Ssa* ssa, uint32_t variable, Node* value) noexcept nogil:
    ssa.history.push(ssa.dag.arena, Binding(variable, ssa.variables[variable].value))
    ssa.variables[variable].value = value
