from libc.stdint cimport uint32_t

from gcnback._core.isa.inst cimport EXEC
from gcnback._core.isa.opcode cimport Opcode, Trait, op_info
from gcnback._core.isa.target cimport mask_dwords
from gcnback._core.machine.mask_phis cimport lower_mask_phis
from gcnback._core.machine.variables cimport (
    Update, Variables, emit_on_masks, new_variables, resolve,
)
from gcnback._core.mir.ir cimport (
    ExecUpdate, Instr, MBlock, Operand, OperandKind, absent, fixed, immediate, insert, new_instr,
    set_use,
)
from gcnback._core.support.arena cimport Vec

cdef enum:
    LIGHT_INSTRUCTIONS = 4
    UNSAFE_WITHOUT_LANES = (
        Trait.READS_MEMORY | Trait.WRITES_MEMORY | Trait.HAS_EFFECT | Trait.CROSS_LANE
    )

cdef struct Plan:
    MBlock* block
    MBlock* gate  # NULL if exec is right on every edge into the block
    Vec[MBlock*] skips  # the blocks on the edges that skip to it
    uint32_t farthest  # the last block that an edge from its region reaches
    uint32_t reach  # likewise, from it and those of its child regions that were seen so far
    bint reconverges  # all lanes of its region parent come here
    bint is_finishing  # nothing is left to do from here
    Operand saved  # a copy of its exec

cdef struct Structurizer:
    Function* function
    Plan* plans  # by logical index, until the blocks are numbered anew
    uint32_t count
    Variables* variables


cdef void find_reconvergence(Structurizer* z) noexcept nogil:
    cdef uint32_t i
    for i in reversed(range(z.count)):
        plan = &z.plans[i]
        block = plan.block
        for succ in block.logical_succs:
            plan.reach = max(plan.reach, succ.index)
        plan.farthest = max(plan.farthest, plan.reach)
        if i:
            parent = &z.plans[block.region_parent.index]
            parent.farthest = max(parent.farthest, plan.farthest)
        if block.instrs.size == 1 and block.logical_succs.size < 2:
            plan.is_finishing = plan.reach == 0 or z.plans[plan.reach].is_finishing
            plan.is_finishing &= plan.reach > i or block.instrs.last.op == Opcode.P_END
    for i in range(1, z.count):
        parent = &z.plans[z.plans[i].block.region_parent.index]
        z.plans[i].reconverges = parent.reach <= i
        parent.reach = max(parent.reach, z.plans[i].farthest)


# The linear CFG

cdef void link(Structurizer* z, MBlock* source, MBlock* to) noexcept nogil:
    source.linear_succs.push(z.function.arena, to)
    to.linear_preds.push(z.function.arena, source)


cdef MBlock* new_block(Structurizer* z, const MBlock* near, uint32_t terminator) noexcept nogil:
    cdef MBlock* block = z.function.arena.make[MBlock]()
    instr = new_instr(z.function, terminator, 0, 2 if terminator == Opcode.P_SET_EXEC else 0)
    instr.position = near.instrs.first.position
    insert(block, NULL, instr)
    block.loop_depth = near.loop_depth
    return block


cdef MBlock* entry_of(Structurizer* z, MBlock* block) noexcept nogil:
    gate = z.plans[block.index].gate
    return gate if gate != NULL else block


cdef MBlock* next_for_wave(MBlock* block) noexcept nogil:
    """After a block with one successor."""
    succ = block.logical_succs[0]
    return block.resume if block.resume != NULL and block.resume.index < succ.index else succ


cdef bint may_run_without_lanes(MBlock* block) noexcept nogil:
    """Whether it is harmless, cheaper than a branch, and followed by a block that sets exec."""
    if block.logical_succs.size != 1 or block.instrs.size > LIGHT_INSTRUCTIONS + 1:
        return False
    for instr in block.instrs:
        if instr.next != NULL and op_info(instr.op).traits & UNSAFE_WITHOUT_LANES:
            return False
    return next_for_wave(block).parked


cdef void enter(Structurizer* z, MBlock* source, MBlock* block) noexcept nogil:
    """From a block that has just set exec, perhaps to zero."""
    link(z, source, block)
    if block.resume != NULL and not may_run_without_lanes(block):
        skip = new_block(z, block.resume, Opcode.P_JUMP)
        z.plans[block.resume.index].skips.push(z.function.arena, skip)
        link(z, source, skip)
        link(z, skip, entry_of(z, block.resume))


cdef void link_block(Structurizer* z, Plan* plan) noexcept nogil:
    block = plan.block
    if plan.gate != NULL and plan.reconverges:
        link(z, plan.gate, block)
    elif plan.gate != NULL:
        enter(z, plan.gate, block)
    if block.instrs.last.op == Opcode.P_SET_EXEC:
        enter(z, block, z.plans[block.index + 1].block)
    elif block.logical_succs.size == 1 and next_for_wave(block).parked:
        link(z, block, entry_of(z, next_for_wave(block)))
    else:
        for succ in block.logical_succs:
            block.linear_succs.push(z.function.arena, succ)
    if not block.parked:  # in the logical order, which its linear phis rely on
        block.linear_preds = block.logical_preds
        block.linear_preds.capacity = 0


