from gcnback._core.mir.ir cimport Bank, OperandKind, is_vector
from gcnback._core.target.isa.counters cimport counter_limits, wait_counts
from gcnback._core.target.isa.inst cimport Form
from gcnback._core.target.isa.opcode cimport (
    Format, Opcode, Trait, format_of, matrix_passes, op_info,
)
from gcnback._core.target.model.costs cimport (
    LDS_PIPE, MATRIX_PIPE, SCALAR_MEMORY_PIPE, VECTOR_MEMORY_PIPE, VECTOR_PIPE, opcode_cost,
)
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    # The table has the latency of a load that hits a cache. A use that comes too early stalls the
    # wave and one that comes too late only holds registers, so the schedule allows for a miss.
    MISS_FACTOR = 2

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
    cdef uint32_t dwords = data_dwords(instr) if format >= Format.LDSDIR else 0
    cost = opcode_cost(target, instr.op, format, traits, dwords)
    if cost.pipe == SCALAR_MEMORY_PIPE:
        cost.latency += (MISS_FACTOR - 1) * target.timing.scalar_load
    elif cost.pipe == VECTOR_MEMORY_PIPE:
        cost.latency += (MISS_FACTOR - 1) * target.timing.vector_load
    return cost


cdef inline uint32_t data_dwords(const Instr* instr) noexcept nogil:
    """The data is the result, or else the last operand."""
    if instr.def_count and instr.defs[0].kind == OperandKind.VALUE:
        return instr.defs[0].size
    if instr.use_count and is_vector(&instr.uses[instr.use_count - 1]):
        return instr.uses[instr.use_count - 1].size
    return 1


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
