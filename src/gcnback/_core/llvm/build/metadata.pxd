"""Keeps the metadata that code depends on, and says what it means.

A front end passes over any metadata whose kind or name is no Key. See policy.table.
"""
from libc.stdint cimport uint32_t

from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Builder, Metadata, MetadataKind, Symbol
from gcnback._core.llvm.build.vocabulary cimport Key, as_access_note

# This comes before the instruction is built. The node may be NULL unless the key `needs_node`.
cdef extern void attach_to_instruction(Builder* b, Key key, const Metadata* node) noexcept nogil
# These come before `build_program`, or before a function's `begin_body`.
cdef extern void attach_to_global(
    Builder* b, Symbol* symbol, Key key, const Metadata* node
) noexcept nogil
# A module flag comes as if it were named metadata, with its value as the node.
cdef extern void add_named_metadata(Builder* b, Key key, const Metadata* node) noexcept nogil
# This gives NULL if the module in hand has none.
cdef extern const Metadata* named_metadata(Builder* b, Key key) noexcept nogil

# These refuse metadata of another form. `wanted` completes "expected ...".
cdef extern void wrong_metadata(Builder* b, const Metadata* node, const char* wanted) noexcept nogil
cdef extern uint32_t tuple_length(Builder* b, const Metadata* node) noexcept nogil
cdef extern const Metadata* tuple_operand(
    Builder* b, const Metadata* node, uint32_t index, MetadataKind kind, const char* wanted
) noexcept nogil

# This gives the flag RELAXED if the !fpmath of the instruction in hand allows it.
cdef extern int stated_accuracy(Builder* b) noexcept nogil
# This gives the flag ONLY_LDS if the !mmra of the fence in hand says so.
cdef extern int fenced_memory(Builder* b) noexcept nogil
# This marks the headers of the loops that have hints. The CFG must be analyzed.
cdef extern void apply_loop_hints(Builder* b) noexcept nogil
cdef extern void required_workgroup_size(
    Builder* b, const Metadata* node, uint32_t* size
) noexcept nogil


cdef inline bint needs_node(Key key) noexcept nogil:
    """The others say all by being there."""
    return as_access_note(key) < 0 and key != Key.NOUNDEF_NOTE


cdef inline int accuracy_flag(Builder* b) noexcept nogil:
    return 0 if b.attached.fpmath == NULL else stated_accuracy(b)


cdef inline Name first_string(const Metadata* node) noexcept nogil:
    """Gives an empty one unless the node is a tuple that starts with a string."""
    if node.operands.size and node.operands.items[0].kind == MetadataKind.STRING_METADATA:
        return node.operands.items[0].text
    return Name(NULL, 0, 0)
