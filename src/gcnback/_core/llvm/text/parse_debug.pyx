"""A node is decoded when an instruction or a function first leads to it. The fields that lead to
types and variables, which are most of the debug information, are passed over.

LLVM drops debug information that is wrong and compiles the rest, so here a field of the wrong form
counts as missing.
"""
from libc.stdint cimport uint32_t

from gcnback._core.llvm.build.names cimport Name, is_named
from gcnback._core.llvm.build.state cimport MAX_NESTING, c_string
from gcnback._core.llvm.build.symbol_table cimport Entry, entry_for
from gcnback._core.llvm.build.types cimport too_deep
from gcnback._core.llvm.text.lexer cimport accept, advance, seek
from gcnback._core.llvm.text.parse_metadata cimport definition_position, skip_value
from gcnback._core.llvm.text.state cimport UnreadNode, here
from gcnback._core.llvm.text.tokens cimport Token
from gcnback._core.module.debug_info cimport DebugKind
from gcnback._core.module.sites cimport new_debug_node

cdef struct KnownNode:
    Name name
    Entry* next
    DebugNode* node


cdef DebugNode* node_at(Parser* p, const char* text) noexcept nogil:
    """One that is new is left unread."""
    cdef Name position = Name(NULL, 0, definition_position(p, text))
    known = <KnownNode*>entry_for(p.arena, &p.debug_nodes, &position, sizeof(KnownNode))
    if known.node == NULL:
        known.node = new_debug_node(p.b.module)
        p.unread_nodes.push(p.arena, UnreadNode(known.node, p.text + position.hash - 1))
    return known.node


cdef const DebugNode* read_debug_node(Parser* p, const char* text) noexcept nogil:
    root = node_at(p, text)
    while p.unread_nodes.size:
        unread = p.unread_nodes.pop()
        seek(p, unread.text)
        read_node(p, unread.node)
        p.decoded_bytes += p.start - unread.text  # A node within another is scanned for each level.
        if p.decoded_bytes > <size_t>MAX_NESTING * (p.text_end - p.text):
            too_deep(p.b, here(p))
    return root


cdef DebugKind kind_named(const Name* name) noexcept nogil:
    if is_named(name, "DILocation"):
        return DebugKind.LOCATION_NODE
    if is_named(name, "DILexicalBlock") or is_named(name, "DILexicalBlockFile"):
        return DebugKind.BLOCK_NODE
    if is_named(name, "DISubprogram"):
        return DebugKind.SUBPROGRAM_NODE
    if is_named(name, "DIFile"):
        return DebugKind.FILE_NODE
    return DebugKind.UNIT_NODE if is_named(name, "DICompileUnit") else DebugKind.OTHER_NODE


cdef void read_node(Parser* p, DebugNode* node) noexcept nogil:
    cdef Name field
    node.kind = kind_named(&p.name) if p.token == Token.METADATA_NAME else DebugKind.OTHER_NODE
    if node.kind == DebugKind.OTHER_NODE:
        return
    node.is_silent = node.kind == DebugKind.UNIT_NODE  # That is what it means by default.
    advance(p)
    accept(p, Token.OPEN_PAREN)
    while p.token == Token.LABEL_NAME:
        field = p.name
        advance(p)
        if p.token == Token.INTEGER:
            read_number(p, node, &field)
        elif p.token == Token.METADATA_NAME:
            read_reference(p, node, &field)
        elif p.token == Token.STRING and p.name.length:
            read_string(p, node, &field)
        if node.kind == DebugKind.UNIT_NODE and is_named(&field, "emissionKind"):
            node.is_silent = p.start[0] in b"N0"  # It is NoDebug, or the number for that.
        skip_value(p)
        if not accept(p, Token.COMMA):
            return


cdef inline void read_number(Parser* p, DebugNode* node, const Name* field) noexcept nogil:
    if is_named(field, "line"):
        node.line = <uint32_t>p.number
    elif is_named(field, "column"):
        node.column = <uint32_t>p.number
    elif is_named(field, "scopeLine"):
        node.scope_line = <uint32_t>p.number


cdef inline void read_reference(Parser* p, DebugNode* node, const Name* field) noexcept nogil:
    """The scope of a subprogram is a class or a namespace, which no line depends on."""
    if is_named(field, "scope") and node.kind != DebugKind.SUBPROGRAM_NODE:
        node.scope = node_at(p, p.start)
    elif is_named(field, "inlinedAt"):
        node.inlined_at = node_at(p, p.start)
    elif is_named(field, "file"):
        node.file = node_at(p, p.start)
    elif is_named(field, "unit"):
        node.unit = node_at(p, p.start)


cdef void read_string(Parser* p, DebugNode* node, const Name* field) noexcept nogil:
    if is_named(field, "name") or is_named(field, "filename"):
        node.name = c_string(p.b, &p.name)
    elif is_named(field, "linkageName"):
        node.linkage_name = c_string(p.b, &p.name)
    elif is_named(field, "directory"):
        node.directory = c_string(p.b, &p.name)
