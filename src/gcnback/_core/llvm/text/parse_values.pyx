from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport INBOUNDS, NSW, NUW, Node, Op
from gcnback._core.llvm.build.body.addresses cimport build_element_pointer
from gcnback._core.llvm.build.body.arithmetic cimport (
    build_comparison, build_integer_op, build_select,
)
from gcnback._core.llvm.build.body.elements cimport (
    build_extractelement, build_insertelement, build_shufflevector,
)
from gcnback._core.llvm.build.body.locals cimport use_address, use_local
from gcnback._core.llvm.build.body.scalars cimport build_cast, build_constant_cast
from gcnback._core.llvm.build.constants cimport (
    check_constant, check_element, check_string, fill_blank, fill_element, fill_splat, fill_string,
    global_address, number_constant, wide_constant,
)
from gcnback._core.llvm.build.linkage cimport global_named
from gcnback._core.llvm.build.names cimport Name, starts_with
from gcnback._core.llvm.build.state cimport (
    Index, Kind, Symbol, Type, Value, is_float, is_scalar, shown,
)
from gcnback._core.llvm.build.types cimport count_parts, new_value, spell
from gcnback._core.llvm.build.vocabulary cimport (
    FAST_MATH, IS_DISJOINT, IS_EXACT, NOT_NEGATIVE, NO_SIGNED_WRAP, SAME_SIGN, Cast,
)
from gcnback._core.llvm.text.lexer cimport (
    accept, advance, expect, expected, refuse_foreign_word, skip_brackets, spelling,
)
from gcnback._core.llvm.text.literals cimport float_literal, wide_integer
from gcnback._core.llvm.text.parse_type cimport nest, read_data_type, read_type
from gcnback._core.llvm.text.state cimport Parser, here, local_named
from gcnback._core.llvm.text.tokens cimport (
    Token, as_float_predicate, as_foreign_constant, as_integer_op, as_integer_predicate,
    cast_of_token,
)
from gcnback._core.support.bits cimport ones
from gcnback._core.support.errors cimport invalid, unsupported


cdef Node** read_value(Parser* p, Type* type) noexcept nogil:
    if p.token != Token.LOCAL_NAME:
        return read_constant(p, type)
    local = local_named(p, &p.name)
    parts = use_local(p.b, local, type, here(p))
    advance(p)
    return parts


cdef Value read_address(Parser* p) noexcept nogil:
    type = read_type(p)
    if p.token != Token.LOCAL_NAME:
        return Value(type, read_constant(p, type))
    local = local_named(p, &p.name)
    pointer = use_address(p.b, local, type, here(p))
    advance(p)
    return pointer


cdef Symbol* named_global(Parser* p) noexcept nogil:
    symbol = global_named(p.b, &p.name)
    if symbol.type == NULL and p.b.source.is_cut_short and not starts_with(&p.name, "llvm."):
        invalid(here(p), p.arena.format(
            "'@%s' is not declared above this function, which has no closing '}'",
            shown(p.b, &p.name),
        ))
    return symbol


# Constants


cdef void not_a_value(Parser* p, const Type* type) noexcept nogil:
    if as_foreign_constant(p.token) >= 0:
        unsupported(here(p), p.arena.format(
            "'%s' is not supported as a constant expression", spelling(p.token)
        ))
    refuse_foreign_word(p)
    if p.token == Token.LOCAL_NAME:
        expected(p, "a constant")
    expected(p, p.arena.format("a value of type %s", spell(p.b, type)))


cdef Node* scalar_constant(Parser* p, Type* type) noexcept nogil:
    if p.token == Token.INTEGER and type.kind == Kind.INTEGER:
        if type.bits > 64:
            return wide_constant(p.b, type, wide_integer(p, type))
        return number_constant(p.b, type, p.number)
    if p.token == Token.FLOAT_LITERAL and is_scalar(type) and is_float(type):
        return number_constant(p.b, type, float_literal(p, type))
    if p.token in (Token.TRUE, Token.FALSE) and type == p.b.integers[1]:
        return number_constant(p.b, type, p.token == Token.TRUE)
    if p.token == Token.NULL_POINTER and type.kind == Kind.POINTER:
        return number_constant(p.b, type, 0)
    if p.token == Token.GLOBAL_NAME and (type.kind == Kind.POINTER or p.has_outline):
        return global_address(p.b, named_global(p), type, here(p))
    not_a_value(p, type)
    return NULL


