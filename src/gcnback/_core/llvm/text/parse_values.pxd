"""Parses operands: names, constants, and the operations that constant expressions share."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Symbol, Type, Value
from gcnback._core.llvm.text.lexer cimport advance
from gcnback._core.llvm.text.parse_type cimport read_type
from gcnback._core.llvm.text.state cimport Parser
from gcnback._core.llvm.text.tokens cimport Token, as_flag, as_integer_op, cast_of_token

cdef extern Node** read_value(Parser* p, Type* type) noexcept nogil
cdef extern Node** read_constant(Parser* p, Type* type) noexcept nogil
# This reads a type too. The result's may be one that only passes for flat.
cdef extern Value read_address(Parser* p) noexcept nogil
# This gives the global that the next token names. The token stays.
cdef extern Symbol* named_global(Parser* p) noexcept nogil

# These begin at the keyword. A constant expression has its operands in parentheses, of which the
# last stays.
cdef extern Value read_element_pointer(Parser* p, bint is_constant) noexcept nogil
cdef extern Value read_comparison(Parser* p, bint is_constant) noexcept nogil
cdef extern Value read_select(Parser* p, bint is_constant) noexcept nogil
cdef extern Value read_extractelement(Parser* p, bint is_constant) noexcept nogil
cdef extern Value read_insertelement(Parser* p, bint is_constant) noexcept nogil
cdef extern Value read_shufflevector(Parser* p, bint is_constant) noexcept nogil
cdef extern Value read_integer_op(Parser* p, bint is_constant) noexcept nogil
cdef extern Value read_cast(Parser* p, bint is_constant) noexcept nogil

# If the elements of a constant of this type begin here, this passes the opening bracket.
cdef extern bint accept_elements(Parser* p, const Type* type) noexcept nogil
# This passes what comes before element `index`, and returns its type.
cdef extern Type* begin_element(Parser* p, const Type* type, uint32_t index) noexcept nogil
cdef extern void end_elements(Parser* p, const Type* type) noexcept nogil
# This passes `c"..."`, and returns its bytes.
cdef extern Name read_bytes(Parser* p, const Type* type) noexcept nogil


cdef inline Value read_typed(Parser* p) noexcept nogil:
    type = read_type(p)
    return Value(type, read_value(p, type))


cdef inline uint32_t read_flags(Parser* p, uint32_t allowed) noexcept nogil:
    cdef uint32_t flags = 0
    cdef int flag
    while p.token != Token.INTEGER_TYPE and (flag := as_flag(p.token)) > 0 and flag & allowed:
        flags |= flag
        advance(p)
    return flags


cdef inline Value read_operation(Parser* p, bint is_constant) noexcept nogil:
    """If the keyword is that of no such operation, the type of the result is NULL."""
    if p.token == Token.GETELEMENTPTR:
        return read_element_pointer(p, is_constant)
    elif p.token == Token.ICMP or p.token == Token.FCMP:
        return read_comparison(p, is_constant)
    elif p.token == Token.SELECT:
        return read_select(p, is_constant)
    elif p.token == Token.EXTRACTELEMENT:
        return read_extractelement(p, is_constant)
    elif p.token == Token.INSERTELEMENT:
        return read_insertelement(p, is_constant)
    elif p.token == Token.SHUFFLEVECTOR:
        return read_shufflevector(p, is_constant)
    if as_integer_op(p.token) >= 0:
        return read_integer_op(p, is_constant)
    if cast_of_token(p.token):
        return read_cast(p, is_constant)
    return Value(NULL, NULL)
