"""A link of a chain is compiled as a compute shader whose arguments start at s0 and v8. The jump is
a statement of assembly without text, whose inputs are in those registers. code/expand/frames.pyx
writes its code, and keeps what a link must leave as it was.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport convert, extract, pin
from gcnback._core.dag.node cimport Node, NodePointer, Op
from gcnback._core.llvm.build.abi.convention cimport pack
from gcnback._core.llvm.build.attributes cimport stated_number
from gcnback._core.llvm.build.body.assembly cimport emit_statement
from gcnback._core.llvm.build.body.blocks cimport emit
from gcnback._core.llvm.build.body.scalars cimport gather
from gcnback._core.llvm.build.state cimport Builder, Call, Function, Kind, Operand
from gcnback._core.llvm.build.types cimport flatten
from gcnback._core.llvm.build.vocabulary cimport Key
from gcnback._core.llvm.intrinsics.amdgcn.one_instruction cimport require
from gcnback._core.llvm.intrinsics.signatures cimport operand, require_fit
from gcnback._core.module.module cimport AsmOperand, Assembly
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport Abi, Chaining, ShaderStage
from gcnback._core.target.abi.lane_modes cimport Start
from gcnback._core.target.abi.shader cimport FIRST_CHAINED_VGPR
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode

# These are the operands of llvm.amdgcn.cs.chain. It has the last three if its flags are 1.
cdef enum:
    NEXT, LANES, SCALARS, VECTORS, FLAGS, VGPR_COUNT, FALLBACK_LANES, FALLBACK, ALL_OPERANDS

cdef enum:
    LATER_BLOCKS = 7  # When a wave is switched out, its VGPRs beyond the first block go to scratch.


cdef void choose_vgpr_block(Builder* b, Function* function) noexcept nogil:
    cdef uint32_t block = stated_number(b, function, Key.AMDGPU_DYNAMIC_VGPR_BLOCK_SIZE, 0)
    shader, target = function.dag.kernel, function.dag.target
    if block == 0:
        return
    if block != 16 and block != 32:
        invalid(function.position, "a block of VGPRs has 16 or 32 of them")
    if not (
        shader.shader.stage == ShaderStage.COMPUTE and b.module.abi == Abi.PAL
        and has_opcode(target, Opcode.S_ALLOC_VGPR) and target.wave_size == 32
    ):
        unsupported(function.position, (
            "'amdgpu-dynamic-vgpr-block-size' needs a compute shader for PAL, on gfx12 in wave32"
        ))
    shader.attributes.vgpr_block = block
    shader.calls.stack_argument_bytes = 4 * LATER_BLOCKS * block


cdef void check_stage(Builder* b, const Call* call) noexcept nogil:
    if b.dag.kernel == NULL or b.dag.kernel.shader.stage != ShaderStage.COMPUTE:
        invalid(b.dag.position, "only a compute shader or a link of a chain can do this")


cdef void add_scalar(
    Builder* b, Assembly* jump, Vec[Node*]* inputs, const Call* call, uint32_t index, uint32_t bits
) noexcept nogil:
    type = call.operands[index].value.type
    require_fit(b, call, type.kind in (Kind.INTEGER, Kind.POINTER) and type.bits == bits)
    jump.inputs.push(b.arena, AsmOperand(c's', NULL, bits, False, -1))
    inputs.push(b.arena, operand(call, index))


cdef void add_arguments(
    Builder* b, Assembly* jump, Vec[Node*]* inputs, const Operand* all, char bank, uint32_t reg
) noexcept nogil:
    cdef Vec[Node*]* words = b.arena.make[Vec[NodePointer]]()
    cdef uint32_t at
    flatten(b, all.value.type)
    pack(b, all.value, &all.attributes, words)
    for word in words[0]:
        for at in range(0, word.bits, 32):
            place = b.arena.format("%c%u", bank, reg)
            jump.inputs.push(b.arena, AsmOperand(bank, place, 32, False, -1))
            inputs.push(b.arena, extract(b.dag, word, at, 32))
            reg += 1


cdef void jump_to_next(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    cdef Assembly* jump = b.arena.make[Assembly]()
    cdef Vec[Node*]* inputs = b.arena.make[Vec[NodePointer]]()
    cdef bint allocates = call.arity == ALL_OPERANDS
    check_stage(b, call)
    require_fit(b, call, (allocates or call.arity == VGPR_COUNT) and (
        call.operands[<int>FLAGS].is_literal and operand(call, FLAGS).imm == <uint32_t>allocates
    ))
    jump.text, jump.position = "", b.dag.position
    jump.is_chain = jump.has_side_effects = jump.clobbers_memory = True
    add_scalar(b, jump, inputs, call, NEXT, 64)
    add_scalar(b, jump, inputs, call, LANES, b.dag.target.wave_size)
    if allocates:
        require(b, Opcode.S_ALLOC_VGPR, call)
        require_fit(b, call, b.dag.target.wave_size == 32)
        add_scalar(b, jump, inputs, call, FALLBACK, 64)
        add_scalar(b, jump, inputs, call, FALLBACK_LANES, b.dag.target.wave_size)
        add_scalar(b, jump, inputs, call, VGPR_COUNT, 32)
    add_arguments(b, jump, inputs, &call.operands[<int>SCALARS], c's', 0)
    add_arguments(b, jump, inputs, &call.operands[<int>VECTORS], c'v', FIRST_CHAINED_VGPR)
    emit_statement(b, jump, inputs.items)


cdef void start_whole_wave(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    """It turns all lanes on, and gives those that were."""
    check_stage(b, call)
    if b.dag.kernel.shader.chaining == Chaining.CHAINED:
        b.dag.kernel.shader.chaining = Chaining.CHAINED_WHOLE_WAVE
    start = emit(b, Op.START_LANES, b.dag.target.wave_size, 0, NULL)
    start.imm = Start.START_WHOLE_WAVE
    out[0] = convert(b.dag, Op.INVERSE_BALLOT, 1, start)


cdef void with_inactive_argument(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    """The lanes that are off get what the previous link left in an argument's register."""
    cdef Node* words[2]
    cdef Node* args[2]
    cdef uint32_t i
    check_stage(b, call)
    entry = b.dag.blocks[0]
    for i in range(call.result.bits // 32):
        args[0] = extract(b.dag, operand(call, 0), 32 * i, 32)
        args[1] = extract(b.dag, operand(call, 1), 32 * i, 32)
        if args[1].op == Op.PARAMETER:
            args[1] = pin(b.dag, entry, entry.body.first, Op.INACTIVE_ARGUMENT, 32, 1, &args[1])
        words[i] = emit(b, Op.SET_INACTIVE, 32, 2, args)
    out[0] = gather(b, words, 0, call.result.bits)
