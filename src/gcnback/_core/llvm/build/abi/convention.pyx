from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport convert, extract
from gcnback._core.dag.node cimport Node, Op, Passing
from gcnback._core.llvm.build.body.scalars cimport gather
from gcnback._core.llvm.build.state cimport (
    MAX_OBJECT_BYTES, Builder, Parameter, Type, Value, is_float,
)
from gcnback._core.llvm.build.types cimport count_parts, flatten, lay_out
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport align_up
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.calling_convention cimport RESULT_VGPRS
from gcnback._core.target.abi.shader cimport MOST_SHADER_VGPRS
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode


cdef inline uint32_t parts_per_word(const Type* field) noexcept nogil:
    return 2 if field.scalar.bits == 16 else 1


cdef inline uint32_t word_bits(const Type* field) noexcept nogil:
    return align_up(field.scalar.bits, 32)


cdef inline void check_linkable(Builder* b, Type* type) noexcept nogil:
    """Without 16-bit instructions, LLVM gives each element a word, and widens halves to floats."""
    if not b.module.options.relocatable or has_opcode(b.module.target, Opcode.V_ADD_F16):
        return
    for field in type.fields:
        if field.type.scalar.bits == 16 and (is_float(field.type) or field.type.parts > 1):
            unsupported(b.dag.position, b.arena.format(
                "on %s, a relocatable object cannot pass 16-bit floats or vectors in calls",
                b.module.target.name,
            ))


cdef void pack(
    Builder* b, Value value, const Parameter* attributes, Vec[Node*]* out
) noexcept nogil:
    cdef Op extension = Op.ANYEXT, widening
    cdef uint32_t done, count
    if attributes.is_sign_extended or attributes.is_zero_extended:
        extension = Op.SEXT if attributes.is_sign_extended else Op.ZEXT
    count_parts(b, value.type.parts)
    check_linkable(b, value.type)
    for field in value.type.fields:
        done, widening = 0, extension
        if extension == Op.ANYEXT and b.module.has_gfx_calls and is_bit(field.type):
            widening = Op.ZEXT  # LLVM loads it from the stack as a byte that is 0 or 1.
        while done < field.type.parts:
            count = min(parts_per_word(field.type), field.type.parts - done)
            parts = value.parts + field.first_part + done
            word = gather(b, parts, 0, count * field.type.scalar.bits)
            out.push(b.arena, convert(b.dag, widening, word_bits(field.type), word))
            done += count


cdef void describe_copy(Builder* b, const Parameter* parameter, Passing* out) noexcept nogil:
    cdef Type* type = parameter.byval
    lay_out(b, type)
    if type.size > MAX_OBJECT_BYTES:
        unsupported(b.dag.position, b.arena.format(
            "a 'byval' argument is larger than the limit of %d bytes", <int>MAX_OBJECT_BYTES
        ))
    out[0] = in_vgprs(32)
    out.copy_bytes = align_up(max(<uint32_t>type.size, 1U), 4)
    out.copy_alignment = max(parameter.alignment or type.alignment, 4U)


cdef inline bint is_bit(const Type* field) noexcept nogil:
    return field.bits == 1 and field.scalar == field


cdef void describe_words(
    const Type* type, const Parameter* attributes, Passing* words
) noexcept nogil:
    cdef uint32_t i
    cdef const Type* field
    for i in range(type.fields.size):
        field = type.fields.items[i].type
        for _ in range((field.parts - 1) // parts_per_word(field) + 1):
            words.prefers_sgprs, words.is_bit = attributes.is_inreg, is_bit(field)
            words += 1


cdef bint returns_in_memory(Builder* b, Type* type) noexcept nogil:
    if type == b.void_type:
        return False
    flatten(b, type)
    check_linkable(b, type)
    return packed_bits(type) > 32 * (MOST_SHADER_VGPRS if b.module.has_gfx_calls else RESULT_VGPRS)


cdef uint32_t packed_bits(const Type* type) noexcept nogil:
    cdef uint32_t bits = 0, i
    cdef const Type* field
    for i in range(type.fields.size):
        field = type.fields.items[i].type
        bits += ((field.parts - 1) // parts_per_word(field) + 1) * word_bits(field)
    return bits


cdef void unpack(Builder* b, Type* type, Node* joined, Node** out) noexcept nogil:
    cdef uint32_t offset = 0, i, bits, slot
    cdef Node* word = NULL
    check_linkable(b, type)
    for field in type.fields:
        bits = field.type.scalar.bits
        for i in range(field.type.parts):
            slot = i % parts_per_word(field.type)
            if slot == 0 and joined == NULL:
                word = new_parameter(b.dag, in_vgprs(word_bits(field.type)))
            elif slot == 0:
                word = extract(b.dag, joined, offset, word_bits(field.type))
                offset += word.bits
            out[field.first_part + i] = extract(b.dag, word, slot * bits, bits)
