"""MatchRotate: finds the funnel shift in two opposite shifts."""
from gcnback._core.dag.node cimport Dag, Node

# The fshl or fshr that equals `a | b`, or NULL. A rule that calls it after legalization gets a
# funnel shift only where one is legal: a uniform one would be expanded and matched for ever.
cdef extern Node* match_rotate(Dag* dag, Node* a, Node* b) noexcept nogil
