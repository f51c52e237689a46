from gcnback._core.dag.builder cimport append_arg, new_phi, set_arg, undef
from gcnback._core.dag.cfg cimport pred_index
from gcnback._core.dag.node cimport BlockPointer, derive_from_block, resolved


cdef Ssa* new_ssa(Dag* dag) noexcept nogil:
    cdef Ssa* ssa = dag.arena.make[Ssa]()
    ssa.dag = dag
    ssa.states = dag.arena.make[BlockState](dag.blocks.size)
    ssa.preorder = dag.arena.make[BlockPointer](dag.blocks.size)
    for block in dag.blocks:
        ssa.preorder[block.dom_first] = block
    return ssa


cdef uint32_t new_variable(Ssa* ssa, uint32_t bits) noexcept nogil:
    ssa.variables.resize(ssa.dag.arena, ssa.variables.size + 1)
    ssa.variables.back().bits = bits
    return ssa.variables.size - 1


cdef void declare_write(Ssa* ssa, uint32_t variable, Block* block) noexcept nogil:
    writers = &ssa.variables[variable].writers
    if writers.size == 0 or writers.back() != block:
        writers.push(ssa.dag.arena, block)


cdef void find_frontiers(Ssa* ssa) noexcept nogil:
    for join in ssa.dag.blocks:
        for block in join.preds:
            while block != join.idom:
                frontier = &ssa.states[block.index].frontier
                if frontier.size and frontier.back() == join:
                    break
                frontier.push(ssa.dag.arena, join)
                block = block.idom


cdef void add_phi(Ssa* ssa, uint32_t variable, Block* join) noexcept nogil:
    dag = ssa.dag
    derive_from_block(dag, join)
    phi = new_phi(dag, join, ssa.variables[variable].bits)
    placeholder = undef(dag, phi.bits)
    while phi.arity < join.preds.size:
        append_arg(dag, phi, placeholder)
    ssa.states[join.index].phis.push(dag.arena, Binding(variable, phi))
    ssa.states[join.index].has_phi_for = variable + 1
    ssa.phi_count += 1


cdef void place_phis(Ssa* ssa) noexcept nogil:
    cdef uint32_t variable
    find_frontiers(ssa)
    for variable in range(ssa.variables.size):
        writers = &ssa.variables[variable].writers
        while writers.size:
            state = &ssa.states[writers.pop().index]
            for join in state.frontier:
                if ssa.states[join.index].has_phi_for != variable + 1:
                    add_phi(ssa, variable, join)
                    writers.push(ssa.dag.arena, join)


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
