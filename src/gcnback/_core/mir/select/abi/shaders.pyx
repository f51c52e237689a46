from libc.stdint cimport uint32_t

from gcnback._core.dag.immediates cimport export_channel_mask, export_flags, export_target
from gcnback._core.dag.node cimport Op, arg
from gcnback._core.mir.ir cimport Bank, Operand, absent, immediate, new_value, set_use, whole
from gcnback._core.mir.select.abi.inputs cimport architected_id
from gcnback._core.mir.select.state cimport (
    as_scalar, as_source, as_vector, choice, dwords_of, emit, emit_pseudo,
)
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.calling_convention cimport DYNAMIC_LDS, has_stack
from gcnback._core.target.abi.kernel cimport Input, ShaderStage
from gcnback._core.target.abi.shader cimport argument_shift, is_exported
from gcnback._core.target.isa.inst cimport VGPR0
from gcnback._core.target.isa.opcode cimport Opcode
from gcnback._core.target.processor cimport Feature, has


cdef bint has_input(Selector* s, uint32_t input) noexcept nogil:
    """Whatever else a kernel is given, a shader gets as an argument."""
    return (
        s.dag.kernel.shader.stage == ShaderStage.COMPUTE
        and Input.WORKGROUP_X <= input < Input.WORKITEM_X
        and has(s.target, Feature.ARCHITECTED_WORKGROUP_IDS)
    )


cdef void lacks_input(Selector* s, uint32_t position) noexcept nogil:
    unsupported(position, s.dag.arena.format(
        "the shader '@%s' reads a kernel's ids or pointers: pass them as arguments", s.dag.name
    ))


cdef void select_shader_inputs(Selector* s, Vec[Node*] leaves) noexcept nogil:
    shader = s.dag.kernel
    if shader.calls.callee_inputs & ~(1 << DYNAMIC_LDS):
        lacks_input(s, shader.position)
    if has_stack(shader) and shader.shader.result_sgprs:
        unsupported(shader.position, s.dag.arena.format(
            "'@%s' needs a stack pointer, so it cannot return values in SGPRs", shader.name
        ))
    s.implicit[DYNAMIC_LDS] = immediate(shader.usage.lds_bytes, 1)
    for n in leaves:
        if n.op == Op.PARAMETER or n.op == Op.SCALAR_PARAMETER:
            bank = Bank.VGPR if n.op == Op.PARAMETER else Bank.SGPR
            value = new_value(s.function, bank, dwords_of(s, n))
            arrival = emit_pseudo(s, Opcode.P_INPUT, value, 0)
            arrival.mods.imm = n.imm + (VGPR0 if bank == Bank.VGPR else argument_shift(shader))
            choice(s, n).result, choice(s, n).is_selected = whole(value), True
    for n in leaves:
        if n.op == Op.INPUT:
            if not has_input(s, n.imm):
                lacks_input(s, n.position)
            s.node = n
            shader.entry.inputs |= 1 << n.imm
            choice(s, n).result, choice(s, n).is_selected = architected_id(s, n.imm), True


cdef void select_results(Selector* s, Node* n) noexcept nogil:
    cdef uint32_t sgprs = s.dag.kernel.shader.result_sgprs, i
    cdef Operand use
    instr = s.place = emit_pseudo(s, Opcode.P_RETURN, NULL, n.arity)
    for i in range(n.arity):
        word = arg(n, i)
        if i >= sgprs or word.op == Op.CONST or word.op == Op.UNDEF:
            use = as_source(s, word)
        else:
            use = as_scalar(s, word)
        use.reg = i if i < sgprs else VGPR0 + i - sgprs
        set_use(instr, i, use)


cdef void select_export(Selector* s, Node* n) noexcept nogil:
    cdef uint32_t channels = export_channel_mask(n), flags = export_flags(n), i
    cdef Operand uses[4]
    for i in range(4):
        uses[i] = as_vector(s, arg(n, i)) if is_exported(channels, flags, i) else absent()
    instr = emit(s, Opcode.EXPORT, NULL, uses)
    instr.mods.imm, instr.mods.channels, instr.mods.flags = export_target(n), channels, flags
