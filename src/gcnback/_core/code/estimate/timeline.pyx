"""A discrete-event simulation of issue alone: nothing is computed, and no branch is skipped.

Each wave issues in order. An instruction starts when its operands are ready and its unit is free,
and of the waves that could start one first, that which has waited longest does. A load is known
only to the counter that it raises. A few iterations fill the pipeline, and the next few are timed.

The costs are those of target/model/costs. So every load hits the cache, no access has a bank
conflict, and a barrier waits for nobody.
"""
from libc.stdint cimport uint8_t
from libc.string cimport memset

from gcnback._core.code.estimate.loop_nest cimport DecodedInst
from gcnback._core.code.operand_view cimport REGISTER_CODES, Span, Tables, View, look_at, tables_for
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.isa.counters cimport NO_WAIT
from gcnback._core.target.isa.immediates cimport simm16
from gcnback._core.target.isa.inst cimport NO_REG, Form
from gcnback._core.target.isa.opcode cimport IMAGE_SAMPLER, Format, Trait
from gcnback._core.target.model.costs cimport (
    LDS_PIPE, SCALAR_MEMORY_PIPE, IssueCost, is_memory_pipe, machine_cost,
)
from gcnback._core.target.model.waits cimport Counter, awaited_counts, is_counter_wait
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    COUNTERS = <int>Counter.COUNTER_COUNT
    QUEUE_LENGTH = 64  # No counter counts further.
    FILLING_ITERATIONS = 4
    TIMED_ITERATIONS = 12

cdef struct TimedInst:
    IssueCost cost
    Vec[Span] reads
    Vec[Span] writes
    uint8_t counter  # An access raises it.
    uint8_t awaited[COUNTERS]

cdef struct WaveClock:
    uint64_t ready  # Its next instruction could then start, if its unit were free.
    uint32_t next
    uint32_t iterations
    uint64_t ready_at[<int>REGISTER_CODES]
    uint32_t issued[COUNTERS]
    uint64_t done_at[COUNTERS][QUEUE_LENGTH]

# Time runs on from one loop to the next, so that nothing needs clearing.
cdef struct Timeline:
    Arena* arena
    Tables tables
    TimedInst* body
    uint32_t length
    WaveClock* waves
    uint64_t free_at[<int>PIPES]
    uint64_t horizon  # All that has started is done by then.


cdef Counter counter_raised(const Target* target, const View* view, uint32_t pipe) noexcept nogil:
    cdef bint is_split = has(target, Feature.SPLIT_COUNTERS)
    cdef uint32_t traits = view.info.traits
    if view.format == Format.EXP or view.format == Format.LDSDIR:
        return Counter.EXPCNT
    if pipe == LDS_PIPE or pipe == SCALAR_MEMORY_PIPE:
        return Counter.KMCNT if is_split and pipe == SCALAR_MEMORY_PIPE else Counter.LGKMCNT
    if is_split and view.info.image & IMAGE_SAMPLER:
        return Counter.SAMPLECNT
    if view.info.def_count and view.inst.dst[0] != NO_REG or traits & Trait.LOADS_TO_LDS:
        return Counter.VMCNT
    return Counter.VSCNT if has(target, Feature.STORE_COUNTER) else Counter.VMCNT


cdef void note_registers(Timeline* t, const View* view, TimedInst* timed) noexcept nogil:
    cdef uint32_t i
    for i in range(view.use_count):
        timed.reads.push(t.arena, view.uses[i])
    for i in range(0 if is_memory_pipe(timed.cost.pipe) else view.info.def_count):
        timed.writes.push(t.arena, view.defs[i])


cdef void describe(Timeline* t, DecodedInst* decoded, TimedInst* timed) noexcept nogil:
    cdef View view
    target, inst = t.tables.target, &decoded.insts[0]
    timed.cost = machine_cost(target, inst)
    if is_counter_wait(inst.op):
        awaited_counts(target, inst.op, simm16(inst), timed.awaited)
        return
    memset(timed.awaited, NO_WAIT, COUNTERS)
    look_at(&t.tables, inst, &view)
    note_registers(t, &view, timed)
    if is_memory_pipe(timed.cost.pipe):
        timed.counter = counter_raised(target, &view, timed.cost.pipe)
    elif inst.form == Form.DUAL_X:
        look_at(&t.tables, inst + 1, &view)
        note_registers(t, &view, timed)


