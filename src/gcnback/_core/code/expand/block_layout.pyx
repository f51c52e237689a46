"""Chooses the order of the blocks and their branches.

It threads jumps through empty blocks, drops a skip over code that is cheaper to run with no lane on
(as LLVM's SIPreEmitPeephole does), and drops writes of exec that nothing reads. The blocks keep the
order of the linear CFG, except for those that move so that a branch can fall through. There is no
profile, so in a loop a test of equality is taken to fail, as Ball and Larus found that it mostly
does ("Branch Prediction for Free", 1993), and long code that it guards goes after the loop.

It ensures that a block has at most one branch, at its end.
"""
from libc.string cimport memmove, memset

from gcnback._core.code.expand.exec_writes cimport (
    ExecTidier, drop_unused_save, enter_second_side, fuse_compare,
)
from gcnback._core.code.expand.state cimport THE_END, append_inst
from gcnback._core.code.function cimport CodeBlock
from gcnback._core.code.operand_view cimport tables_for
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.abi.calling_convention cimport STACK_POINTER
from gcnback._core.target.isa.immediates cimport set_target_block, target_block
from gcnback._core.target.isa.inst cimport EXEC, INLINE_ZERO, NO_REG, SCC, VCC, Inst
from gcnback._core.target.isa.opcode cimport (
    Format, Opcode, Trait, format_of, is_salu, is_valu, op_info,
)

cdef enum:
    # A branch is not worth its own cost if it skips no more than this many simple instructions.
    SHORT_SKIP = 10
    MEMORY_COST = 4
    NARROW_SIMD_COST = 2  # There a vector instruction holds its unit for four cycles, lanes or not.
    HARMFUL = SHORT_SKIP + 1
    LONG_ARM = 32  # Beside so many instructions, the two jumps to them and back cost little.

cdef struct Node:
    bint needs_exec  # on entry
    bint is_moved  # out of the blocks' order
    uint32_t arrivals
    uint32_t source  # of one arrival
    uint32_t latch  # one more than the block that is laid out before this header, or 0
    uint32_t place  # in routine.blocks

cdef struct Layout:
    Routine* routine
    LoweredBlock* blocks
    Node* nodes
    uint32_t count
    Vec[uint32_t] order
    Vec[uint32_t] unlikely  # These wait for the end of their loop,
    uint32_t unlikely_depth  # which is so deep.


cdef void lay_out_blocks(
    Function* function, Routine* routine, LoweredBlock* blocks, uint32_t count
) noexcept nogil:
    cdef ExecTidier tidier = ExecTidier(routine.arena, function, tables_for(routine.target), NULL)
    cdef Layout layout
    cdef uint32_t i
    memset(&layout, 0, sizeof(Layout))
    layout.routine = routine
    layout.blocks = blocks
    layout.count = count
    layout.nodes = routine.arena.make[Node](count)
    # Backwards, so that what follows a block is tidy already.
    for i in range(count, 0, -1):
        thread_jumps(&layout, &blocks[i - 1])
        drop_short_skip(&layout, i - 1)
        skip_empty_side(&layout, &tidier, &blocks[i - 1])
        drop_unused_save(&tidier, &blocks[i - 1])
        drop_dead_exec_writes(&layout, i - 1)
        fuse_compare(&tidier, &blocks[i - 1])
    for i in range(count):
        thread_jumps(&layout, &blocks[i])
    count_arrivals(&layout)
    choose_order(&layout)
    add_branches(&layout)


# Tidying

cdef inline bint is_jump(const LoweredBlock* lowered) noexcept nogil:
    return lowered.branch == Opcode.NO_OPCODE and lowered.next != THE_END


cdef uint32_t destination(Layout* layout, uint32_t target) noexcept nogil:
    """Past empty blocks. A few steps do, as theirs are threaded too, and stop an empty loop."""
    cdef uint32_t _
    for _ in range(4):
        if target == THE_END or layout.blocks[target].insts.size:
            break
        if not is_jump(&layout.blocks[target]):
            break
        target = layout.blocks[target].next
    return target


