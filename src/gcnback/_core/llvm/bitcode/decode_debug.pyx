"""A node is decoded when an instruction or a function first leads to it, as in the text."""
from libc.string cimport memcpy

from gcnback._core.llvm.bitcode.state cimport MetadataEntry, damaged, operand_or_zero, spend
from gcnback._core.module.sites cimport new_debug_node

cdef enum:
    LOCATION_CODE = 7, FILE_CODE = 16, UNIT_CODE = 20, SUBPROGRAM_CODE = 21, BLOCK_CODE = 22
    BLOCK_FILE_CODE = 23

# These are the places of the operands.
cdef enum:
    LOCATION_LINE = 1, LOCATION_COLUMN = 2, LOCATION_SCOPE = 3, LOCATION_INLINED_AT = 4
    FILE_NAME = 1, FILE_DIRECTORY = 2
    UNIT_FILE = 2, UNIT_EMISSION = 8
    SUBPROGRAM_NAME = 2, SUBPROGRAM_LINKAGE_NAME = 3, SUBPROGRAM_FILE = 4, SUBPROGRAM_LINE = 5
    SUBPROGRAM_SCOPE_LINE = 7, SUBPROGRAM_UNIT = 12
    BLOCK_SCOPE = 1, BLOCK_FILE = 2
    INSTRUCTION_LINE = 0, INSTRUCTION_COLUMN = 1, INSTRUCTION_SCOPE = 2, INSTRUCTION_INLINED_AT = 3


cdef DebugKind debug_kind_of(uint32_t code) noexcept nogil:
    if code == LOCATION_CODE:
        return DebugKind.LOCATION_NODE
    if code == BLOCK_CODE or code == BLOCK_FILE_CODE:
        return DebugKind.BLOCK_NODE
    if code == SUBPROGRAM_CODE:
        return DebugKind.SUBPROGRAM_NODE
    if code == FILE_CODE:
        return DebugKind.FILE_NODE
    return DebugKind.UNIT_NODE if code == UNIT_CODE else DebugKind.OTHER_NODE


cdef MetadataEntry* entry_at(Decoder* d, uint64_t number) noexcept nogil:
    if number >= d.metadata.size:
        damaged(d, "metadata is not defined")
    return &d.metadata[number]


cdef DebugNode* node_at(Decoder* d, uint64_t number) noexcept nogil:
    """One that is new is left pending."""
    entry = entry_at(d, number)
    if entry.debug_node == NULL:
        entry.debug_node = new_debug_node(d.b.module)
        d.pending.push(d.arena, entry)
    return entry.debug_node


cdef DebugNode* node_operand(Decoder* d, const Record* record, uint32_t index) noexcept nogil:
    """It is one more than the number of a node, or 0 for null."""
    operand = operand_or_zero(record, index)
    return node_at(d, operand - 1) if operand else NULL


cdef const char* string_operand(Decoder* d, const Record* record, uint32_t index) noexcept nogil:
    operand = operand_or_zero(record, index)
    entry = entry_at(d, operand - 1) if operand else <MetadataEntry*>NULL
    if entry == NULL or entry.text == NULL or entry.record.size == 0:
        return NULL
    spend(d, entry.record.size)
    cdef char* text = d.arena.make[char](entry.record.size + 1)
    return <const char*>memcpy(text, entry.text, entry.record.size)


cdef void fill_node(Decoder* d, DebugNode* node, const Record* record) noexcept nogil:
    node.kind = debug_kind_of(record.code)
    if node.kind == DebugKind.LOCATION_NODE:
        node.line = operand_or_zero(record, LOCATION_LINE)
        node.column = operand_or_zero(record, LOCATION_COLUMN)
        node.scope = node_at(d, operand_or_zero(record, LOCATION_SCOPE))  # It cannot be null.
        node.inlined_at = node_operand(d, record, LOCATION_INLINED_AT)
    elif node.kind == DebugKind.BLOCK_NODE:
        node.scope = node_operand(d, record, BLOCK_SCOPE)
        node.file = node_operand(d, record, BLOCK_FILE)
    elif node.kind == DebugKind.SUBPROGRAM_NODE:
        node.name = string_operand(d, record, SUBPROGRAM_NAME)
        node.linkage_name = string_operand(d, record, SUBPROGRAM_LINKAGE_NAME)
        node.file = node_operand(d, record, SUBPROGRAM_FILE)
        node.line = operand_or_zero(record, SUBPROGRAM_LINE)
        node.scope_line = operand_or_zero(record, SUBPROGRAM_SCOPE_LINE)
        node.unit = node_operand(d, record, SUBPROGRAM_UNIT)
    elif node.kind == DebugKind.FILE_NODE:
        node.name = string_operand(d, record, FILE_NAME)
        node.directory = string_operand(d, record, FILE_DIRECTORY)
    elif node.kind == DebugKind.UNIT_NODE:
        node.file = node_operand(d, record, UNIT_FILE)
        node.is_silent = operand_or_zero(record, UNIT_EMISSION) == 0


cdef inline void fill_pending(Decoder* d) noexcept nogil:
    while d.pending.size:
        entry = d.pending.pop()
        fill_node(d, entry.debug_node, &entry.record)


cdef const DebugNode* decode_debug_node(Decoder* d, uint64_t number) noexcept nogil:
    root = node_at(d, number)
    fill_pending(d)
    return root


cdef const DebugNode* decode_location(Decoder* d, const Record* record) noexcept nogil:
    node = new_debug_node(d.b.module)
    node.kind = DebugKind.LOCATION_NODE
    node.line = operand_or_zero(record, INSTRUCTION_LINE)
    node.column = operand_or_zero(record, INSTRUCTION_COLUMN)
    node.scope = node_operand(d, record, INSTRUCTION_SCOPE)
    node.inlined_at = node_operand(d, record, INSTRUCTION_INLINED_AT)
    fill_pending(d)
    return node
