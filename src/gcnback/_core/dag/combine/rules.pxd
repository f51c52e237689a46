"""The rules of all the rule files in this folder."""
from gcnback._core.dag.node cimport Dag, Node

# One step: something better than `n` and the name of the rule that found it, or NULL.
cdef extern Node* rewrite(Dag* dag, Node* n, const char** rule_name) noexcept nogil
