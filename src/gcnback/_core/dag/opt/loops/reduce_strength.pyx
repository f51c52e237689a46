"""A product of 64 bits takes six scalar instructions, and a vector one runs at a quarter rate.

This is strength reduction (Cocke and Kennedy, 1977): an affine value becomes a phi of its own.

    loop: load p + 4 * sext(i * n + lane)       becomes     loop: load q; q += 4 * sext n

LLVM's pass searches for the best formula for every use. On a GPU most indices are cheap already,
since an access adds a scalar base and a 32-bit offset for free, and each phi takes registers. So
this only weighs each largest affine value on its own, in innermost loops, and leaves the shape of
such an address as it is.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.analysis.clone cimport inherit_bits
from gcnback._core.dag.analysis.induction cimport keep_low_bits
from gcnback._core.dag.analysis.loop_shape cimport back_index
from gcnback._core.dag.analysis.recurrence cimport (
    Recurrence, Recurrences, find_recurrences, is_affine, new_recurrences, recurrence_of,
)
from gcnback._core.dag.builder cimport append_arg, binary, new_phi, replace
from gcnback._core.dag.known_bits cimport active_bits, low_zeros, significant_bits
from gcnback._core.dag.node cimport Loop, Node, Op, arg, derive_from, has_made, is_const, resolved
from gcnback._core.support.arena cimport Vec

# Costs are in quarters of a scalar instruction, so that a shared node's can be divided.
cdef enum:
    SCALAR_COST = 4
    VECTOR_COST = 8
    SLOW_PRODUCT = 3  # This is a compromise between the processors' rates.
    WIDE_PRODUCT = 6
    REGISTER_COST = 4

cdef enum:
    MOST_DWORDS = 16  # The new phis of a loop may take so many registers of each bank.
    MOST_VALUES = 512

cdef struct Reduction:
    Node* value
    Recurrence recurrence

cdef struct Reducer:
    Recurrences* found
    Vec[uint32_t] cost  # For each node id, this is what would go if the node did.
    Vec[char] is_needed  # Something that stays uses the node.
    Vec[Reduction] chosen
    uint32_t dwords[2]  # It is indexed by divergence.


cdef int reduce_strength(Dag* dag) noexcept nogil:
    cdef int count = 0
    if dag.loops.size == 0 or has_made(dag, Op.WWM) or has_made(dag, Op.STRICT_WQM):
        return 0
    cdef Reducer* reducer = dag.arena.make[Reducer]()
    reducer.found = new_recurrences(dag)
    for loop in dag.loops:
        if not loop.has_children:
            find_recurrences(reducer.found, loop)
            if has_dear_step(reducer.found):
                count += reduce_loop(reducer, loop)
    return count


cdef bint has_dear_step(Recurrences* found) noexcept nogil:
    """A loop with nothing but sums and left shifts is left as it is."""
    for n in found.affine:
        if n.op in (Op.MUL, Op.LSHR, Op.AND):
            return found.affine.size <= MOST_VALUES
    return False


cdef int reduce_loop(Reducer* reducer, const Loop* loop) noexcept nogil:
    cdef uint32_t i
    cdef Reduction reduction
    found, dag = reducer.found, reducer.found.dag
    reducer.cost.resize(dag.arena, dag.node_count)
    reducer.is_needed.resize(dag.arena, dag.node_count)
    reducer.chosen.size = reducer.dwords[0] = reducer.dwords[1] = 0
    for n in found.affine:
        reducer.cost[n.id] = cost_with_operands(reducer, n)
        reducer.is_needed[n.id] = has_other_user(found, n)
    for i in reversed(range(found.affine.size)):
        if reducer.is_needed[found.affine[i].id]:
            weigh(reducer, found.affine[i])
    if max(reducer.dwords[0], reducer.dwords[1]) > MOST_DWORDS:
        return 0
    for i in range(reducer.chosen.size):
        derive_from(dag, reducer.chosen[i].value)
        reducer.chosen[i].recurrence = recurrence_of(found, reducer.chosen[i].value)
    for reduction in reducer.chosen:
        make_phi(dag, loop, &reduction)
    return reducer.chosen.size


cdef bint has_other_user(Recurrences* found, Node* n) noexcept nogil:
    for use in n.uses:
        if not is_affine(found, use.user) or use.user.op == Op.PHI:
            return True
    return False


cdef inline uint32_t cost_of_sum(const Node* n) noexcept nogil:
    return n.bits // 32 * (VECTOR_COST if n.divergent else SCALAR_COST)


cdef uint32_t own_cost(const Node* n) noexcept nogil:
    cdef uint32_t unit = VECTOR_COST if n.divergent else SCALAR_COST, width
    if n.op in (Op.PHI, Op.EXTRACT, Op.ZEXT, Op.SEXT):
        return 0
    if n.op != Op.MUL:
        return unit if n.op in (Op.SHL, Op.LSHR) else cost_of_sum(n)
    width = max(min(active_bits(arg(n, 0)), significant_bits(arg(n, 0))),
                min(active_bits(arg(n, 1)), significant_bits(arg(n, 1))))
    if n.divergent and width > 24:
        unit *= SLOW_PRODUCT
    return unit * (1 if n.bits == 32 else 2 if width <= 32 else WIDE_PRODUCT)


cdef uint32_t cost_with_operands(Reducer* reducer, const Node* n) noexcept nogil:
    cdef uint32_t cost = own_cost(n), i
    for i in range(0 if n.op == Op.PHI else n.arity):
        if is_affine(reducer.found, arg(n, i)):
            cost += reducer.cost[arg(n, i).id] // arg(n, i).uses.size
    return cost


cdef bint is_free_address(const Node* n) noexcept nogil:
    """Whether it is a uniform base plus divergent offsets of 32 bits."""
    if not n.divergent:
        return False
    while n.op == Op.PTR_ADD and n.divergent:
        if arg(n, 1).divergent and active_bits(arg(n, 1)) > 32:
            return False
        n = arg(n, 0)
    return not n.divergent


cdef bint is_better_apart(const Node* n) noexcept nogil:
    """Its operands are weighed instead. A constant goes into the offset of an access."""
    if n.op in (Op.ADD, Op.PTR_ADD) and arg(n, 1).op == Op.CONST:
        return True
    return n.bits == 64 and (active_bits(n) <= 32 or is_free_address(n))


cdef void weigh(Reducer* reducer, Node* n) noexcept nogil:
    cdef uint32_t i
    if n.op == Op.PHI:
        return
    cdef bint is_dear = reducer.cost[n.id] > cost_of_sum(n) + REGISTER_COST
    if n.op == Op.AND or is_dear and not is_better_apart(n):  # A column needs no sum at all.
        reducer.chosen.push(reducer.found.dag.arena, Reduction(n, Recurrence(NULL, NULL)))
        reducer.dwords[n.divergent] += n.bits // 32
        return
    for i in range(n.arity):
        if is_affine(reducer.found, arg(n, i)):
            reducer.is_needed[arg(n, i).id] = True


cdef void make_phi(Dag* dag, const Loop* loop, const Reduction* reduction) noexcept nogil:
    """A value of 32 bits equals its phi in every iteration, so that has its known bits."""
    cdef uint32_t i
    value = resolved(reduction.value)
    start, step = resolved(reduction.recurrence.start), resolved(reduction.recurrence.step)
    if is_const(step, 0) and start.divergent == value.divergent:
        replace(dag, value, start)
        return
    derive_from(dag, value)
    phi = new_phi(dag, loop.header, value.bits)
    phi.divergent = value.divergent
    keep_low_bits(phi, start, 1ULL << min(low_zeros(step), 31U))
    if value.bits == 32 and value == reduction.value:
        inherit_bits(phi, value)
    following = binary(dag, Op.PTR_ADD if value.op == Op.PTR_ADD else Op.ADD, phi, step)
    for i in range(2):
        append_arg(dag, phi, following if i == back_index(loop) else start)
    replace(dag, value, phi)
