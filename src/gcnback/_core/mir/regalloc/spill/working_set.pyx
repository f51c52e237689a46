from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.mir.immediates cimport set_spill_slot
from gcnback._core.mir.ir cimport Bank, Instr, OperandKind, Value, new_value, part, whole
from gcnback._core.mir.regalloc.edit cimport add_before
from gcnback._core.mir.regalloc.spill.state cimport (
    NEEDED_NOW, NEVER, SlotAccess, Spiller, ValueState, weight,
)
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.isa.opcode cimport Opcode, op_info

# A victim's distance is doubled so many times where it is cheaper to get back.
cdef enum:
    IF_STORED = 1  # only its reload is left to pay for
    IF_REMATERIALIZABLE = 3


cdef ValueState* add_value_state(Spiller* spiller, Value* value) noexcept nogil:
    cdef ValueState* state = NULL
    if value.bank == spiller.bank:
        state = spiller.arena.make[ValueState]()
        state.value = value
        state.slot_owner = state
        state.is_rematerializable = is_rematerializable(value.definition)
        state.interval.start = NEVER
        state.interval.size = value.size
    spiller.values.push(spiller.arena, state)
    return state


cdef inline bint is_rematerializable(const Instr* definition) noexcept nogil:
    if definition == NULL:
        return False
    op = <Opcode>definition.op
    if op not in (Opcode.P_COPY, Opcode.P_V_MOV_B64, Opcode.S_MOV_B32, Opcode.V_MOV_B32):
        return False
    return definition.uses[0].kind == OperandKind.IMMEDIATE


cdef void bring_in(Spiller* spiller, ValueState* state) noexcept nogil:
    spiller.in_registers.push(spiller.arena, state)
    state.rank = spiller.in_registers.size
    spiller.demand += weight(spiller, state)


cdef void drop_value(Spiller* spiller, ValueState* state) noexcept nogil:
    if state.rank:
        last = spiller.in_registers.pop()
        spiller.in_registers[state.rank - 1] = last
        last.rank = state.rank
        state.rank = 0
        spiller.demand -= weight(spiller, state)


cdef void drop_all_values(Spiller* spiller) noexcept nogil:
    while spiller.in_registers.size:
        drop_value(spiller, spiller.in_registers.back())


cdef void record_working_set(Spiller* spiller, Vec[ValueState*]* saved) noexcept nogil:
    saved.reserve(spiller.arena, spiller.in_registers.size)
    for state in spiller.in_registers:
        saved.push(spiller.arena, state)


cdef bint evict_one(Spiller* spiller, uint32_t point) noexcept nogil:
    cdef uint64_t distance, furthest = 0
    cdef ValueState* victim = NULL
    for state in spiller.in_registers:
        distance = state.next_use - min(<uint64_t>point, state.next_use)
        if state.is_rematerializable:
            distance <<= IF_REMATERIALIZABLE
        elif state.needs_slot:
            distance <<= IF_STORED
        if state.next_use != NEEDED_NOW and distance >= furthest:
            victim = state
            furthest = distance
    if victim != NULL:
        drop_value(spiller, victim)
    return victim != NULL


cdef bint try_to_free(Spiller* spiller, uint32_t dwords, uint32_t point) noexcept nogil:
    while spiller.demand + dwords > spiller.limit:
        if not evict_one(spiller, point):
            return False
    return True


cdef void free_registers(Spiller* spiller, uint32_t dwords, Instr* instr) noexcept nogil:
    if not try_to_free(spiller, dwords, instr.mark.point):
        refuse_operands(spiller, instr)


cdef void refuse_operands(Spiller* spiller, Instr* instr) noexcept nogil:
    function = spiller.function
    unsupported(
        instr.position if instr.position else function.kernel.position,
        function.arena.format(
            "%s in @%s needs more than the %u %cGPRs that are left for it",
            op_info(instr.op).name, function.kernel.name, spiller.limit,
            c"S" if spiller.bank == Bank.SGPR else c"A" if spiller.bank == Bank.AGPR else c"V",
        ),
    )


cdef void add_slot_access(Spiller* spiller, Instr* instr, ValueState* state) noexcept nogil:
    state.needs_slot = spiller.has_edited = True
    spiller.accesses.push(spiller.arena, SlotAccess(instr, state))


cdef void add_reload(
    Spiller* spiller, Instr* place, ValueState* state, Value* result, uint32_t offset
) noexcept nogil:
    spiller.has_edited = True
    if state.is_rematerializable:
        instr = add_before(spiller.function, place, Opcode.P_COPY, 1, 1)
        instr.uses[0] = part(state.value.definition.uses[0], offset, result.size)
    else:
        instr = add_before(spiller.function, place, Opcode.P_RELOAD, 1, 0)
        set_spill_slot(instr, offset)
        add_slot_access(spiller, instr, state)
    instr.defs[0] = whole(result)
    if result.definition == NULL:
        result.definition = instr


cdef void add_spill(Spiller* spiller, Instr* place, Value* value, ValueState* state) noexcept nogil:
    instr = add_before(spiller.function, place, Opcode.P_SPILL, 0, 1)
    instr.uses[0] = whole(value)
    add_slot_access(spiller, instr, state)
    if spiller.bank == Bank.SGPR:
        spiller.function.kernel.usage.sgpr_spills += value.size
    else:
        spiller.function.kernel.usage.vgpr_spills += value.size


cdef Value* new_spill_temporary(Spiller* spiller, uint32_t size) noexcept nogil:
    return add_value_state(spiller, new_value(spiller.function, spiller.bank, size)).value
