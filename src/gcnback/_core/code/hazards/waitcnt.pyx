"""Makes each instruction wait for the memory results that it needs.

Memory operations take a ticket from their counter, and a register remembers the ticket of the one
that will write it, or of an export that has yet to read it. Between blocks only the pending
registers travel, each with its age: how many later operations there are on every path.

This is the forward dataflow analysis of LLVM's SIInsertWaitcnts, whose scores are the tickets here.
Where paths join, the lower age wins. A loop that has not settled after a few sweeps waits for
everything before it goes round, which bounds the time.

    global_load_dword v0, ...       ticket 1
    global_load_dword v1, ...       ticket 2
    s_waitcnt vmcnt(1)              v0 has age 1, so one load may stay in flight
    v_not_b32 v2, v0

A load into LDS has no register, so a made-up one for each alias class stands for what it writes. An
ordinary one is waited for by the next access that may meet it, and by a release. An asynchronous
one is waited for only where the source says: each p_async_mark pushes the ticket of the latest onto
a row of made-up registers, and a wait for N reads all but the first N of them. So marks cross
branches and back edges as registers do.

It requires final registers and all memory instructions. It ensures that on no path is a register
read or overwritten while an operation on it may be in flight.
"""
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from gcnback._core.code.function cimport CodeBlock, Insts
from gcnback._core.code.operand_view cimport (
    NO_BLOCK, REGISTER_CODES, Span, Tables, View, add_bare, alu_writes_exec, branch_target,
    fallthrough, follows_other_code, is_indexed, look_at, prepend, tables_for, writes_exec,
)
from gcnback._core.support.arena cimport Arena, Vec
from gcnback._core.support.bits cimport ones, trailing_zeros
from gcnback._core.target.isa.counters cimport (
    NO_WAIT, WaitCounts, counter_limits, wait_counts, wait_immediate,
)
from gcnback._core.target.isa.immediates cimport export_target, simm16
from gcnback._core.target.isa.inst cimport (
    ASYNC_COPY, GDS, INLINE_ZERO, NO_REG, NULL_REG, RELEASES, VGPR0, Form, Inst,
)
from gcnback._core.target.isa.opcode cimport (
    IMAGE_RAY, IMAGE_SAMPLER, Format, Opcode, Trait, is_salu, is_valu, is_vmem,
)
from gcnback._core.target.isa.operand_sizes cimport ROW_DEFS, ROW_USES
from gcnback._core.target.isa.rays cimport traverses_stack
from gcnback._core.target.processor cimport Feature, has

# Before gfx12, samples and rays count as LOADS and scalar loads as LDS. Before gfx10, stores count
# as LOADS.
cdef enum:
    LOADS, LDS, EXPORTS, SAMPLES, SCALARS, RAYS
    STORES  # it guards no register
    COUNTERS

cdef enum:
    OLDEST = 63  # no counter tells greater ages apart
    PATIENT_SWEEPS = 8  # after these, loops wait for everything before they go round
    LDS_CONTENTS = INLINE_ZERO  # stands among the registers for what a load into LDS writes
    LDS_CLASSES = 16  # So many follow it, for the loads whose alias class is known.
    LATEST_COPY = 209  # This and the marks have codes that no operand has.
    NEWEST_MARK = LATEST_COPY + 1
    OLDEST_MARK = NEWEST_MARK + 15  # It stands for all older ones too.
    MESSAGE_KIND = 15
    GEOMETRY_DONE = 3  # a message
    LARGEST_KMCNT = 31
    LARGEST_BVHCNT = 7
    FIRST_POSITION = 12  # This and the next two are targets of exports.
    LAST_POSITION = 16
    FIRST_PARAMETER = 32
    GLANCE = 8  # registers that one word of Waits.awaited covers

