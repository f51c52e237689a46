"""One description of the metadata, written as MessagePack for the note or as YAML for a listing.

Keys stand in alphabetical order, as llvm-mc writes them, so that both give the same bytes.
"""
from cython cimport unlikely
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy, strlen

from gcnback._core.code.object.descriptor cimport kernarg_bytes
from gcnback._core.code.object.elf cimport joined
from gcnback._core.support.bits cimport align_up
from gcnback._core.target.abi.kernel cimport Argument, Kernel, Space, total_sgprs, total_vgprs
from gcnback._core.target.processor cimport Feature, Setting, has

cdef extern from * nogil:
    """
    // What the runtime appends to the explicit arguments. Those that make it set up a service,
    // such as the hostcall buffer, are left out.
    static const struct HiddenArgument { unsigned offset, size; const char *kind; } hidden[] = {
        {0, 4, "hidden_block_count_x"}, {4, 4, "hidden_block_count_y"},
        {8, 4, "hidden_block_count_z"}, {12, 2, "hidden_group_size_x"},
        {14, 2, "hidden_group_size_y"}, {16, 2, "hidden_group_size_z"},
        {18, 2, "hidden_remainder_x"}, {20, 2, "hidden_remainder_y"},
        {22, 2, "hidden_remainder_z"}, {40, 8, "hidden_global_offset_x"},
        {48, 8, "hidden_global_offset_y"}, {56, 8, "hidden_global_offset_z"},
        {64, 2, "hidden_grid_dims"}, {120, 4, "hidden_dynamic_lds_size"},
        {200, 8, "hidden_queue_ptr"}};
    static const unsigned hidden_count = sizeof(hidden) / sizeof(*hidden);
    """
    cdef struct HiddenArgument:
        uint32_t offset
        uint32_t size
        const char* kind
    const HiddenArgument hidden[]
    const uint32_t hidden_count

cdef enum:
    ARGUMENT_DEPTH = 5  # in YAML, what lies this deep stays on one line

cdef struct Writer:
    Arena* arena
    Text* out
    Notation notation
    uint32_t depth
    const char* separator  # YAML: what the next item needs before it


cdef inline uint8_t* extend(Writer* w, uint32_t size) noexcept nogil:
    """Returns the new bytes."""
    (<Vec[char]*>w.out).reserve(w.arena, w.out.size + size)
    w.out.size += size
    return <uint8_t*>w.out.items + w.out.size - size


cdef void put_tagged(Writer* w, uint8_t tag, uint32_t value, uint32_t size) noexcept nogil:
    cdef uint8_t* encoded = extend(w, size + 1)
    cdef uint32_t i
    encoded[0] = tag
    for i in range(size):
        encoded[size - i] = value >> 8 * i & 255


cdef void start_item(Writer* w) noexcept nogil:
    w.out.put(w.arena, w.separator)
    if w.separator[0] != c":":
        if w.depth < ARGUMENT_DEPTH:
            w.out.format(w.arena, "\n%*s", 2 * w.depth, "")
        else:
            w.out.put(w.arena, " ")
    w.separator = ","


cdef void begin(Writer* w, bint is_map, uint32_t count) noexcept nogil:
    if unlikely(w.notation == Notation.YAML):
        start_item(w)
        w.out.put(w.arena, "{" if is_map else "[")
        w.separator = ""
        w.depth += 1
    elif count < 16:
        put_tagged(w, (0x80 if is_map else 0x90) | count, 0, 0)
    elif count <= 0xFFFF:
        put_tagged(w, 0xDE if is_map else 0xDC, count, 2)
    else:
        put_tagged(w, 0xDF if is_map else 0xDD, count, 4)


cdef void end(Writer* w, bint is_map) noexcept nogil:
    if unlikely(w.notation == Notation.YAML):
        w.out.put(w.arena, " }" if is_map else " ]")
        w.separator = ","
        w.depth -= 1


