from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport convert, extract, leaf, make, undef
from gcnback._core.dag.node cimport Op
from gcnback._core.llvm.build.blocks cimport emit
from gcnback._core.llvm.build.scalars cimport gather, scatter
from gcnback._core.llvm.build.shaders cimport in_shader
from gcnback._core.llvm.build.state cimport Type
from gcnback._core.llvm.build.types cimport spell
from gcnback._core.llvm.intrinsics.one_instruction cimport require
from gcnback._core.llvm.intrinsics.signatures cimport operand
from gcnback._core.llvm.text.names cimport shown
from gcnback._core.module.module cimport AsmOperand, Assembly
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport Abi
from gcnback._core.target.abi.shader cimport export_fields, instruction_fields, is_exported
from gcnback._core.target.isa.inst cimport COMPRESSED, DONE, ROW_EXPORT, VALID_MASK
from gcnback._core.target.isa.opcode cimport Opcode
from gcnback._core.target.processor cimport Family, Feature, has

cdef enum:
    ADDRESS_BITS = 48
    LAST_TARGET = 63
    ALL_CHANNELS = 15
    LAST_CHANNEL = 3
    LAST_ATTRIBUTE = 63
    LAST_PARAMETER = 2


cdef int field(Reader* r, const Call* call, uint32_t index, uint32_t most) noexcept nogil:
    if operand(call, index).imm > most:
        invalid(call.operands[index].position, r.arena.format(
            "operand %u of '%s' must be from 0 to %u", index + 1, shown(r, &call.callee.name), most
        ))
    return operand(call, index).imm


cdef void require_dword(Reader* r, const Call* call, const Type* type) noexcept nogil:
    if type.parts * type.scalar.bits != 32:
        invalid(r.dag.position, r.arena.format(
            "'%s' does not exist for %s", shown(r, &call.callee.name), spell(r, type)
        ))


cdef void ring_table(Reader* r, int detail, Call* call, Node** out) noexcept nogil:
    if r.module.abi != Abi.MESA3D or not in_shader(r):
        unsupported(r.dag.position, r.arena.format(
            "'%s' is supported only in a shader for amdgcn-mesa-mesa3d", shown(r, &call.callee.name)
        ))
    out[0] = leaf(r.dag, Op.SCALAR_PARAMETER, 64, 0)


cdef void program_counter(Reader* r, int detail, Call* call, Node** out) noexcept nogil:
    out[0] = emit(r, Op.MACHINE_EFFECT, 64, 0, NULL)
    out[0].imm = Opcode.S_GETPC_B64
    if has(r.dag.target, Feature.GETPC_ZERO_EXTENDS):
        out[0] = convert(r.dag, Op.SEXT, 64, extract(r.dag, out[0], 0, ADDRESS_BITS))


# Exports

cdef void set_m0(Reader* r, Node* value) noexcept nogil:
    """As empty inline assembly: an export has no operand to spare for its row."""
    cdef Assembly* assembly = r.arena.make[Assembly]()
    assembly.text, assembly.position, assembly.has_side_effects = "", r.dag.position, True
    assembly.inputs.push(r.arena, AsmOperand(c's', "m0", 32, False, -1))
    emit(r, Op.INLINE_ASM, 0, 1, &value).imm = r.module.assemblies.size
    r.module.assemblies.push(r.arena, assembly[0])


cdef void emit_export(Reader* r, const Call* call, uint32_t count, uint32_t flags) noexcept nogil:
    """Its operands are the target, the channels, `count` words, `done`, and `vm` or the row."""
    cdef uint32_t target = field(r, call, 0, LAST_TARGET), i
    cdef uint32_t channels = field(r, call, 1, ALL_CHANNELS)
    cdef Node* words[4]
    cdef Node* last = operand(call, count + 3)
    require(r, Opcode.EXPORT, call)
    require_dword(r, call, call.overloaded)
    for i in range(4):
        words[i] = undef(r.dag, 32)
        if i < count and is_exported(channels, flags, i):
            words[i] = gather(r, call.operands[2 + i].value.parts, 0, 32)
    if operand(call, count + 2).imm:
        flags |= DONE
    if flags & ROW_EXPORT:
        set_m0(r, last)
    elif r.dag.target.family < Family.GFX11 and last.imm:
        flags |= VALID_MASK
    emit(r, Op.EXPORT, 0, 4, words).imm = export_fields(target, channels, flags)


cdef void export_channels(Reader* r, int detail, Call* call, Node** out) noexcept nogil:
    emit_export(r, call, 4, 0)


cdef void export_pairs(Reader* r, int detail, Call* call, Node** out) noexcept nogil:
    emit_export(r, call, 2, COMPRESSED)


cdef void export_row(Reader* r, int detail, Call* call, Node** out) noexcept nogil:
    emit_export(r, call, 4, ROW_EXPORT)


# Interpolation

cdef int attribute_at(Reader* r, const Call* call, uint32_t index) noexcept nogil:
    return field(r, call, index, LAST_CHANNEL) | field(r, call, index + 1, LAST_ATTRIBUTE) << 2


cdef void interpolate(Reader* r, int op, Call* call, Node** out) noexcept nogil:
    """Its operands end in the channel, the attribute, perhaps the half, and the primitive mask."""
    cdef bint has_halves = op == Opcode.V_INTERP_P1LL_F16 or op == Opcode.V_INTERP_P2_F16
    cdef uint32_t leading = call.arity - 3 - has_halves
    cdef uint32_t imm = attribute_at(r, call, leading), arity = leading + 1
    cdef Node* args[3]
    require(r, op, call)
    mask = operand(call, call.arity - 1)
    if op == Opcode.V_INTERP_MOV_F32:
        imm |= field(r, call, 0, LAST_PARAMETER) << 8
        args[0], arity = mask, 1
    elif op == Opcode.V_INTERP_P2_F32:
        args[0], args[1], args[2] = operand(call, 1), mask, operand(call, 0)
    elif op == Opcode.V_INTERP_P2_F16:
        args[0], args[1], args[2] = operand(call, 1), operand(call, 0), mask
    else:
        args[0], args[1] = operand(call, 0), mask
    cdef bint is_high = has_halves and operand(call, leading + 2).imm != 0
    fields = instruction_fields(op, imm, is_high)
    out[0] = make(r.dag, Op.INTERPOLATE, call.result.bits, arity, args, fields, 0)


cdef void load_parameter(Reader* r, int op, Call* call, Node** out) noexcept nogil:
    cdef uint32_t imm = attribute_at(r, call, 0) if call.arity > 1 else 0
    cdef Node* mask = operand(call, call.arity - 1)
    require(r, op, call)
    if call.result.parts * call.result.scalar.bits > 32:
        require_dword(r, call, call.result)
    n = emit(r, Op.QUAD_INTERPOLATE, 32, 1, &mask)
    n.imm = instruction_fields(op, imm, False)
    scatter(r, &n, call.result, out)


cdef void weigh(Reader* r, int op, Call* call, Node** out) noexcept nogil:
    cdef Node* args[3]
    require(r, op, call)
    args[0], args[1], args[2] = operand(call, 0), operand(call, 1), operand(call, 2)
    out[0] = emit(r, Op.QUAD_INTERPOLATE, call.result.bits, 3, args)
    out[0].imm = instruction_fields(op, 0, call.arity > 3 and operand(call, 3).imm != 0)
