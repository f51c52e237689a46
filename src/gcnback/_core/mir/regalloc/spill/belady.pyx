"""Belady's rule over the CFG: when registers run out, the value whose next use is furthest goes.

A value is stored once, right after its definition, where exec covers every lane that can read it.
So an eviction costs no code, and a reload is right wherever the value is live. Constants are made
again instead. A phi that gets no register lives in a slot, which its incoming edges write.
"""
from libc.stdint cimport uint64_t
from libc.string cimport memset

from gcnback._core.mir.convention cimport RegisterSet, add_registers, has_pins, is_pinned
from gcnback._core.mir.ir cimport (
    SLOT_IN_AGPRS, Instr, MBlock, Operand, OperandKind, Value, in_bank, new_value, part, set_def,
    whole,
)
from gcnback._core.mir.liveness cimport (
    alignment, clobbers_early, early_results, find_liveness, footprint, is_at_entry, is_phi,
    is_written_early, preds_for, succs_for, tied_use,
)
from gcnback._core.mir.regalloc.edit cimport add_before, edge_place, first_in_body
from gcnback._core.mir.regalloc.fixed_registers cimport blocked_registers, first_gap
from gcnback._core.mir.regalloc.limits cimport AGPR_FILE, register_ceiling
from gcnback._core.mir.regalloc.spill.slots cimport Lease, pack_slots, slot_stride
from gcnback._core.support.arena cimport Arena, Vec
from gcnback._core.support.errors cimport unsupported
from gcnback._core.support.sort cimport sort
from gcnback._core.target.isa.opcode cimport Opcode, op_info

cdef enum:
    NEEDED_NOW = 0
    NEVER = 0x7FFFFFFF
    MOST_EXITS = 8  # further ones do not make a use more distant
    EXIT_SHIFT = 32  # a distance holds the loops left on the way above this bit

cdef struct Loop:
    Loop* parent
    uint32_t start  # points, as in Instr.mark
    uint32_t end
    uint32_t demand

cdef struct Track:
    Value* value
    Vec[uint32_t] uses  # in order
    uint64_t next_use  # while it is in a register
    uint32_t rank  # one more than its index in `residents`, or 0
    uint32_t defined_at
    uint32_t mark
    uint32_t votes
    Lease lease
    Track* slot_owner  # itself, or a phi that it feeds
    bint is_constant
    bint needs_slot
    bint is_slot_phi
    bint has_lodger

cdef struct Passage:
    Loop* loop
    uint32_t start
    Vec[Track*] entry  # what is in registers, phis included
    Vec[Track*] exit

# A spill or reload, whose mods.imm is relative to the track's slot until slots are packed.
cdef struct Access:
    Instr* instr
    Track* track

cdef struct Evictor:
    Function* function
    Arena* arena
    Bank bank
    uint32_t limit
    uint32_t load  # of the residents
    uint32_t mark
    bint has_edited
    Vec[Track*] tracks  # for each value of the bank
    Vec[Track*] residents
    Vec[Track*] candidates
    Vec[uint64_t] keys
    Vec[Access] accesses
    Passage* passages  # for each block


cdef int evict(
    Function* function, Bank bank, uint32_t limit, uint32_t first_slot, uint32_t free_agprs
) noexcept nogil:
    cdef Evictor evictor
    memset(&evictor, 0, sizeof(Evictor))
    evictor.function = function
    evictor.arena = function.arena
    evictor.bank = bank
    evictor.limit = limit
    evictor.passages = function.arena.make[Passage](function.blocks.size)
    evictor.tracks.reserve(function.arena, function.values.size)
    for value in function.values:
        add_track(&evictor, value)
    number_points(&evictor)
    find_loops(&evictor)
    for block in function.blocks:
        find_uses(&evictor, block)
    for block in function.blocks:
        fit_block(&evictor, block)
    for block in function.blocks:
        if preds_for(block, bank).size > 1:
            fit_edges(&evictor, block)
    if not evictor.has_edited:
        return 0
    cdef uint32_t dwords = assign_slots(&evictor, first_slot, free_agprs)
    find_liveness(function)
    return dwords