# What may be in flight. The first bits say so of each counter.
cdef enum:
    SCALAR_LOAD = 0x80  # or a message: its counter is out of order
    FLAT_ON_LOADS = 0x100  # before gfx10, either puts both counters out of order
    FLAT_ON_LDS = 0x200
    SAMPLE = 0x400  # it and a plain load may write their registers in either order
    GDS_ACCESS = 0x800
    COLOR_EXPORT = 0x1000  # only exports of one kind are in order
    POSITION_EXPORT = 0x2000
    PARAMETER_EXPORT = 0x4000
    GDS_DATA = 0x8000
    PARAMETER_LOAD = 0x10000
    EXPORT_KINDS = 0x1F000
    STORE_DATA = 0x20000  # It is counted as an export is, but does not read exec late.

cdef struct Pending:
    uint16_t reg
    uint8_t counter
    uint8_t age

cdef struct BlockState:
    Vec[Pending] pending  # on entry
    uint32_t in_flight
    bint is_settled
    Insts rewritten

cdef struct Tickets:
    uint32_t given[STORES][REGISTER_CODES]

cdef struct Waits:
    Arena* arena
    Tables tables
    bint is_split
    uint32_t sample_counter
    uint32_t scalar_counter
    uint32_t store_counter
    uint32_t limits[COUNTERS]
    uint32_t kinds[COUNTERS]  # the bits of in_flight that go when it reaches zero
    uint32_t issued[COUNTERS]  # the latest ticket
    uint32_t retired[COUNTERS]  # this ticket and all before it have returned
    uint32_t wanted[COUNTERS]  # the wait that is owed before the next instruction
    bint owes_wait
    bint has_loaded_into_lds
    bint source_counts  # A written wait has left loads in flight, so a barrier may do so too.
    uint32_t in_flight
    Vec[Pending] touched  # every register that has had a ticket in this block
    uint8_t awaited[NO_REG + GLANCE]  # by operand code, a bit for each counter that gave a ticket
    uint8_t merged[REGISTER_CODES]  # likewise
    Tickets* tickets  # valid only where `awaited` says so


# What an instruction waits for

cdef inline bint is_ordered(const Waits* w, uint32_t counter) noexcept nogil:
    cdef uint32_t exports = w.in_flight & (EXPORT_KINDS | STORE_DATA)
    if counter == EXPORTS:
        return exports & (exports - 1) == 0
    if w.in_flight & (FLAT_ON_LOADS | FLAT_ON_LDS):
        return False
    return w.in_flight & w.kinds[counter] & (SCALAR_LOAD | GDS_ACCESS) == 0


cdef inline void want(Waits* w, uint32_t counter, uint32_t count) noexcept nogil:
    if count < w.limits[counter]:
        w.wanted[counter], w.owes_wait = min(w.wanted[counter], count), True


cdef void want_zero(Waits* w, uint32_t end) noexcept nogil:
    """Of the counters before `end`."""
    cdef uint32_t counter
    for counter in range(end):
        want(w, counter, 0)


cdef void wait_for_register(Waits* w, uint32_t counters, uint32_t reg) noexcept nogil:
    """Once that wait has been made, nothing need wait for these tickets again."""
    cdef uint32_t counter, ticket
    w.awaited[reg] &= ~counters
    while counters:
        counter = trailing_zeros(counters)
        counters &= counters - 1
        ticket = w.tickets.given[counter][reg]
        if ticket > w.retired[counter]:
            age = min(w.issued[counter] - ticket, w.limits[counter] - 1)
            want(w, counter, age if is_ordered(w, counter) else 0)


cdef inline void wait_for(Waits* w, uint32_t counters, Span span) noexcept nogil:
    """`counters` has a bit for each."""
    cdef uint32_t reg
    for reg in range(span.first, span.end):
        if w.awaited[reg] & counters:
            wait_for_register(w, w.awaited[reg] & counters, reg)


cdef inline uint64_t glance(const Waits* w, uint32_t operand) noexcept nogil:
    cdef uint64_t counters
    memcpy(&counters, &w.awaited[operand], GLANCE)
    return counters


