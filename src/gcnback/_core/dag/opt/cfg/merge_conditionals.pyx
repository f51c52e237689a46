from libc.stdint cimport uint32_t

from gcnback._core.dag.analysis.alias cimport is_plain
from gcnback._core.dag.analysis.availability cimport Search, is_ready
from gcnback._core.dag.analysis.loop_shape cimport branch_condition, other_succ
from gcnback._core.dag.builder cimport append_arg, new_phi, replace
from gcnback._core.dag.node cimport OP_CONVERGENT, Block, Node, Op, arg, derive_from, has_trait
from gcnback._core.support.arena cimport Vec

cdef enum:
    WINDOW = 32  # gates that an arm may move past

# The most that a stretch of code does.
cdef enum Activity:
    NOTHING, READS, WRITES, CONVERGES

cdef struct Gate:
    Block* head
    Block* arm
    Block* join
    Activity inside  # the arm
    Activity after  # from the join up to the next gate's branch

cdef struct Merger:
    Search search
    Vec[Gate] run  # each follows the one before it


cdef int merge_gates(Dag* dag) noexcept nogil:
    cdef Merger* merger = dag.arena.make[Merger]()
    cdef Block* last_join = NULL
    cdef int count = 0
    cdef Gate gate
    merger.search.dag = dag
    for block in dag.blocks:
        if not match_gate(block, &gate):
            continue
        if block != last_join:
            merger.run.size = 0
        last_join = gate.join
        earlier = find_partner(merger, &gate)
        if earlier != NULL and can_move(merger, &gate, earlier):
            move_arm(dag, &gate, earlier)
            previous = &merger.run.back()
            previous.after = max(previous.after, gate.after)
            count += 1
        else:
            merger.run.push(dag.arena, gate)
    return count


cdef Activity activity_of(Block* block) noexcept nogil:
    cdef Activity most = NOTHING
    for n in block.body:
        if has_trait(n.op, OP_CONVERGENT):
            return CONVERGES
        if n.next != NULL:
            most = max(most, READS if n.op == Op.LOAD and is_plain(n) else WRITES)
    return most


cdef bint match_gate(Block* head, Gate* gate) noexcept nogil:
    if head.succs.size != 2:
        return False
    for arm in head.succs:
        join = other_succ(head, arm)
        if arm.preds.size == 1 and arm.succs.size == 1 and arm.succs[0] == join:
            gate[0] = Gate(head, arm, join, activity_of(arm), activity_of(join))
            return join.preds.size == 2 and arm.phis.size == 0
    return False


cdef inline bint opens_if_true(const Gate* gate) noexcept nogil:
    return gate.head.succs[0] == gate.arm


cdef Gate* find_partner(Merger* merger, const Gate* gate) noexcept nogil:
    """The nearest gate with the same condition, if the arm may pass all that lies between."""
    cdef Activity passable = READS if gate.inside == READS else NOTHING
    cdef uint32_t distance
    if gate.inside == NOTHING or gate.inside == CONVERGES:
        return NULL
    for distance in range(min(merger.run.size, <uint32_t>WINDOW)):
        earlier = &merger.run[merger.run.size - 1 - distance]
        if earlier.after > passable:
            break
        if branch_condition(earlier.head) == branch_condition(gate.head):
            if opens_if_true(earlier) == opens_if_true(gate):
                return earlier
        if earlier.inside > passable:
            break
    return NULL


cdef bint operands_are_ready(
    Merger* merger, const Node* n, const Gate* gate, const Gate* earlier
) noexcept nogil:
    cdef uint32_t i
    for i in range(n.arity):
        if not is_ready(&merger.search, arg(n, i), earlier.head.index + 1, gate.arm):
            return False
    return True


cdef bint can_move(Merger* merger, const Gate* gate, const Gate* earlier) noexcept nogil:
    for n in gate.arm.body:
        if not operands_are_ready(merger, n, gate, earlier):
            return False
    for n in gate.join.phis:
        if not operands_are_ready(merger, n, gate, earlier):
            return False
    return True


cdef void move_arm(Dag* dag, const Gate* gate, Gate* earlier) noexcept nogil:
    cdef bint flipped = (gate.join.preds[0] == gate.arm) != (earlier.join.preds[0] == earlier.arm)
    while gate.arm.body.size > 1:
        n = gate.arm.body.first
        gate.arm.body.remove(n)
        earlier.arm.body.insert_before(earlier.arm.body.last, n)
        n.block = earlier.arm
    earlier.inside = max(earlier.inside, gate.inside)
    while gate.join.phis.size:
        phi = gate.join.phis.first
        derive_from(dag, phi)
        moved = new_phi(dag, earlier.join, phi.bits)
        append_arg(dag, moved, arg(phi, flipped))
        append_arg(dag, moved, arg(phi, not flipped))
        replace(dag, phi, moved)
