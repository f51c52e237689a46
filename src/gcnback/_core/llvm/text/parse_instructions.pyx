from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from gcnback._core.dag.builder cimport unary
from gcnback._core.dag.node cimport CONTRACT, Node, Op
from gcnback._core.llvm.build.calls cimport read_call
from gcnback._core.llvm.build.memory cimport (
    read_alloca, read_atomicrmw, read_cmpxchg, read_fence, read_load, read_store,
)
from gcnback._core.llvm.build.pairs cimport compute_pair
from gcnback._core.llvm.build.scalars cimport compute
from gcnback._core.llvm.build.state cimport Kind, Type, here, is_aggregate, is_float
from gcnback._core.llvm.build.types cimport flatten, member_type, spell, wrong_type
from gcnback._core.llvm.build.values cimport (
    begin_result, read_cast, read_comparison, read_element_pointer, read_extractelement, read_flags,
    read_insertelement, read_integer_op, read_select, read_shufflevector, read_typed, read_value,
)
from gcnback._core.llvm.text.lexer cimport accept, advance, expect, expected, read_count, spelling
from gcnback._core.llvm.text.parse_metadata cimport accuracy_flag
from gcnback._core.llvm.text.tokens cimport (
    FAST_MATH, Token, as_cast, as_float_op, as_foreign_instruction, as_integer_op,
)
from gcnback._core.support.errors cimport invalid, unsupported


cdef void read_instruction(Reader* r, Value* result) noexcept nogil:
    cdef Token word = r.token
    result.type = r.void_type
    if word == Token.GETELEMENTPTR:
        read_element_pointer(r, result, False)
        return
    elif word == Token.LOAD:
        read_load(r, result)
        return
    elif word == Token.STORE:
        read_store(r)
        return
    elif word == Token.ICMP or word == Token.FCMP:
        read_comparison(r, result, False)
        return
    elif word == Token.SELECT:
        read_select(r, result, False)
        return
    elif word in (Token.CALL, Token.TAIL, Token.MUSTTAIL, Token.NOTAIL):
        read_call(r, result)
        return
    elif word == Token.EXTRACTELEMENT:
        read_extractelement(r, result, False)
        return
    elif word == Token.INSERTELEMENT:
        read_insertelement(r, result, False)
        return
    elif word == Token.SHUFFLEVECTOR:
        read_shufflevector(r, result, False)
        return
    elif word == Token.EXTRACTVALUE:
        read_extractvalue(r, result)
        return
    elif word == Token.INSERTVALUE:
        read_insertvalue(r, result)
        return
    elif word == Token.FREEZE:
        read_freeze(r, result)
        return
    elif word == Token.ALLOCA:
        read_alloca(r, result)
        return
    elif word == Token.FENCE:
        read_fence(r)
        return
    elif word == Token.ATOMICRMW:
        read_atomicrmw(r, result)
        return
    elif word == Token.CMPXCHG:
        read_cmpxchg(r, result)
        return
    if as_integer_op(word) >= 0:
        read_integer_op(r, result, False)
        return
    if as_float_op(word) >= 0:
        read_float_op(r, result)
        return
    if as_cast(word) >= 0:
        read_cast(r, result, False)
        return
    if as_foreign_instruction(word) >= 0:
        unsupported(here(r), r.arena.format("'%s' is not supported", spelling(word)))
    expected(r, "an instruction")


# Arithmetic

cdef void read_float_op(Reader* r, Value* result) noexcept nogil:
    cdef Token word = r.token
    cdef Op op = <Op>as_float_op(word)
    cdef Value a
    cdef Node* args[2]
    cdef uint32_t i
    advance(r)
    cdef uint32_t flags = read_flags(r, FAST_MATH)
    read_typed(r, &a)
    if not is_float(a.type):
        wrong_type(r, spelling(word), "floats", a.type)
    cdef Node** b = a.parts
    if op != Op.FNEG:
        expect(r, Token.COMMA)
        b = read_value(r, a.type)
    flags |= accuracy_flag(r)
    if r.module.options.fp_contract:
        flags |= CONTRACT
    begin_result(r, result, a.type)
    for i in range(0, a.type.parts - 1 if a.type.scalar == r.half else 0, 2):
        compute_pair(r.dag, op, a.parts + i, b + i, flags, result.parts + i)
    for i in range(a.type.parts):
        if result.parts[i] == NULL:
            args[0], args[1] = a.parts[i], b[i]
            result.parts[i] = compute(r, op, a.type.scalar, 1 + (op != Op.FNEG), args, flags)


cdef void read_freeze(Reader* r, Value* result) noexcept nogil:
    cdef Value a
    cdef uint32_t i
    advance(r)
    read_typed(r, &a)
    begin_result(r, result, a.type)
    for i in range(a.type.parts):
        result.parts[i] = unary(r.dag, Op.FREEZE, a.parts[i])


# Structs and arrays

cdef int read_path(Reader* r, Type** type) noexcept nogil:
    """Follows the indices down from `type`, and returns the first part of what they reach."""
    cdef uint32_t part = 0, position
    cdef uint64_t index
    cdef Type* whole
    expect(r, Token.COMMA)
    while True:
        whole, position = type[0], here(r)
        index = read_count(r, 0xFFFFFFFFU, "an index")
        if not is_aggregate(whole) or index >= whole.count:
            invalid(position, r.arena.format(
                "%s has no member %u", spell(r, whole), <uint32_t>index
            ))
        type[0] = member_type(whole, index)
        part += whole.members[index].first_part if whole.kind == Kind.STRUCT else (
            index * whole.element.parts
        )
        if not accept(r, Token.COMMA):
            return part


cdef void read_extractvalue(Reader* r, Value* result) noexcept nogil:
    advance(r)
    read_typed(r, result)
    result.parts += read_path(r, &result.type)
    flatten(r, result.type)


cdef void read_insertvalue(Reader* r, Value* result) noexcept nogil:
    cdef Value whole, member
    advance(r)
    read_typed(r, &whole)
    expect(r, Token.COMMA)
    read_typed(r, &member)
    cdef Type* place = whole.type
    cdef uint32_t part = read_path(r, &place)
    if place != member.type:
        wrong_type(r, "insertvalue", spell(r, place), member.type)
    begin_result(r, result, whole.type)
    memcpy(result.parts, whole.parts, whole.type.parts * sizeof(whole.parts[0]))
    memcpy(result.parts + part, member.parts, place.parts * sizeof(whole.parts[0]))
