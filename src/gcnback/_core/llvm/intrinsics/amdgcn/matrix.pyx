from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport strlen

from gcnback._core.dag.builder cimport binary, constant, extract, make, resize
from gcnback._core.dag.modifiers cimport (
    ABID_AT, BLGP_AT, CBSZ_AT, CLAMP_AT, NEG_AT, OP_SEL_AT, SCALE_HALVES_AT,
)
from gcnback._core.dag.node cimport Node, Op
from gcnback._core.llvm.build.body.blocks cimport emit
from gcnback._core.llvm.build.body.scalars cimport gather, scatter
from gcnback._core.llvm.build.state cimport Builder, Call, Type, is_float, is_integer, shown
from gcnback._core.llvm.build.types cimport spell
from gcnback._core.llvm.intrinsics.amdgcn.one_instruction cimport require
from gcnback._core.llvm.intrinsics.signatures cimport operand, operand_field, total_bits
from gcnback._core.support.errors cimport invalid
from gcnback._core.target.isa.formats cimport SCALE_A, with_formats
from gcnback._core.target.isa.opcode cimport Slot, has_opcode, op_info, opcode_named, slot_dwords
from gcnback._core.target.isa.operand_sizes cimport ROW_USES

cdef enum:
    WIDEST = 32  # dwords
    HIGH_ADDEND = 4  # of op_sel

# A matrix instruction in the making.
cdef struct Product:
    uint32_t op
    uint64_t modifiers
    Node* args[ROW_USES]


cdef int own_form(Builder* b, uint32_t op, const Call* call) noexcept nogil:
    """gfx12 has gfx11's products with operands of other sizes."""
    cdef const char* name
    if not has_opcode(b.dag.target, op):
        name = b.arena.format("%s_gfx12", op_info(op).name)
        op = opcode_named(name, strlen(name)) or op
    return require(b, op, call)


cdef int check_size(
    Builder* b, const Call* call, const Type* type, const Slot* slot
) noexcept nogil:
    cdef uint32_t bits = 32 * slot_dwords(b.dag.target, slot)
    if not (is_integer(type) or is_float(type)) or type.parts * type.scalar.bits != bits:
        invalid(b.dag.position, b.arena.format(
            "on %s in wave%u, '%s' needs %u bits of numbers where it has %s", b.dag.target.name,
            b.dag.target.wave_size, shown(b, &call.callee.name), bits, spell(b, type),
        ))
    return bits


