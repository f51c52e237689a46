"""What the instruction tables say about each opcode."""
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from gcnback._core.target.processor cimport Feature, Target, has

# Declares the enum Opcode: V_ADD_F32 and so on, and the pseudo-instructions. 0 is NO_OPCODE.
include "opcodes.pxi"

cdef enum Format:
    PSEUDO
    SOP1, SOP2, SOPK, SOPC, SOPP, SMEM
    VOP1, VOP2, VOPC, VOP3, VOP3P, MFMA, VINTERP, LONG_VINTRP, VINTRP
    LDSDIR, EXP
    DS, FLAT_MEMORY, GLOBAL_MEMORY, SCRATCH_MEMORY, MUBUF, MTBUF, MIMG

# Where an operand may be.
cdef enum:
    IN_SGPR = 1
    IN_VGPR = 2
    IN_CONSTANT = 4
    IN_SCC = 8
    IN_AGPR = 16

cdef enum Trait:
    READS_MEMORY = 1
    WRITES_MEMORY = 2
    HAS_EFFECT = 4  # besides its results and memory: it is never moved or dropped
    WRITES_EXEC = 8  # without naming it: saveexec and v_cmpx
    READS_EXEC = 16  # true of all vector instructions but v_readlane and v_writelane
    CROSS_LANE = 32  # a lane's result depends on other lanes
    TIED = 64  # the last use is the first definition's register
    EARLY_CLOBBER = 128  # no source may overlap the first definition
    TRANSCENDENTAL = 256
    NARROW_BUS = 512  # one constant-bus read on every processor
    SHORT_ONLY = 1024  # a VOP1 or VOP2 with no VOP3 form
    IS_BRANCH = 2048
    DOT = 4096  # a dot product
    MATRIX = 8192  # MFMA or WMMA
    READS_M0 = 16384  # without naming it
    LOADS_TO_LDS = 32768
    REVERSED = 65536  # an integer subtraction of the first use from the second
    REVERSED_SHIFT = 131072  # the first use is the amount
    STATES_FORMATS = 262144  # an MFMA whose cbsz and blgp are the formats of A and B
    SCALES = 524288  # a product or a conversion with a scale
    WRITES_BYTE = 1048576  # the top two bits of op_sel say which

# OpInfo.image: what the address of an image instruction holds besides coordinates, and so on.
cdef enum:
    IMAGE_SAMPLER = 1
    IMAGE_OFFSET = 2
    IMAGE_BIAS = 4
    IMAGE_COMPARE = 8
    IMAGE_GRADIENTS = 16
    IMAGE_LOD = 32  # or a mip level
    IMAGE_ZERO_LOD = 64
    IMAGE_CLAMP = 128
    IMAGE_G16 = 256
    IMAGE_GATHER = 512  # four texels, whatever the channels
    IMAGE_NO_COORDINATES = 1024
    IMAGE_RAY = 2048  # The address is a node and a ray: see rays.pxd.
    IMAGE_MOVES_RAY = 4096

cdef enum:
    BRAIN_FLOAT = 2  # Slot.is_float of a bf16 operand

cdef struct Slot:
    uint16_t bits  # 16, 32, 64, ...; 0 for a lane mask, 1 for SCC
    uint8_t places
    uint8_t is_float  # it takes neg and abs, and a 64-bit literal is its high half
    uint8_t is_packed  # two halves, picked by op_sel
    uint8_t fixed  # the one operand that it can be (SCC, VCC, M0 or LITERAL), or 0
    uint8_t is_shared_out  # the wave holds so many bits: in wave64 a lane has half as many

# Memory rows list their uses as: global, scratch and flat (vaddr, saddr, data), ds (address,
# data0, data1), scalar (base, soffset), buffer (vaddr, resource, soffset, data), image (address,
# resource, sampler, data), which has its further addresses after those.
cdef struct OpInfo:
    uint32_t traits
    uint16_t swapped  # the opcode that gives the same result with uses 0 and 1 exchanged, or 0
    uint16_t for_wave64  # of a scalar opcode on 32 bits, the one that does the same on 64, or 0
    uint8_t def_count
    uint8_t use_count
    uint16_t image
    uint8_t passes[3]  # of an MFMA, up to gfx90a, on gfx942 and on gfx950
    Slot defs[2]
    Slot uses[5]
    const char* name

