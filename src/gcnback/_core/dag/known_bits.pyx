"""Known-bits analysis: for each value, the bits that are surely 0 or 1, and its count of sign bits.

LLVM answers this question by a search of bounded depth each time it is asked. Here the answer is
stored in the node, and computed from the operands' answers when the node is made. So it has no
depth limit and a query is a load. The combiner passes news on to the users. It is pessimistic about
loops: a phi knows only what its operands already know.

    x = and y, 0xF0      zero = ...1111 0000 1111
    s = add x, 3         zero = ...1111 0000 1100, one = 0011
"""
from gcnback._core.dag.immediates cimport PERM_ZERO_BYTE, bit_offset
from gcnback._core.dag.node cimport OP_FLOAT, SIGN_EXTENDS, Op, arg, has_trait, is_const
from gcnback._core.support.bits cimport leading_zeros, signed_value
from gcnback._core.target.abi.kernel cimport LARGEST_WORKGROUP, Input

cdef enum:
    LAUNCH_DATA_ALIGNMENT = 8  # The hidden arguments, which a function is given, have no more.

cdef struct Known:
    uint64_t zero
    uint64_t one
    int signs


cdef inline void at_most(Known* k, uint64_t limit) noexcept nogil:
    k.zero |= ~ones(bit_length(limit))


cdef inline void in_both(Known* k, const Node* a, const Node* b) noexcept nogil:
    k.zero, k.one = a.known_zero & b.known_zero, a.known_one & b.known_one
    k.signs = min(a.sign_bits, b.sign_bits)


cdef void of_sum(Known* k, const Node* a, const Node* b) noexcept nogil:
    """A bit of the sum is known where both addends' are, and the carry is the same in the smallest
    sum and in the largest."""
    cdef uint64_t most = ~a.known_zero + ~b.known_zero, least = a.known_one + b.known_one
    cdef uint64_t carry_varies = (
        most ^ a.known_zero ^ b.known_zero ^ least ^ a.known_one ^ b.known_one
    )
    cdef uint64_t known = (a.known_zero | a.known_one) & (b.known_zero | b.known_one)
    known &= ~carry_varies
    k.zero, k.one = ~least & known, least & known
    k.signs = min(a.sign_bits, b.sign_bits) - 1


cdef void of_product(Known* k, const Node* a, const Node* b, uint32_t bits) noexcept nogil:
    k.zero = ones(low_zeros(a) + low_zeros(b))
    if active_bits(a) + active_bits(b) <= 64:
        at_most(k, largest(a) * largest(b))
    k.signs = <int>bits + 1 - <int>(significant_bits(a) + significant_bits(b))


cdef void of_shift(Known* k, Op op, const Node* a, const Node* amount) noexcept nogil:
    cdef uint32_t bits = a.bits, by = amount.imm if amount.imm < bits else amount.imm % bits
    if bits != 32 and bits != 64 and largest(amount) >= bits:
        return
    if amount.op != Op.CONST:
        if op == Op.SHL:
            k.zero = ones(low_zeros(a))
            if largest(amount) + active_bits(a) < bits:
                at_most(k, largest(a) << largest(amount))
        elif op == Op.LSHR or is_nonnegative(a):
            at_most(k, largest(a))
        else:
            k.signs = a.sign_bits
    elif op == Op.SHL:
        k.zero, k.one = a.known_zero << by | ones(by), a.known_one << by
        k.signs = a.sign_bits - <int>by
    elif op == Op.LSHR:
        k.zero, k.one = ~(largest(a) >> by), a.known_one >> by
    else:
        k.zero = signed_value(a.known_zero, bits) >> by
        k.one = signed_value(a.known_one, bits) >> by
        k.signs = a.sign_bits + by


