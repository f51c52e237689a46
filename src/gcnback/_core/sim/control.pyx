from libc.stdint cimport uint8_t, int16_t, uint32_t, uint64_t

from gcnback._core.sim.arithmetic.semantics cimport Kind
from gcnback._core.sim.graphics cimport end_shader
from gcnback._core.sim.operands cimport define, use
from gcnback._core.sim.report cimport access_fault, fault, unmodelled
from gcnback._core.sim.scoreboard cimport wait
from gcnback._core.sim.state cimport (
    DENORMAL_FIELDS, DX10_CLAMP, GPR_INDEXING, IEEE_MODE, ROUNDING_FIELDS, SCC_INDEX, Run, Status,
    Unit, Wave, active_lanes, set_scalar, sgpr_pair, uniform_bits,
)
from gcnback._core.support.bits cimport ones
from gcnback._core.target.isa.counters cimport NO_WAIT
from gcnback._core.target.isa.immediates cimport simm16
from gcnback._core.target.isa.inst cimport M0, VCC, Inst
from gcnback._core.target.isa.opcode cimport Opcode, op_info
from gcnback._core.target.model.waits cimport Counter, awaited_counts, is_counter_wait
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    MODE_REGISTER = 1
    TRAP_STATUS = 3
    FLAT_SCRATCH_REGISTERS = 20
    CYCLE_REGISTERS = 29  # the low half, then the high one
    WORKGROUP_BARRIER = -1
    GET_REALTIME = 0x83  # a message
    DEBUG_TRAP = 3  # without a debugger, the trap handler returns at once


cdef inline uint32_t immediate(const Step* step) noexcept nogil:
    return simm16(&step.insts[0])


cdef inline uint64_t source(const Wave* wave, const Step* step) noexcept nogil:
    return uniform_bits(wave, &step.operations[0].sources[0])


cdef inline uint64_t next_address(const Machine* machine, const Wave* wave) noexcept nogil:
    return machine.regions[0].address + wave.pc


cdef void jump(Machine* machine, Wave* wave, uint64_t address) noexcept nogil:
    cdef uint64_t pc = address - machine.regions[0].address
    if pc % 4 or not machine.code_start <= pc < machine.code_end:
        access_fault(machine, -1, address, "the jump's target is not an instruction")
    wave.pc = pc


cdef inline bint is_taken(const Machine* machine, const Wave* wave, Opcode op) noexcept nogil:
    if op == Opcode.S_CBRANCH_SCC0 or op == Opcode.S_CBRANCH_SCC1:
        return (wave.sgprs[SCC_INDEX] == 0) == (op == Opcode.S_CBRANCH_SCC0)
    elif op == Opcode.S_CBRANCH_VCCZ or op == Opcode.S_CBRANCH_VCCNZ:
        return (sgpr_pair(wave, VCC) & machine.all_lanes == 0) == (op == Opcode.S_CBRANCH_VCCZ)
    elif op == Opcode.S_CBRANCH_EXECZ or op == Opcode.S_CBRANCH_EXECNZ:
        return (active_lanes(machine, wave) == 0) == (op == Opcode.S_CBRANCH_EXECZ)
    return True


