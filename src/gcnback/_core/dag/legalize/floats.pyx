from gcnback._core.target.isa.opcode cimport Opcode, has_opcode
include "legalize_floats.pxi"


cdef Node* quieted(Dag* dag, Node* x) noexcept nogil:
    return x if is_quiet(x) else unary(dag, Op.CANONICALIZE, x)


cdef Node* expand_float(Dag* dag, Node* n, const char** rule_name) noexcept nogil:
    return apply_rules(dag, n, rule_name)


cdef inline bint lacks_halves(const Dag* dag) noexcept nogil:
    return not has_opcode(dag.target, Opcode.V_ADD_F16)
