"""What is known of each value's bits. It rests on no flag, so merging nodes cannot outdate it."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.node cimport Dag, Node
from gcnback._core.support.bits cimport bit_length, ones, trailing_zeros

# Adds what follows from the operands to what the node has. True if that was anything.
cdef extern bint learn_bits(const Dag* dag, Node* n) noexcept nogil


cdef inline uint64_t largest(const Node* n) noexcept nogil:
    """As an unsigned number of at most 64 bits; also the bits that may be set."""
    return ~n.known_zero & ones(n.bits)


cdef inline uint32_t active_bits(const Node* n) noexcept nogil:
    return bit_length(largest(n)) if n.bits <= 64 else n.bits


cdef inline uint32_t significant_bits(const Node* n) noexcept nogil:
    """The width of the narrowest signed number that holds it."""
    return n.bits - n.sign_bits + 1


cdef inline uint32_t low_zeros(const Node* n) noexcept nogil:
    return min(trailing_zeros(~n.known_zero), <uint32_t>n.bits)


cdef inline bint is_nonnegative(const Node* n) noexcept nogil:
    return active_bits(n) < n.bits


cdef inline bint are_disjoint(const Node* a, const Node* b) noexcept nogil:
    return a.bits <= 64 and largest(a) & largest(b) == 0


cdef inline bint cannot_carry(const Node* a, const Node* b) noexcept nogil:
    return a.bits <= 64 and largest(a) <= ones(a.bits) - largest(b)
