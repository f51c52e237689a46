"""The rules of conditions.rules."""
from gcnback._core.dag.node cimport Dag, Node

cdef Node* rewrite_conditions(Dag* dag, Node* n, const char** rule_name) noexcept nogil
