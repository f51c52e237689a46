from libc.string cimport memset

from gcnback._core.isa.kernel cimport Kernel, occupancy
from gcnback._core.isa.opcode cimport Format, Opcode, OpInfo, Trait, format_of, op_info
from gcnback._core.isa.target cimport Family, Feature, has
from gcnback._core.sim.report cimport fault, register_name
from gcnback._core.sim.state cimport Queue, Register, Span, Unit

# The cycle model, which docs/simulator.md explains.
cdef enum:
    SIMDS = 4
    SLOW_RATE = 4  # transcendentals and full 32-bit multiplications
    RDNA_F64_RATE = 16
    BRANCH_CYCLES = 4
    SCALAR_LATENCY = 2
    RDNA_PIPELINE = 4
    SCALAR_MEMORY_LATENCY = 40
    LDS_LATENCY = 64
    VECTOR_MEMORY_LATENCY = 320


cdef bint is_slow(Opcode op) noexcept nogil:
    return op_info(op).traits & Trait.TRANSCENDENTAL or op in (
        Opcode.V_MUL_LO_U32, Opcode.V_MUL_HI_U32, Opcode.V_MUL_HI_I32, Opcode.V_MAD_U64_U32,
        Opcode.V_MAD_I64_I32,
    )


cdef bint uses_f64(const OpInfo* info) noexcept nogil:
    cdef bint makes = info.defs[0].is_float and info.defs[0].bits == 64
    return makes or info.uses[0].is_float and info.uses[0].bits == 64


cdef void prepare_counters(const Machine* machine, Step* step) noexcept nogil:
    cdef Opcode op = <Opcode>step.insts[0].op
    cdef bint is_access = step.traits & (Trait.READS_MEMORY | Trait.WRITES_MEMORY)
    cdef bint returns = step.write_count or not step.traits & Trait.WRITES_MEMORY
    if step.unit == Unit.LOCAL_MEMORY:
        step.counters = 1 << Counter.LGKMCNT
    elif step.unit == Unit.SCALAR_MEMORY or op == Opcode.S_SENDMSG:
        step.counters, step.is_unordered = 1 << Counter.LGKMCNT, True
    elif step.unit == Unit.VECTOR_MEMORY and is_access:
        counts_apart = has(&machine.target, Feature.STORE_COUNTER) and not returns
        step.counters = 1 << (Counter.VSCNT if counts_apart else Counter.VMCNT)
        if format_of(&machine.target, op) == Format.FLAT_MEMORY:
            step.counters |= 1 << Counter.LGKMCNT
            step.is_unordered = machine.target.family < Family.GFX10_1


