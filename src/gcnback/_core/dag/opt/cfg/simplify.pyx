"""Front ends, inlining and unrolling leave branches on constants and chains of small blocks.

As LLVM's SimplifyCFG does, this folds such branches, bypasses empty blocks, merges a block into its
only predecessor, and if-converts (if_convert.pyx). It does not iterate. One sweep in order visits a
join after its arms, so nested choices collapse from the inside out. A second follows only if
merge_conditionals.pyx has emptied some arms.

No block that holds a pinned node is copied or gains lanes, so there is no jump threading, and no
loop header is removed. The CFG is left analyzed.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.analysis.loop_shape cimport (
    branch_condition, is_bare, other_succ, remove_sole_phis,
)
from gcnback._core.dag.builder cimport erase
from gcnback._core.dag.cfg cimport analyze, bypass_pred, drop_successor, pred_index
from gcnback._core.dag.node cimport Block, Op
from gcnback._core.dag.opt.cfg.if_convert cimport IfConverter, convert_triangle, join_conditions
from gcnback._core.dag.opt.cfg.merge_conditionals cimport merge_guarded_blocks


cdef int simplify_cfg(Dag* dag) noexcept nogil:
    cdef int changes = 0
    cdef uint32_t i
    if dag.blocks.size == 1:
        return 0
    cdef IfConverter* converter = dag.arena.make[IfConverter]()
    converter.dag = dag
    for i in reversed(range(dag.blocks.size)):  # So a dead end is known before the way there.
        changes += fold_branch(dag, dag.blocks[i])
        changes += mark_dead_end(dag, dag.blocks[i])
    changes += sweep(converter)
    merged = merge_guarded_blocks(dag)
    if merged:
        changes += sweep(converter)
    return changes + merged


cdef int sweep(IfConverter* converter) noexcept nogil:
    cdef int changes = 0
    dag = converter.dag
    analyze(dag)
    for block in dag.blocks:
        changes += remove_empty_preds(converter, block)
        if block.preds.size == 1:
            changes += remove_sole_phis(dag, block)
            if block.preds[0].succs.size == 1:
                block = absorb(dag, block.preds[0], block)
                changes += 1
        changes += join_conditions(converter, block)
    analyze(dag)
    return changes


cdef inline bint is_dead_end(const Block* block) noexcept nogil:
    return block.body.first.op == Op.UNREACHABLE


cdef bint fold_branch(Dag* dag, Block* block) noexcept nogil:
    if block.succs.size != 2:
        return False
    condition = branch_condition(block)
    if condition.op in (Op.CONST, Op.UNDEF):
        drop_successor(dag, block, block.succs[condition.imm])
        return True
    for succ in block.succs:
        if is_dead_end(succ):
            drop_successor(dag, block, succ)
            return True
    return False


cdef bint mark_dead_end(Dag* dag, Block* block) noexcept nogil:
    if block.body.size != 1 or block.succs.size != 1 or not is_dead_end(block.succs[0]):
        return False
    drop_successor(dag, block, block.succs[0])
    return True


cdef Block* absorb(Dag* dag, Block* pred, Block* block) noexcept nogil:
    erase(dag, pred.body.last)
    while block.body.size:
        n = block.body.first
        block.body.remove(n)
        pred.body.append(n)
        n.block = pred
    pred.succs, block.succs = block.succs, pred.succs
    for succ in pred.succs:
        succ.preds[pred_index(succ, block)] = pred
    block.preds.size = block.succs.size = 0
    dag.analyzed = False
    return pred


cdef int remove_empty_preds(IfConverter* converter, Block* block) noexcept nogil:
    """It goes backwards, because the last predecessor fills the gap that one leaves."""
    cdef uint32_t i = block.preds.size
    cdef int count = 0
    while i:
        i = min(i, block.preds.size) - 1
        count += remove_empty_path(converter, block, i)
    return count


cdef int remove_empty_path(IfConverter* converter, Block* block, uint32_t index) noexcept nogil:
    cdef uint32_t direct
    cdef int count = 0
    arm = block.preds[index]
    while is_bare(arm) and arm.preds.size == 1 and arm.succs.size == 1:
        head = arm.preds[0]
        if head.succs.size == 1 or other_succ(head, arm) != block:
            bypass_pred(converter.dag, block, index)
        else:
            direct = pred_index(block, head)
            if not convert_triangle(converter, block, index, direct):
                break
            index = direct if direct < block.preds.size else index
        arm = head
        count += 1
    return count