cdef Node* registers(Builder* b, const Call* call, uint32_t index, const Slot* slot) noexcept nogil:
    """It goes dword by dword, which sees through bitcasts."""
    value = &call.operands[index].value
    cdef uint32_t bits = check_size(b, call, value.type, slot), i
    cdef Node* dwords[WIDEST]
    if value.type.scalar.bits >= 32:
        return gather(b, value.parts, 0, bits)
    for i in range(bits // 32):
        dwords[i] = gather(b, value.parts, 32 * i, 32)
    return make(b.dag, Op.CONCAT, bits, bits // 32, dwords, 0, 0)


cdef void begin(
    Builder* b, Product* p, uint32_t op, const Call* call, uint32_t a_at, uint32_t b_at
) noexcept nogil:
    """C follows B among the operands, and the index of a sparse A follows C."""
    info = op_info(op)
    cdef uint32_t last = info.use_count - 1
    p.op, p.modifiers = op, 0
    p.args[0] = registers(b, call, a_at, &info.uses[0])
    p.args[1] = registers(b, call, b_at, &info.uses[1])
    p.args[last] = registers(b, call, b_at + 1, &info.uses[last])
    if last == 3:
        p.args[2] = resize(b.dag, Op.ZEXT, 32, operand(call, b_at + 2))


cdef void finish(Builder* b, Product* p, const Call* call, Node** out) noexcept nogil:
    cdef uint32_t arity = op_info(p.op).use_count
    n = emit(b, Op.MATRIX, p.args[arity - 1].bits, arity, p.args)
    n.imm = p.op | p.modifiers
    scatter(b, &n, call.result, out)


cdef void dense(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    cdef Product p
    begin(b, &p, require(b, op, call), call, 0, 1)
    p.modifiers = operand_field(call, 3, 3) << CBSZ_AT | operand_field(call, 4, 4) << ABID_AT
    p.modifiers |= operand_field(call, 5, 3) << BLGP_AT
    finish(b, &p, call, out)


cdef void sparse(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    cdef Product p
    begin(b, &p, require(b, op, call), call, 0, 1)
    p.modifiers = operand_field(call, 4, 3) << CBSZ_AT | operand_field(call, 5, 4) << ABID_AT
    finish(b, &p, call, out)


cdef Node* factor(Builder* b, const Call* call, uint32_t index, const Slot* slot) noexcept nogil:
    """Clang passes eight dwords whatever the format, and a narrower format uses the first ones."""
    value = &call.operands[index].value
    if value.type.scalar.bits == 32 and total_bits(value.type) > slot.bits:
        return gather(b, value.parts, 0, slot.bits)
    return registers(b, call, index, slot)


cdef void scaled(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    """After A, B and C come the two formats, and then for each factor a byte and a scale."""
    cdef uint64_t a_format = operand_field(call, 3, 3), b_format = operand_field(call, 4, 3), byte
    cdef uint32_t i
    cdef Product p
    p.op = with_formats(require(b, op, call), a_format, b_format)
    p.modifiers = a_format << CBSZ_AT | b_format << BLGP_AT
    info = op_info(p.op)
    for i in range(2):
        p.args[i] = factor(b, call, i, &info.uses[i])
        byte, p.args[SCALE_A + i] = operand_field(call, 5 + 2 * i, 2), operand(call, 6 + 2 * i)
        p.modifiers |= ((byte & 1) << OP_SEL_AT | byte >> 1 << SCALE_HALVES_AT) << i
    p.args[info.use_count - 1] = registers(b, call, 2, &info.uses[info.use_count - 1])
    finish(b, &p, call, out)


cdef void wave(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    cdef Product p
    begin(b, &p, own_form(b, op, call), call, 0, 1)
    finish(b, &p, call, out)


cdef void integers(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    cdef Product p
    begin(b, &p, own_form(b, op, call), call, 1, 3)
    p.modifiers = (operand_field(call, 0, 1) | operand_field(call, 2, 1) << 1) << NEG_AT
    p.modifiers |= operand_field(call, call.arity - 1, 1) << CLAMP_AT
    finish(b, &p, call, out)


cdef void halves(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    cdef Product p
    cdef bint is_high = operand_field(call, 3, 1), is_spread = has_opcode(b.dag.target, op)
    begin(b, &p, own_form(b, op, call), call, 0, 1)
    if is_high and not is_spread:
        invalid(b.dag.position, b.arena.format(
            "on %s, the last operand of '%s' must be false",
            b.dag.target.name, shown(b, &call.callee.name),
        ))
    if is_high:
        p.modifiers = <uint64_t>HIGH_ADDEND << OP_SEL_AT
    elif is_spread:
        p.args[2] = without_padding(b, p.args[2])
    finish(b, &p, call, out)


cdef Node* without_padding(Builder* b, Node* addend) noexcept nogil:
    """Constants in the high halves, which nothing reads, would be set again for each product."""
    cdef Node* dwords[WIDEST]
    cdef uint32_t i
    for i in range(addend.bits // 32):
        dwords[i] = extract(b.dag, addend, 32 * i, 32)
        if dwords[i].op == Op.CONCAT and extract(b.dag, dwords[i], 16, 16).op == Op.CONST:
            dwords[i] = resize(b.dag, Op.ANYEXT, 32, extract(b.dag, dwords[i], 0, 16))
    return make(b.dag, Op.CONCAT, addend.bits, addend.bits // 32, dwords, 0, 0)


cdef void tied_halves(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    cdef Product p
    begin(b, &p, require(b, op, call), call, 0, 1)
    p.modifiers = operand_field(call, 3, 1) * HIGH_ADDEND << OP_SEL_AT
    finish(b, &p, call, out)


cdef void from_bytes(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    cdef uint32_t count = call.result.parts
    shift = constant(b.dag, 32, 8 * count * operand_field(call, 1, 2))
    source = binary(b.dag, Op.LSHR, operand(call, 0), shift)
    n = make(b.dag, Op.MACHINE, 32 * count, 1, &source, require(b, op, call), 0)
    scatter(b, &n, call.result, out)


cdef void transposed(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    cdef uint32_t bits = check_size(b, call, call.result, &op_info(require(b, op, call)).defs[0])
    n = emit(b, Op.MATRIX_LOAD, bits, 1, call.operands[0].value.parts)
    n.imm = op
    scatter(b, &n, call.result, out)
