"""The hazards of gfx9. Time is in wait states: one for an instruction, N + 1 for `s_nop N`."""
from libc.stdint cimport uint32_t

from gcnback._core.code.hazards.state cimport Threat, amend_last, pass_time, raise_threat
from gcnback._core.code.operand_view cimport (
    Span, View, add_bare, leaves_routine, look_at, overlap, reads, writes,
)
from gcnback._core.target.isa.inst cimport EXEC, GDS, HIGH_RESULT, M0, VCC, VGPR0, Form, Inst
from gcnback._core.target.isa.opcode cimport (
    Format, Opcode, Trait, is_salu, is_valu, is_vmem, matrix_passes,
)
from gcnback._core.target.processor cimport Feature, has

# The triggers. `distance` says which instructions must keep away from each, and how far.
cdef enum:
    VALU_WROTE_SGPR, WROTE_VGPR, TRANSCENDENTAL_RESULT, PARTIAL_RESULT, DOT_RESULT
    WIDE_STORE_DATA, SALU_WROTE_M0, WROTE_HARDWARE_REGISTER, MATRIX_RESULT, MATRIX_ADDEND

cdef enum:
    SDWA_DWORD = 6
    LONGEST_NOP = 8


cdef inline bint reads_lane(uint32_t op) noexcept nogil:
    return op == Opcode.V_READLANE_B32 or op == Opcode.V_READFIRSTLANE_B32


cdef inline bint swaps_lanes(uint32_t op) noexcept nogil:
    return op == Opcode.V_PERMLANE16_SWAP_B32 or op == Opcode.V_PERMLANE32_SWAP_B32


cdef inline bint forwards(const Watch* w) noexcept nogil:
    return has(w.tables.target, Feature.FORWARDING_HAZARDS)


cdef inline bint multiplies_doubles(uint32_t op) noexcept nogil:
    return op == Opcode.V_MFMA_F64_16X16X4_F64 or op == Opcode.V_MFMA_F64_4X4X4_4B_F64


cdef inline bint needs_m0(const View* view) noexcept nogil:
    cdef uint32_t i
    for i in range(view.info.use_count):
        if view.info.uses[i].fixed == M0:
            return True
    return view.info.traits & Trait.READS_M0 or view.inst.mods.flags & GDS


cdef inline uint32_t distance_from_sgpr_write(
    const Watch* w, Span span, const View* view
) noexcept nogil:
    cdef uint32_t op = view.inst.op, uses = reads(view, span)
    cdef bint is_exec = overlap(span, Span(EXEC, EXEC + 2))
    if is_vmem(view.format):
        return 5 if uses or is_exec else 0
    if not is_valu(view.format):
        return 0
    if is_exec and view.inst.form == Form.DPP16:
        return 5
    if is_exec and (view.format == Format.MFMA or swaps_lanes(op)):
        return 4
    if (uses & 2 or (is_exec and forwards(w))) and (reads_lane(op) or op == Opcode.V_WRITELANE_B32):
        return 4  # the lane select, or exec
    if uses & 8 and (op == Opcode.V_DIV_FMAS_F32 or op == Opcode.V_DIV_FMAS_F64):
        return 4
    return 2 if uses and forwards(w) else 0


cdef uint32_t distance_from_matrix(
    const Watch* w, const Threat* threat, const View* view
) noexcept nogil:
    cdef uint32_t passes = matrix_passes(w.tables.target, threat.op)
    cdef uint32_t uses = reads(view, threat.span), addend = view.use_count - 1
    cdef uint32_t deeper = has(w.tables.target, Feature.DEEP_MATRIX_PIPELINE)
    cdef uint32_t latency = passes + 3 + deeper
    cdef bint is_double = multiplies_doubles(threat.op), is_memory = view.format >= Format.DS
    if view.format != Format.MFMA:
        if uses and is_double and is_memory:
            return max(latency, 9U if passes == 4 else 18U)
        if uses or writes(view, threat.span):
            return latency
        if is_double and view.inst.op in (Opcode.V_FMA_F64, Opcode.V_FMAC_F64):
            return 2
        return is_double and is_memory  # on gfx90a it delays the VALU result before it
    if uses != 1U << addend:
        return latency if uses else 0
    if view.uses[addend].first != threat.span.first or view.uses[addend].end != threat.span.end:
        return passes + 1 + deeper
    # The same accumulator is forwarded, unless the instruction is too short for that.
    return passes if passes == 2 or (is_double and passes == 4) else 0