cdef void put_number(Writer* w, uint32_t value) noexcept nogil:
    cdef uint32_t wider = (value > 0xFF) + (value > 0xFFFF)
    if unlikely(w.notation == Notation.YAML):
        start_item(w)
        w.out.format(w.arena, "%u", value)
    elif value < 128:
        extend(w, 1)[0] = value
    else:
        put_tagged(w, 0xCC + wider, value, 1 << wider)


cdef void put_text(Writer* w, const char* text, uint32_t size) noexcept nogil:
    cdef uint32_t wider = (size > 0xFF) + (size > 0xFFFF)
    if unlikely(w.notation == Notation.YAML):
        start_item(w)
    elif size < 32:
        extend(w, 1)[0] = 0xA0 | size
    else:
        put_tagged(w, 0xD9 + wider, size, 1 << wider)
    memcpy(extend(w, size), text, size)


cdef inline void put_word(Writer* w, const char* text) noexcept nogil:
    """A string of our own, which YAML takes without quotes."""
    put_text(w, text, strlen(text))


cdef void put_flag(Writer* w, bint value) noexcept nogil:
    if w.notation == Notation.YAML:
        put_word(w, "true" if value else "false")
    else:
        put_tagged(w, 0xC3 if value else 0xC2, 0, 0)


cdef void put_string(Writer* w, const char* text) noexcept nogil:
    if w.notation == Notation.MSGPACK:
        put_word(w, text)
        return
    put_word(w, '!str "')
    while text[0]:  # the assembler looks for comments even inside quotes
        if <uint8_t>text[0] < 32 or text[0] in b'"\\;#/\x7f':
            w.out.format(w.arena, "\\x%02x", text[0])
        else:
            w.out.put(w.arena, text, 1)
        text += 1
    w.out.put(w.arena, '"')


cdef Writer* put_key(Writer* w, const char* name, uint32_t size) noexcept nogil:
    put_text(w, name, size)
    w.separator = ": "
    return w


cdef inline Writer* key(Writer* w, const char* name) noexcept nogil:
    """Inline, so that the compiler counts the letters."""
    return put_key(w, name, strlen(name))


cdef const char* space_name(Space space) noexcept nogil:
    if space == Space.GLOBAL:
        return "global"
    if space == Space.REGION:
        return "region"
    if space == Space.LDS:
        return "local"
    if space == Space.PRIVATE:
        return "private"
    return "generic" if space == Space.FLAT else "constant"


cdef void put_placement(
    Writer* w, uint32_t offset, uint32_t align, uint32_t size, const char* kind
) noexcept nogil:
    put_number(key(w, ".offset"), offset)
    if align:
        put_number(key(w, ".pointee_align"), align)
    put_number(key(w, ".size"), size)
    put_word(key(w, ".value_kind"), kind)
    end(w, True)


cdef void put_argument(Writer* w, const Argument* argument) noexcept nogil:
    cdef bint is_lds = argument.is_pointer and argument.space == Space.LDS
    cdef const char* kind = "by_value"
    begin(w, True, 3 + (argument.is_pointer != 0) + (argument.name != NULL) + (is_lds != 0))
    if argument.is_pointer:
        kind = "dynamic_shared_pointer" if is_lds else "global_buffer"
        put_word(key(w, ".address_space"), space_name(argument.space))
    if argument.name != NULL:
        put_string(key(w, ".name"), argument.name)
    cdef uint32_t align = max(argument.pointee_alignment, 1U) if is_lds else 0
    put_placement(w, argument.offset, align, argument.size, kind)


cdef void put_arguments(Writer* w, Kernel* kernel) noexcept nogil:
    cdef uint32_t hidden_arguments = hidden_count if kernel.entry.has_hidden_arguments else 0, i
    cdef uint32_t base = align_up(kernel.entry.argument_bytes, 8)
    begin(w, False, kernel.entry.arguments.size + hidden_arguments)
    for i in range(kernel.entry.arguments.size):
        put_argument(w, &kernel.entry.arguments[i])
    for i in range(hidden_arguments):
        begin(w, True, 3)
        put_placement(w, base + hidden[i].offset, 0, hidden[i].size, hidden[i].kind)
    end(w, False)


