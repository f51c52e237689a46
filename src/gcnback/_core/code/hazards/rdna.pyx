"""The hazards of RDNA. Time is in VALU instructions, and a VOPD pair is one.

VALUTransUse: a VALU reads a transcendental's result within 5 VALU and 1 transcendental.
VALUPartialForwarding (wave64): a VALU reads two fresh VGPRs, written at most 2 VALU apart on the
    two sides of a SALU write of exec, within 4 VALU of the second.
VALUMaskWrite (wave64): an SGPR that a VALU has read as a lane mask is written, then read.
VcmpxPermlane: v_permlane is the first VALU after v_cmpx.
WMMA: a result is a factor of the next VALU instruction, another WMMA.
LdsDirect: a parameter load overwrites a VGPR that a VALU or a memory instruction has just used.
FPAtomicToDenormMode (gfx10): s_denorm_mode follows an atomic within 3 instructions.
The message that frees the VGPRs must follow an s_nop.

scalar_hazards.pyx has those of gfx10.1 and gfx12.
"""
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memmove

from gcnback._core.code.hazards.scalar_hazards cimport guard_on_rdna1, guard_sgpr_reads
from gcnback._core.code.hazards.state cimport (
    SA_SDST, VA_SDST, VA_VCC, VA_VDST, VM_VSRC, add_dependency_wait, is_general_sgpr, pass_time,
    raise_threat, suspect_every_mask,
)
from gcnback._core.code.operand_view cimport (
    Span, View, add_bare, bare_inst, leaves_routine, look_at, reads, writes, writes_exec,
)
from gcnback._core.target.isa.inst cimport VCC, VGPR0, Form, Inst
from gcnback._core.target.isa.opcode cimport Format, Opcode, Trait, is_salu, is_valu
from gcnback._core.target.processor cimport Feature, Target, has

cdef enum:
    TRANSCENDENTAL_RESULT, OLDER_TRANSCENDENTAL_RESULT
    FRESH, FRESH_BEFORE_EXEC  # a VGPR that could be the first of two; then, exec has been written
    FIRST_OF_TWO, SECOND_OF_TWO
    VALU_WROTE_EXEC, WMMA_RESULT  # only a VALU instruction ends these

cdef enum:
    ANY_DISTANCE = 15  # in a parameter load's own wait field
    FARTHEST_LOOK = 64  # in instructions, back from one
    RELEASE_MESSAGE = 3


cdef void add_new_wait(Watch* w, uint32_t fields) noexcept nogil:
    add_bare(w.arena, w.out, Opcode.S_WAITCNT_DEPCTR, 0xFFFF & ~fields)


cdef void forget_vgprs(Watch* w) noexcept nogil:
    """Every VALU result has been written."""
    cdef uint32_t t
    for t in range(w.threats.live.size):
        if w.threats.live[t].kind < VALU_WROTE_EXEC:
            w.threats.live[t].life = 0
    pass_time(w, 0)


cdef bint reads_too_soon(Watch* w, const View* view) noexcept nogil:
    cdef uint32_t firsts = 0, seconds = 0, found
    for threat in w.threats.live:
        if threat.kind in (FRESH, FRESH_BEFORE_EXEC, WMMA_RESULT):
            continue
        found = reads(view, threat.span)
        if view.inst.form > Form.LONG and view.inst.form < Form.DUAL_X:
            found |= writes(view, threat.span) << 4  # lanes that DPP skips read the old result
        if threat.kind == FIRST_OF_TWO:
            firsts |= found
        elif threat.kind == SECOND_OF_TWO:
            seconds |= found
        elif found:
            return True
    return firsts != 0 and seconds != 0 and (firsts | seconds) & ((firsts | seconds) - 1) != 0


