"""The command processor reads a kernel's descriptor to learn which registers to fill, how many to
allocate, and in which mode the wave starts.

Each field is stated once, with its directive's name, its word and its first bit, as the table
"Kernel Descriptor" of LLVM's guide has them. The same walk gives the bits and the listing.
"""
from cython cimport unlikely
from libc.string cimport memset

from gcnback._core.module.module cimport code_object_version
from gcnback._core.support.arena cimport Arena
from gcnback._core.support.bits cimport align_up, bit_length
from gcnback._core.target.abi.calling_convention cimport needs_descriptor
from gcnback._core.target.abi.kernel cimport Input, Kernel, total_sgprs, total_vgprs, user_sgprs
from gcnback._core.target.processor cimport Feature, Target, has, vgpr_block

# The descriptor's words.
cdef enum:
    LDS_SIZE = 0
    SCRATCH_SIZE = 1
    KERNARG_SIZE = 2
    RSRC3 = 11
    RSRC1 = 12
    RSRC2 = 13
    PROPERTIES = 14

cdef enum:
    KEEP_DENORMALS = 3
    PREFETCH_LINE = 128
    SGPR_GRANULE = 8
    ACCUMULATOR_GRANULE = 4
    MOST_PREFETCHED_LINES = 63
    HIDDEN_ARGUMENT_BYTES = 256
    VERSION_4_HIDDEN_BYTES = 56

cdef struct Sink:
    uint32_t* words
    Arena* arena
    Text* text  # NULL if only the words are wanted


cdef inline void derived(
    Sink* s, const char* name, uint32_t value, uint32_t word, uint32_t shift, uint32_t bits
) noexcept nogil:
    s.words[word] |= bits << shift
    if unlikely(s.text != NULL):
        s.text.format(s.arena, "\t\t.amdhsa_%s %u\n", name, value)


cdef inline void field(
    Sink* s, const char* name, uint32_t value, uint32_t word, uint32_t shift
) noexcept nogil:
    derived(s, name, value, word, shift, value)


cdef uint32_t kernarg_bytes(const Routine* routine) noexcept nogil:
    kernel = routine.kernel
    if not kernel.entry.has_hidden_arguments:
        return align_up(kernel.entry.argument_bytes, 4)
    cdef bint is_old = code_object_version(routine.module) == 4
    cdef uint32_t hidden = VERSION_4_HIDDEN_BYTES if is_old else HIDDEN_ARGUMENT_BYTES
    return align_up(kernel.entry.argument_bytes, 8) + max(hidden, kernel.attributes.hidden_bytes)


cdef inline bint reads(const Kernel* kernel, Input input) noexcept nogil:
    return kernel.entry.inputs >> input & 1


cdef void describe_inputs(Sink* s, const Kernel* kernel, const Target* target) noexcept nogil:
    cdef uint32_t last_id = bit_length(kernel.entry.inputs >> Input.WORKITEM_Y & 3)
    field(s, "user_sgpr_count", user_sgprs(kernel, target), RSRC2, 1)
    field(s, "user_sgpr_dispatch_ptr", reads(kernel, Input.DISPATCH_PTR), PROPERTIES, 1)
    field(s, "user_sgpr_queue_ptr", reads(kernel, Input.QUEUE_PTR), PROPERTIES, 2)
    field(s, "user_sgpr_kernarg_segment_ptr", reads(kernel, Input.KERNARG_PTR), PROPERTIES, 3)
    field(s, "user_sgpr_dispatch_id", reads(kernel, Input.DISPATCH_ID), PROPERTIES, 4)
    if kernel.entry.preloaded_dwords:
        field(s, "user_sgpr_kernarg_preload_length", kernel.entry.preloaded_dwords, PROPERTIES, 16)
    describe_scratch(s, kernel, target)
    field(s, "system_sgpr_workgroup_id_x", reads(kernel, Input.WORKGROUP_X), RSRC2, 7)
    field(s, "system_sgpr_workgroup_id_y", reads(kernel, Input.WORKGROUP_Y), RSRC2, 8)
    field(s, "system_sgpr_workgroup_id_z", reads(kernel, Input.WORKGROUP_Z), RSRC2, 9)
    field(s, "system_vgpr_workitem_id", last_id, RSRC2, 11)


