"""Nodes are numbered in the order of their records, so most of debug information is only counted.

The kinds of attachments are a table of some fifty strings, which is read only as far as it is used.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.llvm.bitcode.bitstream cimport Cursor, Record, kept, next_record, read_vbr
from gcnback._core.llvm.bitcode.codes cimport MetadataCode
from gcnback._core.llvm.bitcode.decode_constants cimport is_number
from gcnback._core.llvm.bitcode.decode_debug cimport debug_kind_of, decode_debug_node
from gcnback._core.llvm.bitcode.state cimport (
    Decoder, MetadataEntry, MetadataRoot, constant_at, damaged, global_position, here, move_to,
    skip, spend, take, take_string,
)
from gcnback._core.llvm.build.metadata cimport (
    add_named_metadata, attach_to_global, attach_to_instruction, first_string, needs_node,
)
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Kind, Metadata, MetadataKind, Symbol, is_float
from gcnback._core.llvm.build.vocabulary cimport Key, as_module_flag, key_named

cdef enum:
    LENGTH_WIDTH = 6  # of the VBR numbers that give the lengths of strings
    MOST_KINDS = 1 << 20


cdef void list_metadata(Decoder* d, Cursor block, bint is_outline) noexcept nogil:
    cdef Record record
    cdef Name name = Name(d.stream.data, 0, 0)
    d.stream.blob.length = 0
    while next_record(&d.stream, &block, &record):
        code = record.code
        if code == MetadataCode.STRING_NODES:
            list_strings(d, &record)
        elif code == MetadataCode.METADATA_NAME:
            name = take_string(d, &record, record.size)
        elif code == MetadataCode.NAMED_TUPLE or code == MetadataCode.GLOBAL_ATTACHMENTS:
            if is_outline:
                d.roots.push(d.arena, MetadataRoot(name, kept(&d.stream, record)))
            name.length = 0
        elif code == MetadataCode.VALUE_NODE or is_tuple(code) or debug_kind_of(code):
            d.metadata.push(d.arena, MetadataEntry(kept(&d.stream, record), NULL, NULL, NULL))
        elif code not in (
            MetadataCode.METADATA_KIND, MetadataCode.INDEX_OFFSET, MetadataCode.NODE_INDEX
        ):
            d.metadata.push(d.arena, MetadataEntry(Record(code, 0, NULL), NULL, NULL, NULL))


cdef inline bint is_tuple(uint32_t code) noexcept nogil:
    return code == MetadataCode.TUPLE_NODE or code == MetadataCode.DISTINCT_TUPLE_NODE


cdef void list_strings(Decoder* d, Record* record) noexcept nogil:
    """The blob holds the lengths, and from an offset on the characters."""
    cdef Name blob = d.stream.blob
    cdef uint64_t bit = 0, count = take(d, record), start = take(d, record), offset = start
    d.stream.blob.length = 0
    if start > blob.length or count > 8 * start // LENGTH_WIDTH:
        damaged(d, "the strings of metadata do not fit their record")
    for _ in range(count):
        length = read_vbr(blob.text, &bit, LENGTH_WIDTH)
        if bit > 8 * start or length > blob.length - offset:
            damaged(d, "the strings of metadata do not fit their record")
        d.metadata.push(d.arena, MetadataEntry(
            Record(record.code, length, NULL), blob.text + offset, NULL, NULL
        ))
        offset += length


# Decoding


cdef Metadata* new_node(Decoder* d, MetadataKind kind) noexcept nogil:
    cdef Metadata* node = d.arena.make[Metadata]()
    node.kind, node.position = kind, here(d)
    return node


cdef Metadata* node_at(Decoder* d, uint64_t number) noexcept nogil:
    """One that is new is left pending."""
    if number >= d.metadata.size:
        damaged(d, "metadata is not defined")
    entry = &d.metadata[number]
    if entry.node == NULL:
        entry.node = new_node(d, MetadataKind.OTHER_METADATA)
        d.pending.push(d.arena, entry)
    return entry.node


cdef Metadata* decoded_node(Decoder* d, uint64_t number) noexcept nogil:
    """A worklist takes the place of recursion, since tuples may nest to any depth."""
    root = node_at(d, number)
    while d.pending.size:
        entry = d.pending.pop()
        if entry.record.code == MetadataCode.STRING_NODES:
            entry.node.kind = MetadataKind.STRING_METADATA
            entry.node.text = Name(entry.text, entry.record.size, 0)
        elif entry.record.code == MetadataCode.VALUE_NODE:
            fill_number(d, entry.node, entry.record)
        elif is_tuple(entry.record.code):
            fill_tuple(d, entry.node, entry.record)
    return root


cdef Name decode_first_string(Decoder* d, uint32_t number) noexcept nogil:
    if not is_tuple(d.metadata[number].record.code):
        return Name(NULL, 0, 0)
    return first_string(decoded_node(d, number))


cdef void fill_number(Decoder* d, Metadata* node, Record record) noexcept nogil:
    skip(d, &record, 1)
    constant = constant_at(d, take(d, &record))
    node.type, node.bits = constant.type, constant.bits
    if is_number(constant) and node.type.kind == Kind.INTEGER:
        node.kind = MetadataKind.INTEGER_METADATA
    elif is_number(constant) and is_float(node.type):
        node.kind = MetadataKind.FLOAT_METADATA


cdef void fill_tuple(Decoder* d, Metadata* node, Record record) noexcept nogil:
    """An operand is one more than the number of a node, or 0 for null."""
    node.kind = MetadataKind.TUPLE_METADATA
    node.operands.reserve(d.arena, record.size)
    while record.size:
        operand = take(d, &record)
        element = node_at(d, operand - 1) if operand else new_node(d, MetadataKind.OTHER_METADATA)
        node.operands.push(d.arena, element)


# Delivering


cdef Key key_of_kind(Decoder* d, uint64_t kind) noexcept nogil:
    cdef Record record
    while kind >= d.kinds.size or not d.kinds[kind]:
        if not next_record(&d.stream, &d.unread_kinds, &record):
            damaged(d, "a kind of metadata is not defined")
        number = take(d, &record)
        if number >= MOST_KINDS:
            damaged(d, "the number of a kind of metadata is too large")
        if number >= d.kinds.size:
            d.kinds.resize(d.arena, number + 1)
        name = take_string(d, &record, record.size)
        d.kinds[number] = <uint32_t>key_named(&name) + 1
    return <Key>(d.kinds[kind] - 1)


cdef void deliver_attachments(Decoder* d, Symbol* owner, Record pairs) noexcept nogil:
    while pairs.size:
        key = key_of_kind(d, take(d, &pairs))
        number = take(d, &pairs)
        if key == Key.DBG:
            if owner != NULL and owner.function != NULL and d.b.module.options.line_tables:
                owner.function.subprogram = decode_debug_node(d, number)
        elif key and owner != NULL:
            attach_to_global(d.b, owner, key, decoded_node(d, number))
        elif key:
            attach_to_instruction(d.b, key, decoded_node(d, number) if needs_node(key) else NULL)


cdef void deliver_module_flag(Decoder* d, const Metadata* flag) noexcept nogil:
    """A flag is `!{i32 behaviour, !"name", value}`."""
    if flag.operands.size == 3 and flag.operands.items[1].kind == MetadataKind.STRING_METADATA:
        key = key_named(&flag.operands.items[1].text)
        if as_module_flag(key) >= 0:
            add_named_metadata(d.b, key, flag.operands.items[2])


cdef void deliver_named(Decoder* d, Key key, Record numbers) noexcept nogil:
    node = new_node(d, MetadataKind.TUPLE_METADATA)
    while numbers.size:
        node.operands.push(d.arena, decoded_node(d, take(d, &numbers)))
    if key != Key.LLVM_MODULE_FLAGS:
        add_named_metadata(d.b, key, node)
        return
    for flag in node.operands:
        deliver_module_flag(d, flag)


cdef void deliver_to_variable(Decoder* d, Record record) noexcept nogil:
    cdef uint32_t position = here(d)
    number = take(d, &record)
    if number >= d.globals.size:
        damaged(d, "metadata is attached to a global that is not defined")
    symbol = d.values[number].symbol
    if symbol.type != NULL and symbol.function == NULL:
        move_to(d, global_position(d, number))
        deliver_attachments(d, symbol, record)
        move_to(d, position)


cdef void deliver_metadata_roots(Decoder* d) noexcept nogil:
    cdef MetadataRoot root
    for root in d.roots:
        if root.record.code == MetadataCode.GLOBAL_ATTACHMENTS:
            deliver_to_variable(d, root.record)
        elif key := key_named(&root.name):
            deliver_named(d, key, root.record)


cdef void deliver_late_attachments(Decoder* d, uint32_t number) noexcept nogil:
    spend(d, d.roots.size)
    for root in d.roots:
        if root.record.code == MetadataCode.GLOBAL_ATTACHMENTS and root.record.size:
            if root.record.operands[0] == number:
                deliver_to_variable(d, root.record)
