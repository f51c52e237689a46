"""Works from the kernel downwards, so that the cost is that of the result."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.cfg cimport analyze, jump, split_after
from gcnback._core.dag.graph cimport append_arg, erase, make, new_phi, replace, undef
from gcnback._core.dag.node cimport Block, Node, Op, arg
from gcnback._core.opt.region cimport Region, copy_of, copy_region, image, new_region, scan
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.errors cimport unsupported

cdef enum:
    GROWTH_LIMIT = 1 << 16  # nodes copied into one function; after that, calls stay

cdef struct Pending:
    Node* call  # NULL marks the end of the calls that a copy of `function` makes
    uint32_t function

cdef struct Inliner:
    Dag* dag
    Region* region
    Vec[Pending] pending  # last in, first out: splitting a block then moves each node once
    char* is_open  # by function: a copy of it surrounds the next call
    Vec[Node*] values
    uint32_t copied


cdef int inline_calls(Dag* dag) except -1 nogil:
    cdef Inliner* inliner
    cdef int count = 0
    if not has_call(dag):
        return 0
    analyze(dag)
    inliner = dag.arena.make[Inliner]()
    inliner.dag, inliner.region = dag, new_region(dag)
    inliner.is_open = dag.arena.make[char](dag.module.functions.size)
    inliner.is_open[dag.index] = True
    for block in dag.blocks:
        for n in block.body:
            note_call(inliner, n)
    while inliner.pending.size:
        site = inliner.pending.pop()
        if site.call == NULL:
            inliner.is_open[site.function] = False
        else:
            count += inline_call(inliner, site.call)
    analyze(dag)
    return count


cdef bint has_call(Dag* dag) noexcept nogil:
    for block in dag.blocks:
        for n in block.body:
            if n.op == Op.CALL:
                return True
    return False


cdef void note_call(Inliner* inliner, Node* n) noexcept nogil:
    if n.op == Op.CALL:
        inliner.pending.push(inliner.dag.arena, Pending(n, n.imm))


cdef int inline_call(Inliner* inliner, Node* call) except -1 nogil:
    """Returns 0 if the call stays."""
    cdef uint32_t i
    dag, region = inliner.dag, inliner.region
    callee = dag.module.functions[call.imm]
    if callee.kernel != NULL and not callee.kernel.is_function:
        unsupported(call.position, dag.arena.format("call of the kernel @%s", callee.name))
    callee.noinline |= inliner.is_open[call.imm]  # it is recursive
    if callee.noinline or inliner.copied > GROWTH_LIMIT:
        return 0
    analyze(callee)
    scan(region, callee, 0, callee.blocks.size)
    for n in region.steps:
        if n.op == Op.DYNAMIC_ALLOCA:  # only its return gives that stack back
            callee.noinline = True
            return 0
    inliner.copied += region.steps.size + callee.frame.size
    inliner.is_open[call.imm] = True
    inliner.pending.push(dag.arena, Pending(NULL, call.imm))

    inliner.values.size = 0
    for i in range(call.arity):
        inliner.values.push(dag.arena, arg(call, i))
    region.parameters, region.first_frame = inliner.values.items, dag.frame.size
    for frame_object in callee.frame:
        dag.frame.push(dag.arena, frame_object)
    after = split_after(dag, call)
    copy_region(region, call.block)
    join_returns(inliner, callee, call, after)
    for n in region.steps:
        if n.op == Op.CALL:
            note_call(inliner, image(region, n))
    return 1


cdef void join_returns(Inliner* inliner, Dag* callee, Node* call, Block* after) noexcept nogil:
    """Gives each returned scalar a phi of its own."""
    cdef uint32_t i
    dag, region = inliner.dag, inliner.region
    phis = &inliner.values
    phis.size = 0
    dag.position = call.position
    for block in callee.blocks:
        end = block.body.last
        if end.op != Op.RETURN:
            continue
        jump(dag, copy_of(region, block), after)
        for i in range(end.arity):
            if i == phis.size:
                phis.push(dag.arena, new_phi(dag, after, arg(end, i).bits))
            append_arg(dag, phis[0][i], image(region, arg(end, i)))
    if call.bits == 0:
        erase(dag, call)
    elif phis.size == 0:
        replace(dag, call, undef(dag, call.bits))
    else:
        replace(dag, call, make(dag, Op.CONCAT, call.bits, phis.size, phis.items, 0, 0))
