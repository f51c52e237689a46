from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.node cimport ONLY_LDS, RELAXED, UNROLL_FULLY, dominates
from gcnback._core.llvm.build.names cimport is_named
from gcnback._core.llvm.build.policy cimport refuse_key
from gcnback._core.llvm.build.state cimport (
    Builder, LoopHint, Metadata, MetadataKind, NamedMetadata, Symbol, c_string, shown,
)
from gcnback._core.llvm.build.variables cimport fix_address
from gcnback._core.llvm.build.vocabulary cimport (
    Key, Verdict, as_access_note, as_argument_note, as_attachment, key_named, key_text,
)
from gcnback._core.support.bits cimport as_f32
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport LARGEST_WORKGROUP


cdef void attach_to_instruction(Builder* b, Key key, const Metadata* node) noexcept nogil:
    if key == Key.TBAA:
        b.attached.tbaa = node
    elif key == Key.ALIAS_SCOPE:
        b.attached.scopes = node
    elif key == Key.NOALIAS_NOTE:
        b.attached.excluded_scopes = node
    elif key == Key.RANGE_NOTE:
        b.attached.range = node
    elif key == Key.NOUNDEF_NOTE:
        b.attached.is_never_undefined = True
    elif key == Key.FPMATH:
        b.attached.fpmath = node
    elif key == Key.MMRA:
        b.attached.mmra = node
    elif as_access_note(key) >= 0:
        b.attached.access_flags |= as_access_note(key)
    elif key == Key.LLVM_LOOP:
        b.loop_hints.push(b.arena, LoopHint(b.block, unroll_count(b, node)))
    elif as_attachment(key) == Verdict.REFUSED:
        refuse_key(b, key, b.dag.position)


cdef void attach_to_global(
    Builder* b, Symbol* symbol, Key key, const Metadata* node
) noexcept nogil:
    if key == Key.REQD_WORK_GROUP_SIZE and symbol.function != NULL:
        symbol.function.required_size = node
    elif as_argument_note(key) >= 0 and symbol.function != NULL:
        symbol.function.argument_notes.push(b.arena, NamedMetadata(key, node))
    elif key == Key.ABSOLUTE_SYMBOL:
        fix_address(b, symbol, node)
    elif as_attachment(key) == Verdict.REFUSED:
        refuse_key(b, key, node.position)


cdef void add_named_metadata(Builder* b, Key key, const Metadata* node) noexcept nogil:
    if b.source.is_library:  # The sources alone describe the object.
        if key == Key.LLVM_PRINTF_FMTS:
            unsupported(node.position, "a library cannot have '!llvm.printf.fmts'")
    elif key == Key.AMDHSA_CODE_OBJECT_VERSION or key == Key.AMDGPU_CODE_OBJECT_VERSION:
        set_code_object_version(b, node)
    elif key == Key.LLVM_PRINTF_FMTS:
        add_printf_formats(b, node)
    elif b.source != b.main:
        unsupported(node.position, b.arena.format(
            "only the first source can have '!%s'", key_text(key)
        ))
    else:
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


cdef void set_code_object_version(Builder* b, const Metadata* value) noexcept nogil:
    if value.kind != MetadataKind.INTEGER_METADATA:
        wrong_metadata(b, value, "a code object version, such as 500")
    cdef uint64_t version = value.bits // 100
    if not 4 <= version <= 6:
        unsupported(value.position, b.arena.format(
            "code object version %u is not supported; choose 4, 5 or 6", <uint32_t>version
        ))
    if b.source != b.main and b.module.stated_version not in (0, version):
        invalid(value.position, "the code object version differs from that of an earlier source")
    b.module.stated_version = version


cdef void add_printf_formats(Builder* b, const Metadata* formats) noexcept nogil:
    """A format begins with its number, which OpenCL counts from 1 in each module. HIP's is 0."""
    cdef uint32_t earlier = b.module.printf_formats.size, i
    for i in range(tuple_length(b, formats)):
        entry = formats.operands.items[i]
        if tuple_length(b, entry):
            text = tuple_operand(b, entry, 0, MetadataKind.STRING_METADATA, "a format").text
            format = c_string(b, &text) if text.length else <const char*>""
            if earlier and b.source != b.main and format[0] != c'0':
                unsupported(entry.position, "only one source can number its formats for printf")
            b.module.printf_formats.push(b.arena, format)


cdef uint32_t unroll_count(Builder* b, const Metadata* loop) noexcept nogil:
    """See Block.unroll_count. The first operand is the tuple itself."""
    cdef uint32_t count = 0, i
    cdef uint64_t stated
    cdef bint needs_forcing = False
    for i in range(1, tuple_length(b, loop)):
        hint = loop.operands.items[i]
        if hint.operands.size == 0 or hint.operands.items[0].kind != MetadataKind.STRING_METADATA:
            continue
        key = key_named(&hint.operands.items[0].text)
        if key == Key.LLVM_LOOP_UNROLL_DISABLE:
            return 1
        if key == Key.LLVM_LOOP_UNROLL_COUNT:
            stated = tuple_operand(b, hint, 1, MetadataKind.INTEGER_METADATA, "a count").bits
            count = min(stated, <uint64_t>UNROLL_FULLY)
        elif key == Key.LLVM_LOOP_UNROLL_FULL or key == Key.LLVM_LOOP_UNROLL_ENABLE:
            count = count or <uint32_t>UNROLL_FULLY
        needs_forcing |= key == Key.LLVM_LOOP_DISABLE_NONFORCED
    return 1 if needs_forcing and not count else count


cdef void apply_loop_hints(Builder* b) noexcept nogil:
    """The IR marks the latch, but passes keep better track of the header."""
    for hint in b.loop_hints:
        latch = hint.latch
        if latch.index < b.dag.blocks.size and b.dag.blocks[latch.index] == latch:
            for header in latch.succs:
                if dominates(header, latch):
                    header.unroll_count = header.unroll_count or hint.unroll_count
    b.loop_hints.size = 0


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
