"""Front ends test the same thing twice: an inlined function checks what its caller has checked.

This does the work of LLVM's correlated value propagation, with no lattice. Each edge into a block
with one predecessor states some facts, which are listed under the value that they are about. They
hold in all that the block dominates:

    if i < 8:                   becomes     if i < 8:
        x = i < 16 ? a : b                      x = a

A pure node has no block of its own. It is decided by the facts at the common dominator of its uses,
and so for all of them at once.

A select may also repeat the choice that a phi has made. Triton ends each pipelined loop with one,
which would keep the accumulators twice:

    y = phi f(x) if c, else x               y = phi f(x) if c, else x
    z = c ? y : x               becomes     z = y
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.analysis.loop_shape cimport branch_condition
from gcnback._core.dag.builder cimport constant, replace, set_arg
from gcnback._core.dag.cfg cimport analyze
from gcnback._core.dag.immediates cimport predicate_of
from gcnback._core.dag.node cimport (
    EQ, GT, LT, NE, ORDERED, SIGNED, Block, Node, Op, Use, arg, dominates, has_made, is_const,
    swapped_predicate,
)
from gcnback._core.dag.placement cimport place
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport ones, sign_bit

cdef enum:
    DEEPEST_CONDITION = 3
    MOST_FACTS = 12  # A query looks at so many of the latest facts about a value.
    UNKNOWN = -1

cdef struct Fact:
    const Node* condition
    bint truth
    const Block* block
    Fact* earlier

ctypedef Fact* FactPointer

cdef struct Decision:
    Node* old
    Node* new
    uint32_t use_count  # These two show whether `old` still has the uses that were examined.
    Use** last_use

cdef struct Knowledge:
    Dag* dag
    Fact** about  # It is indexed by node id. A comparison is listed under its first operand.
    bint has_candidate  # Some pure node may be decided.
    Vec[Decision] decisions


cdef int decide_conditions(Dag* dag) noexcept nogil:
    """Code in whole-wave mode also runs in the lanes for which a branch went the other way."""
    if dag.blocks.size == 1 or has_made(dag, Op.WWM) or has_made(dag, Op.STRICT_WQM):
        return 0
    analyze(dag)
    cdef Knowledge* known = dag.arena.make[Knowledge]()
    cdef int count = 0
    known.dag, known.about = dag, dag.arena.make[FactPointer](dag.node_count)
    for block in dag.blocks:
        if block.preds.size == 1 and block.preds[0].succs.size == 2:
            head = block.preds[0]
            add_fact(known, branch_condition(head), head.succs[0] == block, block, 0)
        if block.succs.size == 2:
            count += decide_branch(known, block)
    return count + decide_values(known) if known.has_candidate else count


cdef inline Node* subject_of(const Node* condition) noexcept nogil:
    return arg(condition, 0) if condition.op == Op.ICMP else <Node*>condition


cdef void add_fact(
    Knowledge* known, Node* condition, bint truth, const Block* block, uint32_t depth
) noexcept nogil:
    if condition.op == Op.CONST:
        return
    cdef Fact* fact = known.dag.arena.make[Fact]()
    subject = subject_of(condition)
    fact[0] = Fact(condition, truth, block, known.about[subject.id])
    known.about[subject.id] = fact
    known.has_candidate = known.has_candidate or has_other_reader(condition)
    if depth == DEEPEST_CONDITION:
        return
    if condition.op == (Op.AND if truth else Op.OR):
        add_fact(known, arg(condition, 0), truth, block, depth + 1)
        add_fact(known, arg(condition, 1), truth, block, depth + 1)
    elif condition.op == Op.XOR and is_const(arg(condition, 1), 1):
        add_fact(known, arg(condition, 0), not truth, block, depth + 1)


cdef bint has_other_reader(Node* condition) noexcept nogil:
    """Whether a select takes it, or another comparison of its subject feeds one."""
    cdef uint32_t seen = 0
    for use in subject_of(condition).uses:
        reader = use.user
        if reader.op == Op.ICMP and reader.uses.size:
            if reader.uses.first.user.op == Op.SELECT:
                return True
        seen += 1
        if seen == MOST_FACTS:
            break
    return condition.uses.size > 1 and feeds_select(condition)


cdef bint feeds_select(Node* condition) noexcept nogil:
    cdef uint32_t seen = 0
    for use in condition.uses:
        seen += 1
        if use.user.op == Op.SELECT or seen == MOST_FACTS:
            return True
    return False


# Queries

cdef int truth_in(Knowledge* known, const Node* condition, const Block* block) noexcept nogil:
    cdef uint32_t possible = ORDERED, _
    if condition.op == Op.CONST:
        return UNKNOWN
    fact = known.about[subject_of(condition).id]
    for _ in range(MOST_FACTS):
        if fact == NULL:
            break
        if dominates(fact.block, block):
            if fact.condition == condition:
                return fact.truth
            if condition.op == Op.ICMP and fact.condition.op == Op.ICMP:
                possible &= as_asked(outcomes_given(fact, condition), predicate_of(condition))
        fact = fact.earlier
    if possible == ORDERED:
        return UNKNOWN
    if possible & predicate_of(condition) == 0:
        return False
    return 1 if possible & ~predicate_of(condition) == 0 else <int>UNKNOWN


cdef inline bint has_order(uint32_t predicate) noexcept nogil:
    return predicate & ORDERED not in (EQ, NE)


cdef inline uint32_t as_asked(uint32_t outcomes, uint32_t predicate) noexcept nogil:
    """A test for equality takes facts of either order, in which LT and GT mean different things."""
    return outcomes | NE if outcomes & NE and not has_order(predicate) else outcomes


cdef uint32_t outcomes_given(const Fact* fact, const Node* query) noexcept nogil:
    """Of LT, EQ and GT, those that the query can have if the fact holds."""
    cdef uint32_t stated = predicate_of(fact.condition), asked = predicate_of(query)
    cdef uint32_t outcomes = (stated if fact.truth else ~stated) & ORDERED
    bound, other = arg(fact.condition, 1), arg(query, 1)
    if has_order(stated) and has_order(asked) and (stated ^ asked) & SIGNED:
        return ORDERED
    if bound == other:
        return outcomes
    if bound.op != Op.CONST or other.op != Op.CONST:
        return ORDERED
    cdef uint32_t order = stated if has_order(stated) else asked
    cdef uint64_t flip = sign_bit(bound.bits) if order & SIGNED else 0
    if bound.imm ^ flip < other.imm ^ flip:
        return outcomes_beyond(outcomes, other.imm - bound.imm & ones(bound.bits))
    outcomes = swapped_predicate(outcomes)
    return swapped_predicate(outcomes_beyond(outcomes, bound.imm - other.imm & ones(bound.bits)))


cdef inline uint32_t outcomes_beyond(uint32_t outcomes, uint64_t distance) noexcept nogil:
    """Given the outcomes against one constant, those against another that is so much larger."""
    if not outcomes & GT:
        return LT
    return EQ | GT if outcomes == GT and distance == 1 else <uint32_t>ORDERED


# Deciding

cdef bint decide_branch(Knowledge* known, Block* block) noexcept nogil:
    truth = truth_in(known, branch_condition(block), block)
    if truth != UNKNOWN:
        set_arg(known.dag, block.body.last, 0, constant(known.dag, 1, truth))
    return truth != UNKNOWN


cdef bint has_chosen(Knowledge* known, const Node* select, bint truth) noexcept nogil:
    """Whether the arm for that truth is a phi, which equals the other arm on each edge where the
    condition may be otherwise."""
    cdef Node* phi = arg(select, 2 - truth)
    cdef uint32_t i
    if phi.op != Op.PHI or phi.arity > MOST_FACTS:
        return False
    for i in range(phi.arity):
        source = phi.block.preds[i]
        if dominates(phi.block, source):  # Round a loop, either may be of an earlier iteration.
            return False
        if arg(phi, i) != arg(select, 1 + truth):
            if truth_in(known, arg(select, 0), source) != truth:
                return False
    return True


cdef Node* phi_that_chose(Knowledge* known, const Node* select) noexcept nogil:
    if has_chosen(known, select, True):
        return arg(select, 1)
    return arg(select, 2) if has_chosen(known, select, False) else NULL


cdef Node* decided(Knowledge* known, Node* n) noexcept nogil:
    if n.op not in (Op.SELECT, Op.ICMP):
        return NULL
    truth = truth_in(known, arg(n, 0) if n.op == Op.SELECT else n, n.block)
    if truth == UNKNOWN:
        return phi_that_chose(known, n) if n.op == Op.SELECT else NULL
    return arg(n, 2 - truth) if n.op == Op.SELECT else constant(known.dag, 1, truth)


cdef int decide_values(Knowledge* known) noexcept nogil:
    """Replacing may merge a node from elsewhere into one that waits, which must then stay."""
    cdef Vec[Node*] order = place(known.dag)
    cdef Decision decision
    cdef int count = 0
    for n in order:
        if (new := decided(known, n)) != NULL:
            known.decisions.push(known.dag.arena, Decision(n, new, n.uses.size, n.uses.tail))
    for decision in known.decisions:
        old = decision.old
        if old.op != Op.DEAD and old.uses.size == decision.use_count:
            if old.uses.tail == decision.last_use:
                replace(known.dag, old, decision.new)
                count += 1
    return count
