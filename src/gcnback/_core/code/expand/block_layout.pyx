from libc.string cimport memmove, memset

from gcnback._core.code.expand.state cimport THE_END, append_inst
from gcnback._core.code.function cimport CodeBlock
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.abi.calling_convention cimport STACK_POINTER
from gcnback._core.target.isa.inst cimport EXEC, NO_REG, SCC, VCC, Inst
from gcnback._core.target.isa.opcode cimport Format, Opcode, Trait, format_of, is_salu, op_info

cdef enum:
    # A branch is not worth its own cost if it skips no more than this many simple instructions.
    SHORT_SKIP = 10
    MEMORY_COST = 4
    HARMFUL = SHORT_SKIP + 1

cdef struct Node:
    bint needs_exec  # on entry
    bint is_moved  # out of the blocks' order
    uint32_t arrivals
    uint32_t source  # of one arrival
    uint32_t latch  # one more than the stretch that is laid out before this header, or 0
    uint32_t place  # in routine.blocks

cdef struct Linker:
    Routine* routine
    Stretch* stretches
    Node* nodes
    uint32_t count
    Vec[uint32_t] order


cdef void link_stretches(Routine* routine, Stretch* stretches, uint32_t count) noexcept nogil:
    cdef Linker linker
    cdef uint32_t i
    memset(&linker, 0, sizeof(Linker))
    linker.routine = routine
    linker.stretches = stretches
    linker.count = count
    linker.nodes = routine.arena.make[Node](count)
    # Backwards, so that what follows a stretch is tidy already.
    for i in range(count, 0, -1):
        thread_jumps(&linker, &stretches[i - 1])
        drop_short_skip(&linker, i - 1)
        drop_dead_exec_writes(&linker, i - 1)
    for i in range(count):
        thread_jumps(&linker, &stretches[i])
    count_arrivals(&linker)
    choose_order(&linker)
    add_branches(&linker)


# Tidying

cdef inline bint is_jump(const Stretch* stretch) noexcept nogil:
    return stretch.branch == Opcode.NO_OPCODE and stretch.next != THE_END


cdef uint32_t destination(Linker* linker, uint32_t target) noexcept nogil:
    """Past empty stretches. A few steps do, as theirs are threaded too, and stop an empty loop."""
    cdef uint32_t _
    for _ in range(4):
        if target == THE_END or linker.stretches[target].insts.size:
            break
        if not is_jump(&linker.stretches[target]):
            break
        target = linker.stretches[target].next
    return target


cdef void thread_jumps(Linker* linker, Stretch* stretch) noexcept nogil:
    stretch.next = destination(linker, stretch.next)
    if stretch.branch != Opcode.NO_OPCODE:
        stretch.taken = destination(linker, stretch.taken)
        if stretch.taken == stretch.next:
            stretch.branch = Opcode.NO_OPCODE


cdef void drop_short_skip(Linker* linker, uint32_t index) noexcept nogil:
    """Running the skipped code with no lane on is a path of the linear CFG like any other."""
    stretch = &linker.stretches[index]
    if stretch.branch != Opcode.S_CBRANCH_EXECZ:
        return
    cdef uint32_t at = stretch.next, cost = 0, i
    while index < at < stretch.taken and is_jump(&linker.stretches[at]):
        skipped = &linker.stretches[at]
        for i in range(min(skipped.insts.size, <uint32_t>HARMFUL)):
            cost += cost_without_lanes(linker, skipped.insts[i])
        if cost > SHORT_SKIP:
            return
        index = at
        at = skipped.next
    if at == stretch.taken or is_edge_to(linker, stretch.taken, at):
        stretch.branch = Opcode.NO_OPCODE


cdef bint is_edge_to(Linker* linker, uint32_t index, uint32_t target) noexcept nogil:
    stretch = &linker.stretches[index]
    return stretch.is_edge and is_jump(stretch) and stretch.next == target and target > index


cdef uint32_t cost_without_lanes(Linker* linker, const Inst* inst) noexcept nogil:
    cdef uint32_t traits = op_info(inst.op).traits
    if traits & (Trait.HAS_EFFECT | Trait.CROSS_LANE):
        return HARMFUL
    if inst.dst[0] == STACK_POINTER and linker.routine.kernel.calls.has_dynamic_allocas:
        return HARMFUL
    if traits & (Trait.READS_MEMORY | Trait.WRITES_MEMORY):
        return HARMFUL if format_of(linker.routine.target, inst.op) == Format.SMEM else MEMORY_COST
    return 1


cdef bint reads_exec(const Inst* inst) noexcept nogil:
    cdef uint32_t i
    for i in range(4):
        if inst.src[i] == EXEC or inst.src[i] == EXEC + 1:
            return True
    return op_info(inst.op).traits & (Trait.READS_EXEC | Trait.HAS_EFFECT) != 0


cdef inline bint only_sets_exec(Linker* linker, const Inst* inst) noexcept nogil:
    return inst.dst[0] == EXEC and is_salu(format_of(linker.routine.target, inst.op))


cdef inline bint needs_exec(Linker* linker, uint32_t source, uint32_t target) noexcept nogil:
    return target != THE_END and (target <= source or linker.nodes[target].needs_exec)


cdef inline bint is_end_of_part(Linker* linker, uint32_t index) noexcept nogil:
    """From there, a shader part falls into the next."""
    return linker.routine.kernel.shader.returns_values and index + 1 == linker.count