cdef inline bint may_wait(const Waits* w, const Inst* inst) noexcept nogil:
    """For its operands. This takes each to be as wide as the widest, and so needs no branch."""
    cdef uint32_t dwords = w.tables.shapes[inst.op].widest, i
    cdef uint64_t found = 0
    for i in range(ROW_DEFS):
        found |= glance(w, inst.dst[i])
    for i in range(ROW_USES):
        found |= glance(w, inst.src[i])
    cdef uint64_t busy = (w.in_flight & ones(STORES)) * 0x0101_0101_0101_0101ULL
    return dwords > GLANCE or is_indexed(inst) or found & busy & ones(8 * dwords) != 0


cdef inline bint uses_sampler(const View* view) noexcept nogil:
    return view.info.image & (IMAGE_SAMPLER | IMAGE_RAY) or view.inst.op in (
        Opcode.IMAGE_MSAA_LOAD, Opcode.IMAGE_MULTISAMPLE_LOAD
    )


cdef inline bint writes_after_loads(const Waits* w, const View* view) noexcept nogil:
    """Whether its result is sure to arrive after those of the vector loads in flight."""
    if not has(w.tables.target, Feature.ORDERED_LOAD_RESULTS):
        return False
    if w.in_flight & SAMPLE or uses_sampler(view):
        return False
    return is_vmem(view.format) and view.format != Format.FLAT_MEMORY


cdef void wait_for_operands(Waits* w, const View* view) noexcept nogil:
    cdef uint32_t before_reads = w.in_flight, before_writes = w.in_flight, i
    if not w.in_flight & PARAMETER_LOAD:
        before_reads &= ~(1 << EXPORTS)
    if writes_after_loads(w, view):
        before_writes &= ~(1 << LOADS)
    for i in range(view.use_count):
        wait_for(w, before_reads, view.uses[i])
    for i in range(view.info.def_count):
        wait_for(w, before_writes, view.defs[i])
    if w.in_flight & EXPORT_KINDS & ~PARAMETER_LOAD and writes_exec(view):
        want(w, EXPORTS, 0)


cdef inline Span lds_contents(uint32_t alias_class) noexcept nogil:
    cdef uint32_t code = LDS_CONTENTS + (1 + alias_class % LDS_CLASSES if alias_class else 0)
    return Span(code, code + 1)


cdef void wait_for_lds_contents(Waits* w, uint32_t alias_class) noexcept nogil:
    if not w.has_loaded_into_lds:
        return
    wait_for(w, 1 << LOADS, Span(LDS_CONTENTS, LDS_CONTENTS + 1 + LDS_CLASSES * (alias_class == 0)))
    wait_for(w, 1 << LOADS, lds_contents(alias_class))


cdef void wait_for_effects(Waits* w, const View* view) noexcept nogil:
    cdef uint32_t op = view.inst.op
    cdef bint is_barrier = op in (
        Opcode.S_BARRIER, Opcode.S_BARRIER_SIGNAL, Opcode.S_BARRIER_SIGNAL_M0,
        Opcode.S_BARRIER_SIGNAL_ISFIRST,
    )
    if op == Opcode.S_SETPC_B64:  # a function waits on entry for its caller, and here for itself
        want_zero(w, STORES)
    elif is_barrier and has(w.tables.target, Feature.BARRIER_NEEDS_WAITS):
        want_zero(w, COUNTERS)
    elif is_barrier and not w.source_counts:
        wait_for_lds_contents(w, 0)
    elif view.format in (Format.DS, Format.FLAT_MEMORY, Format.LDSDIR):
        wait_for_lds_contents(w, view.inst.alias_class)
    elif op in (
        Opcode.BUFFER_GL0_INV, Opcode.BUFFER_GL1_INV, Opcode.BUFFER_WBINVL1,
        Opcode.BUFFER_WBINVL1_VOL
    ):
        want(w, LOADS, 0)  # a load still in flight could refill the line
    elif is_message(op) and simm16(view.inst) & MESSAGE_KIND == GEOMETRY_DONE:
        if has(w.tables.target, Feature.LEGACY_GEOMETRY):
            want(w, LOADS, 0)
    if w.in_flight & GDS_ACCESS and view.inst.mods.flags & GDS:
        want(w, LDS, 0)
    # A store could overtake a scalar load of the same address.
    if w.in_flight & SCALAR_LOAD and view.info.traits & Trait.WRITES_MEMORY:
        if is_vmem(view.format) and view.format != Format.SCRATCH_MEMORY:
            want(w, w.scalar_counter, 0)


