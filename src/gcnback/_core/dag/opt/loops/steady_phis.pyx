"""Triton steps through a ring of LDS buffers even when the ring has only one:

    i = phi 0, next
    next = i + 1 < 1 ? i + 1 : 0

Folding alone never sees that i is 0, so every address in the loop would be computed anew. This is
the optimistic part of Wegman and Zadeck's constant propagation, for one loop at a time: assume
that a phi keeps its first value, and see whether an iteration bears that out.
"""
from gcnback._core.dag.analysis.induction cimport keeps_first_value, step_from
from gcnback._core.dag.analysis.loop_shape cimport back_index, has_one_entry_and_latch
from gcnback._core.dag.builder cimport replace
from gcnback._core.dag.node cimport Op, arg


cdef int fold_steady_phis(Dag* dag) noexcept nogil:
    cdef int count = 0
    for loop in dag.loops:
        if not has_one_entry_and_latch(loop):
            continue
        back, following = back_index(loop), loop.header.phis.first
        while (phi := following) != NULL:
            following, first = phi.next, arg(phi, 1 - back)
            if first.op != Op.CONST or step_from(phi, arg(phi, back)):
                continue
            if keeps_first_value(dag, loop, phi):
                replace(dag, phi, first)
                count += 1
    return count
