"""An inlined body should stand where its call stood. Making room for each copy at once would be
quadratic, so copies are numbered from the end, and one pass moves them all into place:

    1 2 3, with 4 5 in front of 2, and 6 in front of 5      is the order 1 4 6 5 2 3
"""
cdef uint32_t splice_in(Sequencer* sequencer, uint32_t anchor, uint32_t count) noexcept nogil:
    if sequencer.splices.size == 0:
        sequencer.end = highest_number(sequencer.dag) + 1
    sequencer.splices.push(sequencer.dag.arena, Splice(anchor, sequencer.end, count))
    sequencer.end += count
    return sequencer.end - count


cdef uint32_t highest_number(Dag* dag) noexcept nogil:
    cdef uint32_t highest = dag.sequence
    for n in dag.nodes:
        highest = max(highest, n.sequence)
    for block in dag.blocks:
        highest = max(highest, block.sequence)
    return highest


cdef struct Slot:
    uint32_t room  # So many numbers go in front of this one.
    uint32_t next_in_room
    uint32_t number


cdef uint32_t number_slots(Slot* slots, uint32_t count, uint32_t number) noexcept nogil:
    cdef uint32_t i
    for i in range(count):
        slots[i].next_in_room, slots[i].number = number, number + slots[i].room
        number = slots[i].number + 1
    return number


cdef void renumber(Sequencer* sequencer) noexcept nogil:
    cdef uint32_t i, k
    dag, splices = sequencer.dag, &sequencer.splices
    if splices.size == 0:
        return
    cdef Slot* slots = dag.arena.make[Slot](sequencer.end)
    for i in reversed(range(splices.size)):
        splice = splices.items[i]
        for k in range(splice.first, splice.first + splice.count):
            slots[splice.anchor].room += slots[k].room + 1
    number_slots(slots, splices.items[0].first, 0)
    for splice in splices[0]:
        anchor = &slots[splice.anchor]
        anchor.next_in_room = number_slots(&slots[splice.first], splice.count, anchor.next_in_room)
    for n in dag.nodes:
        n.sequence = slots[n.sequence].number
    for block in dag.blocks:
        block.sequence = slots[block.sequence].number
    dag.sequence, splices.size = slots[dag.sequence].number, 0
