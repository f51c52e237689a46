"""Makes each instruction wait for the memory results that it needs.

Memory operations take a ticket from their counter, and a register remembers the ticket of the one
that will write it. Tickets only grow, so entering a block clears nothing. Between blocks only the
pending registers travel, each with its age: how many later operations there are on every path.
"""
from libc.stdint cimport uint8_t, uint16_t, uint32_t
from libc.string cimport memmove

from gcnback._core.emit.editing cimport (
    NO_BLOCK, REGISTER_CODES, Span, Tables, View, bare_inst, branch_target, fallthrough, look_at,
    tables_for
)
from gcnback._core.emit.program cimport CodeBlock
from gcnback._core.isa.counters cimport (
    NO_WAIT, WaitCounts, counter_limits, wait_counts, wait_immediate
)
from gcnback._core.isa.inst cimport NULL_REG, Form, Inst
from gcnback._core.isa.opcode cimport Format, Opcode, Trait, is_vmem
from gcnback._core.isa.target cimport Feature, has
from gcnback._core.support.arena cimport Arena, Vec

cdef enum:
    VMCNT, LGKMCNT
    VSCNT  # it guards no register
    COUNTERS

cdef enum:
    OLDEST = 63  # no counter tells greater ages apart
    PATIENT_SWEEPS = 8  # after these, loops wait for everything before they go round

# What may be in flight. The first three bits say so of each counter.
cdef enum:
    SCALAR_LOAD = 8  # or a message: lgkmcnt is out of order
    FLAT_ON_VMCNT = 16  # before gfx10, either puts both counters out of order
    FLAT_ON_LGKMCNT = 32

cdef struct Pending:
    uint16_t reg
    uint8_t counter
    uint8_t age

cdef struct BlockState:
    Vec[Pending] pending  # on entry
    uint32_t in_flight
    bint is_settled
    Vec[Inst] rewritten

cdef struct Waits:
    Arena* arena
    Tables tables
    uint32_t limits[COUNTERS]
    uint32_t issued[COUNTERS]  # the latest ticket
    uint32_t retired[COUNTERS]  # this ticket and all before it have returned
    uint32_t entered[COUNTERS]  # tickets up to this one belong to other blocks
    uint32_t wanted[COUNTERS]  # the wait that is owed before the next instruction
    uint32_t in_flight
    Vec[Pending] touched  # every register that has had a ticket in this block
    uint32_t tickets[2][REGISTER_CODES]
    uint8_t is_merged[2][REGISTER_CODES]


cdef inline bint is_ordered(const Waits* w, uint32_t counter) noexcept nogil:
    if w.in_flight & (FLAT_ON_VMCNT | FLAT_ON_LGKMCNT):
        return False
    return not (counter == LGKMCNT and w.in_flight & SCALAR_LOAD)


cdef inline void want(Waits* w, uint32_t counter, uint32_t count) noexcept nogil:
    if count < w.limits[counter]:
        w.wanted[counter] = min(w.wanted[counter], count)


cdef inline void wait_for(Waits* w, uint32_t counter, Span span) noexcept nogil:
    cdef uint32_t latest = 0, reg
    for reg in range(span.first, span.end):
        latest = max(latest, w.tickets[counter][reg])
    if latest > w.retired[counter]:
        age = min(w.issued[counter] - latest, w.limits[counter] - 1)
        want(w, counter, age if is_ordered(w, counter) else 0)


cdef void wait_for_operands(Waits* w, const View* view) noexcept nogil:
    cdef uint32_t counter, i
    cdef bint is_plain_vmem = is_vmem(view.format) and view.format != Format.FLAT_MEMORY
    for counter in range(VSCNT):
        if not w.in_flight >> counter & 1:
            continue
        for i in range(view.info.use_count):
            wait_for(w, counter, view.uses[i])
        # Vector loads write their registers in order.
        if not (counter == VMCNT and is_plain_vmem):
            for i in range(view.info.def_count):
                wait_for(w, counter, view.defs[i])
    # A function waits on entry for its caller, and before it returns for itself.
    if view.inst.op == Opcode.S_SETPC_B64:
        want(w, VMCNT, 0)
        want(w, LGKMCNT, 0)
    # A load still in flight could refill the line after the invalidation.
    if view.inst.op == Opcode.BUFFER_GL0_INV or view.inst.op == Opcode.BUFFER_GL1_INV:
        want(w, VMCNT, 0)
    # A store could overtake a scalar load of the same address.
    if w.in_flight & SCALAR_LOAD and view.info.traits & Trait.WRITES_MEMORY:
        if is_vmem(view.format) and view.format != Format.SCRATCH_MEMORY:
            want(w, LGKMCNT, 0)


