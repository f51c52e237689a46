"""The combiner: rewrites whatever is on the worklist until no rule applies."""
from gcnback._core.dag.node cimport Dag, Node

ctypedef int (*Expander)(Dag* dag, Node* n) except -1 nogil

cdef int combine(Dag* dag) except -1 nogil
# After legalization. An illegal node, as one may become by turning uniform, goes to `expand`.
cdef int combine_and_expand(Dag* dag, Expander expand) except -1 nogil
# Erases the node if nothing needs it, or replaces it if it folds. True if it is gone.
cdef bint tidy(Dag* dag, Node* n) noexcept nogil
