from libc.stdint cimport uint32_t

from gcnback._core.code.expand.state cimport (
    ALL_LANES, add_inst, add_with_constant, saved_exec, set_exec_to, switch_lanes,
)
from gcnback._core.mir.immediates cimport start_kind
from gcnback._core.target.abi.lane_modes cimport FP16_OVERFLOW, RESTORES_EXEC, Start
from gcnback._core.target.isa.immediates cimport set_simm16
from gcnback._core.target.isa.inst cimport EXEC, INLINE_ZERO, LITERAL, NO_REG, SCC, VCC
from gcnback._core.target.isa.opcode cimport Opcode, mask_opcode

cdef enum:
    COUNT_BITS = 7


cdef void start_with_count(Lowering* lowering, uint32_t reg, uint32_t shift) noexcept nogil:
    """s_bfm takes its width modulo the size of the wave."""
    add_with_constant(lowering, Opcode.S_BFE_U32, VCC, reg, COUNT_BITS << 16 | shift)
    op = mask_opcode(lowering.function.target, Opcode.S_BFM_B32)
    add_inst(lowering, op, EXEC, VCC, INLINE_ZERO)
    size = INLINE_ZERO + lowering.function.target.wave_size
    add_inst(lowering, Opcode.S_CMP_GE_U32, SCC, VCC, size)
    op = mask_opcode(lowering.function.target, Opcode.S_CSELECT_B32)
    add_inst(lowering, op, EXEC, ALL_LANES, EXEC).src[2] = SCC


cdef void start_saturating(Lowering* lowering) noexcept nogil:
    inst = add_inst(lowering, Opcode.S_SETREG_IMM32_B32, NO_REG, LITERAL, NO_REG)
    set_simm16(inst, FP16_OVERFLOW)
    inst.literal = 1


cdef inline bint may_precede_start(const Instr* instr) noexcept nogil:
    return instr.op in (
        Opcode.P_INPUT, Opcode.P_START_LANES, Opcode.P_SPILL, Opcode.P_PARALLEL_COPY, Opcode.P_COPY,
        Opcode.P_RELOAD,
    )


cdef void lower_initial_exec(Lowering* lowering, MBlock* entry) noexcept nogil:
    instr = entry.instrs.first
    while may_precede_start(instr):
        if instr.op == Opcode.P_START_LANES and start_kind(instr) == Start.START_WITH_MASK:
            set_exec_to(lowering, instr.uses[0].imm)
        elif instr.op == Opcode.P_START_LANES and start_kind(instr) == Start.START_SATURATING:
            start_saturating(lowering)
        elif instr.op == Opcode.P_START_LANES and not instr.def_count:
            start_with_count(lowering, instr.mods.imm >> 16, instr.mods.imm >> 8 & 0xFF)
        instr = instr.next


cdef uint32_t first_home(Lowering* lowering, const Instr* start) noexcept nogil:
    """Of the live mask: its own register may be taken until allocation's code has run."""
    earlier = start.prev
    while earlier != NULL and earlier.op in (Opcode.P_INPUT, Opcode.P_START_LANES):
        earlier = earlier.prev
    return start.defs[0].reg if earlier == NULL else saved_exec(lowering)


cdef void lower_whole_quads(Lowering* lowering, MBlock* entry) noexcept nogil:
    instr = entry.instrs.first
    while may_precede_start(instr):
        if instr.op == Opcode.P_START_LANES and instr.def_count:
            move = mask_opcode(lowering.function.target, Opcode.S_MOV_B32)
            add_inst(lowering, move, first_home(lowering, instr), EXEC, NO_REG)
            widen = mask_opcode(lowering.function.target, Opcode.S_WQM_B32)
            if start_kind(instr) == Start.START_WHOLE_WAVE:
                set_exec_to(lowering, ~0ULL)
            else:
                add_inst(lowering, widen, EXEC, EXEC, NO_REG).dst[1] = SCC
            lowering.holds_live_mask = first_home(lowering, instr) != instr.defs[0].reg
        instr = instr.next


cdef void lower_start_in_place(Lowering* lowering, const Instr* instr) noexcept nogil:
    if instr.def_count and first_home(lowering, instr) != instr.defs[0].reg:
        move = mask_opcode(lowering.function.target, Opcode.S_MOV_B32)
        add_inst(lowering, move, instr.defs[0].reg, first_home(lowering, instr), NO_REG)
        lowering.holds_live_mask = False


cdef void restore_live_mask(Lowering* lowering, const Instr* instr) noexcept nogil:
    if instr.mods.imm == RESTORES_EXEC:
        switch_lanes(lowering, False)
        move = mask_opcode(lowering.function.target, Opcode.S_MOV_B32)
        add_inst(lowering, move, EXEC, VCC, NO_REG)
