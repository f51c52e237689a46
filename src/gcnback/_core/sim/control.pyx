from libc.stdint cimport int16_t, uint32_t, uint64_t

from gcnback._core.isa.counters cimport WaitCounts, counter_limits, wait_counts
from gcnback._core.isa.inst cimport M0, VCC, Inst
from gcnback._core.isa.opcode cimport Opcode, op_info
from gcnback._core.sim.operands cimport define, use
from gcnback._core.sim.report cimport access_fault, fault, unmodelled
from gcnback._core.sim.scoreboard cimport wait
from gcnback._core.sim.semantics cimport Kind
from gcnback._core.sim.state cimport (
    DENORMAL_FIELDS, FP16_OVERFLOW, GPR_INDEXING, ROUNDING_FIELDS, SCC_INDEX, Counter, Run, Status,
    Unit, Wave, active_lanes, set_scalar, sgpr_pair, uniform_bits,
)
from gcnback._core.support.bits cimport ones

cdef enum:
    MODE_REGISTER = 1
    DEBUG_TRAP = 3  # without a debugger, the trap handler returns at once


cdef inline uint32_t immediate(const Step* step) noexcept nogil:
    return step.insts[0].mods.imm & 0xFFFF


cdef inline uint64_t source(const Wave* wave, const Step* step) noexcept nogil:
    return uniform_bits(wave, &step.operations[0].sources[0])


cdef inline uint64_t next_address(const Machine* machine, const Wave* wave) noexcept nogil:
    return machine.regions[0].address + wave.pc


cdef int jump(Machine* machine, Wave* wave, uint64_t address) except -1 nogil:
    cdef uint64_t pc = address - machine.regions[0].address
    if pc % 4 or not machine.code_start <= pc < machine.code_end:
        access_fault(machine, -1, address, "the jump's target is not an instruction")
    wave.pc = pc
    return 0


cdef inline bint is_taken(const Machine* machine, const Wave* wave, Opcode op) noexcept nogil:
    if op == Opcode.S_CBRANCH_SCC0 or op == Opcode.S_CBRANCH_SCC1:
        return (wave.sgprs[SCC_INDEX] == 0) == (op == Opcode.S_CBRANCH_SCC0)
    elif op == Opcode.S_CBRANCH_VCCZ or op == Opcode.S_CBRANCH_VCCNZ:
        return (sgpr_pair(wave, VCC) & machine.all_lanes == 0) == (op == Opcode.S_CBRANCH_VCCZ)
    elif op == Opcode.S_CBRANCH_EXECZ or op == Opcode.S_CBRANCH_EXECNZ:
        return (active_lanes(machine, wave) == 0) == (op == Opcode.S_CBRANCH_EXECZ)
    return True


cdef int get_pc(Machine* machine, Wave* wave, const Step* step) except -1 nogil:
    set_scalar(wave, &step.operations[0].result, next_address(machine, wave))
    return 0


cdef int branch(Machine* machine, Wave* wave, const Step* step) except -1 nogil:
    get_pc(machine, wave, step)  # s_call has a result
    if is_taken(machine, wave, <Opcode>step.insts[0].op):
        jump(machine, wave, next_address(machine, wave) + 4 * <int16_t>immediate(step))
    return 0


cdef int set_pc(Machine* machine, Wave* wave, const Step* step) except -1 nogil:
    cdef uint64_t target = source(wave, step)
    get_pc(machine, wave, step)  # s_swappc has a result
    return jump(machine, wave, target)


cdef int stop(Machine* machine, Wave* wave, const Step* step) except -1 nogil:
    wave.status = Status.AT_BARRIER if step.insts[0].op == Opcode.S_BARRIER else Status.ENDED
    wave.barrier = step
    return 0


cdef int trap(Machine* machine, Wave* wave, const Step* step) except -1 nogil:
    return 0 if immediate(step) == DEBUG_TRAP else fault(machine, "the kernel trapped")


cdef int run_off(Machine* machine, Wave* wave, const Step* step) except -1 nogil:
    return fault(machine, "the wave ran past the end of the code")


cdef int do_nothing(Machine* machine, Wave* wave, const Step* step) except -1 nogil:
    return 0