cdef enum:
    ABSENT = 0xFFFF

# An opcode on one processor.
cdef struct Encoding:
    uint8_t format
    uint8_t dual  # one more than its VOPD opcode, or 0
    uint16_t code  # ABSENT if the processor lacks it

# Both point into arrays that are indexed by opcode: a hot loop asks for NO_OPCODE's, once.
cdef extern const Encoding* encoding_of(const Target* target, uint32_t op) noexcept nogil
cdef extern const OpInfo* op_info(uint32_t op) noexcept nogil
cdef extern bint has_opcode(const Target* target, uint32_t op) noexcept nogil
cdef extern Format format_of(const Target* target, uint32_t op) noexcept nogil
cdef extern const char* mnemonic(const Target* target, uint32_t op) noexcept nogil
# The opcode with this name in the tables, or NO_OPCODE.
cdef extern uint32_t opcode_named(const char* text, size_t size) noexcept nogil
# The opcode with this encoding, or NO_OPCODE.
cdef extern uint32_t find_opcode(const Target* target, Format format, uint32_t code) noexcept nogil
# An instruction with a 16-bit result may write either half of a register, and leave the other. In
# MIR it then has this opcode, whose further, tied use is that register. This gives NO_OPCODE if the
# opcode has no such form. These forms are numbered from FIRST_TIED_FORM on.
cdef extern uint32_t tied_form(uint32_t op) noexcept nogil
cdef extern uint32_t untied_form(uint32_t op) noexcept nogil
# The operand code of the inline constant with these bits, or LITERAL if there is none. For a packed
# slot they are the bits of the whole operand, before op_sel: a splat is its low half alone.
cdef extern uint32_t constant_code(
    const Target* target, const Slot* slot, uint64_t value
) noexcept nogil
# The reverse: the bits that an inline constant gives in this slot.
cdef extern uint64_t constant_value(const Slot* slot, uint32_t code) noexcept nogil


cdef inline bint is_salu(uint32_t format) noexcept nogil:
    return Format.SOP1 <= format <= Format.SOPP


cdef inline bint is_valu(uint32_t format) noexcept nogil:
    return Format.VOP1 <= format <= Format.VINTRP


cdef inline bint is_vmem(uint32_t format) noexcept nogil:
    return format >= Format.FLAT_MEMORY


cdef inline bint is_buffer(uint32_t format) noexcept nogil:
    return format == Format.MUBUF or format == Format.MTBUF


cdef inline uint32_t matrix_passes(const Target* target, uint32_t op) noexcept nogil:
    """Of an MFMA that the processor has."""
    return op_info(op).passes[target.timing.mfma_column]


cdef inline uint32_t mask_opcode(const Target* target, uint32_t op32) noexcept nogil:
    """The form of a 32-bit scalar opcode that is as wide as the target's lane masks."""
    return op32 if target.wave_size == 32 else op_info(op32).for_wave64


cdef inline uint32_t dpp_operand(const Target* target, uint32_t op) noexcept nogil:
    """The use that DPP moves between lanes. The hardware exchanges the sources of a reversed
    opcode first, so there it is not the one that the manuals name (llvm-project PR 216835).
    """
    cdef uint32_t traits = op_info(op).traits
    if traits & Trait.REVERSED_SHIFT:
        return has(target, Feature.REVERSED_SHIFT_DPP_BUG)
    return traits & Trait.REVERSED != 0


cdef inline uint32_t slot_dwords(const Target* target, const Slot* slot) noexcept nogil:
    if slot.is_shared_out and target.wave_size == 64:
        return (slot.bits + 63) >> 6
    return (slot.bits + 31) >> 5 if slot.bits else target.wave_size >> 5
