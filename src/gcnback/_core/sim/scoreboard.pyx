"""A scoreboard: each register records when it is ready, and which counters it still depends on.

An operation takes a ticket from each of its counters, and a wait retires the tickets that it is
sure to have outlasted. To touch a register whose ticket has not retired is a fault. This shares no
code with the pass that inserts the waits, so it checks that pass. Its latencies are those of
target/model/costs, which the scheduler reads too: its cycles are no independent check of that.
"""
from libc.string cimport memset

from gcnback._core.sim.report cimport fault, register_name
from gcnback._core.sim.state cimport Queue, Register, Segment, Span, Unit
from gcnback._core.support.bits cimport trailing_zeros
from gcnback._core.target.abi.kernel cimport Kernel, occupancy
from gcnback._core.target.isa.opcode cimport Format, Opcode, Trait, format_of
from gcnback._core.target.model.costs cimport PIPES, machine_cost
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    MAX_EXPORTS = 7
    SIMDS = 4  # in the cycle model, which docs/using/simulator.md explains


cdef Counter vector_memory_counter(const Machine* machine, const Step* step) noexcept nogil:
    cdef Opcode op = <Opcode>step.insts[0].op
    cdef bint stores = step.traits & Trait.WRITES_MEMORY and not step.traits & Trait.LOADS_TO_LDS
    if step.is_sampled and has(&machine.target, Feature.SPLIT_COUNTERS):
        return Counter.SAMPLECNT
    if stores and step.write_count == 0 or op in (Opcode.GLOBAL_WB, Opcode.GLOBAL_WBINV):
        return Counter.VSCNT if has(&machine.target, Feature.STORE_COUNTER) else Counter.VMCNT
    return Counter.VMCNT


cdef void prepare_counters(const Machine* machine, Step* step) noexcept nogil:
    cdef Opcode op = <Opcode>step.insts[0].op
    cdef Format format = format_of(&machine.target, op)
    cdef bint is_access = step.traits & (Trait.READS_MEMORY | Trait.WRITES_MEMORY)
    cdef bint is_split = has(&machine.target, Feature.SPLIT_COUNTERS)
    if format == Format.EXP or format == Format.LDSDIR:
        step.counters = 1 << Counter.EXPCNT
    elif step.unit == Unit.LOCAL_MEMORY:
        step.counters = 1 << Counter.LGKMCNT
    elif step.unit == Unit.SCALAR_MEMORY or op in (
        Opcode.S_SENDMSG, Opcode.S_SENDMSG_RTN_B32, Opcode.S_SENDMSG_RTN_B64
    ):
        step.counters = 1 << (Counter.KMCNT if is_split else Counter.LGKMCNT)
        step.is_unordered = True
    elif step.unit == Unit.VECTOR_MEMORY and (is_access or is_split or format == Format.MIMG):
        step.counters = 1 << vector_memory_counter(machine, step)
        if step.traits & Trait.WRITES_MEMORY and not step.traits & Trait.LOADS_TO_LDS:
            step.counters |= has(&machine.target, Feature.LATE_STORE_DATA) << <int>Counter.EXPCNT
        if format == Format.FLAT_MEMORY and has(&machine.target, Feature.GLOBAL_INSTRUCTIONS):
            step.counters |= 1 << Counter.LGKMCNT
            step.is_unordered = has(&machine.target, Feature.UNORDERED_FLAT)


cdef void prepare_timing(const Machine* machine, Step* step) noexcept nogil:
    cost = machine_cost(&machine.target, &step.insts[0])
    step.pipe, step.issue_cycles = cost.pipe, cost.issue
    step.busy_cycles, step.latency = cost.busy, cost.latency
    step.waits_for_exports = format_of(&machine.target, step.insts[0].op) == Format.VINTERP
    prepare_counters(machine, step)


cdef const char* counter_name(const Machine* machine, uint32_t counter) noexcept nogil:
    cdef bint is_split = has(&machine.target, Feature.SPLIT_COUNTERS)
    if counter == Counter.VMCNT:
        return b"loadcnt" if is_split else b"vmcnt"
    if counter == Counter.LGKMCNT:
        return b"dscnt" if is_split else b"lgkmcnt"
    if counter == Counter.EXPCNT:
        return b"expcnt"
    return b"samplecnt" if counter == Counter.SAMPLECNT else b"kmcnt"


cdef void not_waited_for(
    Machine* machine, const Wave* wave, uint32_t number, uint32_t counter, const char* verb
) noexcept nogil:
    cdef const Register* register = &wave.registers[number]
    cdef const Queue* queue = &wave.queues[counter]
    cdef uint64_t count = queue.issued - register.tickets[counter]
    fault(machine, machine.arena.format(
        "%s is %s before the %s at 0x%x was waited for: it needs %s(%u)",
        register_name(machine, number), verb, b"export" if register.is_exported else b"load",
        register.load_pc, counter_name(machine, counter),
        0U if queue.last_unordered > queue.retired else <uint32_t>count,
    ))


