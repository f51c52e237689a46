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


cdef Node* scaled_inverse_root(Dag* dag, Node* x) noexcept nogil:
    """The instruction takes denormals for zero."""
    if dag.kernel != NULL and dag.module.is_read and dag.kernel.flushes_f32:
        return unary(dag, Op.RSQ, x)
    zero = constant(dag, 32, 0)
    is_tiny = make2(dag, Op.FCMP, 1, x, constant(dag, 32, float_pattern(2.0 ** -126, 32)), LT, 0)
    x = binary(dag, Op.LDEXP, x, select(dag, is_tiny, constant(dag, 32, 32), zero))
    back = select(dag, is_tiny, constant(dag, 32, 16), zero)
    return binary(dag, Op.LDEXP, unary(dag, Op.RSQ, x), back)


cdef Node* rewrite_floats(Dag* dag, Node* n, const char** rule_name) noexcept nogil:
    return apply_rules(dag, n, rule_name)
