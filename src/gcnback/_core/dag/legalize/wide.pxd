"""Integer operations on several whole dwords. Each returns the node's expansion."""
from gcnback._core.dag.node cimport Dag, Node

# add, sub, their forms with a carry in, and the carries out of all four.
cdef extern Node* carry_chain(Dag* dag, Node* n) noexcept nogil
# mul and mulhu.
cdef extern Node* long_product(Dag* dag, Node* n) noexcept nogil
cdef extern Node* long_shift(Dag* dag, Node* n) noexcept nogil
# ctpop, ctlz and cttz.
cdef extern Node* long_count(Dag* dag, Node* n) noexcept nogil
# bswap and bitreverse.
cdef extern Node* long_reverse(Dag* dag, Node* n) noexcept nogil
# A dword that is zero only if the two are equal.
cdef extern Node* difference(Dag* dag, Node* a, Node* b) noexcept nogil
