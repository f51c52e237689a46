"""The combiner: rewrites whatever is on the worklist until no rule applies."""
from gcnback._core.dag.node cimport Dag, Node

ctypedef void (*Expander)(Dag* dag, Node* n) noexcept nogil

cdef extern int combine(Dag* dag) noexcept nogil
# After legalization. An illegal node, as one may become by turning uniform, goes to `expand`.
cdef extern int combine_and_expand(Dag* dag, Expander expand) noexcept nogil
# Erases the node if nothing needs it, or replaces it if it folds. True if it is gone.
cdef extern bint tidy(Dag* dag, Node* n) noexcept nogil
