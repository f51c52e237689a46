"""This is a depth-first search of the direct calls. An edge to a function that is still open closes
a cycle, and that function stays a call. The rest of the graph is then acyclic.
"""
from gcnback._core.dag.cfg cimport analyze
from gcnback._core.dag.node cimport Node, Op, has_made
from gcnback._core.support.errors cimport unsupported

cdef enum State:
    UNSEEN, OPEN, FINISHED

cdef struct Step:
    Dag* function
    bint finishes

cdef struct Search:
    Program* program
    CallOrder order
    State* states
    Vec[Step] stack


cdef CallOrder* order_by_calls(Program* program) noexcept nogil:
    arena = program.dag_region
    cdef Search* search = arena.make[Search]()
    search.program, search.states = program, arena.make[State](program.functions.size)
    search.order.call_sites = arena.make[uint32_t](program.functions.size)
    for root in program.compiled:
        search.stack.push(arena, Step(root, False))
        while search.stack.size:
            take_step(search, search.stack.pop())
    return &search.order


cdef void take_step(Search* search, Step step) noexcept nogil:
    dag = step.function
    if step.finishes:
        search.states[dag.index] = FINISHED
        search.order.bottom_up.push(dag.arena, dag)
    elif search.states[dag.index] == UNSEEN:
        search.states[dag.index] = OPEN
        search.stack.push(dag.arena, Step(dag, True))
        if has_made(dag, Op.CALL) or has_made(dag, Op.DYNAMIC_ALLOCA):
            visit_body(search, dag)


cdef void visit_body(Search* search, Dag* dag) noexcept nogil:
    analyze(dag)
    for block in dag.blocks:
        for n in block.body:
            if n.op == Op.CALL:
                visit_call(search, n)
            dag.noinline |= n.op == Op.DYNAMIC_ALLOCA


cdef void visit_call(Search* search, const Node* call) noexcept nogil:
    callee = search.program.functions[call.imm]
    if callee.kernel != NULL and not callee.kernel.is_function:
        unsupported(call.position, callee.arena.format("call of the kernel @%s", callee.name))
    search.order.call_sites[callee.index] += 1
    callee.noinline |= search.states[callee.index] == OPEN
    if search.states[callee.index] == UNSEEN:
        search.stack.push(callee.arena, Step(callee, False))
