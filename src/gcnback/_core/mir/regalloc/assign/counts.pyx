"""Before assignment this sets each bank's ceiling, and afterwards it stacks the kinds of VGPR.

The ceiling is not the demand, but the most that leaves occupancy as it is.
"""
from libc.stdint cimport uint32_t

from gcnback._core.mir.convention cimport (
    RegisterSet, callee_saved, count_members, lane_vgprs, sgprs_to_save,
)
from gcnback._core.mir.ir cimport Bank, Function, Operand, OperandKind
from gcnback._core.mir.liveness cimport alignment
from gcnback._core.mir.regalloc.assign.coalesce cimport Interference
from gcnback._core.mir.regalloc.assign.register_file cimport FILE_COUNT, FILE_SIZE
from gcnback._core.mir.regalloc.fixed_registers cimport first_gap, reserved_registers
from gcnback._core.mir.regalloc.limits cimport (
    has_relay, register_ceiling, relay_vgprs, whole_wave_vgprs,
)
from gcnback._core.support.bits cimport bit_length, ones
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.calling_convention cimport RESERVED_END, has_stack
from gcnback._core.target.abi.kernel cimport occupancy, vgpr_budget

cdef enum:
    SPARE_SGPRS = 8  # above the demand, for convenience
    FEWEST_WAVES = 3  # on a SIMD; no move is worth going below this


cdef void set_ceilings(Assigner* assigner) noexcept nogil:
    function = assigner.function
    cdef uint32_t ceilings[FILE_COUNT]
    cdef uint32_t bank
    ceilings[<int>Bank.SGPR] = register_ceiling(function, Bank.SGPR)
    ceilings[<int>Bank.VGPR] = register_ceiling(function, Bank.VGPR)
    ceilings[<int>Bank.WAVE_VGPR] = function.demand.dwords[<int>Bank.WAVE_VGPR]
    ceilings[<int>Bank.AGPR] = register_ceiling(function, Bank.AGPR) if has_relay(function) else 0
    for bank in range(FILE_COUNT):
        table = &assigner.coalescing.tables[bank]
        table.ceiling = table.width = ceilings[bank]
        if bank == Bank.VGPR and not (assigner.coalescing.precoloured.size or has_relay(function)):
            keep_occupancy(assigner, table)
        table.soft_limit = function.demand.dwords[bank] + (SPARE_SGPRS if bank == Bank.SGPR else 0)
        table.soft_limit = min(table.soft_limit, table.ceiling)
        table.is_tight = 16 * function.demand.dwords[bank] > 15 * table.ceiling
    file = &assigner.files.banks[<int>Bank.SGPR]
    reserved = reserved_registers(function, Bank.SGPR)
    file.taken[0] = reserved.words[0]
    file.used = bit_length(reserved.words[0] & ones(RESERVED_END))


cdef void keep_occupancy(Assigner* assigner, Interference* table) noexcept nogil:
    """Another VGPR is cheaper than a move, unless it costs a wave. Then the ceiling may yet rise by
    one step, where the moves would be many or in a matrix loop."""
    function, kernel = assigner.function, assigner.function.kernel
    kernel.usage.vgprs = function.demand.dwords[<int>Bank.VGPR] + whole_wave_vgprs(function)
    kernel.usage.sgprs = function.demand.dwords[<int>Bank.SGPR]
    cdef uint32_t waves = occupancy(kernel, function.target), most = table.ceiling
    table.ceiling = table.width = min(most, vgprs_for_values(function, waves))
    table.waves = waves
    while waves > max(<uint32_t>FEWEST_WAVES, function.options.target_waves):
        waves -= 1
        table.width = min(most, vgprs_for_values(function, waves))
        if table.width > table.ceiling:
            break


cdef uint32_t vgprs_for_values(Function* function, uint32_t waves) noexcept nogil:
    cdef uint32_t budget = vgpr_budget(function.kernel, function.target, waves)
    return max(budget, function.kernel.usage.vgprs) - whole_wave_vgprs(function)


cdef void count_registers(Assigner* assigner) noexcept nogil:
    """The VGPRs are: ordinary values, whole-wave values, the lanes that hold SGPRs, the relay."""
    function = assigner.function
    kernel = function.kernel
    cdef uint32_t first = assigner.files.banks[<int>Bank.VGPR].used
    cdef uint32_t values = assigner.files.banks[<int>Bank.WAVE_VGPR].used
    cdef RegisterSet saved
    if has_stack(kernel):
        saved = sgprs_to_save(function)
        function.spill_lanes += count_members(&saved)
    cdef uint32_t for_lanes = lane_vgprs(function, function.spill_lanes)
    if values > 1:
        first += first & alignment(function.target, Bank.VGPR, values) - 1
    if values:
        lift_whole_wave_registers(function, first)
    first += values
    if for_lanes and kernel.calls.makes_calls:
        first = kept_by_callees(function, first, for_lanes)
    function.first_lane_vgpr = first if for_lanes else 0
    kernel.usage.vgprs = first + for_lanes + relay_vgprs(function)
    kernel.usage.agprs = max(kernel.usage.agprs, assigner.files.banks[<int>Bank.AGPR].used)
    kernel.usage.sgprs = assigner.files.banks[<int>Bank.SGPR].used
    cdef bint names_registers = assigner.coalescing.precoloured.size != 0
    if names_registers and kernel.usage.vgprs > vgpr_budget(kernel, function.target, 1):
        unsupported(kernel.position, function.arena.format(
            "with the registers that it names, @%s needs %u VGPRs: too many for its workgroup",
            kernel.name, kernel.usage.vgprs,
        ))


cdef int kept_by_callees(Function* function, uint32_t first, uint32_t count) noexcept nogil:
    cdef RegisterSet clobbered = callee_saved(Bank.VGPR)
    cdef uint32_t i
    for i in range(4):
        clobbered.words[i] = ~clobbered.words[i]
    cdef int found = first_gap(&clobbered, first + (first & 1), FILE_SIZE, count, 2)
    if found < 0:
        unsupported(function.kernel.position, function.arena.format(
            "the registers that @%s names leave none for the SGPRs that it keeps across calls",
            function.kernel.name,
        ))
    return found


cdef void lift_whole_wave_registers(Function* function, uint32_t first) noexcept nogil:
    cdef uint32_t i
    cdef Operand* operand
    for block in function.blocks:
        for instr in block.instrs:
            for i in range(instr.def_count + instr.use_count):
                operand = &instr.defs[i]  # the uses follow the definitions
                if operand.kind == OperandKind.VALUE and operand.value.bank == Bank.WAVE_VGPR:
                    operand.reg += first