cdef inline bint is_message(uint32_t op) noexcept nogil:
    return op in (
        Opcode.S_SENDMSG, Opcode.S_SENDMSGHALT, Opcode.S_SENDMSG_M0, Opcode.S_SENDMSGHALT_M0
    )


cdef bint absorb_wait(Waits* w, const Inst* inst) noexcept nogil:
    """Takes over a wait or a mark that is already in the code."""
    cdef uint32_t op = inst.op, imm = simm16(inst)
    cdef WaitCounts counts
    if op == Opcode.S_WAITCNT:
        counts = wait_counts(w.tables.target, imm)
        want(w, LOADS, counts.vmcnt)
        want(w, w.sample_counter, counts.vmcnt)
        want(w, RAYS, counts.vmcnt)
        want(w, EXPORTS, counts.expcnt)
        want(w, LDS, counts.lgkmcnt)
        want(w, w.scalar_counter, counts.lgkmcnt)
        w.source_counts |= 0 < counts.vmcnt < w.limits[LOADS]
        if inst.mods.flags & RELEASES:
            wait_for_lds_contents(w, 0)
    elif op == Opcode.S_WAIT_LOADCNT_DSCNT or op == Opcode.S_WAIT_STORECNT_DSCNT:
        want(w, LOADS if op == Opcode.S_WAIT_LOADCNT_DSCNT else STORES, imm >> 8 & 63)
        want(w, LDS, imm & 63)
    elif op == Opcode.S_WAITCNT_VSCNT and inst.src[0] == NULL_REG:
        want(w, STORES, imm)
    elif op == Opcode.S_WAIT_STORECNT:
        want(w, STORES, imm)
    elif op == Opcode.S_WAIT_LOADCNT:
        want(w, LOADS, imm)
    elif op == Opcode.S_WAIT_DSCNT:
        want(w, LDS, imm)
    elif op == Opcode.S_WAIT_EXPCNT:
        want(w, EXPORTS, imm)
    elif op == Opcode.S_WAIT_SAMPLECNT:
        want(w, SAMPLES, imm)
    elif op == Opcode.S_WAIT_BVHCNT:
        want(w, RAYS, imm)
    elif op == Opcode.S_WAIT_KMCNT:
        want(w, SCALARS, imm)
    elif op == Opcode.P_ASYNC_WAIT:
        imm = min(imm, <uint32_t>(OLDEST_MARK - NEWEST_MARK))
        wait_for(w, 1 << LOADS, Span(NEWEST_MARK + imm, OLDEST_MARK + 1))
    elif op == Opcode.P_ASYNC_MARK:
        push_mark(w)
    else:
        return False
    return True


cdef void push_mark(Waits* w) noexcept nogil:
    cdef uint32_t mark
    for mark in reversed(range(NEWEST_MARK, OLDEST_MARK + 1)):
        if w.awaited[mark - 1]:
            give_ticket(w, LOADS, mark, w.tickets.given[<int>LOADS][mark - 1])
        elif mark != OLDEST_MARK:
            w.awaited[mark] = 0


# Waiting

cdef inline uint32_t settle(Waits* w, uint32_t counter) noexcept nogil:
    """Applies the wanted count. Returns it, or NO_WAIT if it cannot wait for anything."""
    cdef uint32_t count = w.wanted[counter]
    w.wanted[counter] = NO_WAIT
    if count == NO_WAIT or not w.in_flight >> counter & 1:
        return NO_WAIT
    if count == 0:
        w.retired[counter] = w.issued[counter]
        w.in_flight &= ~w.kinds[counter]
    elif is_ordered(w, counter):
        w.retired[counter] = max(w.retired[counter], w.issued[counter] - count)
    return count