cdef Track* add_track(Evictor* evictor, Value* value) noexcept nogil:
    cdef Track* track = NULL
    if value.bank == evictor.bank:
        track = evictor.arena.make[Track]()
        track.value = value
        track.slot_owner = track
        track.is_constant = is_constant(value.definition)
        track.lease.start = NEVER
        track.lease.size = value.size
    evictor.tracks.push(evictor.arena, track)
    return track


cdef inline Track* track_of(Evictor* evictor, const Operand* operand) noexcept nogil:
    return evictor.tracks[operand.value.id] if in_bank(operand, evictor.bank) else NULL


cdef inline Track* phi_track(Evictor* evictor, Instr* instr) noexcept nogil:
    return track_of(evictor, &instr.defs[0]) if is_phi(instr) else NULL


cdef inline uint32_t weight(Evictor* evictor, Track* track) noexcept nogil:
    return footprint(evictor.function.target, track.value)


cdef inline bint is_constant(const Instr* definition) noexcept nogil:
    if definition == NULL:
        return False
    op = <Opcode>definition.op
    if op not in (Opcode.P_COPY, Opcode.P_V_MOV_B64, Opcode.S_MOV_B32, Opcode.V_MOV_B32):
        return False
    return definition.uses[0].kind == OperandKind.IMMEDIATE


# Distances

cdef void number_points(Evictor* evictor) noexcept nogil:
    cdef uint32_t point = 0
    for block in evictor.function.blocks:
        point += 1
        evictor.passages[block.index].start = point
        for instr in block.instrs:
            point += not is_at_entry(instr)
            instr.mark.point = point


cdef void find_loops(Evictor* evictor) noexcept nogil:
    cdef Loop* loop = NULL
    cdef Loop* inner
    cdef uint32_t end
    for block in evictor.function.blocks:
        passage = &evictor.passages[block.index]
        while loop != NULL and loop.end < passage.start:
            if loop.parent != NULL:
                loop.parent.demand = max(loop.parent.demand, loop.demand)
            loop = loop.parent
        end = 0
        for pred in block.linear_preds:
            end = max(end, pred.instrs.last.mark.point)
        if end > passage.start:
            inner = evictor.arena.make[Loop]()
            inner[0] = Loop(loop, passage.start, end, 0)
            loop = inner
        passage.loop = loop
        if loop != NULL:
            loop.demand = max(loop.demand, block.demand.dwords[<int>evictor.bank])


cdef inline void cover(Track* track, uint32_t point) noexcept nogil:
    if track != NULL:
        track.lease.start = min(track.lease.start, point)
        track.lease.end = max(track.lease.end, point)


cdef void note_use(Evictor* evictor, Track* track, uint32_t point) noexcept nogil:
    if track != NULL:
        track.uses.push(evictor.arena, point)
        cover(track, point)


cdef void find_uses(Evictor* evictor, MBlock* block) noexcept nogil:
    cdef uint32_t end = block.instrs.last.mark.point, i
    for value in block.live_in:
        cover(evictor.tracks[value.id], evictor.passages[block.index].start)
    for instr in block.instrs:
        for i in range(0 if is_phi(instr) else instr.use_count):
            note_use(evictor, track_of(evictor, &instr.uses[i]), instr.mark.point)
        for i in range(instr.def_count):
            track = track_of(evictor, &instr.defs[i])
            if track != NULL:
                track.defined_at = instr.mark.point
                cover(track, instr.mark.point)
    evictor.mark += 1
    succs = succs_for(block, evictor.bank)
    if succs.size == 1:
        for value in succs.items[0].live_in:
            if value.bank == evictor.bank:
                evictor.tracks[value.id].mark = evictor.mark
    # What leaves the block and does not enter its only successor is read by a phi there.
    for value in block.live_out:
        track = evictor.tracks[value.id]
        cover(track, end)
        if track != NULL and succs.size == 1 and track.mark != evictor.mark:
            note_use(evictor, track, end)


