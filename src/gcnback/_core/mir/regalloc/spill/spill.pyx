"""Lowers the demand of each bank to its limit, in the order in which the banks feed on each other.

| Bank             | Spills to                   |
| ---------------- | --------------------------- |
| SGPRs            | lanes of VGPRs, or scratch  |
| whole-wave VGPRs | scratch, with every lane on |
| AGPRs            | scratch                     |
| VGPRs            | free AGPRs, then scratch    |

The first two take VGPRs from the last, so its limit is known only after them. belady.pyx chooses
the values in each bank. It requires SSA form with SCC settled, and ensures that the function is
FITTED: assignment will find a register for everything.
"""
from libc.stdint cimport uint32_t

from gcnback._core.mir.convention cimport has_precolours, lane_vgprs, wave_scratch_dwords
from gcnback._core.mir.ir cimport (
    Bank, Demand, Instr, Operand, OperandKind, Stage, in_bank, new_value, set_def,
)
from gcnback._core.mir.liveness cimport (
    find_liveness, footprint, is_at_entry, is_phi, preds_for, refresh_demand,
)
from gcnback._core.mir.regalloc.edit cimport copy_operand, edge_place
from gcnback._core.mir.regalloc.limits cimport (
    AGPR_FILE, demand_limit, may_take_agprs, most_lane_vgprs, most_saved_sgprs, out_of_registers,
    vgpr_limit, vgpr_top, whole_wave_value_vgprs, whole_wave_vgprs,
)
from gcnback._core.mir.regalloc.prepare cimport prepare
from gcnback._core.mir.regalloc.spill.agprs cimport move_accumulators
from gcnback._core.mir.regalloc.spill.belady cimport spill_by_next_use
from gcnback._core.mir.regalloc.spill.overlap cimport overlap_scratch_accesses
from gcnback._core.mir.regalloc.spill.spill_everywhere cimport spill_everywhere
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport align_up
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.calling_convention cimport RESULT_VGPRS, STRIPE, has_stack
from gcnback._core.target.abi.kernel cimport scratch_offset_register
from gcnback._core.target.isa.opcode cimport Opcode
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    SPARE_REGISTERS = 8  # Alignment, spilled lanes and the ids of work-items may take so many.
    SGPRS_BESIDE_VALUES = 16  # These are the special ones, those of lowering, and a descriptor's.
    MOST_IN_FLIGHT = 16  # VGPRs
    SPILLS_FOR_EACH_IN_FLIGHT = 4
    TILE_OPERANDS = 16  # dwords

# A value's live interval since its latest reload.
cdef struct LocalInterval:
    Instr* reload
    Vec[Operand*] uses


cdef int spill(Function* function) noexcept nogil:
    if function.stage != Stage.VIRTUAL:
        return 0
    if function.kernel.attributes.max_vgprs or function.kernel.attributes.max_sgprs:
        keep_to_stated_limits(function)
    cdef bint meets_precolours = prepare(function)
    cdef uint32_t frame_bytes = function.kernel.usage.scratch_bytes
    if function.has_live_sets:
        refresh_demand(function)
    else:
        spill_everywhere(function)
        find_liveness(function)
    function.has_live_sets = False
    if has(function.target, Feature.SEPARATE_AGPR_FILE):
        fit_accumulators(function)
    if meets_precolours or is_crowded(function, Bank.SGPR):
        isolate_phi_operands(function, Bank.SGPR)
        limit = demand_limit(function, Bank.SGPR)
        function.spill_lanes += spill_by_next_use(
            function, Bank.SGPR, limit, function.spill_lanes, 0
        )
    if function.spill_lanes or function.demand.dwords[<int>Bank.WAVE_VGPR]:
        fit_whole_wave_vgprs(function)
    if meets_precolours or is_crowded(function, Bank.VGPR):
        spill_vectors(function)
    if function.kernel.usage.scratch_bytes > frame_bytes:
        check_scratch(function)
    if function.kernel.usage.sgpr_spills or function.kernel.usage.vgpr_spills:
        rename_local_reloads(function)
    function.stage = Stage.FITTED
    return function.kernel.usage.sgpr_spills + function.kernel.usage.vgpr_spills


cdef void require_fit(Function* function) noexcept nogil:
    """Demand counts clobbers and unread inputs too, which need not fit."""
    cdef Demand inputs = Demand([0, 0, 0, 0, 0])
    cdef uint32_t bank
    function.only_claims_to_fit = True
    for block in function.blocks:
        for instr in block.instrs:
            if has_precolours(instr):
                return
            if instr.op == Opcode.P_INPUT:
                inputs.dwords[instr.defs[0].value.bank] += instr.defs[0].size
    for bank in range(Bank.SCC_BIT):
        if bank == Bank.WAVE_VGPR:
            continue
        if is_crowded(function, <Bank>bank) and function.demand.dwords[bank] > inputs.dwords[bank]:
            out_of_registers(function, "demand is above the register limit")


