"""What the parts of lowering share: the code so far, and ways to add to it."""
from libc.stdint cimport uint16_t, uint32_t, uint64_t

from gcnback._core.code.function cimport Insts
from gcnback._core.mir.convention cimport RegisterSet
from gcnback._core.mir.ir cimport Function, Instr, Operand, Value
from gcnback._core.support.arena cimport Arena
from gcnback._core.target.isa.inst cimport EXEC, INLINE_ZERO, LITERAL, NO_REG, SCC, VGPR0, Inst
from gcnback._core.target.isa.opcode cimport Encoding, OpInfo, Opcode, constant_code, mask_opcode
from gcnback._core.target.isa.operand_sizes cimport Shape
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    THE_END = 0x7FFFFFFF
    ALL_LANES = 193  # the inline constant -1

# The code of one MIR block, before its branches are chosen.
cdef struct LoweredBlock:
    Insts insts
    uint16_t branch  # a conditional one, or NO_OPCODE
    uint32_t taken
    uint32_t next  # where it goes otherwise, or THE_END
    uint32_t loop_depth
    bint is_edge  # its block only splits an edge of the linear CFG
    # These are for exec_writes.pxd, and NULL if the block has none.
    Instr* setter  # the p_set_exec that ends it
    Inst* exec_write  # what that became
    Inst* save  # its last copy of exec, which may be `exec_write` too
    Value* saved_mask  # what that defines

cdef struct Lowering:
    Function* function
    Arena* arena
    const OpInfo* infos
    const Encoding* encodings
    const Shape* shapes
    Insts* out
    uint32_t position  # of what is being lowered
    uint32_t first_spare  # SGPRs from here on hold no value
    uint32_t scratch_descriptor  # its first SGPR
    const Operand* in_m0  # NULL if unknown
    bint must_bound_lds  # Before an access to LDS, m0 must be set again if anything changed it.
    bint m0_bounds_lds
    bint has_labels
    bint scc_is_live
    bint is_whole_wave
    bint is_in_quads  # as well: only the quads of the saved exec are on
    bint holds_live_mask  # until p_start_lanes is reached, its result is in `saved_exec`
    # What a function restores when it returns, and where in its frame the VGPRs wait:
    RegisterSet saved_sgprs
    RegisterSet saved_vgprs
    RegisterSet saved_whole
    uint32_t save_area


cdef inline Inst* add_inst(
    Lowering* lowering, uint32_t op, uint32_t dst, uint32_t src0, uint32_t src1
) noexcept nogil:
    inst = append_inst(lowering.arena, lowering.out, op, dst, src0, src1)
    inst.position = lowering.position
    return inst


cdef inline Inst* append_inst(
    Arena* arena, Insts* insts, uint32_t op, uint32_t dst, uint32_t src0, uint32_t src1
) noexcept nogil:
    cdef Inst* inst = arena.make[Inst]()
    insts.push(arena, inst)
    inst.op = op
    inst.dst[0] = dst
    inst.src[0] = src0
    inst.src[1] = src1
    inst.dst[1] = inst.src[2] = inst.src[3] = NO_REG
    return inst


cdef inline uint32_t spare_sgprs(Lowering* lowering, uint32_t first, uint32_t count) noexcept nogil:
    kernel = lowering.function.kernel
    kernel.usage.sgprs = max(kernel.usage.sgprs, first + count)
    return first


cdef inline uint32_t scratch_sgpr(Lowering* lowering) noexcept nogil:
    """Free between any two MIR instructions."""
    return spare_sgprs(lowering, lowering.first_spare, 1)


cdef inline bint has_separate_agprs(const Lowering* lowering) noexcept nogil:
    return has(lowering.function.target, Feature.SEPARATE_AGPR_FILE)


cdef inline uint32_t agpr_relay(const Lowering* lowering) noexcept nogil:
    """All that enters or leaves a separate file passes this VGPR. See `relay_vgprs`."""
    return VGPR0 + lowering.function.kernel.usage.vgprs - 2


