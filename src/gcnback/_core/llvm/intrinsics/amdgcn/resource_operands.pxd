"""Takes apart a call of a buffer or image intrinsic: the words of its name, then its operands."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Access, Node
from gcnback._core.dag.resources cimport Request
from gcnback._core.llvm.build.state cimport Builder, Call, Type, Value

cdef struct Decoder:
    Builder* b
    const Call* call
    const char* word  # the next of the name
    const char* name_end
    uint32_t operand  # the next
    Request request
    Access access  # without a size

# The name's first word is the one after `llvm.amdgcn.`.
cdef extern Decoder begin_decoding(Builder* b, const Call* call) noexcept nogil
# This passes these words, if they come next.
cdef extern bint take_word(Decoder* d, const char* words) noexcept nogil
# This passes one of the choices, each of which ends in a space, and gives its index; or gives -1.
cdef extern int take_choice(Decoder* d, const char* choices) noexcept nogil
# This refuses the name unless all that is left of it spells types.
cdef extern void end_name(Decoder* d) noexcept nogil
cdef extern void unknown(Decoder* d) noexcept nogil
cdef extern void lacking(Decoder* d) noexcept nogil
# This sets the request's opcode, which the processor must have.
cdef extern void require_half_texels(Decoder* d) noexcept nogil
cdef extern void choose_opcode(Decoder* d, const char* name) noexcept nogil

# These pass an operand. The first takes any scalar or vector.
cdef extern const Value* take_value(Decoder* d) noexcept nogil
cdef extern Node* take_integer(Decoder* d, uint32_t bits) noexcept nogil
cdef extern Node* take_constant(Decoder* d, uint32_t bits) noexcept nogil
# This refuses the type of the operand that was passed last.
cdef extern void wrong_operand(Decoder* d) noexcept nogil
cdef extern void wrong_result(Decoder* d) noexcept nogil
# This passes the cache policy, which ends every call.
cdef extern void take_policy(Decoder* d) noexcept nogil
# This is the type of what a load gives, without the status that may follow it in a struct.
cdef extern const Type* loaded_type(Decoder* d) noexcept nogil
cdef extern Node* joined(Builder* b, const Value* value) noexcept nogil
