from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

from gcnback._core.dag.builder cimport (
    binary, concat, constant, extract, icmp, leaf, make2, new_phi, resize, select, undef,
)
from gcnback._core.dag.node cimport EQ, INBOUNDS, NSW, NUW, Op
from gcnback._core.llvm.build.scalars cimport cast, cast_space, compare, compute2
from gcnback._core.llvm.build.spaces cimport as_flat, stated_parts, stated_type
from gcnback._core.llvm.build.state cimport (
    DistantUse, Function, Index, Kind, Mention, here, is_aggregate, is_float, is_integer,
    is_pointer, is_scalar, lanes_of,
)
from gcnback._core.llvm.build.types cimport (
    count_parts, integer_type, lay_out, member_type, nest, pointer_type, read_data_type, spell,
    with_lanes, wrong_type,
)
from gcnback._core.llvm.text.lexer cimport accept, expect, expected, skip_brackets, spelling
from gcnback._core.llvm.text.literals cimport float_literal, wide_integer
from gcnback._core.llvm.text.names cimport shown
from gcnback._core.llvm.text.symbols cimport find_symbol, local_for, symbol_for
from gcnback._core.llvm.text.tokens cimport (
    FAST_MATH, IS_DISJOINT, IS_EXACT, KEPT_FLAGS, NOT_NEGATIVE, NO_SIGNED_WRAP, SAME_SIGN, as_cast,
    as_float_predicate, as_foreign_constant, as_integer_op, as_integer_predicate,
)
from gcnback._core.support.bits cimport (
    bit_length, is_power_of_two, ones, signed_value, trailing_zeros,
)
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport Space


# Names

cdef void check_use(Reader* r, Local* local, const Type* type, uint32_t position) noexcept nogil:
    if local.type == NULL:
        invalid(position, r.arena.format("'%%%s' is not defined", shown(r, &local.name)))
    if stated_type(r, local) != type:
        invalid(position, r.arena.format(
            "'%%%s' has type %s, but is used as %s",
            shown(r, &local.name), spell(r, stated_type(r, local)), spell(r, type),
        ))


cdef Node** stand_in(Reader* r, Local* local, Type* type) noexcept nogil:
    """Phis that nothing is known about, to be replaced when the function has been read."""
    cdef Node** parts = new_parts(r, type)
    cdef uint32_t i
    for i in range(type.parts):
        parts[i] = new_phi(r.dag, r.entry.block, type.widths[i])
    r.distant_uses.push(r.arena, DistantUse(local, r.label, here(r), Value(type, parts)))
    return parts


cdef inline Node** use(Reader* r, Local* local, Type* type) noexcept nogil:
    cdef Node** parts = local.parts
    if local.type != type or parts == NULL or local.checked_in != r.label:
        parts = first_use(r, local, type)
    advance(r)
    return parts


cdef Node** first_use(Reader* r, Local* local, Type* type) noexcept nogil:
    """The first in a block, or one that needs more than the parts as they are."""
    if local.parts == NULL:
        return stand_in(r, local, type)
    if local.type != type:
        check_use(r, local, type, here(r))
    if local.checked_in != r.label and local.home != r.entry:
        r.distant_uses.push(r.arena, DistantUse(local, r.label, here(r), Value(NULL, NULL)))
    local.checked_in = r.label
    return local.parts if local.type == type else stated_parts(r, local)


cdef Node** read_value(Reader* r, Type* type) noexcept nogil:
    if r.token != Token.LOCAL_NAME:
        return read_constant(r, type)
    return use(r, local_for(r, &r.name), type)


cdef void read_address(Reader* r, Value* pointer) noexcept nogil:
    pointer.type = read_type(r)
    if r.token != Token.LOCAL_NAME:
        pointer.parts = read_constant(r, pointer.type)
        return
    local = local_for(r, &r.name)
    if local.type != NULL and stated_type(r, local) == pointer.type:
        pointer.type = local.type
    pointer.parts = use(r, local, pointer.type)


