"""Carries threats from block to block, until the cures hold on every path."""
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

from gcnback._core.code.function cimport Insts
from gcnback._core.code.hazards.errata cimport raise_export_priority
from gcnback._core.code.hazards.gfx9 cimport add_wait_states
from gcnback._core.code.hazards.rdna cimport add_dependency_waits
from gcnback._core.code.hazards.state cimport (
    SCALAR_SETS, Threat, Threats, Watch, suspect_every_mask,
)
from gcnback._core.code.hazards.xnack cimport break_replay_runs
from gcnback._core.code.operand_view cimport (
    NO_BLOCK, Tables, branch_target, fallthrough, tables_for,
)
from gcnback._core.target.isa.inst cimport Form
from gcnback._core.target.isa.opcode cimport Trait
from gcnback._core.target.processor cimport Feature, has

cdef struct BlockState:
    Threats threats  # on entry
    bint is_settled
    Insts rewritten


cdef inline bint are_alike(const Threat* a, const Threat* b) noexcept nogil:
    return (
        a.kind == b.kind and a.op == b.op
        and a.span.first == b.span.first and a.span.end == b.span.end
    )


cdef void add_threat(Watch* w, BlockState* state, const Threat* threat) noexcept nogil:
    cdef uint32_t t
    for t in range(state.threats.live.size):
        known = &state.threats.live[t]
        if are_alike(known, threat):
            if known.life < threat.life:
                known.life, state.is_settled = threat.life, False
            return
    state.threats.live.push(w.arena, threat[0])
    state.is_settled = False


cdef void flow_into(Watch* w, BlockState* state) noexcept nogil:
    cdef uint32_t i
    for i in range(w.threats.live.size):
        add_threat(w, state, &w.threats.live[i])
    cdef uint64_t news = w.threats.flags & ~state.threats.flags
    state.threats.flags |= w.threats.flags
    for i in range(2 * SCALAR_SETS):
        known = &state.threats.sets[i // 2].words[i % 2]
        news |= w.threats.sets[i // 2].words[i % 2] & ~known[0]
        known[0] |= w.threats.sets[i // 2].words[i % 2]
    if news:
        state.is_settled = False


cdef void enter(Watch* w, BlockState* state, uint32_t size) noexcept nogil:
    state.is_settled = True
    w.threats.live.size = 0
    for threat in state.threats.live:
        w.threats.live.push(w.arena, threat)
    memcpy(w.threats.sets, state.threats.sets, sizeof(w.threats.sets))
    w.threats.flags = state.threats.flags
    w.out = &state.rewritten
    w.out.size = 0
    w.out.reserve(w.arena, size + size // 8 + 2)


cdef uint32_t sweep(Watch* w, Routine* routine, BlockState* states, uint32_t first) noexcept nogil:
    """Rewrites the blocks whose entry has changed. Returns the first that needs another look."""
    cdef uint32_t again = NO_BLOCK, b, taken, following
    for b in range(first, routine.blocks.size):
        if states[b].is_settled:
            continue
        block = &routine.blocks[b]
        enter(w, &states[b], block.insts.size)
        w.is_at_launch = b == 0 and not routine.kernel.is_function
        if has(routine.target, Feature.WAIT_STATE_HAZARDS):
            add_wait_states(w, block)
        else:
            add_dependency_waits(w, block)
        taken, following = branch_target(&w.tables, block), fallthrough(routine, b)
        if following != NO_BLOCK:
            flow_into(w, &states[following])
        if taken != NO_BLOCK:
            flow_into(w, &states[taken])
            if taken <= b and not states[taken].is_settled:
                again = min(again, taken)
    return again


cdef bint crosses_lanes(Routine* routine, const Tables* tables) noexcept nogil:
    cdef uint32_t b, i
    for b in range(routine.blocks.size):
        for i in range(routine.blocks[b].insts.size):
            inst = routine.blocks[b].insts[i]
            if inst.form == Form.DPP16 or tables.infos[inst.op].traits & Trait.CROSS_LANE:
                return True
    return False


cdef int cure_hazards(Routine* routine) noexcept nogil:
    cdef int cures = break_replay_runs(routine) if has(routine.target, Feature.XNACK) else 0
    if has(routine.target, Feature.EXPORT_PRIORITY):
        cures += raise_export_priority(routine)
    cdef BlockState* states = routine.arena.make[BlockState](routine.blocks.size)
    cdef uint32_t first = 0, b
    cdef Watch watch
    memset(&watch, 0, sizeof(watch))
    watch.arena, watch.tables = routine.arena, tables_for(routine.target)
    if has(routine.target, Feature.WAIT_STATE_HAZARDS):
        watch.crosses_lanes = crosses_lanes(routine, &watch.tables)
    if routine.kernel.is_function and not has(routine.target, Feature.RDNA1_HAZARDS):
        suspect_every_mask(&watch, &states[0].threats)
    while first != NO_BLOCK:  # entries only grow, and there are few threats to add
        first = sweep(&watch, routine, states, first)
    for b in range(routine.blocks.size):
        cures += states[b].rewritten.size - routine.blocks[b].insts.size
        routine.blocks[b].insts = states[b].rewritten
    return cures
