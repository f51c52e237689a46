"""Memory serves the lanes of an atomic one by one if they name the same address, and a
compare-and-swap loop then goes round once for each lane. So the lanes combine their operands, and
the first one updates memory for all. This is the aggregation of LLVM's AMDGPUAtomicOptimizer:

    old = atomic add p, x   =>  total, before = scan(x)
                                if this is the first active lane: first = atomic add p, total
                                old = readfirstlane(first) + before

A uniform operand needs only a count of lanes. Any other is scanned with DPP in each row of 16 lanes
(Hillis and Steele, "Data Parallel Algorithms", 1986), and the rows are joined by reading lanes,
which every family can do. The results are those of the lanes going in their order, except that
float sums are regrouped, as they are by LLVM.

The pass adds branches, so it must run before the CFG is final. It learns what is uniform from an
early run of the divergence analysis, which only functions with a candidate pay for. Shaders are
left alone: their drivers have done this, and helper lanes must not count.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.analysis.divergence cimport analyze_divergence, forget_divergence
from gcnback._core.dag.atomics cimport after_update
from gcnback._core.dag.builder cimport (
    append_arg, binary, concat, constant, convert, extract, icmp, new_phi, pin, replace, resize,
    select, unary, undef,
)
from gcnback._core.dag.cfg cimport analyze, branch, jump, new_block, split_after
from gcnback._core.dag.immediates cimport DppFields, dpp_immediate, predicate_of
from gcnback._core.dag.node cimport (
    EQ, GE, NE, VOLATILE, Atomic, Block, Node, NodePointer, Op, arg, derive_from, has_made,
    is_const,
)
from gcnback._core.dag.prepare.expand_atomics cimport has_atomic_instruction
from gcnback._core.dag.prepare.normalize cimport normalize_cfg
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport ones, sign_bit
from gcnback._core.target.abi.kernel cimport Input, ShaderStage, Space
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    ROW_LANES = 16
    ROW_STEPS = 4
    ROW_SHIFT_RIGHT = 0x110  # This control of DPP takes the distance in its low bits.
    EVERY_ROW_OR_BANK = 15
    LOOK_DEPTH = 4  # The search for a test of the lane goes through so many blocks, or operands.

cdef struct Update:
    Node* atomic
    bint is_uniform  # Its operand is.

# What the active lanes' operands come to.
cdef struct Scan:
    Node* total
    Node* before  # This combines those of the lower lanes. In the first, only a sum's is right.


cdef int combine_wave_atomics(Dag* dag) noexcept nogil:
    if not has_made(dag, Op.ATOMIC) or dag.kernel.shader.stage != ShaderStage.NO_STAGE:
        return 0
    cdef Vec[Node*]* candidates = find_candidates(dag)
    if candidates.size == 0:
        return 0
    cdef Vec[Update]* updates = dag.arena.make[Vec[Update]]()
    normalize_cfg(dag)
    analyze_divergence(dag)
    for n in candidates[0]:
        if n.op == Op.ATOMIC and not arg(n, 0).divergent and is_worth_combining(dag, n):
            updates.push(dag.arena, Update(n, not arg(n, 1).divergent))
    forget_divergence(dag)
    cdef int count = updates.size
    while updates.size:  # Going backwards, splitting a block moves each node once.
        combine_update(dag, updates.pop())
    analyze(dag)
    return count


# Which atomics

cdef Vec[Node*]* find_candidates(Dag* dag) noexcept nogil:
    cdef Vec[Node*]* candidates = dag.arena.make[Vec[NodePointer]]()
    analyze(dag)
    for block in dag.blocks:
        for n in block.body:
            if n.op == Op.ATOMIC and can_combine(n) and not runs_in_one_lane(dag, block):
                candidates.push(dag.arena, n)
    return candidates


cdef bint can_combine(const Node* n) noexcept nogil:
    """One flat address may name each lane's own stack. Before the analysis, an address is marked
    divergent only if it plainly is."""
    if n.access.space not in (Space.GLOBAL, Space.LDS) or n.access.flags & VOLATILE:
        return False
    if arg(n, 0).divergent:
        return False
    if Atomic.ATOMIC_FADD <= n.imm <= Atomic.ATOMIC_FMIN:
        return n.bits >= 32
    return Atomic.ATOMIC_ADD <= n.imm <= Atomic.ATOMIC_UMIN and n.imm != Atomic.ATOMIC_NAND


cdef bint is_worth_combining(const Dag* dag, const Node* n) noexcept nogil:
    """LDS serves a wave's lanes in about the time that a scan takes."""
    if not arg(n, 1).divergent:
        return True
    if not has(dag.target, Feature.DPP_FORMS):
        return False
    return n.access.space == Space.GLOBAL or not has_atomic_instruction(dag, n)