cdef void prepare_timing(const Machine* machine, Step* step) noexcept nogil:
    cdef Opcode op = <Opcode>step.insts[0].op
    cdef bint is_rdna = has(&machine.target, Feature.WORKGROUP_PROCESSORS)
    cdef uint32_t passes = machine.target.wave_size // (32 if is_rdna else 16)
    cdef uint32_t dwords = max(step.access.bytes * step.access.pieces // 4, 1U)
    prepare_counters(machine, step)
    step.issue_cycles, step.latency = 1, SCALAR_LATENCY
    if step.unit == Unit.VECTOR_ALU:
        step.issue_cycles = passes * (<uint32_t>SLOW_RATE if is_slow(op) else 1)
        if is_rdna and uses_f64(op_info(op)):
            step.issue_cycles = passes * RDNA_F64_RATE
        step.latency = step.issue_cycles + (<uint32_t>RDNA_PIPELINE if is_rdna else 0)
    elif step.unit == Unit.BRANCH:
        step.issue_cycles = BRANCH_CYCLES
    elif step.unit == Unit.SCALAR_MEMORY:
        step.latency = SCALAR_MEMORY_LATENCY
    elif step.unit == Unit.LOCAL_MEMORY:
        step.issue_cycles, step.latency = passes * dwords, LDS_LATENCY
    elif step.unit == Unit.VECTOR_MEMORY:
        step.issue_cycles, step.latency = passes * dwords, VECTOR_MEMORY_LATENCY
    elif step.unit == Unit.WAITING:
        step.issue_cycles = (step.insts[0].mods.imm & 15) + 1 if op == Opcode.S_NOP else 0


cdef int not_waited_for(
    Machine* machine, const Wave* wave, uint32_t number, Counter counter, const char* verb
) except -1 nogil:
    cdef const Register* register = &wave.registers[number]
    cdef const Queue* queue = &wave.queues[<int>counter]
    cdef uint64_t count = queue.issued - register.tickets[<int>counter]
    return fault(machine, machine.arena.format(
        "%s is %s before the load at 0x%x was waited for: it needs %s(%u)",
        register_name(machine, number), verb, register.load_pc,
        b"vmcnt" if counter == Counter.VMCNT else b"lgkmcnt",
        0U if queue.last_unordered > queue.retired else <uint32_t>count,
    ))


cdef inline int check(
    Machine* machine, const Wave* wave, uint32_t number, Counter counter, const char* verb
) except -1 nogil:
    if wave.registers[number].tickets[<int>counter] > wave.queues[<int>counter].retired:
        not_waited_for(machine, wave, number, counter, verb)
    return 0


cdef inline bint arrives_later(const Wave* wave, const Step* step, Counter counter) noexcept nogil:
    """Whether the step's result is sure to land after all that the counter has in flight."""
    cdef const Queue* queue = &wave.queues[<int>counter]
    return step.counters == 1 << counter and not step.is_unordered and (
        counter == Counter.VMCNT or queue.last_unordered <= queue.retired
    )


cdef void take_tickets(Wave* wave, const Step* step, uint64_t done_at) noexcept nogil:
    cdef uint32_t counter, number
    cdef Span loaded = step.writes[0]
    for counter in range(<int>Counter.COUNTER_COUNT):
        if not step.counters >> counter & 1:
            continue
        queue = &wave.queues[counter]
        queue.done_at[(queue.issued + 1) % 64] = max(done_at, queue.done_at[queue.issued % 64])
        queue.issued += 1
        if step.is_unordered:
            queue.last_unordered = queue.issued
        for number in range(loaded.first, loaded.first + loaded.count):
            wave.registers[number].tickets[counter] = queue.issued
            wave.registers[number].load_pc = step.pc


cdef int issue(Machine* machine, Wave* wave, const Step* step) except -1 nogil:
    cdef uint64_t start = wave.clock
    cdef uint32_t i, number
    for i in range(step.read_count):
        for number in range(step.reads[i].first, step.reads[i].first + step.reads[i].count):
            check(machine, wave, number, Counter.VMCNT, "read")
            check(machine, wave, number, Counter.LGKMCNT, "read")
            start = max(start, wave.registers[number].ready_at)
    for i in range(step.write_count):
        for number in range(step.writes[i].first, step.writes[i].first + step.writes[i].count):
            if not arrives_later(wave, step, Counter.VMCNT):
                check(machine, wave, number, Counter.VMCNT, "overwritten")
            if not arrives_later(wave, step, Counter.LGKMCNT):
                check(machine, wave, number, Counter.LGKMCNT, "overwritten")
            wave.registers[number].ready_at = start + step.latency
    if step.counters:
        take_tickets(wave, step, start + step.latency)
    wave.clock = start + step.issue_cycles
    machine.issue_cycles += step.issue_cycles
    return 0


cdef void wait(Wave* wave, Counter counter, uint32_t count) noexcept nogil:
    cdef Queue* queue = &wave.queues[<int>counter]
    if queue.issued - queue.retired <= count:
        return
    wave.clock = max(wave.clock, queue.done_at[(queue.issued - count) % 64])
    if count == 0 or queue.last_unordered <= queue.retired:
        queue.retired = queue.issued - count


cdef uint64_t total_cycles(const Machine* machine) noexcept nogil:
    cdef Kernel kernel
    memset(&kernel, 0, sizeof(kernel))
    kernel.vgprs, kernel.sgprs = machine.vgpr_count + machine.agpr_count, machine.sgpr_count
    kernel.lds_bytes = machine.lds_bytes
    kernel.max_workgroup_size = machine.block[0] * machine.block[1] * machine.block[2]
    cdef uint64_t slots = SIMDS * occupancy(&kernel, &machine.target)
    return max(machine.longest_wave, machine.issue_cycles // SIMDS, machine.wave_cycles // slots)
