"""Later stages need a place for each change of the exec mask and for each copy. This pass provides
them, doing the work of LLVM's LoopSimplify, UnifyFunctionExitNodes and BreakCriticalEdges, and then
builds LCSSA form. It does not structurize: any reducible CFG will do. An endless loop gets an exit
that is never taken, so that every block reaches the return.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.analysis.loop_shape cimport exits_only_from, remove_sole_phis
from gcnback._core.dag.builder cimport (
    append_arg, constant, erase, new_phi, pin, remove_arg, unary, undef,
)
from gcnback._core.dag.cfg cimport (
    add_edge, analyze, jump, new_block, split_edge, split_incoming_edge,
)
from gcnback._core.dag.node cimport Block, Loop, Op, arg, contains, derive_from, derive_from_block
from gcnback._core.dag.prepare.irreducible cimport make_reducible
from gcnback._core.dag.prepare.lcssa cimport close_loops
from gcnback._core.dag.prepare.unify_exits cimport funnel_exits

cdef enum:
    DEEPEST_FUNNEL = 8  # Each level of a nest takes a pass over the function.


cdef int normalize_cfg(Dag* dag) noexcept nogil:
    cdef int count = normalize(dag)
    for _ in range(DEEPEST_FUNNEL):
        if dag.loops.size == 0 or funnel_exits(dag) == 0:
            break
        count += normalize(dag)
    return count


cdef int normalize(Dag* dag) noexcept nogil:
    cdef int count = make_reducible(dag)
    cdef uint32_t original_blocks = dag.blocks.size, i
    for block in dag.blocks:
        if block.preds.size == 1:
            count += remove_sole_phis(dag, block)
    end = unify_returns(dag)
    for i in reversed(range(dag.loops.size)):  # is_endless needs outer ones' blocks intact.
        loop = dag.loops[i]
        needs_exit = is_endless(dag, loop)
        derive_from_block(dag, loop.header)
        gather_edges(dag, loop, False)  # This is first, because a new block counts as outside.
        latch = gather_edges(dag, loop, True)
        if needs_exit:
            add_untaken_exit(dag, split_edge(dag, latch, loop.header), end)
    split_critical_edges(dag)
    count += dag.blocks.size - original_blocks
    analyze(dag)
    return count + close_loops(dag) if dag.loops.size else count


cdef Block* unify_returns(Dag* dag) noexcept nogil:
    cdef uint32_t ends = 0, i
    cdef Block* end = NULL
    for block in dag.blocks:
        if block.succs.size == 0:
            end = block
            ends += 1
    if ends == 1 and end.body.last.op == Op.RETURN and not has_endless_loop(dag):
        return end
    end = new_block(dag)
    add_return(dag, end)
    for i in range(end.index):
        if dag.blocks[i].succs.size == 0:
            jump_to_end(dag, dag.blocks[i], end)
    return end


cdef void add_return(Dag* dag, Block* end) noexcept nogil:
    """Each result gets a phi."""
    cdef uint32_t i
    final = pin(dag, end, NULL, Op.RETURN, 0, 0, NULL)
    for block in dag.blocks:
        model = block.body.last
        if model.op == Op.RETURN and model != final:
            for i in range(model.arity):
                append_arg(dag, final, new_phi(dag, end, arg(model, i).bits))
            return


cdef void jump_to_end(Dag* dag, Block* block, Block* end) noexcept nogil:
    cdef uint32_t i = 0
    old = block.body.last
    derive_from(dag, old)
    for phi in end.phis:
        append_arg(dag, phi, arg(old, i) if old.op == Op.RETURN else undef(dag, phi.bits))
        i += 1
    erase(dag, old)
    jump(dag, block, end)


cdef inline bint is_endless(Dag* dag, const Loop* loop) noexcept nogil:
    """An inner loop always has a way to the latch of the one around it."""
    return loop.parent == NULL and exits_only_from(dag, loop, NULL)


cdef bint has_endless_loop(Dag* dag) noexcept nogil:
    for loop in dag.loops:
        if is_endless(dag, loop):
            return True
    return False


cdef void add_untaken_exit(Dag* dag, Block* block, Block* end) noexcept nogil:
    always = unary(dag, Op.FREEZE, constant(dag, 1, 1))
    erase(dag, block.body.last)
    pin(dag, block, NULL, Op.BRANCH, 0, 1, &always)
    add_edge(dag, block, end)
    for phi in end.phis:
        append_arg(dag, phi, undef(dag, phi.bits))


cdef Block* gather_edges(Dag* dag, const Loop* loop, bint inside) noexcept nogil:
    """Makes the header's edges from inside, or from outside, come from one block."""
    cdef uint32_t count = 0, i
    cdef Block* only = NULL
    header = loop.header
    for pred in header.preds:
        if contains(loop, pred) == inside:
            only = pred
            count += 1
    if count == 1:
        return only
    funnel = new_block(dag)
    for phi in header.phis:
        new_phi(dag, funnel, phi.bits)
    for i in reversed(range(header.preds.size)):
        if contains(loop, header.preds[i]) == inside:
            move_edge(dag, header, i, funnel)
    jump(dag, funnel, header)
    twin = funnel.phis.first
    for phi in header.phis:
        append_arg(dag, phi, twin)
        twin = twin.next
    return funnel


cdef void move_edge(Dag* dag, Block* header, uint32_t index, Block* funnel) noexcept nogil:
    source = header.preds[index]
    source.succs[source.succs[0] != header] = funnel
    funnel.preds.push(dag.arena, source)
    header.preds[index] = header.preds.back()
    header.preds.size -= 1
    twin = funnel.phis.first
    for phi in header.phis:
        append_arg(dag, twin, arg(phi, index))
        remove_arg(dag, phi, index)
        twin = twin.next


cdef void split_critical_edges(Dag* dag) noexcept nogil:
    """This also makes the preheaders and latches, since a header has two predecessors."""
    cdef uint32_t i, k
    for k in range(dag.blocks.size):
        join = dag.blocks[k]
        for i in range(join.preds.size if join.preds.size > 1 else 0):
            source = join.preds[i]
            if source.succs.size > 1:
                derive_from(dag, source.body.last)
                split_incoming_edge(dag, join, i)
