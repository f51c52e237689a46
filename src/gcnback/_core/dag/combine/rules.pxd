"""The rules of all the rule files in this folder."""
from gcnback._core.dag.node cimport Dag, Node

# One step: something better than `n` and the name of the rule that found it, or NULL.
cdef extern Node* rewrite(Dag* dag, Node* n, const char** rule_name) noexcept nogil
# Queues each node that may match a rule whose guard says `is_late`.
cdef extern void revisit_for_late_rules(Dag* dag) noexcept nogil
