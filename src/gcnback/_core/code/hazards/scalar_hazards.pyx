"""On gfx10.1:

VMEMtoScalarWrite: scalar code overwrites what vector memory or LDS has read, with no VALU between.
SMEMtoVectorWrite: a VALU overwrites what a scalar load has read, with no SALU between.
VcmpxExecWAR: a VALU writes exec after another unit has read it.
LdsBranchVmemWAR: LDS and vector memory are accessed on the two sides of a branch.

On gfx12, VALUReadSGPR: an SGPR pair that a VALU has ever read is written, then read.
"""
from libc.stdint cimport uint32_t

from gcnback._core.code.hazards.state cimport (
    SA_SDST, VA_SDST, VA_VCC, VM_VSRC, Scalars, add_dependency_wait, add_scalars, clear_scalars,
    has_any, holds_any, is_general_sgpr, suspect_every_mask,
)
from gcnback._core.code.operand_view cimport (
    Span, View, add_bare, leaves_routine, look_at, reads, writes_exec,
)
from gcnback._core.target.isa.counters cimport wait_counts
from gcnback._core.target.isa.inst cimport EXEC, INLINE_ZERO, NO_REG, NULL_REG, TTMP0, VCC, Form
from gcnback._core.target.isa.opcode cimport Format, Opcode, Trait, is_salu, is_valu, is_vmem

# Threats.sets on gfx10.1, and on gfx12.
cdef enum:
    READ_BY_VECTOR_MEMORY, READ_BY_SCALAR_MEMORY

cdef enum:
    READ_BY_VALU, WRITTEN_BY_SALU, WRITTEN_BY_VALU

# Threats.flags on gfx10.1
cdef enum:
    LDS_LAST = 1  # of the two kinds of access
    VMEM_LAST = 2
    LAST_ACCESS = 3
    BEFORE_BRANCH = 2  # either moves up by this many bits at a branch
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


cdef void guard_vector_memory_reads(Watch* w, const View* view) noexcept nogil:
    cdef Scalars* read = &w.threats.sets[READ_BY_VECTOR_MEMORY]
    if view.format >= Format.DS:
        add_uses(read, view)
        add_scalars(read, exec_span())
    elif is_valu(view.format):
        clear_scalars(read)
    elif overwrites(view, read) or (leaves_routine(view.inst.op) and has_any(read)):
        add_dependency_wait(w, VM_VSRC)
        clear_scalars(read)


cdef void guard_scalar_memory_reads(Watch* w, const View* view) noexcept nogil:
    cdef Scalars* read = &w.threats.sets[READ_BY_SCALAR_MEMORY]
    cdef uint32_t op = view.inst.op
    cdef Span null = Span(NULL_REG, NULL_REG + 1)
    if view.format == Format.SMEM:
        add_uses(read, view)
        if view.inst.src[1] == NO_REG:  # it is encoded as null, which counts as a register
            add_scalars(read, null)
    elif is_valu(view.format) and (
        overwrites(view, read) or (writes_null(view) and holds_any(read, null))
    ):
        move = add_bare(w.arena, w.out, Opcode.S_MOV_B32, 0)
        move.dst[0], move.src[0] = NULL_REG, INLINE_ZERO
        clear_scalars(read)
    elif op == Opcode.S_WAITCNT:
        if wait_counts(w.tables.target, view.inst.mods.imm).lgkmcnt == 0:
            clear_scalars(read)
    elif view.format in (Format.SOP1, Format.SOP2, Format.SOPC):
        clear_scalars(read)


cdef void guard_exec_reads(Watch* w, const View* view) noexcept nogil:
    cdef bint is_vector = is_valu(view.format)
    if w.threats.flags & EXEC_READ and (
        leaves_routine(view.inst.op) or (is_vector and writes_exec(view))
    ):
        add_dependency_wait(w, SA_SDST)
        w.threats.flags &= ~EXEC_READ
    elif is_vector:
        if is_general_sgpr(view.defs[0]) or is_general_sgpr(view.defs[1]):
            w.threats.flags &= ~EXEC_READ
    elif view.info.traits & Trait.READS_EXEC or reads(view, exec_span()):
        w.threats.flags |= EXEC_READ


