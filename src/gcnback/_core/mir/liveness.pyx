"""Liveness analysis: which values are live at each block's ends, and the register demand.

The algorithm is path exploration (Brandner and others, "Computing Liveness Sets for SSA-Form
Programs"): walk back from each use until a definition stops the walk. Here 64 values walk at once,
as the bits of a word, and a value that never leaves its block takes no part. Each value follows the
edges of its own CFG. A value may have several definitions, as it does after spilling.

A backward scan of each block then marks the last uses and counts the demand.
"""
from cython cimport unlikely
from libc.stdint cimport uint64_t
from libc.string cimport memset

from gcnback._core.mir.ir cimport Demand
from gcnback._core.support.arena cimport Arena
from gcnback._core.support.bits cimport count_ones, trailing_zeros
from gcnback._core.target.isa.opcode cimport OpInfo, op_info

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

# Each field has a bit for each value of the batch.
cdef struct Marks:
    uint64_t defines
    uint64_t enters
    uint64_t leaves
    uint64_t untold  # those of `enters` that the predecessors have not been told of

cdef struct Batch:
    Function* function
    Marks* marks  # by block
    Value* values[64]
    uint32_t count
    uint64_t per_lane
    uint32_t first  # the blocks that have marks
    uint32_t end
    uint32_t swept  # the sweep has passed the blocks from here on
    uint32_t untold_end  # none of those has untold bits from here on

cdef struct Scan:
    const Target* target
    uint32_t* marks  # a value is live if its entry holds the block's mark
    uint32_t mark
    Demand* now
    Demand* peak


cdef void find_liveness(Function* function) noexcept nogil:
    if function.blocks.size > 1:
        find_sets(function)
    find_demand(function)


cdef void find_demand(Function* function) noexcept nogil:
    for block in function.blocks:
        block.is_scanned = False
    refresh_demand(function)


cdef void refresh_demand(Function* function) noexcept nogil:
    cdef uint32_t* marks = function.arena.make[uint32_t](function.values.size)
    cdef uint32_t bank
    memset(&function.demand, 0, sizeof(Demand))
    for block in function.blocks:
        if not block.is_scanned:
            scan_block(function.target, block, marks)
        for bank in range(Bank.SCC_BIT):
            raise_to(&function.demand, bank, block.demand.dwords[bank])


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


cdef void record(Arena* arena, Trace* trace, MBlock* block, EventKind kind) noexcept nogil:
    cdef Event* event = arena.make[Event]()
    event.next = trace.events
    event.block = block
    event.kind = kind
    trace.events = event


cdef void trace_block(Arena* arena, MBlock* block, Trace* traces) noexcept nogil:
    cdef uint32_t i
    for instr in block.instrs:
        if unlikely(is_phi(instr)):
            trace_phi_operands(arena, instr, traces)
        else:
            trace_uses(arena, instr, traces)
        for i in range(instr.def_count):
            if instr.defs[i].kind == OperandKind.VALUE:
                trace = &traces[instr.defs[i].value.id]
                trace.last_seen = block
                if trace.home == NULL:
                    trace.home = block
                else:
                    record(arena, trace, block, REDEFINED)


cdef inline void trace_uses(Arena* arena, const Instr* instr, Trace* traces) noexcept nogil:
    cdef const Operand* use = instr.uses
    cdef const Operand* end = use + instr.use_count
    block = instr.block
    while use != end:
        if use.kind == OperandKind.VALUE and traces[use.value.id].last_seen != block:
            traces[use.value.id].last_seen = block
            record(arena, &traces[use.value.id], block, READ_ON_ENTRY)
        use += 1


cdef void trace_phi_operands(Arena* arena, const Instr* phi, Trace* traces) noexcept nogil:
    cdef uint32_t i
    for i in range(phi.use_count):
        if phi.uses[i].kind == OperandKind.VALUE:
            value = phi.uses[i].value
            pred = preds_for(phi.block, value.bank).items[i]
            record(arena, &traces[value.id], pred, READ_ON_EXIT)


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
    """Makes one sweep backwards. What goes round a loop is left for the next."""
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


# Demand

cdef inline void raise_to(Demand* demand, uint32_t bank, uint32_t dwords) noexcept nogil:
    demand.dwords[bank] = max(demand.dwords[bank], dwords)


cdef void scan_block(const Target* target, MBlock* block, uint32_t* marks) noexcept nogil:
    """Walks backwards, to find last uses and demand."""
    cdef const OpInfo* infos = op_info(Opcode.NO_OPCODE)
    cdef Demand now, peak
    cdef Scan scan = Scan(target, marks, block.index + 1, &now, &peak)
    cdef Operand* operand
    memset(&now, 0, sizeof(Demand))
    for value in block.live_out:
        marks[value.id] = scan.mark
        now.dwords[value.bank] += footprint(target, value)
    peak = now
    instr = block.instrs.last
    while instr != NULL and not is_at_entry(instr):
        instr.live_after[0], instr.live_after[1] = now.dwords[0], now.dwords[1]
        pass_results(&scan, instr)
        operand, first = instr.uses + instr.use_count, instr.uses
        while operand != first:
            operand -= 1
            make_live(&scan, operand)
        if unlikely(is_written_early(instr, infos[instr.op].traits)):
            count_early_results(target, instr, now, &peak)
        instr = instr.prev
    while instr != NULL:
        pass_entry(&scan, instr)
        instr = instr.prev
    block.demand, block.is_scanned = peak, True


cdef inline void make_live(const Scan* scan, Operand* operand) noexcept nogil:
    """Whether it is live already is too hard to predict for a branch."""
    if operand.kind != OperandKind.VALUE:
        return
    value = operand.value
    cdef uint32_t bank = value.bank, is_new = scan.marks[value.id] != scan.mark
    cdef uint32_t dwords = scan.now.dwords[bank] + is_new * footprint(scan.target, value)
    scan.marks[value.id] = scan.mark
    scan.now.dwords[bank] = dwords
    raise_to(scan.peak, bank, dwords)
    operand.is_last = is_new


cdef inline void pass_results(const Scan* scan, Instr* instr) noexcept nogil:
    """Results that nothing reads need registers too, all at once."""
    cdef uint32_t i
    if instr.def_count == 1:
        make_live(scan, instr.defs)
        make_dead(scan, instr.defs)
        return
    for i in range(instr.def_count):
        make_live(scan, &instr.defs[i])
    for i in range(instr.def_count):
        make_dead(scan, &instr.defs[i])


cdef inline void make_dead(const Scan* scan, const Operand* result) noexcept nogil:
    if result.kind == OperandKind.VALUE:
        scan.marks[result.value.id] = 0
        scan.now.dwords[result.value.bank] -= footprint(scan.target, result.value)


cdef inline void pass_entry(const Scan* scan, Instr* instr) noexcept nogil:
    cdef uint32_t i
    if instr.def_count:
        make_live(scan, instr.defs)
    for i in range(instr.use_count):
        use = &instr.uses[i]
        if use.kind == OperandKind.VALUE:
            use.is_last = scan.marks[use.value.id] != scan.mark


cdef void count_early_results(
    const Target* target, const Instr* instr, Demand now, Demand* peak
) noexcept nogil:
    cdef uint32_t i
    for i in range(early_results(instr)):
        value = instr.defs[i].value
        now.dwords[value.bank] += footprint(target, value)
        raise_to(peak, value.bank, now.dwords[value.bank])