cdef inline uint32_t distance(
    const Watch* w, const Threat* threat, const View* view
) noexcept nogil:
    """How many wait states must lie between a trigger and this instruction."""
    cdef uint32_t op = view.inst.op
    cdef Span span = threat.span
    cdef bint is_vector = is_valu(view.format)
    if leaves_routine(op):  # anything may come next
        return reach(threat.kind) - 1
    if threat.kind == VALU_WROTE_SGPR:
        return distance_from_sgpr_write(w, span, view)
    elif threat.kind == WROTE_VGPR:
        if view.inst.form == Form.DPP16:  # lanes that it skips read the old result
            return 2 if reads(view, span) or writes(view, span) else 0
        if view.format == Format.MFMA or swaps_lanes(op):
            return 2 if reads(view, span) else 0
        return reads_lane(op) and forwards(w) and reads(view, span) != 0
    elif threat.kind == MATRIX_RESULT:
        return distance_from_matrix(w, threat, view)
    elif threat.kind == MATRIX_ADDEND:
        if view.format == Format.MFMA or not writes(view, span):
            return 0
        return matrix_passes(w.tables.target, threat.op) - 1
    elif threat.kind == TRANSCENDENTAL_RESULT:
        return is_vector and not view.info.traits & Trait.TRANSCENDENTAL and (
            reads(view, span) != 0 or (view.inst.form > Form.LONG and writes(view, span))
        )
    elif threat.kind == PARTIAL_RESULT:
        return is_vector and (reads(view, span) != 0 or writes(view, span))
    elif threat.kind == DOT_RESULT:
        if op == threat.op:  # only the accumulator is forwarded
            return 3 if reads(view, span) & 3 else 0
        return 3 if reads(view, span) or writes(view, span) else 0
    elif threat.kind == WIDE_STORE_DATA:
        return 1 + forwards(w) if is_vector and writes(view, span) else 0
    elif threat.kind == SALU_WROTE_M0:
        return needs_m0(view)
    return 2 if op in (Opcode.S_GETREG_B32, Opcode.S_SETREG_B32, Opcode.S_SETREG_IMM32_B32) else 0


cdef inline uint32_t reach(uint32_t kind) noexcept nogil:
    """The greatest distance that a trigger can ask for."""
    if kind == VALU_WROTE_SGPR:
        return 5
    if kind == DOT_RESULT:
        return 3
    if kind >= MATRIX_RESULT:
        return 20 if kind == MATRIX_RESULT else 15
    return 2 if kind in (WROTE_VGPR, WIDE_STORE_DATA, WROTE_HARDWARE_REGISTER) else 1


cdef inline void trigger(Watch* w, uint32_t kind, Span span) noexcept nogil:
    if kind != WROTE_VGPR or w.crosses_lanes:
        raise_threat(w, kind, span, reach(kind))


cdef inline bint writes_in_part(const View* view) noexcept nogil:
    """Whether the result is shifted into place, which forwarding misses."""
    if view.inst.form == Form.SDWA:
        return view.inst.mods.dst_sel != SDWA_DWORD
    if view.inst.op == Opcode.V_ACCVGPR_READ_B32 or view.inst.op == Opcode.V_ACCVGPR_WRITE_B32:
        return False
    if view.format == Format.VOP3P:  # LLVM pads after these too
        return view.inst.mods.op_sel_hi & 1 or view.inst.op == Opcode.V_FMA_MIXHI_F16
    if view.inst.op == Opcode.V_CVT_SR_FP8_F32 or view.inst.op == Opcode.V_CVT_SR_BF8_F32:
        return view.inst.mods.op_sel >> 2 != 0
    return view.inst.mods.op_sel & HIGH_RESULT


cdef inline void trigger_by(Watch* w, uint32_t kind, Span span, const View* view) noexcept nogil:
    raise_threat(w, kind, span, reach(kind))
    w.threats.live.back().op = view.inst.op


cdef void note_matrix(Watch* w, const View* view) noexcept nogil:
    cdef Span addend = view.uses[view.use_count - 1]
    trigger_by(w, MATRIX_RESULT, view.defs[0], view)
    if addend.end and addend.first != view.defs[0].first:
        trigger_by(w, MATRIX_ADDEND, addend, view)


