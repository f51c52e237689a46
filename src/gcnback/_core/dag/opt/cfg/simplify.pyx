"""One sweep in order: a join is visited after its arms, so nested choices collapse inside out.

No block that holds a pinned node is copied or gains lanes, and no loop header is removed.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.analysis.loop_shape cimport (
    branch_condition, is_bare, other_succ, remove_sole_phis, work_of,
)
from gcnback._core.dag.builder cimport binary, erase, invert, pin, select, set_arg
from gcnback._core.dag.cfg cimport analyze, pred_index, remove_edge
from gcnback._core.dag.node cimport Block, Node, Op, arg, contains, derive_from, is_pinned
from gcnback._core.dag.opt.cfg.merge_conditionals cimport merge_gates
from gcnback._core.support.arena cimport Vec

cdef enum:
    SPECULATION_BUDGET = 12  # instructions that may become unconditional to save one branch
    MOST_VISITS = 256

cdef struct Tally:
    uint32_t estimate  # the count belongs to this one
    uint32_t uses

cdef struct Simplifier:
    Dag* dag
    int changes
    uint32_t estimate
    Vec[Tally] tallies  # by node id
    Vec[Node*] stack


cdef int simplify_cfg(Dag* dag) noexcept nogil:
    cdef Simplifier* simplifier
    cdef uint32_t i
    if dag.blocks.size == 1:
        return 0
    simplifier = dag.arena.make[Simplifier]()
    simplifier.dag = dag
    for i in reversed(range(dag.blocks.size)):  # so that a dead end is known before the way there
        fold_branch(simplifier, dag.blocks[i])
        mark_dead_end(simplifier, dag.blocks[i])
    sweep(simplifier)
    merged = merge_gates(dag)
    if merged:
        sweep(simplifier)
    return simplifier.changes + merged


cdef void sweep(Simplifier* simplifier) noexcept nogil:
    analyze(simplifier.dag)
    for block in simplifier.dag.blocks:
        remove_empty_preds(simplifier, block)
        if block.preds.size == 1:
            simplifier.changes += remove_sole_phis(simplifier.dag, block)
            if block.preds[0].succs.size == 1:
                block = absorb(simplifier, block.preds[0], block)
        join_conditions(simplifier, block)
    analyze(simplifier.dag)


cdef void note_change(Simplifier* simplifier) noexcept nogil:
    simplifier.changes += 1
    simplifier.dag.analyzed = False


cdef void drop_successor(Simplifier* simplifier, Block* block, Block* succ) noexcept nogil:
    dag = simplifier.dag
    derive_from(dag, block.body.last)
    remove_edge(dag, block, succ)
    erase(dag, block.body.last)
    pin(dag, block, NULL, Op.JUMP if block.succs.size else Op.UNREACHABLE, 0, 0, NULL)
    note_change(simplifier)


cdef inline bint is_dead_end(const Block* block) noexcept nogil:
    return block.body.first.op == Op.UNREACHABLE


cdef void fold_branch(Simplifier* simplifier, Block* block) noexcept nogil:
    if block.succs.size != 2:
        return
    condition = branch_condition(block)
    if condition.op in (Op.CONST, Op.UNDEF):
        drop_successor(simplifier, block, block.succs[condition.imm])
        return
    for succ in block.succs:
        if is_dead_end(succ):
            drop_successor(simplifier, block, succ)
            return


cdef void mark_dead_end(Simplifier* simplifier, Block* block) noexcept nogil:
    if block.body.size == 1 and block.succs.size == 1 and is_dead_end(block.succs[0]):
        drop_successor(simplifier, block, block.succs[0])


cdef Block* absorb(Simplifier* simplifier, Block* pred, Block* block) noexcept nogil:
    erase(simplifier.dag, pred.body.last)
    while block.body.size:
        n = block.body.first
        block.body.remove(n)
        pred.body.append(n)
        n.block = pred
    pred.succs, block.succs = block.succs, pred.succs
    for succ in pred.succs:
        succ.preds[pred_index(succ, block)] = pred
    block.preds.size = block.succs.size = 0
    note_change(simplifier)
    return pred


cdef void bypass(Simplifier* simplifier, Block* block, uint32_t index) noexcept nogil:
    """Connects the block to what lies before its predecessor, which is left unreachable."""
    middle = block.preds[index]
    source = middle.preds[0]
    source.succs[source.succs[0] != middle] = block
    block.preds[index] = source
    middle.preds.size = middle.succs.size = 0
    note_change(simplifier)


cdef void remove_empty_preds(Simplifier* simplifier, Block* block) noexcept nogil:
    """Backwards, because the last predecessor fills the gap that one leaves."""
    cdef uint32_t i = block.preds.size
    while i:
        i = min(i, block.preds.size) - 1
        remove_empty_path(simplifier, block, i)


cdef void remove_empty_path(Simplifier* simplifier, Block* block, uint32_t index) noexcept nogil:
    cdef uint32_t direct
    arm = block.preds[index]
    while is_bare(arm) and arm.preds.size == 1 and arm.succs.size == 1:
        head = arm.preds[0]
        if head.succs.size == 1 or other_succ(head, arm) != block:
            bypass(simplifier, block, index)
        else:
            direct = pred_index(block, head)
            if choice_cost(simplifier, block, index, direct) > SPECULATION_BUDGET:
                return
            choose_by_select(simplifier.dag, block, index, direct)
            remove_edge(simplifier.dag, arm, block)
            drop_successor(simplifier, head, arm)
            index = direct if direct < block.preds.size else index
        arm = head


cdef Node* condition_for(Dag* dag, Block* block, const Block* succ) noexcept nogil:
    condition = branch_condition(block)
    return condition if block.succs[0] == succ else invert(dag, condition)


cdef void choose_by_select(Dag* dag, Block* join, uint32_t detour, uint32_t direct) noexcept nogil:
    """Makes the direct edge bring what either would; the caller removes the detour's."""
    head = join.preds[direct]
    yes, no = (direct, detour) if head.succs[0] == join else (detour, direct)
    for phi in join.phis:
        derive_from(dag, phi)
        set_arg(dag, phi, direct, select(dag, branch_condition(head), arg(phi, yes), arg(phi, no)))


