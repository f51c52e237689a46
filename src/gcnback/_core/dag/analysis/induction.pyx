"""These are basic induction variables only, with none of the algebra of scalar evolution: the phi,
a constant step, and one comparison in the latch. That is the form that front ends write and that
loop rotation leaves. A trip count is exact, and is unknown if the counter could wrap past its
bound.

A short loop that halves a stride, say, is counted by running its test on constants instead.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.analysis.loop_shape cimport back_index, branch_condition, exits, latch_of
from gcnback._core.dag.builder cimport enqueue, make
from gcnback._core.dag.known_bits cimport active_bits, is_nonnegative, largest, significant_bits
from gcnback._core.dag.node cimport (
    GT, LE, LT, NE, NSW, ORDERED, SIGNED, Op, arg, is_const, is_pinned, swapped_predicate,
)
from gcnback._core.support.bits cimport bit_length, ones, sign_bit, signed_value, trailing_zeros

cdef enum:
    MOST_SIMULATED_PHIS = 4
    SIMULATION_FUEL = 48  # So many nodes are evaluated for each iteration.

cdef struct Simulation:
    Dag* dag
    const Loop* loop
    uint32_t count
    Node* phis[MOST_SIMULATED_PHIS]  # The test depends on these.
    Node* values[MOST_SIMULATED_PHIS]
    bint has_begun
    int fuel

# The latch goes round again while `phi + lead` stands to `bound` as the predicate says.
cdef struct Test:
    Node* phi
    Node* first
    Node* tested
    Node* bound
    int64_t step
    int64_t lead
    uint32_t predicate


cdef int64_t step_from(const Node* phi, const Node* value) noexcept nogil:
    if value.op not in (Op.ADD, Op.PTR_ADD) or arg(value, 0) != phi or value.bits > 64:
        return 0
    return signed_value(arg(value, 1).imm, value.bits) if arg(value, 1).op == Op.CONST else 0


cdef bint match_counter(const Loop* loop, Node* tested, Test* test) noexcept nogil:
    phi = arg(tested, 0) if tested.op in (Op.ADD, Op.PTR_ADD) else tested
    if phi.op != Op.PHI or phi.block != loop.header:
        return False
    test.phi, test.tested, test.first = phi, tested, arg(phi, 1 - back_index(loop))
    test.step, test.lead = step_from(phi, arg(phi, back_index(loop))), step_from(phi, tested)
    return test.step != 0 and (tested == phi or test.lead != 0)


cdef bint match_test(const Loop* loop, Test* test) noexcept nogil:
    latch = latch_of(loop)
    if not exits(loop, latch):
        return False
    condition = branch_condition(latch)
    cdef bint negated = latch.succs[0] != loop.header
    if condition.op == Op.XOR and is_const(arg(condition, 1), 1):
        condition, negated = arg(condition, 0), not negated
    if condition.op != Op.ICMP:
        return False
    test.predicate = condition.imm ^ ORDERED if negated else condition.imm
    test.bound = arg(condition, 1)
    if match_counter(loop, arg(condition, 0), test):
        return True
    test.predicate, test.bound = swapped_predicate(test.predicate), arg(condition, 0)
    return match_counter(loop, arg(condition, 1), test)


cdef inline Node* split_constant(Node* n, uint64_t* offset) noexcept nogil:
    """Gives the rest, or NULL for a constant."""
    if n.op in (Op.ADD, Op.PTR_ADD) and arg(n, 1).op == Op.CONST:
        offset[0] = arg(n, 1).imm
        return arg(n, 0)
    offset[0] = n.imm if n.op == Op.CONST else 0
    return <Node*>NULL if n.op == Op.CONST else n


cdef bint find_ends(const Test* test, uint64_t* start, uint64_t* bound) noexcept nogil:
    """Both may be offsets from one value, as an iterator's are, if that cannot affect the test."""
    cdef const Node* base = split_constant(test.first, start)
    if split_constant(test.bound, bound) != base:
        return False
    if base == NULL or test.predicate & ORDERED == NE:
        return True
    cdef uint64_t room = sign_bit(base.bits) // 2  # No sum comes near either kind of overflow.
    return largest(base) < room and max(start[0], bound[0]) < room // 2 and (
        0 < test.step < <int64_t>(room // 4) and 0 <= test.lead <= test.step
    )