cdef uint32_t first_use_after(Track* track, uint32_t point) noexcept nogil:
    cdef uint32_t low = 0, high = track.uses.size, middle
    while low < high:
        middle = (low + high) // 2
        if track.uses[middle] <= point:
            low = middle + 1
        else:
            high = middle
    return track.uses[low] if low < track.uses.size else <uint32_t>NEVER


cdef uint64_t next_use(Track* track, uint32_t point, Loop* loop) noexcept nogil:
    """Any use in the next trip round a loop is nearer than all those after the loop."""
    cdef uint32_t ahead = first_use_after(track, point), again
    cdef uint64_t exits = 0
    while loop != NULL and ahead > loop.end and exits < MOST_EXITS:
        if track.defined_at < loop.start:
            again = first_use_after(track, loop.start)
            if again <= point:
                return exits << EXIT_SHIFT | loop.end + again - loop.start
        exits += 1
        loop = loop.parent
    return exits << EXIT_SHIFT | ahead


# The set of values in registers

cdef void admit(Evictor* evictor, Track* track) noexcept nogil:
    evictor.residents.push(evictor.arena, track)
    track.rank = evictor.residents.size
    evictor.load += weight(evictor, track)


cdef void dismiss(Evictor* evictor, Track* track) noexcept nogil:
    if track.rank:
        last = evictor.residents.pop()
        evictor.residents[track.rank - 1] = last
        last.rank = track.rank
        track.rank = 0
        evictor.load -= weight(evictor, track)


cdef void dismiss_all(Evictor* evictor) noexcept nogil:
    while evictor.residents.size:
        dismiss(evictor, evictor.residents.back())


cdef void save_residents(Evictor* evictor, Vec[Track*]* saved) noexcept nogil:
    saved.reserve(evictor.arena, evictor.residents.size)
    for track in evictor.residents:
        saved.push(evictor.arena, track)


cdef bint evict_one(Evictor* evictor, uint32_t point) noexcept nogil:
    cdef uint64_t distance, furthest = 0
    cdef Track* victim = NULL
    for track in evictor.residents:
        distance = track.next_use - min(<uint64_t>point, track.next_use)
        # One that is stored already costs only its reload, and a constant still less.
        distance <<= 3 if track.is_constant else 1 if track.needs_slot else 0
        if track.next_use != NEEDED_NOW and distance >= furthest:
            victim = track
            furthest = distance
    if victim != NULL:
        dismiss(evictor, victim)
    return victim != NULL


cdef bint try_to_free(Evictor* evictor, uint32_t dwords, uint32_t point) noexcept nogil:
    while evictor.load + dwords > evictor.limit:
        if not evict_one(evictor, point):
            return False
    return True


cdef void free_registers(Evictor* evictor, uint32_t dwords, Instr* instr) noexcept nogil:
    if not try_to_free(evictor, dwords, instr.mark.point):
        refuse(evictor, instr)


cdef void refuse(Evictor* evictor, Instr* instr) noexcept nogil:
    function = evictor.function
    unsupported(
        instr.position if instr.position else function.kernel.position,
        function.arena.format(
            "%s in @%s needs more than the %u %cGPRs that are left for it",
            op_info(instr.op).name, function.kernel.name, evictor.limit,
            c"S" if evictor.bank == Bank.SGPR else c"A" if evictor.bank == Bank.AGPR else c"V",
        ),
    )


cdef void add_access(Evictor* evictor, Instr* instr, Track* track) noexcept nogil:
    track.needs_slot = evictor.has_edited = True
    evictor.accesses.push(evictor.arena, Access(instr, track))


