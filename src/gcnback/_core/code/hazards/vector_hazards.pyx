"""Time is counted in VALU instructions here, and a VOPD pair is one.

Any code may follow a call or a return, so that is a victim of every hazard that is still pending.
"""
from libc.stdint cimport uint32_t

from gcnback._core.code.hazards.state cimport pass_time, raise_hazard
from gcnback._core.code.operand_view cimport (
    Span, View, leaves_routine, look_at, reads, writes, writes_exec,
)
from gcnback._core.target.isa.depctr cimport VA_VDST, VM_VSRC, drains
from gcnback._core.target.isa.immediates cimport simm16
from gcnback._core.target.isa.inst cimport VGPR0, Form
from gcnback._core.target.isa.opcode cimport Format, Opcode, Trait, is_valu

# The kinds of PendingHazard. Those before VALU_WROTE_EXEC end once the VALU is idle.
cdef enum:
    TRANS_RESULT, OLDER_TRANS_RESULT
    FRESH, FRESH_BEFORE_EXEC  # The VGPR could be the first of two; then, exec has been written too.
    FIRST_OF_TWO, SECOND_OF_TWO
    VALU_WROTE_EXEC, WMMA_RESULT

# A hazard lasts for so many VALU instructions after its trigger.
cdef enum:
    NEXT_ONLY = 1
    TRANS_WINDOW = 6
    FIRST_TO_SECOND = 3
    SECOND_TO_READER = 5

cdef enum:
    ANY_DISTANCE = 15  # With this in its wait field, a parameter load waits for nothing.
    FARTHEST_LOOK = 64  # A search backwards gives up after so many instructions.
    ATOMIC_DISTANCE = 3  # in wait states
    RELEASE_MESSAGE = 3


cdef inline void raise_for(Recognizer* r, uint32_t kind, Span span, uint32_t window) noexcept nogil:
    """The trigger's own unit of time has yet to pass."""
    raise_hazard(r, kind, span, window + 1)


cdef inline bint takes_time(const View* view) noexcept nogil:
    return is_valu(view.format) and view.inst.op != Opcode.V_NOP


cdef void age_vector_hazards(Recognizer* r, const View* view) noexcept nogil:
    cdef uint32_t i
    if takes_time(view):
        pass_time(r, 1)
    elif view.format >= Format.DS or drains(view.inst, VA_VDST):  # Memory waits for the VALU.
        for i in range(r.state.pending.size):
            if r.state.pending[i].kind < VALU_WROTE_EXEC:
                r.state.pending[i].life = 0
        pass_time(r, 0)


cdef bint is_pending(Recognizer* r, uint32_t first_kind, uint32_t last_kind) noexcept nogil:
    for hazard in r.state.pending:
        if first_kind <= hazard.kind <= last_kind:
            return True
    return False


cdef uint32_t pending_operands(Recognizer* r, const View* view, uint32_t kind) noexcept nogil:
    """A bit for each operand that reads a VGPR with such a hazard."""
    cdef bint reads_result = Form.LONG < view.inst.form < Form.DUAL_X  # in lanes that DPP skips
    cdef uint32_t found = 0
    for hazard in r.state.pending:
        if hazard.kind == kind:
            found |= reads(view, hazard.span)
            found |= <uint32_t>(reads_result and writes(view, hazard.span)) << view.use_count
    return found


cdef void change_kind(Recognizer* r, uint32_t old, uint32_t changed) noexcept nogil:
    cdef uint32_t i
    for i in range(r.state.pending.size):
        if r.state.pending[i].kind == old:
            r.state.pending[i].kind = changed


# VALUTransUse: a VALU reads a transcendental's result within 5 VALU and 1 transcendental.

cdef void note_transcendental(Recognizer* r, const View* view) noexcept nogil:
    cdef uint32_t i
    if view.info.traits & Trait.TRANSCENDENTAL and is_valu(view.format):
        for i in range(r.state.pending.size):
            if r.state.pending[i].kind == OLDER_TRANS_RESULT:
                r.state.pending[i].life = 0
        change_kind(r, TRANS_RESULT, OLDER_TRANS_RESULT)
        raise_for(r, TRANS_RESULT, view.defs[0], TRANS_WINDOW)


cdef uint32_t reads_transcendental(Recognizer* r, const View* view) noexcept nogil:
    if not is_valu(view.format):
        return leaves_routine(view.inst.op) and is_pending(r, TRANS_RESULT, OLDER_TRANS_RESULT)
    return pending_operands(r, view, TRANS_RESULT) | pending_operands(r, view, OLDER_TRANS_RESULT)


# VALUPartialForwarding: a VALU reads two fresh VGPRs, which were written on the two sides of a SALU
# write of exec.

cdef void raise_on_results(
    Recognizer* r, const View* view, uint32_t kind, uint32_t window
) noexcept nogil:
    cdef uint32_t i
    for i in range(view.info.def_count):
        if view.defs[i].first >= VGPR0:
            raise_for(r, kind, view.defs[i], window)


cdef void note_fresh_vgprs(Recognizer* r, const View* view) noexcept nogil:
    cdef uint32_t count = r.state.pending.size, i
    if takes_time(view):
        for i in range(count):
            if r.state.pending[i].kind == FRESH_BEFORE_EXEC:
                raise_for(r, FIRST_OF_TWO, r.state.pending[i].span, SECOND_TO_READER)
        if r.state.pending.size > count:
            raise_on_results(r, view, SECOND_OF_TWO, SECOND_TO_READER)
        raise_on_results(r, view, FRESH, FIRST_TO_SECOND)
    elif writes_exec(view):
        change_kind(r, FRESH, FRESH_BEFORE_EXEC)


