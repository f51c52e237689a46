"""The processor that code is compiled for. Passes ask for features, never for names."""
from libc.stdint cimport uint8_t, uint32_t, uint64_t

# A column of the instruction tables: processors that share opcodes and encodings.
cdef enum Family:
    GFX9, GFX90A, GFX942, GFX950, GFX10_1, GFX10_3, GFX11, GFX12, FAMILY_COUNT

cdef enum Feature:
    CU_MODE
    XNACK  # a memory instruction may be replayed
    VOP3_LITERAL
    ALIGNED_VGPR_TUPLES
    PACKED_WORKITEM_IDS
    ARCHITECTED_SCRATCH
    TRUE16_ENCODING  # short encodings of 16-bit operands reach only v0 to v127
    DUAL_ISSUE
    ACCUMULATION_REGISTERS
    STORE_COUNTER  # vector stores count in vscnt
    SOFTWARE_DELAYS  # s_clause and s_delay_alu
    USER_SGPR_PADDING  # user and workgroup SGPRs must reach 16
    SGPRS_LIMIT_WAVES
    WORKGROUP_PROCESSORS  # RDNA: two compute units share LDS, and waves come in two sizes
    FIRST_HAZARD  # the late passes number their own features from here
    WAIT_STATE_HAZARDS, TRANS_USE_HAZARD, CMPX_PERMLANE_HAZARD
    PARTIAL_FORWARDING_HAZARD, MASK_WRITE_HAZARD

# How a target id states xnack or sramecc.
cdef enum Setting:
    UNAVAILABLE, ANY, OFF, ON

cdef struct Target:
    const char* name
    Family family
    uint64_t features
    uint8_t elf_machine
    Setting xnack
    Setting sramecc
    uint32_t wave_size
    uint32_t constant_bus_limit
    uint32_t sgpr_limit  # general ones: vcc and the other special registers come on top
    uint32_t vgpr_file  # per SIMD, at this wave size
    uint32_t vgpr_granule  # the hardware allocates in these
    uint32_t max_waves  # per SIMD
    uint32_t global_offset_bits  # signed; also for scratch
    uint32_t lds_limit
    uint32_t scratch_limit  # bytes a work-item

# `name` may carry an id's features, as gfx942:xnack-; `features` is spelled as for llc -mattr.
cdef int find_target(Target* target, const char* name, const char* features) except -1 nogil


cdef inline bint has(const Target* target, int feature) noexcept nogil:
    return target.features >> feature & 1


cdef inline uint32_t mask_dwords(const Target* target) noexcept nogil:
    return target.wave_size // 32