cdef void reload(
    Evictor* evictor, Instr* place, Track* track, Value* result, uint32_t offset
) noexcept nogil:
    evictor.has_edited = True
    if track.is_constant:
        instr = add_before(evictor.function, place, Opcode.P_COPY, 1, 1)
        instr.uses[0] = part(track.value.definition.uses[0], offset, result.size)
    else:
        instr = add_before(evictor.function, place, Opcode.P_RELOAD, 1, 0)
        instr.mods.imm = offset
        add_access(evictor, instr, track)
    instr.defs[0] = whole(result)
    if result.definition == NULL:
        result.definition = instr


cdef void store(Evictor* evictor, Instr* place, Value* value, Track* track) noexcept nogil:
    instr = add_before(evictor.function, place, Opcode.P_SPILL, 0, 1)
    instr.uses[0] = whole(value)
    add_access(evictor, instr, track)
    if evictor.bank == Bank.SGPR:
        evictor.function.kernel.usage.sgpr_spills += value.size
    else:
        evictor.function.kernel.usage.vgpr_spills += value.size


cdef Value* new_temporary(Evictor* evictor, uint32_t size) noexcept nogil:
    return add_track(evictor, new_value(evictor.function, evictor.bank, size)).value


# Blocks

cdef void fit_block(Evictor* evictor, MBlock* block) noexcept nogil:
    passage = &evictor.passages[block.index]
    dismiss_all(evictor)
    choose_entry(evictor, block)
    save_residents(evictor, &passage.entry)
    for instr in block.instrs:
        if instr.op == Opcode.P_INPUT:
            admit_results(evictor, instr, passage.loop)
        elif not is_at_entry(instr):
            fit_instr(evictor, instr, passage.loop)
    free_registers(evictor, 0, block.instrs.last)
    save_residents(evictor, &passage.exit)


cdef void choose_entry(Evictor* evictor, MBlock* block) noexcept nogil:
    """Of the phis and what every earlier predecessor holds, those that are used soonest.

    A loop's header also takes what the loop uses, and gives up what it does not use if the loop is
    crowded. Then those reloads and spills are outside the loop.
    """
    passage = &evictor.passages[block.index]
    cdef uint32_t voters = count_votes(evictor, block), i
    cdef bint is_header = voters < preds_for(block, evictor.bank).size and passage.loop != NULL
    cdef int excess = <int>passage.loop.demand - <int>evictor.limit if is_header else 0
    cdef bint is_held
    evictor.candidates.size = evictor.keys.size = 0
    for value in block.live_in:
        track = evictor.tracks[value.id]
        if track == NULL:
            continue
        is_held = track.mark == evictor.mark and track.votes == voters
        if is_held or is_header:
            track.next_use = next_use(track, passage.start, passage.loop)
        if is_held or is_header and track.next_use <= passage.loop.end:
            add_candidate(evictor, track)
        else:
            excess -= weight(evictor, track)
    phi = block.instrs.first
    while is_at_entry(phi):
        track = phi_track(evictor, phi)
        if track != NULL:
            track.next_use = next_use(track, passage.start, passage.loop)
            track.is_slot_phi = True
            add_candidate(evictor, track)
        phi = phi.next
    sort(evictor.keys.begin(), evictor.keys.end())
    while is_header and excess > 0 and evictor.keys.size:
        track = evictor.candidates[evictor.keys.back() & 0xFFFFFF]
        if track.next_use <= passage.loop.end:
            break
        excess -= weight(evictor, track)
        evictor.keys.pop()
    for i in range(evictor.keys.size):
        track = evictor.candidates[evictor.keys[i] & 0xFFFFFF]
        if evictor.load + weight(evictor, track) <= evictor.limit:
            admit(evictor, track)
            if track.defined_at == passage.start:
                track.is_slot_phi = False


cdef void add_candidate(Evictor* evictor, Track* track) noexcept nogil:
    cdef uint64_t order = min(track.next_use, (1ULL << 40) - 1)
    evictor.keys.push(evictor.arena, order << 24 | evictor.candidates.size)
    evictor.candidates.push(evictor.arena, track)