cdef void describe_scratch(Sink* s, const Kernel* kernel, const Target* target) noexcept nogil:
    cdef bint is_used = kernel.usage.scratch_bytes != 0 or kernel.usage.has_dynamic_stack != 0
    if has(target, Feature.ARCHITECTED_SCRATCH):
        field(s, "enable_private_segment", is_used, RSRC2, 0)
        return
    is_used = needs_descriptor(kernel, target)
    field(s, "user_sgpr_private_segment_buffer", 1, PROPERTIES, 0)
    field(s, "user_sgpr_flat_scratch_init", kernel.entry.needs_flat_scratch, PROPERTIES, 5)
    field(s, "system_sgpr_private_segment_wavefront_offset", is_used, RSRC2, 0)


cdef void describe_registers(Sink* s, const Kernel* kernel, const Target* target) noexcept nogil:
    cdef uint32_t vgprs = max(kernel.usage.vgprs, 1U), sgprs = total_sgprs(kernel, target)
    cdef uint32_t total = max(total_vgprs(kernel, target), 1U)
    derived(s, "next_free_vgpr", total, RSRC1, 0, (total - 1) // vgpr_block(target))
    cdef bint counts_sgprs = has(target, Feature.SGPRS_LIMIT_WAVES)
    cdef uint32_t general = sgprs - target.special_sgprs  # The assembler adds them again.
    derived(s, "next_free_sgpr", general, RSRC1, 6, counts_sgprs * ((sgprs - 1) // SGPR_GRANULE))
    if has(target, Feature.UNIFIED_VGPR_FILE):
        first = align_up(vgprs, ACCUMULATOR_GRANULE)
        derived(s, "accum_offset", first, RSRC3, 0, first // ACCUMULATOR_GRANULE - 1)


cdef void describe(Sink* s, Routine* routine, uint32_t code_bytes) noexcept nogil:
    kernel, target = routine.kernel, routine.target
    memset(s.words, 0, DESCRIPTOR_BYTES)
    field(s, "group_segment_fixed_size", kernel.usage.lds_bytes, LDS_SIZE, 0)
    field(s, "private_segment_fixed_size", kernel.usage.scratch_bytes, SCRATCH_SIZE, 0)
    field(s, "kernarg_size", kernarg_bytes(routine), KERNARG_SIZE, 0)
    if code_object_version(routine.module) >= 5:
        field(s, "uses_dynamic_stack", kernel.usage.has_dynamic_stack != 0, PROPERTIES, 11)
    describe_inputs(s, kernel, target)
    describe_registers(s, kernel, target)
    field(
        s, "float_denorm_mode_32", 0 if kernel.attributes.flushes_f32 else KEEP_DENORMALS, RSRC1, 16
    )
    wide_mode = 0 if kernel.attributes.flushes_f16_f64 else KEEP_DENORMALS
    field(s, "float_denorm_mode_16_64", wide_mode, RSRC1, 18)
    if has(target, Feature.IEEE_MODE_BIT):
        field(s, "dx10_clamp", not kernel.attributes.clamps_to_nan, RSRC1, 21)
        field(s, "ieee_mode", not kernel.attributes.ignores_ieee, RSRC1, 23)
    if has(target, Feature.WORKGROUP_PROCESSORS):
        field(s, "wavefront_size32", target.wave_size == 32, PROPERTIES, 10)
        field(s, "workgroup_processor_mode", not has(target, Feature.CU_MODE), RSRC1, 29)
        field(s, "memory_ordered", 1, RSRC1, 30)
        field(s, "forward_progress", 1, RSRC1, 31)
    if has(target, Feature.INSTRUCTION_PREFETCH):
        lines = min((code_bytes - 1) // PREFETCH_LINE + 1, <uint32_t>MOST_PREFETCHED_LINES)
        field(s, "inst_pref_size", lines, RSRC3, 4)


cdef void fill_descriptor(Routine* routine, uint32_t code_bytes, uint32_t* words) noexcept nogil:
    cdef Sink sink = Sink(words, NULL, NULL)
    describe(&sink, routine, code_bytes)


cdef void print_descriptor(Routine* routine, uint32_t code_bytes, Text* out) noexcept nogil:
    cdef uint32_t words[DESCRIPTOR_WORDS]
    cdef Sink sink = Sink(&words[0], routine.arena, out)
    describe(&sink, routine, code_bytes)
