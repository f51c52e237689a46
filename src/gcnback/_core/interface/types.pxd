"""The types of gcnback.h, which explains them. Each function is declared by its own module."""
from libc.stdint cimport int32_t, uint32_t


cdef extern from "gcnback/include/gcnback.h" nogil:
    enum:
        GCNBACK_WORKSPACE_SIZE

    # The first six are those of support/errors.pxd, in their order.
    ctypedef enum gcnback_status:
        GCNBACK_OK, GCNBACK_INVALID, GCNBACK_UNSUPPORTED, GCNBACK_INTERNAL_ERROR
        GCNBACK_OUT_OF_MEMORY, GCNBACK_CANCELLED, GCNBACK_BAD_ARGUMENT

    ctypedef struct gcnback_result
    ctypedef struct gcnback_library

    ctypedef struct gcnback_source:
        const void* data
        size_t size
        const char* name

    ctypedef struct gcnback_options:
        size_t struct_size
        int opt_level, code_object_version
        bint fp_contract, listing, verify, relocatable
        const char* triple
        const char* disable
        const char* pass_options
        gcnback_library* const* libraries
        size_t library_count
        int (*should_cancel)(void* context) noexcept nogil
        void* cancel_context
        void* workspace
        size_t workspace_size

    gcnback_options gcnback_default_options()

    ctypedef struct gcnback_argument:
        size_t struct_size
        const char* name
        uint32_t offset, size
        int32_t address_space

    ctypedef struct gcnback_shader:
        size_t struct_size
        const char* stage
        bint is_part
        uint32_t input_sgprs, input_vgprs, ps_input_ena, ps_input_addr
        uint32_t rsrc1, rsrc2, float_mode, scratch_per_wave

    ctypedef struct gcnback_kernel:
        size_t struct_size
        const char* name
        uint32_t wave_size, vgprs, agprs, sgprs, lds, scratch, vgpr_spills, sgpr_spills, occupancy
        bint uses_dynamic_stack
        const char* occupancy_limit
        size_t argument_count
        const gcnback_argument* const* arguments
        const gcnback_shader* shader

    ctypedef struct gcnback_error:
        size_t struct_size
        const char* message
        const char* excerpt
        const char* name
        size_t input
        uint32_t line, column

    ctypedef struct gcnback_processor:
        size_t struct_size
        const char* name
        const char* architecture
        uint32_t lds_limit
        bint has_wave32, has_cumode, has_sramecc, has_xnack
