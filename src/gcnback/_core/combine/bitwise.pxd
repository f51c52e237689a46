"""The rules of bitwise.rules."""
from gcnback._core.dag.node cimport Dag, Node

cdef Node* rewrite_bitwise(Dag* dag, Node* n, const char** rule_name) noexcept nogil