cdef void drop_dead_exec_writes(Linker* linker, uint32_t index) noexcept nogil:
    stretch = &linker.stretches[index]
    insts = &stretch.insts
    cdef bint is_live = needs_exec(linker, index, stretch.next) or is_end_of_part(linker, index)
    if stretch.branch != Opcode.NO_OPCODE:
        is_live |= stretch.branch == Opcode.S_CBRANCH_EXECZ
        is_live |= needs_exec(linker, index, stretch.taken)
    cdef uint32_t i = insts.size
    while i and not is_live:
        i -= 1
        if only_sets_exec(linker, insts.items[i]):
            insts.size -= 1
            memmove(insts.items + i, insts.items + i + 1, (insts.size - i) * sizeof(Inst*))
        else:
            is_live = reads_exec(insts.items[i])
    for i in range(insts.size if is_live else 0):
        if reads_exec(insts.items[i]) or only_sets_exec(linker, insts.items[i]):
            is_live = reads_exec(insts.items[i])
            break
    linker.nodes[index].needs_exec = is_live


# Layout

cdef void count_arrivals(Linker* linker) noexcept nogil:
    cdef Vec[uint32_t] reached
    cdef uint32_t source, target, side
    memset(&reached, 0, sizeof(reached))
    linker.nodes[0].arrivals = 2  # so it never moves
    reached.push(linker.routine.arena, 0)
    while reached.size:
        source = reached.pop()
        stretch = &linker.stretches[source]
        for side in range(1 if stretch.branch == Opcode.NO_OPCODE else 2):
            target = stretch.taken if side else stretch.next
            if target != THE_END:
                linker.nodes[target].arrivals += 1
                linker.nodes[target].source = source
                if linker.nodes[target].arrivals == 1:
                    reached.push(linker.routine.arena, target)


cdef Stretch* fork_before(Linker* linker, uint32_t index) noexcept nogil:
    """If a stretch is one arm of a fork and nothing else, the fork."""
    node = &linker.nodes[index]
    fork = &linker.stretches[node.source]
    if node.arrivals != 1 or fork.branch == Opcode.NO_OPCODE:
        return NULL
    return fork if is_jump(&linker.stretches[index]) else NULL


cdef void choose_order(Linker* linker) noexcept nogil:
    """Code on a back edge goes before the header, and code for skipped regions to the end."""
    arena = linker.routine.arena
    cdef uint32_t i, header
    cdef Vec[uint32_t] rare
    memset(&rare, 0, sizeof(rare))
    for i in range(linker.count, 1, -1):
        header = linker.stretches[i - 1].next
        if fork_before(linker, i - 1) != NULL and 0 < header < i - 1:
            if linker.nodes[header].latch == 0:
                linker.nodes[header].latch = i
                linker.nodes[i - 1].is_moved = True
    for i in range(linker.count):
        if linker.nodes[i].arrivals == 0 or linker.nodes[i].is_moved:
            continue
        if linker.nodes[i].latch:
            linker.order.push(arena, linker.nodes[i].latch - 1)
        (&rare if is_rare(linker, i) or is_end_of_part(linker, i) else &linker.order).push(arena, i)
    for i in rare:
        linker.order.push(arena, i)


cdef bint is_rare(Linker* linker, uint32_t index) noexcept nogil:
    """It runs only when no lane is on, and the usual path would have to jump over it."""
    fork = fork_before(linker, index)
    if fork == NULL or fork.branch != Opcode.S_CBRANCH_EXECZ or fork.taken != index:
        return False
    previous = &linker.stretches[linker.order.back()]
    return previous != fork and previous.next == linker.stretches[index].next


cdef uint32_t opposite(uint32_t branch) noexcept nogil:
    if branch == Opcode.S_CBRANCH_EXECZ:
        return Opcode.S_CBRANCH_EXECNZ
    return Opcode.S_CBRANCH_SCC0 if branch == Opcode.S_CBRANCH_SCC1 else Opcode.S_CBRANCH_VCCZ


cdef void add_branch(Linker* linker, uint32_t op, uint32_t target) noexcept nogil:
    info = op_info(op)
    cdef uint32_t condition = NO_REG
    if info.use_count:
        condition = VCC if info.uses[0].fixed == VCC else SCC
    insts = &linker.routine.blocks.back().insts
    append_inst(linker.routine.arena, insts, op, NO_REG, condition, NO_REG).mods.imm = target


cdef void add_branches(Linker* linker) noexcept nogil:
    routine = linker.routine
    cdef uint32_t i, following, branch, taken, otherwise
    for i in range(linker.order.size):
        stretch = &linker.stretches[linker.order[i]]
        following = linker.order[i + 1] if i + 1 < linker.order.size else <uint32_t>THE_END
        linker.nodes[linker.order[i]].place = routine.blocks.size
        routine.blocks.push(routine.arena, CodeBlock(stretch.insts))
        branch, taken, otherwise = stretch.branch, stretch.taken, stretch.next
        if branch != Opcode.NO_OPCODE:
            if taken == following or otherwise != following and otherwise <= linker.order[i]:
                branch, taken, otherwise = opposite(branch), otherwise, taken
            add_branch(linker, branch, taken)
            if otherwise != following:
                routine.blocks.resize(routine.arena, routine.blocks.size + 1)
        if otherwise == THE_END:
            if not (routine.kernel.is_function or routine.kernel.shader.returns_values):
                add_branch(linker, Opcode.S_ENDPGM, 0)
        elif otherwise != following:
            add_branch(linker, Opcode.S_BRANCH, otherwise)
    for i in range(routine.blocks.size):
        insts = &routine.blocks[i].insts
        if insts.size and op_info(insts.back().op).traits & Trait.IS_BRANCH:
            insts.back().mods.imm = linker.nodes[insts.back().mods.imm].place
