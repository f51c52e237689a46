from gcnback._core.combine.legality cimport is_quiet

include "select_patterns.pxi"


cdef inline bint are_ordinary_halves(Selector* s, const Node* x, const Node* y) noexcept nogil:
    """v_pack_b32_f16 is a float operation: it would change a signalling NaN, and may flush."""
    if s.dag.kernel.flushes_f16_f64:
        return False
    return is_quiet(x) and is_quiet(y)


cdef bint select_by_pattern(Selector* s, Node* n) noexcept nogil:
    return apply_patterns(s, n)


cdef bint has_scalar_pattern(const Node* n) noexcept nogil:
    return is_scalar_operation(n)
