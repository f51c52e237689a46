"""The rules of integers.rules and floats.rules."""
from gcnback._core.dag.node cimport Node
from gcnback._core.select.state cimport Selector

# False if no rule matches.
cdef bint select_by_pattern(Selector* s, Node* n) noexcept nogil
# The ops machine and machine_effect, which name their instruction.
cdef void select_as_named(Selector* s, Node* n) noexcept nogil
cdef bint has_scalar_rule(const Selector* s, const Node* n) noexcept nogil
