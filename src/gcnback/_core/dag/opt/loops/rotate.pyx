"""A loop that tests at its top takes two branches in each iteration, and its body is not sure to
run, so no load can be hoisted from it. Loop rotation makes it a guarded loop that tests at its
bottom:

    while c(i): body        becomes     if c(i): do body while c(i)

The usual way copies the header, and then repairs SSA form after the loop. Here the body moves to
new phis, and the old header becomes the block after the loop. So its phis still hold what later
code expects, and only the loop itself is rewritten.

The header must be the only exit and have no pinned node, so every convergent node keeps its lanes.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.analysis.clone cimport (
    Region, image, inherit_bits, is_inside, new_region, remake_step, scan, set_image,
)
from gcnback._core.dag.analysis.cost cimport cost_of
from gcnback._core.dag.analysis.induction cimport step_from
from gcnback._core.dag.analysis.loop_shape cimport (
    back_index, block_count, branch_condition, exits_only_from, has_one_entry_and_latch,
    loop_heights,
)
from gcnback._core.dag.builder cimport append_arg, erase, icmp, new_phi, pin, set_arg
from gcnback._core.dag.cfg cimport analyze, split_edge
from gcnback._core.dag.immediates cimport predicate_of
from gcnback._core.dag.known_bits cimport active_bits
from gcnback._core.dag.node cimport (
    EQ, GT, LT, NE, ORDERED, Block, Loop, Node, Op, arg, contains, derive_from, derive_from_block,
    is_pinned,
)

cdef enum:
    TEST_BUDGET = 8  # The test, which is repeated before the loop, may take so many instructions.
    TALLEST_NEST = 3  # A loop with more levels of loops within it is not worth rotating.


cdef int rotate_loops(Dag* dag) noexcept nogil:
    cdef uint32_t i
    cdef int count = 0
    analyze(dag)
    if dag.loops.size == 0 or dag.irreducible:
        return 0
    height = loop_heights(dag)
    region = new_region(dag)
    for i in reversed(range(dag.loops.size)):  # The new blocks of an outer one upset no other.
        loop = dag.loops[i]
        if height[i] <= TALLEST_NEST and region.fuel > 0 and tests_at_top(dag, loop):
            scan(region, dag, loop.header.index, block_count(loop))
            if has_small_test(region, loop) and not ends_with_its_body(region, loop):
                rotate(region, loop)
                count += 1
    analyze(dag)
    return count


cdef bint tests_at_top(Dag* dag, const Loop* loop) noexcept nogil:
    if not has_one_entry_and_latch(loop) or loop.header.body.size != 1:
        return False
    return exits_only_from(dag, loop, loop.header)


cdef bint has_small_test(Region* region, const Loop* loop) noexcept nogil:
    """The steps begin with the test. If it reads the next values, it is at the bottom already."""
    cdef uint32_t work = 0, back = back_index(loop)
    for n in region.steps:
        if is_pinned(n):
            break
        work += max(cost_of(n), 1U)
        if work > TEST_BUDGET:
            return False
        if block_count(loop) == 1:
            for phi in loop.header.phis:
                if arg(phi, back) == n:
                    return False
    return True


cdef bint ends_with_its_body(Region* region, const Loop* loop) noexcept nogil:
    """Whether the code after a loop of one block reads next values. It would repeat the body."""
    if block_count(loop) > 1:
        return False
    for phi in loop.header.phis:
        following = arg(phi, back_index(loop))
        if following.op != Op.PHI and is_inside(region, following):
            for use in following.uses:
                if not is_inside(region, use.user):
                    return True
    return False


cdef void update_operands(Region* region, Node* n) noexcept nogil:
    cdef uint32_t i
    for i in range(n.arity):
        if image(region, arg(n, i)) != arg(n, i):
            set_arg(region.dag, n, i, image(region, arg(n, i)))


cdef void move_body_to_new_phis(Region* region, Block* header, Block* top) noexcept nogil:
    cdef uint32_t i
    dag = region.dag
    for phi in header.phis:
        derive_from(dag, phi)
        set_image(region, phi, new_phi(dag, top, phi.bits))
        inherit_bits(image(region, phi), phi)
    for n in region.steps:
        if not is_pinned(n):
            remake_step(region, n)
        elif n.block != header:
            update_operands(region, n)
    for i in range(1, region.block_count):
        for phi in region.blocks[i].phis:
            update_operands(region, phi)
    for phi in header.phis:
        update_operands(region, phi)
        for i in range(2):
            append_arg(dag, image(region, phi), arg(phi, i))


cdef bint counts_to_wide_bound(Region* region, const Loop* loop) noexcept nogil:
    """Whether a counter of 64 bits moves by one while it is short of an invariant bound. The latch
    can then test for equality, and must, since the scalar unit cannot order such numbers."""
    test = branch_condition(loop.header)
    if test.op != Op.ICMP or arg(test, 0).bits != 64 or is_inside(region, arg(test, 1)):
        return False
    counter, bound = arg(test, 0), arg(test, 1)
    if counter.op != Op.PHI or counter.block != loop.header:
        return False
    cdef bint stays_if_true = contains(loop, loop.header.succs[0])
    cdef uint32_t order = predicate_of(test) if stays_if_true else ~predicate_of(test)
    step = step_from(counter, arg(counter, back_index(loop)))
    if order & ORDERED == LT:
        return step == 1 and active_bits(bound) > 32
    return order & ORDERED == GT and step == -1 and active_bits(counter) > 32


cdef void test_on_edge(
    Region* region, Block* header, uint32_t index, Block* top, bint tests_equality
) noexcept nogil:
    """Ends a predecessor with the header's test, on the values that the phis take from it."""
    dag, source = region.dag, header.preds[index]
    for phi in header.phis:
        set_image(region, phi, arg(phi, index))
    for n in region.steps:
        if is_pinned(n):
            break
        remake_step(region, n)
    condition = image(region, branch_condition(header))
    if tests_equality:
        test = branch_condition(header)
        condition = icmp(
            dag, NE if header.succs[0] == top else EQ, image(region, arg(test, 0)), arg(test, 1)
        )
    derive_from(dag, header.body.last)
    erase(dag, source.body.last)
    pin(dag, source, NULL, Op.BRANCH, 0, 1, &condition)
    source.succs.size = 0
    for succ in header.succs:
        source.succs.push(dag.arena, top if succ == top else header)


cdef void rotate(Region* region, const Loop* loop) noexcept nogil:
    cdef uint32_t stays = contains(loop, loop.header.succs[1]), back = back_index(loop), i
    cdef bint is_wide = counts_to_wide_bound(region, loop)
    dag, header = region.dag, loop.header
    derive_from_block(dag, header)
    for i in range(2):
        if header.preds[i].succs.size > 1:
            split_edge(dag, header.preds[i], header)
    top = split_edge(dag, header, header.succs[stays])
    top.preds.size = 0
    top.unroll_count, header.unroll_count = header.unroll_count, 0
    for pred in header.preds:
        top.preds.push(dag.arena, pred)
    move_body_to_new_phis(region, header, top)
    for i in range(2):
        test_on_edge(region, header, i, top, i == back and is_wide)
    erase(dag, header.body.last)
    pin(dag, header, NULL, Op.JUMP, 0, 0, NULL)
    header.succs[0] = header.succs[1 - stays]
    header.succs.size = 1
