"""Most processors have v_movrels and v_movreld. gfx9 has a mode instead, in which m0 is added to
chosen operands of every vector instruction:

    s_set_gpr_idx_on s0, gpr_idx(SRC0)
    v_mov_b32 v0, v8
    s_set_gpr_idx_off

The move names only the first register of the tuple. It also records how many it may reach, so that
the passes for waits and hazards take it to touch them all.
"""
from libc.stdint cimport uint32_t

from gcnback._core.code.expand.m0 cimport forget_m0, put_in_m0
from gcnback._core.code.expand.state cimport add_inst
from gcnback._core.mir.ir cimport Operand, OperandKind
from gcnback._core.target.isa.immediates cimport set_indexed_reach, set_simm16
from gcnback._core.target.isa.inst cimport INDEXED, M0, NO_REG, Inst
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode

# The operands that s_set_gpr_idx_on can choose.
cdef enum:
    FIRST_SOURCE = 1
    RESULT = 8


cdef void lower_indexed_move(Lowering* lowering, const Instr* instr) noexcept nogil:
    cdef bint reads = instr.op == Opcode.P_INDEX_READ
    cdef const Operand* index = &instr.uses[0]
    cdef const Operand* source = &instr.uses[1]
    cdef uint32_t to = instr.defs[0].reg
    cdef Inst* move
    if source.kind == OperandKind.UNDEFINED or index.kind == OperandKind.UNDEFINED:
        return
    if has_opcode(lowering.function.target, Opcode.V_MOVRELS_B32):
        put_in_m0(lowering, index)
        op = Opcode.V_MOVRELS_B32 if reads else Opcode.V_MOVRELD_B32
        move = add_inst(lowering, op, to, source.reg, M0)
    else:
        mode = add_inst(lowering, Opcode.S_SET_GPR_IDX_ON, M0, index.reg, NO_REG)
        set_simm16(mode, FIRST_SOURCE if reads else RESULT)
        move = add_inst(lowering, Opcode.V_MOV_B32, to, source.reg, NO_REG)
        add_inst(lowering, Opcode.S_SET_GPR_IDX_OFF, NO_REG, NO_REG, NO_REG)
        forget_m0(lowering)
    move.mods.flags = INDEXED
    set_indexed_reach(move, source.size if reads else instr.defs[0].size, not reads)