cdef uint32_t count_votes(Evictor* evictor, MBlock* block) noexcept nogil:
    """Each earlier predecessor votes for what it has in registers. Returns how many there are."""
    cdef uint32_t voters = 0
    evictor.mark += 1
    for pred in preds_for(block, evictor.bank)[0]:
        if pred.index < block.index:
            voters += 1
            for track in evictor.passages[pred.index].exit:
                track.votes = track.votes + 1 if track.mark == evictor.mark else 1
                track.mark = evictor.mark
    return voters


cdef void fit_instr(Evictor* evictor, Instr* instr, Loop* loop) noexcept nogil:
    cdef uint32_t traits = op_info(instr.op).traits, results = 0, early = 0, i
    for i in range(instr.def_count):
        track = track_of(evictor, &instr.defs[i])
        if track != NULL and not (instr.defs[i].is_last and has_pins(instr)):
            results += weight(evictor, track)
    if not has_pins(instr) and is_written_early(instr, traits):
        for i in range(early_results(instr)):
            if in_bank(&instr.defs[i], evictor.bank):
                early += footprint(evictor.function.target, instr.defs[i].value)
    if hold_uses(evictor, instr) + early > evictor.limit:
        narrow_uses(evictor, instr)
    for i in range(instr.use_count):
        track = track_of(evictor, &instr.uses[i])
        if track != NULL and not track.rank:
            free_registers(evictor, weight(evictor, track), instr)
            reload(evictor, instr, track, track.value, 0)
            admit(evictor, track)
    if has_pins(instr):
        make_way_for_pins(evictor, instr, loop)
    elif not early or clobbers_early(instr, traits):
        free_registers(evictor, early, instr)
    elif not try_to_free(evictor, early, instr.mark.point):
        # There is no room for a copy, so the result overwrites the tied operand.
        dismiss(evictor, track_of(evictor, tied_use(instr, traits)))
    pass_uses(evictor, instr, loop)
    free_registers(evictor, results, instr)
    admit_results(evictor, instr, loop)


cdef void pass_uses(Evictor* evictor, Instr* instr, Loop* loop) noexcept nogil:
    cdef uint32_t i
    for i in range(instr.use_count):
        track = track_of(evictor, &instr.uses[i])
        if track != NULL:
            track.next_use = next_use(track, instr.mark.point, loop)
            if instr.uses[i].is_last:
                dismiss(evictor, track)


cdef void make_way_for_pins(Evictor* evictor, Instr* instr, Loop* loop) noexcept nogil:
    """Pinned uses are copied out. All else must fit in the registers that are spared."""
    cdef uint32_t i
    if evictor.bank == Bank.WAVE_VGPR:
        make_way_in_whole_wave(evictor, instr)
        return
    pass_uses(evictor, instr, loop)
    for i in range(instr.use_count):
        track = track_of(evictor, &instr.uses[i])
        if track != NULL and not is_pinned(&instr.uses[i]):
            track.next_use = NEEDED_NOW
            if not track.rank:
                admit(evictor, track)
    while not fit_around_pins(evictor, instr):
        if not evict_one(evictor, instr.mark.point):
            refuse(evictor, instr)


cdef void make_way_in_whole_wave(Evictor* evictor, Instr* instr) noexcept nogil:
    """No operand is pinned to a whole-wave VGPR, and a callee may overwrite them all."""
    if instr.op == Opcode.P_CALL:
        dismiss_all(evictor)


