from gcnback._core.combine.rotate cimport match_rotate

include "combine_widths.pxi"


cdef Node* match_packed_rotate(Dag* dag, Node* low, Node* high) noexcept nogil:
    half = constant(dag, 32, 16)
    raised = binary(dag, Op.SHL, convert(dag, Op.ANYEXT, 32, high), half)
    return match_rotate(dag, raised, binary(dag, Op.LSHR, low, half))


cdef Node* widened_extract(Dag* dag, Node* part, uint32_t bits) noexcept nogil:
    """The same extract, taken wider, if its source reaches that far."""
    if part.imm % 32 == 0 and part.imm + bits <= arg(part, 0).bits:
        return extract(dag, arg(part, 0), part.imm, bits)
    return NULL


cdef Node* rewrite_widths(Dag* dag, Node* n, const char** rule_name) noexcept nogil:
    return apply_rules(dag, n, rule_name)