cdef Node** read_constant(Parser* p, Type* type) noexcept nogil:
    value = new_value(p.b, type)
    if p.token in (
        Token.INTEGER, Token.FLOAT_LITERAL, Token.TRUE, Token.FALSE, Token.NULL_POINTER,
        Token.GLOBAL_NAME,
    ):
        value.parts[0] = scalar_constant(p, type)
        advance(p)
    elif p.token in (Token.POISON, Token.UNDEF, Token.ZEROINITIALIZER):
        fill_blank(p.b, value, p.token == Token.ZEROINITIALIZER)
        advance(p)
    else:
        nest(p)
        value = read_compound(p, value)
        p.nesting -= 1
    return value.parts


cdef Value read_compound(Parser* p, Value value) noexcept nogil:
    cdef uint32_t i
    type = value.type
    if p.token == Token.C:
        text = read_bytes(p, type)
        fill_string(p.b, value, &text)
    elif type.kind == Kind.VECTOR and accept(p, Token.SPLAT):
        expect(p, Token.OPEN_PAREN)
        fill_splat(value, read_constant(p, begin_element(p, type, 0))[0])
        expect(p, Token.CLOSE_PAREN)
    elif accept_elements(p, type):
        for i in range(type.count):
            member = begin_element(p, type, i)
            fill_element(value, i, Value(member, read_constant(p, member)))
        end_elements(p, type)
    else:
        return read_expression(p, type)
    return value


cdef bint accept_elements(Parser* p, const Type* type) noexcept nogil:
    if type.kind == Kind.ARRAY:
        return accept(p, Token.OPEN_BRACKET)
    if type.kind == Kind.VECTOR:
        return accept(p, Token.OPEN_ANGLE)
    if type.kind != Kind.STRUCT or type.is_packed and not accept(p, Token.OPEN_ANGLE):
        return False
    if type.is_packed and p.token != Token.OPEN_BRACE:
        expect(p, Token.OPEN_BRACE)
    return accept(p, Token.OPEN_BRACE)


cdef Type* begin_element(Parser* p, const Type* type, uint32_t index) noexcept nogil:
    if index and not accept(p, Token.COMMA):
        expected(p, p.arena.format("element %u of %s", index + 1, spell(p.b, type)))
    cdef uint32_t position = here(p)
    stated = read_type(p)
    check_element(p.b, type, index, stated, position)
    return stated


cdef void end_elements(Parser* p, const Type* type) noexcept nogil:
    if p.token == Token.COMMA:
        invalid(here(p), p.arena.format("too many elements for %s", spell(p.b, type)))
    if type.kind == Kind.ARRAY:
        expect(p, Token.CLOSE_BRACKET)
        return
    if type.kind == Kind.STRUCT:
        expect(p, Token.CLOSE_BRACE)
    if type.kind == Kind.VECTOR or type.is_packed:
        expect(p, Token.CLOSE_ANGLE)


cdef Name read_bytes(Parser* p, const Type* type) noexcept nogil:
    advance(p)
    cdef Name text = p.name
    if p.token != Token.STRING:
        expected(p, "a string")
    check_string(p.b, type, &text, here(p))
    advance(p)
    return text


cdef Value read_expression(Parser* p, const Type* type) noexcept nogil:
    cdef uint32_t position = here(p)
    value = read_operation(p, True)
    if value.type == NULL:
        not_a_value(p, type)
    expect(p, Token.CLOSE_PAREN)
    check_constant(p.b, value, type, position)
    return value


# The operations that are both instructions and constant expressions


cdef inline Value read_operand(Parser* p, bint is_constant) noexcept nogil:
    type = read_type(p)
    cdef Node** parts = read_constant(p, type) if is_constant else read_value(p, type)
    return Value(type, parts)


cdef inline Value read_first(Parser* p, bint is_constant) noexcept nogil:
    if is_constant:
        expect(p, Token.OPEN_PAREN)
    return read_operand(p, is_constant)


cdef inline Value read_next(Parser* p, bint is_constant) noexcept nogil:
    expect(p, Token.COMMA)
    return read_operand(p, is_constant)


cdef inline Value read_second(Parser* p, Type* type, bint is_constant) noexcept nogil:
    """Only a constant expression states the type again."""
    if is_constant:
        return read_next(p, True)
    expect(p, Token.COMMA)
    return Value(type, read_value(p, type))


