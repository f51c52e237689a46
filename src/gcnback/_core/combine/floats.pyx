include "combine_floats.pxi"


cdef inline bint may_fuse(const Dag* dag, const Node* total, const Node* product) noexcept nogil:
    """Only once the CFG is final: until then a product may still gain users, or leave a loop."""
    return total.flags & product.flags & CONTRACT and dag.phase != Phase.OPTIMIZING


cdef inline bint keeps_denormals(const Dag* dag, uint32_t bits) noexcept nogil:
    return not (dag.kernel.flushes_f32 if bits == 32 else dag.kernel.flushes_f16_f64)


cdef bint has_exact_inverse(uint64_t pattern, uint32_t bits) noexcept nogil:
    """A power of two of moderate size."""
    cdef double value = float_value(pattern & ones(bits - 1), bits)
    return f64_bits(value) & ones(52) == 0 and 1.0 / 16384 <= value <= 16384


cdef bint has_normal_inverse(uint64_t pattern, uint32_t bits) noexcept nogil:
    cdef double value = float_value(pattern & ones(bits - 1), bits)
    cdef double limit = 16384 if bits == 16 else 1e37
    return 1 / limit <= value <= limit


cdef Node* rewrite_floats(Dag* dag, Node* n, const char** rule_name) noexcept nogil:
    return apply_rules(dag, n, rule_name)