cdef void note_vector_alu(Watch* w, const View* view) noexcept nogil:
    cdef uint32_t i
    for i in range(view.info.def_count):
        trigger(w, WROTE_VGPR if view.defs[i].first >= VGPR0 else VALU_WROTE_SGPR, view.defs[i])
    if view.info.traits & Trait.WRITES_EXEC:
        trigger(w, VALU_WROTE_SGPR, Span(EXEC, EXEC + 2))
    if view.info.traits & Trait.TRANSCENDENTAL and forwards(w):
        trigger(w, TRANSCENDENTAL_RESULT, view.defs[0])
    if view.format != Format.VOPC and forwards(w) and writes_in_part(view):
        trigger(w, PARTIAL_RESULT, view.defs[0])
    if view.info.traits & Trait.DOT and has(w.tables.target, Feature.ACCUMULATION_REGISTERS):
        trigger_by(w, DOT_RESULT, view.defs[0], view)


cdef void note_others(Watch* w, const View* view) noexcept nogil:
    cdef Span data
    if is_salu(view.format):
        if writes(view, Span(M0, M0 + 1)):
            trigger(w, SALU_WROTE_M0, Span(M0, M0 + 1))
        if view.inst.op == Opcode.S_SETREG_B32 or view.inst.op == Opcode.S_SETREG_IMM32_B32:
            trigger(w, WROTE_HARDWARE_REGISTER, Span(0, 0))
        return
    if view.defs[0].first >= VGPR0:
        trigger(w, WROTE_VGPR, view.defs[0])
    if is_vmem(view.format) and view.info.traits & Trait.WRITES_MEMORY:
        data = view.uses[view.info.use_count - 1]
        if data.end - data.first > 2:
            trigger(w, WIDE_STORE_DATA, data)


cdef void idle(Watch* w, uint32_t states) noexcept nogil:
    cdef Inst* last
    while states > LONGEST_NOP:
        add_bare(w.arena, w.out, Opcode.S_NOP, LONGEST_NOP - 1)
        pass_time(w, LONGEST_NOP)
        states -= LONGEST_NOP
    last = w.out.back() if w.out.size else NULL
    if last != NULL and last.op == Opcode.S_NOP and last.mods.imm + states < LONGEST_NOP:
        last = amend_last(w)
        last.mods.imm += states
    else:
        add_bare(w.arena, w.out, Opcode.S_NOP, states - 1)
    pass_time(w, states)


cdef void refresh_vccz(Watch* w) noexcept nogil:
    """Only a write of all of vcc updates vccz, so make sure that the last one was."""
    cdef View view
    cdef uint32_t i = w.out.size
    while i:
        i -= 1
        look_at(&w.tables, w.out.items[i], &view)
        if writes(&view, Span(VCC, VCC + 2)):
            if writes(&view, Span(VCC, VCC + 1)) and writes(&view, Span(VCC + 1, VCC + 2)):
                return
            break
    copy = add_bare(w.arena, w.out, Opcode.S_MOV_B64, 0)
    copy.dst[0] = copy.src[0] = VCC
    pass_time(w, 1)


cdef void add_wait_states(Watch* w, CodeBlock* block) noexcept nogil:
    cdef View view
    cdef Threat* threat
    cdef uint32_t i, t
    cdef int owed
    for i in range(block.insts.size):
        inst = block.insts[i]
        if inst.op == Opcode.S_CBRANCH_VCCZ or inst.op == Opcode.S_CBRANCH_VCCNZ:
            if has(w.tables.target, Feature.STALE_VCCZ_BUG):
                refresh_vccz(w)
        look_at(&w.tables, inst, &view)
        owed = 0
        for t in range(w.threats.live.size):
            threat = &w.threats.live[t]
            owed = max(owed, <int>(distance(w, threat, &view) + threat.life - reach(threat.kind)))
        if owed:
            idle(w, owed)
        w.out.push(w.arena, inst)
        pass_time(w, (inst.mods.imm & 15) + 1 if inst.op == Opcode.S_NOP else 1)
        if view.format == Format.MFMA:
            note_matrix(w, &view)
        elif is_valu(view.format):
            note_vector_alu(w, &view)
        else:
            note_others(w, &view)
