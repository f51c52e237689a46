from libc.math cimport INFINITY
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport ONLY_LDS, RELAXED
from gcnback._core.llvm.build.names cimport is_named
from gcnback._core.llvm.build.state cimport (
    Builder, Metadata, MetadataKind, NamedMetadata, Symbol, shown,
)
from gcnback._core.llvm.build.vocabulary cimport Key, as_access_note
from gcnback._core.support.bits cimport as_f32
from gcnback._core.support.errors cimport invalid
from gcnback._core.target.abi.kernel cimport LARGEST_WORKGROUP


cdef void attach_to_instruction(Builder* b, Key key, const Metadata* node) noexcept nogil:
    if key == Key.FPMATH:
        b.attached.fpmath = node
    elif key == Key.MMRA:
        b.attached.mmra = node
    elif as_access_note(key) >= 0:
        b.attached.access_flags |= as_access_note(key)


cdef void attach_to_global(
    Builder* b, Symbol* symbol, Key key, const Metadata* node
) noexcept nogil:
    if key == Key.REQD_WORK_GROUP_SIZE and symbol.function != NULL:
        symbol.function.required_size = node


cdef void add_named_metadata(Builder* b, Key key, const Metadata* node) noexcept nogil:
    b.source.named_metadata.push(b.arena, NamedMetadata(key, node))


cdef const Metadata* named_metadata(Builder* b, Key key) noexcept nogil:
    cdef const Metadata* found = NULL
    for named in b.source.named_metadata:
        if named.key == key:
            found = named.node
    return found


# Checked access


cdef void wrong_metadata(Builder* b, const Metadata* node, const char* wanted) noexcept nogil:
    if node.text.length == 0:
        invalid(node.position, b.arena.format("expected %s", wanted))
    invalid(node.position, b.arena.format("expected %s, found '%s'", wanted, shown(b, &node.text)))


cdef uint32_t tuple_length(Builder* b, const Metadata* node) noexcept nogil:
    if node.kind != MetadataKind.TUPLE_METADATA:
        wrong_metadata(b, node, "a tuple of metadata")
    return node.operands.size


cdef const Metadata* tuple_operand(
    Builder* b, const Metadata* node, uint32_t index, MetadataKind kind, const char* wanted
) noexcept nogil:
    if index >= tuple_length(b, node):
        invalid(node.position, b.arena.format("this tuple of metadata lacks %s", wanted))
    cdef const Metadata* element = node.operands.items[index]
    if element.kind != kind:
        wrong_metadata(b, element, wanted)
    return element


cdef bint is_string(const Metadata* node, const char* text) noexcept nogil:
    return node.kind == MetadataKind.STRING_METADATA and is_named(&node.text, text)


# What metadata says


cdef int stated_accuracy(Builder* b) noexcept nogil:
    accuracy = tuple_operand(
        b, b.attached.fpmath, 0, MetadataKind.FLOAT_METADATA, "an accuracy in ulp"
    )
    cdef float ulp = as_f32(accuracy.bits)
    if accuracy.type != b.f32 or b.attached.fpmath.operands.size != 1:
        wrong_metadata(b, accuracy, "one float for '!fpmath'")
    if not 0 < ulp < INFINITY:
        wrong_metadata(b, accuracy, "an accuracy above 0 for '!fpmath'")
    return RELAXED if ulp >= 2.5 else 0


cdef int fenced_memory(Builder* b) noexcept nogil:
    """Any other note is passed over, which leaves the fence as strong as it can be."""
    cdef const Metadata* note = b.attached.mmra
    if note == NULL or tuple_length(b, note) != 2:
        return 0
    tag, memory = note.operands.items[0], note.operands.items[1]
    return ONLY_LDS if is_string(tag, "amdgpu-synchronize-as") and is_string(memory, "local") else 0


cdef void required_workgroup_size(Builder* b, const Metadata* node, uint32_t* size) noexcept nogil:
    cdef uint32_t axis
    for axis in range(3):
        length = tuple_operand(b, node, axis, MetadataKind.INTEGER_METADATA, "a workgroup size")
        if length.bits > LARGEST_WORKGROUP:
            wrong_metadata(b, length, "a workgroup size of at most 1024")
        size[axis] = length.bits
    if not 0 < size[0] * size[1] * size[2] <= LARGEST_WORKGROUP:
        invalid(node.position, "'reqd_work_group_size' must ask for 1 to 1024 work-items")
