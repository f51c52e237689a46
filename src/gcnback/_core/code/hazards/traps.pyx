"""s_trap does nothing in a wave that has no trap handler, or that is privileged.

Only HSA promises a handler, so under any other ABI the wave ends after the trap. On gfx11.0 waves
run privileged, so the wave then does the handler's work: it interrupts the host with the doorbell
of its queue, and halts for good (llvm-project PR 85854). Nothing runs afterwards, so the sequence
may overwrite any register.
"""
from libc.stdint cimport uint32_t
from libc.string cimport memset

from gcnback._core.code.function cimport CodeBlock, Insts
from gcnback._core.code.operand_view cimport add_bare
from gcnback._core.support.arena cimport Arena, Vec
from gcnback._core.target.abi.kernel cimport Abi
from gcnback._core.target.isa.immediates cimport set_target_block, target_block
from gcnback._core.target.isa.inst cimport LITERAL, M0, SCC
from gcnback._core.target.isa.opcode cimport Opcode, Trait, op_info
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    GET_DOORBELL = 0x80  # This and the next are messages.
    INTERRUPT = 1
    DOORBELL_ID = 0x3FF  # This and the next are parts of the interrupt's payload.
    WAVE_ABORT = 0x400
    FATAL_HALT = 5
    DOORBELL_SGPR = 0


cdef void add_logic(
    Arena* arena, Insts* out, uint32_t op, uint32_t to, uint32_t constant
) noexcept nogil:
    inst = add_bare(arena, out, op, 0)
    inst.dst[0], inst.dst[1] = to, SCC
    inst.src[0], inst.src[1], inst.literal = DOORBELL_SGPR, LITERAL, constant


cdef void add_interrupt(Arena* arena, Insts* out) noexcept nogil:
    add_bare(arena, out, Opcode.S_SENDMSG_RTN_B32, GET_DOORBELL).dst[0] = DOORBELL_SGPR
    add_logic(arena, out, Opcode.S_AND_B32, DOORBELL_SGPR, DOORBELL_ID)
    add_logic(arena, out, Opcode.S_OR_B32, M0, WAVE_ABORT)
    add_bare(arena, out, Opcode.S_SENDMSG_M0, INTERRUPT).src[0] = M0


cdef Insts* begin_block(Routine* routine) noexcept nogil:
    routine.blocks.resize(routine.arena, routine.blocks.size + 1)
    return &routine.blocks.back().insts


cdef void stop_wave(Routine* routine) noexcept nogil:
    """Adds to the last block, and leaves a last block that control does not fall out of."""
    cdef Insts* out = &routine.blocks.back().insts
    if routine.kernel.abi != Abi.HSA:
        add_bare(routine.arena, out, Opcode.S_ENDPGM, 0)
        return
    add_interrupt(routine.arena, out)
    out = begin_block(routine)
    add_bare(routine.arena, out, Opcode.S_SETHALT, FATAL_HALT)
    add_bare(routine.arena, out, Opcode.S_BRANCH, routine.blocks.size - 1)


cdef bint traps(CodeBlock* block) noexcept nogil:
    for inst in block.insts:
        if inst.op == Opcode.S_TRAP_FATAL:
            return True
    return False


cdef void copy_block(Routine* routine, CodeBlock* block, const uint32_t* places) noexcept nogil:
    """What follows a trap is dropped."""
    out = begin_block(routine)
    for inst in block.insts:
        out.push(routine.arena, inst)
        if inst.op == Opcode.S_TRAP_FATAL:
            stop_wave(routine)
            return
        if op_info(inst.op).traits & Trait.IS_BRANCH:
            set_target_block(inst, places[target_block(inst)])


cdef int back_up_traps(Routine* routine) noexcept nogil:
    cdef bint has_handler = routine.kernel.abi == Abi.HSA
    if has_handler and not has(routine.target, Feature.PRIVILEGED_TRAP_BUG):
        return 0
    cdef Vec[CodeBlock] old = routine.blocks
    cdef uint32_t* places = routine.arena.make[uint32_t](old.size)
    cdef uint32_t count = 0, b
    for b in range(old.size):
        places[b] = b + count * has_handler  # Each loop of halts is one more block.
        count += traps(&old.items[b])
    if count:
        memset(&routine.blocks, 0, sizeof(old))
        for b in range(old.size):
            copy_block(routine, &old.items[b], places)
    return count