cdef bint arrives_later(
    const Machine* machine, const Wave* wave, const Step* step, const Register* register,
    uint32_t counter
) noexcept nogil:
    """Whether the step's result is sure to land after the one that the register waits for."""
    cdef const Queue* queue = &wave.queues[counter]
    if step.counters != 1 << counter or step.is_unordered or register.is_exported:
        return False
    if step.unit != Unit.VECTOR_MEMORY:
        return queue.last_unordered <= queue.retired
    if register.is_sampled != step.is_sampled:
        return False
    return has(&machine.target, Feature.ORDERED_LOAD_RESULTS)


cdef void check_pending(
    Machine* machine, Wave* wave, uint32_t number, const Step* writer
) noexcept nogil:
    """`writer` is NULL for a read."""
    cdef Register* register = &wave.registers[number]
    cdef uint32_t counters = register.pending, counter
    while counters:
        counter = trailing_zeros(counters)
        counters &= counters - 1
        if register.tickets[counter] <= wave.queues[counter].retired:
            register.pending &= ~(1U << counter)
        elif writer == NULL and not register.is_exported:
            not_waited_for(machine, wave, number, counter, "read")
        elif writer != NULL and not arrives_later(machine, wave, writer, register, counter):
            not_waited_for(machine, wave, number, counter, "overwritten")


cdef void check_read(Machine* machine, Wave* wave, uint32_t number) noexcept nogil:
    check_pending(machine, wave, number, NULL)


cdef void hold(Wave* wave, const Step* step, Span span, uint32_t counter) noexcept nogil:
    cdef uint32_t number
    for number in range(span.first, span.first + span.count):
        register = &wave.registers[number]
        register.pending |= 1U << counter
        register.tickets[counter], register.load_pc = wave.queues[counter].issued, step.pc
        register.is_sampled, register.is_exported = step.is_sampled, step.write_count == 0


cdef void take_tickets(Wave* wave, const Step* step) noexcept nogil:
    cdef uint64_t done_at = wave.clock - step.issue_cycles + step.latency
    cdef uint32_t counters = step.counters, counter, i
    cdef bint is_store = step.traits & Trait.WRITES_MEMORY  # Its last source is its data.
    while counters:
        counter = trailing_zeros(counters)
        counters &= counters - 1
        if counter == Counter.EXPCNT:  # it stalls when it is full
            wait(wave, Counter.EXPCNT, MAX_EXPORTS - 1)
        queue = &wave.queues[counter]
        queue.done_at[(queue.issued + 1) % 64] = max(done_at, queue.done_at[queue.issued % 64])
        queue.issued += 1
        if step.is_unordered:
            queue.last_unordered = queue.issued
        if step.write_count and not (is_store and counter == Counter.EXPCNT):
            hold(wave, step, step.writes[0], counter)
        elif counter == Counter.EXPCNT and step.write_count == 0:
            for i in range(step.read_count - 1 if is_store else 0, step.read_count):
                hold(wave, step, step.reads[i], counter)


cdef void take_lds_ticket(Wave* wave, const Step* step) noexcept nogil:
    cdef Queue* memory = &wave.queues[<int>Counter.VMCNT]
    cdef Queue* lds = &wave.queues[<int>Counter.LGKMCNT]
    lds.issued += 1
    lds.done_at[lds.issued % 64] = lds.done_at[(lds.issued - 1) % 64]
    lds.last_unordered, memory.last_unordered = lds.issued, memory.issued
    if step.write_count:
        hold(wave, step, step.writes[0], Counter.LGKMCNT)


cdef void issue(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef uint32_t i, number
    if step.waits_for_exports:
        wait(wave, Counter.EXPCNT, step.insts[0].mods.wait)
    cdef uint64_t start = max(wave.clock, wave.free_at[step.pipe])
    for i in range(step.read_count):
        for number in range(step.reads[i].first, step.reads[i].first + step.reads[i].count):
            if wave.registers[number].pending:
                check_pending(machine, wave, number, NULL)
            start = max(start, wave.registers[number].ready_at)
    for i in range(step.write_count):
        for number in range(step.writes[i].first, step.writes[i].first + step.writes[i].count):
            if wave.registers[number].pending:
                check_pending(machine, wave, number, step)
            wave.registers[number].ready_at = start + step.latency
    wave.clock, wave.free_at[step.pipe] = start + step.issue_cycles, start + step.busy_cycles
    if step.counters and step.access.segment != Segment.IMAGE_SEGMENT:
        take_tickets(wave, step)
    machine.work[step.pipe] += step.busy_cycles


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
    kernel.usage.vgprs = machine.vgpr_count
    kernel.usage.agprs = machine.agpr_count
    kernel.usage.sgprs = machine.sgpr_count
    kernel.usage.lds_bytes = machine.lds_bytes if machine.stage == NULL else 0
    kernel.attributes.max_workgroup_size = machine.block[0] * machine.block[1] * machine.block[2]
    cdef uint64_t slots = SIMDS * occupancy(&kernel, &machine.target)
    cdef uint64_t cycles = max(machine.longest_wave, machine.wave_cycles // slots)
    for pipe in range(<int>PIPES):
        cycles = max(cycles, machine.work[pipe] // SIMDS)
    return cycles