cdef void get_pc(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    set_scalar(wave, &step.operations[0].result, next_address(machine, wave))


cdef void branch(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    get_pc(machine, wave, step)  # s_call has a result
    if is_taken(machine, wave, <Opcode>step.insts[0].op):
        jump(machine, wave, next_address(machine, wave) + 4 * <int16_t>immediate(step))


cdef void set_pc(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef uint64_t target = source(wave, step)
    get_pc(machine, wave, step)  # s_swappc has a result
    jump(machine, wave, target)


cdef void end(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    wave.status = Status.ENDED
    if machine.stage != NULL:
        end_shader(machine, wave)


cdef void signal_barrier(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef bint is_first = True
    cdef uint32_t i
    if step.insts[0].op != Opcode.S_BARRIER and <int16_t>source(wave, step) != WORKGROUP_BARRIER:
        unmodelled(machine, "barriers other than the workgroup's")
    if wave.arrivals > wave.departures:
        fault(machine, "the wave signals the barrier twice without a wait between")
    wave.arrivals += 1
    wave.arrived_at[wave.arrivals % 2] = wave.clock
    for i in range(machine.wave_count):
        is_first &= i == wave.id or machine.waves[i].arrivals < wave.arrivals
    set_scalar(wave, &step.operations[0].result, is_first)


cdef void await_barrier(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    if step.insts[0].op == Opcode.S_BARRIER:
        signal_barrier(machine, wave, step)
    elif <int16_t>immediate(step) != WORKGROUP_BARRIER:
        unmodelled(machine, "barriers other than the workgroup's")
    if wave.arrivals == wave.departures:
        fault(machine, "the wave waits for a barrier that it has not signalled")
    wave.status, wave.barrier = Status.AT_BARRIER, step


cdef void trap(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    if immediate(step) != DEBUG_TRAP:
        fault(machine, "the kernel trapped")


cdef void run_off(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    fault(machine, "the wave ran past the end of the code")


cdef void do_nothing(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    return


cdef void wait_for_counters(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef uint8_t counts[<int>Counter.COUNTER_COUNT]
    cdef int counter
    awaited_counts(&machine.target, step.insts[0].op, immediate(step) + source(wave, step), counts)
    for counter in range(<int>Counter.COUNTER_COUNT):
        if counts[counter] != NO_WAIT:
            wait(wave, <Counter>counter, counts[counter])


cdef inline void set_field(
    uint32_t* register, uint32_t first, uint32_t count, uint64_t value
) noexcept nogil:
    cdef uint64_t mask = ones(count) << first
    register[0] = register[0] & ~mask | value << first & mask


cdef void move_hardware_register(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef uint32_t first = immediate(step) >> 6 & 31, count = (immediate(step) >> 11) + 1
    cdef uint32_t number = immediate(step) & 63
    cdef uint32_t* register = &wave.mode
    cdef uint32_t exceptions = 0
    cdef uint32_t cycles = wave.clock >> 32 * (number != CYCLE_REGISTERS)
    if number & ~1U == FLAT_SCRATCH_REGISTERS and has(&machine.target, Feature.FLAT_SCRATCH_SETREG):
        register = &wave.flat_scratch[number % 2]
    elif number - CYCLE_REGISTERS < 2U and has(&machine.target, Feature.CYCLE_REGISTER):
        register = &cycles
    elif number == TRAP_STATUS:  # No exception is ever recorded.
        register = &exceptions
    elif number != MODE_REGISTER:
        unmodelled(machine, "hardware registers other than MODE, FLAT_SCRATCH and SHADER_CYCLES")
    if step.insts[0].op == Opcode.S_GETREG_B32:
        set_scalar(wave, &step.operations[0].result, register[0] >> first & ones(count))
    else:
        set_field(register, first, count, source(wave, step))
    if exceptions:
        unmodelled(machine, "the exception flags in TRAPSTS")
    if not has(&machine.target, Feature.IEEE_MODE_BIT):
        wave.mode = wave.mode & ~<uint32_t>IEEE_MODE | DX10_CLAMP


cdef void set_float_mode(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    first = ROUNDING_FIELDS if step.insts[0].op == Opcode.S_ROUND_MODE else DENORMAL_FIELDS
    set_field(&wave.mode, first, 4, immediate(step))


cdef void set_indexing(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    """M0 holds the index in its low byte, and from bit 12 which operands it applies to."""
    cdef Opcode op = <Opcode>step.insts[0].op
    if op == Opcode.S_SET_GPR_IDX_ON or op == Opcode.S_SET_GPR_IDX_IDX:
        set_field(&wave.sgprs[M0], 0, 8, source(wave, step))
    if op == Opcode.S_SET_GPR_IDX_ON or op == Opcode.S_SET_GPR_IDX_MODE:
        set_field(&wave.sgprs[M0], 12, 4, immediate(step))
    if op == Opcode.S_SET_GPR_IDX_ON:
        wave.mode |= GPR_INDEXING
    elif op == Opcode.S_SET_GPR_IDX_OFF:
        wave.mode &= ~<uint32_t>GPR_INDEXING


cdef void read_clock(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    if step.unit == Unit.SCALAR_ALU and immediate(step) != GET_REALTIME:
        unmodelled(machine, "messages that return anything but the time")
    set_scalar(wave, &step.operations[0].result, wave.clock)


cdef Run flow_routine(Opcode op) noexcept nogil:
    if op in (
        Opcode.S_BRANCH, Opcode.S_CALL_B64, Opcode.S_CBRANCH_SCC0, Opcode.S_CBRANCH_SCC1,
        Opcode.S_CBRANCH_VCCZ, Opcode.S_CBRANCH_VCCNZ, Opcode.S_CBRANCH_EXECZ,
        Opcode.S_CBRANCH_EXECNZ,
    ):
        return branch
    elif op in (Opcode.S_SETPC_B64, Opcode.S_SWAPPC_B64):
        return set_pc
    elif op == Opcode.S_ENDPGM:
        return end
    elif op in (Opcode.S_BARRIER, Opcode.S_BARRIER_WAIT):
        return await_barrier
    elif op in (Opcode.S_BARRIER_SIGNAL, Opcode.S_BARRIER_SIGNAL_ISFIRST):
        return signal_barrier
    elif op == Opcode.S_TRAP:
        return trap
    elif op == Opcode.S_CODE_END:
        return run_off
    return NULL


cdef Run waiting_routine(Opcode op) noexcept nogil:
    if is_counter_wait(op):
        return wait_for_counters
    elif op in (
        Opcode.S_NOP, Opcode.V_NOP, Opcode.S_WAITCNT_DEPCTR, Opcode.S_DELAY_ALU, Opcode.S_CLAUSE,
        Opcode.S_SET_INST_PREFETCH_DISTANCE, Opcode.S_SLEEP, Opcode.S_WAKEUP, Opcode.S_SETPRIO,
        Opcode.S_WAIT_BVHCNT, Opcode.S_WAIT_EVENT, Opcode.V_MFMA_LD_SCALE_B32, Opcode.S_SLEEP_VAR,
    ):
        return do_nothing
    return NULL


cdef Run state_routine(Opcode op) noexcept nogil:
    if op == Opcode.S_GETPC_B64:
        return get_pc
    elif op in (Opcode.S_GETREG_B32, Opcode.S_SETREG_B32, Opcode.S_SETREG_IMM32_B32):
        return move_hardware_register
    elif op in (Opcode.S_ROUND_MODE, Opcode.S_DENORM_MODE):
        return set_float_mode
    elif op in (
        Opcode.S_SET_GPR_IDX_ON, Opcode.S_SET_GPR_IDX_OFF, Opcode.S_SET_GPR_IDX_IDX,
        Opcode.S_SET_GPR_IDX_MODE,
    ):
        return set_indexing
    elif op in (
        Opcode.S_MEMTIME, Opcode.S_MEMREALTIME, Opcode.S_SENDMSG_RTN_B32, Opcode.S_SENDMSG_RTN_B64
    ):
        return read_clock
    elif op in (  # there are no caches, and no profiler
        Opcode.S_ICACHE_INV, Opcode.S_DCACHE_INV, Opcode.S_DCACHE_INV_VOL, Opcode.S_DCACHE_WB,
        Opcode.S_GL1_INV, Opcode.BUFFER_GL0_INV, Opcode.BUFFER_GL1_INV, Opcode.BUFFER_INV,
        Opcode.BUFFER_WBL2, Opcode.BUFFER_INVL2, Opcode.BUFFER_WBINVL1, Opcode.BUFFER_WBINVL1_VOL,
        Opcode.GLOBAL_INV, Opcode.GLOBAL_WB, Opcode.GLOBAL_WBINV, Opcode.S_TTRACEDATA,
        Opcode.S_TTRACEDATA_IMM, Opcode.S_INCPERFLEVEL, Opcode.S_DECPERFLEVEL,
        Opcode.S_DCACHE_WB_VOL, Opcode.S_PREFETCH_DATA, Opcode.S_BUFFER_PREFETCH_DATA,
    ):
        return do_nothing
    return NULL


cdef int prepare_control(Machine* machine, Step* step) noexcept nogil:
    cdef const Inst* inst = &step.insts[0]
    cdef Opcode op = <Opcode>inst.op
    if flow_routine(op) != NULL:
        step.run, step.unit = flow_routine(op), Unit.BRANCH
    elif waiting_routine(op) != NULL:
        step.run, step.unit = waiting_routine(op), Unit.WAITING
    elif state_routine(op) != NULL:
        step.run = state_routine(op)
    else:
        return False
    if op_info(op).use_count and step.unit != Unit.VECTOR_MEMORY:
        use(machine, step, inst, 0, Kind.UNSIGNED, &step.operations[0].sources[0])
    if op_info(op).def_count:
        define(machine, step, inst, 0, Kind.UNSIGNED, &step.operations[0].result)
    return True