cdef void add_wait(Waits* w, Insts* out, uint32_t op, uint32_t count) noexcept nogil:
    if count != NO_WAIT:
        add_bare(w.arena, out, op, count)


cdef void spell_waits(Waits* w, uint32_t* counts, Insts* out) noexcept nogil:
    cdef uint32_t partner = LOADS if counts[LOADS] != NO_WAIT else STORES
    if not w.is_split:
        if counts[LOADS] & counts[LDS] & counts[EXPORTS] != NO_WAIT:
            imm = wait_immediate(w.tables.target, counts[LOADS], counts[EXPORTS], counts[LDS])
            add_bare(w.arena, out, Opcode.S_WAITCNT, imm)
        if counts[STORES] != NO_WAIT:
            add_bare(w.arena, out, Opcode.S_WAITCNT_VSCNT, counts[STORES]).src[0] = NULL_REG
        return
    if counts[LDS] != NO_WAIT and counts[partner] != NO_WAIT:
        both = Opcode.S_WAIT_LOADCNT_DSCNT if partner == LOADS else Opcode.S_WAIT_STORECNT_DSCNT
        add_wait(w, out, both, counts[partner] << 8 | counts[LDS])
        counts[LDS] = counts[partner] = NO_WAIT
    add_wait(w, out, Opcode.S_WAIT_LOADCNT, counts[LOADS])
    add_wait(w, out, Opcode.S_WAIT_DSCNT, counts[LDS])
    add_wait(w, out, Opcode.S_WAIT_EXPCNT, counts[EXPORTS])
    add_wait(w, out, Opcode.S_WAIT_STORECNT, counts[STORES])
    add_wait(w, out, Opcode.S_WAIT_SAMPLECNT, counts[SAMPLES])
    add_wait(w, out, Opcode.S_WAIT_KMCNT, counts[SCALARS])
    add_wait(w, out, Opcode.S_WAIT_BVHCNT, counts[RAYS])


cdef void emit_waits(Waits* w, Insts* out) noexcept nogil:
    cdef uint32_t counts[COUNTERS]
    cdef uint32_t counter
    for counter in range(COUNTERS):
        counts[counter] = settle(w, counter)
    w.owes_wait = False
    spell_waits(w, counts, out)


# Counting

cdef inline void give_ticket(
    Waits* w, uint32_t counter, uint32_t reg, uint32_t ticket
) noexcept nogil:
    if not w.awaited[reg] >> counter & 1:
        w.touched.push(w.arena, Pending(reg, counter, 0))
    w.awaited[reg] |= 1 << counter
    w.tickets.given[counter][reg] = ticket


cdef inline void reserve(Waits* w, uint32_t counter, Span span) noexcept nogil:
    """For the latest operation."""
    cdef uint32_t reg
    for reg in range(span.first, span.end):
        give_ticket(w, counter, reg, w.issued[counter])


cdef void issue(Waits* w, uint32_t counter, uint32_t kind, Span result) noexcept nogil:
    w.issued[counter] += 1
    w.in_flight |= 1 << counter | kind
    reserve(w, counter, result)


cdef void issue_export(Waits* w, uint32_t kind, const View* view) noexcept nogil:
    cdef uint32_t i
    issue(w, EXPORTS, kind, Span(0, 0))
    for i in range(view.use_count):
        if not view.info.uses[i].fixed:
            reserve(w, EXPORTS, view.uses[i])


cdef inline uint32_t export_kind(uint32_t target) noexcept nogil:
    if target >= FIRST_PARAMETER:
        return PARAMETER_EXPORT
    return POSITION_EXPORT if FIRST_POSITION <= target <= LAST_POSITION else COLOR_EXPORT


cdef inline bint stores_registers(const View* view) noexcept nogil:
    return view.info.traits & (Trait.WRITES_MEMORY | Trait.LOADS_TO_LDS) == Trait.WRITES_MEMORY


