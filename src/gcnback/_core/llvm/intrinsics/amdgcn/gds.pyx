from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport constant
from gcnback._core.dag.immediates cimport gds_fields, instruction_fields
from gcnback._core.dag.node cimport Node, Op
from gcnback._core.llvm.build.attributes cimport stated_number
from gcnback._core.llvm.build.body.blocks cimport emit
from gcnback._core.llvm.build.state cimport Builder, Call, Value, shown
from gcnback._core.llvm.build.vocabulary cimport Key, Update
from gcnback._core.llvm.intrinsics.signatures cimport operand
from gcnback._core.module.module cimport AsmOperand, Assembly
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport ShaderStage
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode, mnemonic
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    COUNTER_BITS = 0x3F  # of the index operand of an ordered count
    DWORD_COUNT_SHIFT = 24
    EXPORT_READY = 2  # for s_wait_event on gfx12; gfx11 waits for it unless bit 0 is set


cdef uint32_t gds_opcode(Update kind) noexcept nogil:
    if kind == Update.ADD:
        return Opcode.DS_ADD_RTN_U32
    if kind == Update.SUB:
        return Opcode.DS_SUB_RTN_U32
    return Opcode.DS_STOREXCHG_RTN_B32 if kind == Update.XCHG else Opcode.NO_OPCODE


cdef void update_gds(
    Builder* b, Update kind, Node* address, Value value, Node** out
) noexcept nogil:
    """It becomes inline assembly, since it is an instruction for LDS with one operand more."""
    cdef Assembly* assembly = b.arena.make[Assembly]()
    cdef Node* inputs[3]
    target, op = b.dag.target, gds_opcode(kind)
    if op == Opcode.NO_OPCODE or value.type != b.integers[32]:
        unsupported(b.dag.position, "only add, sub and xchg of i32 are supported in GDS")
    if not has_opcode(target, Opcode.DS_ORDERED_COUNT):
        unsupported(b.dag.position, b.arena.format("%s has no global data share", target.name))
    assembly.text = b.arena.format("%s $0, $1, $2 gds", mnemonic(target, op))
    assembly.position, assembly.has_side_effects = b.dag.position, True
    assembly.outputs.push(b.arena, AsmOperand(c'v', NULL, 32, False, -1))
    assembly.inputs.push(b.arena, AsmOperand(c'v', NULL, 32, False, -1))
    assembly.inputs.push(b.arena, AsmOperand(c'v', NULL, 32, False, -1))
    assembly.inputs.push(b.arena, AsmOperand(c's', "m0", 32, False, -1))
    inputs[0], inputs[1] = address, value.parts[0]
    inputs[2] = constant(b.dag, 32, stated_number(b, b.function, Key.AMDGPU_GDS_SIZE, 0))
    statement = emit(b, Op.INLINE_ASM, 32, 3, inputs)
    statement.imm = b.module.assemblies.size
    b.module.assemblies.push(b.arena, assembly[0])
    out[0] = emit(b, Op.ASM_VECTOR_OUTPUT, 32, 1, &statement)


cdef int ordering_stage(Builder* b) noexcept nogil:
    """Before gfx11, each stage has an order of its own."""
    cdef ShaderStage stage = (
        b.dag.kernel.shader.stage if b.dag.kernel != NULL else ShaderStage.NO_STAGE
    )
    if stage == ShaderStage.PIXEL:
        return 1
    if stage == ShaderStage.VERTEX or stage == ShaderStage.GEOMETRY:
        return 2 if stage == ShaderStage.VERTEX else 3
    if stage != ShaderStage.COMPUTE and stage != ShaderStage.NO_STAGE:
        invalid(b.dag.position, "the waves of this stage have no order to count in")
    return 0


cdef void count_in_order(Builder* b, int swaps, Call* call, Node** out) noexcept nogil:
    """Its operands are m0, the value, three that mean nothing here, the index and two flags."""
    cdef uint32_t index = operand(call, 5).imm, dwords = index >> DWORD_COUNT_SHIFT
    cdef uint32_t releases = operand(call, 6).imm, is_done = operand(call, 7).imm
    cdef uint32_t controls = releases | is_done << 1 | swaps << 4
    cdef Node* args[2]
    cdef bint counts_dwords = has(b.dag.target, Feature.ORDERED_COUNT_DWORDS)
    if index & ~COUNTER_BITS != dwords << DWORD_COUNT_SHIFT or not (
        1 <= dwords <= 4 if counts_dwords else dwords == 0
    ):
        invalid(call.operands[5].position, "this is no index of an ordered counter")
    if is_done and not releases:
        invalid(call.operands[7].position, "a wave that is done with a counter must release it")
    if counts_dwords:
        controls |= (dwords - 1) << 6
    if has(b.dag.target, Feature.ORDERED_COUNT_STAGES):
        controls |= ordering_stage(b) << 2
    args[0], args[1] = operand(call, 1), operand(call, 0)
    out[0] = emit(b, Op.MACHINE_ACCESS, 32, 2, args)
    offset = (index & COUNTER_BITS) << 2 | controls << 8
    out[0].imm = gds_fields(Opcode.DS_ORDERED_COUNT, offset)


cdef void ask_by_message(Builder* b, int detail, Call* call, Node** out) noexcept nogil:
    cdef uint32_t bits = call.result.bits
    if bits != 32 and bits != 64 or operand(call, 0).imm > 0xFF:
        invalid(b.dag.position, b.arena.format(
            "'%s' takes a message below 256, and gives i32 or i64", shown(b, &call.callee.name)
        ))
    op = Opcode.S_SENDMSG_RTN_B32 if bits == 32 else Opcode.S_SENDMSG_RTN_B64
    out[0] = emit(b, Op.MACHINE_EFFECT, bits, 0, NULL)
    out[0].imm = instruction_fields(op, operand(call, 0).imm, False)


cdef void await_export(Builder* b, int detail, Call* call, Node** out) noexcept nogil:
    cdef uint32_t events = EXPORT_READY if has(b.dag.target, Feature.EVENT_WAIT_ENABLES) else 0
    wait = emit(b, Op.MACHINE_EFFECT, 0, 0, NULL)
    wait.imm = instruction_fields(Opcode.S_WAIT_EVENT, events, False)
