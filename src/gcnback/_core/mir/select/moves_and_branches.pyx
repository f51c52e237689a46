from libc.stdint cimport uint32_t

from gcnback._core.dag.immediates cimport bit_offset
from gcnback._core.dag.node cimport Op, arg
from gcnback._core.mir.ir cimport (
    READS_CONSTANT, ExecUpdate, Operand, OperandKind, absent, fixed, part, set_use,
)
from gcnback._core.mir.select.state cimport (
    as_scalar, as_scc, as_source, as_vector, choice, dwords_of, emit, emit1, emit2, emit_copy,
    emit_pseudo, own, scalar_constant, vector_constant,
)
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.kernel cimport Abi, Input, ShaderStage, Space
from gcnback._core.target.isa.inst cimport PRIVATE_BASE, SHARED_BASE
from gcnback._core.target.isa.opcode cimport Opcode
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    TRAP_ID = 2  # what the runtime's handler takes for llvm.trap
    SHARED_BASE_IN_QUEUE = 0x40  # This and the next are offsets in amd_queue_t.
    PRIVATE_BASE_IN_QUEUE = 0x44


cdef void select_extract(Selector* s, Node* n) noexcept nogil:
    cdef bint on_vector = choice(s, n).on_vector
    source = as_vector(s, arg(n, 0)) if on_vector else as_scalar(s, arg(n, 0))
    source = part(source, bit_offset(n) // 32, dwords_of(s, n))
    if bit_offset(n) % 32 == 0:  # a tuple that is not aligned where it lies
        emit_copy(s, own(s), source)
    elif on_vector:
        emit2(s, Opcode.V_LSHRREV_B32, own(s), vector_constant(s, 16, 1), source)
    else:
        emit2(s, Opcode.S_LSHR_B32, own(s), source, scalar_constant(s, 16, 1))


cdef void select_tuple(Selector* s, Node* n) noexcept nogil:
    cdef uint32_t i
    build = emit_pseudo(s, Opcode.P_BUILD, own(s), n.arity)
    s.place = build
    for i in range(n.arity):
        set_use(build, i, as_source(s, arg(n, i)))
    if dwords_of(s, n) == 4 and not choice(s, n).on_vector:
        s.function.lacks_descriptors = False


cdef void select_indexed_move(Selector* s, Node* n) noexcept nogil:
    move = emit_pseudo(
        s, Opcode.P_INDEX_READ if n.op == Op.INDEX_READ else Opcode.P_INDEX_WRITE, own(s), n.arity
    )
    s.place = move
    set_use(move, 0, as_scalar(s, arg(n, 1)))
    if n.op == Op.INDEX_WRITE:
        set_use(move, 1, as_vector(s, arg(n, 2)))
    set_use(move, n.arity - 1, as_vector(s, arg(n, 0)))


cdef void select_copy(Selector* s, Node* n) noexcept nogil:
    emit_copy(s, own(s), as_source(s, arg(n, 0)))


cdef inline bint lacks_flat_scratch(const Selector* s) noexcept nogil:
    """Only a kernel is given what it takes to set that up."""
    if s.dag.kernel.shader.stage == ShaderStage.NO_STAGE:
        return False
    return not has(s.target, Feature.ARCHITECTED_SCRATCH)


cdef Operand queue_pointer(Selector* s, const Node* n) noexcept nogil:
    queue = s.implicit[<int>Input.QUEUE_PTR]
    if queue.kind == OperandKind.ABSENT or s.dag.kernel.abi != Abi.HSA:
        unsupported(n.position, s.dag.arena.format(
            "on %s, a trap or a flat pointer to LDS or the stack needs an HSA kernel's queue",
            s.target.name,
        ))
    return queue


cdef void select_aperture(Selector* s, Node* n) noexcept nogil:
    if n.imm == Space.PRIVATE and lacks_flat_scratch(s) and s.dag.kernel.usage.scratch_bytes:
        unsupported(n.position, s.dag.arena.format(
            "a flat pointer to the stack is not supported in a shader on %s", s.target.name
        ))
    if not has(s.target, Feature.FLAT_ADDRESSES):
        unsupported(n.position, s.dag.arena.format(
            "%s has no flat addresses for LDS or the stack", s.target.name
        ))
    if not has(s.target, Feature.APERTURE_REGISTERS):
        load = emit2(s, Opcode.S_LOAD_B32, own(s), queue_pointer(s, n), absent())
        load.mods.imm = SHARED_BASE_IN_QUEUE if n.imm == Space.LDS else PRIVATE_BASE_IN_QUEUE
        load.flags = READS_CONSTANT
        return
    base = fixed(SHARED_BASE if n.imm == Space.LDS else PRIVATE_BASE, 2)
    emit_copy(s, own(s), part(emit1(s, Opcode.S_MOV_B64, NULL, base).defs[0], 1, 1))


cdef void select_branch(Selector* s, Node* n) noexcept nogil:
    condition = arg(n, 0)
    if not n.block.masked_branch:
        taken = as_scc(s, condition)
        set_use(emit_pseudo(s, Opcode.P_BRANCH, NULL, 1), 0, taken)
        return
    cdef bint is_inverted = n.block.succs[0].index > n.block.succs[1].index
    if condition.op == Op.XOR and arg(condition, 1).op == Op.CONST and arg(condition, 1).imm:
        condition, is_inverted = arg(condition, 0), not is_inverted
    mask = as_scalar(s, condition)
    instr = emit_pseudo(s, Opcode.P_SET_EXEC, NULL, 1)
    instr.mods.imm = ExecUpdate.EXEC_AND_NOT if is_inverted else ExecUpdate.EXEC_AND
    set_use(instr, 0, mask)


cdef void select_jump(Selector* s, Node* n) noexcept nogil:
    emit_pseudo(s, Opcode.P_JUMP, NULL, 0)


cdef void select_end(Selector* s, Node* n) noexcept nogil:
    emit_pseudo(s, Opcode.P_END, NULL, 0)


cdef void select_trap(Selector* s, Node* n) noexcept nogil:
    if has(s.target, Feature.TRAP_FINDS_QUEUE) or s.dag.kernel.abi != Abi.HSA:
        trap = emit(s, Opcode.S_TRAP_FATAL, NULL, NULL)
    else:
        trap = emit_pseudo(s, Opcode.P_QUEUE_TRAP, NULL, 1)
        set_use(trap, 0, queue_pointer(s, n))
    trap.mods.imm = TRAP_ID