cdef void count_vector_memory(Waits* w, const View* view) noexcept nogil:
    cdef uint32_t op = view.inst.op
    cdef Span result = view.defs[0]
    if view.inst.mods.flags & ASYNC_COPY:
        result = Span(LATEST_COPY, LATEST_COPY + 1)
    elif view.info.traits & Trait.LOADS_TO_LDS:
        result, w.has_loaded_into_lds = lds_contents(view.inst.alias_class), True
    if view.use_count == 0:  # a cache operation may be worth waiting for, but times nothing
        if op == Opcode.BUFFER_WBL2 or op == Opcode.GLOBAL_INV:
            w.in_flight |= 1 << LOADS
        elif op == Opcode.GLOBAL_WB or op == Opcode.GLOBAL_WBINV:
            w.in_flight |= 1 << STORES
    elif view.info.image & IMAGE_RAY and w.is_split:
        issue(w, RAYS, 0, result)
    elif uses_sampler(view):
        issue(w, w.sample_counter, SAMPLE, result)
    else:
        issue(w, w.store_counter if result.first == result.end else <uint32_t>LOADS, 0, result)
    if has(w.tables.target, Feature.LATE_STORE_DATA) and stores_registers(view):
        issue(w, EXPORTS, STORE_DATA, view.uses[view.info.use_count - 1])
    if view.format == Format.FLAT_MEMORY:
        is_unordered = has(w.tables.target, Feature.UNORDERED_FLAT)
        issue(w, LDS, FLAT_ON_LOADS | FLAT_ON_LDS if is_unordered else 0, result)


cdef void count_data_share(Waits* w, const View* view) noexcept nogil:
    issue(w, LDS, GDS_ACCESS if view.inst.mods.flags & GDS else 0, view.defs[0])
    if view.inst.mods.flags & GDS:
        issue_export(w, GDS_DATA, view)
        if Opcode.DS_GWS_INIT <= view.inst.op <= Opcode.DS_GWS_SEMA_RELEASE_ALL:
            want_zero(w, COUNTERS)  # The hardware needs the wait to be the next instruction.
    elif traverses_stack(view.inst.op):
        reserve(w, LDS, view.uses[0])


cdef void count_operation(Waits* w, const View* view) noexcept nogil:
    cdef uint32_t op = view.inst.op, counter
    if view.format == Format.SMEM or is_message(op) or op in (
        Opcode.S_SENDMSG_RTN_B32, Opcode.S_SENDMSG_RTN_B64, Opcode.S_BARRIER_SIGNAL_ISFIRST,
        Opcode.S_GET_BARRIER_STATE, Opcode.S_GET_BARRIER_STATE_M0, Opcode.S_BARRIER_LEAVE,
    ):
        issue(w, w.scalar_counter, SCALAR_LOAD, view.defs[0])
        if op == Opcode.S_BARRIER_SIGNAL_ISFIRST:  # its result is SCC, which has no ticket
            want(w, w.scalar_counter, 0)
    elif view.format == Format.DS:
        count_data_share(w, view)
    elif is_vmem(view.format):
        count_vector_memory(w, view)
    elif view.format == Format.EXP:
        issue_export(w, export_kind(export_target(view.inst)), view)
    elif view.format == Format.LDSDIR:
        issue(w, EXPORTS, PARAMETER_LOAD, view.defs[0])
    elif op == Opcode.S_SWAPPC_B64:
        for counter in range(STORES):
            w.retired[counter] = w.issued[counter]
        w.in_flight = stores_in_flight(w)


cdef inline uint32_t stores_in_flight(const Waits* w) noexcept nogil:
    """What code that we cannot see may leave behind."""
    return 1 << STORES if w.store_counter == STORES else 0


# The walk

