"""Liveness, 64 values at a time: walk back from each use until a definition stops the walk."""
from libc.stdint cimport uint64_t
from libc.string cimport memset

from gcnback._core.isa.opcode cimport OpInfo, op_info
from gcnback._core.mir.ir cimport Demand
from gcnback._core.support.arena cimport Arena
from gcnback._core.support.bits cimport count_ones, trailing_zeros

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

# A bit for each value of the batch.
cdef struct Marks:
    uint64_t defines
    uint64_t enters
    uint64_t leaves
    uint64_t untold  # of `enters`: the predecessors do not know yet

cdef struct Batch:
    Function* function
    Marks* marks  # by block
    Value* values[64]
    uint32_t count
    uint64_t per_lane
    uint32_t first  # the blocks that have marks
    uint32_t end
    uint32_t swept  # the sweep has passed the blocks from here on
    uint32_t untold_end  # of those


cdef int find_liveness(Function* function) except -1 nogil:
    if function.blocks.size > 1:
        find_sets(function)
    return find_demand(function)


cdef int find_demand(Function* function) except -1 nogil:
    for block in function.blocks:
        block.is_scanned = False
    return refresh_demand(function)


cdef int refresh_demand(Function* function) except -1 nogil:
    cdef uint32_t* live_in_block = function.arena.make[uint32_t](function.values.size)
    cdef uint32_t bank
    memset(&function.demand, 0, sizeof(Demand))
    for block in function.blocks:
        if not block.is_scanned:
            scan_block(function.target, block, live_in_block)
        for bank in range(Bank.SCC_BIT):
            raise_to(&function.demand, bank, block.demand.dwords[bank])
    return 0


cdef void find_sets(Function* function) noexcept nogil:
    cdef Trace* traces = function.arena.make[Trace](function.values.size)
    cdef Batch* batch = function.arena.make[Batch]()
    cdef uint32_t i
    batch.function, batch.first = function, function.blocks.size
    batch.marks = function.arena.make[Marks](function.blocks.size)
    for block in function.blocks:
        block.live_in.size = block.live_out.size = 0
        trace_block(function.arena, block, traces)
    for i in range(function.values.size):
        if traces[i].events != NULL:
            add_to_batch(batch, function.values[i], &traces[i])
            if batch.count == 64:
                finish_batch(batch)
    finish_batch(batch)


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


cdef inline Marks* marks_of(Batch* batch, const MBlock* block) noexcept nogil:
    batch.first, batch.end = min(batch.first, block.index), max(batch.end, block.index + 1)
    return &batch.marks[block.index]


cdef void add_to_batch(Batch* batch, Value* value, Trace* trace) noexcept nogil:
    cdef uint64_t bit = 1ULL << batch.count
    batch.values[batch.count] = value
    batch.count += 1
    if is_per_lane(value.bank):
        batch.per_lane |= bit
    if trace.home != NULL:
        marks_of(batch, trace.home).defines |= bit
    event = trace.events
    while event != NULL:
        if event.kind == REDEFINED:
            marks_of(batch, event.block).defines |= bit
        event = event.next
    event = trace.events
    while event != NULL:
        if event.kind == READ_ON_ENTRY:
            mark_live_in(batch, event.block, bit)
        elif event.kind == READ_ON_EXIT:
            mark_live_out(batch, event.block, bit)
        event = event.next


cdef inline void mark_live_in(Batch* batch, const MBlock* block, uint64_t bits) noexcept nogil:
    marks = marks_of(batch, block)
    if bits & ~marks.enters:
        marks.untold |= bits & ~marks.enters
        marks.enters |= bits
        if block.index >= batch.swept:
            batch.untold_end = max(batch.untold_end, block.index + 1)


cdef inline void mark_live_out(Batch* batch, const MBlock* block, uint64_t bits) noexcept nogil:
    marks = &batch.marks[block.index]
    marks.leaves |= bits
    mark_live_in(batch, block, bits & ~marks.defines)


cdef void spread(Batch* batch) noexcept nogil:
    """One sweep backwards. What goes round a loop is left for the next."""
    cdef uint32_t index = batch.untold_end
    cdef uint64_t bits
    batch.untold_end = 0
    while index > batch.first:
        index -= 1
        batch.swept = index
        block, marks = batch.function.blocks[index], &batch.marks[index]
        bits, marks.untold = marks.untold, 0
        if bits & batch.per_lane:
            for pred in block.logical_preds:
                mark_live_out(batch, pred, bits & batch.per_lane)
        if bits & ~batch.per_lane:
            for pred in block.linear_preds:
                mark_live_out(batch, pred, bits & ~batch.per_lane)


cdef inline void list_values(Batch* batch, Vec[Value*]* values, uint64_t bits) noexcept nogil:
    cdef uint32_t size = values.size + count_ones(bits)
    values.reserve(batch.function.arena, size)
    cdef Value** item = values.items + values.size
    values.size = size
    while bits:
        item[0] = batch.values[trailing_zeros(bits)]
        item, bits = item + 1, bits & bits - 1


cdef void finish_batch(Batch* batch) noexcept nogil:
    cdef uint32_t i
    while batch.untold_end:
        spread(batch)
    for i in range(batch.first, batch.end):
        list_values(batch, &batch.function.blocks[i].live_in, batch.marks[i].enters)
        list_values(batch, &batch.function.blocks[i].live_out, batch.marks[i].leaves)
        batch.marks[i] = Marks(0, 0, 0, 0)
    batch.count = batch.per_lane = batch.end = batch.swept = 0
    batch.first = batch.function.blocks.size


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
    block.demand, block.is_scanned = now, True
    instr = block.instrs.last
    while instr != NULL and not is_at_entry(instr):
        instr.live_after[0], instr.live_after[1] = now.dwords[0], now.dwords[1]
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
