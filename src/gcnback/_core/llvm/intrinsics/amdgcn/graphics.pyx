from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport convert, extract, leaf, make, undef
from gcnback._core.dag.immediates cimport export_fields, instruction_fields
from gcnback._core.dag.node cimport Node, Op
from gcnback._core.llvm.build.abi.shaders cimport in_shader
from gcnback._core.llvm.build.body.blocks cimport emit
from gcnback._core.llvm.build.body.scalars cimport gather, kept_in_place, scatter
from gcnback._core.llvm.build.state cimport Builder, Call, Type, shown
from gcnback._core.llvm.intrinsics.amdgcn.one_instruction cimport require
from gcnback._core.llvm.intrinsics.signatures cimport lacks_type, operand, total_bits
from gcnback._core.module.module cimport AsmOperand, Assembly
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.kernel cimport Abi
from gcnback._core.target.abi.shader cimport is_exported
from gcnback._core.target.isa.inst cimport COMPRESSED, DONE, ROW_EXPORT, VALID_MASK
from gcnback._core.target.isa.opcode cimport Opcode
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    ADDRESS_BITS = 48


cdef void require_dword(Builder* b, const Call* call, const Type* type) noexcept nogil:
    if total_bits(type) != 32:
        lacks_type(b, call, type)


cdef void ring_table(Builder* b, int detail, Call* call, Node** out) noexcept nogil:
    if b.module.abi != Abi.MESA3D or not in_shader(b):
        unsupported(b.dag.position, b.arena.format(
            "'%s' is supported only in a shader for amdgcn-mesa-mesa3d", shown(b, &call.callee.name)
        ))
    out[0] = leaf(b.dag, Op.SCALAR_PARAMETER, 64, 0)


cdef void program_counter(Builder* b, int detail, Call* call, Node** out) noexcept nogil:
    out[0] = emit(b, Op.MACHINE_EFFECT, 64, 0, NULL)
    out[0].imm = Opcode.S_GETPC_B64
    if has(b.dag.target, Feature.GETPC_ZERO_EXTENDS):
        out[0] = convert(b.dag, Op.SEXT, 64, extract(b.dag, out[0], 0, ADDRESS_BITS))


# Exports

cdef void set_m0(Builder* b, Node* value) noexcept nogil:
    """It is empty inline assembly, since an export has no operand to spare for its row."""
    cdef Assembly* assembly = b.arena.make[Assembly]()
    assembly.text, assembly.position, assembly.has_side_effects = "", b.dag.position, True
    assembly.inputs.push(b.arena, AsmOperand(c's', "m0", 32, False, -1))
    emit(b, Op.INLINE_ASM, 0, 1, &value).imm = b.module.assemblies.size
    b.module.assemblies.push(b.arena, assembly[0])


cdef void emit_export(Builder* b, const Call* call, uint32_t count, uint32_t flags) noexcept nogil:
    """Its operands are the target, the channels, `count` words, `done`, and `vm` or the row."""
    cdef uint32_t target = operand(call, 0).imm, i
    cdef uint32_t channels = operand(call, 1).imm
    cdef Node* words[4]
    cdef Node* last = operand(call, count + 3)
    require(b, Opcode.EXPORT, call)
    require_dword(b, call, call.overloaded)
    for i in range(4):
        words[i] = undef(b.dag, 32)
        if i < count and is_exported(channels, flags, i):
            words[i] = gather(b, call.operands[2 + i].value.parts, 0, 32)
    if operand(call, count + 2).imm:
        flags |= DONE
    if flags & ROW_EXPORT:
        set_m0(b, last)
    elif has(b.dag.target, Feature.VALID_MASK_EXPORT) and last.imm:
        flags |= VALID_MASK
    emit(b, Op.EXPORT, 0, 4, words).imm = export_fields(target, channels, flags)


cdef void export_channels(Builder* b, int detail, Call* call, Node** out) noexcept nogil:
    emit_export(b, call, 4, 0)


cdef void export_pairs(Builder* b, int detail, Call* call, Node** out) noexcept nogil:
    emit_export(b, call, 2, COMPRESSED)


cdef void export_row(Builder* b, int detail, Call* call, Node** out) noexcept nogil:
    emit_export(b, call, 4, ROW_EXPORT)


# Interpolation

cdef int attribute_at(Builder* b, const Call* call, uint32_t index) noexcept nogil:
    return operand(call, index).imm | operand(call, index + 1).imm << 2


cdef int for_sixteen_banks(Builder* b, int op) noexcept nogil:
    if op == Opcode.V_INTERP_P1LL_F16:
        unsupported(b.dag.position, b.arena.format(
            "the interpolation of halves is not supported on %s", b.dag.target.name
        ))
    return <int>Opcode.V_INTERP_P1_F32_16BANK if op == Opcode.V_INTERP_P1_F32 else op


cdef void interpolate(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    """Its operands end in the channel, the attribute, perhaps the half, and the primitive mask."""
    cdef bint has_halves = op == Opcode.V_INTERP_P1LL_F16 or op == Opcode.V_INTERP_P2_F16
    cdef uint32_t leading = call.arity - 3 - has_halves
    cdef uint32_t imm = attribute_at(b, call, leading), arity = leading + 1
    cdef Node* args[3]
    require(b, op, call)
    if has(b.dag.target, Feature.SIXTEEN_LDS_BANKS):
        op = for_sixteen_banks(b, op)
    mask = operand(call, call.arity - 1)
    if op == Opcode.V_INTERP_MOV_F32:
        imm |= operand(call, 0).imm << 8
        args[0], arity = mask, 1
    elif op == Opcode.V_INTERP_P2_F32:
        args[0], args[1], args[2] = operand(call, 1), mask, operand(call, 0)
    elif op == Opcode.V_INTERP_P2_F16:
        args[0], args[1], args[2] = operand(call, 1), operand(call, 0), mask
    else:
        args[0], args[1] = operand(call, 0), mask
    cdef bint is_high = has_halves and operand(call, leading + 2).imm != 0
    fields = instruction_fields(op, imm, is_high)
    if arity > 1:
        args[0] = kept_in_place(b, args[0])
    out[0] = kept_in_place(b, make(b.dag, Op.INTERPOLATE, call.result.bits, arity, args, fields, 0))


cdef void load_parameter(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    cdef uint32_t imm = attribute_at(b, call, 0) if call.arity > 1 else 0
    cdef Node* mask = operand(call, call.arity - 1)
    require(b, op, call)
    if total_bits(call.result) > 32:
        require_dword(b, call, call.result)
    n = emit(b, Op.QUAD_INTERPOLATE, 32, 1, &mask)
    n.imm = instruction_fields(op, imm, False)
    scatter(b, &n, call.result, out)


cdef void weigh(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    cdef Node* args[3]
    require(b, op, call)
    args[0], args[1], args[2] = operand(call, 0), operand(call, 1), operand(call, 2)
    out[0] = emit(b, Op.QUAD_INTERPOLATE, call.result.bits, 3, args)
    out[0].imm = instruction_fields(op, 0, call.arity > 3 and operand(call, 3).imm != 0)