cdef void note_results(Watch* w, const View* view) noexcept nogil:
    """Call this after time has passed for the instruction."""
    cdef uint32_t t, i
    if view.info.traits & Trait.TRANSCENDENTAL and has(w.tables.target, Feature.TRANS_USE_HAZARD):
        for t in range(w.threats.live.size):
            if w.threats.live[t].kind == OLDER_TRANSCENDENTAL_RESULT:
                w.threats.live[t].life = 0
            elif w.threats.live[t].kind == TRANSCENDENTAL_RESULT:
                w.threats.live[t].kind = OLDER_TRANSCENDENTAL_RESULT
        pass_time(w, 0)
        raise_threat(w, TRANSCENDENTAL_RESULT, view.defs[0], 6)
    if view.info.traits & Trait.WRITES_EXEC and has(w.tables.target, Feature.CMPX_PERMLANE_HAZARD):
        raise_threat(w, VALU_WROTE_EXEC, Span(0, 0), 1)
    if view.info.traits & Trait.MATRIX:
        raise_threat(w, WMMA_RESULT, view.defs[0], 1)
    if has(w.tables.target, Feature.PARTIAL_FORWARDING_HAZARD):
        for i in range(view.info.def_count):
            if view.defs[i].first >= VGPR0:
                raise_threat(w, FRESH, view.defs[i], 3)


cdef void note_pairs(Watch* w, const View* view) noexcept nogil:
    """This result and those from before exec changed must not be read together for a while."""
    cdef uint32_t count = w.threats.live.size, t, i
    for t in range(count):
        if w.threats.live[t].kind == FRESH_BEFORE_EXEC:
            raise_threat(w, FIRST_OF_TWO, w.threats.live[t].span, 6)
    if w.threats.live.size > count:
        for i in range(view.info.def_count):
            if view.defs[i].first >= VGPR0:
                raise_threat(w, SECOND_OF_TWO, view.defs[i], 6)


cdef void separate_from_cmpx(Watch* w, const Inst* permlane) noexcept nogil:
    for threat in w.threats.live:
        if threat.kind == VALU_WROTE_EXEC:
            copy = bare_inst(w.arena, Opcode.V_MOV_B32, 0)
            copy.dst[0] = copy.src[0] = permlane.src[0]
            add_vector_alu(w, &copy)
            return


cdef void separate_from_wmma(Watch* w, const Inst* wmma) noexcept nogil:
    cdef View view
    look_at(&w.tables, wmma, &view)
    for threat in w.threats.live:
        if threat.kind == WMMA_RESULT and reads(&view, threat.span) & ~(1U << view.use_count - 1):
            add_bare(w.arena, w.out, Opcode.V_NOP, 0)
            return


cdef void add_vector_alu(Watch* w, Inst** halves) noexcept nogil:
    """Takes both halves of a pair."""
    cdef Inst* inst = halves[0]
    cdef View views[2]
    cdef uint32_t count = 2 if inst.form == Form.DUAL_X else 1, half
    if inst.op in (
        Opcode.V_PERMLANE16_B32, Opcode.V_PERMLANEX16_B32, Opcode.V_PERMLANE64_B32,
        Opcode.V_PERMLANE16_VAR_B32, Opcode.V_PERMLANEX16_VAR_B32
    ):
        separate_from_cmpx(w, inst)
    elif w.tables.infos[inst.op].traits & Trait.MATRIX:
        separate_from_wmma(w, inst)
    for half in range(count):
        look_at(&w.tables, halves[half], &views[half])
        if reads_too_soon(w, &views[half]):
            add_new_wait(w, VA_VDST)
            forget_vgprs(w)
    for half in range(count):
        w.out.push(w.arena, halves[half])
    if inst.op != Opcode.V_NOP:
        note_pairs(w, &views[0])
        pass_time(w, 1)
        note_results(w, &views[0])
    if has(w.tables.target, Feature.MASK_WRITE_HAZARD):
        guard_masks(w, &views[0])


