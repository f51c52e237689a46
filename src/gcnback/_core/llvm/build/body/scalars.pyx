"""The builder does the work of a type legalizer: it scalarizes every vector as it arrives, and
promotes bfloat arithmetic to float. The DAG therefore has widths, but no types.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport (
    binary, concat, constant, convert, extract, icmp, make, make2, resize, select, unary, undef,
)
from gcnback._core.dag.immediates cimport cast_between
from gcnback._core.dag.node cimport (
    LT, NOALIAS, OP_FLOAT, ORDERED, SIGNED, UNORDERED, Node, NodePointer, Op, has_trait,
)
from gcnback._core.dag.rounding cimport fenced, make_in_mode, off_false_tie
from gcnback._core.llvm.build.state cimport (
    Builder, Kind, Type, Value, is_aggregate, is_float, is_integer, is_pointer, lanes_of,
)
from gcnback._core.llvm.build.types cimport count_parts, new_parts, pointer_type, spell
from gcnback._core.llvm.build.vocabulary cimport FAST_MATH, Cast, cast_text
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    F32_PRECISION = 24


cdef Node* gather(Builder* b, Node** parts, uint32_t offset, uint32_t bits) noexcept nogil:
    cdef uint32_t width = parts[0].bits, left = bits, i, taken
    if offset >= width:
        parts += offset // width
        offset %= width
    if offset + bits <= width:
        return parts[0] if bits == width else extract(b.dag, parts[0], offset, bits)
    cdef uint32_t count = (offset + bits + width - 1) // width
    cdef Node** pieces = b.arena.make[NodePointer](count)
    for i in range(count):
        taken = min(left, width - offset)
        pieces[i] = extract(b.dag, parts[i], offset, taken)
        left, offset = left - taken, 0
    return make(b.dag, Op.CONCAT, bits, count, pieces, 0, 0)


cdef void scatter(Builder* b, Node** parts, const Type* type, Node** out) noexcept nogil:
    cdef uint32_t bits = type.scalar.bits, i
    for i in range(type.parts):
        out[i] = gather(b, parts, i * bits, bits) if parts[0].bits != bits else parts[i]


cdef Node* rounded(
    Builder* b, Op op, uint32_t bits, uint32_t arity, Node** args, uint32_t flags
) noexcept nogil:
    if b.program.changes_float_mode and may_round(op):
        return make_in_mode(b.dag, b.block, op, bits, arity, args, flags)
    return make(b.dag, op, bits, arity, args, 0, flags)


cdef Node* kept_in_place(Builder* b, Node* n) noexcept nogil:
    return fenced(b.dag, b.block, n) if b.program.changes_float_mode else n


cdef inline bint may_round(Op op) noexcept nogil:
    return has_trait(op, OP_FLOAT) or op in (Op.SITOFP, Op.UITOFP, Op.DIV_FMAS, Op.DIV_FIXUP)


cdef Node* widened(Builder* b, const Type* scalar, Node* n) noexcept nogil:
    return concat(b.dag, constant(b.dag, 16, 0), n) if scalar.kind == Kind.BFLOAT else n


cdef Node* narrowed(Builder* b, const Type* scalar, Node* n) noexcept nogil:
    return rounded(b, Op.TO_BFLOAT, 16, 1, &n, 0) if scalar.kind == Kind.BFLOAT else n


cdef Node* compute(
    Builder* b, Op op, const Type* scalar, uint32_t arity, Node** args, uint32_t flags
) noexcept nogil:
    cdef uint32_t i
    if op in (Op.FNEG, Op.FABS, Op.COPYSIGN):
        flags = 0
    elif scalar.kind == Kind.BFLOAT:
        for i in range(1 if op == Op.LDEXP else arity):
            args[i] = widened(b, scalar, args[i])
        single = rounded(b, op, 32, arity, args, flags)
        return narrowed(b, scalar, off_false_tie(b.dag, single, args) if op == Op.FMA else single)
    return rounded(b, op, scalar.bits, arity, args, flags)


cdef Node* compute2(
    Builder* b, Op op, const Type* scalar, Node* x, Node* y, uint32_t flags
) noexcept nogil:
    cdef Node* args[2]
    args[0], args[1] = x, y
    return compute(b, op, scalar, 2, args, flags)


cdef Node* compare(
    Builder* b, const Type* scalar, uint32_t predicate, Node* x, Node* y, uint32_t flags
) noexcept nogil:
    if not is_float(scalar):
        return icmp(b.dag, predicate, x, y)
    if predicate == 0 or predicate == ORDERED | UNORDERED:
        return constant(b.dag, 1, predicate != 0)
    x = widened(b, scalar, x)
    return make2(b.dag, Op.FCMP, 1, x, widened(b, scalar, y), predicate, flags)


# Casts

cdef bint is_global_memory(uint32_t space) noexcept nogil:
    return space in (Space.GLOBAL, Space.CONSTANT, Space.CONSTANT32)


cdef bint is_within_flat(uint32_t space) noexcept nogil:
    return is_global_memory(space) or space == Space.LDS or space == Space.PRIVATE


cdef Node* full_address(Builder* b, Node* low) noexcept nogil:
    cdef uint32_t high = b.function.attributes.high_address if b.function != NULL else 0
    return concat(b.dag, low, constant(b.dag, 32, high))


cdef inline uint64_t null_of(uint32_t space) noexcept nogil:
    """Address 0 is a real place in LDS and in scratch, so the flat null stands for all ones."""
    return 0xFFFFFFFFU if space == Space.LDS or space == Space.PRIVATE else 0


cdef Node* cast_space(Builder* b, Node* pointer, uint32_t source, uint32_t to) noexcept nogil:
    source, to = memory_of(source), memory_of(to)
    if source == to:
        return pointer
    if source == Space.BUFFER_RESOURCE and to == Space.BUFFER_FAT:
        return concat(b.dag, constant(b.dag, 32, 0), pointer)
    if max(source, to) >= Space.BUFFER_FAT:
        unsupported(b.dag.position, b.arena.format(
            "an addrspacecast from address space %u to %u is not supported", source, to
        ))
    if not (
        source == Space.FLAT and is_within_flat(to) or to == Space.FLAT and is_within_flat(source)
        or is_global_memory(source) and is_global_memory(to)
    ):
        return undef(b.dag, pointer_type(b, to).bits)  # The two share no address, so it is poison.
    if source == Space.CONSTANT32:
        return cast_space(b, full_address(b, pointer), Space.CONSTANT, to)
    if to == Space.CONSTANT32:
        return extract(b.dag, pointer, 0, 32)
    if b.in_initializer and pointer.op == Op.CONST and pointer.imm == null_of(source):
        return constant(b.dag, pointer_type(b, to).bits, null_of(to))
    spaces = cast_between(source, to)
    return make(b.dag, Op.SPACE_CAST, pointer_type(b, to).bits, 1, &pointer, spaces, 0)


cdef Node* rounded_to_odd(Builder* b, Node* n) noexcept nogil:
    """Keeps the bits that a float holds, and sets the last of them if any below it was set."""
    dag = b.dag
    spare = constant(dag, 32, n.bits - F32_PRECISION)
    zeros = resize(dag, Op.ZEXT, 32, unary(dag, Op.CTLZ, n))
    dropped = binary(dag, Op.USUBSAT, spare, zeros)
    one = constant(dag, n.bits, 1)
    below = binary(dag, Op.SUB, binary(dag, Op.SHL, one, dropped), one)
    sticky = binary(dag, Op.OR, n, binary(dag, Op.ADD, binary(dag, Op.AND, n, below), below))
    return binary(dag, Op.XOR, sticky, binary(dag, Op.AND, sticky, below))


cdef Node* integer_to_bfloat(Builder* b, Op op, Node* n) noexcept nogil:
    """It goes by way of a float, which must not round to nearest as well."""
    dag = b.dag
    if n.bits <= F32_PRECISION:
        single = convert(dag, op, 32, n)
    elif op == Op.UITOFP:
        single = convert(dag, op, 32, rounded_to_odd(b, n))
    else:
        single = convert(dag, Op.UITOFP, 32, rounded_to_odd(b, unary(dag, Op.ABS, n)))
        is_negative = icmp(dag, SIGNED | LT, n, constant(dag, n.bits, 0))
        single = select(dag, is_negative, unary(dag, Op.FNEG, single), single)
    return rounded(b, Op.TO_BFLOAT, 16, 1, &single, 0)


cdef Node* cast_scalar(
    Builder* b, Cast kind, Node* n, const Type* source, const Type* to, uint32_t flags
) noexcept nogil:
    cdef Op op
    if kind == Cast.SEXT:
        return convert(b.dag, Op.SEXT, to.bits, n)
    elif kind == Cast.ADDRSPACECAST:
        return cast_space(b, n, source.space, to.space)
    elif kind == Cast.FPEXT:
        n = widened(b, source, n)
        return n if n.bits == to.bits else make(b.dag, Op.FPEXT, to.bits, 1, &n, 0, flags)
    elif kind == Cast.FPTRUNC:
        op = Op.TO_BFLOAT if to.kind == Kind.BFLOAT else Op.FPTRUNC
        return rounded(b, op, to.bits, 1, &n, flags)
    elif kind == Cast.FPTOSI or kind == Cast.FPTOUI:
        op = Op.FPTOSI if kind == Cast.FPTOSI else Op.FPTOUI
        return convert(b.dag, op, to.bits, widened(b, source, n))
    elif kind == Cast.SITOFP or kind == Cast.UITOFP:
        op = Op.SITOFP if kind == Cast.SITOFP else Op.UITOFP
        if to.kind == Kind.BFLOAT:
            return integer_to_bfloat(b, op, n)
        return rounded(b, op, to.bits, 1, &n, 0)
    n = resize(b.dag, Op.ZEXT, to.bits, n)
    if kind == Cast.INTTOPTR and may_have_provenance(n):
        return unary(b.dag, Op.INT_TO_PTR, n)
    return n


cdef inline bint may_have_provenance(const Node* n) noexcept nogil:
    """Whether alias analysis might come to take it for a pointer into some object."""
    if n.op == Op.ARGUMENT:
        return n.flags & NOALIAS != 0
    return n.bits <= 64 and n.op not in (Op.CONST, Op.UNDEF)


cdef bint can_cast(Cast kind, const Type* source, const Type* to) noexcept nogil:
    cdef uint32_t before = source.scalar.bits, after = to.scalar.bits
    if kind == Cast.BITCAST:
        if is_aggregate(source) or is_aggregate(to):
            return False
        if is_pointer(source) or is_pointer(to):
            return source.scalar == to.scalar and source.parts == to.parts
        return source.parts * before == to.parts * after
    if lanes_of(source) != lanes_of(to):
        return False
    if kind == Cast.TRUNC:
        return is_integer(source) and is_integer(to) and after < before
    elif kind == Cast.ZEXT or kind == Cast.SEXT:
        return is_integer(source) and is_integer(to) and after > before
    elif kind == Cast.FPTRUNC:
        return is_float(source) and is_float(to) and after < before
    elif kind == Cast.FPEXT:
        return is_float(source) and is_float(to) and after > before
    elif kind == Cast.FPTOSI or kind == Cast.FPTOUI:
        return is_float(source) and is_integer(to)
    elif kind == Cast.SITOFP or kind == Cast.UITOFP:
        return is_integer(source) and is_float(to)
    elif kind == Cast.INTTOPTR:
        return is_integer(source) and is_pointer(to)
    elif kind == Cast.ADDRSPACECAST:
        return is_pointer(source) and is_pointer(to) and source.scalar != to.scalar
    elif kind == Cast.PTRTOADDR and before <= 64 and after != before:
        return False
    return is_pointer(source) and is_integer(to)


cdef Value build_cast(Builder* b, Cast kind, Value source, Type* to, uint32_t flags) noexcept nogil:
    cdef Node** parts = new_parts(b, to)
    cdef uint32_t i
    if not can_cast(kind, source.type, to):
        invalid(b.dag.position, b.arena.format(
            "'%s' cannot convert %s to %s", cast_text(kind), spell(b, source.type), spell(b, to)
        ))
    if kind == Cast.BITCAST:
        count_parts(b, source.type.parts)
        scatter(b, source.parts, to, parts)
        return Value(to, parts)
    flags &= FAST_MATH
    for i in range(to.parts):
        parts[i] = cast_scalar(b, kind, source.parts[i], source.type.scalar, to.scalar, flags)
    return Value(to, parts)


cdef Value build_constant_cast(
    Builder* b, Cast kind, Value source, Type* to, uint32_t flags
) noexcept nogil:
    cdef bint changes_float_mode = b.program.changes_float_mode
    b.program.changes_float_mode = False
    result = build_cast(b, kind, source, to, flags)
    b.program.changes_float_mode = changes_float_mode
    return result