cdef bint numbers_lanes(const Node* n, uint32_t depth) noexcept nogil:
    """Whether the value looks as if it were different in each lane."""
    if n.op == Op.INPUT:
        return n.imm == Input.WORKITEM_X
    if n.op == Op.MBCNT_LO or n.op == Op.MBCNT_HI:
        return True
    if n.op == Op.ATOMIC:  # A counter gives each lane another ticket.
        return n.imm in (Atomic.ATOMIC_ADD, Atomic.ATOMIC_SUB, Atomic.ATOMIC_UINC_WRAP)
    if depth == 0:
        return False
    if n.op == Op.AND:
        return arg(n, 1).known_one & 31 == 31 and numbers_lanes(arg(n, 0), depth - 1)
    if n.op in (Op.ZEXT, Op.SEXT, Op.EXTRACT):
        return numbers_lanes(arg(n, 0), depth - 1)
    return n.op in (Op.ADD, Op.OR) and (
        numbers_lanes(arg(n, 0), depth - 1) or numbers_lanes(arg(n, 1), depth - 1)
    )


cdef bint picks_one_lane(const Node* condition, bint holds, uint32_t depth) noexcept nogil:
    if condition.arity != 2 or depth == 0:
        return False
    x, y = arg(condition, 0), arg(condition, 1)
    if condition.op == Op.ICMP and predicate_of(condition) == (EQ if holds else NE):
        return numbers_lanes(x, LOOK_DEPTH) or numbers_lanes(y, LOOK_DEPTH)
    if condition.op == Op.XOR and is_const(y, 1):
        return picks_one_lane(x, not holds, depth - 1)
    return condition.op == (Op.AND if holds else Op.OR) and (
        picks_one_lane(x, holds, depth - 1) or picks_one_lane(y, holds, depth - 1)
    )


cdef bint runs_in_one_lane(const Dag* dag, Block* block) noexcept nogil:
    """Reductions often end under `if lane == 0`. A wrong guess costs only time."""
    cdef uint32_t _
    for _ in range(LOOK_DEPTH):
        if block.index == 0:
            break
        above = block.idom
        if block.preds.size == 1 and above.succs.size == 2:
            if picks_one_lane(arg(above.body.last, 0), above.succs[0] == block, LOOK_DEPTH):
                return True
        block = above
    return dag.kernel.attributes.max_workgroup_size == 1


# Combining the operands

cdef inline Atomic joining(const Node* n) noexcept nogil:
    """What is subtracted is summed first."""
    if n.imm == Atomic.ATOMIC_SUB:
        return Atomic.ATOMIC_ADD
    return Atomic.ATOMIC_FADD if n.imm == Atomic.ATOMIC_FSUB else <Atomic>n.imm


cdef uint64_t identity_of(Atomic how, uint32_t bits) noexcept nogil:
    """That of a float sum is -0, and that of a float bound is a NaN."""
    if how in (Atomic.ATOMIC_MAX, Atomic.ATOMIC_FADD):
        return sign_bit(bits)
    if how in (Atomic.ATOMIC_MIN, Atomic.ATOMIC_FMAX, Atomic.ATOMIC_FMIN):
        return ones(bits - 1)
    return ones(bits) if how in (Atomic.ATOMIC_AND, Atomic.ATOMIC_UMIN) else 0


cdef Node* repeated(Dag* dag, Atomic how, Node* x, Node* count) noexcept nogil:
    if how == Atomic.ATOMIC_FADD:
        return binary(dag, Op.FMUL, x, convert(dag, Op.UITOFP, x.bits, count))
    if how == Atomic.ATOMIC_XOR:
        count = binary(dag, Op.AND, count, constant(dag, 32, 1))
    elif how != Atomic.ATOMIC_ADD:
        return x
    return binary(dag, Op.MUL, x, resize(dag, Op.ZEXT, x.bits, count))


