from gcnback._core.code.expand.state cimport ALL_LANES, add_with_constant
from gcnback._core.support.bits cimport ones
from gcnback._core.target.isa.immediates cimport set_indexed_reach, set_simm16
from gcnback._core.target.isa.inst cimport GDS, INDEXED, Inst
from gcnback._core.target.isa.opcode cimport Format, Trait, has_opcode
from gcnback._core.target.processor cimport Feature, has

# The operands that s_set_gpr_idx_on can choose.
cdef enum:
    FIRST_SOURCE = 1
    RESULT = 8


cdef bint reads_m0(const OpInfo* info) noexcept nogil:
    cdef uint32_t i
    for i in range(info.use_count):
        if info.uses[i].fixed == M0:
            return True
    return False


cdef bint needs_bound(const Lowering* lowering, uint32_t op) noexcept nogil:
    info = &lowering.infos[op]
    if lowering.encodings[op].format not in (Format.DS, Format.FLAT_MEMORY) or reads_m0(info):
        return False
    return info.traits & (Trait.READS_MEMORY | Trait.WRITES_MEMORY) != 0


cdef bint may_change_m0(const Lowering* lowering, uint32_t op) noexcept nogil:
    return reads_m0(&lowering.infos[op]) or op in (
        Opcode.P_CALL, Opcode.P_INLINE_ASM, Opcode.P_WATERFALL, Opcode.P_INDEX_READ,
        Opcode.P_INDEX_WRITE,
    )


cdef void open_bound(Lowering* lowering) noexcept nogil:
    add_inst(lowering, Opcode.S_MOV_B32, M0, ALL_LANES, NO_REG)
    forget_m0(lowering)
    lowering.m0_bounds_lds = True


cdef void plan_lds_bound(Lowering* lowering) noexcept nogil:
    cdef bint is_needed = False, may_change = False
    for block in lowering.function.blocks:
        for instr in block.instrs:
            is_needed |= needs_bound(lowering, instr.op)
            may_change |= may_change_m0(lowering, instr.op) or instr.mods.flags & GDS != 0
    lowering.must_bound_lds = is_needed and may_change
    if is_needed and not may_change:
        open_bound(lowering)


cdef void bound_lds_for(Lowering* lowering, uint32_t op) noexcept nogil:
    if not lowering.m0_bounds_lds and needs_bound(lowering, op):
        open_bound(lowering)


cdef void swap_with_even(Lowering* lowering, uint32_t odd) noexcept nogil:
    inst = add_inst(lowering, Opcode.V_SWAP_B32, odd - 1, odd, odd - 1)
    inst.dst[1] = odd


cdef void complete_gds_access(Lowering* lowering, uint32_t size) noexcept nogil:
    """Unless m0 is an operand, it holds the base and the size of the segment. Where tuples must be
    aligned, so must the data of a global wave sync."""
    inst = lowering.out.pop()
    info = &lowering.infos[inst.op]
    cdef bint is_odd = (
        has(lowering.function.target, Feature.ALIGNED_VGPR_TUPLES) and reads_m0(info)
        and info.use_count == 2 and info.def_count == 0 and inst.src[0] & 1
    )
    if not reads_m0(info):
        add_with_constant(lowering, Opcode.S_MOV_B32, M0, NO_REG, min(size, <uint32_t>ones(16)))
        forget_m0(lowering)
    if is_odd:
        swap_with_even(lowering, inst.src[0])
        inst.src[0] -= 1
    lowering.out.push(lowering.arena, inst)
    if is_odd:
        swap_with_even(lowering, inst.src[0] + 1)


cdef void lower_indexed_move(Lowering* lowering, const Instr* instr) noexcept nogil:
    """Most processors have v_movrels and v_movreld. gfx9 has a mode instead, in which m0 is added
    to chosen operands of every vector instruction. The move names only the first register of the
    tuple. It also records how many it may reach, so that waits and hazards allow for them all."""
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