cdef Value read_cast(Parser* p, bint is_constant) noexcept nogil:
    cdef Cast kind = cast_of_token(p.token)
    cdef uint32_t allowed = 0
    if kind == Cast.TRUNC:
        allowed = NSW | NUW
    elif kind == Cast.ZEXT or kind == Cast.UITOFP:
        allowed = NOT_NEGATIVE
    elif kind == Cast.FPEXT or kind == Cast.FPTRUNC:
        allowed = FAST_MATH
    advance(p)
    cdef uint32_t flags = read_flags(p, allowed)
    source = read_first(p, is_constant)
    expect(p, Token.TO)
    if is_constant:
        return build_constant_cast(p.b, kind, source, read_type(p), flags)
    return build_cast(p.b, kind, source, read_type(p), flags)


cdef Value read_integer_op(Parser* p, bint is_constant) noexcept nogil:
    cdef Op op = <Op>as_integer_op(p.token)
    cdef uint32_t allowed = 0
    if op in (Op.ADD, Op.SUB, Op.MUL, Op.SHL):
        allowed = NSW | NUW
    elif op in (Op.UDIV, Op.SDIV, Op.LSHR, Op.ASHR):
        allowed = IS_EXACT
    elif op == Op.OR:
        allowed = IS_DISJOINT
    advance(p)
    cdef uint32_t flags = read_flags(p, allowed)
    x = read_first(p, is_constant)
    return build_integer_op(p.b, op, x, read_second(p, x.type, is_constant), flags)


cdef void read_index(Parser* p, Index* index, bint is_constant) noexcept nogil:
    index.position = here(p)
    type = index.value.type = read_type(p)
    if p.token != Token.INTEGER or type.kind != Kind.INTEGER or type.bits > 64:
        index.value.parts = read_constant(p, type) if is_constant else read_value(p, type)
        return
    index.literal, index.value.parts = p.number & ones(type.bits), <Node**>NULL
    advance(p)
    count_parts(p.b, 1)


cdef Value read_element_pointer(Parser* p, bint is_constant) noexcept nogil:
    cdef uint32_t first = p.indices.size
    cdef Index index
    advance(p)
    cdef uint32_t flags = read_flags(p, <int>NO_SIGNED_WRAP | INBOUNDS | NUW)
    if is_constant and accept(p, Token.INRANGE) and p.token == Token.OPEN_PAREN:
        skip_brackets(p)
    if is_constant:
        expect(p, Token.OPEN_PAREN)
    pointee = read_data_type(p)
    expect(p, Token.COMMA)
    base = read_operand(p, True) if is_constant else read_address(p)
    while accept(p, Token.COMMA):
        read_index(p, &index, is_constant)
        p.indices.push(p.arena, index)
    cdef uint32_t count = p.indices.size - first
    p.indices.size = first
    return build_element_pointer(p.b, pointee, base, p.indices.items + first, count, flags)


cdef Value read_comparison(Parser* p, bint is_constant) noexcept nogil:
    cdef bint on_floats = p.token == Token.FCMP
    advance(p)
    cdef uint32_t flags = read_flags(p, FAST_MATH if on_floats else SAME_SIGN)
    cdef int predicate = as_float_predicate(p.token) if on_floats else as_integer_predicate(p.token)
    if predicate < 0:
        expected(p, "a predicate")
    advance(p)
    x = read_first(p, is_constant)
    y = read_second(p, x.type, is_constant)
    return build_comparison(p.b, on_floats, predicate, x, y, flags)


cdef Value read_select(Parser* p, bint is_constant) noexcept nogil:
    advance(p)
    cdef uint32_t flags = read_flags(p, FAST_MATH)
    condition = read_first(p, is_constant)
    x = read_next(p, is_constant)
    return build_select(p.b, condition, x, read_next(p, is_constant), flags)


cdef Value read_extractelement(Parser* p, bint is_constant) noexcept nogil:
    cdef Index lane
    advance(p)
    vector = read_first(p, is_constant)
    expect(p, Token.COMMA)
    read_index(p, &lane, is_constant)
    return build_extractelement(p.b, vector, &lane)


cdef Value read_insertelement(Parser* p, bint is_constant) noexcept nogil:
    cdef Index lane
    advance(p)
    vector = read_first(p, is_constant)
    element = read_next(p, is_constant)
    expect(p, Token.COMMA)
    read_index(p, &lane, is_constant)
    return build_insertelement(p.b, vector, element, &lane)


cdef Value read_shufflevector(Parser* p, bint is_constant) noexcept nogil:
    advance(p)
    x = read_first(p, is_constant)
    y = read_next(p, is_constant)
    expect(p, Token.COMMA)
    cdef uint32_t position = here(p)
    return build_shufflevector(p.b, x, y, read_operand(p, True), position)
