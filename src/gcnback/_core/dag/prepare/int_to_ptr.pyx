"""Values have no types, so a pointer and the integer that holds its address are one node. But a
pointer that is made from an integer may reach any object whose address went into that integer:

    int_to_ptr (ptr_add a, (sub b, a))

points into b, though the ptr_add belongs to a. So int_to_ptr is a node, at which alias analysis and
the inference of address spaces stop. This pass removes it, and must follow the last that asks them.
"""
from gcnback._core.dag.builder cimport replace
from gcnback._core.dag.node cimport Op, arg, has_made


cdef int lower_int_to_ptr(Dag* dag) noexcept nogil:
    cdef int count = 0
    if not has_made(dag, Op.INT_TO_PTR):
        return 0
    for n in dag.nodes:
        if n.op == Op.INT_TO_PTR:
            replace(dag, n, arg(n, 0))
            count += 1
    return count