cdef uint32_t reads_across_exec_write(Recognizer* r, const View* view) noexcept nogil:
    if not is_valu(view.format):
        return leaves_routine(view.inst.op) and is_pending(r, FRESH, SECOND_OF_TWO)
    cdef uint32_t firsts = pending_operands(r, view, FIRST_OF_TWO)
    cdef uint32_t seconds = pending_operands(r, view, SECOND_OF_TWO) if firsts else 0
    cdef uint32_t either = firsts | seconds
    return seconds != 0 and either & (either - 1) != 0  # They must be two operands.


# VcmpxPermlane: v_permlane is the first VALU instruction after v_cmpx.

cdef void note_cmpx(Recognizer* r, const View* view) noexcept nogil:
    if view.info.traits & Trait.WRITES_EXEC and is_valu(view.format):
        raise_for(r, VALU_WROTE_EXEC, Span(0, 0), NEXT_ONLY)


cdef uint32_t permutes_after_cmpx(Recognizer* r, const View* view) noexcept nogil:
    cdef bint may_permute = leaves_routine(view.inst.op) or view.inst.op in (
        Opcode.V_PERMLANE16_B32, Opcode.V_PERMLANEX16_B32, Opcode.V_PERMLANE64_B32,
        Opcode.V_PERMLANE16_VAR_B32, Opcode.V_PERMLANEX16_VAR_B32
    )
    return may_permute and is_pending(r, VALU_WROTE_EXEC, VALU_WROTE_EXEC)


# WMMAFactor: a WMMA's result is a factor of the next VALU instruction, another WMMA.

cdef void note_wmma(Recognizer* r, const View* view) noexcept nogil:
    if view.info.traits & Trait.MATRIX:
        raise_for(r, WMMA_RESULT, view.defs[0], NEXT_ONLY)


cdef uint32_t multiplies_wmma_result(Recognizer* r, const View* view) noexcept nogil:
    if not view.info.traits & Trait.MATRIX:
        return leaves_routine(view.inst.op) and is_pending(r, WMMA_RESULT, WMMA_RESULT)
    return pending_operands(r, view, WMMA_RESULT) & ~(1U << (view.use_count - 1))


# The other victims are rare, so each searches backwards for its trigger. It assumes the worst of
# what precedes its block.

# LdsDirectVALU and LdsDirectVMEM: a parameter load overwrites a VGPR that has just been used.

cdef uint32_t safe_alu_distance(Recognizer* r, Span result) noexcept nogil:
    """How many VALU instructions may be unfinished when a parameter load writes its result."""
    cdef View earlier
    cdef uint32_t count = 0, back
    for back in range(min(r.out.size, <uint32_t>FARTHEST_LOOK)):
        look_at(&r.tables, r.out.items[r.out.size - 1 - back], &earlier)
        if earlier.format >= Format.EXP or count == ANY_DISTANCE:
            return ANY_DISTANCE
        if is_valu(earlier.format):
            if earlier.info.traits & Trait.TRANSCENDENTAL:  # they finish out of order
                return 0
            if reads(&earlier, result) or writes(&earlier, result):
                return count - (earlier.inst.form == Form.DUAL_X)
            count += earlier.inst.form != Form.DUAL_X
    return ANY_DISTANCE if r.is_at_launch and r.out.size <= FARTHEST_LOOK else 0


cdef uint32_t overwrites_memory_operand(Recognizer* r, const View* view) noexcept nogil:
    cdef Span result = view.defs[0]
    cdef View earlier
    cdef uint32_t back
    for back in range(min(r.out.size, <uint32_t>FARTHEST_LOOK)):
        look_at(&r.tables, r.out.items[r.out.size - 1 - back], &earlier)
        if is_valu(earlier.format) or earlier.format == Format.EXP:
            return False
        if drains(earlier.inst, VM_VSRC):
            return False
        if earlier.format >= Format.DS and (reads(&earlier, result) or writes(&earlier, result)):
            return True
    return not r.is_at_launch or r.out.size > FARTHEST_LOOK


# FPAtomicToDenormMode: s_denorm_mode closely follows an atomic.

cdef uint32_t sets_denormals_after_atomic(Recognizer* r, const View* view) noexcept nogil:
    """Returns the wait states that are missing."""
    cdef uint32_t both = Trait.READS_MEMORY | Trait.WRITES_MEMORY, back, op
    if view.inst.op != Opcode.S_DENORM_MODE:
        return 0
    for back in range(ATOMIC_DISTANCE):
        if back == r.out.size:
            return 0 if r.is_at_launch else ATOMIC_DISTANCE - back
        op = r.out[0][r.out.size - 1 - back].op
        if is_valu(r.tables.encodings[op].format):
            return 0
        if r.tables.infos[op].traits & both == both:
            return ATOMIC_DISTANCE - back
    return 0


# ReleaseVGPRs: the message that frees the VGPRs does not follow an s_nop.

cdef uint32_t releases_vgprs_at_once(Recognizer* r, const View* view) noexcept nogil:
    if view.inst.op != Opcode.S_SENDMSG and view.inst.op != Opcode.S_SENDMSG_M0:
        return False
    cdef bint follows_nop = r.out.size and r.out.back().op == Opcode.S_NOP
    return simm16(view.inst) == RELEASE_MESSAGE and not follows_nop
