"""Time does not end these hazards, so their state is sets of registers and flags.

Any code may follow a call or a return, so that is a victim of whatever it could not cure itself.
"""
from libc.stdint cimport uint32_t

from gcnback._core.code.hazards.state cimport (
    READ_BY_SCALAR_MEMORY, READ_BY_VALU, READ_BY_VECTOR_MEMORY, WRITTEN_BY_SALU, WRITTEN_BY_VALU,
    Scalars, add_scalars, clear_scalars, has_any, holds_any, is_general_sgpr, remove_scalars,
    suspect_every_sgpr,
)
from gcnback._core.code.operand_view cimport Span, View, leaves_routine, reads, writes_exec
from gcnback._core.target.isa.counters cimport wait_counts
from gcnback._core.target.isa.depctr cimport SA_SDST, VA_SDST, VA_VCC, VM_VSRC, drains
from gcnback._core.target.isa.immediates cimport simm16
from gcnback._core.target.isa.inst cimport EXEC, NO_REG, NULL_REG, TTMP0, VCC
from gcnback._core.target.isa.opcode cimport Format, Opcode, Trait, is_salu, is_valu

# HazardState.flags
cdef enum:
    LDS_LAST = 1  # This and the next say which kind of access came last.
    VMEM_LAST = 2
    LAST_ACCESS = 3
    BEFORE_BRANCH = 2  # At a branch, either is copied this many bits higher.
    ACCESSES = 15
    EXEC_READ = 16


cdef inline Span exec_span() noexcept nogil:
    return Span(EXEC, EXEC + 2)


cdef bint overwrites(const View* view, const Scalars* scalars) noexcept nogil:
    if writes_exec(view) and holds_any(scalars, exec_span()):
        return True
    return holds_any(scalars, view.defs[0]) or holds_any(scalars, view.defs[1])


cdef inline bint writes_null(const View* view) noexcept nogil:
    return view.inst.dst[0] == NULL_REG or view.inst.dst[1] == NULL_REG


cdef void add_uses(Scalars* scalars, const View* view) noexcept nogil:
    cdef uint32_t i
    for i in range(view.use_count):
        add_scalars(scalars, view.uses[i])


cdef inline Span whole_pairs(Span span) noexcept nogil:
    return Span(span.first & ~1, span.end + 1 & ~1)


cdef inline bint is_vcc(Span span) noexcept nogil:
    return span.first >> 1 == VCC >> 1


# VMEMtoScalarWrite: scalar code overwrites what vector memory or LDS has read before any VALU.

cdef void note_vector_memory_reads(Recognizer* r, const View* view) noexcept nogil:
    cdef Scalars* read = &r.state.sets[READ_BY_VECTOR_MEMORY]
    if view.format >= Format.DS:
        add_uses(read, view)
        add_scalars(read, exec_span())
    elif is_valu(view.format) or drains(view.inst, VM_VSRC):
        clear_scalars(read)


cdef uint32_t overwrites_vector_memory_source(Recognizer* r, const View* view) noexcept nogil:
    cdef const Scalars* read = &r.state.sets[READ_BY_VECTOR_MEMORY]
    if view.format >= Format.DS or is_valu(view.format) or not has_any(read):
        return False
    return overwrites(view, read) or leaves_routine(view.inst.op)


# SMEMtoVectorWrite: a VALU overwrites what a scalar load has read, with no SALU between.

cdef void note_scalar_memory_reads(Recognizer* r, const View* view) noexcept nogil:
    cdef Scalars* read = &r.state.sets[READ_BY_SCALAR_MEMORY]
    if view.format == Format.SMEM:
        add_uses(read, view)
        if view.inst.src[1] == NO_REG:  # It is encoded as null, which counts as a register.
            add_scalars(read, Span(NULL_REG, NULL_REG + 1))
    elif view.inst.op == Opcode.S_WAITCNT:
        if wait_counts(r.tables.target, simm16(view.inst)).lgkmcnt == 0:
            clear_scalars(read)
    elif view.format in (Format.SOP1, Format.SOP2, Format.SOPC):
        clear_scalars(read)


cdef uint32_t overwrites_scalar_memory_source(Recognizer* r, const View* view) noexcept nogil:
    cdef const Scalars* read = &r.state.sets[READ_BY_SCALAR_MEMORY]
    if not is_valu(view.format) or not has_any(read):
        return False
    if writes_null(view) and holds_any(read, Span(NULL_REG, NULL_REG + 1)):
        return True
    return overwrites(view, read)


# VcmpxExecWAR: a VALU writes exec after another unit has read it.

cdef void note_exec_reads(Recognizer* r, const View* view) noexcept nogil:
    if is_valu(view.format):
        if is_general_sgpr(view.defs[0]) or is_general_sgpr(view.defs[1]):
            r.state.flags &= ~EXEC_READ
    elif drains(view.inst, SA_SDST):
        r.state.flags &= ~EXEC_READ
    elif view.info.traits & Trait.READS_EXEC or reads(view, exec_span()):
        r.state.flags |= EXEC_READ


cdef uint32_t overwrites_read_exec(Recognizer* r, const View* view) noexcept nogil:
    if not r.state.flags & EXEC_READ:
        return False
    return leaves_routine(view.inst.op) or (is_valu(view.format) and writes_exec(view))


# LdsBranchVmemWAR: LDS and vector memory are accessed on the two sides of a branch.

