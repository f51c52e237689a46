"""The rules of integers.rules."""
from gcnback._core.dag.node cimport Dag, Node

cdef extern Node* expand_integer(Dag* dag, Node* n, const char** rule_name) noexcept nogil
