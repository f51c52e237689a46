"""Reads operands: names, constants, and the operations that constant expressions share."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node
from gcnback._core.reader.lexer cimport advance
from gcnback._core.reader.state cimport Local, Reader, Symbol, Type, Value
from gcnback._core.reader.tokens cimport Token, as_flag
from gcnback._core.reader.types cimport new_parts, read_type

# The parts of an operand, which may be shared: never write to them.
cdef Node** read_value(Reader* r, Type* type) except NULL nogil
# With its type, which may be one that only passes for flat: see spaces.pxd.
cdef int read_address(Reader* r, Value* pointer) except -1 nogil
# In an initializer, a global gives an `address` node whose imm indexes reader.mentions.
cdef Node** read_constant(Reader* r, Type* type) except NULL nogil
# The global that the next token names; the token stays.
cdef Symbol* defined_global(Reader* r) except NULL nogil
# Refuses a global that is not of this type, or that has no address here.
cdef int check_address(
    Reader* r, const Symbol* symbol, const Type* type, uint32_t position
) except -1 nogil
# Fast-math flags belong only on a call, phi or select whose result holds floats.
cdef int check_fast_math(Reader* r, uint32_t flags, const Type* result) except -1 nogil
# Refuses a name that is not defined, or not of this type.
cdef int check_use(Reader* r, Local* local, const Type* type, uint32_t position) except -1 nogil

# Whether the elements of a constant of this type begin here; if so, passes the opening bracket.
cdef bint accept_elements(Reader* r, const Type* type) except -1 nogil
# Passes what comes before element `index`, and returns its type.
cdef Type* begin_element(Reader* r, const Type* type, uint32_t index) except NULL nogil
cdef int end_elements(Reader* r, const Type* type) except -1 nogil
# Passes `c"..."`, and returns its bytes.
cdef const char* read_bytes(Reader* r, const Type* type) except NULL nogil

# These begin at the keyword. A constant expression has its operands in parentheses.
cdef int read_cast(Reader* r, Value* result, bint is_constant) except -1 nogil
cdef int read_integer_op(Reader* r, Value* result, bint is_constant) except -1 nogil
cdef int read_element_pointer(Reader* r, Value* result, bint is_constant) except -1 nogil
cdef int read_comparison(Reader* r, Value* result, bint is_constant) except -1 nogil
cdef int read_select(Reader* r, Value* result, bint is_constant) except -1 nogil
cdef int read_extractelement(Reader* r, Value* result, bint is_constant) except -1 nogil
cdef int read_insertelement(Reader* r, Value* result, bint is_constant) except -1 nogil
cdef int read_shufflevector(Reader* r, Value* result, bint is_constant) except -1 nogil


cdef inline int begin_result(Reader* r, Value* result, Type* type) except -1 nogil:
    result.type, result.parts = type, new_parts(r, type)
    return 0


cdef inline int read_typed(Reader* r, Value* value) except -1 nogil:
    value.type = read_type(r)
    value.parts = read_value(r, value.type)
    return 0


cdef inline uint32_t read_flags(Reader* r, uint32_t allowed) noexcept nogil:
    cdef uint32_t flags = 0
    while r.token != Token.INTEGER_TYPE and as_flag(r.token) > 0 and as_flag(r.token) & allowed:
        flags |= as_flag(r.token)
        advance(r)
    return flags