cdef Symbol* defined_global(Reader* r) noexcept nogil:
    cdef Symbol* symbol = find_symbol(&r.globals, &r.name)
    cdef bint is_missing = symbol == NULL or symbol.type == NULL
    if is_missing and r.is_cut_short:
        invalid(here(r), r.arena.format(
            "'@%s' is not declared above this function, which has no closing '}'", shown(r, &r.name)
        ))
    if is_missing:
        invalid(here(r), r.arena.format("'@%s' is not declared", shown(r, &r.name)))
    return symbol


cdef void check_address(
    Reader* r, const Symbol* symbol, const Type* type, uint32_t position
) noexcept nogil:
    cdef Function* function = symbol.function
    if symbol.type != type:
        invalid(position, r.arena.format(
            "'@%s' has type %s, but is used as %s",
            shown(r, &symbol.name), spell(r, symbol.type), spell(r, type),
        ))
    if not symbol.variable and (function == NULL or function.body == NULL):
        unsupported(position, r.arena.format(
            "'@%s' is declared but not defined, and nothing is linked in", shown(r, &symbol.name)
        ))
    if function != NULL and (function.is_kernel or type.bits != 64):
        unsupported(position, r.arena.format(
            "taking the address of '@%s' is not supported", shown(r, &symbol.name)
        ))


cdef Node* global_address(Reader* r, Type* type) noexcept nogil:
    if r.in_initializer:
        if type.kind != Kind.POINTER:
            not_a_value(r, type)
        r.mentions.push(r.arena, Mention(symbol_for(r, &r.globals, &r.name), type, here(r), NULL))
        return leaf(r.dag, Op.ADDRESS, type.bits, r.mentions.size - 1)
    symbol = defined_global(r)
    check_address(r, symbol, type, here(r))
    if symbol.function != NULL:
        symbol.function.dag.address_taken = True
        return leaf(r.dag, Op.FUNCTION_ADDRESS, 64, symbol.function.index)
    cdef uint32_t space = r.module.globals[symbol.variable - 1].space
    address = leaf(r.dag, Op.ADDRESS, pointer_type(r, space).bits, symbol.variable - 1)
    return cast_space(r, address, space, type.space)


# Constants

cdef void not_a_value(Reader* r, const Type* type) noexcept nogil:
    if as_foreign_constant(r.token) >= 0:
        unsupported(here(r), r.arena.format(
            "'%s' is not supported as a constant expression", spelling(r.token)
        ))
    if r.token == Token.LOCAL_NAME:
        expected(r, "a constant")
    expected(r, r.arena.format("a value of type %s", spell(r, type)))


cdef Node* scalar_constant(Reader* r, Type* type) noexcept nogil:
    if r.token == Token.INTEGER and type.kind == Kind.INTEGER:
        return constant(r.dag, type.bits, r.number) if type.bits <= 64 else wide_integer(r, type)
    if r.token == Token.FLOAT_LITERAL and is_scalar(type) and is_float(type):
        return constant(r.dag, type.bits, float_literal(r, type))
    if r.token in (Token.TRUE, Token.FALSE) and type == r.integers[1]:
        return constant(r.dag, 1, r.token == Token.TRUE)
    if r.token == Token.NULL_POINTER and type.kind == Kind.POINTER:
        return constant(r.dag, type.bits, 0)
    if r.token == Token.GLOBAL_NAME:
        return global_address(r, type)
    not_a_value(r, type)
    return NULL


cdef Node** read_constant(Reader* r, Type* type) noexcept nogil:
    cdef Node** parts = new_parts(r, type)
    cdef uint32_t i
    if r.token in (
        Token.INTEGER, Token.FLOAT_LITERAL, Token.TRUE, Token.FALSE, Token.NULL_POINTER,
        Token.GLOBAL_NAME,
    ):
        parts[0] = scalar_constant(r, type)
        advance(r)
    elif r.token in (Token.POISON, Token.UNDEF, Token.ZEROINITIALIZER):
        for i in range(type.parts):
            if i and type.widths[i] == type.widths[i - 1]:
                parts[i] = parts[i - 1]
            elif r.token == Token.ZEROINITIALIZER:
                parts[i] = constant(r.dag, type.widths[i], 0)
            else:
                parts[i] = undef(r.dag, type.widths[i])
        advance(r)
    else:
        nest(r)
        read_compound(r, type, parts)
        r.nesting -= 1
    return parts


