"""Schoolbook arithmetic on dwords (Knuth, The Art of Computer Programming, section 4.3.1). Sums are
chains of carries, and products are rows of 32 x 32 + 64 bit multiply-adds.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport (
    binary, concat, constant, convert, extract, icmp, make2, make3, select, unary,
)
from gcnback._core.dag.legalize.parts cimport dword, dwords, joined
from gcnback._core.dag.node cimport EQ, NE, NodePointer, Op, arg, is_const


cdef Node* carry_chain(Dag* dag, Node* n) noexcept nogil:
    cdef bint adds = n.op in (Op.ADD, Op.ADDC, Op.CARRY, Op.CARRY3)
    cdef Node** parts = dwords(dag, arg(n, 0))
    cdef Node* carry = arg(n, 2) if n.arity == 3 else constant(dag, 1, 0)
    cdef uint32_t i
    for i in range(arg(n, 0).bits // 32):
        a, b = parts[i], dword(dag, arg(n, 1), i)
        if not is_const(carry, 0):
            parts[i] = make3(dag, Op.ADDC if adds else Op.SUBC, 32, a, b, carry, 0)
            carry = make3(dag, Op.CARRY3 if adds else Op.BORROW3, 1, a, b, carry, 0)
            continue
        parts[i] = binary(dag, Op.ADD if adds else Op.SUB, a, b)
        if not is_const(b, 0) and not (adds and is_const(a, 0)):
            carry = make2(dag, Op.CARRY if adds else Op.BORROW, 1, a, b, 0, 0)
    return carry if n.bits == 1 else joined(dag, parts, n.bits)


cdef Node* multiply_add(Dag* dag, Node* a, Node* b, Node* x, Node* y) noexcept nogil:
    """a * b + x + y, which always fits in 64 bits."""
    if is_const(x, 0):
        x, y = y, x
    zero = constant(dag, 32, 0)
    total = concat(dag, x, zero)
    if not is_const(a, 0) and not is_const(b, 0):
        total = make3(dag, Op.MAD_U64, 64, a, b, total, 0)
    return binary(dag, Op.ADD, total, concat(dag, y, zero))


cdef Node* long_product(Dag* dag, Node* n) noexcept nogil:
    cdef uint32_t count = n.bits // 32, i, k
    cdef uint32_t wanted = count if n.op == Op.MUL else 2 * count
    cdef Node** total = dag.arena.make[NodePointer](2 * count)
    a, b, zero = dwords(dag, arg(n, 0)), dwords(dag, arg(n, 1)), constant(dag, 32, 0)
    for i in range(2 * count):
        total[i] = zero
    for i in range(count):
        carry = zero
        for k in range(min(count, wanted - i)):
            if i + k == wanted - 1:  # nothing is carried out of the last dword
                carry = binary(dag, Op.ADD, binary(dag, Op.MUL, a[k], b[i]), carry)
                total[i + k] = binary(dag, Op.ADD, carry, total[i + k])
            else:
                step = multiply_add(dag, a[k], b[i], total[i + k], carry)
                total[i + k], carry = extract(dag, step, 0, 32), extract(dag, step, 32, 32)
        total[i + count] = carry
    return joined(dag, total + wanted - count, n.bits)


cdef Node* constant_shift(Dag* dag, Op op, Node* value, uint32_t amount) noexcept nogil:
    cdef uint32_t kept = value.bits - amount
    if op == Op.SHL:
        return concat(dag, constant(dag, amount, 0), extract(dag, value, 0, kept))
    extension = Op.SEXT if op == Op.ASHR else Op.ZEXT
    return convert(dag, extension, value.bits, extract(dag, value, amount, kept))


cdef Node* long_shift(Dag* dag, Node* n) noexcept nogil:
    """Moves whole dwords by each bit of the amount above the fifth, then funnels by the rest."""
    cdef uint32_t count = n.bits // 32, step = 1, i
    cdef bint left = n.op == Op.SHL
    amount, fill = arg(n, 1), constant(dag, 32, 0)
    if amount.op == Op.CONST:
        return constant_shift(dag, n.op, arg(n, 0), min(amount.imm, n.bits - 1ULL))
    parts = dwords(dag, arg(n, 0))
    if n.op == Op.ASHR:
        fill = binary(dag, Op.ASHR, parts[count - 1], constant(dag, 32, 31))
    if left:  # so that bits always come from the next part
        reverse(parts, count)
    while step < count:
        bit = binary(dag, Op.AND, amount, constant(dag, 32, 32 * step))
        moves = icmp(dag, NE, bit, constant(dag, 32, 0))
        for i in range(count):
            parts[i] = select(dag, moves, parts[i + step] if i + step < count else fill, parts[i])
        step *= 2
    for i in range(count - 1):
        high, low = parts[i + (not left)], parts[i + left]
        parts[i] = make3(dag, Op.FSHL if left else Op.FSHR, 32, high, low, amount, 0)
    parts[count - 1] = binary(dag, n.op, parts[count - 1], amount)
    if left:
        reverse(parts, count)
    return joined(dag, parts, n.bits)


cdef void reverse(Node** parts, uint32_t count) noexcept nogil:
    cdef uint32_t i
    for i in range(count // 2):
        parts[i], parts[count - 1 - i] = parts[count - 1 - i], parts[i]


cdef Node* long_count(Dag* dag, Node* n) noexcept nogil:
    cdef uint32_t count = n.bits // 32, i
    parts = dwords(dag, arg(n, 0))
    if n.op == Op.CTTZ:  # so that the last part is where counting starts
        reverse(parts, count)
    total = unary(dag, n.op, parts[0])
    for i in range(1, count):
        own = unary(dag, n.op, parts[i])
        if n.op == Op.CTPOP:
            total = binary(dag, Op.ADD, total, own)
        else:
            is_empty = icmp(dag, EQ, parts[i], constant(dag, 32, 0))
            total = select(dag, is_empty, binary(dag, Op.ADD, total, constant(dag, 32, 32)), own)
    return convert(dag, Op.ZEXT, n.bits, total)


cdef Node* long_reverse(Dag* dag, Node* n) noexcept nogil:
    cdef uint32_t i
    parts = dwords(dag, arg(n, 0))
    reverse(parts, n.bits // 32)
    for i in range(n.bits // 32):
        parts[i] = unary(dag, n.op, parts[i])
    return joined(dag, parts, n.bits)


cdef Node* difference(Dag* dag, Node* a, Node* b) noexcept nogil:
    cdef uint32_t i
    total = constant(dag, 32, 0)
    for i in range(a.bits // 32):
        total = binary(dag, Op.OR, total, binary(dag, Op.XOR, dword(dag, a, i), dword(dag, b, i)))
    return total
