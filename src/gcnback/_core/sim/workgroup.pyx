from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from gcnback._core.sim.graphics cimport start_shader
from gcnback._core.sim.prepare cimport prepare, relocate
from gcnback._core.sim.report cimport fault, heed, trace
from gcnback._core.sim.scoreboard cimport issue
from gcnback._core.sim.state cimport (
    FIRST_VECTOR, GPR_INDEXING, MAX_LANES, SCC_INDEX, SPARE_VGPRS, LdsLoad, Register, Status, Step,
    Unit, Wave, active_lanes, junk, scratch_backing, set_sgprs, vgpr,
)
from gcnback._core.support.bits cimport ones
from gcnback._core.target.isa.inst cimport EXEC, TTMP0
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    # A wave runs far ahead of the others, which shows a missing barrier, but not for ever, so that
    # one wave can wait in a loop for another.
    TURN_STEPS = 4096
    STEPS_BETWEEN_SIGNAL_CHECKS = 1 << 18
    WAVE_SCRATCH_STRIDE = 1 << 24
    JUNK_DWORDS = 4099  # a prime, so that no two rows of registers start alike

ctypedef Step* StepPointer

cdef struct Schedule:
    Machine* machine
    const uint32_t* junk
    uint64_t steps_left  # for this workgroup
    uint64_t unchecked_steps


cdef void fill_with_junk(
    const Schedule* schedule, void* start, size_t size, size_t seed
) noexcept nogil:
    cdef size_t first = 4 * (seed * 521 % JUNK_DWORDS), count
    cdef uint8_t* at = <uint8_t*>start
    while size:
        count = min(size, 4 * JUNK_DWORDS - first)
        memcpy(at, <const uint8_t*>schedule.junk + first, count)
        at, size, first = at + count, size - count, 0


cdef inline uint32_t vector_registers(const Machine* machine) noexcept nogil:
    return machine.vgpr_count + machine.agpr_count


cdef inline size_t wave_scratch_bytes(const Machine* machine) noexcept nogil:
    return <size_t>machine.scratch_bytes * machine.target.wave_size


cdef inline uint32_t workgroup_size(const Machine* machine) noexcept nogil:
    return machine.block[0] * machine.block[1] * machine.block[2]


