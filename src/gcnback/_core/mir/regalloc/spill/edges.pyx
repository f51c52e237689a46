from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport Instr, MBlock, Operand, OperandKind, Value, set_def
from gcnback._core.mir.liveness cimport is_at_entry, preds_for
from gcnback._core.mir.regalloc.edit cimport add_before, edge_place, first_in_body
from gcnback._core.mir.regalloc.spill.state cimport (
    NEEDED_NEXT, NEVER, Spiller, ValueState, phi_state, state_of, weight,
)
from gcnback._core.mir.regalloc.spill.working_set cimport (
    add_reload, add_slot_access, add_spill, bring_in, drop_all_values, free_registers,
    new_spill_temporary,
)
from gcnback._core.target.isa.opcode cimport Opcode


cdef void fit_edges(Spiller* spiller, MBlock* block) noexcept nogil:
    """Each edge must deliver the block's entry set, and fill the slots of its other phis."""
    preds = preds_for(block, spiller.bank)
    body = first_in_body(block)
    cdef uint32_t edge
    for edge in range(preds.size):
        pred = preds.items[edge]
        place = edge_place(pred, spiller.bank)
        drop_all_values(spiller)
        for state in spiller.blocks[pred.index].exit:
            state.next_use = NEVER
            bring_in(spiller, state)
        list_deliveries(spiller, block, edge)
        fill_phi_slots(spiller, block, edge, place, True)
        fill_phi_slots(spiller, block, edge, place, False)
        for state in spiller.candidates:
            if not state.rank:
                add_reload(spiller, place, state, state.value, 0)
                bring_in(spiller, state)
    phi = block.instrs.first
    while phi != body:
        state = phi_state(spiller, phi)
        if state != NULL and state.is_slot_phi:
            phi.op = Opcode.P_SLOT_PHI
            phi.def_count = phi.use_count = 0
            add_slot_access(spiller, phi, state)
        phi = phi.next


cdef void list_deliveries(Spiller* spiller, MBlock* block, uint32_t edge) noexcept nogil:
    """Lists in `candidates` what must be in registers at the end of the edge."""
    here = &spiller.blocks[block.index]
    spiller.candidates.size = 0
    for state in here.entry:
        if state.defined_at == here.start:
            use = &state.value.definition.uses[edge]
            state = state_of(spiller, use)
            if state != NULL and not state.rank and state.is_rematerializable:
                use[0], spiller.has_edited = state.value.definition.uses[0], True
                continue
        if state != NULL:
            state.next_use = NEEDED_NEXT
            spiller.candidates.push(spiller.arena, state)


cdef void fill_phi_slots(
    Spiller* spiller, MBlock* block, uint32_t edge, Instr* place, bint from_registers
) noexcept nogil:
    phi = block.instrs.first
    while is_at_entry(phi):
        state = phi_state(spiller, phi)
        if state != NULL and state.is_slot_phi and phi.uses[edge].kind != OperandKind.UNDEFINED:
            source = state_of(spiller, &phi.uses[edge])
            if not from_registers or source != NULL and source.rank:
                fill_phi_slot(spiller, state, &phi.uses[edge], place)
                phi.uses[edge].kind = OperandKind.UNDEFINED
        phi = phi.next


cdef void fill_phi_slot(
    Spiller* spiller, ValueState* phi, Operand* use, Instr* place
) noexcept nogil:
    source = state_of(spiller, use)
    cdef Value* value
    if source != NULL and (source == phi or share_slot(spiller, phi, source)):
        return
    if source != NULL and source.rank:
        value = source.value
    else:
        free_registers(spiller, weight(spiller, phi), place)
        value = new_spill_temporary(spiller, use.size)
        if source != NULL:
            add_reload(spiller, place, source, value, 0)
        else:
            copy = add_before(spiller.function, place, Opcode.P_COPY, 1, 1)
            copy.uses[0] = use[0]
            set_def(copy, 0, value)
    add_spill(spiller, place, value, phi)
    spiller.accesses.back().instr.mark.point = place.block.instrs.last.mark.point


cdef bint share_slot(Spiller* spiller, ValueState* phi, ValueState* source) noexcept nogil:
    """A loop's next value can be stored straight into the phi's slot, once the phi is dead."""
    if phi.shares_slot or source.slot_owner != source:
        return False
    if source.is_slot_phi or source.is_rematerializable:
        return False
    loop = spiller.blocks[phi.value.definition.block.index].loop
    if loop == NULL or loop.header != phi.value.definition.block:
        return False
    if phi.interval.end > source.defined_at:
        return False
    if spiller.blocks[source.value.definition.block.index].loop != loop:
        return False
    phi.shares_slot = source.needs_slot = True
    source.slot_owner = phi
    return True
