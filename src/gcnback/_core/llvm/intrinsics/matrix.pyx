from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport strlen

from gcnback._core.dag.builder cimport binary, constant, extract, make, resize
from gcnback._core.dag.modifiers cimport ABID_AT, BLGP_AT, CBSZ_AT, CLAMP_AT, NEG_AT, OP_SEL_AT
from gcnback._core.dag.node cimport Op
from gcnback._core.llvm.build.blocks cimport emit
from gcnback._core.llvm.build.scalars cimport gather, scatter
from gcnback._core.llvm.build.state cimport Type, is_float, is_integer
from gcnback._core.llvm.build.types cimport spell
from gcnback._core.llvm.intrinsics.one_instruction cimport require
from gcnback._core.llvm.intrinsics.signatures cimport operand
from gcnback._core.llvm.text.names cimport shown
from gcnback._core.support.errors cimport invalid
from gcnback._core.target.isa.inst cimport HIGH_RESULT
from gcnback._core.target.isa.opcode cimport Slot, has_opcode, op_info, opcode_named, slot_dwords

cdef enum:
    WIDEST = 32  # dwords
    HIGH_ADDEND = 4  # of op_sel

# An instruction in the making.
cdef struct Product:
    uint32_t op
    uint64_t modifiers
    Node* args[4]


cdef int own_form(Reader* r, uint32_t op, const Call* call) noexcept nogil:
    """gfx12 has gfx11's products with operands of other sizes."""
    cdef const char* name
    if not has_opcode(r.dag.target, op):
        name = r.arena.format("%s_gfx12", op_info(op).name)
        op = opcode_named(name, strlen(name)) or op
    return require(r, op, call)


cdef int check_size(Reader* r, const Call* call, const Type* type, const Slot* slot) noexcept nogil:
    cdef uint32_t bits = 32 * slot_dwords(r.dag.target, slot)
    if not (is_integer(type) or is_float(type)) or type.parts * type.scalar.bits != bits:
        invalid(r.dag.position, r.arena.format(
            "on %s in wave%u, '%s' needs %u bits of numbers where it has %s", r.dag.target.name,
            r.dag.target.wave_size, shown(r, &call.callee.name), bits, spell(r, type),
        ))
    return bits


