"""Unrolling removes a loop's tests, makes its indices constant, and lets its loads overlap.

A loop with a constant trip count is unrolled in full if the result fits the budget, from the inside
of a nest outwards. One whose inner loops stay is unrolled if its counter indexes an array, or gives
them constant counts, as in a sorting network. Otherwise a loop is unrolled by a factor that divides
the count, so there is never a remainder loop. Copies of the body go in front of the original, which
stays as the last iteration, so the code after the loop needs no change.

All lanes must leave together, at the latch, so every convergent node keeps its lanes. The counters
of the loops that remain get known bits here, because their trip counts are at hand.

Copies keep the original's sequence numbers, and selection counts the laps. Numbering them apart
measured worse: 0.4% more modelled cycles on the six JIT kernels that it changed.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.analysis.clone cimport (
    Region, copy_of, copy_region, image, inherit_bits, is_inside, new_region, scan, set_image,
)
from gcnback._core.dag.analysis.cost cimport cost_of
from gcnback._core.dag.analysis.induction cimport (
    bound_counters, keep_low_bits, simulated_trip_count, step_from, trip_count,
)
from gcnback._core.dag.analysis.loop_shape cimport (
    back_index, block_count, branch_condition, exits, exits_only_from, has_one_entry_and_latch,
    latch_of,
)
from gcnback._core.dag.builder cimport append_arg, erase, new_phi, pin, replace
from gcnback._core.dag.cfg cimport analyze, redirect_edge, remove_edge, split_edge
from gcnback._core.dag.node cimport (
    UNROLL_FULLY, Block, Loop, Node, Op, arg, derive_from_block, is_pinned,
)
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    ARRAY_BONUS = 8  # It multiplies the budget if unrolling may free an array from scratch memory.
    HINT_BONUS = 16  # It multiplies the budget of a loop whose metadata asks for unrolling.
    EDGE_BONUS = 2  # So many budgets are added for each load that only some of the copies make.
    LARGEST_FACTOR = 16
    MOST_SIMULATED_TRIPS = 64
    BRANCH_COST = 3  # The mask is saved and restored around it.
    TEST_COST = BRANCH_COST + 2

# These bound the nodes that are copied in one function. docs/using/limits.md states them.
cdef enum:
    BASIC_GROWTH = 1 << 17
    GROWTH_PER_NODE = 32
    GROWTH_PER_BUDGET = 16  # So a larger unroll_budget is honoured.

# What a value of the loop is in each copy: one that depends on a counter, or even a constant.
cdef enum Kind:
    UNCOUNTED, COUNTED, CONSTANT

cdef struct Unroller:
    Dag* dag
    Region* region
    uint64_t budget  # An unrolled loop may have so many instructions.
    Vec[char] kinds  # It is indexed by node id.
    Vec[Node*] values  # The header's phis have these values in the next copy.


cdef int unroll_loops(Dag* dag) noexcept nogil:
    cdef int count = 0
    unroller = new_unroller(dag)
    if unroller == NULL:
        return 0
    cdef char* has_changed = dag.arena.make[char](dag.loops.size)
    for loop in dag.loops:
        if not has_changed[loop.index] and unroll_fully(unroller, loop):
            has_changed[loop.index] = True
            count += 1
        if loop.parent != NULL:
            has_changed[loop.parent.index] |= has_changed[loop.index]
    analyze(dag)
    return count


cdef int unroll_remaining_loops(Dag* dag) noexcept nogil:
    cdef int count = 0
    unroller = new_unroller(dag)
    if unroller == NULL:
        return 0
    for loop in dag.loops:
        if has_one_entry_and_latch(loop):
            count += bound_counters(dag, loop, trip_count(loop))
    for loop in dag.loops:
        count += not loop.has_children and unroll_partly(unroller, loop)
    analyze(dag)
    return count


cdef Unroller* new_unroller(Dag* dag) noexcept nogil:
    analyze(dag)
    if dag.loops.size == 0 or dag.irreducible:
        return NULL
    cdef Unroller* unroller = dag.arena.make[Unroller]()
    unroller.dag, unroller.region = dag, new_region(dag)
    unroller.budget = dag.module.options.unroll_budget
    dag.original_size = dag.original_size or dag.nodes.size
    return unroller


cdef uint64_t countable_trips(Unroller* unroller, const Loop* loop) noexcept nogil:
    """Returns 0 if the loop cannot be unrolled."""
    if not has_one_entry_and_latch(loop) or unroller.region.fuel <= 0:
        return 0
    trips = trip_count(loop) or simulated_trip_count(unroller.dag, loop, MOST_SIMULATED_TRIPS)
    unroller.region.fuel -= block_count(loop) if trips else 0
    return trips if trips and exits_only_from(unroller.dag, loop, latch_of(loop)) else 0


cdef uint64_t budget_for(const Unroller* unroller, const Loop* loop) noexcept nogil:
    return unroller.budget * (HINT_BONUS if loop.header.unroll_count > 1 else 1)


cdef inline uint32_t size_of(const Node* n) noexcept nogil:
    """Leaves out the arithmetic of addresses, which the copies do not repeat."""
    if n.op in (Op.PTR_ADD, Op.SEXT, Op.ZEXT):
        return 0
    return <uint32_t>BRANCH_COST if n.op == Op.BRANCH else cost_of(n)


cdef uint64_t body_size(Region* region) noexcept nogil:
    """Leaves out the test."""
    cdef uint64_t size = 0
    for n in region.steps:
        size += size_of(n)
    return size - TEST_COST if size > TEST_COST else 1


cdef bint pay_for_copies(Unroller* unroller, const Loop* loop, uint64_t copies) noexcept nogil:
    """Every node counts here, even one that is expected to become no instruction."""
    cdef uint64_t size = unroller.region.steps.size
    for block in unroller.region.blocks[:block_count(loop)]:
        size += block.phis.size
    cdef uint64_t limit = BASIC_GROWTH + GROWTH_PER_BUDGET * unroller.budget
    limit += <uint64_t>GROWTH_PER_NODE * unroller.dag.original_size
    if unroller.dag.unrolled_nodes + copies * size > limit:
        return False
    unroller.dag.unrolled_nodes += copies * size
    return True


# What becomes constant in the copies

cdef inline Kind kind_of(Unroller* unroller, const Node* n) noexcept nogil:
    if n.op == Op.CONST:
        return CONSTANT
    return <Kind>unroller.kinds[n.id] if is_inside(unroller.region, n) else UNCOUNTED


cdef Kind kind_of_phi(const Loop* loop, const Node* phi) noexcept nogil:
    cdef uint32_t back = back_index(loop)
    following = arg(phi, back)
    if following.arity != 2 or arg(following, 0) != phi or arg(following, 1).op != Op.CONST:
        return UNCOUNTED
    return CONSTANT if arg(phi, 1 - back).op == Op.CONST else COUNTED


cdef Kind kind_of_step(Unroller* unroller, const Node* n) noexcept nogil:
    cdef bint is_constant = True, is_counted = False
    cdef uint32_t i
    if is_pinned(n):
        return UNCOUNTED
    for i in range(n.arity):
        kind = kind_of(unroller, arg(n, i))
        is_constant &= kind == CONSTANT
        is_counted |= kind != UNCOUNTED and arg(n, i).op != Op.CONST
    return CONSTANT if is_constant else COUNTED if is_counted else UNCOUNTED


cdef void classify(Unroller* unroller, const Loop* loop) noexcept nogil:
    unroller.kinds.resize(unroller.dag.arena, unroller.dag.node_count)
    for block in unroller.region.blocks[:block_count(loop)]:
        for phi in block.phis:
            unroller.kinds[phi.id] = kind_of_phi(loop, phi) if block == loop.header else UNCOUNTED
    classify_steps(unroller)


cdef void classify_steps(Unroller* unroller) noexcept nogil:
    for n in unroller.region.steps:
        unroller.kinds[n.id] = kind_of_step(unroller, n)


cdef bint counts_inner_loops(Unroller* unroller, const Loop* loop) noexcept nogil:
    """Whether the copies give one a constant start or bound. Its counter then counts too."""
    cdef bint found = False
    for block in unroller.region.blocks[1:block_count(loop)]:
        inner = block.loop
        if inner != NULL and inner.header == block and has_one_entry_and_latch(inner):
            found |= has_counted_end(unroller, inner)
    if found:
        classify_steps(unroller)
    return found


cdef bint has_counted_end(Unroller* unroller, const Loop* inner) noexcept nogil:
    cdef bint found = False, has_constant_start = False
    cdef uint32_t i
    for phi in inner.header.phis:
        first = arg(phi, 1 - back_index(inner))
        has_constant_start |= first.op == Op.CONST
        if first.op != Op.CONST and kind_of(unroller, first) == CONSTANT:
            unroller.kinds[phi.id], found = COUNTED, True
    latch = latch_of(inner)
    for i in range(branch_condition(latch).arity if exits(inner, latch) else 0):
        bound = arg(branch_condition(latch), i)
        if bound.op != Op.CONST and kind_of(unroller, bound) == CONSTANT:
            found |= has_constant_start
    return found


cdef inline bint indexes_registers(Unroller* unroller, const Node* n) noexcept nogil:
    return n.op in (Op.INDEX_READ, Op.INDEX_WRITE) and kind_of(unroller, arg(n, 1)) == CONSTANT


cdef bint indexes_array(Unroller* unroller, const Loop* loop, const Node* n) noexcept nogil:
    if n.op not in (Op.LOAD, Op.STORE) or n.access.space != Space.PRIVATE:
        return indexes_registers(unroller, n)
    if loop.has_children:
        return kind_of(unroller, arg(n, 0)) != UNCOUNTED
    return is_inside(unroller.region, arg(n, 0))


cdef bint folds_in_copies(Unroller* unroller, const Node* n) noexcept nogil:
    if n.op in (Op.SELECT, Op.BRANCH):
        return kind_of(unroller, arg(n, 0)) == CONSTANT
    return kind_of(unroller, n) == CONSTANT or indexes_registers(unroller, n)


cdef bint guards_edge(Unroller* unroller, const Loop* loop, const Node* n) noexcept nogil:
    """A window that slides over padded data tests the counter before it loads. The copies need no
    tests, and mostly load what their neighbours do."""
    if n.op != Op.BRANCH or n.block == latch_of(loop) or kind_of(unroller, arg(n, 0)) != CONSTANT:
        return False
    return n.block.succs[0].body.first.op == Op.LOAD or n.block.succs[1].body.first.op == Op.LOAD


cdef bint fits_unrolled(Unroller* unroller, const Loop* loop, uint64_t trips) noexcept nogil:
    """The copies of inner loops are large and keep their tests, so they need a reason."""
    cdef uint64_t size = 0, budget = budget_for(unroller, loop)
    cdef uint32_t bonus = 1
    cdef bint frees_array = False
    classify(unroller, loop)
    cdef bint has_reason = not loop.has_children or counts_inner_loops(unroller, loop)
    for n in unroller.region.steps:
        frees_array |= indexes_array(unroller, loop, n)
        bonus += EDGE_BONUS if not loop.has_children and guards_edge(unroller, loop, n) else 0
        size += 0 if folds_in_copies(unroller, n) else size_of(n)
    if not (has_reason or frees_array or loop.header.unroll_count):
        return False
    if kind_of(unroller, branch_condition(latch_of(loop))) != CONSTANT:
        size -= min(size, <uint64_t>TEST_COST)
    bonus = ARRAY_BONUS if frees_array or bonus > ARRAY_BONUS else bonus
    return trips * max(size, 1ULL) <= budget * bonus


cdef bint unroll_fully(Unroller* unroller, const Loop* loop) noexcept nogil:
    dag, region, header = unroller.dag, unroller.region, loop.header
    trips, copies = countable_trips(unroller, loop), header.unroll_count
    if not 0 < trips <= max(budget_for(unroller, loop), 1ULL) or copies and trips > copies:
        return False
    scan(region, dag, header.index, block_count(loop))
    if trips > 1 and not fits_unrolled(unroller, loop, trips):
        return False
    if not pay_for_copies(unroller, loop, trips - 1):
        return False
    latch = latch_of(loop)
    prepend_copies(unroller, loop, open_entry(unroller, loop), trips - 1)
    remove_edge(dag, latch, header)
    erase(dag, latch.body.last)
    pin(dag, latch, NULL, Op.JUMP, 0, 0, NULL)
    replace_phis(unroller, header)
    return True


cdef bint unroll_partly(Unroller* unroller, const Loop* loop) noexcept nogil:
    """This pays for a small body, whose test and branch are much of its work."""
    cdef uint32_t factor = LARGEST_FACTOR, back, i = 0
    dag, header = unroller.dag, loop.header
    trips = countable_trips(unroller, loop)
    if trips == 0 or header.unroll_count == 1:
        return False
    if 0 < header.unroll_count < UNROLL_FULLY:
        factor = min(<uint64_t>header.unroll_count, trips)
    scan(unroller.region, dag, header.index, block_count(loop))
    size = body_size(unroller.region)
    while factor > 1 and (trips % factor or factor * size > budget_for(unroller, loop) // 2):
        factor -= 1
    if factor == 1 or not pay_for_copies(unroller, loop, factor - 1):
        return False
    back, latch = back_index(loop), latch_of(loop)
    top = open_entry(unroller, loop)
    for phi in header.phis:
        carried = new_phi(dag, top, phi.bits)
        append_arg(dag, carried, unroller.values[i])
        inherit_bits(carried, phi)
        step = step_from(phi, arg(phi, back))
        if step:
            keep_low_bits(carried, arg(carried, 0), <uint64_t>step * factor)
        unroller.values[i] = carried
        i += 1
    prepend_copies(unroller, loop, top, factor - 1)
    carried = top.phis.first
    for phi in header.phis:
        append_arg(dag, carried, arg(phi, back))
        carried = carried.next
    redirect_edge(dag, latch, header, top)
    replace_phis(unroller, header)
    return True


cdef Block* open_entry(Unroller* unroller, const Loop* loop) noexcept nogil:
    """Returns a new block with no terminator on the edge into the loop."""
    dag, entry = unroller.dag, 1 - back_index(loop)
    unroller.values.size = 0
    for phi in loop.header.phis:
        unroller.values.push(dag.arena, arg(phi, entry))
    derive_from_block(dag, loop.header)
    block = split_edge(dag, loop.header.preds[entry], loop.header)
    erase(dag, block.body.last)
    block.succs.size = 0
    return block


cdef void prepend_copies(
    Unroller* unroller, const Loop* loop, Block* tail, uint64_t count
) noexcept nogil:
    cdef uint32_t back = back_index(loop), i
    cdef uint64_t _
    dag, region, header = unroller.dag, unroller.region, loop.header
    for _ in range(count):
        i = 0
        for phi in header.phis:
            set_image(region, phi, unroller.values[i])
            i += 1
        copy_region(region, tail)
        tail = copy_of(region, header.preds[back])
        i = 0
        for phi in header.phis:
            unroller.values[i] = image(region, arg(phi, back))
            i += 1
    pin(dag, tail, NULL, Op.JUMP, 0, 0, NULL)
    tail.succs.push(dag.arena, header)
    header.preds[1 - back] = tail


cdef void replace_phis(Unroller* unroller, Block* header) noexcept nogil:
    for value in unroller.values:
        replace(unroller.dag, header.phis.first, value)
