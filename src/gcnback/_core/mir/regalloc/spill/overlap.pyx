"""The spiller puts a reload just before its use, and a spill just after its definition. A wave then
waits for each reload alone, and for each load whose result is spilled.

Belady's rule frees a register when it is wanted, but its value was last read earlier. So a reload
can move up to there at no cost, as in the conservative prefetching of Cao, Felten, Karlin and Li
(1995), and further where there is room. A spill of a loaded value moves down in the same way.

    a = p_reload                a = p_reload
    x = x + a                   b = p_reload
    b = p_reload        =>      x = x + a
    x = x + b                   x = x + b
"""
from gcnback._core.mir.convention cimport has_precolours
from gcnback._core.mir.immediates cimport spill_slot
from gcnback._core.mir.ir cimport SLOT_IN_AGPRS, Bank, Instr, MBlock, Operand, in_bank, names
from gcnback._core.mir.liveness cimport footprint, is_at_entry, is_written_early, refresh_demand
from gcnback._core.target.isa.opcode cimport Opcode, Trait, op_info

cdef enum:
    FURTHEST = 256  # An access passes no more instructions, which keeps the time linear.
    RELOADS_PASSED = 2  # by a spill; later ones have more use for its register
    VGPRS = <int>Bank.VGPR


cdef void overlap_scratch_accesses(Function* function, uint32_t limit) noexcept nogil:
    for block in function.blocks:
        delay_spills(function, block, limit)
        advance_reloads(function, block, limit)
    refresh_demand(function)


cdef inline bint is_scratch_access(const Instr* instr, uint32_t op) noexcept nogil:
    """Its one operand is the first, be that a definition or a use."""
    return instr.op == op and in_bank(instr.defs, Bank.VGPR) and not instr.flags & SLOT_IN_AGPRS


cdef void advance_reloads(Function* function, MBlock* block, uint32_t limit) noexcept nogil:
    following = block.instrs.first
    while following != NULL:
        instr, following = following, following.next
        if is_scratch_access(instr, Opcode.P_RELOAD) and not instr.defs[0].is_last:
            advance(function, instr, limit)


cdef void advance(Function* function, Instr* reload, uint32_t limit) noexcept nogil:
    """Reloads keep their order, since they return in it."""
    cdef uint32_t dwords = footprint(function.target, reload.defs[0].value), _
    cdef uint32_t live = reload.live_after[VGPRS]
    place = reload
    for _ in range(FURTHEST):
        other = place.prev
        if other == NULL or is_scratch_access(other, Opcode.P_RELOAD) or blocks(other, reload):
            break
        if demand_at(function, other) + dwords > limit:
            break
        live = live_before(function, other) + dwords
        other.live_after[VGPRS] += dwords
        place = other
    if place != reload:
        move_before(reload, place, live)


cdef inline bint spills_loaded_value(const Instr* instr) noexcept nogil:
    if not is_scratch_access(instr, Opcode.P_SPILL):
        return False
    return op_info(instr.uses[0].value.definition.op).traits & Trait.READS_MEMORY != 0


cdef void delay_spills(Function* function, MBlock* block, uint32_t limit) noexcept nogil:
    earlier = block.instrs.last
    while earlier != NULL:
        instr, earlier = earlier, earlier.prev
        if spills_loaded_value(instr):
            delay(function, instr, limit)


cdef void delay(Function* function, Instr* spill, uint32_t limit) noexcept nogil:
    cdef uint32_t dwords = footprint(function.target, spill.uses[0].value), _
    dwords *= spill.uses[0].is_last
    cdef uint32_t live = spill.live_after[VGPRS], reloads = 0
    place = spill.next
    for _ in range(FURTHEST):
        if place.next == NULL or spills_loaded_value(place) or blocks(place, spill):
            break
        reloads += is_scratch_access(place, Opcode.P_RELOAD)
        if reloads > RELOADS_PASSED or demand_at(function, place) + dwords > limit:
            break
        live = place.live_after[VGPRS]
        place.live_after[VGPRS] += dwords
        place = place.next
    if place != spill.next:
        move_before(spill, place, live)


cdef void move_before(Instr* access, Instr* place, uint32_t live_after) noexcept nogil:
    block = access.block
    block.instrs.remove(access)
    block.instrs.insert_before(place, access)
    access.live_after[VGPRS], block.is_scanned = live_after, False


cdef bint blocks(const Instr* other, const Instr* access) noexcept nogil:
    cdef uint32_t i
    if is_at_entry(other) or has_precolours(other) or other.op == Opcode.P_SET_EXEC:
        return True
    if other.op == Opcode.P_START_LANES:
        return True
    for i in range(other.def_count + other.use_count):
        if names(&other.defs[i], access.defs[0].value):  # the uses follow the definitions
            return True
    if other.op != Opcode.P_SPILL and other.op != Opcode.P_RELOAD:
        return False
    cdef uint32_t ours = spill_slot(access), theirs = spill_slot(other)
    if in_bank(other.defs, Bank.SGPR) or other.flags & SLOT_IN_AGPRS:
        return False
    return ours < theirs + 4 * other.defs[0].size and theirs < ours + 4 * access.defs[0].size


cdef uint32_t vgprs_of(
    Function* function, const Operand* operands, uint32_t count, bint is_last
) noexcept nogil:
    cdef uint32_t dwords = 0, i
    for i in range(count):
        if in_bank(&operands[i], Bank.VGPR) and (operands[i].is_last != 0) == is_last:
            dwords += footprint(function.target, operands[i].value)
    return dwords


cdef uint32_t live_before(Function* function, const Instr* instr) noexcept nogil:
    cdef uint32_t dying = vgprs_of(function, instr.uses, instr.use_count, True)
    return instr.live_after[VGPRS] + dying - vgprs_of(function, instr.defs, instr.def_count, False)


cdef uint32_t demand_at(Function* function, const Instr* instr) noexcept nogil:
    cdef uint32_t after = instr.live_after[VGPRS]
    after += vgprs_of(function, instr.defs, instr.def_count, True)
    if is_written_early(instr, op_info(instr.op).traits):
        return after + vgprs_of(function, instr.uses, instr.use_count, True)
    return max(after, live_before(function, instr))
