"""Reads operands: names, constants, and the operations that constant expressions share."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Local, Reader, Symbol, Type, Value
from gcnback._core.llvm.build.types cimport new_parts, read_type
from gcnback._core.llvm.text.lexer cimport advance
from gcnback._core.llvm.text.tokens cimport Token, as_flag

# The parts of an operand, which may be shared: never write to them.
cdef extern Node** read_value(Reader* r, Type* type) noexcept nogil
# With its type, which may be one that only passes for flat: see spaces.pxd.
cdef extern void read_address(Reader* r, Value* pointer) noexcept nogil
# In an initializer, a global gives an `address` node whose imm indexes reader.mentions.
cdef extern Node** read_constant(Reader* r, Type* type) noexcept nogil
# The global that the next token names; the token stays.
cdef extern Symbol* defined_global(Reader* r) noexcept nogil
# Refuses a global that is not of this type, or that has no address here.
cdef extern void check_address(
    Reader* r, const Symbol* symbol, const Type* type, uint32_t position
) noexcept nogil
# Fast-math flags belong only on a call, phi or select whose result holds floats.
cdef extern void check_fast_math(Reader* r, uint32_t flags, const Type* result) noexcept nogil
# Refuses a name that is not defined, or not of this type.
cdef extern void check_use(
    Reader* r, Local* local, const Type* type, uint32_t position
) noexcept nogil

# Whether the elements of a constant of this type begin here; if so, passes the opening bracket.
cdef extern bint accept_elements(Reader* r, const Type* type) noexcept nogil
# Passes what comes before element `index`, and returns its type.
cdef extern Type* begin_element(Reader* r, const Type* type, uint32_t index) noexcept nogil
cdef extern void end_elements(Reader* r, const Type* type) noexcept nogil
# Passes `c"..."`, and returns its bytes.
cdef extern const char* read_bytes(Reader* r, const Type* type) noexcept nogil

# These begin at the keyword. A constant expression has its operands in parentheses.
cdef extern void read_cast(Reader* r, Value* result, bint is_constant) noexcept nogil
cdef extern void read_integer_op(Reader* r, Value* result, bint is_constant) noexcept nogil
cdef extern void read_element_pointer(Reader* r, Value* result, bint is_constant) noexcept nogil
cdef extern void read_comparison(Reader* r, Value* result, bint is_constant) noexcept nogil
cdef extern void read_select(Reader* r, Value* result, bint is_constant) noexcept nogil
cdef extern void read_extractelement(Reader* r, Value* result, bint is_constant) noexcept nogil
cdef extern void read_insertelement(Reader* r, Value* result, bint is_constant) noexcept nogil
cdef extern void read_shufflevector(Reader* r, Value* result, bint is_constant) noexcept nogil


cdef inline void begin_result(Reader* r, Value* result, Type* type) noexcept nogil:
    result.type, result.parts = type, new_parts(r, type)


cdef inline void read_typed(Reader* r, Value* value) noexcept nogil:
    value.type = read_type(r)
    value.parts = read_value(r, value.type)


cdef inline uint32_t read_flags(Reader* r, uint32_t allowed) noexcept nogil:
    cdef uint32_t flags = 0
    while r.token != Token.INTEGER_TYPE and as_flag(r.token) > 0 and as_flag(r.token) & allowed:
        flags |= as_flag(r.token)
        advance(r)
    return flags