cdef void guard_accesses(Watch* w, const View* view) noexcept nogil:
    cdef uint32_t access = 0, threats
    if view.format >= Format.DS and view.format != Format.FLAT_MEMORY:
        access = LDS_LAST if view.format == Format.DS else VMEM_LAST
    elif view.info.traits & Trait.IS_BRANCH:
        w.threats.flags |= (w.threats.flags & LAST_ACCESS) << BEFORE_BRANCH
    if access or leaves_routine(view.inst.op):
        threats = (access ^ LAST_ACCESS) << BEFORE_BRANCH if access else <uint32_t>ACCESSES
        if w.threats.flags & threats:
            add_bare(w.arena, w.out, Opcode.S_WAITCNT_VSCNT, 0).src[0] = NULL_REG
        w.threats.flags = w.threats.flags & ~ACCESSES | access


cdef void guard_on_rdna1(Watch* w, const Inst* inst) noexcept nogil:
    cdef View view
    look_at(&w.tables, inst, &view)
    guard_vector_memory_reads(w, &view)
    guard_scalar_memory_reads(w, &view)
    guard_exec_reads(w, &view)
    guard_accesses(w, &view)


# gfx12

cdef inline Span whole_pairs(Span span) noexcept nogil:
    return Span(span.first & ~1, span.end + 1 & ~1)


cdef inline bint is_vcc(Span span) noexcept nogil:
    return span.first >> 1 == VCC >> 1


cdef uint32_t fields_for_uses(Watch* w, const View* view) noexcept nogil:
    cdef uint32_t fields = 0, i
    for i in range(view.use_count):
        span = view.uses[i]
        if not is_general_sgpr(span):
            continue
        if span.first >= TTMP0:  # LLVM counts these as s0, and to wait as it does costs little
            span = Span(0, span.end - span.first)
        if holds_any(&w.threats.sets[WRITTEN_BY_SALU], span):
            fields |= SA_SDST
        if is_valu(view.format):  # a SALU waits for the VALU by itself
            if holds_any(&w.threats.sets[WRITTEN_BY_VALU], span):
                fields |= VA_VCC if is_vcc(span) else VA_SDST
            add_scalars(&w.threats.sets[READ_BY_VALU], whole_pairs(span))
    return fields


cdef void commit_writes(Watch* w, uint32_t fields) noexcept nogil:
    cdef Scalars* by_valu = &w.threats.sets[WRITTEN_BY_VALU]
    cdef Scalars vcc
    clear_scalars(&vcc)
    add_scalars(&vcc, Span(VCC, VCC + 2))
    if fields & SA_SDST:
        clear_scalars(&w.threats.sets[WRITTEN_BY_SALU])
    if fields & VA_SDST == VA_SDST:
        by_valu.words[0], by_valu.words[1] = 0, by_valu.words[1] & vcc.words[1]
    if fields & VA_VCC:
        by_valu.words[1] &= ~vcc.words[1]


cdef void note_writes(Watch* w, const View* view) noexcept nogil:
    cdef uint32_t unit = WRITTEN_BY_VALU if is_valu(view.format) else WRITTEN_BY_SALU, i
    for i in range(view.info.def_count):
        span = view.defs[i]
        if is_general_sgpr(span) and holds_any(&w.threats.sets[READ_BY_VALU], span):
            add_scalars(&w.threats.sets[unit], whole_pairs(span) if is_vcc(span) else span)


cdef void guard_sgpr_reads(Watch* w, Inst** halves) noexcept nogil:
    cdef const Inst* inst = halves[0]
    cdef View view, partner
    cdef uint32_t format = w.tables.encodings[inst.op].format, fields
    if format == Format.SMEM or (is_vmem(format) and format >= Format.MUBUF):
        commit_writes(w, SA_SDST | VA_SDST | VA_VCC)
    elif inst.op == Opcode.S_WAITCNT_DEPCTR:
        commit_writes(w, ~inst.mods.imm)
    elif is_salu(format) or is_valu(format):
        look_at(&w.tables, inst, &view)
        fields = fields_for_uses(w, &view)
        if inst.form == Form.DUAL_X:
            look_at(&w.tables, halves[1], &partner)
            fields |= fields_for_uses(w, &partner)
        if leaves_routine(inst.op):  # anything may come next
            fields |= SA_SDST if has_any(&w.threats.sets[WRITTEN_BY_SALU]) else 0
            fields |= VA_SDST | VA_VCC if has_any(&w.threats.sets[WRITTEN_BY_VALU]) else 0
        if fields:
            add_dependency_wait(w, fields)
            commit_writes(w, fields)
        if inst.op == Opcode.S_SWAPPC_B64:
            suspect_every_mask(w, &w.threats)
        note_writes(w, &view)
