"""The figures come from target/timing.table and from the passes in the instruction tables."""
from gcnback._core.mir.ir cimport Bank, OperandKind, is_vector
from gcnback._core.target.isa.counters cimport counter_limits, wait_counts
from gcnback._core.target.isa.inst cimport Form
from gcnback._core.target.isa.opcode cimport (
    Format, Opcode, Trait, format_of, is_valu, is_vmem, matrix_passes, op_info,
)
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    # The table has the latency of a load that hits a cache. A use that comes too early stalls the
    # wave and one that comes too late only holds registers, so the schedule allows for a miss.
    MISS_FACTOR = 2
    WMMA_PRODUCTS = 16 * 16 * 16

# These are wait states.
cdef enum:
    AFTER_MATRIX_PASSES = 3
    SGPR_TO_MEMORY = 5
    SGPR_TO_VECTOR = 2
    VGPR_TO_MATRIX_OR_DPP = 2
    UNFORWARDED_RESULT = 1


cdef IssueCost issue_cost(
    const Target* target, const Instr* instr, uint32_t format, uint32_t traits
) noexcept nogil:
    timing = &target.timing
    cdef uint32_t slot = timing.issue_interval
    if is_valu(format):
        return matrix_cost(target, instr, format) if traits & Trait.MATRIX else vector_cost(
            target, instr, traits
        )
    if format == Format.PSEUDO:
        return IssueCost(NO_PIPE, 0, 0, 0)
    if format == Format.SMEM:
        return IssueCost(SCALAR_MEMORY_PIPE, slot, slot, MISS_FACTOR * timing.scalar_load)
    if format == Format.DS or format == Format.LDSDIR:
        return transfer_cost(target, instr, LDS_PIPE, timing.lds_bytes, timing.lds_load)
    if is_vmem(format):
        return transfer_cost(
            target, instr, VECTOR_MEMORY_PIPE, timing.cache_bytes, MISS_FACTOR * timing.vector_load
        )
    return IssueCost(SCALAR_PIPE, slot, slot, max(slot, <uint32_t>timing.scalar_latency))


cdef inline IssueCost vector_cost(
    const Target* target, const Instr* instr, uint32_t traits
) noexcept nogil:
    timing = &target.timing
    cdef uint32_t one_pass = target.wave_size // timing.simd_lanes, busy = one_pass
    if traits & Trait.TRANSCENDENTAL:
        busy *= timing.slow_rate
        if timing.transcendental_unit:
            return IssueCost(TRANSCENDENTAL_PIPE, one_pass, busy, busy + timing.vector_pipeline)
    elif timing.f64_rate and instr.defs[0].size == 2 and op_info(instr.op).defs[0].is_float:
        busy *= timing.f64_rate
    return IssueCost(VECTOR_PIPE, busy, busy, busy + timing.vector_pipeline)


cdef IssueCost matrix_cost(
    const Target* target, const Instr* instr, uint32_t format
) noexcept nogil:
    """An MFMA has a unit of its own, but a WMMA runs on the vector unit."""
    timing = &target.timing
    cdef uint32_t busy
    if format == Format.MFMA:
        busy = timing.mfma_pass * matrix_passes(target, instr.op)
        return IssueCost(MATRIX_PIPE, timing.issue_interval, busy, busy)
    busy = WMMA_PRODUCTS // timing.wmma_halves
    return IssueCost(VECTOR_PIPE, busy, busy, busy + timing.vector_pipeline)


cdef IssueCost transfer_cost(
    const Target* target, const Instr* instr, Pipe pipe, uint32_t bytes_a_cycle, uint32_t latency
) noexcept nogil:
    """The data is the result, or else the last operand."""
    cdef uint32_t dwords = 1
    if instr.def_count and instr.defs[0].kind == OperandKind.VALUE:
        dwords = instr.defs[0].size
    elif op_info(instr.op).traits & Trait.LOADS_TO_LDS:
        dwords = copied_dwords(instr.op)
    elif instr.use_count and is_vector(&instr.uses[instr.use_count - 1]):
        dwords = instr.uses[instr.use_count - 1].size
    cdef uint32_t busy = 4 * dwords * target.wave_size // bytes_a_cycle
    return IssueCost(pipe, target.timing.issue_interval, busy, busy + latency)


cdef inline uint32_t copied_dwords(uint32_t op) noexcept nogil:
    if op == Opcode.BUFFER_LOAD_LDS_B128 or op == Opcode.GLOBAL_LOAD_LDS_B128:
        return 4
    return 3 if op == Opcode.BUFFER_LOAD_LDS_B96 or op == Opcode.GLOBAL_LOAD_LDS_B96 else 1


cdef uint32_t wait_states_between(
    const Target* target, const Instr* source, uint32_t source_pipe, const Instr* user,
    uint32_t user_pipe, const Operand* use
) noexcept nogil:
    cdef bint forwards = not has(target, Feature.FORWARDING_HAZARDS) or user_pipe != VECTOR_PIPE
    if source_pipe == MATRIX_PIPE:
        if user.op == source.op and use == &user.uses[user.use_count - 1]:
            return 0
        deep = has(target, Feature.DEEP_MATRIX_PIPELINE)
        return matrix_passes(target, source.op) + AFTER_MATRIX_PASSES + deep
    if use.value.bank == Bank.SGPR:
        if source_pipe != VECTOR_PIPE:
            return 0
        if user_pipe == VECTOR_MEMORY_PIPE:
            return SGPR_TO_MEMORY
        return 0 if forwards else SGPR_TO_VECTOR
    if user_pipe == MATRIX_PIPE or user.form > Form.LONG and user.form != Form.SDWA:
        return VGPR_TO_MATRIX_OR_DPP
    if forwards:
        return 0
    cdef bint is_packed = source.mods.op_sel_hi & 1 and format_of(target, source.op) == Format.VOP3P
    return UNFORWARDED_RESULT * (is_packed or op_info(source.op).traits & Trait.TRANSCENDENTAL != 0)


cdef uint32_t pipes_drained_by(const Target* target, const Instr* instr) noexcept nogil:
    cdef uint32_t lds = 1 << LDS_PIPE | 1 << SCALAR_MEMORY_PIPE, memory = 1 << VECTOR_MEMORY_PIPE
    op = <Opcode>instr.op
    if op == Opcode.S_WAITCNT:
        counts, limits = wait_counts(target, instr.mods.imm), counter_limits(target)
        return lds * (counts.lgkmcnt < limits.lgkmcnt) | memory * (counts.vmcnt < limits.vmcnt)
    if op == Opcode.S_WAIT_DSCNT or op == Opcode.S_WAIT_KMCNT:
        return lds
    if op == Opcode.S_WAIT_LOADCNT_DSCNT or op == Opcode.S_WAIT_STORECNT_DSCNT:
        return lds | memory
    if op == Opcode.S_BARRIER and has(target, Feature.BARRIER_NEEDS_WAITS):
        return lds | memory
    return memory * (op in (
        Opcode.S_WAITCNT_VSCNT, Opcode.S_WAIT_LOADCNT, Opcode.S_WAIT_STORECNT,
        Opcode.S_WAIT_SAMPLECNT, Opcode.S_WAIT_BVHCNT,
    ))
