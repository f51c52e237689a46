from gcnback._core.dag.builder cimport (
    binary, concat, constant, convert, extract, icmp, make, make2, resize, select, unary,
)
from gcnback._core.dag.node cimport LT, ORDERED, SIGNED, UNORDERED, NodePointer
from gcnback._core.llvm.build.state cimport (
    Kind, is_aggregate, is_float, is_integer, is_pointer, lanes_of,
)
from gcnback._core.llvm.build.types cimport count_parts, new_parts, pointer_type, spell
from gcnback._core.llvm.text.lexer cimport spelling
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    F32_PRECISION = 24


cdef Node* gather(Reader* r, Node** parts, uint32_t offset, uint32_t bits) noexcept nogil:
    cdef uint32_t width = parts[0].bits, left = bits, i, taken
    if offset >= width:
        parts += offset // width
        offset %= width
    if offset + bits <= width:
        return parts[0] if bits == width else extract(r.dag, parts[0], offset, bits)
    cdef uint32_t count = (offset + bits + width - 1) // width
    cdef Node** pieces = r.arena.make[NodePointer](count)
    for i in range(count):
        taken = min(left, width - offset)
        pieces[i] = extract(r.dag, parts[i], offset, taken)
        left, offset = left - taken, 0
    return make(r.dag, Op.CONCAT, bits, count, pieces, 0, 0)


cdef void scatter(Reader* r, Node** parts, const Type* type, Node** out) noexcept nogil:
    cdef uint32_t bits = type.scalar.bits, i
    for i in range(type.parts):
        out[i] = gather(r, parts, i * bits, bits) if parts[0].bits != bits else parts[i]


cdef Node* widened(Reader* r, const Type* scalar, Node* n) noexcept nogil:
    return concat(r.dag, constant(r.dag, 16, 0), n) if scalar.kind == Kind.BFLOAT else n


cdef Node* narrowed(Reader* r, const Type* scalar, Node* n) noexcept nogil:
    return convert(r.dag, Op.TO_BFLOAT, 16, n) if scalar.kind == Kind.BFLOAT else n


cdef Node* compute(
    Reader* r, Op op, const Type* scalar, uint32_t arity, Node** args, uint32_t flags
) noexcept nogil:
    cdef uint32_t i
    if op in (Op.SHL, Op.LSHR, Op.ASHR):
        args[1] = resize(r.dag, Op.ZEXT, 32, args[1])
    elif op in (Op.FNEG, Op.FABS, Op.COPYSIGN):
        flags = 0
    elif scalar.kind == Kind.BFLOAT:
        for i in range(1 if op == Op.LDEXP else arity):
            args[i] = widened(r, scalar, args[i])
        return narrowed(r, scalar, make(r.dag, op, 32, arity, args, 0, flags))
    return make(r.dag, op, scalar.bits, arity, args, 0, flags)


cdef Node* compute2(
    Reader* r, Op op, const Type* scalar, Node* a, Node* b, uint32_t flags
) noexcept nogil:
    cdef Node* args[2]
    args[0], args[1] = a, b
    return compute(r, op, scalar, 2, args, flags)


cdef Node* compare(
    Reader* r, const Type* scalar, uint32_t predicate, Node* a, Node* b, uint32_t flags
) noexcept nogil:
    if not is_float(scalar):
        return icmp(r.dag, predicate, a, b)
    if predicate == 0 or predicate == ORDERED | UNORDERED:
        return constant(r.dag, 1, predicate != 0)
    a = widened(r, scalar, a)
    return make2(r.dag, Op.FCMP, 1, a, widened(r, scalar, b), predicate, flags)


# Casts

cdef bint is_global_memory(uint32_t space) noexcept nogil:
    return space in (Space.GLOBAL, Space.CONSTANT, Space.CONSTANT32)


cdef bint is_within_flat(uint32_t space) noexcept nogil:
    return is_global_memory(space) or space == Space.LDS or space == Space.PRIVATE


cdef Node* full_address(Reader* r, Node* low) noexcept nogil:
    cdef uint32_t high = r.function.attributes.high_address if r.function != NULL else 0
    return concat(r.dag, low, constant(r.dag, 32, high))


cdef Node* cast_space(Reader* r, Node* pointer, uint32_t source, uint32_t to) noexcept nogil:
    if source == to:
        return pointer
    if source == Space.BUFFER_RESOURCE and to == Space.BUFFER_FAT:
        return concat(r.dag, constant(r.dag, 32, 0), pointer)
    if not (
        source == Space.FLAT and is_within_flat(to) or to == Space.FLAT and is_within_flat(source)
        or is_global_memory(source) and is_global_memory(to)
    ):
        unsupported(r.dag.position, r.arena.format(
            "an addrspacecast from address space %u to %u is not supported", source, to
        ))
    if source == Space.CONSTANT32:
        return cast_space(r, full_address(r, pointer), Space.CONSTANT, to)
    if to == Space.CONSTANT32:
        return extract(r.dag, pointer, 0, 32)
    return make(r.dag, Op.SPACE_CAST, pointer_type(r, to).bits, 1, &pointer, source | to << 8, 0)