cdef void add_other(Watch* w, Inst* inst) noexcept nogil:
    cdef View view
    cdef uint32_t t
    look_at(&w.tables, inst, &view)
    if leaves_routine(inst.op) and w.threats.live.size:  # anything may come next
        add_new_wait(w, VA_VDST)
        forget_vgprs(w)
    w.out.push(w.arena, inst)
    if view.format >= Format.DS or (
        inst.op == Opcode.S_WAITCNT_DEPCTR and not inst.mods.imm & VA_VDST
    ):
        forget_vgprs(w)
    elif writes_exec(&view):
        for t in range(w.threats.live.size):
            if w.threats.live[t].kind == FRESH:
                w.threats.live[t].kind = FRESH_BEFORE_EXEC
    if has(w.tables.target, Feature.MASK_WRITE_HAZARD):
        guard_masks(w, &view)
        if inst.op == Opcode.S_SWAPPC_B64:
            suspect_every_mask(w, &w.threats)


cdef bint mark_masks(Watch* w, Span span, bint is_mask) noexcept nogil:
    """Returns whether any of the SGPRs was marked before."""
    cdef uint64_t found = 0, bit
    cdef uint32_t code
    for code in range(span.first, span.end):
        word, bit = &w.threats.sets[0].words[code >> 6], 1ULL << (code & 63)
        found |= word[0] & bit
        word[0] = word[0] | bit if is_mask else word[0] & ~bit
    return found != 0


cdef void wait_after_write(Watch* w, uint32_t fields) noexcept nogil:
    """An earlier such wait moves down into this one, if no SGPR has been read since. Where some
    waits are only precautions, none moves: each needed one then stands where LLVM puts it.
    """
    cdef uint32_t place = w.movable_wait
    if place:
        fields |= ~w.out[0][place - 1].mods.imm
    if place and not w.has_suspects:
        later = w.out.items + place
        memmove(later - 1, later, (w.out.size - place) * sizeof(later[0]))
        w.out.size -= 1
    add_new_wait(w, fields)
    w.movable_wait = w.out.size


cdef void guard_masks(Watch* w, const View* view) noexcept nogil:
    cdef uint32_t fields = 0, i
    for i in range(view.info.def_count):
        if is_general_sgpr(view.defs[i]) and mark_masks(w, view.defs[i], False):
            if is_salu(view.format):
                fields = SA_SDST
            elif is_valu(view.format):
                fields = VA_VCC if view.defs[i].first >> 1 == VCC >> 1 else VA_SDST
    for i in range(view.use_count):
        if is_general_sgpr(view.uses[i]):
            w.movable_wait = 0
            if is_valu(view.format) and view.info.uses[i].bits == 0:
                mark_masks(w, view.uses[i], True)
    if fields:
        wait_after_write(w, fields)


cdef uint32_t alu_distance(Watch* w, Span result) noexcept nogil:
    """How many VALU instructions may be unfinished when a parameter load writes its result."""
    cdef View view
    cdef uint32_t count = 0, back
    for back in range(min(w.out.size, <uint32_t>FARTHEST_LOOK)):
        look_at(&w.tables, w.out.items[w.out.size - 1 - back], &view)
        if view.format >= Format.EXP or count == ANY_DISTANCE:
            return ANY_DISTANCE
        if is_valu(view.format):
            if view.info.traits & Trait.TRANSCENDENTAL:  # they finish out of order
                return 0
            if reads(&view, result) or writes(&view, result):
                return count - (view.inst.form == Form.DUAL_X)
            count += view.inst.form != Form.DUAL_X
    return ANY_DISTANCE if w.is_at_launch and w.out.size <= FARTHEST_LOOK else 0


cdef bint memory_may_use(Watch* w, Span result) noexcept nogil:
    cdef View view
    cdef uint32_t back
    for back in range(min(w.out.size, <uint32_t>FARTHEST_LOOK)):
        look_at(&w.tables, w.out.items[w.out.size - 1 - back], &view)
        if is_valu(view.format) or view.format == Format.EXP:
            return False
        if view.inst.op == Opcode.S_WAITCNT_DEPCTR and not view.inst.mods.imm & VM_VSRC:
            return False
        if view.format >= Format.DS and (reads(&view, result) or writes(&view, result)):
            return True
    return not w.is_at_launch or w.out.size > FARTHEST_LOOK


