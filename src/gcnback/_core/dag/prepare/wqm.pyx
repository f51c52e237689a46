"""Whole-quad mode: a derivative subtracts the values of neighbouring pixels, so lanes whose pixels
are not covered must run as helpers until the last derivative, and yet have no effect.

LLVM and Mesa's ACO mark single machine instructions by data flow, and switch exec between them.
This pass works on the DAG, and finds one place at which helpers stop: the first after the last node
that needs them which all lanes pass once. Whatever feeds a derivative is placed above it, so it
runs with the helpers unmarked. exact_mode.pyx guards the effects before that place.

    start_lanes                 Helpers join.
    if (live_mask) store        An effect is guarded.
    sample                      This is the last derivative.
    discard                     Helpers leave.
    export

It requires that calls are lowered. It ensures that exec changes only at the ends of blocks.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.analysis.call_effects cimport TAKES_DERIVATIVES, effects_of_call
from gcnback._core.dag.builder cimport (
    constant, erase, pin, remove_dead_nodes, replace, set_arg, undef,
)
from gcnback._core.dag.cfg cimport jump, split_after
from gcnback._core.dag.immediates cimport dpp_fields, start_kind
from gcnback._core.dag.node cimport Block, Flag, Node, Op, arg, derive_from, has_made, is_const
from gcnback._core.dag.prepare.exact_mode cimport guard_effects
from gcnback._core.dag.prepare.normalize cimport normalize_cfg
from gcnback._core.dag.resources cimport needs_quads
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.kernel cimport ShaderStage
from gcnback._core.target.abi.lane_modes cimport SOFT, Discard, Start

cdef enum:
    MOST_GATHERED = 6  # parameter loads in a row
    LAST_QUAD_PERMUTE = 0xFF  # of the controls of DPP
    ALL_FOUR = 15  # This mask of DPP's enables every row, or every bank.


cdef inline bint is_parameter_load(const Node* n) noexcept nogil:
    return n.op == Op.QUAD_INTERPOLATE and n.arity == 1


cdef inline bint has_quad_outputs(const Dag* dag, const Node* n) noexcept nogil:
    return n.op == Op.RETURN and n.arity != 0 and dag.kernel.shader.has_quad_outputs


cdef bint is_reason(const Dag* dag, const Node* n) noexcept nogil:
    """Only pixels have implicit derivatives."""
    if n.op == Op.WQM:
        return n.imm != SOFT
    if effects_of_call(dag, n) & TAKES_DERIVATIVES:
        return True
    return dag.kernel.shader.stage == ShaderStage.PIXEL and (
        needs_quads(n) or has_quad_outputs(dag, n)
    )


cdef void check_place(Dag* dag, Node* n) noexcept nogil:
    if dag.kernel.is_function:
        unsupported(n.position, "kill, demote or init.exec in a function that is not inlined")
    if n.op == Op.START_LANES and n.block != dag.blocks[0]:
        unsupported(n.position, "init.exec outside the entry block")
    if n.op == Op.START_LANES and start_kind(n) == Start.START_WITH_COUNT:
        if arg(n, 0).op != Op.SCALAR_PARAMETER:
            unsupported(n.position, "init.exec.from.input of anything but an inreg argument")


cdef inline bint names_helpers(const Dag* dag) noexcept nogil:
    """Whether `survey` could find anything outside a pixel shader."""
    return (
        has_made(dag, Op.DISCARD) | has_made(dag, Op.START_LANES) | has_made(dag, Op.WQM)
        | has_made(dag, Op.LIVE_MASK) | has_made(dag, Op.QUAD_INTERPOLATE)
    )


cdef void make_strict(Dag* dag, Node* wqm) noexcept nogil:
    """A function cannot turn helpers on for good: its caller's inactive lanes hold values."""
    cdef Node* value = arg(wqm, 0)
    derive_from(dag, wqm)
    replace(dag, wqm, pin(dag, wqm.block, wqm, Op.STRICT_WQM, wqm.bits, 1, &value))


