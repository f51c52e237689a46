"""An instruction adds a constant to its address for free, and accesses with one base can be
compared.

As LLVM's SeparateConstOffsetFromGEP does, this pulls the constants out of each address through
sums, products and extensions:

    p + 4 * sext(i + 1)     becomes     (p + 4 * sext i) + 4, if i + 1 cannot wrap

The combiner moves a constant outwards only where nothing else uses the sum. This goes through
shared sums too, such as the `i + 1` of an unrolled loop, which several addresses have in common.
"""
from libc.stdint cimport int64_t, uint32_t, uint64_t

from gcnback._core.dag.builder cimport binary, constant, convert, make2, set_arg
from gcnback._core.dag.known_bits cimport are_disjoint, is_nonnegative, significant_bits
from gcnback._core.dag.node cimport NSW, Node, Op, arg, derive_from
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport bit_length, signed_value

cdef enum:
    DEEPEST = 10
    EXACT_BITS = 32  # No exact sum is wider, so its constants cannot overflow 64 bits.

# A value is rest + offset: modulo its width or, if it is split exactly, as signed numbers.
cdef struct Split:
    Node* rest
    int64_t offset

cdef struct Splitter:
    Dag* dag
    Vec[Split] known
    uint32_t* number  # It counts from 1 in `known`. Its index is 2 * id, plus 1 if exact.


cdef int separate_offsets(Dag* dag) noexcept nogil:
    cdef Splitter* splitter = dag.arena.make[Splitter]()
    cdef int count = 0
    splitter.dag = dag
    splitter.number = dag.arena.make[uint32_t](2 * dag.node_count)
    for block in dag.blocks:
        for n in block.body:
            if n.op in (Op.LOAD, Op.STORE):
                count += separate(splitter, n)
    return count


cdef bint separate(Splitter* splitter, Node* access) noexcept nogil:
    dag, address = splitter.dag, arg(access, 0)
    derive_from(dag, address)
    parts = split(splitter, address, False, 0)
    if parts.rest == address or address.op == Op.PTR_ADD and parts.rest == arg(address, 0):
        return False
    offset = constant(dag, address.bits, parts.offset)
    set_arg(dag, access, 0, binary(dag, Op.PTR_ADD, parts.rest, offset))
    return True


cdef Split split(Splitter* splitter, Node* n, bint exactly, uint32_t depth) noexcept nogil:
    number = &splitter.number[2 * n.id + exactly]
    if number[0]:
        return splitter.known[number[0] - 1]
    cdef Split parts = Split(n, 0)
    if depth == DEEPEST or n.bits > (EXACT_BITS if exactly else 64):
        return parts
    if n.op in (Op.ADD, Op.PTR_ADD) or n.op == Op.OR and adds_constant(n):
        parts = split_sum(splitter, n, exactly, depth + 1)
    elif n.op == Op.XOR and arg(n, 1).op == Op.CONST and is_nonnegative(n):
        parts = split_flips(splitter.dag, n)
    elif n.op in (Op.MUL, Op.SHL) and arg(n, 1).op == Op.CONST:
        parts = split_product(splitter, n, exactly, depth + 1)
    elif n.op == Op.SEXT or n.op == Op.ZEXT and is_nonnegative(arg(n, 0)):
        parts = split_extension(splitter, n, depth + 1)
    elif n.op == Op.INT_TO_PTR and not exactly:
        parts = split(splitter, arg(n, 0), False, depth + 1)
        parts.rest = convert(splitter.dag, Op.INT_TO_PTR, n.bits, parts.rest)
    else:
        return parts
    splitter.known.push(splitter.dag.arena, parts)
    number[0] = splitter.known.size
    return parts


cdef inline bint adds_constant(const Node* n) noexcept nogil:
    return arg(n, 1).op == Op.CONST and are_disjoint(arg(n, 0), arg(n, 1))


cdef inline bint sum_fits(const Node* a, const Node* b) noexcept nogil:
    return max(significant_bits(a), significant_bits(b)) < a.bits


cdef Split split_sum(Splitter* splitter, Node* n, bint exactly, uint32_t depth) noexcept nogil:
    x, y = arg(n, 0), arg(n, 1)
    if exactly and not (n.op == Op.OR or n.flags & NSW or sum_fits(x, y)):
        return Split(n, 0)
    a = split(splitter, x, exactly, depth)
    if y.op == Op.CONST:
        return Split(a.rest, <uint64_t>a.offset + signed_value(y.imm, y.bits))
    b = split(splitter, y, exactly, depth)
    cdef int64_t offset = <uint64_t>a.offset + b.offset
    # Less than the old sum and more than one of its own terms, the new sum cannot wrap.
    cdef bint is_between = offset >= 0 and (is_nonnegative(a.rest) or is_nonnegative(b.rest))
    if a.rest == x and b.rest == y or exactly and not (is_between or sum_fits(a.rest, b.rest)):
        return Split(n, 0)
    return Split(make2(splitter.dag, n.op, n.bits, a.rest, b.rest, 0, NSW * exactly), offset)


cdef Split split_flips(Dag* dag, Node* n) noexcept nogil:
    """Flipping a bit that is surely clear adds it. Swizzled addresses then share their bases."""
    x, flips = arg(n, 0), arg(n, 1).imm
    if flips & x.known_zero == 0:
        return Split(n, 0)
    rest = binary(dag, Op.XOR, x, constant(dag, n.bits, flips & ~x.known_zero))
    return Split(rest, flips & x.known_zero)


cdef inline bint product_fits(const Node* a, int64_t factor) noexcept nogil:
    return significant_bits(a) + bit_length(factor - 1) <= a.bits


cdef Split split_product(Splitter* splitter, Node* n, bint exactly, uint32_t depth) noexcept nogil:
    x, y = arg(n, 0), arg(n, 1)
    cdef int64_t factor = signed_value(1ULL << y.imm % 64 if n.op == Op.SHL else y.imm, n.bits)
    if factor <= 0 or exactly and not (n.flags & NSW or product_fits(x, factor)):
        return Split(n, 0)
    a = split(splitter, x, exactly, depth)
    cdef bint is_between = a.offset >= 0 and is_nonnegative(a.rest)
    if a.rest == x or exactly and not (is_between or product_fits(a.rest, factor)):
        return Split(n, 0)
    rest = make2(splitter.dag, n.op, n.bits, a.rest, y, 0, NSW * exactly)
    return Split(rest, <uint64_t>a.offset * factor)


cdef Split split_extension(Splitter* splitter, Node* n, uint32_t depth) noexcept nogil:
    a = split(splitter, arg(n, 0), True, depth)
    if a.rest == arg(n, 0):
        return Split(n, 0)
    extension = n.op if is_nonnegative(a.rest) else Op.SEXT
    return Split(convert(splitter.dag, extension, n.bits, a.rest), a.offset)
