"""A JIT wraps each masked access in a branch of its own, so loads that could be in flight together
are in different blocks.

A guarded block is the arm of an `if` with no `else`. Its nodes move up into an earlier guarded
block with the same condition, if their operands are ready there and they may pass what lies
between. Reads pass reads, and writes pass nothing.

    if c: x = load p        becomes     if c: x = load p; y = load q
    if d: z = load r                    if d: z = load r
    if c: y = load q

Jump threading would reach the same result by copying blocks, which could change the lanes that
meet at a convergent node.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.analysis.alias cimport is_plain
from gcnback._core.dag.analysis.availability cimport Search, is_ready
from gcnback._core.dag.analysis.loop_shape cimport branch_condition, other_succ
from gcnback._core.dag.builder cimport append_arg, new_phi, replace
from gcnback._core.dag.node cimport OP_CONVERGENT, Block, Node, Op, arg, derive_from, has_trait
from gcnback._core.support.arena cimport Vec

cdef enum:
    WINDOW = 32  # An arm may move past so many guards.

# This is the most that some code does.
cdef enum Activity:
    NOTHING, READS, WRITES, CONVERGES

cdef struct Guard:
    Block* head
    Block* arm
    Block* join
    Activity inside  # This is what the arm does.
    Activity after  # This is what follows, from the join up to the next guard's branch.

cdef struct Merger:
    Search search
    Vec[Guard] run  # Each follows the one before it.


cdef int merge_guarded_blocks(Dag* dag) noexcept nogil:
    cdef Merger* merger = dag.arena.make[Merger]()
    cdef Block* last_join = NULL
    cdef int count = 0
    cdef Guard guard
    merger.search.dag = dag
    for block in dag.blocks:
        if not match_guard(block, &guard):
            continue
        if block != last_join:
            merger.run.size = 0
        last_join = guard.join
        earlier = find_partner(merger, &guard)
        if earlier != NULL and can_move(merger, &guard, earlier):
            move_arm(dag, &guard, earlier)
            previous = &merger.run.back()
            previous.after = max(previous.after, guard.after)
            count += 1
        else:
            merger.run.push(dag.arena, guard)
    return count


cdef Activity activity_of(Block* block) noexcept nogil:
    cdef Activity most = NOTHING
    for n in block.body:
        if has_trait(n.op, OP_CONVERGENT):
            return CONVERGES
        if n.next != NULL:
            most = max(most, READS if n.op == Op.LOAD and is_plain(n) else WRITES)
    return most


cdef bint match_guard(Block* head, Guard* guard) noexcept nogil:
    if head.succs.size != 2:
        return False
    for arm in head.succs:
        join = other_succ(head, arm)
        if arm.preds.size == 1 and arm.succs.size == 1 and arm.succs[0] == join:
            guard[0] = Guard(head, arm, join, activity_of(arm), activity_of(join))
            return join.preds.size == 2 and arm.phis.size == 0
    return False


cdef inline bint runs_if_true(const Guard* guard) noexcept nogil:
    return guard.head.succs[0] == guard.arm


cdef Guard* find_partner(Merger* merger, const Guard* guard) noexcept nogil:
    """The nearest guard with the same condition, if the arm may pass all that lies between."""
    cdef Activity passable = READS if guard.inside == READS else NOTHING
    cdef uint32_t distance
    if guard.inside == NOTHING or guard.inside == CONVERGES:
        return NULL
    for distance in range(min(merger.run.size, <uint32_t>WINDOW)):
        earlier = &merger.run[merger.run.size - 1 - distance]
        if earlier.after > passable:
            break
        if branch_condition(earlier.head) == branch_condition(guard.head):
            if runs_if_true(earlier) == runs_if_true(guard):
                return earlier
        if earlier.inside > passable:
            break
    return NULL


cdef bint operands_are_ready(
    Merger* merger, const Node* n, const Guard* guard, const Guard* earlier
) noexcept nogil:
    cdef uint32_t i
    for i in range(n.arity):
        if not is_ready(&merger.search, arg(n, i), earlier.head.index + 1, guard.arm):
            return False
    return True


cdef bint can_move(Merger* merger, const Guard* guard, const Guard* earlier) noexcept nogil:
    for n in guard.arm.body:
        if not operands_are_ready(merger, n, guard, earlier):
            return False
    for n in guard.join.phis:
        if not operands_are_ready(merger, n, guard, earlier):
            return False
    return True


cdef void move_arm(Dag* dag, const Guard* guard, Guard* earlier) noexcept nogil:
    cdef bint flipped = (guard.join.preds[0] == guard.arm) != (earlier.join.preds[0] == earlier.arm)
    while guard.arm.body.size > 1:
        n = guard.arm.body.first
        guard.arm.body.remove(n)
        earlier.arm.body.insert_before(earlier.arm.body.last, n)
        n.block = earlier.arm
    earlier.inside = max(earlier.inside, guard.inside)
    while guard.join.phis.size:
        phi = guard.join.phis.first
        derive_from(dag, phi)
        moved = new_phi(dag, earlier.join, phi.bits)
        append_arg(dag, moved, arg(phi, flipped))
        append_arg(dag, moved, arg(phi, not flipped))
        replace(dag, phi, moved)