cdef void of_division(Known* k, Op op, const Node* a, const Node* divisor) noexcept nogil:
    """By what is not zero."""
    if op == Op.UDIV:
        at_most(k, largest(a) // divisor.known_one)
    elif op == Op.UREM:
        at_most(k, min(largest(a), largest(divisor) - 1))
    elif op == Op.SREM:
        k.signs = max(a.sign_bits, divisor.sign_bits)
    elif is_nonnegative(divisor):
        k.signs = a.sign_bits + bit_length(divisor.known_one) - 1


cdef void of_concat(Known* k, const Node* n) noexcept nogil:
    cdef uint32_t offset = 0, i
    for i in range(n.arity):
        k.zero |= arg(n, i).known_zero << offset
        k.one |= arg(n, i).known_one << offset
        offset += arg(n, i).bits
    top, below = arg(n, n.arity - 1), arg(n, max(n.arity, 2) - 2)
    k.signs = top.sign_bits
    if top.op == Op.ASHR and arg(top, 0) == below and is_const(arg(top, 1), below.bits - 1):
        k.signs = top.bits + below.sign_bits  # It is a sign extension, legalized.


cdef void of_leaf(Known* k, const Dag* dag, const Node* n) noexcept nogil:
    cdef uint32_t size = LARGEST_WORKGROUP
    if n.op == Op.INPUT and n.imm >= Input.WORKITEM_X:
        if dag.kernel != NULL and dag.module.is_read:
            size = dag.kernel.attributes.required_size[n.imm - Input.WORKITEM_X]
            size = size or dag.kernel.attributes.max_workgroup_size or LARGEST_WORKGROUP
        at_most(k, size - 1)
    elif n.op == Op.INPUT and n.imm in (Input.DISPATCH_PTR, Input.KERNARG_PTR):
        k.zero = LAUNCH_DATA_ALIGNMENT - 1
    elif n.op == Op.FRAME and n.imm < dag.frame.size:
        k.zero = max(dag.frame.items[n.imm].alignment, 1U) - 1
        at_most(k, dag.target.scratch_limit)
    elif n.op == Op.STACK_ARGUMENTS:
        at_most(k, dag.target.scratch_limit)


cdef void of_load(Known* k, const Node* n) noexcept nogil:
    if n.access.flags & SIGN_EXTENDS:
        k.signs = n.bits + 1 - 8 * n.access.size
    elif n.access.size:
        k.zero = ~ones(8 * n.access.size)


cdef void of_resizing(Known* k, const Node* n, const Node* a) noexcept nogil:
    if a.bits > 64:
        return
    if n.op == Op.EXTRACT:
        k.zero, k.one = a.known_zero >> bit_offset(n), a.known_one >> bit_offset(n)
        k.signs = a.sign_bits - <int>(a.bits - bit_offset(n) - n.bits)
    elif n.op == Op.SEXT or n.op == Op.INT_TO_PTR:
        k.zero, k.one = signed_value(a.known_zero, a.bits), signed_value(a.known_one, a.bits)
        k.signs = a.sign_bits + n.bits - a.bits
    else:
        k.zero, k.one = a.known_zero | (~ones(a.bits) if n.op == Op.ZEXT else 0), a.known_one


cdef void of_unary(Known* k, const Node* n, const Node* a) noexcept nogil:
    cdef Op op = n.op
    if op == Op.DYNAMIC_ALLOCA:  # no stack is that deep, so offsets can be folded
        k.zero = 1ULL << 31
    elif op == Op.CTPOP or op == Op.CTLZ or op == Op.CTTZ:
        at_most(k, a.bits)
    elif op == Op.ABS:
        at_most(k, 1ULL << significant_bits(a) - 1)
    elif op == Op.READFIRSTLANE:
        in_both(k, a, a)


cdef void of_binary(Known* k, const Node* n, const Node* a, const Node* b) noexcept nogil:
    cdef Op op = n.op
    if op == Op.SUB:
        k.zero = ones(min(low_zeros(a), low_zeros(b)))
        k.signs = min(a.sign_bits, b.sign_bits) - 1
        if a.known_one >= largest(b):
            at_most(k, largest(a))
    elif op == Op.MUL or op == Op.MUL_U24:
        if op == Op.MUL or max(active_bits(a), active_bits(b)) <= 24:
            of_product(k, a, b, n.bits)
    elif op == Op.MULHU:
        k.zero = ~ones(max(active_bits(a) + active_bits(b), <uint32_t>n.bits) - n.bits)
    elif op == Op.AND:
        in_both(k, a, b)
        k.zero = a.known_zero | b.known_zero
    elif op == Op.OR:
        in_both(k, a, b)
        k.one = a.known_one | b.known_one
    elif op == Op.XOR:
        in_both(k, a, b)
        k.zero, k.one = k.zero | k.one, a.known_zero & b.known_one | a.known_one & b.known_zero
    elif op in (Op.UDIV, Op.SDIV, Op.UREM, Op.SREM):
        if b.known_one:
            of_division(k, op, a, b)
    elif op == Op.UMIN or op == Op.UMAX or op == Op.SMIN or op == Op.SMAX:
        in_both(k, a, b)
        if op == Op.UMIN:
            at_most(k, min(largest(a), largest(b)))
        elif op == Op.SMAX and (is_nonnegative(a) or is_nonnegative(b)):
            at_most(k, ones(n.bits - 1))
    elif op == Op.MBCNT_LO or op == Op.MBCNT_HI:
        if active_bits(b) < 32:
            at_most(k, largest(b) + 32)


cdef void of_perm(Known* k, const Node* high, const Node* low, uint64_t picks) noexcept nogil:
    cdef uint64_t zero = high.known_zero << 32 | low.known_zero
    cdef uint32_t pick, i
    for i in range(4):
        pick = picks >> 8 * i & 0xFF
        if pick < 8 or pick == PERM_ZERO_BYTE:
            k.zero |= (zero >> 8 * pick & 0xFF if pick < 8 else 0xFFULL) << 8 * i


cdef void of_ternary(Known* k, const Node* n, const Node* a, const Node* b) noexcept nogil:
    cdef const Node* c = arg(n, 2)
    if n.op == Op.SELECT:
        in_both(k, b, c)
    elif n.op == Op.UBFE and b.op == Op.CONST and c.op == Op.CONST:
        k.zero = ~(largest(a) >> b.imm % 32 & ones(c.imm % 32))
    elif n.op == Op.SBFE and c.op == Op.CONST and c.imm % 32:
        k.signs = 33 - c.imm % 32
    elif n.op == Op.PERM and c.op == Op.CONST:
        of_perm(k, a, b, c.imm)
    elif n.op == Op.MAD_U64:
        k.zero = ones(min(low_zeros(a) + low_zeros(b), low_zeros(c)))
        if largest(a) * largest(b) <= ones(64) - largest(c):
            at_most(k, largest(a) * largest(b) + largest(c))


cdef void of_phi(Known* k, const Node* n) noexcept nogil:
    cdef uint32_t i
    k.zero, k.one, k.signs = ~0ULL, ~0ULL, n.bits
    for i in range(n.arity):
        k.zero &= arg(n, i).known_zero
        k.one &= arg(n, i).known_one
        k.signs = min(k.signs, arg(n, i).sign_bits)


cdef inline void infer(Known* k, const Dag* dag, const Node* n) noexcept nogil:
    """The operations that addresses are made of come first."""
    cdef Op op = n.op
    if op == Op.CONST:
        k.zero, k.one = ~n.imm, n.imm
    elif op == Op.ADD or op == Op.PTR_ADD:
        of_sum(k, arg(n, 0), arg(n, 1))
    elif op == Op.SHL or op == Op.LSHR or op == Op.ASHR:
        of_shift(k, op, arg(n, 0), arg(n, 1))
    elif op in (Op.EXTRACT, Op.ANYEXT, Op.ZEXT, Op.INT_TO_PTR, Op.SEXT):
        of_resizing(k, n, arg(n, 0))
    elif op == Op.LOAD:
        of_load(k, n)
    elif op == Op.CONCAT:
        of_concat(k, n)
    elif op == Op.PHI:
        if n.arity and n.arity == n.block.preds.size:
            of_phi(k, n)
    elif n.arity == 2:
        of_binary(k, n, arg(n, 0), arg(n, 1))
    elif n.arity == 3:
        of_ternary(k, n, arg(n, 0), arg(n, 1))
    elif n.arity == 1:
        of_unary(k, n, arg(n, 0))
    elif n.arity == 0:
        of_leaf(k, dag, n)


cdef bint learn_bits(const Dag* dag, Node* n) noexcept nogil:
    cdef Known k = Known(0, 0, 1)
    if not 0 < n.bits <= 64 or has_trait(n.op, OP_FLOAT):
        return False
    infer(&k, dag, n)
    cdef uint32_t spare = 64 - n.bits
    cdef uint64_t zero = (k.zero | n.known_zero) & ~0ULL >> spare
    cdef uint64_t one = (k.one | n.known_one) & ~0ULL >> spare & ~zero
    cdef int equal = leading_zeros(~(max(zero, one) << spare))
    cdef int signs = min(max(k.signs, equal, n.sign_bits), n.bits)
    cdef uint64_t learned = zero ^ n.known_zero | one ^ n.known_one | signs ^ n.sign_bits
    n.known_zero, n.known_one, n.sign_bits = zero, one, signs
    return learned != 0
