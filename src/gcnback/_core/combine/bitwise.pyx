include "combine_bitwise.pxi"


cdef inline bint is_late(const Dag* dag) noexcept nogil:
    """The hardware's own operations would hide their parts from the other rules if formed early."""
    return dag.phase == Phase.LEGAL


cdef Node* rewrite_bitwise(Dag* dag, Node* n, const char** rule_name) noexcept nogil:
    return apply_rules(dag, n, rule_name)