cdef int survey(Dag* dag) noexcept nogil:
    """Whether there is anything to decide."""
    cdef bint has_work = False
    for block in dag.blocks:
        following = block.body.first
        while following != NULL:
            n, following = following, following.next
            if n.op == Op.DISCARD and is_const(arg(n, 0), 0):
                erase(dag, n)
            elif n.op == Op.DISCARD or n.op == Op.START_LANES:
                check_place(dag, n)
                has_work = True
            elif n.op == Op.WQM and dag.kernel.is_function:
                make_strict(dag, n)
            elif n.op == Op.LIVE_MASK or is_parameter_load(n) or is_reason(dag, n):
                has_work = True
    return has_work


# Where helpers run

cdef bint* find_unconditional_blocks(Dag* dag) noexcept nogil:
    """By block: whether all lanes pass it, once."""
    cdef bint* is_unconditional = dag.arena.make[bint](dag.blocks.size)
    cdef uint32_t reach = 0
    for block in dag.blocks:
        is_unconditional[block.index] = reach <= block.index and block.loop == NULL
        for succ in block.succs:
            reach = max(reach, succ.index)
    return is_unconditional


cdef void insist_on_quads(Node* n) noexcept nogil:
    cdef uint32_t i
    if is_parameter_load(n):
        n.flags |= Flag.STRICT_QUADS
    for i in range(n.arity if n.op == Op.QUAD_INTERPOLATE else 0):
        if is_parameter_load(arg(n, i)):
            arg(n, i).flags |= Flag.STRICT_QUADS


cdef void find_broken_quads(Dag* dag, const bint* is_unconditional) noexcept nogil:
    """A parameter load spreads its result over a quad, and interpolation reads all of that. Helpers
    complete the quad only until a branch, a kill or a caller takes lanes out of it."""
    cdef bint has_killed = dag.kernel.is_function
    for block in dag.blocks:
        for n in block.body:
            has_killed |= n.op == Op.DISCARD and n.imm == Discard.KILL
            if has_killed or not is_unconditional[block.index]:
                insist_on_quads(n)


cdef void gather_strict_loads(Block* block) noexcept nogil:
    """Neighbours share one switch of exec. Each result holds a register until it is used."""
    cdef Node* previous = NULL
    cdef uint32_t gathered = 0
    following = block.body.first
    while following != NULL:
        n, following = following, following.next
        if n.op in (Op.DISCARD, Op.CALL, Op.CALL_INDIRECT, Op.INLINE_ASM):
            previous = NULL
        elif is_parameter_load(n) and n.flags & Flag.STRICT_QUADS:
            if previous == NULL or gathered == MOST_GATHERED or arg(n, 0) != arg(previous, 0):
                gathered = 0
            else:
                block.body.remove(n)
                block.body.insert_before(previous.next, n)
            previous, gathered = n, gathered + 1


cdef void trust_quads(Dag* dag, const Node* end, const bint* is_unconditional) noexcept nogil:
    """While every quad is whole, a DPP move within quads never falls back on its old value."""
    for block in dag.blocks:
        for n in block.body:
            if n == end or n.op == Op.DISCARD and n.imm == Discard.KILL:
                return
            if n.op == Op.DPP and is_unconditional[block.index]:
                dpp = dpp_fields(n)
                if dpp.control <= LAST_QUAD_PERMUTE and dpp.row_mask & dpp.bank_mask == ALL_FOUR:
                    set_arg(dag, n, 0, undef(dag, n.bits))


cdef inline bint is_ordinary_load(const Node* n) noexcept nogil:
    return is_parameter_load(n) and not n.flags & Flag.STRICT_QUADS


cdef bint relies_on_helpers(const Node* n) noexcept nogil:
    cdef uint32_t i
    for i in range(n.arity if n.op == Op.QUAD_INTERPOLATE else 0):
        if is_ordinary_load(arg(n, i)):
            return True
    return is_ordinary_load(n)