cdef void read_compound(Reader* r, Type* type, Node** parts) noexcept nogil:
    cdef uint32_t i
    cdef const char* text
    if r.token == Token.C:
        text = read_bytes(r, type)
        for i in range(type.parts):
            parts[i] = constant(r.dag, 8, <uint8_t>text[i])
    elif type.kind == Kind.VECTOR and accept(r, Token.SPLAT):
        expect(r, Token.OPEN_PAREN)
        element = read_constant(r, begin_element(r, type, 0))[0]
        expect(r, Token.CLOSE_PAREN)
        for i in range(type.parts):
            parts[i] = element
    elif accept_elements(r, type):
        for i in range(type.count):
            member = begin_element(r, type, i)
            read = read_constant(r, member)
            memcpy(parts, read, member.parts * sizeof(parts[0]))
            parts += member.parts
        end_elements(r, type)
    else:
        read = read_expression(r, type)
        memcpy(parts, read, type.parts * sizeof(parts[0]))


cdef bint accept_elements(Reader* r, const Type* type) noexcept nogil:
    if type.kind == Kind.ARRAY:
        return accept(r, Token.OPEN_BRACKET)
    if type.kind == Kind.VECTOR:
        return accept(r, Token.OPEN_ANGLE)
    if type.kind != Kind.STRUCT or type.packed and not accept(r, Token.OPEN_ANGLE):
        return False
    if type.packed and r.token != Token.OPEN_BRACE:
        expect(r, Token.OPEN_BRACE)
    return accept(r, Token.OPEN_BRACE)


cdef Type* begin_element(Reader* r, const Type* type, uint32_t index) noexcept nogil:
    if index and not accept(r, Token.COMMA):
        expected(r, r.arena.format("element %u of %s", index + 1, spell(r, type)))
    cdef uint32_t position = here(r)
    stated = read_type(r)
    if stated != member_type(type, index):
        invalid(position, r.arena.format(
            "element %u of %s cannot be of type %s", index + 1, spell(r, type), spell(r, stated)
        ))
    return stated


cdef void end_elements(Reader* r, const Type* type) noexcept nogil:
    if r.token == Token.COMMA:
        invalid(here(r), r.arena.format("too many elements for %s", spell(r, type)))
    if type.kind == Kind.ARRAY:
        expect(r, Token.CLOSE_BRACKET)
        return
    if type.kind == Kind.STRUCT:
        expect(r, Token.CLOSE_BRACE)
    if type.kind == Kind.VECTOR or type.packed:
        expect(r, Token.CLOSE_ANGLE)


cdef const char* read_bytes(Reader* r, const Type* type) noexcept nogil:
    advance(r)
    cdef const char* text = r.name.text
    if r.token != Token.STRING:
        expected(r, "a string")
    if type.kind != Kind.ARRAY or type.element != r.integers[8] or type.count != r.name.length:
        invalid(here(r), r.arena.format(
            "this string has type [%u x i8], but is used as %s", r.name.length, spell(r, type)
        ))
    advance(r)
    return text


cdef Node** read_expression(Reader* r, const Type* type) noexcept nogil:
    cdef uint32_t position = here(r)
    cdef Value value
    if r.token == Token.GETELEMENTPTR:
        read_element_pointer(r, &value, True)
    elif as_cast(r.token) >= 0:
        read_cast(r, &value, True)
    elif as_integer_op(r.token) >= 0:
        read_integer_op(r, &value, True)
    elif r.token == Token.ICMP or r.token == Token.FCMP:
        read_comparison(r, &value, True)
    elif r.token == Token.SELECT:
        read_select(r, &value, True)
    elif r.token == Token.EXTRACTELEMENT:
        read_extractelement(r, &value, True)
    elif r.token == Token.INSERTELEMENT:
        read_insertelement(r, &value, True)
    elif r.token == Token.SHUFFLEVECTOR:
        read_shufflevector(r, &value, True)
    else:
        not_a_value(r, type)
    expect(r, Token.CLOSE_PAREN)
    if value.type != type:
        invalid(position, r.arena.format(
            "this constant has type %s, but is used as %s", spell(r, value.type), spell(r, type)
        ))
    return value.parts


