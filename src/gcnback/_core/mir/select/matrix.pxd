"""Selects matrix instructions, and what feeds them."""
from gcnback._core.dag.node cimport Node, Op
from gcnback._core.mir.select.state cimport Selector

cdef extern void select_matrix(Selector* s, Node* n) noexcept nogil


cdef inline bint is_vector_tuple(Node* n) noexcept nogil:
    """Of a concat: built in SGPRs, it would only be copied."""
    if n.bits <= 64:
        return False
    for use in n.uses:
        if use.user.op != Op.MATRIX and not (use.user.op == Op.PHI and use.user.divergent):
            return False
    return True
