"""What the parts of lowering share: the code so far, and ways to add to it."""
from libc.stdint cimport uint16_t, uint32_t
from libc.string cimport memset

from gcnback._core.isa.inst cimport NO_REG, Form, Inst
from gcnback._core.isa.opcode cimport Encoding, OpInfo
from gcnback._core.mir.ir cimport Function
from gcnback._core.support.arena cimport Arena, Vec

cdef enum:
    THE_END = 0x7FFFFFFF

# The code of one MIR block, before its branches are chosen.
cdef struct Stretch:
    Vec[Inst] insts
    uint16_t branch  # a conditional one, or NO_OPCODE
    uint32_t taken
    uint32_t next  # where it goes otherwise, or THE_END
    bint is_edge  # its block only splits an edge of the linear CFG

cdef struct Lowering:
    Function* function
    Arena* arena
    const OpInfo* infos
    const Encoding* encodings
    Vec[Inst]* out
    uint32_t first_spare  # SGPRs from here on hold no value
    bint scc_is_live
    bint is_whole_wave


cdef inline Inst* add_inst(
    Lowering* lowering, uint32_t op, uint32_t dst, uint32_t src0, uint32_t src1
) noexcept nogil:
    return append_inst(lowering.arena, lowering.out, op, dst, src0, src1)


cdef inline Inst* append_inst(
    Arena* arena, Vec[Inst]* insts, uint32_t op, uint32_t dst, uint32_t src0, uint32_t src1
) noexcept nogil:
    insts.reserve(arena, insts.size + 1)
    inst = &insts.items[insts.size]
    insts.size += 1
    memset(inst, 0, sizeof(Inst))
    inst.op = op
    inst.form = Form.NATIVE
    inst.dst[0] = dst
    inst.src[0] = src0
    inst.src[1] = src1
    inst.dst[1] = inst.src[2] = inst.src[3] = NO_REG
    return inst


cdef inline uint32_t spare_sgprs(Lowering* lowering, uint32_t first, uint32_t count) noexcept nogil:
    kernel = lowering.function.kernel
    kernel.sgprs = max(kernel.sgprs, first + count)
    return first


cdef inline uint32_t scratch_sgpr(Lowering* lowering) noexcept nogil:
    """Free between any two MIR instructions."""
    return spare_sgprs(lowering, lowering.first_spare, 1)


cdef inline uint32_t saved_exec(Lowering* lowering) noexcept nogil:
    """Holds exec while every lane is on."""
    cdef uint32_t dwords = lowering.function.target.wave_size // 32
    return spare_sgprs(lowering, (lowering.first_spare + dwords) & ~(dwords - 1), dwords)
