"""The hazard recognizer: it separates instructions that the hardware does not interlock.

hazards.table says which those are. This is a forward dataflow analysis, iterated to a fixed point,
as in ACO's aco_insert_NOPs; LLVM's GCNHazardRecognizer searches backwards from each victim instead.
A block's entry state is the union of what its predecessors leave, with the longer life of each
pending hazard. The block is rewritten from its original code whenever that state grows.

    v_readfirstlane_b32 s0, v1          s0 is pending for 5 wait states
    s_cbranch_scc1 A                    4 are left on both edges
    ...
 A: s_nop 3                             the cure
    global_load_dword v0, v2, s[0:1]

It requires the waits to be in place, since they count as wait states. It ensures that no hazard is
left on any path, and that none is pending at a call or a return.
"""
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

from gcnback._core.code.function cimport Insts
from gcnback._core.code.hazards.dependencies cimport add_dependency_waits, choose_rows
from gcnback._core.code.hazards.errata cimport raise_export_priority
from gcnback._core.code.hazards.state cimport (
    SCALAR_SETS, HazardState, PendingHazard, Recognizer, suspect_every_sgpr,
)
from gcnback._core.code.hazards.wait_states cimport add_wait_states, choose_triggers
from gcnback._core.code.hazards.xnack cimport break_replay_runs
from gcnback._core.code.operand_view cimport (
    NO_BLOCK, branch_target, fallthrough, follows_other_code, tables_for,
)
from gcnback._core.target.processor cimport Feature, has

cdef struct BlockState:
    HazardState entry
    bint is_settled
    Insts rewritten


cdef inline bint are_alike(const PendingHazard* a, const PendingHazard* b) noexcept nogil:
    return (
        a.kind == b.kind and a.op == b.op
        and a.span.first == b.span.first and a.span.end == b.span.end
    )


cdef void add_hazard(Recognizer* r, BlockState* state, const PendingHazard* hazard) noexcept nogil:
    cdef uint32_t t
    for t in range(state.entry.pending.size):
        known = &state.entry.pending[t]
        if are_alike(known, hazard):
            if known.life < hazard.life:
                known.life, state.is_settled = hazard.life, False
            return
    state.entry.pending.push(r.arena, hazard[0])
    state.is_settled = False


cdef void flow_into(Recognizer* r, BlockState* state) noexcept nogil:
    cdef uint32_t i
    for i in range(r.state.pending.size):
        add_hazard(r, state, &r.state.pending[i])
    cdef uint64_t news = r.state.flags & ~state.entry.flags
    state.entry.flags |= r.state.flags
    for i in range(2 * SCALAR_SETS):
        known = &state.entry.sets[i // 2].words[i % 2]
        news |= r.state.sets[i // 2].words[i % 2] & ~known[0]
        known[0] |= r.state.sets[i // 2].words[i % 2]
    if news:
        state.is_settled = False


cdef void enter(Recognizer* r, BlockState* state, uint32_t size) noexcept nogil:
    state.is_settled = True
    r.state.pending.size = 0
    for hazard in state.entry.pending:
        r.state.pending.push(r.arena, hazard)
    memcpy(r.state.sets, state.entry.sets, sizeof(r.state.sets))
    r.state.flags = state.entry.flags
    r.out = &state.rewritten
    r.out.size = 0
    r.out.reserve(r.arena, size + size // 8 + 2)


cdef uint32_t sweep(
    Recognizer* r, Routine* routine, BlockState* states, uint32_t first
) noexcept nogil:
    """Rewrites the blocks whose entry has changed. Returns the first that needs another look."""
    cdef uint32_t again = NO_BLOCK, b, taken, following
    for b in range(first, routine.blocks.size):
        if states[b].is_settled:
            continue
        block = &routine.blocks[b]
        enter(r, &states[b], block.insts.size)
        r.is_at_launch = b == 0 and not follows_other_code(routine)
        if has(routine.target, Feature.WAIT_STATE_HAZARDS):
            add_wait_states(r, block)
        else:
            add_dependency_waits(r, block)
        taken, following = branch_target(&r.tables, block), fallthrough(routine, b)
        if following != NO_BLOCK:
            flow_into(r, &states[following])
        if taken != NO_BLOCK:
            flow_into(r, &states[taken])
            if taken <= b and not states[taken].is_settled:
                again = min(again, taken)
    return again


cdef int cure_hazards(Routine* routine) noexcept nogil:
    cdef int cures = break_replay_runs(routine) if has(routine.target, Feature.XNACK) else 0
    if has(routine.target, Feature.EXPORT_PRIORITY):
        cures += raise_export_priority(routine)
    cdef BlockState* states = routine.arena.make[BlockState](routine.blocks.size)
    cdef uint32_t first = 0, b
    cdef Recognizer recognizer
    memset(&recognizer, 0, sizeof(recognizer))
    recognizer.arena, recognizer.tables = routine.arena, tables_for(routine.target)
    if has(routine.target, Feature.WAIT_STATE_HAZARDS):
        choose_triggers(&recognizer, routine)
    else:
        choose_rows(&recognizer)
    if follows_other_code(routine):
        suspect_every_sgpr(&recognizer, &states[0].entry)
    while first != NO_BLOCK:  # Entry states only grow, and there are few hazards to add.
        first = sweep(&recognizer, routine, states, first)
    for b in range(routine.blocks.size):
        cures += states[b].rewritten.size - routine.blocks[b].insts.size
        routine.blocks[b].insts = states[b].rewritten
    return cures
