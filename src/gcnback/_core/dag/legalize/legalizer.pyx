"""Legalization: replaces each node that selection cannot take by nodes that are nearer to legal.

LLVM legalizes types, then vectors, then operations. Values here have only widths and there are no
vectors, so one worklist does it all. An expansion may build illegal nodes, which come round again:

    udiv:16  =>  extract (udiv:32 (zext x), (zext y))  =>  a reciprocal, a product and a correction

integers.rules and floats.rules have the expansions. A node is folded before it is expanded, but the
combiner's rules do not run here, since they might build again what has just been taken apart.

It requires a structured CFG and divergence. It ensures that every node is legal, and starts the
phase in which the combiner keeps that so.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport erase_unused, replace, revisit
from gcnback._core.dag.combine.rules cimport revisit_for_late_rules
from gcnback._core.dag.combine.worklist cimport combine_and_expand, tidy
from gcnback._core.dag.immediates cimport bit_offset
from gcnback._core.dag.legality cimport is_legal
from gcnback._core.dag.legalize.floats cimport expand_float
from gcnback._core.dag.legalize.halves cimport pack_bounds, pack_halves
from gcnback._core.dag.legalize.integers cimport expand_integer
from gcnback._core.dag.legalize.memory cimport expand_access
from gcnback._core.dag.node cimport OP_ROWS, Node, Op, Phase, arg
from gcnback._core.support.errors cimport unsupported

# Of the nodes that expansions may add. docs/using/limits.md states them.
cdef enum:
    BASIC_GROWTH = 1 << 21
    GROWTH_PER_NODE = 32


cdef inline bint is_lone_top_bit(const Node* n) noexcept nogil:
    return n.op == Op.EXTRACT and bit_offset(n) % 32 == 0 and bit_offset(n) + 1 == arg(n, 0).bits


cdef void expand(Dag* dag, Node* n) noexcept nogil:
    cdef const char* rule_name = NULL
    if is_lone_top_bit(n) and not is_legal(dag, arg(n, 0)):
        n = arg(n, 0)  # its top dword can be named only through this very bit, so it goes first
    if n.op == Op.LOAD or n.op == Op.STORE:
        expand_access(dag, n)
        return
    better = expand_integer(dag, n, &rule_name)
    if better == NULL:
        better = expand_float(dag, n, &rule_name)
    if better == NULL:
        bits = max(n.bits, arg(n, 0).bits) if n.arity else n.bits
        unsupported(n.position, dag.arena.format("%s on %u bits", OP_ROWS[<int>n.op].name, bits))
    replace(dag, n, better)


cdef void expand_again(Dag* dag, Node* n) noexcept nogil:
    dag.phase = Phase.STRUCTURED  # an expansion may take several steps
    expand(dag, n)
    dag.phase = Phase.LEGAL


cdef int combine_legal(Dag* dag) noexcept nogil:
    return combine_and_expand(dag, expand_again)


cdef int legalize(Dag* dag) noexcept nogil:
    cdef uint32_t head = 0, expansions = 0, i = 0
    erase_unused(dag)
    cdef uint64_t most_nodes = BASIC_GROWTH + <uint64_t>GROWTH_PER_NODE * dag.nodes.size
    while i < dag.nodes.size:  # packing makes more
        n = dag.nodes[i]
        i += 1
        if n.op == Op.CONCAT and n.divergent and arg(n, 0).bits == 16:
            pack_halves(dag, n)
        elif n.op in (Op.FMIN, Op.FMAX) and n.bits == 16:
            pack_bounds(dag, n)
        if n.op != Op.DEAD and not is_legal(dag, n):
            revisit(dag, n)
    while head < dag.worklist.size:
        n = dag.worklist[head]
        head += 1
        if not tidy(dag, n) and not is_legal(dag, n):
            expand(dag, n)
            expansions += 1
            if dag.nodes.size > most_nodes:
                unsupported(n.position, dag.arena.format(
                    "@%s expands to more than the limit of %llu operations",
                    dag.name, <unsigned long long>most_nodes,
                ))
    # The combiner goes on from here: with what changed, and with what its late rules start from.
    dag.phase = Phase.LEGAL
    head, dag.worklist.size = dag.worklist.size, 0
    for n in dag.worklist.items[:head]:
        if n.op != Op.DEAD:
            revisit(dag, n)
    revisit_for_late_rules(dag)
    return expansions
