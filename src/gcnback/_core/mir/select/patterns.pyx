"""tools/generators/patterns.py turns nodes.table and the rule files into `dispatch`, one switch on
the node's operation. This file has the guards that those rules call.
"""
from gcnback._core.dag.legality cimport is_quiet
from gcnback._core.dag.node cimport NNAN, NSZ, OP_ROWS
from gcnback._core.mir.operand_limits cimport is_inline
from gcnback._core.support.errors cimport unsupported
from gcnback._core.support.floats cimport float_value
from gcnback._core.target.isa.opcode cimport op_info
from gcnback._core.target.processor cimport Feature, has

include "select_patterns.pxi"

cdef enum:
    MOST_REPEATS = 4  # A value with more users than this is computed once.


cdef inline bint are_ordinary_halves(Selector* s, const Node* x, const Node* y) noexcept nogil:
    """v_pack_b32_f16 is a float operation: it would change a signalling NaN, and may flush."""
    if s.dag.kernel.attributes.flushes_f16_f64 or s.dag.program.changes_float_mode:
        return False
    return is_quiet(x) and is_quiet(y)


cdef inline bint flushes(const Selector* s) noexcept nogil:
    return s.dag.kernel.attributes.flushes_f32


cdef inline bint needs_product_to_flush(const Selector* s, const Node* n) noexcept nogil:
    if has(s.target, Feature.FLUSHING_BOUNDS):
        return False
    return flushes(s) if n.bits == 32 else s.dag.kernel.attributes.flushes_f16_f64


cdef inline bint obeys_ieee(const Selector* s) noexcept nogil:
    return has(s.target, Feature.IEEE_MODE_BIT) and not s.dag.kernel.attributes.ignores_ieee


cdef inline bint never_signals(const Selector* s, const Node* x) noexcept nogil:
    return is_quiet(x) or not obeys_ieee(s)


cdef inline bint sees_no_nan(const Node* n) noexcept nogil:
    return n.flags & NNAN


cdef inline bint clamps_nan_to_zero(const Selector* s) noexcept nogil:
    return not s.dag.kernel.attributes.clamps_to_nan


cdef bint is_literal_constant(const Selector* s, const Node* n) noexcept nogil:
    op = Opcode.V_ADD_F16 if n.bits == 16 else Opcode.V_ADD_F32
    return n.op == Op.CONST and not is_inline(s.target, &op_info(op).uses[0], n.imm)


cdef bint fit_one_instruction(const Selector* s, const Node* a, const Node* b) noexcept nogil:
    cdef uint32_t literals = is_literal_constant(s, a) + is_literal_constant(s, b)
    return literals <= (1 if has(s.target, Feature.VOP3_LITERAL) else 0)


cdef inline bint needs_move(const Selector* s, const Node* n) noexcept nogil:
    """Whether a long encoding would need the constant in a register, which no other user shares."""
    if has(s.target, Feature.VOP3_LITERAL):
        return False
    return is_literal_constant(s, n) and n.uses.size <= 2


cdef inline bint is_plain_term(const Selector* s, const Node* n) noexcept nogil:
    """No smaller pattern would do better with it."""
    if n.op in (Op.SHL, Op.XOR, Op.MUL_U24, Op.MUL_I24, Op.CTPOP):
        return not is_absorbable(s, n)
    return not needs_move(s, n)


cdef bint are_plain_terms(
    const Selector* s, const Node* a, const Node* b, const Node* c, const Node* d, const Node* e
) noexcept nogil:
    if not (is_plain_term(s, a) and is_plain_term(s, b) and is_plain_term(s, c)):
        return False
    return is_plain_term(s, d) and is_plain_term(s, e)


cdef inline bint is_lone_scalar(const Selector* s, const Node* n) noexcept nogil:
    """Whether a scalar instruction would compute it here, for the node being selected alone."""
    if n.uses.size != 1 or n.block != s.node.block or choice(s, n).partner != NULL:
        return False
    return not choice(s, n).on_vector and s.node.divergent and not s.whole_wave