cdef void append_block(Function* function, MBlock* block) noexcept nogil:
    block.index = function.blocks.size
    function.blocks.push(function.arena, block)


cdef void build_linear_cfg(Structurizer* z) noexcept nogil:
    cdef uint32_t i
    for i in range(z.count):
        plan = &z.plans[i]
        if plan.block.parked and not plan.is_finishing:
            plan.gate = new_block(z, plan.block, Opcode.P_SET_EXEC)
    for i in range(z.count):
        link_block(z, &z.plans[i])


cdef void number_blocks(Structurizer* z) noexcept nogil:
    cdef uint32_t i
    z.function.blocks.size = 0
    for i in range(z.count):
        for skip in z.plans[i].skips:
            append_block(z.function, skip)
        if z.plans[i].gate != NULL:
            append_block(z.function, z.plans[i].gate)
        append_block(z.function, z.plans[i].block)


# Exec masks

cdef inline Operand active_lanes(const Structurizer* z) noexcept nogil:
    return fixed(EXEC, mask_dwords(z.function.target))


cdef Operand saved_exec(Structurizer* z, Plan* plan) noexcept nogil:
    if plan.saved.kind == OperandKind.ABSENT:
        plan.saved = emit_on_masks(
            z.function, plan.block, Opcode.P_COPY, NULL, active_lanes(z), absent()
        )
    return plan.saved


cdef void set_gate(MBlock* gate, ExecUpdate update, Operand a, Operand b) noexcept nogil:
    instr = gate.instrs.last
    instr.mods.imm, instr.use_count = update, 1 if b.kind == OperandKind.ABSENT else 2
    set_use(instr, 0, a)
    set_use(instr, 1, b)


cdef bint restore_without_state(Structurizer* z, Plan* plan) noexcept nogil:
    """Most gates can tell their lanes from the exec of their region parent."""
    parent = &z.plans[plan.block.region_parent.index]
    branch = parent.block.instrs.last
    if plan.reconverges:
        set_gate(plan.gate, ExecUpdate.EXEC_SET, saved_exec(z, parent), absent())
    elif plan.block.logical_preds[0] == parent.block:
        rest = ExecUpdate.EXEC_BOTH
        if branch.mods.imm == ExecUpdate.EXEC_AND:
            rest = ExecUpdate.EXEC_REST
        set_gate(plan.gate, rest, saved_exec(z, parent), branch.uses[0])
    else:
        return False
    return True


cdef void add_leaving_lanes(Structurizer* z, const Update* update) noexcept nogil:
    cdef Instr* branch = update.block.instrs.last
    cdef bint is_first = update.old.kind == OperandKind.IMMEDIATE
    f, block, lanes = z.function, update.block, active_lanes(z)
    if branch.op == Opcode.P_SET_EXEC:
        op = Opcode.S_AND_NOT1_B32 if branch.mods.imm == ExecUpdate.EXEC_AND else Opcode.S_AND_B32
        lanes = emit_on_masks(f, block, op, NULL, lanes, branch.uses[0])
    emit_on_masks(
        f, block, Opcode.P_COPY if is_first else Opcode.S_OR_B32, update.value, lanes, update.old
    )


cdef void collect_lanes(Structurizer* z, Plan* plan) noexcept nogil:
    """The other gates have a mask, to which each predecessor adds the lanes that it sends."""
    cdef uint32_t count = plan.block.logical_preds.size, i
    cdef Update* updates = z.function.arena.make[Update](count)
    for i in range(count):
        updates[i].block = plan.block.logical_preds[i]
    none = immediate(0, active_lanes(z).size)
    lanes = resolve(z.variables, plan.block.region_parent, none, updates, count, plan.gate)
    for i in range(count):
        add_leaving_lanes(z, &updates[i])
    set_gate(plan.gate, ExecUpdate.EXEC_SET, lanes, absent())


cdef int structurize(Function* function) except -1 nogil:
    cdef Structurizer z = Structurizer(function, NULL, function.blocks.size, NULL)
    cdef uint32_t i, gates = 0
    z.plans = function.arena.make[Plan](z.count)
    for block in function.blocks:
        z.plans[block.index].block = block
    find_reconvergence(&z)
    build_linear_cfg(&z)
    for i in range(z.count):
        if z.plans[i].gate != NULL:
            gates += 1
            z.plans[i].reconverges = restore_without_state(&z, &z.plans[i])
    number_blocks(&z)
    if gates:
        z.variables = new_variables(function)
    for i in range(z.count):
        if z.plans[i].gate != NULL:
            if not z.plans[i].reconverges:
                collect_lanes(&z, &z.plans[i])
            lower_mask_phis(z.variables, z.plans[i].block)
    return gates
