"""The hazards of GCN and CDNA: the triggers and victims of [wait states] in hazards.table.

Time is counted in wait states: one for an instruction, and N + 1 for `s_nop N`.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.code.hazards.state cimport PendingHazard, amend_last, classes_of, pass_time
from gcnback._core.code.operand_view cimport (
    Span, View, add_bare, leaves_routine, look_at, overlap, reads, writes,
)
from gcnback._core.target.isa.immediates cimport nop_states, set_simm16, simm16
from gcnback._core.target.isa.inst cimport EXEC, GDS, HIGH_RESULT, M0, VCC, VGPR0, Form, Inst
from gcnback._core.target.isa.opcode cimport (
    Format, Opcode, Trait, is_salu, is_valu, is_vmem, matrix_passes,
)
from gcnback._core.target.processor cimport Feature, Target, has

# The parameters of every victim's test.
ctypedef const Target* Processor
ctypedef const PendingHazard* Hazard
ctypedef const View* Victim

# It declares the triggers and three functions. `distance` is the most wait states that the rows put
# between a pending hazard and an instruction, and `reach` is the most that a trigger can ask for.
# `triggers_for` has a bit for each trigger that can meet a victim among some classes.
include "wait_state_rows.pxi"

cdef enum:
    SDWA_DWORD = 6
    LONGEST_NOP = 8
    DESCRIPTOR_BITS = 128
    NARROW_STORE = 2  # A store of so many dwords reads them at once.
    SHORTEST_MATRIX = 2  # This and the next count passes.
    SHORTEST_DOUBLE_MATRIX = 4

# These are bits in the result of `reads`.
cdef enum:
    FACTORS = 0b0011
    LANE_SELECT = 0b0010
    QUOTIENT_SCALE = 0b1000


cdef inline bint reads_lane(uint32_t op) noexcept nogil:
    return op == Opcode.V_READLANE_B32 or op == Opcode.V_READFIRSTLANE_B32


cdef inline bint swaps_lanes(uint32_t op) noexcept nogil:
    return op == Opcode.V_PERMLANE16_SWAP_B32 or op == Opcode.V_PERMLANE32_SWAP_B32


cdef inline bint accesses_lane(uint32_t op) noexcept nogil:
    return reads_lane(op) or op == Opcode.V_WRITELANE_B32


cdef inline bint sets_register(uint32_t op) noexcept nogil:
    return op == Opcode.S_SETREG_B32 or op == Opcode.S_SETREG_IMM32_B32


# The victims

cdef inline bint reads_it(Processor target, Hazard it, Victim view) noexcept nogil:
    return reads(view, it.span) != 0


cdef inline bint writes_it(Processor target, Hazard it, Victim view) noexcept nogil:
    return writes(view, it.span)


cdef inline bint uses_it(Processor target, Hazard it, Victim view) noexcept nogil:
    return reads(view, it.span) != 0 or writes(view, it.span)


cdef inline bint runs_under_it(Processor target, Hazard it, Victim view) noexcept nogil:
    return overlap(it.span, Span(EXEC, EXEC + 2))


cdef inline bint reads_it_or_runs_under_it(Processor target, Hazard it, Victim view) noexcept nogil:
    return reads_it(target, it, view) or runs_under_it(target, it, view)


cdef inline bint swaps_lanes_under_it(Processor target, Hazard it, Victim view) noexcept nogil:
    return swaps_lanes(view.inst.op) and runs_under_it(target, it, view)


cdef inline bint swaps_lanes_of_it(Processor target, Hazard it, Victim view) noexcept nogil:
    return swaps_lanes(view.inst.op) and reads_it(target, it, view)


cdef inline bint reads_lane_of_it(Processor target, Hazard it, Victim view) noexcept nogil:
    return reads_lane(view.inst.op) and reads_it(target, it, view)


cdef inline bint selects_lane_by_it(Processor target, Hazard it, Victim view) noexcept nogil:
    return accesses_lane(view.inst.op) and reads(view, it.span) & LANE_SELECT != 0


cdef inline bint accesses_lane_under_it(Processor target, Hazard it, Victim view) noexcept nogil:
    return accesses_lane(view.inst.op) and runs_under_it(target, it, view)


cdef inline bint scales_quotient_by_it(Processor target, Hazard it, Victim view) noexcept nogil:
    if view.inst.op != Opcode.V_DIV_FMAS_F32 and view.inst.op != Opcode.V_DIV_FMAS_F64:
        return False
    return reads(view, it.span) & QUOTIENT_SCALE != 0


cdef inline bint reads_it_in_other_unit(Processor target, Hazard it, Victim view) noexcept nogil:
    """DPP and SDWA also read the register that they write."""
    if view.info.traits & Trait.TRANSCENDENTAL:
        return False
    return reads_it(target, it, view) or (view.inst.form > Form.LONG and writes(view, it.span))


cdef inline bint uses_it_but_to_accumulate(Processor target, Hazard it, Victim view) noexcept nogil:
    if view.inst.op == it.op:
        return reads(view, it.span) & FACTORS != 0
    return uses_it(target, it, view)


cdef inline bint needs_m0(Processor target, Hazard it, Victim view) noexcept nogil:
    cdef uint32_t i
    for i in range(view.info.use_count):
        if view.info.uses[i].fixed == M0:
            return True
    return view.info.traits & Trait.READS_M0 or view.inst.mods.flags & GDS


cdef inline bint follows_it(Processor target, Hazard it, Victim view) noexcept nogil:
    return True


cdef inline bint reads_it_for_buffer(Processor target, Hazard it, Victim view) noexcept nogil:
    return view.info.uses[0].bits == DESCRIPTOR_BITS and reads_it(target, it, view)


cdef inline bint writes_agpr_under_it(Processor target, Hazard it, Victim view) noexcept nogil:
    return view.inst.op == Opcode.V_ACCVGPR_WRITE_B32 and runs_under_it(target, it, view)


cdef inline bint moves_it_to_agpr(Processor target, Hazard it, Victim view) noexcept nogil:
    return view.inst.op == Opcode.V_ACCVGPR_WRITE_B32 and reads_it(target, it, view)


cdef inline bint moves_hardware_register(Processor target, Hazard it, Victim view) noexcept nogil:
    return view.inst.op == Opcode.S_GETREG_B32 or sets_register(view.inst.op)


cdef inline bint is_addend(Span span, Victim view) noexcept nogil:
    cdef Span addend = view.uses[view.use_count - 1]
    return addend.first == span.first and addend.end == span.end


cdef inline bint multiplies_it(Processor target, Hazard it, Victim view) noexcept nogil:
    return reads(view, it.span) & ~(1U << (view.use_count - 1)) != 0


cdef inline bint adds_part_of_it(Processor target, Hazard it, Victim view) noexcept nogil:
    return overlap(view.uses[view.use_count - 1], it.span) and not is_addend(it.span, view)


cdef inline bint adds_it_unforwarded(Processor target, Hazard it, Victim view) noexcept nogil:
    shortest = SHORTEST_DOUBLE_MATRIX if follows_doubles(target, it, view) else SHORTEST_MATRIX
    return is_addend(it.span, view) and matrix_passes(target, it.op) == <uint32_t>shortest


cdef inline bint adds_it_by_other_opcode(Processor target, Hazard it, Victim view) noexcept nogil:
    return view.inst.op != it.op and is_addend(it.span, view)


cdef inline bint follows_doubles(Processor target, Hazard it, Victim view) noexcept nogil:
    return it.op == Opcode.V_MFMA_F64_16X16X4_F64 or it.op == Opcode.V_MFMA_F64_4X4X4_4B_F64


cdef inline bint reads_doubles_of_it(Processor target, Hazard it, Victim view) noexcept nogil:
    return follows_doubles(target, it, view) and reads_it(target, it, view)


cdef inline bint reads_many_doubles_of_it(Processor target, Hazard it, Victim view) noexcept nogil:
    return it.op == Opcode.V_MFMA_F64_16X16X4_F64 and reads_it(target, it, view)


cdef inline bint is_fma_after_doubles(Processor target, Hazard it, Victim view) noexcept nogil:
    cdef bint is_fma = view.inst.op == Opcode.V_FMA_F64 or view.inst.op == Opcode.V_FMAC_F64
    return is_fma and follows_doubles(target, it, view)


# The triggers

cdef inline void trigger(Recognizer* r, uint32_t kind, Span span, const View* view) noexcept nogil:
    if r.triggers >> kind & 1:
        r.state.pending.push(r.arena, PendingHazard(span, kind, reach(kind), view.inst.op))


cdef inline bint writes_in_part(const View* view) noexcept nogil:
    """Whether the result is shifted into place, which forwarding misses."""
    if view.inst.form == Form.SDWA:
        return view.inst.mods.dst_sel != SDWA_DWORD
    if view.inst.op == Opcode.V_ACCVGPR_READ_B32 or view.inst.op == Opcode.V_ACCVGPR_WRITE_B32:
        return False
    if view.format == Format.VOP3P:  # LLVM pads after these too
        return view.inst.mods.op_sel_hi & 1 or view.inst.op == Opcode.V_FMA_MIXHI_F16
    if view.info.traits & Trait.WRITES_BYTE:  # Some with a scale shift even the lowest byte.
        return view.inst.mods.op_sel >> 2 or view.info.traits & Trait.SCALES
    return view.inst.mods.op_sel & HIGH_RESULT


cdef void note_matrix(Recognizer* r, const View* view) noexcept nogil:
    cdef Span addend = view.uses[view.use_count - 1]
    trigger(r, MATRIX_RESULT, view.defs[0], view)
    if addend.end and addend.first != view.defs[0].first:
        trigger(r, MATRIX_ADDEND, addend, view)


cdef void note_vector_alu(Recognizer* r, const View* view) noexcept nogil:
    cdef uint32_t i
    for i in range(view.info.def_count):
        result = view.defs[i]
        trigger(r, WROTE_VGPR if result.first >= VGPR0 else VALU_WROTE_SGPR, result, view)
    if view.info.traits & Trait.WRITES_EXEC:
        trigger(r, VALU_WROTE_SGPR, Span(EXEC, EXEC + 2), view)
    if view.info.traits & Trait.TRANSCENDENTAL:
        trigger(r, TRANS_RESULT, view.defs[0], view)
    if view.format != Format.VOPC and writes_in_part(view):
        trigger(r, PARTIAL_RESULT, view.defs[0], view)
    if view.info.traits & Trait.DOT:
        trigger(r, DOT_RESULT, view.defs[0], view)
    if view.inst.op == Opcode.V_ACCVGPR_READ_B32:
        trigger(r, READ_AGPR, view.defs[0], view)
    elif view.inst.op == Opcode.V_ACCVGPR_WRITE_B32:
        trigger(r, WROTE_AGPR, view.defs[0], view)


cdef void note_others(Recognizer* r, const View* view) noexcept nogil:
    cdef Span data
    if is_salu(view.format):
        if view.info.def_count:
            trigger(r, SALU_WROTE_SGPR, view.defs[0], view)
        if writes(view, Span(M0, M0 + 1)):
            trigger(r, SALU_WROTE_M0, Span(M0, M0 + 1), view)
        if sets_register(view.inst.op):
            trigger(r, SET_REGISTER, Span(0, 0), view)
        return
    if view.defs[0].first >= VGPR0:
        trigger(r, WROTE_VGPR, view.defs[0], view)
    if is_vmem(view.format) and view.info.traits & Trait.WRITES_MEMORY:
        data = view.uses[view.info.use_count - 1]
        if data.end - data.first > NARROW_STORE:
            trigger(r, WIDE_STORE_DATA, data, view)


cdef void choose_triggers(Recognizer* r, Routine* routine) noexcept nogil:
    """Most instructions write a VGPR and few routines have a victim of that, so it saves time to
    drop the triggers that can meet none.
    """
    cdef uint64_t classes = 0
    cdef uint32_t b
    for b in range(routine.blocks.size):
        for inst in routine.blocks[b].insts:
            classes |= classes_of(&r.tables, inst)
            if leaves_routine(inst.op):  # Any victim may come next.
                classes = ~0ULL
    r.triggers = triggers_for(routine.target, classes)


# The cures

cdef void idle(Recognizer* r, uint32_t states) noexcept nogil:
    cdef Inst* last
    while states > LONGEST_NOP:
        add_bare(r.arena, r.out, Opcode.S_NOP, LONGEST_NOP - 1)
        pass_time(r, LONGEST_NOP)
        states -= LONGEST_NOP
    last = r.out.back() if r.out.size else NULL
    if last != NULL and last.op == Opcode.S_NOP and nop_states(last) + states <= LONGEST_NOP:
        last = amend_last(r)
        set_simm16(last, simm16(last) + states)
    else:
        add_bare(r.arena, r.out, Opcode.S_NOP, states - 1)
    pass_time(r, states)


cdef void refresh_vccz(Recognizer* r) noexcept nogil:
    """Only a write of all of vcc updates vccz, so make sure that the last one was."""
    cdef View view
    cdef uint32_t i = r.out.size
    while i:
        i -= 1
        look_at(&r.tables, r.out.items[i], &view)
        if writes(&view, Span(VCC, VCC + 2)):
            if writes(&view, Span(VCC, VCC + 1)) and writes(&view, Span(VCC + 1, VCC + 2)):
                return
            break
    copy = add_bare(r.arena, r.out, Opcode.S_MOV_B64, 0)
    copy.dst[0] = copy.src[0] = VCC
    pass_time(r, 1)


cdef inline uint32_t states_owed(Recognizer* r, const View* view) noexcept nogil:
    cdef uint64_t classes = classes_of(&r.tables, view.inst)
    cdef uint32_t i, needed
    cdef int owed = 0
    for i in range(r.state.pending.size):
        hazard = &r.state.pending[i]
        if leaves_routine(view.inst.op):  # Any victim may come next, after this one wait state.
            needed = reach(hazard.kind) - 1
        else:
            needed = distance(r.tables.target, hazard, view, classes)
        elapsed = reach(hazard.kind) - hazard.life
        owed = max(owed, <int>(needed - elapsed))
    return owed


cdef void add_wait_states(Recognizer* r, CodeBlock* block) noexcept nogil:
    cdef View view
    for inst in block.insts:
        if inst.op == Opcode.S_CBRANCH_VCCZ or inst.op == Opcode.S_CBRANCH_VCCNZ:
            if has(r.tables.target, Feature.STALE_VCCZ_BUG):
                refresh_vccz(r)
        look_at(&r.tables, inst, &view)
        owed = states_owed(r, &view)
        if owed:
            idle(r, owed)
        r.out.push(r.arena, inst)
        pass_time(r, nop_states(inst) if inst.op == Opcode.S_NOP else 1)
        if view.format == Format.MFMA:
            note_matrix(r, &view)
        elif is_valu(view.format):
            note_vector_alu(r, &view)
        else:
            note_others(r, &view)
