from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Op, Scope
from gcnback._core.llvm.build.body.arithmetic cimport build_float_op, build_freeze
from gcnback._core.llvm.build.body.atomics cimport (
    build_atomicrmw, build_cmpxchg, build_fence, scope_named,
)
from gcnback._core.llvm.build.body.elements cimport build_extractvalue, build_insertvalue
from gcnback._core.llvm.build.body.memory cimport (
    Order, Stated, build_alloca, build_load, build_store,
)
from gcnback._core.llvm.build.body.variadic cimport build_va_arg
from gcnback._core.llvm.build.state cimport Index, Value
from gcnback._core.llvm.build.types cimport no_value
from gcnback._core.llvm.build.vocabulary cimport FAST_MATH, StatedOrdering, Update
from gcnback._core.llvm.text.lexer cimport (
    accept, advance, expect, expected, read_alignment, read_count, refuse_foreign_word,
)
from gcnback._core.llvm.text.parse_calls cimport read_call
from gcnback._core.llvm.text.parse_metadata cimport accept_attachments
from gcnback._core.llvm.text.parse_type cimport read_data_type, read_space
from gcnback._core.llvm.text.parse_values cimport (
    read_address, read_flags, read_operation, read_typed, read_value,
)
from gcnback._core.llvm.text.state cimport Parser, here
from gcnback._core.llvm.text.tokens cimport (
    Token, as_float_op, stated_ordering_of_token, update_of_token,
)
from gcnback._core.target.abi.kernel cimport Space


cdef Value read_instruction(Parser* p) noexcept nogil:
    cdef Token word = p.token
    if word == Token.LOAD:
        return read_load(p)
    elif word == Token.STORE:
        return read_store(p)
    elif word in (Token.FADD, Token.FSUB, Token.FMUL, Token.FDIV, Token.FREM, Token.FNEG):
        return read_float_op(p)
    elif word in (Token.CALL, Token.TAIL, Token.MUSTTAIL, Token.NOTAIL):
        return read_call(p)
    elif word == Token.EXTRACTVALUE or word == Token.INSERTVALUE:
        return read_member_access(p)
    elif word == Token.FREEZE:
        advance(p)
        return build_freeze(p.b, read_typed(p))
    elif word == Token.ALLOCA:
        return read_alloca(p)
    elif word == Token.FENCE:
        return read_fence(p)
    elif word == Token.ATOMICRMW:
        return read_atomicrmw(p)
    elif word == Token.CMPXCHG:
        return read_cmpxchg(p)
    elif word == Token.VA_ARG:
        return read_va_arg(p)
    result = read_operation(p, False)
    if result.type == NULL:
        refuse_foreign_word(p)
        expected(p, "an instruction")
    return result


cdef Value read_float_op(Parser* p) noexcept nogil:
    cdef Op op = <Op>as_float_op(p.token)
    advance(p)
    cdef uint32_t flags = read_flags(p, FAST_MATH)
    x = read_typed(p)
    y = x
    if op != Op.FNEG:
        expect(p, Token.COMMA)
        y.parts = read_value(p, x.type)
    accept_attachments(p)
    return build_float_op(p.b, op, x, y, flags)


cdef Value read_member_access(Parser* p) noexcept nogil:
    cdef bint inserts = p.token == Token.INSERTVALUE
    cdef Index index
    advance(p)
    whole = read_typed(p)
    member = whole
    if inserts:
        expect(p, Token.COMMA)
        member = read_typed(p)
    expect(p, Token.COMMA)
    while p.indices.size == 0 or accept(p, Token.COMMA):
        index.position = here(p)
        index.literal = read_count(p, 0xFFFFFFFFU, "an index")
        p.indices.push(p.arena, index)
    cdef uint32_t count = p.indices.size
    p.indices.size = 0
    if inserts:
        return build_insertvalue(p.b, whole, member, p.indices.items, count)
    return build_extractvalue(p.b, whole, p.indices.items, count)


# Memory


