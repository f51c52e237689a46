"""One machine instruction on physical registers: what is encoded, decoded, printed and run."""
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t

# An operand code, the same on every processor. Codes from 128 to 248 are the inline constants.
cdef enum:
    VCC = 106
    TTMP0 = 108
    M0 = 124
    NULL_REG = 125
    EXEC = 126
    INLINE_ZERO = 128
    SHARED_BASE = 235
    PRIVATE_BASE = 237
    EXITING_WAVE = 239  # Before gfx11, this orders the waves of overlapping pixels.
    INVERSE_TWO_PI = 248
    SCC = 253
    LITERAL = 255
    VGPR0 = 256
    AGPR0 = 512
    NO_REG = 1023  # an optional operand that is left out

cdef enum Form:
    NATIVE  # the row's own encoding: the short one, where there are two
    LONG  # VOP3
    DPP16, LONG_DPP16, DPP8, LONG_DPP8, SDWA
    DUAL_X, DUAL_Y  # the halves of a VOPD pair, adjacent and in this order

# Memory.cache, by position: glc, slc and dlc are sc0, nt and sc1 on gfx942.
cdef enum:
    GLC = 1
    SLC = 2
    DLC = 4
    SCC_CACHE = 16  # gfx90a

# With CACHE_SCOPES, Modifiers.cache is a temporal hint in three bits and one of these.
cdef enum:
    SCOPE_SE = 8
    SCOPE_DEVICE = 16
    SCOPE_SYSTEM = 24

# Modifiers.addressing
cdef enum:
    OFFEN = 1
    IDXEN = 2
    ADDR64 = 4

# The bit of Modifiers.op_sel that puts a 16-bit result in the high half.
cdef enum:
    HIGH_RESULT = 8

# Modifiers.flags
cdef enum:
    UNNORMALIZED = 1
    ARRAYED = 2  # before gfx10, all that an instruction says of its image's dimensions
    A16 = 4
    D16 = 8
    TFE = 16
    LWE = 32
    R128 = 64
    DONE = 128
    VALID_MASK = 256
    COMPRESSED = 512  # the first two uses of an export hold pairs
    ROW_EXPORT = 1024
    HIGH_HALF = 2048  # of an attribute
    GDS = 4096
    ASYNC_COPY = 8192  # of a load into LDS: only a p_async_wait waits for it. It is not encoded.
    RELEASES = 16384  # of a written s_waitcnt: it also waits for the other loads into LDS
    INDEXED = 32768  # of a move: m0 is added to one operand. It is not encoded.

cdef enum Dim:
    DIM_1D, DIM_2D, DIM_3D, DIM_CUBE, DIM_1D_ARRAY, DIM_2D_ARRAY, DIM_2D_MSAA, DIM_2D_MSAA_ARRAY

cdef enum:
    MAX_SOURCES = 16
    FIRST_EXTRA_ADDRESS = 4  # among the uses of an image instruction

# Everything besides operands. All zero is the plain instruction.
cdef struct Modifiers:
    # A memory offset (ds: offset0 | offset1 << 8), a simm16, a DPP control, an export's target, the
    # truth table of v_bitop3, or what to interpolate: channel | attribute << 2 | parameter << 8.
    int32_t imm
    uint8_t neg  # these four have a bit for each source; in packed instructions `abs` is neg_hi
    uint8_t abs
    uint8_t op_sel
    uint8_t op_sel_hi
    uint8_t clamp
    uint8_t omod
    uint8_t cache
    uint8_t row_mask  # DPP
    uint8_t bank_mask
    uint8_t bound_ctrl
    uint8_t fetch_inactive
    uint8_t addressing  # buffer instructions: OFFEN, IDXEN and ADDR64
    uint8_t dst_sel  # SDWA, as encoded
    uint8_t dst_unused
    uint8_t src_sel[2]
    uint8_t sext
    uint8_t channels  # an image's dmask, or those that an export enables
    uint16_t flags
    uint8_t dim
    uint8_t address_dwords  # of an image instruction, in all
    uint8_t extra_addresses  # its address operands after the first
    uint8_t format  # of a typed buffer instruction, as encoded
    uint8_t cbsz  # MFMA
    uint8_t abid
    uint8_t blgp
    uint8_t wait  # VINTERP: wait_exp. LDSDIR: wait_va_vdst | wait_vm_vsrc << 4

# Operands stand in the order of their table row, implicit ones included: a short v_cndmask has
# VCC as src[2], s_addc_u32 has SCC as dst[1] and src[2], and v_fmac repeats its result as src[2].
cdef struct Inst:
    uint16_t op  # an Opcode
    uint8_t form  # a Form
    uint8_t alias_class  # of the memory that it accesses, as in MIR; 0 if unknown
    uint16_t dst[2]
    uint16_t src[MAX_SOURCES]
    uint32_t literal
    uint32_t position  # in the source, or 0
    Modifiers mods


cdef inline bint is_vgpr(uint32_t operand) noexcept nogil:
    return VGPR0 <= operand < AGPR0


cdef inline bint is_inline_constant(uint32_t operand) noexcept nogil:
    return INLINE_ZERO <= operand <= 208 or 240 <= operand <= 248
