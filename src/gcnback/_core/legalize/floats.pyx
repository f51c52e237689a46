from gcnback._core.combine.legality cimport accept, is_quiet
from gcnback._core.legalize.numerics cimport (
    approximate_quotient, exact_quotient, exponential, half_quotient, logarithm, root_f32, root_f64,
    rounded_to_odd,
)

include "legalize_floats.pxi"


cdef Node* quieted(Dag* dag, Node* x) noexcept nogil:
    return x if is_quiet(x) else unary(dag, Op.CANONICALIZE, x)


cdef Node* expand_float(Dag* dag, Node* n, const char** rule_name) noexcept nogil:
    return apply_rules(dag, n, rule_name)