cdef void thread_jumps(Layout* layout, LoweredBlock* lowered) noexcept nogil:
    lowered.next = destination(layout, lowered.next)
    if lowered.branch != Opcode.NO_OPCODE:
        lowered.taken = destination(layout, lowered.taken)
        if lowered.taken == lowered.next:
            lowered.branch = Opcode.NO_OPCODE


cdef void drop_short_skip(Layout* layout, uint32_t index) noexcept nogil:
    """Running the skipped code with no lane on is a path of the linear CFG like any other."""
    lowered = &layout.blocks[index]
    if lowered.branch != Opcode.S_CBRANCH_EXECZ:
        return
    cdef uint32_t at = lowered.next, cost = 0, i
    while index < at < lowered.taken and is_jump(&layout.blocks[at]):
        skipped = &layout.blocks[at]
        for i in range(min(skipped.insts.size, <uint32_t>HARMFUL)):
            cost += cost_without_lanes(layout, skipped.insts[i])
        if cost > SHORT_SKIP:
            return
        index = at
        at = skipped.next
    if at == lowered.taken or is_edge_to(layout, lowered.taken, at):
        lowered.branch = Opcode.NO_OPCODE


cdef void skip_empty_side(Layout* layout, ExecTidier* tidier, LoweredBlock* fork) noexcept nogil:
    if is_jump(fork) and enter_second_side(tidier, fork, &layout.blocks[fork.next]):
        layout.nodes[fork.next].needs_exec = True


cdef bint is_edge_to(Layout* layout, uint32_t index, uint32_t target) noexcept nogil:
    lowered = &layout.blocks[index]
    return lowered.is_edge and is_jump(lowered) and lowered.next == target and target > index


cdef uint32_t cost_without_lanes(Layout* layout, const Inst* inst) noexcept nogil:
    cdef uint32_t traits = op_info(inst.op).traits
    if traits & (Trait.HAS_EFFECT | Trait.CROSS_LANE):
        return HARMFUL
    if inst.dst[0] == STACK_POINTER and layout.routine.kernel.calls.has_dynamic_allocas:
        return HARMFUL
    if traits & (Trait.READS_MEMORY | Trait.WRITES_MEMORY):
        return HARMFUL if format_of(layout.routine.target, inst.op) == Format.SMEM else MEMORY_COST
    if not is_valu(format_of(layout.routine.target, inst.op)):
        return 1
    timing, result = &layout.routine.target.timing, op_info(inst.op).defs[0]
    cdef uint32_t cost = 1 if timing.issue_interval == 1 else NARROW_SIMD_COST
    if traits & Trait.TRANSCENDENTAL:
        return cost * timing.slow_rate
    return cost * (timing.f64_rate or 1) if result.is_float and result.bits == 64 else cost


cdef bint reads_exec(const Inst* inst) noexcept nogil:
    cdef uint32_t i
    for i in range(4):
        if inst.src[i] == EXEC or inst.src[i] == EXEC + 1:
            return True
    return op_info(inst.op).traits & (Trait.READS_EXEC | Trait.HAS_EFFECT) != 0


cdef inline bint only_sets_exec(Layout* layout, const Inst* inst) noexcept nogil:
    return inst.dst[0] == EXEC and is_salu(format_of(layout.routine.target, inst.op))


cdef inline bint needs_exec(Layout* layout, uint32_t source, uint32_t target) noexcept nogil:
    return target != THE_END and (target <= source or layout.nodes[target].needs_exec)


cdef inline bint is_end_of_part(Layout* layout, uint32_t index) noexcept nogil:
    """From there, a shader part falls into the next."""
    return layout.routine.kernel.shader.returns_values and index + 1 == layout.count


