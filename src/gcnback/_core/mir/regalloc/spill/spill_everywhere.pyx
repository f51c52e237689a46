from libc.stdint cimport uint32_t

from gcnback._core.mir.block_intervals cimport Range, find_remote_values
from gcnback._core.mir.ir cimport Bank, Instr, Operand, OperandKind, new_value, set_def, whole
from gcnback._core.mir.liveness cimport is_at_entry, is_phi, preds_for
from gcnback._core.mir.regalloc.edit cimport add_before, edge_place, first_in_body
from gcnback._core.mir.regalloc.spill.slots cimport Lease, pack_slots, slot_stride
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport align_up
from gcnback._core.target.isa.opcode cimport Opcode


cdef void exile_values(Function* function) noexcept nogil:
    cdef Range* ranges = find_remote_values(function)
    if ranges == NULL:
        return
    cdef uint32_t known = function.values.size, i
    cdef Lease* leases = function.arena.make[Lease](known)
    kernel = function.kernel
    function.spill_lanes = give_slots(function, ranges, leases, Bank.SGPR, 0)
    kernel.usage.scratch_bytes = give_slots(
        function, ranges, leases, Bank.VGPR, align_up(kernel.usage.scratch_bytes, 4)
    )
    for block in function.blocks:
        for instr in block.instrs:
            for i in range(instr.use_count):
                use = &instr.uses[i]
                if use.kind == OperandKind.VALUE and use.value.id < known:
                    if ranges[use.value.id].is_remote:
                        load(function, instr, use, leases[use.value.id].slot)
    for block in function.blocks:
        body = first_in_body(block)
        for instr in block.instrs:
            for i in range(instr.def_count):
                result = &instr.defs[i]
                if result.kind == OperandKind.VALUE and result.value.id < known:
                    if ranges[result.value.id].is_remote:
                        place = body if is_at_entry(instr) else instr.next
                        store(function, place, result, leases[result.value.id].slot)


cdef uint32_t give_slots(
    Function* function, const Range* ranges, Lease* leases, Bank bank, uint32_t first
) noexcept nogil:
    """Returns where they end."""
    cdef uint32_t stride = slot_stride(bank)
    cdef Vec[Lease*] wanted
    wanted.size = wanted.capacity = 0
    for value in function.values:
        span = &ranges[value.id]
        if span.is_remote and value.bank == bank:
            leases[value.id] = Lease(span.first, span.last, value.size, 0, NULL)
            wanted.push(function.arena, &leases[value.id])
    cdef uint32_t dwords = pack_slots(function.arena, &wanted)
    for lease in wanted:
        lease.slot = first + stride * lease.slot
    return first + stride * dwords


cdef void load(Function* function, Instr* user, Operand* use, uint32_t slot) noexcept nogil:
    bank = <Bank>use.value.bank
    place = user
    if is_phi(user):
        place = edge_place(preds_for(user.block, bank).items[use - user.uses], bank)
    value = new_value(function, bank, use.value.size)
    value.is_mask, value.use_count = use.value.is_mask, 1
    reload = add_before(function, place, Opcode.P_RELOAD, 1, 0)
    reload.mods.imm = slot
    set_def(reload, 0, value)
    use.value = value


cdef void store(Function* function, Instr* place, Operand* result, uint32_t slot) noexcept nogil:
    spill = add_before(function, place, Opcode.P_SPILL, 0, 1)
    spill.uses[0], spill.mods.imm = whole(result.value), slot
    if result.value.bank == Bank.SGPR:
        function.kernel.usage.sgpr_spills += result.size
    else:
        function.kernel.usage.vgpr_spills += result.size