cdef void keep_to_stated_limits(Function* function) noexcept nogil:
    """As in LLVM, a limit is raised to what the function cannot do without."""
    kernel, target = function.kernel, function.target
    cdef uint32_t vgprs = kernel.attributes.max_vgprs, sgprs = kernel.attributes.max_sgprs, least
    if vgprs:
        vgprs *= 2 if has(target, Feature.UNIFIED_VGPR_FILE) else 1
        least = max(widest_instruction(function, Bank.VGPR), kernel.entry.argument_vgprs)
        function.vgpr_limit = min(function.vgpr_limit, max(vgprs, least + SPARE_REGISTERS))
    if sgprs:
        sgprs -= min(sgprs, <uint32_t>SGPRS_BESIDE_VALUES)
        least = max(scratch_offset_register(kernel, target), kernel.entry.argument_sgprs)
        least += widest_instruction(function, Bank.SGPR)
        function.sgpr_limit = min(function.sgpr_limit, max(sgprs, least + SPARE_REGISTERS))


cdef inline bint is_crowded(Function* function, Bank bank) noexcept nogil:
    return function.demand.dwords[<int>bank] > demand_limit(function, bank)


cdef void refuse(Function* function, const char* reason) noexcept nogil:
    kernel = function.kernel
    unsupported(kernel.position, function.arena.format("@%s %s", kernel.name, reason))


cdef void fit_whole_wave_vgprs(Function* function) noexcept nogil:
    """Whole-wave values and the lanes of SGPRs share what ordinary values can spare."""
    cdef bint makes_calls = function.kernel.calls.makes_calls
    cdef int spare = <int>vgpr_top(function) - <int>vgprs_for_ordinary_values(function)
    cdef uint32_t first = align_up(function.kernel.usage.scratch_bytes, 4)
    if function.demand.dwords[<int>Bank.WAVE_VGPR]:
        for_lanes = 0 if makes_calls else fewest_lane_vgprs(function)
        spill_whole_wave_values(function, spare - <int>for_lanes, first)
    spare -= whole_wave_value_vgprs(function)
    move_lanes_to_memory(function, <int>STRIPE if makes_calls else spare)
    if wave_scratch_dwords(function):
        function.wave_scratch = first
        function.kernel.usage.scratch_bytes = first + 4 * wave_scratch_dwords(function)
    if whole_wave_vgprs(function) > vgpr_limit(function):
        refuse(function, "needs more VGPRs for whole-wave values than it may use")


