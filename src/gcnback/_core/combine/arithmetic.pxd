"""The rules of arithmetic.rules."""
from gcnback._core.dag.node cimport Dag, Node

cdef Node* rewrite_arithmetic(Dag* dag, Node* n, const char** rule_name) noexcept nogil