# Operations

cdef void check_fast_math(Reader* r, uint32_t flags, const Type* result) noexcept nogil:
    if flags and not (is_float(result) or is_aggregate(result)):
        invalid(r.dag.position, r.arena.format(
            "fast-math flags need a result of floats, not %s", spell(r, result)
        ))


cdef inline void read_operand(Reader* r, Value* value, bint is_constant) noexcept nogil:
    value.type = read_type(r)
    value.parts = read_constant(r, value.type) if is_constant else read_value(r, value.type)


cdef inline void read_first(Reader* r, Value* value, bint is_constant) noexcept nogil:
    if is_constant:
        expect(r, Token.OPEN_PAREN)
    read_operand(r, value, is_constant)


cdef void read_next(
    Reader* r, const char* user, const Type* type, Value* value, bint is_constant
) noexcept nogil:
    expect(r, Token.COMMA)
    read_operand(r, value, is_constant)
    if value.type != type:
        wrong_type(r, user, spell(r, type), value.type)


cdef Node** read_second(Reader* r, const char* user, Type* type, bint is_constant) noexcept nogil:
    """Only a constant expression states the type again."""
    cdef Value value
    if is_constant:
        read_next(r, user, type, &value, True)
        return value.parts
    expect(r, Token.COMMA)
    return read_value(r, type)


cdef void read_cast(Reader* r, Value* result, bint is_constant) noexcept nogil:
    cdef Token kind = r.token
    cdef Value source
    cdef uint32_t allowed = 0
    if kind == Token.TRUNC:
        allowed = NSW | NUW
    elif kind == Token.ZEXT or kind == Token.UITOFP:
        allowed = NOT_NEGATIVE
    elif kind == Token.FPEXT or kind == Token.FPTRUNC:
        allowed = FAST_MATH
    advance(r)
    cdef uint32_t flags = read_flags(r, allowed) & FAST_MATH
    read_first(r, &source, is_constant)
    expect(r, Token.TO)
    result.type = read_type(r)
    result.parts = cast(r, kind, source, result.type, flags)


cdef void read_integer_op(Reader* r, Value* result, bint is_constant) noexcept nogil:
    cdef Token word = r.token
    cdef Op op = <Op>as_integer_op(word)
    cdef Value a
    cdef uint32_t allowed = 0, i
    if op in (Op.ADD, Op.SUB, Op.MUL, Op.SHL):
        allowed = NSW | NUW
    elif op in (Op.UDIV, Op.SDIV, Op.LSHR, Op.ASHR):
        allowed = IS_EXACT
    elif op == Op.OR:
        allowed = IS_DISJOINT
    advance(r)
    cdef uint32_t flags = read_flags(r, allowed) & KEPT_FLAGS
    read_first(r, &a, is_constant)
    if not is_integer(a.type):
        wrong_type(r, spelling(word), "integers", a.type)
    b = read_second(r, spelling(word), a.type, is_constant)
    begin_result(r, result, a.type)
    for i in range(a.type.parts):
        result.parts[i] = compute2(r, op, a.type.scalar, a.parts[i], b[i], flags)


cdef void read_index(Reader* r, Index* index, bint is_constant) noexcept nogil:
    index.position = here(r)
    type = index.value.type = read_type(r)
    if r.token != Token.INTEGER or type.kind != Kind.INTEGER or type.bits > 64:
        index.value.parts = read_constant(r, type) if is_constant else read_value(r, type)
        return
    index.literal, index.value.parts = r.number & ones(type.bits), <Node**>NULL
    advance(r)
    count_parts(r, 1)