cdef Node* across_lanes(
    Dag* dag, Node* place, Op op, Node* x, Node* y, uint64_t imm
) noexcept nogil:
    """Applies an operation on one or two dwords to values of any width. `y` may be NULL."""
    cdef Node* operands[2]
    cdef Node* whole = NULL
    cdef uint32_t word, width
    for word in range((x.bits + 31) // 32):
        width = min(<uint32_t>x.bits, 32U)
        operands[0] = convert(dag, Op.ANYEXT, 32, extract(dag, x, 32 * word, width))
        operands[1] = y
        if y != NULL and op != Op.READLANE:
            operands[1] = convert(dag, Op.ANYEXT, 32, extract(dag, y, 32 * word, width))
        moved = pin(dag, place.block, place, op, 32, 1 if y == NULL else 2, operands)
        moved.imm = imm
        whole = extract(dag, moved, 0, width) if whole == NULL else concat(dag, whole, moved)
    return whole


cdef Node* shifted_in_rows(
    Dag* dag, Node* place, Node* x, Node* filler, uint32_t distance
) noexcept nogil:
    fields = DppFields(ROW_SHIFT_RIGHT + distance, EVERY_ROW_OR_BANK, EVERY_ROW_OR_BANK, False)
    return across_lanes(dag, place, Op.DPP, filler, x, dpp_immediate(fields))


cdef Node* lanes_below(Dag* dag, Node* mask) noexcept nogil:
    count = binary(dag, Op.MBCNT_LO, extract(dag, mask, 0, 32), constant(dag, 32, 0))
    return count if mask.bits == 32 else binary(dag, Op.MBCNT_HI, extract(dag, mask, 32, 32), count)


cdef Scan scan_lanes(Dag* dag, Node* n) noexcept nogil:
    """What no one needs of `before` dies later."""
    cdef uint32_t step, row
    cdef Node* total = NULL
    how = joining(n)
    identity = constant(dag, n.bits, identity_of(how, n.bits))
    sums = across_lanes(dag, n, Op.SET_INACTIVE, arg(n, 1), identity, 0)
    for step in range(ROW_STEPS):
        sums = after_update(dag, how, sums, shifted_in_rows(dag, n, sums, identity, 1U << step))
    lane, lower_rows = lanes_below(dag, constant(dag, dag.target.wave_size, ~0ULL)), identity
    for row in range(dag.target.wave_size // ROW_LANES):
        end = constant(dag, 32, ROW_LANES * (row + 1) - 1)
        last = across_lanes(dag, n, Op.READLANE, sums, end, 0)
        last = across_lanes(dag, n, Op.WWM, last, NULL, 0)
        if row:
            is_past = icmp(dag, GE, lane, constant(dag, 32, ROW_LANES * row))
            lower_rows = select(dag, is_past, total, lower_rows)
        total = after_update(dag, how, total, last) if row else last
    in_row = across_lanes(dag, n, Op.WWM, shifted_in_rows(dag, n, sums, identity, 1), NULL, 0)
    return Scan(total, after_update(dag, how, lower_rows, in_row))


cdef Node* update_in_one_lane(Dag* dag, Node* n, Node* is_first, Node* total) noexcept nogil:
    """Gives the old value, in every lane."""
    cdef Node* operands[2]
    operands[0], operands[1] = arg(n, 0), total
    after, alone = split_after(dag, n), new_block(dag)
    branch(dag, n.block, is_first, alone, after)
    atomic = pin(dag, alone, NULL, Op.ATOMIC, n.bits, 2, operands)
    atomic.imm, atomic.access = n.imm, n.access
    jump(dag, alone, after)
    old = new_phi(dag, after, n.bits)
    append_arg(dag, old, undef(dag, n.bits))
    append_arg(dag, old, atomic)
    return across_lanes(dag, after.body.first, Op.READFIRSTLANE, old, NULL, 0)


cdef void combine_update(Dag* dag, Update update) noexcept nogil:
    cdef Scan scan
    n, how = update.atomic, joining(update.atomic)
    derive_from(dag, n)
    always = constant(dag, 1, 1)
    active = pin(dag, n.block, n, Op.BALLOT, dag.target.wave_size, 1, &always)
    rank = lanes_below(dag, active)
    if update.is_uniform:
        count = extract(dag, unary(dag, Op.CTPOP, active), 0, 32)
        scan.total = repeated(dag, how, arg(n, 1), count)
        scan.before = repeated(dag, how, arg(n, 1), rank)
    else:
        scan = scan_lanes(dag, n)
    is_first = icmp(dag, EQ, rank, constant(dag, 32, 0))
    first = update_in_one_lane(dag, n, is_first, scan.total)
    old = after_update(dag, <Atomic>n.imm, first, scan.before)
    replace(dag, n, old if how == Atomic.ATOMIC_ADD else select(dag, is_first, first, old))
