"""A divergent branch costs several scalar instructions, and the wave runs both sides anyway.

This is if-conversion. Pure nodes float and never trap, so a side without effects is an empty block,
and converting it only turns the join's phis into selects. Nothing is moved or predicated:

    if c: x = a + 1         becomes     x = select c, (a + 1), b
    else: x = b

The price is that what only one side needed becomes unconditional, so that is what is counted.
Nested tests share values, and no single one may seem to need much. So all that the source computes
between the branch and the join is counted too, with whatever earlier conversions have put there.
simplify-cfg calls this as it sweeps, because each conversion may empty the side around it.
"""
from gcnback._core.dag.analysis.cost cimport cost_of
from gcnback._core.dag.analysis.loop_shape cimport branch_condition, is_bare, other_succ
from gcnback._core.dag.builder cimport binary, invert, select, set_arg
from gcnback._core.dag.cfg cimport bypass_pred, drop_successor, pred_index, remove_edge
from gcnback._core.dag.node cimport OP_FLOAT, Op, arg, contains, derive_from, has_trait, is_pinned

cdef enum:
    SPECULATION_BUDGET = 12  # So many instructions may become unconditional to save one branch.
    GUARDED_BUDGET = 8  # A branch that guards more in all is kept, for the waves that can skip it.
    DOUBLE_COST = 2  # Work on doubles counts so many times, or as the next where they are slow.
    SLOW_DOUBLE_COST = 6
    MOST_VISITS = 256  # After so many nodes, even those that cost nothing count.


cdef bint convert_triangle(
    IfConverter* converter, Block* join, uint32_t detour, uint32_t direct
) noexcept nogil:
    if choice_cost(converter, join, detour, direct) > SPECULATION_BUDGET:
        return False
    if guarded_cost(converter, join, detour, direct) > GUARDED_BUDGET:
        return False
    head, arm = join.preds[direct], join.preds[detour]
    choose_by_select(converter.dag, join, detour, direct)
    remove_edge(converter.dag, arm, join)
    drop_successor(converter.dag, head, arm)
    return True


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


cdef bint join_conditions(IfConverter* converter, Block* test) noexcept nogil:
    dag = converter.dag
    if test.preds.size != 1 or test.succs.size != 2 or not is_bare(test):
        return False
    head = test.preds[0]
    if head.succs.size != 2:
        return False
    shared = other_succ(head, test)
    if shared != test.succs[0] and shared != test.succs[1]:
        return False
    detour, direct = pred_index(shared, test), pred_index(shared, head)
    cost = choice_cost(converter, shared, detour, direct)
    if cost and has_chosen_exit_value(shared, direct):
        return False
    start_estimate(converter)
    converter.stack.push(dag.arena, branch_condition(test))
    if cost + exclusive_cost(converter) > SPECULATION_BUDGET:
        return False
    if guarded_cost(converter, shared, detour, direct) > GUARDED_BUDGET:
        return False
    target = other_succ(test, shared)
    choose_by_select(dag, shared, detour, direct)
    derive_from(dag, test.body.last)
    both = binary(dag, Op.AND, condition_for(dag, head, test), condition_for(dag, test, target))
    set_arg(dag, head.body.last, 0, both)
    remove_edge(dag, test, shared)
    bypass_pred(dag, target, pred_index(target, test))
    head.succs[0], head.succs[1] = target, shared
    return True


# A branch saves the pure nodes that only one of its sides needs.

cdef void start_estimate(IfConverter* converter) noexcept nogil:
    converter.estimate += 1
    converter.stack.size = 0
    converter.tallies.resize(converter.dag.arena, converter.dag.node_count)


cdef inline uint32_t speculation_cost(const Dag* dag, const Node* n) noexcept nogil:
    """Logic on conditions takes the place of work on exec, so it is free."""
    if n.bits == 1 and n.op in (Op.AND, Op.OR, Op.XOR):
        return 0
    if n.bits == 64 and has_trait(n.op, OP_FLOAT):
        return cost_of(n) * (SLOW_DOUBLE_COST if dag.target.timing.f64_rate else DOUBLE_COST)
    return cost_of(n)


cdef uint32_t exclusive_cost(IfConverter* converter) noexcept nogil:
    """Counts what would die with the uses on the stack, and stops once over the budget."""
    cdef uint32_t cost = 0, visits = 0, i
    while converter.stack.size and cost <= SPECULATION_BUDGET:
        n = converter.stack.pop()
        tally = &converter.tallies[n.id]
        if tally.estimate != converter.estimate:
            tally[0] = Tally(converter.estimate, 0)
        tally.uses += 1
        if tally.uses == n.uses.size and not is_pinned(n):
            visits += 1
            cost += speculation_cost(converter.dag, n) + (visits > MOST_VISITS)
            for i in range(n.arity):
                converter.stack.push(converter.dag.arena, arg(n, i))
    return cost


cdef uint32_t choice_cost(
    IfConverter* converter, Block* join, uint32_t one, uint32_t other
) noexcept nogil:
    cdef uint32_t cost = 0, side
    for phi in join.phis:
        cost += arg(phi, one) != arg(phi, other)
        if cost > SPECULATION_BUDGET:
            return cost
    for side in range(2 if cost else 0):
        start_estimate(converter)
        for phi in join.phis:
            converter.stack.push(converter.dag.arena, arg(phi, one if side else other))
        cost += exclusive_cost(converter)
    return cost


cdef uint32_t guarded_cost(
    IfConverter* converter, Block* join, uint32_t detour, uint32_t direct
) noexcept nogil:
    """Counts what the source has after the branch, of all that the two paths to the join need."""
    head, arm = join.preds[direct], join.preds[detour]
    cdef uint32_t start = head.body.last.sequence, cost = 0, visits = 0, i
    cdef uint32_t end = max(join.sequence, arm.body.last.sequence)
    arena, stack = converter.dag.arena, &converter.stack
    start_estimate(converter)
    stack.push(arena, branch_condition(head))
    if arm.succs.size == 2:
        stack.push(arena, branch_condition(arm))
    for phi in join.phis:
        if arg(phi, detour) != arg(phi, direct):
            stack.push(arena, arg(phi, detour))
            stack.push(arena, arg(phi, direct))
            end = max(end, phi.sequence)
            cost += phi.bits > 32  # One select takes the place of a copy, but a pair needs two.
    while stack.size and cost <= GUARDED_BUDGET:
        n = stack.pop()
        tally = &converter.tallies[n.id]
        if tally.estimate != converter.estimate and start <= n.sequence <= end and not is_pinned(n):
            tally.estimate = converter.estimate
            visits += 1
            cost += speculation_cost(converter.dag, n) + (visits > MOST_VISITS)
            for i in range(n.arity):
                stack.push(arena, arg(n, i))
    return cost