cdef void allocate(Schedule* schedule) noexcept nogil:
    cdef Machine* machine = schedule.machine
    cdef uint32_t* pattern = machine.arena.make[uint32_t](JUNK_DWORDS)
    cdef uint32_t rows = vector_registers(machine), i
    for i in range(JUNK_DWORDS):
        pattern[i] = junk(i)
    schedule.junk = pattern
    machine.steps = machine.arena.make[StepPointer]((machine.code_end - machine.code_start) // 4)
    machine.lds = machine.arena.make[uint8_t](machine.lds_bytes)
    machine.wave_count = (workgroup_size(machine) - 1) // machine.target.wave_size + 1
    machine.waves = machine.arena.make[Wave](machine.wave_count)
    for i in range(machine.wave_count):
        wave = &machine.waves[i]
        wave.id = i
        wave.vgprs = machine.arena.make[uint32_t]((rows + SPARE_VGPRS) * MAX_LANES)
        wave.registers = machine.arena.make[Register](FIRST_VECTOR + rows)
        wave.scratch = machine.arena.make[uint8_t](wave_scratch_bytes(machine))


cdef void preload_ids(const Machine* machine, Wave* wave) noexcept nogil:
    """Where the ids are architected, they are in the trap handler's registers alone."""
    cdef uint32_t z = machine.workgroup[2] if machine.workgroup_inputs & 4 else 0
    wave.sgprs[TTMP0 + 8] = wave.sgprs[TTMP0 + 8] & ~(31U << 25) | wave.id << 25
    wave.sgprs[TTMP0 + 9] = machine.workgroup[0]
    if machine.workgroup_inputs & 6 or machine.stage != NULL:
        wave.sgprs[TTMP0 + 7] = machine.workgroup[1] & 0xFFFF | z << 16


cdef void preload_sgprs(const Machine* machine, Wave* wave) noexcept nogil:
    cdef uint32_t at = machine.user_sgpr_count, inputs = machine.workgroup_inputs, i
    cdef uint32_t size_info = <uint32_t>(wave.id == 0) << 31 | wave.id << 6 | machine.wave_count
    memcpy(wave.sgprs, machine.user_sgprs, 4 * machine.user_sgprs_given)
    if has(&machine.target, Feature.ARCHITECTED_WORKGROUP_IDS):
        preload_ids(machine, wave)
        inputs &= ~7U
    for i in range(4):
        if inputs >> i & 1:
            wave.sgprs[at] = machine.workgroup[i] if i < 3 else size_info
            at += 1
    wave.scratch_address, wave.flat_scratch[0], wave.flat_scratch[1] = scratch_backing(), 0, 0
    if machine.gets_scratch_offset:
        wave.sgprs[at] = (wave.id + 1) * WAVE_SCRATCH_STRIDE
        wave.scratch_address += wave.sgprs[at]


cdef void preload_vgprs(const Machine* machine, Wave* wave, uint32_t lanes) noexcept nogil:
    cdef bint is_packed = has(&machine.target, Feature.PACKED_WORKITEM_IDS)
    cdef uint32_t lane, axis, rest, position
    for lane in range(lanes):
        rest = wave.id * machine.target.wave_size + lane
        for axis in range(machine.workitem_axes):
            position, rest = rest % machine.block[axis], rest // machine.block[axis]
            if is_packed and axis:
                vgpr(wave, 0)[lane] |= position << 10 * axis
            else:
                vgpr(wave, axis)[lane] = position


cdef void start_wave(const Schedule* schedule, Wave* wave) noexcept nogil:
    cdef const Machine* machine = schedule.machine
    cdef uint32_t size = machine.target.wave_size, rows = vector_registers(machine)
    cdef uint32_t lanes = min(workgroup_size(machine) - wave.id * size, size)
    wave.status, wave.clock = Status.RUNNING, 0
    wave.arrivals = wave.departures = 0
    wave.pc, wave.mode = machine.entry, machine.initial_mode
    memset(wave.queues, 0, sizeof(wave.queues))
    memset(wave.free_at, 0, sizeof(wave.free_at))
    memset(wave.registers, 0, (FIRST_VECTOR + rows) * sizeof(Register))
    fill_with_junk(schedule, wave.sgprs, 4 * SCC_INDEX, 3 * wave.id + 1)
    fill_with_junk(schedule, wave.vgprs, 4 * rows * MAX_LANES, 3 * wave.id + 2)
    fill_with_junk(schedule, wave.scratch, wave_scratch_bytes(machine), 3 * wave.id + 3)
    wave.sgprs[SCC_INDEX] = ~wave.id & 1
    set_sgprs(wave, EXEC, 64, ones(lanes))
    preload_sgprs(machine, wave)
    if machine.stage == NULL:
        preload_vgprs(machine, wave, lanes)
        return
    start_shader(machine, wave)
    if machine.stage.is_pixel and active_lanes(machine, wave) == 0:
        wave.status = Status.ENDED  # the rasterizer makes no such wave


cdef inline const Step* fetch(Machine* machine, const Wave* wave) noexcept nogil:
    if wave.pc >= machine.code_end:
        fault(machine, "the wave ran past the end of the code")
    cdef Step** known = &machine.steps[(wave.pc - machine.code_start) // 4]
    if known[0] == NULL:
        known[0] = prepare(machine, wave.pc)
    machine.step = known[0]
    return known[0]


cdef inline void run_step(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef uint64_t lanes = active_lanes(machine, wave)
    issue(machine, wave, step)
    machine.executed[<int>step.unit] += 1
    wave.pc += step.size
    step.run(machine, wave, step)
    if machine.host.traced != NULL:
        trace(machine, lanes)


cdef void run_relative_step(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef Step relocated
    relocate(machine, wave, step, &relocated)
    run_step(machine, wave, &relocated)
    machine.step = step


cdef void out_of_steps(Machine* machine, Wave* wave) noexcept nogil:
    """Blames a barrier if some wave waits at one."""
    cdef unsigned long long limit = machine.step_limit
    cdef uint32_t i
    for i in range(machine.wave_count):
        if machine.waves[i].status == Status.AT_BARRIER:
            machine.wave, machine.step = &machine.waves[i], machine.waves[i].barrier
            fault(machine, machine.arena.format(
                "the barrier cannot complete: wave %u, now at 0x%x, has not reached it within the "
                "step limit of %llu", wave.id, wave.pc, limit,
            ))
    fetch(machine, wave)
    message = machine.arena.format("the workgroup ran past the step limit of %llu", limit)
    fault(machine, message)


cdef void run_turn(Schedule* schedule, Wave* wave) noexcept nogil:
    cdef Machine* machine = schedule.machine
    cdef uint64_t allowed = min(schedule.steps_left, <uint64_t>TURN_STEPS), taken = 0
    machine.wave = wave
    if allowed == 0:
        out_of_steps(machine, wave)
    while wave.status == Status.RUNNING and taken < allowed:
        step = fetch(machine, wave)
        if step.is_relative or wave.mode & GPR_INDEXING and step.unit == Unit.VECTOR_ALU:
            run_relative_step(machine, wave, step)
        else:
            run_step(machine, wave, step)
        taken += 1
    schedule.steps_left -= taken
    schedule.unchecked_steps += TURN_STEPS  # a short turn may stand for a costly start
    if schedule.unchecked_steps >= STEPS_BETWEEN_SIGNAL_CHECKS:
        schedule.unchecked_steps = 0
        heed(machine.host.poll())


cdef void try_barrier(const Machine* machine, Wave* wave) noexcept nogil:
    """As in the hardware, a wave that has ended does not count."""
    cdef uint64_t latest = wave.clock
    cdef uint32_t i
    for i in range(machine.wave_count):
        other = &machine.waves[i]
        if other.arrivals >= wave.arrivals:
            latest = max(latest, other.arrived_at[wave.arrivals % 2])
        elif other.status == Status.ENDED:
            latest = max(latest, other.clock)
        else:
            return
    wave.status, wave.clock, wave.departures = Status.RUNNING, latest, wave.arrivals


cdef void run_workgroup(Schedule* schedule) noexcept nogil:
    cdef Machine* machine = schedule.machine
    cdef bint is_running = True
    cdef uint32_t i
    schedule.steps_left = machine.step_limit
    fill_with_junk(schedule, machine.lds, machine.lds_bytes, 0)
    if machine.lds_loads != NULL:
        memset(machine.lds_loads, 0, (machine.lds_bytes // 4 + 1) * sizeof(LdsLoad))
    for i in range(machine.wave_count):
        start_wave(schedule, &machine.waves[i])
    while is_running:
        is_running = False
        for i in range(machine.wave_count):
            if machine.waves[i].status == Status.RUNNING:
                run_turn(schedule, &machine.waves[i])
        for i in range(machine.wave_count):
            wave = &machine.waves[i]
            if wave.status == Status.AT_BARRIER:
                try_barrier(machine, wave)
            is_running |= wave.status != Status.ENDED
    for i in range(machine.wave_count):
        machine.wave_cycles += machine.waves[i].clock
        machine.longest_wave = max(machine.longest_wave, machine.waves[i].clock)


cdef void run_grid(Machine* machine) noexcept nogil:
    cdef Schedule schedule = Schedule(machine, NULL, 0, 0)
    cdef uint32_t x, y, z
    machine.trace_region = machine.arena.region()
    allocate(&schedule)
    for z in range(machine.grid[2]):
        for y in range(machine.grid[1]):
            for x in range(machine.grid[0]):
                machine.workgroup[0], machine.workgroup[1], machine.workgroup[2] = x, y, z
                run_workgroup(&schedule)
