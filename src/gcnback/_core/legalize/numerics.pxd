"""The longer float expansions."""
from gcnback._core.dag.node cimport Dag, Node

# These are correctly rounded.
cdef Node* exact_quotient(Dag* dag, Node* x, Node* y) noexcept nogil
cdef Node* half_quotient(Dag* dag, Node* x, Node* y) noexcept nogil
cdef Node* root_f32(Dag* dag, Node* x) noexcept nogil
cdef Node* root_f64(Dag* dag, Node* x) noexcept nogil
# Of doubles, with no care for overflow on the way.
cdef Node* approximate_quotient(Dag* dag, Node* x, Node* y) noexcept nogil
# Base e, in 32 bits.
cdef Node* exponential(Dag* dag, Node* x) noexcept nogil
cdef Node* logarithm(Dag* dag, Node* x) noexcept nogil
# A double as a float whose last bit is set unless it is exact.
cdef Node* rounded_to_odd(Dag* dag, Node* x) noexcept nogil
