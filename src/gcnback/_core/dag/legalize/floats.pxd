"""The rules of floats.rules."""
from gcnback._core.dag.node cimport Dag, Node

cdef extern Node* expand_float(Dag* dag, Node* n, const char** rule_name) noexcept nogil
