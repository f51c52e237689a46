from libc.stdint cimport int32_t, uint64_t

from gcnback._core.mir.ir cimport Bank, MBlock, OperandKind, Value
from gcnback._core.mir.liveness cimport is_at_entry, is_phi, preds_for
from gcnback._core.support.arena cimport Vec

ctypedef Value* ValuePointer

cdef enum:
    FEW_BLOCKS = 128
    FEW_ENTRIES = 1 << 22  # sets of this size cost little, however small the function
    DEEP_NEST = 32  # but in so many loops a remote value is seldom used, and belongs in memory
    MOST_ENTRIES = 24  # in the sets, for each instruction
    MOST_BLOCKS = 16  # that a value lives through, for each of its uses

cdef struct Loop:
    uint32_t first
    uint32_t last


cdef Range* find_remote_values(Function* function) noexcept nogil:
    if function.blocks.size <= FEW_BLOCKS:
        return NULL
    cdef Range* ranges = find_ranges(function)
    cdef uint64_t entries = 0, instrs = 0, depth = 0
    for block in function.blocks:
        instrs, depth = instrs + block.instrs.size, max(depth, block.loop_depth)
    for value in function.values:
        entries += ranges[value.id].last - ranges[value.id].first
    if entries <= (FEW_ENTRIES if depth < DEEP_NEST else 0) + MOST_ENTRIES * instrs:
        return NULL
    cdef uint32_t remote = mark_remote(function, ranges, Bank.SGPR, function.sgpr_limit)
    remote += mark_remote(function, ranges, Bank.VGPR, function.vgpr_limit)
    return ranges if remote else NULL


cdef Range* find_ranges(Function* function) noexcept nogil:
    cdef Range* ranges = function.arena.make[Range](function.values.size)
    cdef Vec[Value*]* for_phis = function.arena.make[Vec[ValuePointer]](function.blocks.size)
    cdef Vec[Loop] loops  # round the block, outermost first
    cdef uint32_t i
    loops.size = loops.capacity = 0
    for block in function.blocks:
        list_phi_operands(function, block, for_phis)
    for block in function.blocks:
        enter_block(function, block, &loops)
        for value in for_phis[block.index]:
            note_use(&ranges[value.id], value, block, &loops)
        for instr in block.instrs:
            for i in range(0 if is_phi(instr) else instr.use_count):
                if instr.uses[i].kind == OperandKind.VALUE:
                    note_use(&ranges[instr.uses[i].value.id], instr.uses[i].value, block, &loops)
    return ranges


cdef void list_phi_operands(Function* function, MBlock* block, Vec[Value*]* lists) noexcept nogil:
    """Each under the predecessor that it comes from."""
    cdef uint32_t i
    phi = block.instrs.first
    while is_at_entry(phi):
        for i in range(phi.use_count):
            if phi.uses[i].kind == OperandKind.VALUE:
                value = phi.uses[i].value
                lists[preds_for(block, value.bank).items[i].index].push(function.arena, value)
        phi = phi.next


cdef void enter_block(Function* function, MBlock* block, Vec[Loop]* loops) noexcept nogil:
    cdef uint32_t last = 0
    while loops.size and loops.back().last < block.index:
        loops.pop()
    for pred in block.linear_preds:
        last = max(last, pred.index)
    for pred in block.logical_preds:
        last = max(last, pred.index)
    if block.index and last >= block.index:
        loops.push(function.arena, Loop(block.index, last))


cdef void note_use(
    Range* span, const Value* value, const MBlock* block, const Vec[Loop]* loops
) noexcept nogil:
    """The value lasts through every loop that holds the use but not the definition."""
    cdef uint32_t low = 0, high = loops.size, middle
    span.first = value.definition.block.index
    while low < high:
        middle = (low + high) // 2
        if loops.items[middle].first <= span.first:
            low = middle + 1
        else:
            high = middle
    span.last = max(span.last, loops.items[low].last if low < loops.size else block.index)
    span.uses += 1


cdef uint32_t mark_remote(
    Function* function, Range* ranges, Bank bank, int32_t limit
) noexcept nogil:
    cdef int32_t* changes = function.arena.make[int32_t](function.blocks.size)
    cdef uint32_t* crowded_before = function.arena.make[uint32_t](function.blocks.size + 1)
    cdef int32_t demand = 0
    cdef uint32_t count = 0, i
    for value in function.values:
        if value.bank == bank:
            changes[ranges[value.id].first] += value.size
            changes[ranges[value.id].last] -= value.size
    for i in range(function.blocks.size):
        demand += changes[i]
        crowded_before[i + 1] = crowded_before[i] + (demand > limit)
    for value in function.values:
        span = &ranges[value.id]
        if value.bank == bank and crowded_before[span.last] > crowded_before[span.first]:
            span.is_remote = span.last - span.first > MOST_BLOCKS * span.uses
            count += span.is_remote
    return count