cdef uint32_t vgprs_for_ordinary_values(Function* function) noexcept nogil:
    """They keep half of the file if they need it, and enough for any instruction or call."""
    cdef uint32_t demand = function.demand.dwords[<int>Bank.VGPR], top = vgpr_top(function)
    if demand + whole_wave_vgprs(function) > top:
        demand = min(demand, max(top // 2, widest_instruction(function, Bank.VGPR)))
    return max(demand, <uint32_t>RESULT_VGPRS) if has_stack(function.kernel) else demand


cdef uint32_t widest_instruction(Function* function, Bank bank) noexcept nogil:
    """Bounds the registers that one instruction's operands take at once."""
    cdef uint32_t widest = 0, dwords, i
    for block in function.blocks:
        for instr in block.instrs:
            dwords = 0
            for i in range(instr.def_count + (0 if is_phi(instr) else instr.use_count)):
                if in_bank(&instr.defs[i], bank):  # the uses follow the definitions
                    dwords += footprint(function.target, instr.defs[i].value)
            widest = max(widest, dwords)
    return widest


cdef inline uint32_t fewest_lane_vgprs(const Function* function) noexcept nogil:
    """The lanes of saved SGPRs never go to memory, and the others need a VGPR to get there."""
    return lane_vgprs(function, most_saved_sgprs(function)) + (function.spill_lanes != 0)


cdef void spill_whole_wave_values(Function* function, int vgprs, uint32_t first) noexcept nogil:
    cdef uint32_t demand = function.demand.dwords[<int>Bank.WAVE_VGPR]
    cdef int limit = vgprs - <int>(whole_wave_value_vgprs(function) - demand)
    if <int>demand > limit or function.kernel.calls.makes_calls:
        isolate_phi_operands(function, Bank.WAVE_VGPR)
        limit = max(limit, <int>widest_instruction(function, Bank.WAVE_VGPR))
        function.whole_wave_slots = spill_by_next_use(function, Bank.WAVE_VGPR, limit, first, 0)


cdef void move_lanes_to_memory(Function* function, int vgprs) noexcept nogil:
    """The first lanes go, since the values that are spilled first tend to wait longest."""
    cdef int excess = <int>most_lane_vgprs(function) - vgprs
    cdef uint32_t wave_size = function.target.wave_size
    if excess > 0 and function.spill_lanes > wave_size:
        # One more VGPR's worth goes, to free the VGPR that carries them.
        wanted = <uint32_t>(excess + 1) * wave_size
        function.memory_lanes = min(wanted, <uint32_t>align_up(function.spill_lanes, wave_size))
        function.spill_lanes = max(function.spill_lanes, function.memory_lanes)


cdef void fit_accumulators(Function* function) noexcept nogil:
    if move_accumulators(function):
        find_liveness(function)
    if is_crowded(function, Bank.AGPR):
        spill_bank(function, Bank.AGPR, 0)


cdef void spill_vectors(Function* function) noexcept nogil:
    if not may_take_agprs(function):
        spill_bank(function, Bank.VGPR, 0)
        return
    fit_accumulators(function)
    spill_bank(function, Bank.VGPR, AGPR_FILE - function.demand.dwords[<int>Bank.AGPR])


cdef void spill_bank(Function* function, Bank bank, uint32_t free_agprs) noexcept nogil:
    cdef uint32_t first = align_up(function.kernel.usage.scratch_bytes, 4)
    isolate_phi_operands(function, bank)
    cdef uint32_t limit = demand_limit(function, bank)
    cdef uint32_t reserve = vgprs_in_flight(function, free_agprs) if bank == Bank.VGPR else 0
    cdef uint32_t dwords = spill_by_next_use(function, bank, limit - reserve, first, free_agprs)
    if dwords:
        function.kernel.usage.scratch_bytes = first + 4 * dwords
    if dwords and bank == Bank.VGPR:
        # In a file that is full to the brim, wide tuples would have to move.
        if reserve and widest_instruction(function, bank) >= TILE_OPERANDS:
            limit -= reserve // 2
        overlap_scratch_accesses(function, limit)


cdef uint32_t vgprs_in_flight(Function* function, uint32_t free_agprs) noexcept nogil:
    """A full file leaves no room to start a reload early. So where much goes to scratch anyway, a
    little more does, and those registers take the reloads that are on their way."""
    cdef int limit = demand_limit(function, Bank.VGPR)
    cdef int excess = <int>function.demand.dwords[<int>Bank.VGPR] - limit - <int>free_agprs
    if excess <= 0:
        return 0
    cdef int spare = limit - <int>widest_instruction(function, Bank.VGPR)
    return max(0, min(excess // SPILLS_FOR_EACH_IN_FLIGHT, spare // 8, <int>MOST_IN_FLIGHT))


cdef void check_scratch(Function* function) noexcept nogil:
    if function.kernel.usage.scratch_bytes > function.target.scratch_limit:
        refuse(function, function.arena.format(
            "needs %u bytes of scratch with its spills, over the limit of %u",
            function.kernel.usage.scratch_bytes, function.target.scratch_limit,
        ))


cdef void isolate_phi_operands(Function* function, Bank bank) noexcept nogil:
    """Then no edge needs more registers than its destination, and none reads a slot it writes."""
    cdef uint32_t i, known_values = function.values.size
    cdef Operand* use
    for block in function.blocks:
        phi = block.instrs.first
        while is_at_entry(phi):
            for i in range(phi.use_count):
                use = &phi.uses[i]
                if in_bank(use, bank) and (use.size < use.value.size or is_sibling(phi, use)):
                    place = edge_place(preds_for(block, bank).items[i], bank)
                    copy_operand(function, place, use, bank)
            phi = phi.next
    if function.values.size > known_values:
        find_liveness(function)


cdef inline bint is_sibling(const Instr* phi, const Operand* use) noexcept nogil:
    source = use.value.definition
    return source != phi and source.block == phi.block and is_phi(source)


cdef void rename_local_reloads(Function* function) noexcept nogil:
    """A reload that dies in its block becomes a value of its own, which can be coalesced alone."""
    cdef LocalInterval* intervals = function.arena.make[LocalInterval](function.values.size)
    cdef uint32_t i
    for block in function.blocks:
        for instr in block.instrs:
            for i in range(0 if is_phi(instr) else instr.use_count):
                use = &instr.uses[i]
                if use.kind != OperandKind.VALUE:
                    continue
                interval = &intervals[use.value.id]
                if interval.reload != NULL and interval.reload.block == block:
                    interval.uses.push(function.arena, use)
                    if use.is_last:
                        rename(function, interval)
            if instr.op == Opcode.P_RELOAD or instr.op == Opcode.P_COPY:
                if instr.defs[0].value.definition != instr:
                    intervals[instr.defs[0].value.id].reload = instr
                    intervals[instr.defs[0].value.id].uses.size = 0


cdef void rename(Function* function, LocalInterval* interval) noexcept nogil:
    old = interval.reload.defs[0].value
    value = new_value(function, <Bank>old.bank, old.size)
    value.is_mask = old.is_mask
    set_def(interval.reload, 0, value)
    for use in interval.uses:
        use.value = value
    interval.reload = NULL