cdef uint64_t earliest_start(const WaveClock* wave, TimedInst* timed, uint64_t now) noexcept nogil:
    cdef uint32_t i, oldest
    for span in timed.reads:
        for i in range(span.first, min(<uint32_t>span.end, <uint32_t>REGISTER_CODES)):
            now = max(now, wave.ready_at[i])
    for i in range(COUNTERS):
        if timed.awaited[i] != NO_WAIT:
            oldest = wave.issued[i] - timed.awaited[i]
            now = max(now, wave.done_at[i][oldest % QUEUE_LENGTH])
    return now


cdef void issue_next(Timeline* t, WaveClock* wave, uint64_t start) noexcept nogil:
    timed = &t.body[wave.next]
    cdef uint64_t done = start + timed.cost.latency
    cdef uint32_t i
    t.free_at[timed.cost.pipe] = start + timed.cost.busy
    t.horizon = max(t.horizon, done)
    for span in timed.writes:
        for i in range(span.first, min(<uint32_t>span.end, <uint32_t>REGISTER_CODES)):
            wave.ready_at[i] = done
    if is_memory_pipe(timed.cost.pipe):
        i = timed.counter
        done = max(done, wave.done_at[i][wave.issued[i] % QUEUE_LENGTH])
        wave.issued[i] += 1
        wave.done_at[i][wave.issued[i] % QUEUE_LENGTH] = done
    wave.next = (wave.next + 1) % t.length
    wave.ready = earliest_start(wave, &t.body[wave.next], start + timed.cost.issue)


cdef inline uint64_t start_of(const Timeline* t, const WaveClock* wave) noexcept nogil:
    return max(wave.ready, t.free_at[t.body[wave.next].cost.pipe])


cdef WaveClock* next_to_issue(Timeline* t, uint32_t waves) noexcept nogil:
    cdef WaveClock* first = &t.waves[0]
    cdef uint64_t soonest = start_of(t, first), start
    cdef uint32_t i
    for i in range(1, waves):
        start = start_of(t, &t.waves[i])
        if start < soonest or start == soonest and t.waves[i].ready < first.ready:
            first, soonest = &t.waves[i], start
    return first


cdef uint64_t cycles_with(Timeline* t, uint32_t waves) noexcept nogil:
    """A wave that has been timed goes on, so that the others keep their competition."""
    cdef uint64_t elapsed = 0, start
    cdef uint32_t timed_waves = 0, turns = TIMED_ITERATIONS * waves * waves, i
    for i in range(waves):
        t.waves[i].ready, t.waves[i].next, t.waves[i].iterations = t.horizon, 0, 0
    while timed_waves < waves:
        wave = next_to_issue(t, waves)
        start = start_of(t, wave)
        if wave.next == 0:
            if wave.iterations == FILLING_ITERATIONS:
                elapsed -= start
            elif wave.iterations == FILLING_ITERATIONS + TIMED_ITERATIONS:
                elapsed, timed_waves = elapsed + start, timed_waves + 1
            wave.iterations += 1
        issue_next(t, wave, start)
    return (elapsed + turns // 2) // turns


cdef void time_loop(Timeline* t, CodeLoop* loop, uint32_t waves, LoopTime* time) noexcept nogil:
    cdef uint32_t i
    t.length, t.body = loop.body.size, t.arena.make[TimedInst](loop.body.size)
    for i in range(t.length):
        describe(t, loop.body[i], &t.body[i])
        time.work[t.body[i].cost.pipe] += t.body[i].cost.busy
    time.alone = cycles_with(t, 1)
    time.shared = time.alone if waves == 1 else cycles_with(t, waves)
    for i in range(<uint32_t>PIPES):  # So short a sample may be a little kinder than the truth.
        time.shared = max(time.shared, time.work[i])
    time.alone = max(time.alone, time.shared)


cdef void time_code_loops(
    Arena* arena, const Target* target, CodeLoop** loops, uint32_t count, uint32_t waves,
    LoopTime* times,
) noexcept nogil:
    cdef Timeline* t = arena.make[Timeline]()
    cdef uint32_t i
    t.arena, t.tables = arena, tables_for(target)
    t.waves = arena.make[WaveClock](waves if count else 0)
    for i in range(count):
        time_loop(t, loops[i], waves, &times[i])
