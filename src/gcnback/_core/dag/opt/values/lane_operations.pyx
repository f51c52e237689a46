"""Triton asks for the number of the wave anew at every use, with a readfirstlane. Such a node is
pinned, so hash-consing leaves the copies, and with them all that is computed from each.

This is local value numbering. Within a block the same lanes are active throughout, unless a call,
a discard or the like comes between, so two equal operations there give equal results.
"""
from libc.stdint cimport uint64_t

from gcnback._core.dag.analysis.node_map cimport Table, insert, lookup
from gcnback._core.dag.builder cimport replace
from gcnback._core.dag.node cimport OP_CONVERGENT, OP_EFFECT, Node, Op, arg, has_made, has_trait
from gcnback._core.target.abi.kernel cimport ShaderStage


cdef int share_lane_operations(Dag* dag) noexcept nogil:
    """In whole-wave and whole-quad mode, the lanes of a node depend on its users."""
    cdef uint64_t stretch = 0  # It counts the runs of nodes that have the same lanes.
    cdef int count = 0
    if not (has_made(dag, Op.READFIRSTLANE) or has_made(dag, Op.BALLOT)) or has_other_modes(dag):
        return 0
    cdef Table* latest = dag.arena.make[Table]()
    for block in dag.blocks:
        stretch += 1
        following = block.body.first
        while (n := following) != NULL:
            following = n.next
            if n.op == Op.READFIRSTLANE or n.op == Op.BALLOT:
                count += share(dag, latest, n, stretch << 32 | arg(n, 0).id)
            elif has_trait(n.op, OP_EFFECT) and has_trait(n.op, OP_CONVERGENT):
                stretch += n.op not in (Op.BARRIER, Op.WAVE_BARRIER, Op.SCHEDULE_HINT)
    return count


cdef inline bint has_other_modes(const Dag* dag) noexcept nogil:
    if dag.kernel.shader.stage == ShaderStage.PIXEL or dag.module.has_gfx_calls:
        return True
    return has_made(dag, Op.WWM) or has_made(dag, Op.STRICT_WQM) or has_made(dag, Op.WQM)


cdef bint share(Dag* dag, Table* latest, Node* n, uint64_t key) noexcept nogil:
    earlier = lookup(latest, key)
    if earlier != NULL and earlier.op == n.op and earlier.bits == n.bits:
        replace(dag, n, earlier)
        return True
    insert(dag.arena, latest, key, n)
    return False