cdef inline Node* variable_of(Index* index, uint32_t lane) noexcept nogil:
    """NULL if this lane is a constant, which `literal` then holds."""
    if index.value.parts == NULL:
        return NULL
    n = lane_of(&index.value, lane)
    if n.op != Op.CONST:
        return n
    index.literal = n.imm
    return NULL


cdef inline void make_flat(Reader* r, Value* pointer) noexcept nogil:
    if pointer.type.passes_for_flat:
        pointer.parts = as_flat(r, pointer.type, pointer.parts)
        pointer.type = pointer_type(r, Space.FLAT)


cdef void read_element_pointer(Reader* r, Value* result, bint is_constant) noexcept nogil:
    cdef uint32_t first = r.indices.size, lane
    cdef Value base
    cdef Index index
    advance(r)
    cdef uint32_t flags = read_flags(r, <int>NO_SIGNED_WRAP | INBOUNDS | NUW)
    if is_constant and accept(r, Token.INRANGE) and r.token == Token.OPEN_PAREN:
        skip_brackets(r)
    if is_constant:
        expect(r, Token.OPEN_PAREN)
    pointee = read_data_type(r)
    expect(r, Token.COMMA)
    if is_constant:
        read_operand(r, &base, True)
    else:
        read_address(r, &base)
    if base.type.bits < 64 and not flags & INBOUNDS:
        make_flat(r, &base)  # it may leave its space
    if not is_pointer(base.type):
        wrong_type(r, "getelementptr", "a pointer", base.type)
    result.type = base.type
    while accept(r, Token.COMMA):
        read_index(r, &index, is_constant)
        if not is_integer(index.value.type):
            wrong_type(r, "getelementptr", "integers as indices", index.value.type)
        if lanes_of(index.value.type):
            if lanes_of(result.type) not in (0, index.value.type.count):
                wrong_type(r, "getelementptr", "vectors of one length", index.value.type)
            make_flat(r, &base)
            result.type = with_lanes(r, base.type.scalar, index.value.type.count)
        r.indices.push(r.arena, index)
    if r.indices.size > first:
        lay_out(r, pointee)
    result.parts = new_parts(r, result.type)
    for lane in range(result.type.parts):
        pointer = lane_of(&base, lane)
        if base.type.scalar.space == Space.BUFFER_FAT:  # only the offset moves
            low = element_pointer(r, pointee, extract(r.dag, pointer, 0, 32), first, lane, flags)
            result.parts[lane] = concat(r.dag, low, extract(r.dag, pointer, 32, 128))
        else:
            result.parts[lane] = element_pointer(r, pointee, pointer, first, lane, flags)
    r.indices.size = first


cdef inline Node* lane_of(const Value* value, uint32_t lane) noexcept nogil:
    return value.parts[lane if lanes_of(value.type) else 0]


cdef Node* scaled(Reader* r, Node* index, uint64_t stride, uint32_t flags) noexcept nogil:
    cdef uint32_t wraps = flags & NUW | (NSW if flags & (<int>NO_SIGNED_WRAP | INBOUNDS) else 0)
    if is_power_of_two(stride) and trailing_zeros(stride) < index.bits:
        amount = constant(r.dag, 32, trailing_zeros(stride))
        return make2(r.dag, Op.SHL, index.bits, index, amount, 0, wraps)
    return make2(r.dag, Op.MUL, index.bits, index, constant(r.dag, index.bits, stride), 0, wraps)


