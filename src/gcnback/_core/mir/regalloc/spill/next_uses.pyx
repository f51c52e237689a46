"""Each value has a sorted list of the points that use it, and a binary search finds the next. A
distance also counts the loops that are left on the way, above all the points.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.mir.cfg cimport MLoop, find_linear_loops
from gcnback._core.mir.ir cimport MBlock
from gcnback._core.mir.liveness cimport is_at_entry, is_phi, succs_for
from gcnback._core.mir.regalloc.spill.state cimport (
    NEVER, Spiller, ValueState, cover, end_of, header_of, state_of,
)

cdef enum:
    MOST_EXITS = 8  # further ones do not make a use more distant
    EXIT_SHIFT = 32  # a distance holds the loops left on the way above this bit


cdef void list_next_uses(Spiller* spiller) noexcept nogil:
    number_points(spiller)
    measure_loops(spiller)
    for block in spiller.function.blocks:
        find_uses(spiller, block)


cdef void number_points(Spiller* spiller) noexcept nogil:
    cdef uint32_t point = 0
    for block in spiller.function.blocks:
        point += 1
        spiller.blocks[block.index].start = point
        for instr in block.instrs:
            point += not is_at_entry(instr)
            instr.mark.point = point


cdef void measure_loops(Spiller* spiller) noexcept nogil:
    cdef MLoop** loops = find_linear_loops(spiller.function)
    cdef uint32_t i
    for i in reversed(range(spiller.function.blocks.size)):
        block, loop = spiller.function.blocks[i], loops[i]
        spiller.blocks[i].loop = loop
        if loop != NULL:
            raise_loop_demand(spiller, loop, block.demand.dwords[<int>spiller.bank])
        if loop != NULL and loop.header == block and loop.parent != NULL:
            raise_loop_demand(spiller, loop.parent, spiller.blocks[i].loop_demand)


cdef inline void raise_loop_demand(Spiller* spiller, MLoop* loop, uint32_t demand) noexcept nogil:
    header = header_of(spiller, loop)
    header.loop_demand = max(header.loop_demand, demand)


cdef void note_use(Spiller* spiller, ValueState* state, uint32_t point) noexcept nogil:
    if state != NULL:
        state.uses.push(spiller.arena, point)
        cover(state, point)


cdef void find_uses(Spiller* spiller, MBlock* block) noexcept nogil:
    cdef uint32_t end = block.instrs.last.mark.point, i
    for value in block.live_in:
        cover(spiller.values[value.id], spiller.blocks[block.index].start)
    for instr in block.instrs:
        for i in range(0 if is_phi(instr) else instr.use_count):
            note_use(spiller, state_of(spiller, &instr.uses[i]), instr.mark.point)
        for i in range(instr.def_count):
            state = state_of(spiller, &instr.defs[i])
            if state != NULL:
                state.defined_at = instr.mark.point
                cover(state, instr.mark.point)
    spiller.stamp += 1
    succs = succs_for(block, spiller.bank)
    if succs.size == 1:
        for value in succs.items[0].live_in:
            if value.bank == spiller.bank:
                spiller.values[value.id].stamp = spiller.stamp
    # What leaves the block and does not enter its only successor is read by a phi there.
    for value in block.live_out:
        state = spiller.values[value.id]
        cover(state, end)
        if state != NULL and succs.size == 1 and state.stamp != spiller.stamp:
            note_use(spiller, state, end)


cdef uint32_t first_use_after(ValueState* state, uint32_t point) noexcept nogil:
    cdef uint32_t low = 0, high = state.uses.size, middle
    while low < high:
        middle = (low + high) // 2
        if state.uses[middle] <= point:
            low = middle + 1
        else:
            high = middle
    return state.uses[low] if low < state.uses.size else <uint32_t>NEVER


cdef uint64_t find_next_use(
    Spiller* spiller, ValueState* state, uint32_t point, MLoop* loop
) noexcept nogil:
    """Any use in the next trip round a loop is nearer than all those after the loop."""
    cdef uint32_t ahead = first_use_after(state, point), again
    cdef uint64_t exits = 0
    while loop != NULL and ahead > end_of(loop) and exits < MOST_EXITS:
        start = header_of(spiller, loop).start
        if state.defined_at < start:
            again = first_use_after(state, start)
            if again <= point:
                return (exits << EXIT_SHIFT) | (end_of(loop) + again - start)
        exits += 1
        loop = loop.parent
    return (exits << EXIT_SHIFT) | ahead
