"""The rules of widths.rules."""
from gcnback._core.dag.node cimport Dag, Node

cdef Node* rewrite_widths(Dag* dag, Node* n, const char** rule_name) noexcept nogil
