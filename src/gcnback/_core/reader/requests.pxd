"""Takes apart a call of a buffer or image intrinsic: the words of its name, then its operands."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Access, Node
from gcnback._core.dag.resources cimport Request
from gcnback._core.reader.signatures cimport Call
from gcnback._core.reader.state cimport Reader, Type, Value

cdef struct Parser:
    Reader* r
    const Call* call
    const char* word  # the next of the name
    const char* name_end
    uint32_t operand  # the next
    Request request
    Access access  # without a size

# The name's first word is the one after `llvm.amdgcn.`.
cdef Parser begin_parsing(Reader* r, const Call* call) noexcept nogil
# Passes these words, if they come next.
cdef bint take_word(Parser* p, const char* words) noexcept nogil
# Passes one of the choices, each of which ends in a space, and gives its index; or gives -1.
cdef int take_choice(Parser* p, const char* choices) noexcept nogil
# Refuses the name unless all that is left of it spells types.
cdef int end_name(Parser* p) except -1 nogil
cdef int unknown(Parser* p) except -1 nogil
cdef int lacking(Parser* p) except -1 nogil
# Sets the request's opcode, which the processor must have.
cdef int choose_opcode(Parser* p, const char* name) except -1 nogil

# These pass an operand. The first takes any scalar or vector.
cdef const Value* take_value(Parser* p) except NULL nogil
cdef Node* take_integer(Parser* p, uint32_t bits) except NULL nogil
cdef Node* take_constant(Parser* p, uint32_t bits) except NULL nogil
# Refuses the type of the operand that was passed last.
cdef int wrong_operand(Parser* p) except -1 nogil
cdef int wrong_result(Parser* p) except -1 nogil
# The cache policy, which ends every call.
cdef int take_policy(Parser* p) except -1 nogil
# The type of what a load gives, without the status that may follow it in a struct.
cdef const Type* loaded_type(Parser* p) except NULL nogil
cdef Node* joined(Reader* r, const Value* value) noexcept nogil


cdef inline uint32_t total_bits(const Type* type) noexcept nogil:
    return type.parts * type.scalar.bits