cdef uint32_t kernarg_alignment(Kernel* kernel) noexcept nogil:
    cdef uint32_t alignment = 8 if kernel.entry.has_hidden_arguments else 4
    for argument in kernel.entry.arguments:
        alignment = max(alignment, argument.alignment)
    return alignment


cdef void put_kernel(Writer* w, Kernel* kernel, const Target* target) noexcept nogil:
    cdef bint has_agprs = has(target, Feature.ACCUMULATION_REGISTERS)
    cdef bint has_modes = has(target, Feature.WORKGROUP_PROCESSORS)
    cdef bint has_required_size = kernel.attributes.required_size[0] != 0
    cdef uint32_t axis
    begin(w, True, 14 + has_agprs + has_modes + has_required_size)
    if has_agprs:
        put_number(key(w, ".agpr_count"), kernel.usage.agprs)
    put_arguments(key(w, ".args"), kernel)
    put_number(key(w, ".group_segment_fixed_size"), kernel.usage.lds_bytes)
    put_number(key(w, ".kernarg_segment_align"), kernarg_alignment(kernel))
    put_number(key(w, ".kernarg_segment_size"), kernarg_bytes(kernel))
    put_number(key(w, ".max_flat_workgroup_size"), kernel.attributes.max_workgroup_size)
    put_string(key(w, ".name"), kernel.name)
    put_number(key(w, ".private_segment_fixed_size"), kernel.usage.scratch_bytes)
    if has_required_size:
        begin(key(w, ".reqd_workgroup_size"), False, 3)
        for axis in range(3):
            put_number(w, kernel.attributes.required_size[axis])
        end(w, False)
    put_number(key(w, ".sgpr_count"), total_sgprs(kernel, target))
    put_number(key(w, ".sgpr_spill_count"), kernel.usage.sgpr_spills)
    put_string(key(w, ".symbol"), joined(w.arena, kernel.name, ".kd"))
    put_flag(key(w, ".uses_dynamic_stack"), kernel.usage.has_dynamic_stack)
    put_number(key(w, ".vgpr_count"), total_vgprs(kernel))
    put_number(key(w, ".vgpr_spill_count"), kernel.usage.vgpr_spills)
    put_number(key(w, ".wavefront_size"), target.wave_size)
    if has_modes:
        put_number(key(w, ".workgroup_processor_mode"), not has(target, Feature.CU_MODE))
    end(w, True)


cdef const char* target_id(Arena* arena, const Target* target) noexcept nogil:
    text = joined(arena, "amdgcn-amd-amdhsa--", target.name)
    if target.sramecc >= Setting.OFF:
        text = joined(arena, text, ":sramecc+" if target.sramecc == Setting.ON else ":sramecc-")
    if target.xnack >= Setting.OFF:
        text = joined(arena, text, ":xnack+" if target.xnack == Setting.ON else ":xnack-")
    return text


cdef void write_metadata(
    Arena* arena, const Target* target, Vec[Routine*]* routines, Notation notation, Text* out
) noexcept nogil:
    cdef Writer writer = Writer(arena, out, notation, 0, "")
    cdef Writer* w = &writer
    cdef uint32_t kernels = 0
    for routine in routines[0]:
        kernels += not routine.kernel.is_function
    begin(w, True, 3)
    begin(key(w, "amdhsa.kernels"), False, kernels)
    for routine in routines[0]:
        if not routine.kernel.is_function:
            put_kernel(w, routine.kernel, target)
    end(w, False)
    put_string(key(w, "amdhsa.target"), target_id(arena, target))
    begin(key(w, "amdhsa.version"), False, 2)
    put_number(w, 1)
    put_number(w, 2)
    end(w, False)
    end(w, True)
