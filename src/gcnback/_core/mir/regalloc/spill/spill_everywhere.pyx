"""Chaitin's way of spilling: a store after the definition, and a reload before every use.

Belady's rule gives better code, but needs live sets. So this is used only where those would grow
with the square of the code, and only on values that are seldom used. It keeps SSA form.
"""
from libc.stdint cimport uint32_t

from gcnback._core.mir.block_intervals cimport BlockInterval, find_long_intervals
from gcnback._core.mir.immediates cimport set_spill_slot
from gcnback._core.mir.ir cimport Bank, Instr, Operand, OperandKind, new_value, set_def, whole
from gcnback._core.mir.liveness cimport is_at_entry, is_phi, preds_for
from gcnback._core.mir.regalloc.edit cimport add_before, edge_place, first_in_body
from gcnback._core.mir.regalloc.spill.slots cimport SlotInterval, pack_slots, slot_stride
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport align_up
from gcnback._core.target.isa.opcode cimport Opcode


cdef void spill_everywhere(Function* function) noexcept nogil:
    cdef BlockInterval* intervals = find_long_intervals(function)
    if intervals == NULL:
        return
    cdef uint32_t known = function.values.size, i
    cdef SlotInterval* slots = function.arena.make[SlotInterval](known)
    kernel = function.kernel
    function.spill_lanes = give_slots(function, intervals, slots, Bank.SGPR, 0)
    kernel.usage.scratch_bytes = give_slots(
        function, intervals, slots, Bank.VGPR, align_up(kernel.usage.scratch_bytes, 4)
    )
    for block in function.blocks:
        for instr in block.instrs:
            for i in range(instr.use_count):
                use = &instr.uses[i]
                if use.kind == OperandKind.VALUE and use.value.id < known:
                    if intervals[use.value.id].is_long:
                        load(function, instr, use, slots[use.value.id].slot)
    for block in function.blocks:
        body = first_in_body(block)
        for instr in block.instrs:
            for i in range(instr.def_count):
                result = &instr.defs[i]
                if result.kind == OperandKind.VALUE and result.value.id < known:
                    if intervals[result.value.id].is_long:
                        place = body if is_at_entry(instr) else instr.next
                        store(function, place, result, slots[result.value.id].slot)


cdef uint32_t give_slots(
    Function* function, const BlockInterval* intervals, SlotInterval* slots, Bank bank,
    uint32_t first,
) noexcept nogil:
    """Returns where they end."""
    cdef uint32_t stride = slot_stride(bank)
    cdef Vec[SlotInterval*] wanted
    wanted.size = wanted.capacity = 0
    for value in function.values:
        interval = &intervals[value.id]
        if interval.is_long and value.bank == bank:
            slots[value.id] = SlotInterval(interval.first, interval.last, value.size, 0, NULL)
            wanted.push(function.arena, &slots[value.id])
    cdef uint32_t dwords = pack_slots(function.arena, &wanted)
    for slot_interval in wanted:
        slot_interval.slot = first + stride * slot_interval.slot
    return first + stride * dwords


cdef void load(Function* function, Instr* user, Operand* use, uint32_t slot) noexcept nogil:
    bank = <Bank>use.value.bank
    place = user
    if is_phi(user):
        place = edge_place(preds_for(user.block, bank).items[use - user.uses], bank)
    value = new_value(function, bank, use.value.size)
    value.is_mask, value.use_count = use.value.is_mask, 1
    reload = add_before(function, place, Opcode.P_RELOAD, 1, 0)
    set_spill_slot(reload, slot)
    set_def(reload, 0, value)
    use.value = value


cdef void store(Function* function, Instr* place, Operand* result, uint32_t slot) noexcept nogil:
    spill = add_before(function, place, Opcode.P_SPILL, 0, 1)
    spill.uses[0] = whole(result.value)
    set_spill_slot(spill, slot)
    if result.value.bank == Bank.SGPR:
        function.kernel.usage.sgpr_spills += result.size
    else:
        function.kernel.usage.vgpr_spills += result.size
