"""This builds loop-closed SSA form (LCSSA). A CPU compiler keeps that form for convenience. Here it
carries meaning: the phi in an exit block is what remembers each lane's value from the iteration in
which that lane left.

    loop: i = phi 0, j; j = i + 1; branch j < n      exit: k = phi j; store k

If n is divergent, j is uniform but k is not. Pure nodes belong to no block, so they are first
placed, and one outside the loop is made again on the new phis. Phis are made on demand, upwards
from each use.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.analysis.clone cimport inherit_bits
from gcnback._core.dag.analysis.node_map cimport Table, insert, lookup
from gcnback._core.dag.builder cimport append_arg, make, new_phi, remove_dead_nodes, set_arg
from gcnback._core.dag.node cimport (
    Block, Loop, Node, NodePointer, Op, arg, contains, derive_from, is_pinned,
)
from gcnback._core.dag.placement cimport Leap, find_leaps, place
from gcnback._core.support.arena cimport Vec

cdef struct Unfinished:
    Node* phi
    Node* value

cdef struct Closer:
    Dag* dag
    const Leap* leaps
    Node** remade  # For each node id, this is the pure node on the new phis, or NULL.
    Table phis  # Its keys are a value and a block.
    Vec[Unfinished] unfinished
    Vec[Node*] operands


cdef int close_loops(Dag* dag) noexcept nogil:
    cdef Vec[Node*] order = place(dag)
    cdef Closer* closer = dag.arena.make[Closer]()
    closer.dag = dag
    closer.remade = dag.arena.make[NodePointer](dag.node_count)
    closer.leaps = find_leaps(dag)
    for n in order:
        close_operands(closer, n)
    while closer.unfinished.size:
        phi_of = closer.unfinished.pop()
        for pred in phi_of.phi.block.preds:
            append_arg(dag, phi_of.phi, value_in(closer, phi_of.value, pred))
    if closer.phis.count:
        remove_dead_nodes(dag)
    return closer.phis.count


cdef Block* first_after(Closer* closer, const Loop* loop, Block* block) noexcept nogil:
    """The highest dominator of `block` that comes after the loop."""
    while block.idom.index > loop.last.index:
        far = closer.leaps[block.index].to
        block = far if far.index > loop.last.index else block.idom
    return block


cdef Node* value_in(Closer* closer, Node* value, Block* block) noexcept nogil:
    """What stands for a node, as `place` saw it, in a block that it dominates."""
    cdef uint64_t key
    dag, loop = closer.dag, value.block.loop
    if contains(loop, block):
        return closer.remade[value.id] if closer.remade[value.id] != NULL else value
    while not contains(loop.parent, block):
        loop = loop.parent
    block = first_after(closer, loop, block)  # It is an exit, or paths from several meet there.
    key = <uint64_t>value.id << 32 | block.index
    phi = lookup(&closer.phis, key)
    if phi == NULL:
        derive_from(dag, value)
        phi = new_phi(dag, block, value.bits)
        inherit_bits(phi, value)
        insert(dag.arena, &closer.phis, key, phi)
        closer.unfinished.push(dag.arena, Unfinished(phi, value))
    return phi


cdef void close_operands(Closer* closer, Node* n) noexcept nogil:
    cdef bint changed = False
    cdef uint32_t i
    dag, operands = closer.dag, &closer.operands
    operands.reserve(dag.arena, n.arity)
    for i in range(n.arity):
        value = value_in(closer, arg(n, i), n.block.preds[i] if n.op == Op.PHI else n.block)
        operands.items[i] = value
        if value != arg(n, i):
            changed = True
            if is_pinned(n):
                set_arg(dag, n, i, value)
    if changed and not is_pinned(n):
        derive_from(dag, n)
        closer.remade[n.id] = make(dag, n.op, n.bits, n.arity, operands.items, n.imm, n.flags)