cdef uint64_t trip_count(const Loop* loop) noexcept nogil:
    """A first value such as the work-item's id need not be constant, if all give one count."""
    cdef Test test
    cdef uint64_t start, bound
    if not match_test(loop, &test):
        return 0
    if find_ends(&test, &start, &bound):
        return trips_between(&test, start, bound)
    if test.bound.op != Op.CONST or test.predicate & ORDERED not in (LT, LE):
        return 0
    if test.step < 0 or test.lead < 0 or active_bits(test.first) + 2 > test.phi.bits:
        return 0
    if bit_length(test.lead) + 2 > test.phi.bits:
        return 0
    trips = trips_between(&test, test.first.known_one, test.bound.imm)
    return trips if trips == trips_between(&test, largest(test.first), test.bound.imm) else 0


cdef uint64_t trips_between(const Test* test, uint64_t start, uint64_t bound) noexcept nogil:
    """Maps every test to an unsigned one of a value that rises."""
    cdef uint64_t top, flip, step, rounds
    top, step = ones(test.phi.bits), test.step
    flip = sign_bit(test.phi.bits) if test.predicate & SIGNED else 0
    predicate = test.predicate & ORDERED
    if test.step < 0:
        flip, step, predicate = flip ^ top, 0 - step, swapped_predicate(predicate)
    start, bound = (start + test.lead) & top ^ flip, bound ^ flip
    if predicate == NE:
        return ((bound - start) & top) // step + 1 if ((bound - start) & top) % step == 0 else 0
    if predicate == LE and bound < top:
        bound += 1
    elif predicate != LT:
        return 0
    if start >= bound:
        return 1
    rounds = (bound - start - 1) // step + 1
    return rounds + 1 if rounds <= (top - start) // step else 0  # Else it wraps past the bound.


cdef uint64_t simulated_trip_count(Dag* dag, const Loop* loop, uint32_t limit) noexcept nogil:
    cdef Simulation run
    cdef uint32_t trips
    latch = latch_of(loop)
    if not exits(loop, latch):
        return 0
    run.dag, run.loop, run.count, run.has_begun = dag, loop, 0, False
    for trips in range(1, limit + 1):
        run.fuel = SIMULATION_FUEL
        outcome = value_now(&run, branch_condition(latch))
        if outcome == NULL:
            return 0
        if latch.succs[1 - outcome.imm] != loop.header:
            return trips
        if not advance_phis(&run):
            return 0
    return 0


cdef bint keeps_first_value(Dag* dag, const Loop* loop, Node* phi) noexcept nogil:
    """One iteration shows it, if that also restores every phi that it read."""
    cdef Simulation run
    cdef uint32_t i
    run.dag, run.loop, run.count, run.has_begun, run.fuel = dag, loop, 0, False, SIMULATION_FUEL
    if value_of_phi(&run, phi) == NULL or not advance_phis(&run):
        return False
    for i in range(run.count):
        if run.values[i] != arg(run.phis[i], 1 - back_index(loop)):
            return False
    return True


cdef bint advance_phis(Simulation* run) noexcept nogil:
    """In the first iteration, evaluating the next values may bring more phis to light."""
    cdef Node* following[MOST_SIMULATED_PHIS]
    cdef uint32_t i = 0
    while i < run.count:
        following[i] = value_now(run, arg(run.phis[i], back_index(run.loop)))
        if following[i] == NULL:
            return False
        i += 1
    for i in range(run.count):
        run.values[i] = following[i]
    run.has_begun = True
    return True


