"""One description of the metadata, written as MessagePack for the note or as YAML for a listing.

Keys stand in alphabetical order, as llvm-mc writes them, so that both give the same bytes.
"""
from libc.stdint cimport uint32_t

from gcnback._core.code.object.descriptor cimport kernarg_bytes
from gcnback._core.module.module cimport code_object_version
from gcnback._core.support.bits cimport align_up
from gcnback._core.support.msgpack cimport (
    Writer, begin_array, begin_map, end_container, key, new_writer, put_flag, put_number,
    put_string, put_word,
)
from gcnback._core.support.strings cimport joined
from gcnback._core.target.abi.kernel cimport (
    Argument, Kernel, KernelKind, Service, Space, total_sgprs, total_vgprs,
)
from gcnback._core.target.processor cimport Feature, Setting, has

cdef extern from * nogil:
    """
    static const char *const KIND_NAMES[] = {"normal", "init", "fini"};
    static const char *const GROUP_LIMIT_KEYS[] = {
        ".max_num_workgroups_x", ".max_num_workgroups_y", ".max_num_workgroups_z"};
    """
    const char* KIND_NAMES[]  # They are in the order of KernelKind.
    const char* GROUP_LIMIT_KEYS[]

# The hidden arguments of one kernel, as they are listed.
cdef struct Hidden:
    Writer* writer
    uint32_t start
    uint32_t services  # The kernel may use these.
    bint has_apertures  # LLVM's functions read them here, if no register holds them.


cdef const char* space_name(uint32_t space) noexcept nogil:
    if space == Space.GLOBAL:
        return "global"
    if space == Space.REGION:
        return "region"
    if space == Space.LDS:
        return "local"
    if space == Space.PRIVATE:
        return "private"
    return "generic" if space == Space.FLAT else "constant"


cdef void put_argument(Writer* w, const Argument* argument) noexcept nogil:
    cdef bint is_lds = argument.is_pointer and argument.space == Space.LDS
    cdef const char* kind = argument.opaque_kind or <const char*>"by_value"
    map = begin_map(w)
    if argument.access != NULL:
        put_word(key(w, ".access"), argument.access)
    if argument.is_pointer and argument.opaque_kind == NULL:
        kind = "dynamic_shared_pointer" if is_lds else "global_buffer"
        put_word(key(w, ".address_space"), space_name(argument.space))
    if argument.name != NULL:
        put_string(key(w, ".name"), argument.name)
    put_number(key(w, ".offset"), argument.offset)
    if is_lds:
        put_number(key(w, ".pointee_align"), max(argument.pointee_alignment, 1U))
    put_number(key(w, ".size"), argument.size)
    put_word(key(w, ".value_kind"), kind)
    end_container(w, map)


# The runtime fills only the hidden arguments that are listed. Some of them make it set a service
# up, so those are listed unless the source says that the kernel can do without.

cdef void value(Hidden* h, uint32_t offset, uint32_t size, const char* kind) noexcept nogil:
    map = begin_map(h.writer)
    put_number(key(h.writer, ".offset"), h.start + offset)
    put_number(key(h.writer, ".size"), size)
    put_word(key(h.writer, ".value_kind"), kind)
    end_container(h.writer, map)


cdef void service(Hidden* h, uint32_t offset, Service needed, const char* kind) noexcept nogil:
    if h.services & needed:
        value(h, offset, 8, kind)


cdef void service_or_gap(
    Hidden* h, uint32_t offset, Service needed, const char* kind
) noexcept nogil:
    """Runtimes of version 4 count the arguments, so none may be left out."""
    value(h, offset, 8, kind if h.services & needed else <const char*>"hidden_none")


cdef void put_hidden_of_version_4(Hidden* h) noexcept nogil:
    value(h, 0, 8, "hidden_global_offset_x")
    value(h, 8, 8, "hidden_global_offset_y")
    value(h, 16, 8, "hidden_global_offset_z")
    if h.services & Service.PRINTF_BUFFER:
        value(h, 24, 8, "hidden_printf_buffer")
    else:
        service_or_gap(h, 24, Service.HOSTCALL, "hidden_hostcall_buffer")
    service_or_gap(h, 32, Service.DEFAULT_QUEUE, "hidden_default_queue")
    service_or_gap(h, 40, Service.COMPLETION_ACTION, "hidden_completion_action")
    service_or_gap(h, 48, Service.MULTIGRID_SYNC, "hidden_multigrid_sync_arg")


cdef void put_hidden(Hidden* h) noexcept nogil:
    value(h, 0, 4, "hidden_block_count_x")
    value(h, 4, 4, "hidden_block_count_y")
    value(h, 8, 4, "hidden_block_count_z")
    value(h, 12, 2, "hidden_group_size_x")
    value(h, 14, 2, "hidden_group_size_y")
    value(h, 16, 2, "hidden_group_size_z")
    value(h, 18, 2, "hidden_remainder_x")
    value(h, 20, 2, "hidden_remainder_y")
    value(h, 22, 2, "hidden_remainder_z")
    value(h, 40, 8, "hidden_global_offset_x")
    value(h, 48, 8, "hidden_global_offset_y")
    value(h, 56, 8, "hidden_global_offset_z")
    value(h, 64, 2, "hidden_grid_dims")
    service(h, 72, Service.PRINTF_BUFFER, "hidden_printf_buffer")
    service(h, 80, Service.HOSTCALL, "hidden_hostcall_buffer")
    service(h, 88, Service.MULTIGRID_SYNC, "hidden_multigrid_sync_arg")
    service(h, 96, Service.HEAP, "hidden_heap_v1")
    service(h, 104, Service.DEFAULT_QUEUE, "hidden_default_queue")
    service(h, 112, Service.COMPLETION_ACTION, "hidden_completion_action")
    value(h, 120, 4, "hidden_dynamic_lds_size")
    if h.has_apertures:
        value(h, 192, 4, "hidden_private_base")
        value(h, 196, 4, "hidden_shared_base")
    service(h, 200, Service.OWN_QUEUE, "hidden_queue_ptr")