cdef Node* registers(Reader* r, const Call* call, uint32_t index, const Slot* slot) noexcept nogil:
    """Dword by dword, which sees through bitcasts."""
    value = &call.operands[index].value
    cdef uint32_t bits = check_size(r, call, value.type, slot), i
    cdef Node* dwords[WIDEST]
    if value.type.scalar.bits >= 32:
        return gather(r, value.parts, 0, bits)
    for i in range(bits // 32):
        dwords[i] = gather(r, value.parts, 32 * i, 32)
    return make(r.dag, Op.CONCAT, bits, bits // 32, dwords, 0, 0)


cdef inline uint64_t field(const Call* call, uint32_t index, uint32_t mask) noexcept nogil:
    return operand(call, index).imm & mask


cdef void begin(
    Reader* r, Product* p, uint32_t op, const Call* call, uint32_t a, uint32_t b
) noexcept nogil:
    """Takes A and B from those operands. C follows B, and a sparse A's index follows C."""
    info = op_info(op)
    cdef uint32_t last = info.use_count - 1
    p.op, p.modifiers = op, 0
    p.args[0] = registers(r, call, a, &info.uses[0])
    p.args[1] = registers(r, call, b, &info.uses[1])
    p.args[last] = registers(r, call, b + 1, &info.uses[last])
    if last == 3:
        p.args[2] = resize(r.dag, Op.ZEXT, 32, operand(call, b + 2))


cdef void finish(Reader* r, Product* p, const Call* call, Node** out) noexcept nogil:
    cdef uint32_t arity = op_info(p.op).use_count
    n = emit(r, Op.MATRIX, p.args[arity - 1].bits, arity, p.args)
    n.imm = p.op | p.modifiers
    scatter(r, &n, call.result, out)


cdef void dense(Reader* r, int op, Call* call, Node** out) noexcept nogil:
    cdef Product p
    begin(r, &p, require(r, op, call), call, 0, 1)
    p.modifiers = field(call, 3, 7) << CBSZ_AT | field(call, 4, 15) << ABID_AT
    p.modifiers |= field(call, 5, 7) << BLGP_AT
    finish(r, &p, call, out)


cdef void sparse(Reader* r, int op, Call* call, Node** out) noexcept nogil:
    cdef Product p
    begin(r, &p, require(r, op, call), call, 0, 1)
    p.modifiers = field(call, 4, 7) << CBSZ_AT | field(call, 5, 15) << ABID_AT
    finish(r, &p, call, out)


cdef void wave(Reader* r, int op, Call* call, Node** out) noexcept nogil:
    cdef Product p
    begin(r, &p, own_form(r, op, call), call, 0, 1)
    finish(r, &p, call, out)


cdef void integers(Reader* r, int op, Call* call, Node** out) noexcept nogil:
    cdef Product p
    begin(r, &p, own_form(r, op, call), call, 1, 3)
    p.modifiers = (field(call, 0, 1) | field(call, 2, 1) << 1) << NEG_AT
    p.modifiers |= field(call, call.arity - 1, 1) << CLAMP_AT
    finish(r, &p, call, out)


cdef void halves(Reader* r, int op, Call* call, Node** out) noexcept nogil:
    cdef Product p
    cdef bint is_high = field(call, 3, 1), is_spread = has_opcode(r.dag.target, op)
    begin(r, &p, own_form(r, op, call), call, 0, 1)
    if is_high and not is_spread:
        invalid(r.dag.position, r.arena.format(
            "on %s, the last operand of '%s' must be false",
            r.dag.target.name, shown(r, &call.callee.name),
        ))
    if is_high:
        p.modifiers = <uint64_t>HIGH_ADDEND << OP_SEL_AT
    elif is_spread:
        p.args[2] = without_padding(r, p.args[2])
    finish(r, &p, call, out)


cdef Node* without_padding(Reader* r, Node* addend) noexcept nogil:
    """Constants in the high halves, which nothing reads, would be set again for each product."""
    cdef Node* dwords[WIDEST]
    cdef uint32_t i
    for i in range(addend.bits // 32):
        dwords[i] = extract(r.dag, addend, 32 * i, 32)
        if dwords[i].op == Op.CONCAT and extract(r.dag, dwords[i], 16, 16).op == Op.CONST:
            dwords[i] = resize(r.dag, Op.ANYEXT, 32, extract(r.dag, dwords[i], 0, 16))
    return make(r.dag, Op.CONCAT, addend.bits, addend.bits // 32, dwords, 0, 0)


cdef void tied_halves(Reader* r, int op, Call* call, Node** out) noexcept nogil:
    cdef Product p
    begin(r, &p, require(r, op, call), call, 0, 1)
    p.modifiers = field(call, 3, 1) * HIGH_ADDEND << OP_SEL_AT
    finish(r, &p, call, out)


cdef void from_bytes(Reader* r, int op, Call* call, Node** out) noexcept nogil:
    cdef uint32_t count = call.result.parts
    shift = constant(r.dag, 32, 8 * count * field(call, 1, 3))
    source = binary(r.dag, Op.LSHR, operand(call, 0), shift)
    n = make(r.dag, Op.MACHINE, 32 * count, 1, &source, require(r, op, call), 0)
    scatter(r, &n, call.result, out)


cdef void to_bytes(Reader* r, int op, Call* call, Node** out) noexcept nogil:
    """The top two bits of op_sel number the first byte that is written."""
    cdef Node* args[3]
    cdef uint64_t op_sel = field(call, 3, 3) * (HIGH_RESULT if operand(call, 3).bits == 1 else 4)
    args[0], args[1], args[2] = operand(call, 0), operand(call, 1), operand(call, 2)
    out[0] = make(r.dag, Op.MACHINE, 32, 3, args, require(r, op, call) | op_sel << OP_SEL_AT, 0)


cdef void transposed(Reader* r, int op, Call* call, Node** out) noexcept nogil:
    cdef uint32_t bits = check_size(r, call, call.result, &op_info(require(r, op, call)).defs[0])
    n = emit(r, Op.MATRIX_LOAD, bits, 1, call.operands[0].value.parts)
    n.imm = op
    scatter(r, &n, call.result, out)