cdef inline uint32_t saved_exec(Lowering* lowering) noexcept nogil:
    """Holds exec while every lane is on."""
    cdef uint32_t dwords = lowering.function.target.wave_size // 32
    return spare_sgprs(lowering, (lowering.first_spare + dwords) & ~(dwords - 1), dwords)


cdef inline void switch_lanes(Lowering* lowering, bint is_whole_wave) noexcept nogil:
    """Lazily, so that a run of whole-wave instructions has one pair of switches."""
    if lowering.is_whole_wave != is_whole_wave:
        toggle_lanes(lowering)
    elif lowering.is_in_quads:
        move = mask_opcode(lowering.function.target, Opcode.S_MOV_B32)
        add_inst(lowering, move, EXEC, ALL_LANES, NO_REG)
    lowering.is_in_quads = False


cdef inline void switch_to_quads(Lowering* lowering) noexcept nogil:
    if lowering.is_in_quads:
        return
    if not lowering.is_whole_wave:
        move = mask_opcode(lowering.function.target, Opcode.S_MOV_B32)
        add_inst(lowering, move, saved_exec(lowering), EXEC, NO_REG)
    if lowering.scc_is_live:
        bit = scratch_sgpr(lowering)
        add_inst(lowering, Opcode.S_CSELECT_B32, bit, ALL_LANES, INLINE_ZERO).src[2] = SCC
    widen = mask_opcode(lowering.function.target, Opcode.S_WQM_B32)
    add_inst(lowering, widen, EXEC, saved_exec(lowering), NO_REG).dst[1] = SCC
    if lowering.scc_is_live:
        add_inst(lowering, Opcode.S_CMP_LG_U32, SCC, scratch_sgpr(lowering), INLINE_ZERO)
    lowering.is_whole_wave = lowering.is_in_quads = True


cdef inline void toggle_lanes(Lowering* lowering) noexcept nogil:
    cdef uint32_t move = mask_opcode(lowering.function.target, Opcode.S_MOV_B32), op
    if lowering.is_whole_wave:
        add_inst(lowering, move, EXEC, saved_exec(lowering), NO_REG)
    elif lowering.scc_is_live:
        add_inst(lowering, move, saved_exec(lowering), EXEC, NO_REG)
        add_inst(lowering, move, EXEC, ALL_LANES, NO_REG)
    else:
        op = mask_opcode(lowering.function.target, Opcode.S_OR_SAVEEXEC_B32)
        add_inst(lowering, op, saved_exec(lowering), ALL_LANES, NO_REG).dst[1] = SCC
    lowering.is_whole_wave = not lowering.is_whole_wave


cdef inline void add_with_constant(
    Lowering* lowering, uint32_t op, uint32_t dst, uint32_t source, uint32_t constant
) noexcept nogil:
    """A scalar instruction. The constant is its only use if `source` is NO_REG."""
    info = &lowering.infos[op]
    inst = add_inst(lowering, op, dst, source, NO_REG)
    inst.src[info.use_count - 1] = constant_code(lowering.function.target, &info.uses[0], constant)
    inst.literal = constant if inst.src[info.use_count - 1] == LITERAL else 0
    if info.def_count == 2:
        inst.dst[1] = SCC


cdef inline void set_exec_to(Lowering* lowering, uint64_t mask) noexcept nogil:
    if lowering.function.target.wave_size == 64 and mask == ~0ULL:
        add_inst(lowering, Opcode.S_MOV_B64, EXEC, ALL_LANES, NO_REG)
        return
    add_with_constant(lowering, Opcode.S_MOV_B32, EXEC, NO_REG, <uint32_t>mask)
    if lowering.function.target.wave_size == 64:
        add_with_constant(lowering, Opcode.S_MOV_B32, EXEC + 1, NO_REG, mask >> 32)
