"""A branch on a constant takes an operand from a phi, which may make the next branch constant.
Inlining a function with a mode for an argument leaves long cascades of these.

This is conditional constant propagation (Wegman and Zadeck, 1991) with the combiner for its
evaluator, so every rule and known bit takes part. One sweep in order visits a join after its arms,
drops the edges that cannot be taken, and combines before it looks at the join's branch. Unlike
theirs it is pessimistic about loops: a header keeps its latch until the sweep is over.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.analysis.loop_shape cimport branch_condition
from gcnback._core.dag.builder cimport erase, pin
from gcnback._core.dag.cfg cimport analyze, drop_successor, remove_pred
from gcnback._core.dag.combine.worklist cimport combine
from gcnback._core.dag.node cimport Block, Op, derive_from

cdef struct Progress:
    bint is_reached
    Block* only_succ  # It is set if the block's branch is on a constant.


cdef int fold_branches_forward(Dag* dag) noexcept nogil:
    if not has_constant_branch(dag):
        return 0
    analyze(dag)
    if dag.irreducible:  # A block may then be reached first from a later one.
        return 0
    cdef Progress* of = dag.arena.make[Progress](dag.blocks.size)
    cdef int count = 0
    of[0].is_reached = True
    for block in dag.blocks:
        if of[block.index].is_reached:
            drop_untaken_edges(dag, block, of)
            count += reach_successors(block, of)
    for block in dag.blocks:
        if (taken := of[block.index].only_succ) != NULL and block.succs.size == 2:
            drop_successor(dag, block, block.succs[block.succs[0] == taken])
    dag.analyzed = False
    analyze(dag)
    return count


cdef inline bint is_constant_branch(const Block* block) noexcept nogil:
    return block.succs.size == 2 and branch_condition(block).op == Op.CONST


cdef bint has_constant_branch(Dag* dag) noexcept nogil:
    for block in dag.blocks:
        if is_constant_branch(block):
            return True
    return False


cdef void drop_untaken_edges(Dag* dag, Block* join, const Progress* of) noexcept nogil:
    """An unreached block keeps its successors, since `analyze` will never look at them."""
    cdef uint32_t before = join.preds.size, i
    for i in reversed(range(join.preds.size)):
        pred = join.preds[i]
        if pred.index >= join.index:
            continue
        if not of[pred.index].is_reached:
            remove_pred(dag, join, i)
        elif of[pred.index].only_succ not in (NULL, join):
            remove_pred(dag, join, i)
            end_with_jump(dag, pred, of[pred.index].only_succ)
    if join.preds.size < before and join.phis.size:
        combine(dag)


cdef void end_with_jump(Dag* dag, Block* block, Block* succ) noexcept nogil:
    derive_from(dag, block.body.last)
    erase(dag, block.body.last)
    pin(dag, block, NULL, Op.JUMP, 0, 0, NULL)
    block.succs[0], block.succs.size = succ, 1


cdef bint reach_successors(Block* block, Progress* of) noexcept nogil:
    if is_constant_branch(block):
        taken = of[block.index].only_succ = block.succs[1 - branch_condition(block).imm]
        of[taken.index].is_reached = True
        return True
    for succ in block.succs:
        of[succ.index].is_reached = True
    return False