cdef inline uint32_t settle(Waits* w, uint32_t counter) noexcept nogil:
    """Applies the wanted count. Returns it, or NO_WAIT if it cannot wait for anything."""
    cdef uint32_t count = w.wanted[counter]
    w.wanted[counter] = NO_WAIT
    if count == NO_WAIT or not w.in_flight >> counter & 1:
        return NO_WAIT
    if count == 0:
        w.retired[counter] = w.issued[counter]
        w.in_flight &= ~(1U << counter)
        if counter != VSCNT:
            w.in_flight &= ~(FLAT_ON_VMCNT if counter == VMCNT else SCALAR_LOAD | FLAT_ON_LGKMCNT)
    elif is_ordered(w, counter):
        w.retired[counter] = max(w.retired[counter], w.issued[counter] - count)
    return count


cdef void emit_waits(Waits* w, Vec[Inst]* out) noexcept nogil:
    cdef uint32_t vmcnt = settle(w, VMCNT), lgkmcnt = settle(w, LGKMCNT), vscnt = settle(w, VSCNT)
    if vmcnt != NO_WAIT or lgkmcnt != NO_WAIT:
        imm = wait_immediate(w.tables.target, vmcnt, NO_WAIT, lgkmcnt)
        out.push(w.arena, bare_inst(Opcode.S_WAITCNT, imm))
    if vscnt != NO_WAIT:
        out.push(w.arena, bare_inst(Opcode.S_WAITCNT_VSCNT, vscnt))
        out.back().src[0] = NULL_REG


cdef inline void give_ticket(
    Waits* w, uint32_t counter, uint32_t reg, uint32_t ticket
) noexcept nogil:
    if w.tickets[counter][reg] <= w.entered[counter]:
        w.touched.push(w.arena, Pending(reg, counter, 0))
    w.tickets[counter][reg] = ticket


cdef void issue(Waits* w, uint32_t counter, Span result) noexcept nogil:
    cdef uint32_t reg
    w.issued[counter] += 1
    w.in_flight |= 1 << counter
    for reg in range(result.first, result.end):
        give_ticket(w, counter, reg, w.issued[counter])


cdef void count_operation(Waits* w, const View* view) noexcept nogil:
    cdef Span result = view.defs[0]
    cdef bint counts_stores = has(w.tables.target, Feature.STORE_COUNTER)
    if view.format == Format.SMEM or view.inst.op in (
        Opcode.S_SENDMSG, Opcode.S_SENDMSGHALT, Opcode.S_SENDMSG_RTN_B32, Opcode.S_SENDMSG_RTN_B64
    ):
        issue(w, LGKMCNT, result)
        w.in_flight |= SCALAR_LOAD
    elif view.format == Format.DS:
        issue(w, LGKMCNT, result)
    elif view.inst.op == Opcode.S_SWAPPC_B64:
        w.retired[VMCNT], w.retired[LGKMCNT] = w.issued[VMCNT], w.issued[LGKMCNT]
        w.in_flight = 1 << VSCNT
    elif view.inst.op == Opcode.BUFFER_WBL2:
        w.in_flight |= 1 << VMCNT  # worth waiting for, but nothing is timed by it
    elif view.info.traits & (Trait.READS_MEMORY | Trait.WRITES_MEMORY):
        issue(w, VSCNT if counts_stores and result.first == result.end else VMCNT, result)
        if view.format == Format.FLAT_MEMORY:
            issue(w, LGKMCNT, result)
            if not counts_stores:
                w.in_flight |= FLAT_ON_VMCNT | FLAT_ON_LGKMCNT


cdef bint absorb_wait(Waits* w, const Inst* inst) noexcept nogil:
    """Takes over a wait that is already in the code."""
    cdef WaitCounts counts
    if inst.op == Opcode.S_WAITCNT:
        counts = wait_counts(w.tables.target, inst.mods.imm)
        want(w, VMCNT, counts.vmcnt)
        want(w, LGKMCNT, counts.lgkmcnt)
        return True
    if inst.op == Opcode.S_WAITCNT_VSCNT and inst.src[0] == NULL_REG:
        want(w, VSCNT, inst.mods.imm)
        return True
    return False


