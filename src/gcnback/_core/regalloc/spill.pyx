"""SGPRs spill to lanes of VGPRs, so they go first. VGPRs spill to scratch."""
from gcnback._core.isa.target cimport Feature, has
from gcnback._core.mir.ir cimport Instr, Operand, Stage, in_bank
from gcnback._core.mir.liveness cimport find_liveness, is_at_entry, is_phi, preds_for
from gcnback._core.regalloc.edit cimport copy_operand, edge_place
from gcnback._core.regalloc.evict cimport evict
from gcnback._core.regalloc.prepare cimport prepare
from gcnback._core.support.bits cimport align_up
from gcnback._core.support.errors cimport unsupported


cdef int spill(Function* function) except -1 nogil:
    if function.stage != Stage.VIRTUAL:
        return 0
    prepare(function)
    find_liveness(function)
    if wave_vgprs(function) > min(function.vgpr_limit, 256U):
        refuse(function, "needs more VGPRs for whole-wave values than it may use")
    if is_crowded(function, Bank.SGPR):
        isolate_phi_operands(function, Bank.SGPR)
        limit = register_limit(function, Bank.SGPR)
        function.spill_lanes = evict(function, Bank.SGPR, limit, 0, 1)
        find_liveness(function)
    if is_crowded(function, Bank.VGPR):
        spill_to_scratch(function)
    function.stage = Stage.FITTED
    return function.kernel.sgpr_spills + function.kernel.vgpr_spills


cdef inline bint is_crowded(Function* function, Bank bank) noexcept nogil:
    return function.demand.dwords[<int>bank] > register_limit(function, bank)


cdef int refuse(Function* function, const char* reason) except -1 nogil:
    kernel = function.kernel
    return unsupported(kernel.position, function.arena.format("kernel @%s %s", kernel.name, reason))


cdef int spill_to_scratch(Function* function) except -1 nogil:
    cdef uint32_t first = align_up(function.kernel.scratch_bytes, 4)
    isolate_phi_operands(function, Bank.VGPR)
    cdef uint32_t dwords = evict(function, Bank.VGPR, register_limit(function, Bank.VGPR), first, 4)
    find_liveness(function)
    if dwords == 0:
        return 0
    if not has(function.target, Feature.ARCHITECTED_SCRATCH):
        refuse(function, "spills VGPRs, which needs architected scratch")
    function.kernel.scratch_bytes = first + 4 * dwords
    if function.kernel.scratch_bytes > function.target.scratch_limit:
        refuse(function, function.arena.format(
            "needs %u bytes of scratch with its spills, over the limit of %u",
            function.kernel.scratch_bytes, function.target.scratch_limit,
        ))
    return 0


cdef int isolate_phi_operands(Function* function, Bank bank) except -1 nogil:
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
    return find_liveness(function) if function.values.size > known_values else 0


cdef inline bint is_sibling(const Instr* phi, const Operand* use) noexcept nogil:
    source = use.value.definition
    return source != phi and source.block == phi.block and is_phi(source)