cdef Node* value_now(Simulation* run, Node* n) noexcept nogil:
    """It gives a constant, or NULL. The fuel bounds the depth too."""
    cdef Node* operands[3]
    cdef uint32_t i
    run.fuel -= 1
    if n.op == Op.CONST:
        return n
    if n.op == Op.PHI and n.block == run.loop.header:
        return value_of_phi(run, n)
    if is_pinned(n) or not 0 < n.arity <= 3 or run.fuel < 0:
        return NULL
    for i in range(n.arity):
        operands[i] = value_now(run, arg(n, i))
        if operands[i] == NULL:
            return NULL
    value = make(run.dag, n.op, n.bits, n.arity, operands, n.imm, 0)
    return value if value.op == Op.CONST else NULL


cdef Node* value_of_phi(Simulation* run, Node* phi) noexcept nogil:
    cdef uint32_t i
    for i in range(run.count):
        if run.phis[i] == phi:
            return run.values[i]
    first = arg(phi, 1 - back_index(run.loop))
    if run.has_begun or first.op != Op.CONST or run.count == MOST_SIMULATED_PHIS:
        return NULL
    run.phis[run.count], run.values[run.count] = phi, first
    run.count += 1
    return first


cdef void keep_low_bits(Node* phi, const Node* first, uint64_t stride) noexcept nogil:
    low = ones(trailing_zeros(stride))
    phi.known_zero |= first.known_zero & low
    phi.known_one |= first.known_one & low


cdef void at_most(Node* phi, uint64_t limit) noexcept nogil:
    phi.known_zero |= ones(phi.bits) & ~ones(bit_length(limit))
    phi.sign_bits = max(<uint32_t>phi.sign_bits, phi.bits - bit_length(limit))


cdef void bound_by_trips(Node* phi, const Node* first, int64_t step, uint64_t trips) noexcept nogil:
    cdef int64_t small = 1LL << 31, low, high
    cdef uint32_t magnitude
    if first.op == Op.CONST:
        low = high = signed_value(first.imm, phi.bits)
    elif is_nonnegative(first):
        low, high = 0, largest(first)
    else:
        return
    if trips >= <uint64_t>small or not -small < step < small or low < -small or high > small:
        return
    low += min(step, 0) * <int64_t>(trips - 1)
    high += max(step, 0) * <int64_t>(trips - 1)
    magnitude = bit_length(max(high, -1 - low, 0))
    if low >= 0:
        at_most(phi, min(<uint64_t>high, ones(phi.bits)))
    elif magnitude < phi.bits:
        phi.sign_bits = max(<uint32_t>phi.sign_bits, phi.bits - magnitude)


cdef void bound_by_test(const Test* test) noexcept nogil:
    """Every value but the first has passed the test."""
    cdef uint64_t limit = largest(test.bound), highest = ones(test.phi.bits - 1)
    cdef bint stops_in_time = test.step == 1 and test.predicate & ORDERED == LT
    if test.lead != test.step or test.predicate & GT:
        return
    if test.predicate & SIGNED:
        if test.step < 0 or not is_nonnegative(test.first):
            return
        if not (test.tested.flags & NSW or stops_in_time and largest(test.first) < highest):
            return
        limit &= ones(significant_bits(test.bound) - 1)
    at_most(test.phi, max(limit, largest(test.first)))


cdef int bound_counters(Dag* dag, const Loop* loop, uint64_t trips) noexcept nogil:
    cdef uint32_t back = back_index(loop)
    cdef int count = 0
    cdef Test test
    cdef bint has_test = match_test(loop, &test)
    for phi in loop.header.phis:
        step = step_from(phi, arg(phi, back))
        if step == 0:
            continue
        known, sign_bits = phi.known_zero | phi.known_one, phi.sign_bits
        keep_low_bits(phi, arg(phi, 1 - back), step)
        if trips:
            bound_by_trips(phi, arg(phi, 1 - back), step, trips)
        elif has_test and phi == test.phi:
            bound_by_test(&test)
        if step > 0 and arg(phi, back).flags & NSW and is_nonnegative(arg(phi, 1 - back)):
            at_most(phi, ones(phi.bits - 1))
        if known != phi.known_zero | phi.known_one or sign_bits != phi.sign_bits:
            count += 1
            for use in phi.uses:
                enqueue(dag, use.user)
    return count
