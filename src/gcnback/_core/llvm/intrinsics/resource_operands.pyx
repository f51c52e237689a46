from libc.string cimport memset, strchr, strlen, strncmp

from gcnback._core.dag.node cimport VOLATILE
from gcnback._core.dag.resources cimport SWIZZLED
from gcnback._core.llvm.build.scalars cimport gather
from gcnback._core.llvm.build.state cimport Kind, is_scalar
from gcnback._core.llvm.build.types cimport spell
from gcnback._core.llvm.text.names cimport is_digit, shown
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


cdef Parser begin_parsing(Reader* r, const Call* call) noexcept nogil:
    cdef Parser p
    memset(&p, 0, sizeof(Parser))
    p.r, p.call, p.access.space = r, call, Space.GLOBAL
    p.word = call.callee.name.text + strlen("llvm.amdgcn.")
    p.name_end = call.callee.name.text + call.callee.name.length
    return p


# The name

cdef bint take_text(Parser* p, const char* text, size_t length) noexcept nogil:
    cdef const char* end = p.word + length
    if end > p.name_end or strncmp(p.word, text, length) or end < p.name_end and end[0] != c".":
        return False
    p.word = end + (end < p.name_end)
    return True


cdef bint take_word(Parser* p, const char* words) noexcept nogil:
    return take_text(p, words, strlen(words))


cdef int take_choice(Parser* p, const char* choices) noexcept nogil:
    cdef const char* end
    cdef int index = 0
    while choices[0]:
        end = strchr(choices, c" ")
        if take_text(p, choices, end - choices):
            return index
        choices, index = end + 1, index + 1
    return -1


cdef void end_name(Parser* p) noexcept nogil:
    if p.word == p.name_end or take_word(p, "bf16"):
        return
    if p.word + 2 > p.name_end or not (
        p.word[0] in b"fipv" and is_digit(p.word[1]) or p.word[0] == c"s" and p.word[1] == c"l"
    ):
        unknown(p)


cdef inline const char* name_of(Parser* p) noexcept nogil:
    return shown(p.r, &p.call.callee.name)


cdef void unknown(Parser* p) noexcept nogil:
    unsupported(p.r.dag.position, p.r.arena.format(
        "the intrinsic '%s' is unknown or not supported", name_of(p)
    ))


cdef void lacking(Parser* p) noexcept nogil:
    invalid(p.r.dag.position, p.r.arena.format(
        "%s lacks the intrinsic '%s'", p.r.dag.target.name, name_of(p)
    ))


cdef void choose_opcode(Parser* p, const char* name) noexcept nogil:
    p.request.opcode = opcode_named(name, strlen(name))
    if not p.request.opcode or not has_opcode(p.r.dag.target, p.request.opcode):
        lacking(p)


# The operands

cdef const Value* take_value(Parser* p) noexcept nogil:
    if p.operand == p.call.arity:
        invalid(p.r.dag.position, p.r.arena.format(
            "'%s' takes more than %u operands", name_of(p), p.call.arity
        ))
    cdef const Value* value = &p.call.operands[p.operand].value
    p.operand += 1
    if not is_scalar(value.type.scalar):
        wrong_operand(p)
    return value


cdef Node* take_integer(Parser* p, uint32_t bits) noexcept nogil:
    value = take_value(p)
    if value.type.kind != Kind.INTEGER or value.type.bits != bits:
        wrong_operand(p)
    return value.parts[0]


cdef Node* take_constant(Parser* p, uint32_t bits) noexcept nogil:
    n = take_integer(p, bits)
    if not p.call.operands[p.operand - 1].is_literal:
        invalid(p.call.operands[p.operand - 1].position, p.r.arena.format(
            "operand %u of '%s' must be a constant", p.operand, name_of(p)
        ))
    return n


cdef void wrong_operand(Parser* p) noexcept nogil:
    given = &p.call.operands[p.operand - 1]
    invalid(given.position, p.r.arena.format(
        "operand %u of '%s' cannot be of type %s",
        p.operand, name_of(p), spell(p.r, given.value.type),
    ))


cdef void wrong_result(Parser* p) noexcept nogil:
    invalid(p.r.dag.position, p.r.arena.format(
        "'%s' does not return %s", name_of(p), spell(p.r, p.call.result)
    ))


cdef void take_policy(Parser* p) noexcept nogil:
    cdef uint32_t bits = take_constant(p, 32).imm
    cdef uint32_t swizzle = SWIZZLE if has(p.r.dag.target, Feature.CACHE_SCOPES) else OLD_SWIZZLE
    p.request.policy = bits & CACHE_BITS & ~swizzle
    if bits & swizzle:
        p.request.traits |= SWIZZLED
    if bits >> VOLATILE_BIT:
        p.access.flags |= VOLATILE
    if p.operand < p.call.arity:
        invalid(p.r.dag.position, p.r.arena.format(
            "'%s' takes %u operands, not %u", name_of(p), p.operand, p.call.arity
        ))


cdef const Type* loaded_type(Parser* p) noexcept nogil:
    cdef const Type* type = p.call.result
    if type.kind == Kind.STRUCT and type.count == 2 and type.members[1].type == p.r.integers[32]:
        type = type.members[0].type
    if not is_scalar(type.scalar):
        wrong_result(p)
    return type


cdef Node* joined(Reader* r, const Value* value) noexcept nogil:
    return gather(r, value.parts, 0, total_bits(value.type))