cdef Node* element_pointer(
    Reader* r, Type* type, Node* pointer, uint32_t first, uint32_t lane, uint32_t flags
) noexcept nogil:
    """Adds the variable indices in their order, and then all constant ones at once."""
    cdef uint32_t bits = pointer.bits, promises = flags & (INBOUNDS | NUW), i
    cdef uint64_t offset = 0
    cdef Index* operand
    if bits > 64:
        unsupported(r.dag.position, "'getelementptr' on this buffer pointer is not supported")
    count_parts(r, r.indices.size - first)
    for i in range(first, r.indices.size):
        operand = &r.indices[i]
        index = variable_of(operand, lane)
        if i > first and type.kind == Kind.STRUCT:
            check_member_index(r, type, operand)
            offset += type.members[operand.literal].offset
            type = type.members[operand.literal].type
            continue
        if i > first:
            if is_scalar(type):
                invalid(operand.position, r.arena.format("%s has no elements", spell(r, type)))
            type = type.element
            lay_out(r, type)
        if index == NULL:
            offset += <uint64_t>signed_value(operand.literal, operand.value.type.scalar.bits) * (
                type.size
            )
        elif type.size:
            if offset and not flags & NUW:
                promises = 0  # without the constant before it, this sum may leave the object
            index = scaled(r, resize(r.dag, Op.SEXT, bits, index), type.size, flags)
            pointer = make2(r.dag, Op.PTR_ADD, bits, pointer, index, 0, promises)
    if offset == 0:
        return pointer
    return make2(r.dag, Op.PTR_ADD, bits, pointer, constant(r.dag, bits, offset), 0, promises)


cdef void check_member_index(Reader* r, const Type* type, Index* index) noexcept nogil:
    if (
        variable_of(index, 0) != NULL or index.value.type.scalar.bits != 32
        or index.literal >= type.count or not is_splat(&index.value)
    ):
        invalid(index.position, r.arena.format(
            "an index into %s must be a constant i32 below %u", spell(r, type), <uint32_t>type.count
        ))


cdef bint is_splat(const Value* value) noexcept nogil:
    cdef uint32_t i
    for i in range(1, value.type.parts):
        if value.parts[i] != value.parts[0]:
            return False
    return True


cdef void read_comparison(Reader* r, Value* result, bint is_constant) noexcept nogil:
    cdef bint on_floats = r.token == Token.FCMP
    cdef Value a
    cdef uint32_t i
    advance(r)
    cdef uint32_t flags = read_flags(r, FAST_MATH if on_floats else SAME_SIGN)
    cdef int predicate = as_float_predicate(r.token) if on_floats else as_integer_predicate(r.token)
    if predicate < 0:
        expected(r, "a predicate")
    advance(r)
    read_first(r, &a, is_constant)
    if on_floats and not is_float(a.type):
        wrong_type(r, "fcmp", "floats", a.type)
    if not (on_floats or is_integer(a.type) or is_pointer(a.type)):
        wrong_type(r, "icmp", "integers or pointers", a.type)
    b = read_second(r, "fcmp" if on_floats else "icmp", a.type, is_constant)
    begin_result(r, result, with_lanes(r, integer_type(r, 1), lanes_of(a.type)))
    for i in range(a.type.parts):
        result.parts[i] = compare(r, a.type.scalar, predicate, a.parts[i], b[i], flags)


cdef void read_select(Reader* r, Value* result, bint is_constant) noexcept nogil:
    cdef Value condition, a, b
    cdef uint32_t i
    advance(r)
    cdef uint32_t flags = read_flags(r, FAST_MATH)
    read_first(r, &condition, is_constant)
    expect(r, Token.COMMA)
    read_operand(r, &a, is_constant)
    read_next(r, "select", a.type, &b, is_constant)
    if flags:
        check_fast_math(r, flags, a.type)
    cdef uint64_t lanes = lanes_of(condition.type)
    if condition.type.scalar != r.integers[1] or lanes and lanes != lanes_of(a.type):
        wrong_type(r, "select", "an i1, or one for each element, as its condition", condition.type)
    begin_result(r, result, a.type)
    for i in range(a.type.parts):
        result.parts[i] = select(r.dag, condition.parts[i if lanes else 0], a.parts[i], b.parts[i])


# Vectors

cdef void read_vector(Reader* r, Value* vector, bint is_constant) noexcept nogil:
    cdef const char* user = spelling(r.token)
    advance(r)
    read_first(r, vector, is_constant)
    if vector.type.kind != Kind.VECTOR:
        wrong_type(r, user, "a vector", vector.type)