cdef void put_arguments(Writer* w, Module* module, Kernel* kernel) noexcept nogil:
    cdef uint32_t i
    cdef Hidden hidden = Hidden(
        w, align_up(kernel.entry.argument_bytes, 8), ~kernel.attributes.unused_services,
        not has(module.target, Feature.APERTURE_REGISTERS),
    )
    array = begin_array(w)
    for i in range(kernel.entry.arguments.size):
        put_argument(w, &kernel.entry.arguments[i])
    if module.printf_formats.size == 0:
        hidden.services &= ~<uint32_t>Service.PRINTF_BUFFER
    if kernel.entry.has_hidden_arguments and code_object_version(module) == 4:
        put_hidden_of_version_4(&hidden)
    elif kernel.entry.has_hidden_arguments:
        put_hidden(&hidden)
    end_container(w, array)


cdef uint32_t kernarg_alignment(Kernel* kernel) noexcept nogil:
    cdef uint32_t alignment = 8 if kernel.entry.has_hidden_arguments else 4
    for argument in kernel.entry.arguments:
        alignment = max(alignment, argument.alignment)
    return alignment


cdef void put_numbers(Writer* w, const uint32_t* numbers, uint32_t count) noexcept nogil:
    cdef uint32_t i
    array = begin_array(w)
    for i in range(count):
        put_number(w, numbers[i])
    end_container(w, array)


cdef void put_kernel(Writer* w, Routine* routine) noexcept nogil:
    kernel, target, attributes = routine.kernel, routine.target, &routine.kernel.attributes
    cdef bint is_recent = code_object_version(routine.module) >= 5
    cdef uint32_t axis
    map = begin_map(w)
    if has(target, Feature.ACCUMULATION_REGISTERS):
        put_number(key(w, ".agpr_count"), kernel.usage.agprs)
    put_arguments(key(w, ".args"), routine.module, kernel)
    put_number(key(w, ".group_segment_fixed_size"), kernel.usage.lds_bytes)
    put_number(key(w, ".kernarg_segment_align"), kernarg_alignment(kernel))
    put_number(key(w, ".kernarg_segment_size"), kernarg_bytes(routine))
    if attributes.kind != KernelKind.NORMAL_KERNEL:
        put_word(key(w, ".kind"), KIND_NAMES[<int>attributes.kind])
    put_number(key(w, ".max_flat_workgroup_size"), attributes.max_workgroup_size)
    for axis in range(3):
        if attributes.max_workgroups[axis]:
            put_number(key(w, GROUP_LIMIT_KEYS[axis]), attributes.max_workgroups[axis])
    put_string(key(w, ".name"), kernel.name)
    put_number(key(w, ".private_segment_fixed_size"), kernel.usage.scratch_bytes)
    if attributes.required_size[0]:
        put_numbers(key(w, ".reqd_workgroup_size"), attributes.required_size, 3)
    put_number(key(w, ".sgpr_count"), total_sgprs(kernel, target))
    put_number(key(w, ".sgpr_spill_count"), kernel.usage.sgpr_spills)
    put_string(key(w, ".symbol"), joined(w.arena, kernel.name, ".kd"))
    if is_recent and attributes.has_uniform_workgroups:
        put_number(key(w, ".uniform_work_group_size"), 1)
    if is_recent:
        put_flag(key(w, ".uses_dynamic_stack"), kernel.usage.has_dynamic_stack)
    put_number(key(w, ".vgpr_count"), total_vgprs(kernel, target))
    put_number(key(w, ".vgpr_spill_count"), kernel.usage.vgpr_spills)
    put_number(key(w, ".wavefront_size"), target.wave_size)
    if is_recent and has(target, Feature.WORKGROUP_PROCESSORS):
        put_number(key(w, ".workgroup_processor_mode"), not has(target, Feature.CU_MODE))
    end_container(w, map)


cdef const char* target_id(Arena* arena, const Target* target) noexcept nogil:
    text = joined(arena, "amdgcn-amd-amdhsa--", target.name)
    if target.sramecc >= Setting.OFF:
        text = joined(arena, text, ":sramecc+" if target.sramecc == Setting.ON else ":sramecc-")
    if target.xnack >= Setting.OFF:
        text = joined(arena, text, ":xnack+" if target.xnack == Setting.ON else ":xnack-")
    return text


cdef void write_metadata(
    Module* module, Vec[Routine*]* routines, Notation notation, Text* out
) noexcept nogil:
    cdef Writer writer = new_writer(module.arena, notation, out)
    cdef Writer* w = &writer
    cdef uint32_t version[2]
    root = begin_map(w)
    array = begin_array(key(w, "amdhsa.kernels"))
    for routine in routines[0]:
        if not routine.kernel.is_function:
            put_kernel(w, routine)
    end_container(w, array)
    if module.printf_formats.size:
        array = begin_array(key(w, "amdhsa.printf"))
        for format in module.printf_formats:
            put_string(w, format)
        end_container(w, array)
    put_string(key(w, "amdhsa.target"), target_id(module.arena, module.target))
    version[0], version[1] = 1, 1 if code_object_version(module) == 4 else 2
    put_numbers(key(w, "amdhsa.version"), version, 2)
    end_container(w, root)
