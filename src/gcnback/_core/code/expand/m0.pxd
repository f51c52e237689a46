"""In MIR, what reads m0 names any SGPR. It is copied there, unless it is there already.

Before gfx9, m0 also bounds every access to LDS. Code with no other use for it opens it wide once,
at its start. Other code does so before the first access that follows a change, or starts a block.
"""
from libc.stdint cimport uint32_t

from gcnback._core.code.expand.state cimport Lowering, add_inst
from gcnback._core.mir.ir cimport Instr, Operand, OperandKind
from gcnback._core.target.isa.inst cimport M0, NO_REG
from gcnback._core.target.isa.opcode cimport OpInfo, Opcode

# This follows the lowering of an access to GDS. The code may reach `size` bytes of that.
cdef extern void complete_gds_access(Lowering* lowering, uint32_t size) noexcept nogil
# This lowers p_index_read and p_index_write, whose register number depends on m0.
cdef extern void lower_indexed_move(Lowering* lowering, const Instr* instr) noexcept nogil
cdef extern void plan_lds_bound(Lowering* lowering) noexcept nogil
# Of an instruction that is about to be added, if `must_bound_lds`.
cdef extern void bound_lds_for(Lowering* lowering, uint32_t op) noexcept nogil


cdef inline void forget_m0(Lowering* lowering) noexcept nogil:
    lowering.in_m0 = NULL
    lowering.m0_bounds_lds = False


cdef inline void put_in_m0(Lowering* lowering, const Operand* use) noexcept nogil:
    cdef const Operand* held = lowering.in_m0
    if use.kind == OperandKind.VALUE and not (
        held != NULL and held.value == use.value and held.offset == use.offset
    ):
        add_inst(lowering, Opcode.S_MOV_B32, M0, use.reg, NO_REG)
        lowering.in_m0, lowering.m0_bounds_lds = use, False


cdef inline uint32_t load_m0(
    Lowering* lowering, const Instr* instr, const OpInfo* info
) noexcept nogil:
    """Returns which use is in m0, or the number of uses."""
    cdef uint32_t i
    for i in range(info.use_count if lowering.shapes[instr.op].unsaid else 0):
        if info.uses[i].fixed != M0:
            continue
        put_in_m0(lowering, &instr.uses[i])
        return i
    return info.use_count
