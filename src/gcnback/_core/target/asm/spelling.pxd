"""Words of llvm-mc's syntax that the printer writes and the assembler reads.

In a list of choices, each ends in a bar.
"""
from libc.stdint cimport uint32_t

from gcnback._core.target.isa.layout cimport is_atomic
from gcnback._core.target.isa.opcode cimport OpInfo, Opcode, Trait, op_info
from gcnback._core.target.processor cimport Family, Target


cdef inline const char* flag_names() noexcept nogil:
    """For each bit of Modifiers.flags."""
    return "unorm|da|a16|d16|tfe|lwe|r128|done|vm|compr|row_en|high|gds|"


cdef inline const char* dimension_names() noexcept nogil:
    return "1D|2D|3D|CUBE|1D_ARRAY|2D_ARRAY|2D_MSAA|2D_MSAA_ARRAY|"


cdef inline const char* export_target_names() noexcept nogil:
    """From 32 on they are param0 and so on."""
    return (
        "mrt0|mrt1|mrt2|mrt3|mrt4|mrt5|mrt6|mrt7|mrtz|null|||pos0|pos1|pos2|pos3|pos4||||prim|"
        "dual_src_blend0|dual_src_blend1|"
    )


cdef inline const char* scope_names() noexcept nogil:
    return "SCOPE_CU|SCOPE_SE|SCOPE_DEV|SCOPE_SYS|"


cdef inline const char* hint_names(const OpInfo* info) noexcept nogil:
    """The temporal hints. The ninth is the fourth, as it is called at system scope."""
    if is_atomic(info):
        return (
            "TH_ATOMIC_RT|TH_ATOMIC_RETURN|TH_ATOMIC_NT|TH_ATOMIC_NT_RETURN|TH_ATOMIC_CASCADE_RT||"
            "TH_ATOMIC_CASCADE_NT||TH_ATOMIC_NT_RETURN|"
        )
    if info.traits & Trait.WRITES_MEMORY:
        return (
            "TH_STORE_RT|TH_STORE_NT|TH_STORE_HT|TH_STORE_WB|TH_STORE_NT_RT|TH_STORE_RT_NT|"
            "TH_STORE_NT_HT|TH_STORE_NT_WB|TH_STORE_BYPASS|"
        )
    return (
        "TH_LOAD_RT|TH_LOAD_NT|TH_LOAD_HT|TH_LOAD_LU|TH_LOAD_NT_RT|TH_LOAD_RT_NT|TH_LOAD_NT_HT||"
        "TH_LOAD_BYPASS|"
    )


cdef inline uint32_t op_sel_sources(uint32_t op) noexcept nogil:
    """How many entries of op_sel come before the result's."""
    info = op_info(op)
    if info.traits & Trait.WRITES_BYTE:
        return 3
    if op in (
        Opcode.V_CVT_PK_FP8_F32, Opcode.V_CVT_PK_BF8_F32, Opcode.V_PERMLANE16_VAR_B32,
        Opcode.V_PERMLANEX16_VAR_B32, Opcode.V_CVT_SR_F16_F32, Opcode.V_CVT_SR_BF16_F32
    ):
        return 2
    if info.traits & Trait.SCALES and info.traits & Trait.TIED:
        return info.use_count - 1
    return info.use_count


cdef inline bint selects_byte(const Target* target, uint32_t op) noexcept nogil:
    """Whether op_sel is written as byte_sel: its top bits, or of a lone source the low ones."""
    return target.family >= Family.GFX12 and op in (
        Opcode.V_CVT_F32_FP8, Opcode.V_CVT_F32_BF8, Opcode.V_CVT_SR_FP8_F32, Opcode.V_CVT_SR_BF8_F32
    )


cdef inline const char* source_names() noexcept nogil:
    """From the operand code SHARED_BASE on. Each may follow `src_`."""
    return "shared_base|shared_limit|private_base|private_limit|pops_exiting_wave_id|"