cdef int wait_for_counters(Machine* machine, Wave* wave, const Step* step) except -1 nogil:
    cdef Opcode op = <Opcode>step.insts[0].op
    cdef WaitCounts limits = counter_limits(&machine.target), counts = limits
    cdef uint32_t stated = immediate(step) + source(wave, step), stores = limits.vmcnt
    if op == Opcode.S_WAITCNT:
        counts = wait_counts(&machine.target, stated)
    elif op == Opcode.S_WAITCNT_VMCNT:
        counts.vmcnt = stated
    elif op == Opcode.S_WAITCNT_LGKMCNT:
        counts.lgkmcnt = stated
    elif op == Opcode.S_WAITCNT_VSCNT:
        stores = stated
    elif op == Opcode.S_WAIT_IDLE:
        counts.vmcnt = counts.lgkmcnt = stores = 0
    if counts.vmcnt < limits.vmcnt:
        wait(wave, Counter.VMCNT, counts.vmcnt)
    if counts.lgkmcnt < limits.lgkmcnt:
        wait(wave, Counter.LGKMCNT, counts.lgkmcnt)
    if stores < limits.vmcnt:
        wait(wave, Counter.VSCNT, stores)
    return 0


cdef inline void set_field(
    uint32_t* register, uint32_t first, uint32_t count, uint64_t value
) noexcept nogil:
    cdef uint64_t mask = ones(count) << first
    register[0] = register[0] & ~mask | value << first & mask


cdef int move_hardware_register(Machine* machine, Wave* wave, const Step* step) except -1 nogil:
    cdef uint32_t first = immediate(step) >> 6 & 31, count = (immediate(step) >> 11) + 1
    if immediate(step) & 63 != MODE_REGISTER:
        unmodelled(machine, "hardware registers other than MODE")
    if step.insts[0].op == Opcode.S_GETREG_B32:
        set_scalar(wave, &step.operations[0].result, wave.mode >> first & ones(count))
    else:
        set_field(&wave.mode, first, count, source(wave, step))
    return unmodelled(machine, "the mode FP16_OVFL") if wave.mode & FP16_OVERFLOW else 0


cdef int set_float_mode(Machine* machine, Wave* wave, const Step* step) except -1 nogil:
    first = ROUNDING_FIELDS if step.insts[0].op == Opcode.S_ROUND_MODE else DENORMAL_FIELDS
    set_field(&wave.mode, first, 4, immediate(step))
    return 0


cdef int set_indexing(Machine* machine, Wave* wave, const Step* step) except -1 nogil:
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
    return 0


cdef int read_clock(Machine* machine, Wave* wave, const Step* step) except -1 nogil:
    set_scalar(wave, &step.operations[0].result, wave.clock)
    return 0


cdef Run flow_routine(Opcode op) noexcept nogil:
    if op in (
        Opcode.S_BRANCH, Opcode.S_CALL_B64, Opcode.S_CBRANCH_SCC0, Opcode.S_CBRANCH_SCC1,
        Opcode.S_CBRANCH_VCCZ, Opcode.S_CBRANCH_VCCNZ, Opcode.S_CBRANCH_EXECZ,
        Opcode.S_CBRANCH_EXECNZ,
    ):
        return branch
    elif op in (Opcode.S_SETPC_B64, Opcode.S_SWAPPC_B64):
        return set_pc
    elif op in (Opcode.S_ENDPGM, Opcode.S_BARRIER):
        return stop
    elif op == Opcode.S_TRAP:
        return trap
    elif op == Opcode.S_CODE_END:
        return run_off
    return NULL


cdef Run waiting_routine(Opcode op) noexcept nogil:
    if op in (
        Opcode.S_WAITCNT, Opcode.S_WAITCNT_VMCNT, Opcode.S_WAITCNT_LGKMCNT, Opcode.S_WAITCNT_VSCNT,
        Opcode.S_WAITCNT_EXPCNT, Opcode.S_WAIT_IDLE,
    ):
        return wait_for_counters
    elif op in (
        Opcode.S_NOP, Opcode.V_NOP, Opcode.S_WAITCNT_DEPCTR, Opcode.S_DELAY_ALU, Opcode.S_CLAUSE,
        Opcode.S_SET_INST_PREFETCH_DISTANCE, Opcode.S_SLEEP, Opcode.S_WAKEUP, Opcode.S_SETPRIO,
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
    elif op in (Opcode.S_MEMTIME, Opcode.S_MEMREALTIME):
        return read_clock
    elif op in (  # there are no caches, and nobody listens to messages
        Opcode.S_ICACHE_INV, Opcode.S_DCACHE_INV, Opcode.S_DCACHE_INV_VOL, Opcode.S_DCACHE_WB,
        Opcode.S_GL1_INV, Opcode.BUFFER_GL0_INV, Opcode.BUFFER_GL1_INV, Opcode.BUFFER_INV,
        Opcode.BUFFER_WBL2, Opcode.S_SENDMSG,
    ):
        return do_nothing
    return NULL


cdef int prepare_control(Machine* machine, Step* step) except -1 nogil:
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
    if op_info(op).use_count:
        use(machine, step, inst, 0, Kind.UNSIGNED, &step.operations[0].sources[0])
    if op_info(op).def_count:
        define(machine, step, inst, 0, Kind.UNSIGNED, &step.operations[0].result)
    return True