cdef Scope read_scope(Parser* p) noexcept nogil:
    if not accept(p, Token.SYNCSCOPE):
        return Scope.SYSTEM
    expect(p, Token.OPEN_PAREN)
    if p.token != Token.STRING:
        expected(p, "the name of a scope")
    scope = scope_named(p.b, p.name, here(p))
    advance(p)
    expect(p, Token.CLOSE_PAREN)
    return scope


cdef Order read_order(Parser* p) noexcept nogil:
    cdef Order order = Order(stated_ordering_of_token(p.token), here(p))
    if not order.ordering:
        expected(p, "an ordering")
    advance(p)
    return order


cdef inline Stated read_volatility(Parser* p) noexcept nogil:
    return Stated(
        0, accept(p, Token.VOLATILE), Scope.SYSTEM, Order(StatedOrdering.NO_STATED_ORDERING, 0)
    )


cdef void read_atomicity(Parser* p, Stated* stated) noexcept nogil:
    stated.scope = read_scope(p)
    stated.order = read_order(p)


cdef inline void end_access(Parser* p, Stated* stated) noexcept nogil:
    if accept(p, Token.COMMA):
        expect(p, Token.ALIGN)
        stated.alignment = read_alignment(p)
    accept_attachments(p)


cdef Value read_load(Parser* p) noexcept nogil:
    advance(p)
    cdef bint is_atomic = accept(p, Token.ATOMIC)
    stated = read_volatility(p)
    type = read_data_type(p)
    expect(p, Token.COMMA)
    pointer = read_address(p)
    if is_atomic:
        read_atomicity(p, &stated)
    end_access(p, &stated)
    return build_load(p.b, type, pointer, &stated)


cdef Value read_store(Parser* p) noexcept nogil:
    advance(p)
    cdef bint is_atomic = accept(p, Token.ATOMIC)
    stated = read_volatility(p)
    value = read_typed(p)
    expect(p, Token.COMMA)
    pointer = read_address(p)
    if is_atomic:
        read_atomicity(p, &stated)
    end_access(p, &stated)
    build_store(p.b, value, pointer, &stated)
    return no_value(p.b)


cdef Value read_alloca(Parser* p) noexcept nogil:
    cdef Value count = Value(NULL, NULL)
    cdef uint32_t space = Space.FLAT, alignment = 0
    advance(p)
    refuse_foreign_word(p)
    type = read_data_type(p)
    while accept(p, Token.COMMA):
        if accept(p, Token.ALIGN):
            alignment = read_alignment(p)
        elif p.token == Token.ADDRSPACE:
            space = read_space(p)
        elif count.type == NULL:
            count = read_typed(p)
        else:
            expected(p, "'align' or 'addrspace'")
    return build_alloca(p.b, type, count, alignment, space)


cdef Value read_va_arg(Parser* p) noexcept nogil:
    advance(p)
    list = read_typed(p)
    expect(p, Token.COMMA)
    return build_va_arg(p.b, list, read_data_type(p))


cdef Value read_fence(Parser* p) noexcept nogil:
    cdef Stated stated
    advance(p)
    read_atomicity(p, &stated)
    accept_attachments(p)
    build_fence(p.b, stated.scope, stated.order)
    return no_value(p.b)


cdef Value read_cmpxchg(Parser* p) noexcept nogil:
    advance(p)
    accept(p, Token.WEAK)
    stated = read_volatility(p)
    pointer = read_address(p)
    expect(p, Token.COMMA)
    old = read_typed(p)
    expect(p, Token.COMMA)
    new = read_typed(p)
    read_atomicity(p, &stated)
    failure = read_order(p)
    end_access(p, &stated)
    return build_cmpxchg(p.b, pointer, old, new, &stated, failure)


cdef Value read_atomicrmw(Parser* p) noexcept nogil:
    advance(p)
    stated = read_volatility(p)
    cdef Update kind = update_of_token(p.token)
    if not kind:
        expected(p, "an atomic operation")
    advance(p)
    pointer = read_address(p)
    expect(p, Token.COMMA)
    operand = read_typed(p)
    read_atomicity(p, &stated)
    end_access(p, &stated)
    return build_atomicrmw(p.b, kind, pointer, operand, &stated)
