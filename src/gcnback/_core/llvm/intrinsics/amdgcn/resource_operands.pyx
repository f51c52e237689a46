from libc.stdint cimport uint32_t
from libc.string cimport memset, strchr, strlen, strncmp

from gcnback._core.dag.node cimport VOLATILE, Node
from gcnback._core.dag.resources cimport SWIZZLED
from gcnback._core.llvm.build.body.scalars cimport gather
from gcnback._core.llvm.build.names cimport is_digit
from gcnback._core.llvm.build.state cimport Builder, Call, Kind, Type, Value, is_scalar, shown
from gcnback._core.llvm.build.types cimport spell
from gcnback._core.llvm.intrinsics.signatures cimport lacks_intrinsic, total_bits
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport Space
from gcnback._core.target.isa.opcode cimport has_opcode, opcode_named
from gcnback._core.target.processor cimport Feature, has

# Bits of the cache policy.
cdef enum:
    CACHE_BITS = 0x1F
    OLD_SWIZZLE = 8
    SWIZZLE = 64  # where the bits state a scope
    VOLATILE_BIT = 31


cdef Decoder begin_decoding(Builder* b, const Call* call) noexcept nogil:
    cdef Decoder d
    memset(&d, 0, sizeof(Decoder))
    d.b, d.call, d.access.space = b, call, Space.GLOBAL
    d.word = call.callee.name.text + strlen("llvm.amdgcn.")
    d.name_end = call.callee.name.text + call.callee.name.length
    return d


# The name

cdef bint take_text(Decoder* d, const char* text, size_t length) noexcept nogil:
    cdef const char* end = d.word + length
    if end > d.name_end or strncmp(d.word, text, length) or end < d.name_end and end[0] != c".":
        return False
    d.word = end + (end < d.name_end)
    return True


cdef bint take_word(Decoder* d, const char* words) noexcept nogil:
    return take_text(d, words, strlen(words))


cdef int take_choice(Decoder* d, const char* choices) noexcept nogil:
    cdef const char* end
    cdef int index = 0
    while choices[0]:
        end = strchr(choices, c" ")
        if take_text(d, choices, end - choices):
            return index
        choices, index = end + 1, index + 1
    return -1


cdef void end_name(Decoder* d) noexcept nogil:
    if d.word == d.name_end or take_word(d, "bf16"):
        return
    if d.word + 2 > d.name_end or not (
        d.word[0] in b"fipv" and is_digit(d.word[1]) or d.word[0] == c"s" and d.word[1] == c"l"
    ):
        unknown(d)


cdef inline const char* name_of(Decoder* d) noexcept nogil:
    return shown(d.b, &d.call.callee.name)


cdef void unknown(Decoder* d) noexcept nogil:
    unsupported(d.b.dag.position, d.b.arena.format(
        "the intrinsic '%s' is unknown or not supported", name_of(d)
    ))


cdef void lacking(Decoder* d) noexcept nogil:
    lacks_intrinsic(d.b, d.call.callee, d.b.dag.position)


cdef void require_half_texels(Decoder* d) noexcept nogil:
    if not has(d.b.dag.target, Feature.HALF_TEXELS):
        unsupported(d.b.dag.position, d.b.arena.format(
            "formatted data of 16 bits is not supported on %s", d.b.dag.target.name
        ))


cdef void choose_opcode(Decoder* d, const char* name) noexcept nogil:
    d.request.opcode = opcode_named(name, strlen(name))
    if not d.request.opcode or not has_opcode(d.b.dag.target, d.request.opcode):
        lacking(d)


# The operands

cdef const Value* take_value(Decoder* d) noexcept nogil:
    if d.operand == d.call.arity:
        invalid(d.b.dag.position, d.b.arena.format(
            "'%s' takes more than %u operands", name_of(d), d.call.arity
        ))
    cdef const Value* value = &d.call.operands[d.operand].value
    d.operand += 1
    if not is_scalar(value.type.scalar):
        wrong_operand(d)
    return value


cdef Node* take_integer(Decoder* d, uint32_t bits) noexcept nogil:
    value = take_value(d)
    if value.type.kind != Kind.INTEGER or value.type.bits != bits:
        wrong_operand(d)
    return value.parts[0]


cdef Node* take_constant(Decoder* d, uint32_t bits) noexcept nogil:
    n = take_integer(d, bits)
    if not d.call.operands[d.operand - 1].is_literal:
        invalid(d.call.operands[d.operand - 1].position, d.b.arena.format(
            "operand %u of '%s' must be a constant", d.operand, name_of(d)
        ))
    return n


cdef void wrong_operand(Decoder* d) noexcept nogil:
    given = &d.call.operands[d.operand - 1]
    invalid(given.position, d.b.arena.format(
        "operand %u of '%s' cannot be of type %s",
        d.operand, name_of(d), spell(d.b, given.value.type),
    ))


cdef void wrong_result(Decoder* d) noexcept nogil:
    invalid(d.b.dag.position, d.b.arena.format(
        "'%s' does not return %s", name_of(d), spell(d.b, d.call.result)
    ))


cdef void take_policy(Decoder* d) noexcept nogil:
    cdef uint32_t bits = take_constant(d, 32).imm
    cdef uint32_t swizzle = SWIZZLE if has(d.b.dag.target, Feature.CACHE_SCOPES) else OLD_SWIZZLE
    d.request.policy = bits & CACHE_BITS & ~swizzle
    if bits & swizzle:
        d.request.traits |= SWIZZLED
    if bits >> VOLATILE_BIT:
        d.access.flags |= VOLATILE
    if d.operand < d.call.arity:
        invalid(d.b.dag.position, d.b.arena.format(
            "'%s' takes %u operands, not %u", name_of(d), d.operand, d.call.arity
        ))


cdef const Type* loaded_type(Decoder* d) noexcept nogil:
    cdef const Type* type = d.call.result
    if type.kind == Kind.STRUCT and type.count == 2 and type.members[1].type == d.b.integers[32]:
        type = type.members[0].type
    if not is_scalar(type.scalar):
        wrong_result(d)
    return type


cdef Node* joined(Builder* b, const Value* value) noexcept nogil:
    return gather(b, value.parts, 0, total_bits(value.type))