cdef Node* last_to_need_helpers(Dag* dag) noexcept nogil:
    cdef Node* last = NULL
    cdef bint has_reason = False
    for block in dag.blocks:
        for n in block.body:
            if is_reason(dag, n) or relies_on_helpers(n):
                last, has_reason = n, True
            elif n.op == Op.WQM:
                last = n
    return last if has_reason else NULL


cdef Node* dismiss_helpers(Dag* dag, Node* last, const bint* is_unconditional) noexcept nogil:
    """Returns the node that does it."""
    if last.op == Op.RETURN:
        return last
    cdef Node* unused = constant(dag, 1, 1)
    cdef uint32_t index = last.block.index
    place = last.next
    while place.op == Op.CALL_RESULT:
        place = place.next
    while not is_unconditional[index]:
        index += 1
        place = dag.blocks[index].body.first
    derive_from(dag, last)
    end = pin(dag, dag.blocks[index], place, Op.DISCARD, 0, 1, &unused)
    end.imm = Discard.DISMISS_HELPERS
    return end


cdef void start_helpers(Dag* dag) noexcept nogil:
    """After any init.exec."""
    cdef Block* entry = dag.blocks[0]
    place = entry.body.first
    while place.op == Op.START_LANES:
        place = place.next
    pin(dag, entry, place, Op.START_LANES, 0, 0, NULL).imm = Start.START_WHOLE_QUADS


cdef void hoist_starts(Block* entry) noexcept nogil:
    first = following = entry.body.first
    while following != NULL:
        n, following = following, following.next
        if n.op == Op.START_LANES and n == first:
            first = following
        elif n.op == Op.START_LANES:
            entry.body.remove(n)
            entry.body.insert_before(first, n)


# Discards

cdef void settle_discards(Dag* dag, const Node* end) noexcept nogil:
    """Without helpers every lane that runs is live, and a demoted lane has nobody to help."""
    cdef bint has_helpers = end != NULL
    for block in dag.blocks:
        following = block.body.first
        while following != NULL:
            n, following = following, following.next
            if n == end:
                has_helpers = False
            elif n.op == Op.LIVE_MASK and not has_helpers:
                replace(dag, n, constant(dag, 1, 1))
            elif n.op == Op.DISCARD and not has_helpers:
                n.imm = Discard.KILL
            elif n.op == Op.DISCARD and n.imm == Discard.KILL:
                n.imm = Discard.KILL_AMONG_HELPERS


cdef int split_at_discards(Dag* dag) noexcept nogil:
    """Backwards, so that each node moves once."""
    cdef uint32_t count = dag.blocks.size, i
    for i in range(count):
        block = dag.blocks[i]
        n = block.body.last
        while n != NULL:
            if n.op == Op.DISCARD:
                derive_from(dag, n)
                jump(dag, block, split_after(dag, n))
            n = n.prev
    return dag.blocks.size - count


cdef int decide_modes(Dag* dag) noexcept nogil:
    cdef Node* end = NULL
    cdef int switches = 0
    if dag.kernel.shader.stage != ShaderStage.PIXEL and not names_helpers(dag):
        return 0
    if not survey(dag):
        return 0
    remove_dead_nodes(dag)
    hoist_starts(dag.blocks[0])
    normalize_cfg(dag)
    is_unconditional = find_unconditional_blocks(dag)
    find_broken_quads(dag, is_unconditional)
    if has_made(dag, Op.QUAD_INTERPOLATE):
        for block in dag.blocks:
            gather_strict_loads(block)
    last = last_to_need_helpers(dag)
    if last != NULL:
        end = dismiss_helpers(dag, last, is_unconditional)
        start_helpers(dag)
        trust_quads(dag, end, is_unconditional)
    settle_discards(dag, end)
    if end != NULL:
        switches = 1 + 2 * guard_effects(dag, end)
    return switches + split_at_discards(dag)
