"""A value that all lanes of a wave share can live in an SGPR, and a branch on one needs no mask.

This is divergence analysis (Coutinho, Sampaio, Pereira and Meira, "Divergence analysis and
optimizations", 2011). Every value starts uniform, and divergence spreads from sources such as the
work-item id in three ways:

- by data dependence, from operands to users;
- by sync dependence, to the phis of a block that lanes can reach at different times;
- by temporal divergence, out of a loop that lanes leave one by one. In LCSSA form such values pass
  through phis in the exit blocks, so this is a case of the second.

Sync dependence is usually found from disjoint paths to a join. Here reconvergence.pyx follows the
wave through the order of the blocks, so the result describes the code that is really emitted.
Afterwards the CFG is final, and the combiner keeps each node's bit current.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.analysis.reconvergence cimport Sweep, begin_sweep, sweep_block
from gcnback._core.dag.builder cimport enqueue, invert, remove_dead_nodes, set_arg
from gcnback._core.dag.cfg cimport analyze
from gcnback._core.dag.node cimport (
    OP_UNIFORM, Block, Node, NodePointer, Op, Phase, Use, arg, has_trait, inherent_divergence,
)
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.errors cimport broken

cdef enum:
    MOST_SWEEPS = 8  # After these every branch counts as divergent, which bounds the time.
    MOST_NESTED = 8  # So many branches may have a side that goes straight to one join.


cdef inline bint follows(const Node* user, const Use* use) noexcept nogil:
    """Whether a divergent operand makes its user divergent."""
    return not has_trait(user.op, OP_UNIFORM) or (user.op == Op.READLANE and use == &user.args[1])


cdef void spread(Dag* dag, Node* source, Vec[Node*]* work) noexcept nogil:
    source.divergent = True
    work.push(dag.arena, source)
    while work.size:
        for use in work.pop().uses:
            if not use.user.divergent and follows(use.user, use):
                use.user.divergent = True
                work.push(dag.arena, use.user)


cdef void spread_from_sources(Dag* dag, Vec[Node*]* work) noexcept nogil:
    for n in dag.nodes:
        n.divergent = False
    for n in dag.nodes:
        if not n.divergent and inherent_divergence(n):
            spread(dag, n, work)


cdef bint spread_through_control(Dag* dag, Vec[Node*]* work) noexcept nogil:
    """True if it learned something that the blocks which it had already passed must hear of."""
    cdef Sweep* sweep = begin_sweep(dag)
    for block in dag.blocks:
        sweep_block(sweep, block)
        if block.parked:
            for phi in block.phis:
                if not phi.divergent:
                    spread(dag, phi, work)
    for block in dag.blocks:
        if block.succs.size == 2 and block.body.last.divergent and not block.masked_branch:
            return True
    return sweep.found_divergent_loop


cdef inline int rank(Block* side) noexcept nogil:
    """0 if it does any work; the lower goes first."""
    if side.body.size > 1 or side.succs.size != 1 or side.succs[0].preds.size == 1:
        return 0
    return -1 if side.succs[0].preds.size > MOST_NESTED else 1


cdef void put_work_first(Dag* dag) noexcept nogil:
    """The first side of a divergent branch is the cheaper to enter, so it should do the work. But
    the second holds a mask meanwhile, which is too much where many branches nest."""
    for block in dag.blocks:
        if block.succs.size == 2 and block.body.last.divergent:
            yes, no = block.succs[0], block.succs[1]
            if yes.loop == no.loop and rank(yes) > rank(no):
                block.succs[0], block.succs[1] = no, yes
                set_arg(dag, block.body.last, 0, invert(dag, arg(block.body.last, 0)))
                dag.analyzed = False
    analyze(dag)


cdef int analyze_divergence(Dag* dag) noexcept nogil:
    cdef Vec[Node*]* work = dag.arena.make[Vec[NodePointer]]()
    cdef uint32_t sweeps = 1, count = 0
    remove_dead_nodes(dag)
    spread_from_sources(dag, work)
    put_work_first(dag)
    dag.phase = Phase.STRUCTURED
    while spread_through_control(dag, work):
        sweeps += 1
        if sweeps == MOST_SWEEPS:
            for block in dag.blocks:
                block.masked_branch = block.succs.size == 2
    for n in dag.nodes:
        count += n.divergent
        if n.op in (Op.FADD, Op.FSUB, Op.FMA, Op.OR, Op.XOR, Op.ASHR):  # rules wait for this phase
            enqueue(dag, n)
        elif n.op == Op.ADD and n.bits == 64 and n.divergent:
            enqueue(dag, n)
    return count


cdef void forget_divergence(Dag* dag) noexcept nogil:
    dag.phase, dag.analyzed = Phase.OPTIMIZING, False
    for block in dag.blocks:
        block.masked_branch = block.parked = False
        block.resume = NULL


cdef void verify_divergence(Dag* dag) noexcept nogil:
    for n in dag.nodes:
        if n.op == Op.PHI:
            if not n.divergent and (n.block.parked or inherent_divergence(n)):
                broken(dag.arena.format("phi %u is divergent, but is marked uniform", n.id))
        elif n.op != Op.DEAD and n.bits and (n.uses.size or n.block != NULL):
            if n.divergent != inherent_divergence(n) and not n.queued:
                broken(dag.arena.format("the divergence bit of node %u is wrong", n.id))
    for block in dag.blocks:
        if block.succs.size == 2 and arg(block.body.last, 0).divergent:
            if not block.masked_branch:
                broken(dag.arena.format("block %u has a scalar branch on a lane mask", block.index))