cdef bint share_the_bus(const Selector* s, const Node* x, const Node* y) noexcept nogil:
    if y.op == Op.CONST and not is_literal_constant(s, y):
        return True
    return s.target.constant_bus_limit >= 2


cdef bint is_only_moved(Node* n) noexcept nogil:
    """No user has a modifier that could change its sign."""
    for use in n.uses:
        if use.user.op not in (Op.PHI, Op.CONCAT, Op.STORE, Op.BUFFER_STORE, Op.EXPORT):
            return False
    return True


cdef bint feeds_packed_floats(const Selector* s, Node* n) noexcept nogil:
    """In IEEE mode a bound counts on its operands being quiet."""
    for use in n.uses:
        if use.user.op == Op.MACHINE and not obeys_ieee(s):
            if named_opcode(use.user) not in (Opcode.V_PK_MIN_F16, Opcode.V_PK_MAX_F16):
                return False
        elif use.user.op not in (Op.PK_FADD, Op.PK_FMUL, Op.PK_FMA):
            return False
    return True


cdef bint is_only_summed(const Selector* s, Node* product) noexcept nogil:
    """Whether each user can repeat the product, so that it needs no instruction of its own."""
    if product.uses.size > MOST_REPEATS or not choice(s, product).on_vector:
        return False
    if choice(s, product).whole_wave != choice(s, s.node).whole_wave:
        return False
    for use in product.uses:
        if use.user.op not in (Op.FADD, Op.FSUB) or use.user.block != product.block:
            return False
    return True


cdef inline bint is_lane_count(const Selector* s, const Node* n) noexcept nogil:
    return not choice(s, n).on_vector and largest(n) < s.target.wave_size


cdef bint is_only_bounded(const Selector* s, Node* lane) noexcept nogil:
    """If the lane's number is computed anyway, a v_cmpx is shorter than a field and an AND."""
    if lane.uses.size > MOST_REPEATS:
        return False
    for use in lane.uses:
        if use.user.op != Op.ICMP or not is_lane_count(s, arg(use.user, 1)):
            return False
    return True


cdef inline uint32_t output_scale(uint64_t factor) noexcept nogil:
    """The output modifier that multiplies a float by this, or 0."""
    if factor == float_pattern(0.5, 32):
        return 3
    return 1 if factor == float_pattern(2.0, 32) else 2 if factor == float_pattern(4.0, 32) else 0


cdef bint ignores_sign_of_zero(const Node* user) noexcept nogil:
    if user.op == Op.FADD and arg(user, 1).op == Op.CONST:
        return abs(float_value(arg(user, 1).imm, 32)) >= 2.0 ** -126
    if user.op == Op.FMUL:
        return arg(user, 0) == arg(user, 1)
    return user.op in (Op.FCMP, Op.FABS, Op.FPTOSI, Op.FPTOUI, Op.EXP2_APPROX, Op.COS_TURNS)


cdef bint may_scale(const Selector* s, Node* n) noexcept nogil:
    """The hardware ignores an output modifier in IEEE mode, and where denormals are kept."""
    if obeys_ieee(s) or not flushes(s) or s.dag.program.changes_float_mode:
        return False
    if not n.flags & NSZ:
        for use in n.uses:
            if not ignores_sign_of_zero(use.user):
                return False
    return True


cdef void select_node(Selector* s, Node* n) noexcept nogil:
    if not dispatch(s, n):
        name = OP_ROWS[<int>n.op].name
        unsupported(n.position, s.dag.arena.format("%s on %u bits", name, n.bits))


cdef inline void select_nothing(Selector* s, Node* n) noexcept nogil:
    pass


cdef bint has_scalar_rule(const Selector* s, const Node* n) noexcept nogil:
    if n.op == Op.FCMP:
        return arg(n, 0).bits <= 32 and has_opcode(s.target, Opcode.S_CMP_LT_F32)
    return is_scalar_operation(s, n)