cdef Node* rounded_to_odd(Reader* r, Node* n) noexcept nogil:
    """Keeps the bits that a float holds, and sets the last of them if any below it was set."""
    dag = r.dag
    spare = constant(dag, 32, n.bits - F32_PRECISION)
    zeros = resize(dag, Op.ZEXT, 32, unary(dag, Op.CTLZ, n))
    dropped = binary(dag, Op.USUBSAT, spare, zeros)
    one = constant(dag, n.bits, 1)
    below = binary(dag, Op.SUB, binary(dag, Op.SHL, one, dropped), one)
    sticky = binary(dag, Op.OR, n, binary(dag, Op.ADD, binary(dag, Op.AND, n, below), below))
    return binary(dag, Op.XOR, sticky, binary(dag, Op.AND, sticky, below))


cdef Node* integer_to_bfloat(Reader* r, Op op, Node* n) noexcept nogil:
    """By way of a float, which must not round to nearest as well."""
    dag = r.dag
    if n.bits <= F32_PRECISION:
        single = convert(dag, op, 32, n)
    elif op == Op.UITOFP:
        single = convert(dag, op, 32, rounded_to_odd(r, n))
    else:
        single = convert(dag, Op.UITOFP, 32, rounded_to_odd(r, unary(dag, Op.ABS, n)))
        is_negative = icmp(dag, SIGNED | LT, n, constant(dag, n.bits, 0))
        single = select(dag, is_negative, unary(dag, Op.FNEG, single), single)
    return convert(dag, Op.TO_BFLOAT, 16, single)


cdef Node* cast_scalar(
    Reader* r, Token kind, Node* n, const Type* source, const Type* to, uint32_t flags
) noexcept nogil:
    cdef Op op
    if kind == Token.SEXT:
        return convert(r.dag, Op.SEXT, to.bits, n)
    elif kind == Token.ADDRSPACECAST:
        return cast_space(r, n, source.space, to.space)
    elif kind == Token.FPEXT:
        n = widened(r, source, n)
        return n if n.bits == to.bits else make(r.dag, Op.FPEXT, to.bits, 1, &n, 0, flags)
    elif kind == Token.FPTRUNC:
        op = Op.TO_BFLOAT if to.kind == Kind.BFLOAT else Op.FPTRUNC
        return make(r.dag, op, to.bits, 1, &n, 0, flags)
    elif kind == Token.FPTOSI or kind == Token.FPTOUI:
        op = Op.FPTOSI if kind == Token.FPTOSI else Op.FPTOUI
        return convert(r.dag, op, to.bits, widened(r, source, n))
    elif kind == Token.SITOFP or kind == Token.UITOFP:
        op = Op.SITOFP if kind == Token.SITOFP else Op.UITOFP
        if to.kind == Kind.BFLOAT:
            return integer_to_bfloat(r, op, n)
        return convert(r.dag, op, to.bits, n)
    return resize(r.dag, Op.ZEXT, to.bits, n)


cdef bint can_cast(Token kind, const Type* source, const Type* to) noexcept nogil:
    cdef uint32_t before = source.scalar.bits, after = to.scalar.bits
    if kind == Token.BITCAST:
        if is_aggregate(source) or is_aggregate(to):
            return False
        if is_pointer(source) or is_pointer(to):
            return source.scalar == to.scalar and source.parts == to.parts
        return source.parts * before == to.parts * after
    if lanes_of(source) != lanes_of(to):
        return False
    if kind == Token.TRUNC:
        return is_integer(source) and is_integer(to) and after < before
    elif kind == Token.ZEXT or kind == Token.SEXT:
        return is_integer(source) and is_integer(to) and after > before
    elif kind == Token.FPTRUNC:
        return is_float(source) and is_float(to) and after < before
    elif kind == Token.FPEXT:
        return is_float(source) and is_float(to) and after > before
    elif kind == Token.FPTOSI or kind == Token.FPTOUI:
        return is_float(source) and is_integer(to)
    elif kind == Token.SITOFP or kind == Token.UITOFP:
        return is_integer(source) and is_float(to)
    elif kind == Token.INTTOPTR:
        return is_integer(source) and is_pointer(to)
    elif kind == Token.ADDRSPACECAST:
        return is_pointer(source) and is_pointer(to) and source.scalar != to.scalar
    elif kind == Token.PTRTOADDR and before <= 64 and after != before:
        return False
    return is_pointer(source) and is_integer(to)


cdef Node** cast(Reader* r, Token kind, Value source, Type* to, uint32_t flags) noexcept nogil:
    cdef Node** parts = new_parts(r, to)
    cdef uint32_t i
    if not can_cast(kind, source.type, to):
        invalid(r.dag.position, r.arena.format(
            "'%s' cannot convert %s to %s", spelling(kind), spell(r, source.type), spell(r, to)
        ))
    if kind == Token.BITCAST:
        count_parts(r, source.type.parts)
        scatter(r, source.parts, to, parts)
        return parts
    for i in range(to.parts):
        parts[i] = cast_scalar(r, kind, source.parts[i], source.type.scalar, to.scalar, flags)
    return parts
