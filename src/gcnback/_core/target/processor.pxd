"""The processor that code is compiled for. Passes ask for features, never for names."""
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

# Processors that share the layouts of their instructions. Only isa/ and asm/ may ask for it.
cdef enum Family:
    GFX6, GFX7, GFX8, GFX9, GFX90A, GFX942, GFX950, GFX10_1, GFX10_3, GFX11, GFX12, FAMILY_COUNT

# processors.table says who has which. For an instruction, ask has_opcode instead.
cdef enum Feature:
    CU_MODE
    XNACK  # a memory instruction may be replayed
    WORKGROUP_PROCESSORS  # two compute units can share a workgroup and its LDS
    TWO_WAVE_SIZES
    GENERIC  # It stands for a whole family, which only code object version 6 can say.
    # Registers and the start of a wave
    ALIGNED_VGPR_TUPLES
    ACCUMULATION_REGISTERS
    UNIFIED_VGPR_FILE  # They are allocated above the VGPRs, and loads and MFMAs take either kind.
    SEPARATE_AGPR_FILE  # Every accumulator is there, and only a VGPR or an MFMA can fill one.
    CYCLE_REGISTER  # the hardware register SHADER_CYCLES
    WIDE_CYCLE_REGISTER  # It has 64 bits, in two halves, and not 20.
    SGPRS_LIMIT_WAVES
    VGPR_RELEASE  # a message frees the VGPRs of a wave that only awaits its stores
    PACKED_WORKITEM_IDS
    ARCHITECTED_WORKGROUP_IDS  # in ttmp9 and ttmp7
    KERNARG_PRELOAD
    INSTRUCTION_PREFETCH  # The descriptor says how much code to fetch at the launch.
    USER_SGPR_PADDING  # user and workgroup SGPRs must reach 16
    TRAP_FINDS_QUEUE  # Otherwise the handler must be given its address in s[0:1].
    # Encodings
    INLINE_INVERSE_TWO_PI
    VOP3_LITERAL
    NULL_REGISTER  # A result that nothing needs can be written to `null`.
    TRUE16_ENCODING  # short encodings of 16-bit operands reach only v0 to v127
    HIGH_HALF_OPERANDS  # and may name their high halves. On gfx12 that takes +real-true16.
    DUAL_ISSUE
    SDWA_FORMS, DPP_FORMS, DPP8_FORMS, LONG_DPP_FORMS
    SCALAR_SDWA_SOURCES  # and constants
    DPP_BROADCASTS  # row_bcast and the shifts of a whole wave
    DPP_NEW_BROADCAST
    DPP_ROW_SHARE  # and row_xmask
    SOFTWARE_CLAUSES, STORE_CLAUSES, SOFTWARE_DELAYS
    # Arithmetic
    IEEE_MODE_BIT  # the mode has ieee_mode and dx10_clamp
    ZEROES_HIGH_HALF  # most 16-bit results clear the rest of their register
    ALWAYS_ZEROES_HIGH_HALF
    INTEGER_CLAMP
    FAST_FMA  # v_fma_f32 takes no longer than a product and a sum.
    FLUSHING_BOUNDS  # v_min and v_max obey the mode for denormals.
    FULL_RANGE_SINE  # v_sin and v_cos take any number of turns.
    OCP_FP8  # 8-bit floats are e4m3fn and e5m2, not the fnuz kinds
    GETPC_ZERO_EXTENDS
    REPLICATED_WMMA  # each half of a wave holds all of both factors
    HALF_WAVE_PERMUTES  # ds_permute and ds_bpermute stay within 32 lanes
    # Waiting and coherence
    STORE_COUNTER  # vector stores have a counter of their own
    SPLIT_COUNTERS  # so have samples and scalar loads, and each counter has its own wait
    UNORDERED_FLAT  # a pending flat access puts both of its counters out of order
    ORDERED_LOAD_RESULTS  # vector loads of one kind write their registers in order
    SPLIT_BARRIER
    BARRIER_NEEDS_WAITS  # every counter must be zero at s_barrier
    COHERENCE_BITS  # sc0, sc1 and nt
    CACHE_SCOPES  # a temporal hint and a scope
    SHADER_ARRAY_CACHE  # L1 lies between a compute unit's L0 and L2
    DLC_BYPASSES_L1
    DLC_BIT, SCC_BIT_IN_POLICY  # Accesses have that bit beside glc and slc.
    AGENT_FINE_GRAINED_ATOMICS, ATOMIC_FADD_DENORMALS
    RETURNING_ATOMIC_FADD  # Outside LDS too, a sum of floats can give the old value.
    LATE_STORE_DATA  # A store reads its data as an export does, so expcnt counts it.
    # Addressing
    FLAT_ADDRESSES  # Without them a flat pointer can only be a global one.
    APERTURE_REGISTERS  # Otherwise the queue says where LDS and scratch lie among flat addresses.
    GLOBAL_INSTRUCTIONS  # Otherwise a global access is a flat one, with no offset or scalar base.
    WIDE_BUFFER_ADDRESSES  # addr64
    SCALAR_OFFSET_SUM  # A scalar load adds both a register and a constant.
    UNALIGNED_GLOBAL, UNALIGNED_LDS  # A dword may lie at any byte there.
    LDS_BOUND_IN_M0
    FLAT_SCRATCH_OFFSET  # flat_scratch holds a size and an offset, and serves one dword at a time.
    SCRATCH_ELEMENT_SIZE, SCRATCH_DATA_FORMAT  # A scratch descriptor must state these.
    ARCHITECTED_SCRATCH
    FLAT_SCRATCH_SETREG  # flat_scratch is a hardware register, not an SGPR pair
    # Both a VGPR and an SGPR. Selection uses neither that nor a negative offset, which have errata.
    SCRATCH_TWO_ADDRESSES
    LDS_MISALIGNED_BUG  # in WGP mode, an access of several dwords must be aligned
    REGISTER_SOFFSET  # a buffer's scalar offset is no constant but zero
    SIGNED_FLAT_OFFSETS
    BUFFER_BOUNDS_MODES  # a descriptor chooses how its range is checked
    BUFFER_RESOURCE_LEVEL  # a descriptor has this bit, which must be set
    # Graphics
    UNIFIED_BUFFER_FORMATS  # one number, not a data format and a numeric one
    COMPACT_BUFFER_DESCRIPTORS  # fewer formats, in six bits, and two bits for swizzling
    IMAGE_DIMENSIONS  # instructions state them
    PARTIAL_NSA  # the last of an image's address operands may be a tuple
    G16_OPCODES
    HALF_TEXELS, HALF_COORDINATES  # d16, two to a register, and a16
    MERGED_STAGES  # The stage before a hull or geometry shader runs as part of it.
    SIXTEEN_LDS_BANKS  # Interpolation takes two passes.
    UNORM_NEEDS_SAMPLER  # Other image instructions have no such bit.
    NULL_EXPORT, COMPRESSED_EXPORT
    MANDATORY_EXPORT  # even a pixel shader with no output must export
    VALID_MASK_EXPORT  # some export of a pixel shader must have `vm`
    ROW_EXPORTS
    EVENT_WAIT_ENABLES  # The bits of s_wait_event name what to wait for, not what to pass.
    ORDERED_COUNT_DWORDS  # An ordered counter may have several dwords.
    ORDERED_COUNT_STAGES  # Each stage counts in an order of its own.
    LEGACY_GEOMETRY  # geometry shaders write to a ring, and end with the message GS_DONE
    PARAMETER_LOAD_AWAITS_MEMORY  # it has a field that waits for the sources of memory instructions
    EXPORT_PRIORITY  # exports need s_setprio around them
    # Hazards. code/hazards/hazards.table has the rows of each.
    WAIT_STATE_HAZARDS, FORWARDING_HAZARDS, DOT_HAZARDS, DEEP_MATRIX_PIPELINE
    SCALAR_LOAD_HAZARDS
    RDNA1_HAZARDS, CMPX_PERMLANE_HAZARD, ATOMIC_DENORM_HAZARD, WMMA_HAZARD, PARAMETER_LOAD_HAZARDS
    TRANS_USE_HAZARD, PARTIAL_FORWARDING_HAZARD, MASK_WRITE_HAZARD, SGPR_READ_HAZARD
    # Errata
    SGPR_INIT_BUG  # A wave starts correctly only if it is given 96 SGPRs.
    SCALAR_LOAD_VCCZ_BUG  # A scalar load may corrupt vccz when it completes.
    LDS_NEGATIVE_BASE_BUG  # A negative base is out of bounds, whatever the offset.
    FREXP_BUG  # The parts of an infinity or a NaN are wrong.
    DIV_SCALE_FLAG_BUG  # The flag of v_div_scale_f64 is of no use.
    STALE_VCCZ_BUG  # a write of half of vcc does not update vccz
    SHIFT64_HIGH_REGISTER_BUG  # the amount may not be v7, v15, ... if the next VGPR is unused
    GATHER_D16_BUG  # a packed result is checked against the allocation as if it were not packed
    REVERSED_SHIFT_DPP_BUG  # see dpp_operand
    NSA_CLAUSE_BUG  # an image instruction with several address operands may be in no clause
    VOPD_PARITY_BUG  # a pair can lose an interlock if corresponding sources have the same parity
    PRIVILEGED_TRAP_BUG  # waves run privileged, where s_trap does nothing

