"""The rules of integers.rules."""
from gcnback._core.dag.node cimport Dag, Node

cdef Node* expand_integer(Dag* dag, Node* n, const char** rule_name) noexcept nogil