cdef bint fit_around_pins(Evictor* evictor, Instr* instr) noexcept nogil:
    """Widest first, each into the lowest gap: the assigner's last resort does the same."""
    cdef RegisterSet taken = blocked_registers(evictor.function, instr, evictor.bank)
    cdef uint32_t ceiling = register_ceiling(evictor.function, evictor.bank), size, i, _
    cdef uint32_t counts[33]
    cdef int first
    memset(counts, 0, sizeof(counts))
    for track in evictor.residents:
        counts[track.value.size] += 1
    for i in range(instr.def_count):
        if in_bank(&instr.defs[i], evictor.bank) and not is_pinned(&instr.defs[i]):
            counts[instr.defs[i].size] += 1
    for size in range(32, 0, -1):
        first = 0
        for _ in range(counts[size]):
            step = alignment(evictor.function.target, evictor.bank, size)
            first = first_gap(&taken, first, ceiling, size, step)
            if first < 0:
                return False
            add_registers(&taken, first, size)
    return True


cdef uint32_t hold_uses(Evictor* evictor, Instr* instr) noexcept nogil:
    """Protects them from eviction, and returns their weight."""
    cdef uint32_t total = 0, i
    evictor.mark += 1
    for i in range(instr.use_count):
        track = track_of(evictor, &instr.uses[i])
        if track != NULL and track.mark != evictor.mark:
            track.mark = evictor.mark
            track.next_use = NEEDED_NOW
            total += weight(evictor, track)
    return total


cdef void narrow_uses(Evictor* evictor, Instr* instr) noexcept nogil:
    """The tuples that the instruction picks from do not all fit, so it gets just the pieces."""
    cdef uint32_t i
    for i in range(instr.use_count):
        use = &instr.uses[i]
        if track_of(evictor, use) != NULL and use.size < use.value.size:
            dismiss(evictor, track_of(evictor, use))
    for i in range(instr.use_count):
        use = &instr.uses[i]
        if track_of(evictor, use) != NULL and use.size < use.value.size:
            piece = new_temporary(evictor, use.size)
            free_registers(evictor, footprint(evictor.function.target, piece), instr)
            reload(evictor, instr, track_of(evictor, use), piece, use.offset)
            admit(evictor, evictor.tracks[piece.id])
            use[0] = whole(piece)
            use.is_last = True


cdef void admit_results(Evictor* evictor, Instr* instr, Loop* loop) noexcept nogil:
    cdef uint32_t i
    for i in range(instr.def_count):
        track = track_of(evictor, &instr.defs[i])
        if track != NULL and not instr.defs[i].is_last:
            track.next_use = next_use(track, instr.mark.point, loop)
            admit(evictor, track)


# Edges

cdef void fit_edges(Evictor* evictor, MBlock* block) noexcept nogil:
    """Each edge must deliver the block's entry set, and fill the slots of its other phis."""
    preds = preds_for(block, evictor.bank)
    body = first_in_body(block)
    cdef uint32_t edge
    for edge in range(preds.size):
        pred = preds.items[edge]
        place = edge_place(pred, evictor.bank)
        dismiss_all(evictor)
        for track in evictor.passages[pred.index].exit:
            track.next_use = NEVER
            admit(evictor, track)
        list_deliveries(evictor, block, edge)
        fill_phi_slots(evictor, block, edge, place, True)
        fill_phi_slots(evictor, block, edge, place, False)
        for track in evictor.candidates:
            if not track.rank:
                reload(evictor, place, track, track.value, 0)
                admit(evictor, track)
    phi = block.instrs.first
    while phi != body:
        track = phi_track(evictor, phi)
        if track != NULL and track.is_slot_phi:
            phi.op = Opcode.P_SLOT_PHI
            phi.def_count = phi.use_count = 0
            add_access(evictor, phi, track)
        phi = phi.next


cdef void list_deliveries(Evictor* evictor, MBlock* block, uint32_t edge) noexcept nogil:
    """Into `candidates`: what must be in registers at the end of the edge."""
    passage = &evictor.passages[block.index]
    evictor.candidates.size = 0
    for track in passage.entry:
        if track.defined_at == passage.start:
            use = &track.value.definition.uses[edge]
            track = track_of(evictor, use)
            if track != NULL and not track.rank and track.is_constant:
                use[0], evictor.has_edited = track.value.definition.uses[0], True
                continue
        if track != NULL:
            track.next_use = 1
            evictor.candidates.push(evictor.arena, track)