# How a target id states xnack or sramecc.
cdef enum Setting:
    UNAVAILABLE, ANY, OFF, ON

# A column of timing.table, which explains each field.
cdef struct Timing:
    uint16_t simd_lanes, slow_rate, f64_rate, vector_pipeline, mask_delay
    uint16_t scalar_latency, branch_cycles
    uint16_t scalar_load, lds_load, vector_load
    uint16_t issue_interval, transcendental_unit, lds_bytes, cache_bytes
    uint16_t mfma_column, mfma_pass, wmma_halves, wmma_bytes

cdef struct Target:
    const char* name
    const char* architecture
    const char* requested_id  # `find_target` was given these two.
    const char* requested_features
    bint dumps_code  # The object holds its own disassembly.
    Family family
    uint64_t features[3]
    uint8_t generation  # the major version, for reports and tools. Passes ask for features.
    uint8_t instruction_set  # a column of the instruction tables
    uint8_t elf_machine
    Setting xnack
    Setting sramecc
    uint32_t wave_size
    uint32_t constant_bus_limit
    uint32_t sgpr_limit  # general ones: vcc and the other special registers come on top
    uint32_t special_sgprs  # so many
    uint32_t sgpr_codes  # The operand codes below this are SGPRs. flat_scratch, if any, is next.
    uint32_t sgpr_file  # per SIMD, with SGPRS_LIMIT_WAVES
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
    uint32_t pixel_lds_granule
    uint32_t scratch_granule  # A wave's scratch is allocated in units of so many bytes.
    uint32_t code_end_alignment  # The prefetcher reads on, so code is padded to this, then by that.
    uint32_t code_end_bytes
    uint32_t wave_scratch_limit  # bytes a wave
    uint32_t scratch_limit  # bytes a work-item
    Timing timing

# `name` may carry an id's features, as gfx942:xnack-; `features` is spelled as for llc -mattr.
cdef extern void find_target(Target* target, const char* name, const char* features) noexcept nogil
# NULL past the last.
cdef extern const char* processor_name(uint32_t index) noexcept nogil


cdef inline bint has(const Target* target, int feature) noexcept nogil:
    return target.features[feature >> 6] >> (feature & 63) & 1


cdef inline uint32_t mask_dwords(const Target* target) noexcept nogil:
    return target.wave_size // 32


cdef inline uint32_t vgpr_block(const Target* target) noexcept nogil:
    """A descriptor counts VGPRs in these."""
    return 8 if has(target, Feature.UNIFIED_VGPR_FILE) or target.wave_size == 32 else 4
