"""Selects matrix instructions, and what feeds them."""
from gcnback._core.dag.modifiers cimport NEG_AT
from gcnback._core.dag.node cimport Node, Op
from gcnback._core.select.state cimport Selector

cdef void select_matrix(Selector* s, Node* n) noexcept nogil


cdef inline bint is_for_matrices(const Node* n) noexcept nogil:
    return n.op == Op.MATRIX or n.op == Op.MATRIX_LOAD or n.op == Op.MACHINE and n.imm >> NEG_AT


cdef inline bint is_vector_tuple(Node* n) noexcept nogil:
    """Built in SGPRs, it would only be copied."""
    if n.op != Op.CONCAT or n.bits <= 64:
        return False
    for use in n.uses:
        if use.user.op != Op.MATRIX and not (use.user.op == Op.PHI and use.user.divergent):
            return False
    return True
