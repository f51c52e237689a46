"""The hazards of gfx9. Time is in wait states: one for an instruction, N + 1 for `s_nop N`."""
from libc.stdint cimport uint32_t

from gcnback._core.emit.editing cimport (
    Span, View, bare_inst, leaves_routine, look_at, overlap, reads, writes
)
from gcnback._core.emit.threats cimport Threat, pass_time, raise_threat
from gcnback._core.isa.inst cimport EXEC, HIGH_RESULT, M0, VCC, VGPR0, Form, Inst
from gcnback._core.isa.opcode cimport Format, Opcode, Trait, is_salu, is_valu, is_vmem

# The triggers. `distance` says which instructions must keep away from each, and how far.
cdef enum:
    VALU_WROTE_SGPR, WROTE_VGPR, TRANSCENDENTAL_RESULT, PARTIAL_RESULT, DOT_RESULT
    WIDE_STORE_DATA, SALU_WROTE_M0, WROTE_HARDWARE_REGISTER

cdef enum:
    SDWA_DWORD = 6
    LONGEST_NOP = 8


cdef inline bint reads_lane(uint32_t op) noexcept nogil:
    return op == Opcode.V_READLANE_B32 or op == Opcode.V_READFIRSTLANE_B32


cdef inline uint32_t distance_from_sgpr_write(Span span, const View* view) noexcept nogil:
    cdef uint32_t op = view.inst.op, uses = reads(view, span)
    cdef bint is_exec = overlap(span, Span(EXEC, EXEC + 2))
    if is_vmem(view.format):
        return 5 if uses or is_exec else 0
    if not is_valu(view.format):
        return 0
    if is_exec and view.inst.form == Form.DPP16:
        return 5
    if (is_exec or uses & 2) and (reads_lane(op) or op == Opcode.V_WRITELANE_B32):
        return 4  # exec, or the lane select
    if uses & 8 and (op == Opcode.V_DIV_FMAS_F32 or op == Opcode.V_DIV_FMAS_F64):
        return 4
    return 2 if uses else 0


cdef inline uint32_t distance(const Threat* threat, const View* view) noexcept nogil:
    """How many wait states must lie between a trigger and this instruction."""
    cdef uint32_t op = view.inst.op
    cdef Span span = threat.span
    cdef bint is_vector = is_valu(view.format)
    if leaves_routine(op):  # anything may come next
        return reach(threat.kind) - 1
    if threat.kind == VALU_WROTE_SGPR:
        return distance_from_sgpr_write(span, view)
    elif threat.kind == WROTE_VGPR:
        if view.inst.form == Form.DPP16:  # lanes that it skips read the old result
            return 2 if reads(view, span) or writes(view, span) else 0
        return reads_lane(op) and reads(view, span) != 0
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
        return 2 if is_vector and writes(view, span) else 0
    elif threat.kind == SALU_WROTE_M0:
        return op in (
            Opcode.S_SENDMSG, Opcode.S_SENDMSGHALT, Opcode.S_MOVRELS_B32, Opcode.S_MOVRELS_B64,
            Opcode.S_MOVRELD_B32, Opcode.S_MOVRELD_B64
        )
    return 2 if op in (Opcode.S_GETREG_B32, Opcode.S_SETREG_B32, Opcode.S_SETREG_IMM32_B32) else 0


cdef inline uint32_t reach(uint32_t kind) noexcept nogil:
    """The greatest distance that a trigger can ask for."""
    if kind == VALU_WROTE_SGPR:
        return 5
    if kind == DOT_RESULT:
        return 3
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
    return view.inst.mods.op_sel & HIGH_RESULT


cdef void note_vector_alu(Watch* w, const View* view) noexcept nogil:
    cdef uint32_t i
    for i in range(view.info.def_count):
        trigger(w, WROTE_VGPR if view.defs[i].first >= VGPR0 else VALU_WROTE_SGPR, view.defs[i])
    if view.info.traits & Trait.WRITES_EXEC:
        trigger(w, VALU_WROTE_SGPR, Span(EXEC, EXEC + 2))
    if view.info.traits & Trait.TRANSCENDENTAL:
        trigger(w, TRANSCENDENTAL_RESULT, view.defs[0])
    if view.format != Format.VOPC and writes_in_part(view):
        trigger(w, PARTIAL_RESULT, view.defs[0])
    if view.info.traits & Trait.DOT:
        trigger(w, DOT_RESULT, view.defs[0])
        w.threats.live.back().op = view.inst.op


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
    cdef Inst* last = w.out.end() - 1 if w.out.size else NULL
    if last != NULL and last.op == Opcode.S_NOP and last.mods.imm + states < LONGEST_NOP:
        last.mods.imm += states
    else:
        w.out.push(w.arena, bare_inst(Opcode.S_NOP, states - 1))
    pass_time(w, states)


cdef void refresh_vccz(Watch* w) noexcept nogil:
    """Only a write of all of vcc updates vccz, so make sure that the last one was."""
    cdef View view
    cdef Inst copy = bare_inst(Opcode.S_MOV_B64, 0)
    cdef uint32_t i = w.out.size
    while i:
        i -= 1
        look_at(&w.tables, &w.out[0][i], &view)
        if writes(&view, Span(VCC, VCC + 2)):
            if writes(&view, Span(VCC, VCC + 1)) and writes(&view, Span(VCC + 1, VCC + 2)):
                return
            break
    copy.dst[0] = copy.src[0] = VCC
    w.out.push(w.arena, copy)
    pass_time(w, 1)


cdef void add_wait_states(Watch* w, CodeBlock* block) noexcept nogil:
    cdef View view
    cdef Threat* threat
    cdef uint32_t i, t
    cdef int owed
    for i in range(block.insts.size):
        inst = &block.insts[i]
        if inst.op == Opcode.S_CBRANCH_VCCZ or inst.op == Opcode.S_CBRANCH_VCCNZ:
            refresh_vccz(w)
        look_at(&w.tables, inst, &view)
        owed = 0
        for t in range(w.threats.live.size):
            threat = &w.threats.live[t]
            owed = max(owed, <int>(distance(threat, &view) + threat.life - reach(threat.kind)))
        if owed:
            idle(w, owed)
        w.out.push(w.arena, inst[0])
        pass_time(w, (inst.mods.imm & 15) + 1 if inst.op == Opcode.S_NOP else 1)
        if is_valu(view.format):
            note_vector_alu(w, &view)
        else:
            note_others(w, &view)
