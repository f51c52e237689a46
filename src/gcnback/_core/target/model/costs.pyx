"""The figures come from target/timing.table and from the passes in the instruction tables."""
from gcnback._core.target.isa.immediates cimport nop_states
from gcnback._core.target.isa.inst cimport NO_REG
from gcnback._core.target.isa.opcode cimport (
    Format, OpInfo, Opcode, Trait, format_of, has_opcode, is_valu, is_vmem, matrix_passes, op_info,
)
from gcnback._core.target.isa.operands cimport def_dwords, use_dwords
from gcnback._core.target.model.waits cimport is_counter_wait
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    WMMA_PRODUCTS = 16 * 16 * 16


cdef IssueCost opcode_cost(
    const Target* target, uint32_t op, uint32_t format, uint32_t traits, uint32_t dwords
) noexcept nogil:
    timing = &target.timing
    cdef uint32_t slot = timing.issue_interval
    if is_valu(format):
        return matrix_cost(target, op, format) if traits & Trait.MATRIX else vector_cost(
            target, op, traits
        )
    if format == Format.PSEUDO:
        return IssueCost(NO_PIPE, 0, 0, 0)
    if format == Format.SMEM:
        return IssueCost(SCALAR_MEMORY_PIPE, slot, slot, timing.scalar_load)
    if format == Format.DS or format == Format.LDSDIR:
        return transfer_cost(target, LDS_PIPE, dwords, timing.lds_bytes, timing.lds_load)
    if is_vmem(format):
        dwords = copied_dwords(op) if traits & Trait.LOADS_TO_LDS else dwords
        return transfer_cost(
            target, VECTOR_MEMORY_PIPE, dwords, timing.cache_bytes, timing.vector_load
        )
    return IssueCost(SCALAR_PIPE, slot, slot, max(slot, <uint32_t>timing.scalar_latency))


cdef inline bint is_slow_product(const Target* target, uint32_t op) noexcept nogil:
    """The processors with v_fmac_f64 have multipliers that are wide enough for the full rate."""
    return op in (
        Opcode.V_MUL_LO_U32, Opcode.V_MUL_HI_U32, Opcode.V_MUL_HI_I32, Opcode.V_MAD_U64_U32,
        Opcode.V_MAD_I64_I32,
    ) and not has_opcode(target, Opcode.V_FMAC_F64)


cdef inline bint is_on_doubles(const OpInfo* info) noexcept nogil:
    cdef bint makes = info.defs[0].is_float and info.defs[0].bits == 64
    return makes or info.uses[0].is_float and info.uses[0].bits == 64


cdef inline IssueCost vector_cost(
    const Target* target, uint32_t op, uint32_t traits
) noexcept nogil:
    timing = &target.timing
    cdef uint32_t one_pass = target.wave_size // timing.simd_lanes, busy = one_pass
    if traits & Trait.TRANSCENDENTAL:
        busy *= timing.slow_rate
        if timing.transcendental_unit:
            return IssueCost(TRANSCENDENTAL_PIPE, one_pass, busy, busy + timing.vector_pipeline)
    elif is_slow_product(target, op):
        busy *= timing.slow_rate
    elif timing.f64_rate and is_on_doubles(op_info(op)):
        busy *= timing.f64_rate
    return IssueCost(VECTOR_PIPE, busy, busy, busy + timing.vector_pipeline)


cdef IssueCost matrix_cost(const Target* target, uint32_t op, uint32_t format) noexcept nogil:
    """An MFMA has a unit of its own, but a WMMA runs on the vector unit. Its time follows the size
    of its first factor, so a sparse or a deeper product costs what a square one of that size does.
    """
    timing = &target.timing
    cdef uint32_t busy
    if format == Format.MFMA:
        busy = timing.mfma_pass * matrix_passes(target, op)
        return IssueCost(MATRIX_PIPE, timing.issue_interval, busy, busy)
    cdef uint32_t elements = 16 if has(target, Feature.REPLICATED_WMMA) else 8  # in a lane
    cdef uint32_t bits = op_info(op).uses[0].bits // elements
    busy = WMMA_PRODUCTS // (timing.wmma_halves if bits >= 16 else timing.wmma_bytes * 8 // bits)
    return IssueCost(VECTOR_PIPE, busy, busy, busy + timing.vector_pipeline)


cdef inline IssueCost transfer_cost(
    const Target* target, Pipe pipe, uint32_t dwords, uint32_t bytes_a_cycle, uint32_t latency
) noexcept nogil:
    cdef uint32_t busy = 4 * dwords * target.wave_size // bytes_a_cycle
    return IssueCost(pipe, target.timing.issue_interval, busy, busy + latency)


cdef inline uint32_t copied_dwords(uint32_t op) noexcept nogil:
    if op == Opcode.BUFFER_LOAD_LDS_B128 or op == Opcode.GLOBAL_LOAD_LDS_B128:
        return 4
    return 3 if op == Opcode.BUFFER_LOAD_LDS_B96 or op == Opcode.GLOBAL_LOAD_LDS_B96 else 1


# Machine code


cdef uint32_t data_dwords(const Target* target, const Inst* inst, uint32_t format) noexcept nogil:
    """The data is the result, or else the last operand. In LDS it is all but the address."""
    info = op_info(inst.op)
    if info.def_count and inst.dst[0] != NO_REG:
        return def_dwords(target, inst, info, format, 0)
    if info.use_count < 2:
        return 1
    cdef uint32_t last = use_dwords(target, inst, info, format, info.use_count - 1)
    return last * (info.use_count - 1) if format == Format.DS else last


cdef IssueCost machine_cost(const Target* target, const Inst* inst) noexcept nogil:
    timing = &target.timing
    cdef uint32_t op = inst.op, format = format_of(target, op), traits = op_info(op).traits
    if op == Opcode.S_NOP:
        return IssueCost(NO_PIPE, nop_states(inst) * timing.issue_interval, 0, 0)
    if is_counter_wait(op) or op in (Opcode.S_WAITCNT_DEPCTR, Opcode.S_DELAY_ALU, Opcode.S_CLAUSE):
        return IssueCost(NO_PIPE, 0, 0, 0)
    if format == Format.EXP:
        return transfer_cost(target, VECTOR_MEMORY_PIPE, 1, timing.cache_bytes, timing.vector_load)
    cdef uint32_t dwords = data_dwords(target, inst, format) if format >= Format.LDSDIR else 0
    cost = opcode_cost(target, op, format, traits, dwords)
    if traits & Trait.IS_BRANCH or op in (
        Opcode.S_BARRIER, Opcode.S_BARRIER_WAIT, Opcode.S_SETPC_B64, Opcode.S_SWAPPC_B64
    ):
        cost.issue = max(cost.issue, <uint8_t>timing.branch_cycles)
    return cost
