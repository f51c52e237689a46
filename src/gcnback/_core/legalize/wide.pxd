"""Integer operations on several whole dwords. Each returns the node's expansion."""
from gcnback._core.dag.node cimport Dag, Node

# add, sub, their forms with a carry in, and the carries out of all four.
cdef Node* carry_chain(Dag* dag, Node* n) noexcept nogil
# mul and mulhu.
cdef Node* long_product(Dag* dag, Node* n) noexcept nogil
cdef Node* long_shift(Dag* dag, Node* n) noexcept nogil
# ctpop, ctlz and cttz.
cdef Node* long_count(Dag* dag, Node* n) noexcept nogil
# bswap and bitreverse.
cdef Node* long_reverse(Dag* dag, Node* n) noexcept nogil
# A dword that is zero only if the two are equal.
cdef Node* difference(Dag* dag, Node* a, Node* b) noexcept nogil