cdef void drop_dead_exec_writes(Layout* layout, uint32_t index) noexcept nogil:
    lowered = &layout.blocks[index]
    insts = &lowered.insts
    cdef bint is_live = needs_exec(layout, index, lowered.next) or is_end_of_part(layout, index)
    if lowered.branch != Opcode.NO_OPCODE:
        is_live |= lowered.branch == Opcode.S_CBRANCH_EXECZ
        is_live |= needs_exec(layout, index, lowered.taken)
    cdef uint32_t i = insts.size
    while i and not is_live:
        i -= 1
        if only_sets_exec(layout, insts.items[i]):
            insts.size -= 1
            memmove(insts.items + i, insts.items + i + 1, (insts.size - i) * sizeof(Inst*))
        else:
            is_live = reads_exec(insts.items[i])
    for i in range(insts.size if is_live else 0):
        if reads_exec(insts.items[i]) or only_sets_exec(layout, insts.items[i]):
            is_live = reads_exec(insts.items[i])
            break
    layout.nodes[index].needs_exec = is_live


# Layout

cdef void count_arrivals(Layout* layout) noexcept nogil:
    cdef Vec[uint32_t] reached
    cdef uint32_t source, target, side
    memset(&reached, 0, sizeof(reached))
    layout.nodes[0].arrivals = 2  # so it never moves
    reached.push(layout.routine.arena, 0)
    while reached.size:
        source = reached.pop()
        lowered = &layout.blocks[source]
        for side in range(1 if lowered.branch == Opcode.NO_OPCODE else 2):
            target = lowered.taken if side else lowered.next
            if target != THE_END:
                layout.nodes[target].arrivals += 1
                layout.nodes[target].source = source
                if layout.nodes[target].arrivals == 1:
                    reached.push(layout.routine.arena, target)


cdef LoweredBlock* fork_before(Layout* layout, uint32_t index) noexcept nogil:
    """If a block is one arm of a fork and nothing else, the fork."""
    node = &layout.nodes[index]
    fork = &layout.blocks[node.source]
    if node.arrivals != 1 or fork.branch == Opcode.NO_OPCODE:
        return NULL
    return fork if is_jump(&layout.blocks[index]) else NULL


cdef void choose_order(Layout* layout) noexcept nogil:
    """Code on a back edge goes before the header, and code for skipped regions to the end."""
    arena = layout.routine.arena
    cdef uint32_t i, header, unlikely_end = 0
    cdef Vec[uint32_t] rare
    memset(&rare, 0, sizeof(rare))
    for i in range(layout.count, 1, -1):
        header = layout.blocks[i - 1].next
        if fork_before(layout, i - 1) != NULL and 0 < header < i - 1:
            if layout.nodes[header].latch == 0:
                layout.nodes[header].latch = i
                layout.nodes[i - 1].is_moved = True
    for i in range(layout.count):
        if layout.unlikely.size and layout.blocks[i].loop_depth < layout.unlikely_depth:
            place_unlikely_arms(layout)
        if layout.nodes[i].arrivals == 0 or layout.nodes[i].is_moved:
            continue
        if i >= unlikely_end and layout.blocks[i].loop_depth:
            unlikely_end = end_of_unlikely_arm(layout, i)
        order = &layout.unlikely if i < unlikely_end else &layout.order
        if layout.nodes[i].latch:
            order.push(arena, layout.nodes[i].latch - 1)
        (&rare if is_rare(layout, i) or is_end_of_part(layout, i) else order).push(arena, i)
    place_unlikely_arms(layout)
    for i in rare:
        layout.order.push(arena, i)


cdef void place_unlikely_arms(Layout* layout) noexcept nogil:
    for index in layout.unlikely:
        layout.order.push(layout.routine.arena, index)
    layout.unlikely.size = 0


