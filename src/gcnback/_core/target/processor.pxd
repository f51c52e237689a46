"""The processor that code is compiled for. Passes ask for features, never for names."""
from libc.stdint cimport uint8_t, uint32_t, uint64_t

# Processors that share the layouts of their instructions.
cdef enum Family:
    GFX9, GFX90A, GFX942, GFX950, GFX10_1, GFX10_3, GFX11, GFX12, FAMILY_COUNT

# processors.table says who has which. For an instruction, ask has_opcode instead.
cdef enum Feature:
    CU_MODE
    XNACK  # a memory instruction may be replayed
    WORKGROUP_PROCESSORS  # RDNA: two compute units share LDS, and waves come in two sizes
    # Registers and the start of a wave
    ALIGNED_VGPR_TUPLES
    ACCUMULATION_REGISTERS
    SGPRS_LIMIT_WAVES
    VGPR_RELEASE  # a message frees the VGPRs of a wave that only awaits its stores
    PACKED_WORKITEM_IDS
    ARCHITECTED_WORKGROUP_IDS  # in ttmp9 and ttmp7
    KERNARG_PRELOAD
    USER_SGPR_PADDING  # user and workgroup SGPRs must reach 16
    # Encodings
    VOP3_LITERAL
    NULL_REGISTER  # A result that nothing needs can be written to `null`.
    TRUE16_ENCODING  # short encodings of 16-bit operands reach only v0 to v127
    DUAL_ISSUE
    SDWA_FORMS, DPP8_FORMS, LONG_DPP_FORMS
    DPP_BROADCASTS  # row_bcast and the shifts of a whole wave
    DPP_NEW_BROADCAST
    DPP_ROW_SHARE  # and row_xmask
    SOFTWARE_CLAUSES, SOFTWARE_DELAYS
    # Arithmetic
    IEEE_MODE_BIT  # the mode has ieee_mode and dx10_clamp
    ZEROES_HIGH_HALF  # most 16-bit results clear the rest of their register
    OCP_FP8  # 8-bit floats are e4m3fn and e5m2, not the fnuz kinds
    GETPC_ZERO_EXTENDS
    SHIFT64_HIGH_REGISTER_BUG  # the amount may not be v7, v15, ... if the next VGPR is unused
    # Waiting and coherence
    STORE_COUNTER  # vector stores have a counter of their own
    SPLIT_COUNTERS  # so have samples and scalar loads, and each counter has its own wait
    SPLIT_BARRIER
    BARRIER_NEEDS_WAITS  # every counter must be zero at s_barrier
    COHERENCE_BITS  # sc0, sc1 and nt
    CACHE_SCOPES  # a temporal hint and a scope
    DLC_BYPASSES_L1
    DLC_BIT, SCC_BIT_IN_POLICY  # Accesses have that bit beside glc and slc.
    AGENT_FINE_GRAINED_ATOMICS, ATOMIC_FADD_DENORMALS
    # Addressing
    ARCHITECTED_SCRATCH
    FLAT_SCRATCH_SETREG  # flat_scratch is a hardware register, not an SGPR pair
    # Both a VGPR and an SGPR. Selection uses neither that nor a negative offset, which have errata.
    SCRATCH_TWO_ADDRESSES
    LDS_MISALIGNED_BUG  # in WGP mode, an access of several dwords must be aligned
    REGISTER_SOFFSET  # a buffer's scalar offset is no constant but zero
    # Graphics
    UNIFIED_BUFFER_FORMATS  # one number, not a data format and a numeric one
    IMAGE_DIMENSIONS  # instructions state them
    PARTIAL_NSA  # the last of an image's address operands may be a tuple
    G16_OPCODES
    UNORM_NEEDS_SAMPLER  # Other image instructions have no such bit.
    NULL_EXPORT, COMPRESSED_EXPORT
    EXPORT_PRIORITY  # exports need s_setprio around them
    # Hazards
    WAIT_STATE_HAZARDS, FORWARDING_HAZARDS, STALE_VCCZ_BUG, RDNA1_HAZARDS, CMPX_PERMLANE_HAZARD
    TRANS_USE_HAZARD, PARTIAL_FORWARDING_HAZARD, MASK_WRITE_HAZARD, SGPR_READ_HAZARD

# How a target id states xnack or sramecc.
cdef enum Setting:
    UNAVAILABLE, ANY, OFF, ON

cdef struct Target:
    const char* name
    Family family
    uint64_t features[2]
    uint8_t instruction_set  # a column of the instruction tables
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
    uint32_t flat_offset_bits  # unsigned
    uint32_t scalar_offset_bits  # signed
    uint32_t buffer_offset_bits  # unsigned
    uint32_t address_operands  # the most that an image instruction has
    uint32_t lds_limit
    uint32_t lds_granule
    uint32_t wave_scratch_limit  # bytes a wave
    uint32_t scratch_limit  # bytes a work-item

# `name` may carry an id's features, as gfx942:xnack-; `features` is spelled as for llc -mattr.
cdef extern void find_target(Target* target, const char* name, const char* features) noexcept nogil
# NULL past the last.
cdef extern const char* processor_name(uint32_t index) noexcept nogil


cdef inline bint has(const Target* target, int feature) noexcept nogil:
    return target.features[feature >> 6] >> (feature & 63) & 1


cdef inline uint32_t mask_dwords(const Target* target) noexcept nogil:
    return target.wave_size // 32