cdef bint has_chosen_exit_value(Block* join, uint32_t index) noexcept nogil:
    """Such a select is computed after the loop, which has to keep its condition and both values."""
    if contains(join.preds[index].loop, join):
        return False
    for phi in join.phis:
        if arg(phi, index).op == Op.SELECT:
            return True
    return False


cdef void join_conditions(Simplifier* simplifier, Block* test) noexcept nogil:
    """Two branches in a row that share a successor, as `a and b` gives, become one."""
    dag = simplifier.dag
    if test.preds.size != 1 or test.succs.size != 2 or not is_bare(test):
        return
    head = test.preds[0]
    if head.succs.size != 2:
        return
    shared = other_succ(head, test)
    if shared != test.succs[0] and shared != test.succs[1]:
        return
    detour, direct = pred_index(shared, test), pred_index(shared, head)
    cost = choice_cost(simplifier, shared, detour, direct)
    if cost and has_chosen_exit_value(shared, direct):
        return
    start_estimate(simplifier)
    simplifier.stack.push(dag.arena, branch_condition(test))
    if cost + exclusive_work(simplifier) > SPECULATION_BUDGET:
        return
    target = other_succ(test, shared)
    choose_by_select(dag, shared, detour, direct)
    derive_from(dag, test.body.last)
    both = binary(dag, Op.AND, condition_for(dag, head, test), condition_for(dag, test, target))
    set_arg(dag, head.body.last, 0, both)
    remove_edge(dag, test, shared)
    bypass(simplifier, target, pred_index(target, test))
    head.succs[0], head.succs[1] = target, shared


# What a branch saves: the pure nodes that only one of its sides needs.

cdef void start_estimate(Simplifier* simplifier) noexcept nogil:
    simplifier.estimate += 1
    simplifier.stack.size = 0
    simplifier.tallies.resize(simplifier.dag.arena, simplifier.dag.node_count)


cdef uint32_t exclusive_work(Simplifier* simplifier) noexcept nogil:
    """Of the nodes that would die with the uses on the stack; it stops once over the budget."""
    cdef uint32_t work = 0, visits = 0, i
    while simplifier.stack.size and work <= SPECULATION_BUDGET:
        n = simplifier.stack.pop()
        tally = &simplifier.tallies[n.id]
        if tally.estimate != simplifier.estimate:
            tally[0] = Tally(simplifier.estimate, 0)
        tally.uses += 1
        if tally.uses == n.uses.size and not is_pinned(n):
            visits += 1
            work += work_of(n) + (visits > MOST_VISITS)
            for i in range(n.arity):
                simplifier.stack.push(simplifier.dag.arena, arg(n, i))
    return work


cdef uint32_t choice_cost(
    Simplifier* simplifier, Block* join, uint32_t one, uint32_t other
) noexcept nogil:
    cdef uint32_t cost = 0, side
    for phi in join.phis:
        cost += arg(phi, one) != arg(phi, other)
        if cost > SPECULATION_BUDGET:
            return cost
    for side in range(2 if cost else 0):
        start_estimate(simplifier)
        for phi in join.phis:
            simplifier.stack.push(simplifier.dag.arena, arg(phi, one if side else other))
        cost += exclusive_work(simplifier)
    return cost