cdef void enter(Waits* w, BlockState* state) noexcept nogil:
    cdef uint32_t counter
    for counter in range(COUNTERS):
        w.retired[counter] = w.issued[counter]
        w.issued[counter] += OLDEST + 1
    w.in_flight = state.in_flight
    for each in w.touched:
        w.awaited[each.reg] = 0
    w.touched.size = 0
    for each in state.pending:
        give_ticket(w, each.counter, each.reg, w.issued[each.counter] - each.age)


cdef void fill_channels(View* view) noexcept nogil:
    """A channel that is off is encoded as v0. Like LLVM, assume that the hardware reads it."""
    cdef uint32_t i
    for i in range(view.use_count):
        if view.uses[i].end == 0:
            view.uses[i] = Span(VGPR0, VGPR0 + 1)


cdef void add_with_waits(Waits* w, Inst** place, Insts* out, bint drains) noexcept nogil:
    cdef Inst* inst = place[0]
    cdef View view, partner
    look_at(&w.tables, inst, &view)
    if view.format == Format.EXP:
        fill_channels(&view)
    wait_for_operands(w, &view)
    if inst.form == Form.DUAL_X:
        look_at(&w.tables, place[1], &partner)
        wait_for_operands(w, &partner)
    if view.format == Format.VINTERP:
        inst.mods.wait = min(settle(w, EXPORTS), w.limits[EXPORTS])
    elif not is_valu(view.format):
        wait_for_effects(w, &view)
    if drains:
        want_zero(w, COUNTERS)
    if w.owes_wait:
        emit_waits(w, out)
    out.push(w.arena, inst)
    if not is_valu(view.format):
        count_operation(w, &view)


cdef inline bint only_computes(const Waits* w, const Inst* inst) noexcept nogil:
    """Then no counter counts it, and it waits for nothing but its operands."""
    cdef uint32_t format = w.tables.encodings[inst.op].format
    info = &w.tables.infos[inst.op]
    if w.in_flight & EXPORT_KINDS and alu_writes_exec(info, inst):
        return False
    cdef bint is_alu = is_valu(format) | is_salu(format)
    return is_alu & (format != Format.VINTERP) & (
        info.traits & (Trait.HAS_EFFECT | Trait.IS_BRANCH) == 0
    )


cdef inline bint goes_straight_on(const Waits* w, Inst** place) noexcept nogil:
    if w.owes_wait or not only_computes(w, place[0]) or may_wait(w, place[0]):
        return False
    return not may_wait(w, place[1]) if place[0].form == Form.DUAL_X else True