cdef void enter(Waits* w, BlockState* state) noexcept nogil:
    cdef uint32_t counter
    for counter in range(COUNTERS):
        w.entered[counter] = w.retired[counter] = w.issued[counter]
        w.issued[counter] += OLDEST + 1
    w.in_flight = state.in_flight
    w.touched.size = 0
    for each in state.pending:
        give_ticket(w, each.counter, each.reg, w.issued[each.counter] - each.age)


cdef void rewrite(Waits* w, CodeBlock* block, Vec[Inst]* out, bint drains) noexcept nogil:
    cdef View view, partner
    cdef uint32_t i, counter
    out.size = 0
    out.reserve(w.arena, block.insts.size + block.insts.size // 8 + 2)
    for i in range(block.insts.size):
        inst = &block.insts[i]
        if absorb_wait(w, inst):
            continue
        look_at(&w.tables, inst, &view)
        wait_for_operands(w, &view)
        if inst.form == Form.DUAL_X:
            look_at(&w.tables, inst + 1, &partner)
            wait_for_operands(w, &partner)
        if drains and i + 1 == block.insts.size:
            for counter in range(COUNTERS):
                want(w, counter, 0)
        if w.wanted[VMCNT] & w.wanted[LGKMCNT] & w.wanted[VSCNT] != NO_WAIT:
            emit_waits(w, out)
        out.push(w.arena, inst[0])
        if not Format.VOP1 <= view.format <= Format.VOP3P:
            count_operation(w, &view)
    emit_waits(w, out)


cdef inline uint32_t age_of(const Waits* w, Pending each) noexcept nogil:
    """NO_WAIT once it has returned."""
    cdef uint32_t ticket = w.tickets[each.counter][each.reg]
    if ticket <= w.retired[each.counter]:
        return NO_WAIT
    return min(w.issued[each.counter] - ticket, <uint32_t>OLDEST)


cdef void flow_into(Waits* w, BlockState* state) noexcept nogil:
    cdef uint32_t known = state.pending.size, i
    cdef Pending* entry
    if w.in_flight & ~state.in_flight:
        state.in_flight |= w.in_flight
        state.is_settled = False
    for i in range(known):
        entry = &state.pending[i]
        w.is_merged[entry.counter][entry.reg] = True
        if age_of(w, entry[0]) < entry.age:
            entry.age = age_of(w, entry[0])
            state.is_settled = False
    for each in w.touched:
        if not w.is_merged[each.counter][each.reg] and age_of(w, each) != NO_WAIT:
            state.pending.push(w.arena, Pending(each.reg, each.counter, age_of(w, each)))
            state.is_settled = False
    for i in range(known):
        w.is_merged[state.pending[i].counter][state.pending[i].reg] = False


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
        if following != NO_BLOCK:
            flow_into(w, &states[following])
        if taken != NO_BLOCK:
            flow_into(w, &states[taken])
            again |= taken <= b and not states[taken].is_settled
    return again


cdef void wait_for_caller(Routine* routine) noexcept nogil:
    cdef Vec[Inst]* insts = &routine.blocks[0].insts
    insts.resize(routine.arena, insts.size + 1)
    memmove(insts.items + 1, insts.items, (insts.size - 1) * sizeof(Inst))
    insts.items[0] = bare_inst(Opcode.S_WAITCNT, wait_immediate(routine.target, 0, 0, 0))


cdef int insert_waits(Routine* routine) except -1 nogil:
    cdef Waits* w = routine.arena.make[Waits]()
    cdef BlockState* states = routine.arena.make[BlockState](routine.blocks.size)
    cdef WaitCounts limits = counter_limits(routine.target)
    cdef uint32_t sweeps = 1, b
    cdef int changed = 0
    w.arena, w.tables = routine.arena, tables_for(routine.target)
    w.limits[VMCNT], w.limits[LGKMCNT], w.limits[VSCNT] = limits.vmcnt, limits.lgkmcnt, OLDEST
    w.wanted[VMCNT] = w.wanted[LGKMCNT] = w.wanted[VSCNT] = NO_WAIT
    if routine.kernel.is_function:
        states[0].in_flight = 1 << VSCNT
    while sweep(w, routine, states, sweeps <= PATIENT_SWEEPS):
        sweeps += 1
    for b in range(routine.blocks.size):
        changed += max(<int>(states[b].rewritten.size - routine.blocks[b].insts.size), 0)
        routine.blocks[b].insts = states[b].rewritten
    if routine.kernel.is_function:
        wait_for_caller(routine)
    return changed