cdef void add_parameter_load(Watch* w, Inst* load) noexcept nogil:
    cdef Span result = Span(load.dst[0], load.dst[0] + 1)
    load.mods.wait = alu_distance(w, result)
    if has(w.tables.target, Feature.PARAMETER_LOAD_AWAITS_MEMORY):
        load.mods.wait |= (not memory_may_use(w, result)) << 4
    elif memory_may_use(w, result):
        add_dependency_wait(w, VM_VSRC)
    w.out.push(w.arena, load)


cdef void separate_from_atomics(Watch* w) noexcept nogil:
    cdef uint32_t both = Trait.READS_MEMORY | Trait.WRITES_MEMORY, back, op
    for back in range(3):
        if back == w.out.size and w.is_at_launch:
            return
        op = w.out[0][w.out.size - 1 - back].op if back < w.out.size else 0
        if is_valu(w.tables.encodings[op].format):
            return
        if op == 0 or w.tables.infos[op].traits & both == both:
            add_bare(w.arena, w.out, Opcode.S_NOP, 2 - back)
            return


cdef inline bint releases_vgprs(const Watch* w, const Inst* inst) noexcept nogil:
    return (
        (inst.op == Opcode.S_SENDMSG or inst.op == Opcode.S_SENDMSG_M0)
        and inst.mods.imm == RELEASE_MESSAGE and has(w.tables.target, Feature.VGPR_RELEASE)
    )


cdef void add_with_cures(Watch* w, Inst** place) noexcept nogil:
    cdef Inst* inst = place[0]
    if has(w.tables.target, Feature.RDNA1_HAZARDS):
        guard_on_rdna1(w, inst)
    elif has(w.tables.target, Feature.SGPR_READ_HAZARD):
        guard_sgpr_reads(w, place)
    if inst.op == Opcode.S_DENORM_MODE and has(w.tables.target, Feature.ATOMIC_DENORM_HAZARD):
        separate_from_atomics(w)
    if releases_vgprs(w, inst) and not (w.out.size and w.out.back().op == Opcode.S_NOP):
        add_bare(w.arena, w.out, Opcode.S_NOP, 0)
    if w.tables.encodings[inst.op].format == Format.LDSDIR:
        add_parameter_load(w, inst)
    elif is_valu(w.tables.encodings[inst.op].format):
        add_vector_alu(w, place)
    else:
        add_other(w, inst)


cdef inline bint tracks_every_instruction(const Target* target) noexcept nogil:
    return (
        has(target, Feature.RDNA1_HAZARDS) or has(target, Feature.SGPR_READ_HAZARD)
        or has(target, Feature.MASK_WRITE_HAZARD) or has(target, Feature.PARTIAL_FORWARDING_HAZARD)
    )


cdef inline bint is_harmless(const Watch* w, const Inst* inst) noexcept nogil:
    """It meets no threat and raises none, whatever its operands."""
    cdef uint32_t suspect = Trait.TRANSCENDENTAL | Trait.WRITES_EXEC | Trait.MATRIX
    if w.threats.live.size or w.tables.infos[inst.op].traits & suspect:
        return False
    if inst.op == Opcode.S_DENORM_MODE or releases_vgprs(w, inst):
        return False
    return w.tables.encodings[inst.op].format != Format.LDSDIR


cdef void add_dependency_waits(Watch* w, CodeBlock* block) noexcept nogil:
    cdef bint tracks_all = tracks_every_instruction(w.tables.target)
    cdef Inst** place = block.insts.begin()
    w.movable_wait = 0
    while place != block.insts.end():
        if not tracks_all and is_harmless(w, place[0]):
            w.out.push(w.arena, place[0])
        else:
            add_with_cures(w, place)
            place += place[0].form == Form.DUAL_X
        place += 1
