"""The rules of floats.rules."""
from gcnback._core.dag.node cimport Dag, Node

cdef Node* rewrite_floats(Dag* dag, Node* n, const char** rule_name) noexcept nogil