cdef void rewrite(Waits* w, CodeBlock* block, Insts* out, bint drains) noexcept nogil:
    cdef uint32_t i
    out.size = 0
    out.reserve(w.arena, block.insts.size + block.insts.size // 4 + 2)
    for i in range(block.insts.size):
        if goes_straight_on(w, &block.insts[i]):
            out.push(w.arena, block.insts[i])
        elif not absorb_wait(w, block.insts[i]):
            add_with_waits(w, &block.insts[i], out, drains and i + 1 == block.insts.size)
    if w.owes_wait:
        emit_waits(w, out)


cdef inline uint32_t age_of(const Waits* w, Pending each) noexcept nogil:
    """NO_WAIT once it has returned."""
    if not w.awaited[each.reg] >> each.counter & 1:
        return NO_WAIT
    cdef uint32_t ticket = w.tickets.given[each.counter][each.reg]
    if ticket <= w.retired[each.counter]:
        return NO_WAIT
    return min(w.issued[each.counter] - ticket, <uint32_t>OLDEST)


cdef void flow_into(Waits* w, BlockState* state) noexcept nogil:
    cdef uint32_t i
    cdef Pending* entry
    if w.in_flight & ~state.in_flight:
        state.in_flight |= w.in_flight
        state.is_settled = False
    for i in range(state.pending.size):
        entry = &state.pending[i]
        w.merged[entry.reg] |= 1 << entry.counter
        if age_of(w, entry[0]) < entry.age:
            entry.age = age_of(w, entry[0])
            state.is_settled = False
    for each in w.touched:
        if age_of(w, each) != NO_WAIT and not w.merged[each.reg] >> each.counter & 1:
            w.merged[each.reg] |= 1 << each.counter
            state.pending.push(w.arena, Pending(each.reg, each.counter, age_of(w, each)))
            state.is_settled = False
    for each in state.pending:
        w.merged[each.reg] = 0


cdef bint sweep(Waits* w, Routine* routine, BlockState* states, bint is_patient) noexcept nogil:
    """Rewrites the blocks whose entry has changed. Returns whether a loop needs another look."""
    cdef uint32_t b, taken, following
    cdef bint again = False
    for b in range(routine.blocks.size):
        if states[b].is_settled:
            continue
        states[b].is_settled = True
        taken, following = branch_target(&w.tables, &routine.blocks[b]), fallthrough(routine, b)
        enter(w, &states[b])
        rewrite(w, &routine.blocks[b], &states[b].rewritten, taken <= b and not is_patient)
        if b + 1 == routine.blocks.size and routine.kernel.shader.returns_values:
            want_zero(w, STORES)  # the next part of the shader knows nothing of this one
            emit_waits(w, &states[b].rewritten)
        if following != NO_BLOCK:
            flow_into(w, &states[following])
        if taken != NO_BLOCK:
            flow_into(w, &states[taken])
            again |= taken <= b and not states[taken].is_settled
    return again


cdef void wait_for_caller(Waits* w, CodeBlock* entry) noexcept nogil:
    cdef Insts* waits = w.arena.make[Insts]()
    cdef uint32_t counts[COUNTERS]
    memset(counts, 0, sizeof(counts))
    counts[STORES] = NO_WAIT
    spell_waits(w, counts, waits)
    while waits.size:
        prepend(w.arena, entry, waits.pop())


cdef void describe_counters(Waits* w) noexcept nogil:
    cdef WaitCounts limits = counter_limits(w.tables.target)
    cdef uint32_t counter
    w.is_split = has(w.tables.target, Feature.SPLIT_COUNTERS)
    w.sample_counter = SAMPLES if w.is_split else LOADS
    w.scalar_counter = SCALARS if w.is_split else LDS
    w.store_counter = STORES if has(w.tables.target, Feature.STORE_COUNTER) else LOADS
    for counter in range(COUNTERS):
        w.limits[counter], w.kinds[counter], w.wanted[counter] = OLDEST, 1 << counter, NO_WAIT
    w.limits[LDS], w.limits[EXPORTS] = limits.lgkmcnt, limits.expcnt
    w.limits[SCALARS], w.limits[RAYS] = LARGEST_KMCNT, LARGEST_BVHCNT
    w.limits[LOADS] = limits.vmcnt
    w.kinds[LOADS] |= FLAT_ON_LOADS
    w.kinds[LDS] |= FLAT_ON_LDS | GDS_ACCESS
    w.kinds[EXPORTS] |= EXPORT_KINDS | STORE_DATA
    w.kinds[w.sample_counter] |= SAMPLE
    w.kinds[w.scalar_counter] |= SCALAR_LOAD


cdef int insert_waits(Routine* routine) noexcept nogil:
    cdef Waits waits
    cdef Tickets tickets
    cdef Waits* w = &waits
    cdef BlockState* states = routine.arena.make[BlockState](routine.blocks.size)
    cdef uint32_t sweeps = 1, b
    cdef int changed = 0
    memset(w, 0, sizeof(Waits))
    w.arena, w.tables, w.tickets = routine.arena, tables_for(routine.target), &tickets
    describe_counters(w)
    if follows_other_code(routine):
        states[0].in_flight = stores_in_flight(w)
    while sweep(w, routine, states, sweeps <= PATIENT_SWEEPS):
        sweeps += 1
    for b in range(routine.blocks.size):
        changed += max(<int>(states[b].rewritten.size - routine.blocks[b].insts.size), 0)
        routine.blocks[b].insts = states[b].rewritten
    if follows_other_code(routine):
        wait_for_caller(w, &routine.blocks[0])
    return changed