cdef void fill_phi_slots(
    Evictor* evictor, MBlock* block, uint32_t edge, Instr* place, bint from_registers
) noexcept nogil:
    phi = block.instrs.first
    while is_at_entry(phi):
        track = phi_track(evictor, phi)
        if track != NULL and track.is_slot_phi and phi.uses[edge].kind != OperandKind.UNDEFINED:
            source = track_of(evictor, &phi.uses[edge])
            if not from_registers or source != NULL and source.rank:
                fill_phi_slot(evictor, track, &phi.uses[edge], place)
                phi.uses[edge].kind = OperandKind.UNDEFINED
        phi = phi.next


cdef void fill_phi_slot(Evictor* evictor, Track* phi, Operand* use, Instr* place) noexcept nogil:
    source = track_of(evictor, use)
    cdef Value* value
    if source != NULL and (source == phi or lodge(evictor, phi, source)):
        return
    if source != NULL and source.rank:
        value = source.value
    else:
        free_registers(evictor, weight(evictor, phi), place)
        value = new_temporary(evictor, use.size)
        if source != NULL:
            reload(evictor, place, source, value, 0)
        else:
            copy = add_before(evictor.function, place, Opcode.P_COPY, 1, 1)
            copy.uses[0] = use[0]
            set_def(copy, 0, value)
    store(evictor, place, value, phi)
    evictor.accesses.back().instr.mark.point = place.block.instrs.last.mark.point


cdef bint lodge(Evictor* evictor, Track* phi, Track* source) noexcept nogil:
    """A loop's next value can be stored straight into the phi's slot, once the phi is dead."""
    if phi.has_lodger or source.slot_owner != source or source.is_slot_phi or source.is_constant:
        return False
    loop = evictor.passages[phi.value.definition.block.index].loop
    if loop == NULL or loop.start != phi.defined_at or phi.lease.end > source.defined_at:
        return False
    if evictor.passages[source.value.definition.block.index].loop != loop:
        return False
    phi.has_lodger = source.needs_slot = True
    source.slot_owner = phi
    return True


# Slots

cdef uint32_t assign_slots(
    Evictor* evictor, uint32_t first_slot, uint32_t free_agprs
) noexcept nogil:
    cdef uint32_t stride = slot_stride(evictor.bank)
    cdef Vec[Lease*] leases
    memset(&leases, 0, sizeof(leases))
    for access in evictor.accesses:
        cover(access.track, access.instr.mark.point)
    for track in evictor.tracks:
        if track == NULL or not track.needs_slot:
            continue
        if not track.is_slot_phi:
            definition = track.value.definition
            place = first_in_body(definition.block) if is_at_entry(definition) else definition.next
            store(evictor, place, track.value, track)
        if track.slot_owner == track:
            leases.push(evictor.arena, &track.lease)
        else:
            cover(track.slot_owner, track.lease.start)
            cover(track.slot_owner, track.lease.end)
    cdef uint32_t dwords = pack_slots(evictor.arena, &leases)
    cdef uint32_t in_agprs = dwords
    for lease in leases:
        if lease.slot + lease.size > free_agprs:
            in_agprs = min(in_agprs, lease.slot)
    for access in evictor.accesses:
        instr, slot = access.instr, access.track.slot_owner.lease.slot
        if slot < in_agprs:
            instr.flags |= SLOT_IN_AGPRS
            instr.mods.imm += AGPR_FILE - free_agprs + slot
        else:
            instr.mods.imm = first_slot + stride * (slot - in_agprs + instr.mods.imm)
    if in_agprs:
        evictor.function.spill_agprs = in_agprs
        evictor.function.kernel.usage.agprs = AGPR_FILE - free_agprs + in_agprs
    return dwords - in_agprs
