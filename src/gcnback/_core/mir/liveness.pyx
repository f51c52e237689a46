"""Liveness, one value at a time: walk back from each use until a definition stops the walk."""
from libc.string cimport memset

from gcnback._core.isa.opcode cimport OpInfo, op_info
from gcnback._core.mir.ir cimport Demand
from gcnback._core.support.arena cimport Arena

cdef enum EventKind:
    READ_ON_ENTRY, READ_ON_EXIT, REDEFINED

# Something that a block does with a value and that other blocks must know of.
cdef struct Event:
    Event* next
    MBlock* block
    EventKind kind

cdef struct Trace:
    Event* events
    MBlock* home  # of the first definition
    MBlock* last_seen

# The latest value for which each was true of a block.
cdef struct Marks:
    Value* defines
    Value* enters
    Value* leaves

cdef struct Walk:
    Arena* arena
    Marks* marks
    Vec[MBlock*] entered  # their predecessors are still to visit


cdef int find_liveness(Function* function) except -1 nogil:
    if function.blocks.size > 1:
        find_sets(function)
    return find_demand(function)


cdef int find_demand(Function* function) except -1 nogil:
    cdef uint32_t* live_in_block = function.arena.make[uint32_t](function.values.size)
    cdef uint32_t bank
    memset(&function.demand, 0, sizeof(Demand))
    for block in function.blocks:
        scan_block(function.target, block, live_in_block)
        for bank in range(Bank.SCC_BIT):
            raise_to(&function.demand, bank, block.demand.dwords[bank])
    return 0


cdef void find_sets(Function* function) noexcept nogil:
    cdef Trace* traces = function.arena.make[Trace](function.values.size)
    cdef Walk walk
    cdef uint32_t i
    memset(&walk, 0, sizeof(Walk))
    walk.arena = function.arena
    walk.marks = function.arena.make[Marks](function.blocks.size)
    for block in function.blocks:
        block.live_in.size = block.live_out.size = 0
        trace_block(function.arena, block, traces)
    for i in range(function.values.size):
        if traces[i].events != NULL:
            spread(&walk, function.values[i], &traces[i])


cdef inline void record(Arena* arena, Trace* trace, MBlock* block, EventKind kind) noexcept nogil:
    cdef Event* event = arena.make[Event]()
    event.next = trace.events
    event.block = block
    event.kind = kind
    trace.events = event


cdef void trace_block(Arena* arena, MBlock* block, Trace* traces) noexcept nogil:
    cdef uint32_t i
    for instr in block.instrs:
        for i in range(instr.use_count):
            if instr.uses[i].kind != OperandKind.VALUE:
                continue
            value = instr.uses[i].value
            trace = &traces[value.id]
            if is_phi(instr):
                record(arena, trace, preds_for(block, value.bank).items[i], READ_ON_EXIT)
            elif trace.last_seen != block:
                trace.last_seen = block
                record(arena, trace, block, READ_ON_ENTRY)
        for i in range(instr.def_count):
            if instr.defs[i].kind == OperandKind.VALUE:
                trace = &traces[instr.defs[i].value.id]
                trace.last_seen = block
                if trace.home == NULL:
                    trace.home = block
                else:
                    record(arena, trace, block, REDEFINED)


cdef void spread(Walk* walk, Value* value, Trace* trace) noexcept nogil:
    if trace.home != NULL:
        walk.marks[trace.home.index].defines = value
    event = trace.events
    while event != NULL:
        if event.kind == REDEFINED:
            walk.marks[event.block.index].defines = value
        event = event.next
    event = trace.events
    while event != NULL:
        if event.kind == READ_ON_ENTRY:
            mark_live_in(walk, event.block, value)
        elif event.kind == READ_ON_EXIT:
            mark_live_out(walk, event.block, value)
        event = event.next
    while walk.entered.size:
        for pred in preds_for(walk.entered.pop(), value.bank)[0]:
            mark_live_out(walk, pred, value)


cdef inline void mark_live_in(Walk* walk, MBlock* block, Value* value) noexcept nogil:
    if walk.marks[block.index].enters != value:
        walk.marks[block.index].enters = value
        block.live_in.push(walk.arena, value)
        walk.entered.push(walk.arena, block)


cdef inline void mark_live_out(Walk* walk, MBlock* block, Value* value) noexcept nogil:
    marks = &walk.marks[block.index]
    if marks.leaves != value:
        marks.leaves = value
        block.live_out.push(walk.arena, value)
        if marks.defines != value:
            mark_live_in(walk, block, value)


cdef inline void raise_to(Demand* demand, uint32_t bank, uint32_t dwords) noexcept nogil:
    if dwords > demand.dwords[bank]:
        demand.dwords[bank] = dwords


cdef void scan_block(const Target* target, MBlock* block, uint32_t* live_in_block) noexcept nogil:
    """Backwards, for last uses and demand. A value is live if its entry holds this block's mark."""
    cdef const OpInfo* infos = op_info(Opcode.NO_OPCODE)
    cdef uint32_t mark = block.index + 1, i
    cdef Demand now
    cdef Operand* operand
    memset(&now, 0, sizeof(Demand))
    for value in block.live_out:
        live_in_block[value.id] = mark
        now.dwords[value.bank] += footprint(target, value)
    block.demand = now
    instr = block.instrs.last
    while instr != NULL and not is_at_entry(instr):
        for i in range(instr.def_count):
            make_live(target, block, &now, &instr.defs[i], live_in_block)
        for i in range(instr.def_count):
            if instr.defs[i].kind == OperandKind.VALUE:
                value = instr.defs[i].value
                live_in_block[value.id] = 0
                now.dwords[value.bank] -= footprint(target, value)
        for i in range(instr.use_count, 0, -1):
            make_live(target, block, &now, &instr.uses[i - 1], live_in_block)
        if is_written_early(instr, infos[instr.op].traits):
            count_early_results(target, instr, now)
        instr = instr.prev
    while instr != NULL:
        if instr.def_count:
            make_live(target, block, &now, &instr.defs[0], live_in_block)
        for i in range(instr.use_count):
            operand = &instr.uses[i]
            if operand.kind == OperandKind.VALUE:
                operand.is_last = live_in_block[operand.value.id] != mark
        instr = instr.prev


cdef void count_early_results(const Target* target, const Instr* instr, Demand now) noexcept nogil:
    cdef uint32_t i
    for i in range(early_results(instr)):
        value = instr.defs[i].value
        now.dwords[value.bank] += footprint(target, value)
        raise_to(&instr.block.demand, value.bank, now.dwords[value.bank])


cdef inline void make_live(
    const Target* target, MBlock* block, Demand* now, Operand* operand, uint32_t* live_in_block
) noexcept nogil:
    if operand.kind != OperandKind.VALUE:
        return
    value = operand.value
    operand.is_last = live_in_block[value.id] != block.index + 1
    if operand.is_last:
        live_in_block[value.id] = block.index + 1
        now.dwords[value.bank] += footprint(target, value)
        raise_to(&block.demand, value.bank, now.dwords[value.bank])