cdef void read_lane(Reader* r, const char* user, Index* lane, bint is_constant) noexcept nogil:
    expect(r, Token.COMMA)
    read_index(r, lane, is_constant)
    if lane.value.type.kind != Kind.INTEGER:
        wrong_type(r, user, "an integer as its index", lane.value.type)


cdef inline Node* variable_lane(Reader* r, Index* lane) noexcept nogil:
    """In 32 bits: an index that needs more is out of range, and gives poison anyway."""
    n = variable_of(lane, 0)
    return n if n == NULL else resize(r.dag, Op.ZEXT, 32, n)


cdef inline Node* is_lane(Reader* r, Node* index, uint32_t lane) noexcept nogil:
    return icmp(r.dag, EQ, index, constant(r.dag, 32, lane))


cdef Node* pick(Reader* r, Node** elements, uint32_t count, Node* index) noexcept nogil:
    """A tree of selects: one test for each bit of the index, not for each element."""
    cdef uint32_t half = 1U << bit_length(count - 1) >> 1
    if count == 1:
        return elements[0]
    low, high = pick(r, elements, half, index), pick(r, elements + half, count - half, index)
    is_low = is_lane(r, binary(r.dag, Op.AND, index, constant(r.dag, 32, half)), 0)
    return select(r.dag, is_low, low, high)


cdef void read_extractelement(Reader* r, Value* result, bint is_constant) noexcept nogil:
    cdef Value vector
    cdef Index lane
    read_vector(r, &vector, is_constant)
    read_lane(r, "extractelement", &lane, is_constant)
    index = variable_lane(r, &lane)
    begin_result(r, result, vector.type.scalar)
    if index != NULL:
        count_parts(r, vector.type.parts)
        result.parts[0] = pick(r, vector.parts, vector.type.parts, index)
    elif lane.literal < vector.type.parts:
        result.parts[0] = vector.parts[lane.literal]
    else:
        result.parts[0] = undef(r.dag, result.type.bits)


cdef void read_insertelement(Reader* r, Value* result, bint is_constant) noexcept nogil:
    cdef Value vector, element
    cdef Index lane
    cdef uint32_t i
    read_vector(r, &vector, is_constant)
    read_next(r, "insertelement", vector.type.scalar, &element, is_constant)
    read_lane(r, "insertelement", &lane, is_constant)
    index = variable_lane(r, &lane)
    begin_result(r, result, vector.type)
    if index != NULL:
        for i in range(vector.type.parts):
            result.parts[i] = select(r.dag, is_lane(r, index, i), element.parts[0], vector.parts[i])
        return
    memcpy(result.parts, vector.parts, vector.type.parts * sizeof(vector.parts[0]))
    if lane.literal < vector.type.parts:
        result.parts[lane.literal] = element.parts[0]


cdef void read_shufflevector(Reader* r, Value* result, bint is_constant) noexcept nogil:
    cdef Value a, b
    cdef uint32_t i
    read_vector(r, &a, is_constant)
    read_next(r, "shufflevector", a.type, &b, is_constant)
    expect(r, Token.COMMA)
    cdef uint32_t position = here(r), count = a.type.parts
    mask_type = read_type(r)
    if mask_type.kind != Kind.VECTOR or mask_type.scalar != r.integers[32]:
        wrong_type(r, "shufflevector", "a vector of i32 as its mask", mask_type)
    mask = read_constant(r, mask_type)
    begin_result(r, result, with_lanes(r, a.type.scalar, mask_type.count))
    for i in range(mask_type.parts):
        lane = mask[i]
        if lane.op == Op.UNDEF:
            result.parts[i] = undef(r.dag, a.type.scalar.bits)
        elif lane.op == Op.CONST and lane.imm < 2 * count:
            result.parts[i] = a.parts[lane.imm] if lane.imm < count else b.parts[lane.imm - count]
        else:
            invalid(position, r.arena.format(
                "each element of this 'shufflevector' mask must be below %u", 2 * count
            ))