cdef inline uint32_t access_of(const View* view) noexcept nogil:
    if view.format < Format.DS or view.format == Format.FLAT_MEMORY:
        return 0
    return LDS_LAST if view.format == Format.DS else VMEM_LAST


cdef void note_accesses(Recognizer* r, const View* view) noexcept nogil:
    if access_of(view) or leaves_routine(view.inst.op):
        r.state.flags = r.state.flags & ~ACCESSES | access_of(view)
    elif view.info.traits & Trait.IS_BRANCH:
        r.state.flags |= (r.state.flags & LAST_ACCESS) << BEFORE_BRANCH


cdef uint32_t changes_memory_across_branch(Recognizer* r, const View* view) noexcept nogil:
    if access_of(view):
        return r.state.flags & ((access_of(view) ^ LAST_ACCESS) << BEFORE_BRANCH)
    return r.state.flags & ACCESSES if leaves_routine(view.inst.op) else 0


# VALUMaskWrite: an SGPR that a VALU has read as a lane mask is written, and then read.

cdef void note_masks(Recognizer* r, const View* view) noexcept nogil:
    cdef Scalars* masks = &r.state.sets[READ_BY_VALU]
    cdef uint32_t i
    for i in range(view.info.def_count):
        if is_general_sgpr(view.defs[i]):
            remove_scalars(masks, view.defs[i])
    for i in range(view.use_count):
        if is_general_sgpr(view.uses[i]):
            r.movable_wait = 0
            if is_valu(view.format) and view.info.uses[i].bits == 0:
                add_scalars(masks, view.uses[i])
    if view.inst.op == Opcode.S_SWAPPC_B64:
        suspect_every_sgpr(r, &r.state)


cdef uint32_t overwrites_mask(Recognizer* r, const View* view) noexcept nogil:
    """Returns the field that waits for the write."""
    cdef uint32_t i
    for i in range(view.info.def_count):
        if is_general_sgpr(view.defs[i]) and holds_any(&r.state.sets[READ_BY_VALU], view.defs[i]):
            if is_salu(view.format):
                return SA_SDST
            if is_valu(view.format):
                return VA_VCC if is_vcc(view.defs[i]) else VA_SDST
    return 0


# VALUReadSGPR: an SGPR pair that a VALU has ever read is written, and then read.

cdef inline Span as_tracked(Span span) noexcept nogil:
    """LLVM counts the trap registers as s0, and to wait as it does costs little."""
    return Span(0, span.end - span.first) if span.first >= TTMP0 else span


cdef void commit_writes(Recognizer* r, uint32_t fields) noexcept nogil:
    cdef Scalars* by_valu = &r.state.sets[WRITTEN_BY_VALU]
    cdef Scalars vcc
    clear_scalars(&vcc)
    add_scalars(&vcc, Span(VCC, VCC + 2))
    if fields & SA_SDST:
        clear_scalars(&r.state.sets[WRITTEN_BY_SALU])
    if fields & VA_SDST == VA_SDST:
        by_valu.words[0], by_valu.words[1] = 0, by_valu.words[1] & vcc.words[1]
    if fields & VA_VCC:
        by_valu.words[1] &= ~vcc.words[1]


cdef void note_writes(Recognizer* r, const View* view) noexcept nogil:
    cdef uint32_t unit = WRITTEN_BY_VALU if is_valu(view.format) else WRITTEN_BY_SALU, i
    for i in range(view.info.def_count):
        span = view.defs[i]
        if is_general_sgpr(span) and holds_any(&r.state.sets[READ_BY_VALU], span):
            add_scalars(&r.state.sets[unit], whole_pairs(span) if is_vcc(span) else span)


cdef void note_sgpr_traffic(Recognizer* r, const View* view) noexcept nogil:
    cdef uint32_t i
    if view.format == Format.SMEM or view.format >= Format.MUBUF:
        commit_writes(r, SA_SDST | VA_SDST | VA_VCC)
    elif view.inst.op == Opcode.S_WAITCNT_DEPCTR:
        commit_writes(r, ~simm16(view.inst))
    elif is_valu(view.format):
        for i in range(view.use_count):
            if is_general_sgpr(view.uses[i]):
                add_scalars(&r.state.sets[READ_BY_VALU], whole_pairs(as_tracked(view.uses[i])))
        note_writes(r, view)
    elif is_salu(view.format):
        if view.inst.op == Opcode.S_SWAPPC_B64:
            suspect_every_sgpr(r, &r.state)
        note_writes(r, view)


cdef uint32_t reads_rewritten_sgpr(Recognizer* r, const View* view) noexcept nogil:
    """Returns the fields that wait for the writes. A SALU waits for the VALU by itself."""
    cdef const Scalars* by_salu = &r.state.sets[WRITTEN_BY_SALU]
    cdef const Scalars* by_valu = &r.state.sets[WRITTEN_BY_VALU]
    cdef uint32_t fields = 0, i
    if leaves_routine(view.inst.op):
        return SA_SDST * has_any(by_salu) | (VA_SDST | VA_VCC) * has_any(by_valu)
    if not (is_salu(view.format) or is_valu(view.format)):
        return 0
    for i in range(view.use_count):
        if is_general_sgpr(view.uses[i]):
            span = as_tracked(view.uses[i])
            if holds_any(by_salu, span):
                fields |= SA_SDST
            if is_valu(view.format) and holds_any(by_valu, span):
                fields |= VA_VCC if is_vcc(span) else VA_SDST
    return fields
