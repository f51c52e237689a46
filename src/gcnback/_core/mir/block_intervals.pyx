"""Live intervals at the grain of blocks, as linear scan has them (Poletto and Sarkar, 1999).

Exact live sets take blocks times values, which is quadratic in a deep nest of branches. An interval
runs from a value's definition to its last use, or to the end of the outermost loop that holds
that use but not the definition. Their lengths bound the size of the sets before any is built.

It requires SSA form and the linear CFG, and changes nothing.
"""
from libc.stdint cimport int32_t, uint64_t

from gcnback._core.mir.cfg cimport MLoop, find_linear_loops
from gcnback._core.mir.ir cimport Bank, MBlock, OperandKind, Value
from gcnback._core.mir.liveness cimport is_at_entry, is_phi, preds_for
from gcnback._core.support.arena cimport Vec

ctypedef Value* ValuePointer

cdef enum:
    FEW_BLOCKS = 128
    FEW_ENTRIES = 1 << 22  # sets of this size cost little, however small the function
    DEEP_NEST = 32  # but in so many loops a long interval is seldom used, and belongs in memory
    MOST_ENTRIES = 24  # in the sets, for each instruction
    MOST_BLOCKS = 16  # that a value lives through, for each of its uses


cdef BlockInterval* find_long_intervals(Function* function) noexcept nogil:
    if function.blocks.size <= FEW_BLOCKS:
        return NULL
    cdef BlockInterval* intervals = find_intervals(function)
    cdef uint64_t entries = 0, instrs = 0, depth = 0
    for block in function.blocks:
        instrs, depth = instrs + block.instrs.size, max(depth, block.loop_depth)
    for value in function.values:
        entries += intervals[value.id].last - intervals[value.id].first
    if entries <= (FEW_ENTRIES if depth < DEEP_NEST else 0) + MOST_ENTRIES * instrs:
        return NULL
    cdef uint32_t count = mark_long(function, intervals, Bank.SGPR, function.sgpr_limit)
    count += mark_long(function, intervals, Bank.VGPR, function.vgpr_limit)
    return intervals if count else NULL


cdef BlockInterval* find_intervals(Function* function) noexcept nogil:
    cdef BlockInterval* intervals = function.arena.make[BlockInterval](function.values.size)
    cdef Vec[Value*]* for_phis = function.arena.make[Vec[ValuePointer]](function.blocks.size)
    cdef MLoop** innermost = find_linear_loops(function)
    cdef Vec[MLoop*] loops  # those round the block, outermost first
    cdef uint32_t i
    loops.size = loops.capacity = 0
    for block in function.blocks:
        list_phi_operands(function, block, for_phis)
    for block in function.blocks:
        enter_block(function, block, innermost[block.index], &loops)
        for value in for_phis[block.index]:
            note_use(&intervals[value.id], value, block, &loops)
        for instr in block.instrs:
            for i in range(0 if is_phi(instr) else instr.use_count):
                if instr.uses[i].kind == OperandKind.VALUE:
                    note_use(&intervals[instr.uses[i].value.id], instr.uses[i].value, block, &loops)
    return intervals


cdef void list_phi_operands(Function* function, MBlock* block, Vec[Value*]* lists) noexcept nogil:
    """Lists each under the predecessor that it comes from."""
    cdef uint32_t i
    phi = block.instrs.first
    while is_at_entry(phi):
        for i in range(phi.use_count):
            if phi.uses[i].kind == OperandKind.VALUE:
                value = phi.uses[i].value
                lists[preds_for(block, value.bank).items[i].index].push(function.arena, value)
        phi = phi.next


cdef void enter_block(
    Function* function, MBlock* block, MLoop* innermost, Vec[MLoop*]* loops
) noexcept nogil:
    while loops.size and loops.back().last.index < block.index:
        loops.pop()
    if innermost != NULL and innermost.header == block:
        loops.push(function.arena, innermost)


cdef void note_use(
    BlockInterval* interval, const Value* value, const MBlock* block, const Vec[MLoop*]* loops
) noexcept nogil:
    """The value lasts through every loop that holds the use but not the definition."""
    cdef uint32_t low = 0, high = loops.size, middle
    interval.first = value.definition.block.index
    while low < high:
        middle = (low + high) // 2
        if loops.items[middle].header.index <= interval.first:
            low = middle + 1
        else:
            high = middle
    last = loops.items[low].last.index if low < loops.size else block.index
    interval.last = max(interval.last, last)
    interval.uses += 1


cdef uint32_t mark_long(
    Function* function, BlockInterval* intervals, Bank bank, int32_t limit
) noexcept nogil:
    cdef int32_t* changes = function.arena.make[int32_t](function.blocks.size)
    cdef uint32_t* crowded_before = function.arena.make[uint32_t](function.blocks.size + 1)
    cdef int32_t demand = 0
    cdef uint32_t count = 0, i
    for value in function.values:
        if value.bank == bank:
            changes[intervals[value.id].first] += value.size
            changes[intervals[value.id].last] -= value.size
    for i in range(function.blocks.size):
        demand += changes[i]
        crowded_before[i + 1] = crowded_before[i] + (demand > limit)
    for value in function.values:
        interval = &intervals[value.id]
        if value.bank == bank and crowded_before[interval.last] > crowded_before[interval.first]:
            interval.is_long = interval.last - interval.first > MOST_BLOCKS * interval.uses
            count += interval.is_long
    return count