cdef uint32_t end_of_unlikely_arm(Layout* layout, uint32_t first) noexcept nogil:
    """Gives 0 unless a long arm starts here that only a test of equality leads to."""
    fork = &layout.blocks[layout.nodes[first].source]
    if layout.nodes[first].arrivals != 1 or fork.branch != Opcode.S_CBRANCH_SCC1:
        return 0
    cdef uint32_t end = fork.next if fork.taken == first else fork.taken, size = 0, i
    if end < first and is_jump(&layout.blocks[end]):
        end = layout.blocks[end].next
    if not first < end < layout.count or layout.blocks[end].loop_depth != fork.loop_depth:
        return 0
    if side_if_equal(fork) != first:
        return 0
    for i in range(first, min(end, first + LONG_ARM)):
        size += layout.blocks[i].insts.size
    if size < LONG_ARM:
        return 0
    layout.unlikely_depth = fork.loop_depth
    return end


cdef uint32_t side_if_equal(LoweredBlock* fork) noexcept nogil:
    """Gives THE_END for any other test. `x != 0` is how a boolean is tested."""
    cdef uint32_t i
    for i in reversed(range(fork.insts.size)):
        test = fork.insts[i]
        if test.op == Opcode.S_CMP_EQ_U32:
            return fork.taken
        if test.op == Opcode.S_CMP_LG_U32 and test.src[1] != INLINE_ZERO:
            return fork.next
        if test.dst[0] == SCC or test.dst[1] == SCC:
            break
    return THE_END


cdef bint is_rare(Layout* layout, uint32_t index) noexcept nogil:
    """It runs only when no lane is on, and the usual path would have to jump over it."""
    fork = fork_before(layout, index)
    if fork == NULL or fork.branch != Opcode.S_CBRANCH_EXECZ or fork.taken != index:
        return False
    previous = &layout.blocks[layout.order.back()]
    return previous != fork and previous.next == layout.blocks[index].next


cdef uint32_t opposite(uint32_t branch) noexcept nogil:
    if branch == Opcode.S_CBRANCH_EXECZ:
        return Opcode.S_CBRANCH_EXECNZ
    return Opcode.S_CBRANCH_SCC0 if branch == Opcode.S_CBRANCH_SCC1 else Opcode.S_CBRANCH_VCCZ


cdef void add_branch(Layout* layout, uint32_t op, uint32_t target) noexcept nogil:
    info = op_info(op)
    cdef uint32_t condition = NO_REG
    if info.use_count:
        condition = VCC if info.uses[0].fixed == VCC else SCC
    insts = &layout.routine.blocks.back().insts
    branch = append_inst(layout.routine.arena, insts, op, NO_REG, condition, NO_REG)
    set_target_block(branch, target)


cdef inline bint goes_back(Layout* layout, uint32_t place, uint32_t target) noexcept nogil:
    return target <= layout.order[place] or target != THE_END and layout.nodes[target].is_moved


cdef void add_branches(Layout* layout) noexcept nogil:
    routine = layout.routine
    cdef uint32_t i, following, branch, taken, otherwise
    for i in range(layout.order.size):
        lowered = &layout.blocks[layout.order[i]]
        following = layout.order[i + 1] if i + 1 < layout.order.size else <uint32_t>THE_END
        layout.nodes[layout.order[i]].place = routine.blocks.size
        routine.blocks.push(routine.arena, CodeBlock(lowered.insts))
        branch, taken, otherwise = lowered.branch, lowered.taken, lowered.next
        if branch != Opcode.NO_OPCODE:
            if taken == following or otherwise != following and goes_back(layout, i, otherwise):
                branch, taken, otherwise = opposite(branch), otherwise, taken
            add_branch(layout, branch, taken)
            if otherwise != following:
                routine.blocks.resize(routine.arena, routine.blocks.size + 1)
        if otherwise == THE_END:
            if not (routine.kernel.is_function or routine.kernel.shader.returns_values):
                add_branch(layout, Opcode.S_ENDPGM, 0)
        elif otherwise != following:
            add_branch(layout, Opcode.S_BRANCH, otherwise)
    for i in range(routine.blocks.size):
        insts = &routine.blocks[i].insts
        if insts.size and op_info(insts.back().op).traits & Trait.IS_BRANCH:
            set_target_block(insts.back(), layout.nodes[target_block(insts.back())].place)
