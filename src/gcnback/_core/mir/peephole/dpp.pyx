"""Merges a DPP move into the vector instruction that uses it, as LLVM's GCNDPPCombine does.

    %1 = p_mov_dpp %0 row_shr:1
    %3 = v_add_f32 %2, %1       ->  %3 = v_add_f32 %0, %2 row_shr:1

Only moves that write every lane are merged, so the old value never matters. DPP applies to the
first source, and the user is commuted to put the moved value there. Opcodes on which the hardware
moves the other source are left alone. It requires and keeps SSA form.
"""
from libc.stdint cimport uint8_t, uint32_t

from gcnback._core.mir.dead_code cimport remove_if_dead
from gcnback._core.mir.ir cimport Instr, Operand, is_vector, set_use
from gcnback._core.target.isa.inst cimport Form
from gcnback._core.target.isa.opcode cimport (
    Format, OpInfo, Opcode, Trait, dpp_operand, format_of, op_info,
)


cdef Instr* fusible_move(const Instr* user, uint32_t index) noexcept nogil:
    """One that writes every lane, under the user's exec, and for the user alone."""
    value = user.uses[index].value
    move = value.definition
    if move.op != Opcode.P_MOV_DPP or value.use_count != 1:
        return NULL
    if move.block != user.block or move.flags != user.flags or not is_vector(move.uses):
        return NULL
    if move.form == Form.DPP16 and not (
        move.mods.bound_ctrl and move.mods.row_mask & move.mods.bank_mask == 15
    ):
        return NULL
    return move


cdef bint has_dpp_form(const Function* function, const Instr* instr) noexcept nogil:
    cdef const OpInfo* info = op_info(instr.op)
    cdef uint32_t i
    if format_of(function.target, instr.op) not in (Format.VOP1, Format.VOP2):
        return False
    if info.traits & (Trait.CROSS_LANE | Trait.TIED | Trait.HAS_EFFECT) or instr.def_count != 1:
        return False
    if instr.mods.clamp or instr.mods.omod or instr.mods.op_sel or info.defs[0].bits != 32:
        return False
    for i in range(instr.use_count):
        if not is_vector(&instr.uses[i]) or info.uses[i].bits != 32:
            return False
    return True


cdef inline uint8_t exchanged(uint8_t bits) noexcept nogil:
    return (bits & 1) << 1 | bits >> 1 & 1


cdef void commute(Instr* instr) noexcept nogil:
    cdef Operand first = instr.uses[0]
    instr.op = op_info(instr.op).swapped
    instr.uses[0] = instr.uses[1]
    instr.uses[1] = first
    instr.mods.neg, instr.mods.abs = exchanged(instr.mods.neg), exchanged(instr.mods.abs)


cdef bint fuse(const Function* function, Instr* instr, uint32_t index) noexcept nogil:
    move = fusible_move(instr, index)
    if move == NULL or not has_dpp_form(function, instr):
        return False
    if move.form == Form.DPP8 and (instr.mods.neg or instr.mods.abs):
        return False
    cdef uint32_t op = op_info(instr.op).swapped if index else instr.op
    if op == Opcode.NO_OPCODE or dpp_operand(function.target, op) != 0:
        return False
    if index:
        commute(instr)
    move.mods.neg, move.mods.abs = instr.mods.neg, instr.mods.abs
    instr.form, instr.mods = move.form, move.mods
    set_use(instr, 0, move.uses[0])
    remove_if_dead(move)
    return True


cdef int fuse_dpp(Function* function) noexcept nogil:
    cdef uint32_t count = 0, i
    cdef bint has_move
    if function.lacks_dpp:
        return 0
    for block in function.blocks:
        has_move = False
        for instr in block.instrs:
            has_move |= instr.op == Opcode.P_MOV_DPP
            for i in range(instr.use_count if has_move and instr.use_count <= 2 else 0):
                if instr.form == Form.LONG and is_vector(&instr.uses[i]):
                    count += fuse(function, instr, i)
    return count
