"""The longer float expansions."""
from gcnback._core.dag.node cimport Dag, Node

# These are correctly rounded.
cdef extern Node* exact_quotient(Dag* dag, Node* x, Node* y) noexcept nogil
cdef extern Node* half_quotient(Dag* dag, Node* x, Node* y) noexcept nogil
cdef extern Node* root_f32(Dag* dag, Node* x) noexcept nogil
cdef extern Node* root_f64(Dag* dag, Node* x) noexcept nogil
# Of doubles, with no care for overflow on the way.
cdef extern Node* approximate_quotient(Dag* dag, Node* x, Node* y) noexcept nogil
# A double as a float whose last bit is set unless it is exact.
cdef extern Node* rounded_to_odd(Dag* dag, Node* x) noexcept nogil
# These stand in for instructions that the oldest processors lack.
cdef extern Node* truncated_f64(Dag* dag, Node* x) noexcept nogil
cdef extern Node* nearest_f64(Dag* dag, Node* x) noexcept nogil
cdef extern Node* guarded_frexp(Dag* dag, Node* n) noexcept nogil
# A float of the half's class. Widening would make a denormal normal, and a NaN quiet.
cdef extern Node* of_same_class(Dag* dag, Node* half) noexcept nogil
