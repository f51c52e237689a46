"""Takes values apart into dwords and puts them together. Each returns the node's expansion."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Dag, Node

# Dword `index` of a value; one that the value does not fill has undefined bits above.
cdef extern Node* dword(Dag* dag, Node* value, uint32_t index) noexcept nogil
cdef extern Node** dwords(Dag* dag, Node* value) noexcept nogil
# The low `bits` of as many dwords as that takes.
cdef extern Node* joined(Dag* dag, Node** parts, uint32_t bits) noexcept nogil

cdef extern Node* expand_extract(Dag* dag, Node* n) noexcept nogil
cdef extern Node* expand_concat(Dag* dag, Node* n) noexcept nogil
cdef extern Node* expand_extension(Dag* dag, Node* n) noexcept nogil
cdef extern Node* expand_argument(Dag* dag, Node* n) noexcept nogil
cdef extern Node* expand_phi(Dag* dag, Node* n) noexcept nogil
# For an operation in which the dwords do not meet.
cdef extern Node* by_dwords(Dag* dag, Node* n) noexcept nogil


cdef inline uint32_t dword_count(uint32_t bits) noexcept nogil:
    return (bits + 31) // 32
