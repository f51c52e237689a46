"""Ranges and assumptions all become `assume` nodes, which dag/opt/values/assumptions.pyx reads.

Types and scopes become one AliasTag for each access. LLVM takes two metadata nodes with the same
contents for one, so types and named domains are known by their names, and not by their nodes.
"""
from gcnback._core.dag.builder cimport constant, icmp
from gcnback._core.dag.known_bits cimport largest
from gcnback._core.dag.node cimport LT, Op
from gcnback._core.llvm.build.body.blocks cimport emit
from gcnback._core.llvm.build.names cimport Name, hashed
from gcnback._core.llvm.build.state cimport MetadataKind
from gcnback._core.llvm.build.symbol_table cimport Entry, entry_for
from gcnback._core.module.alias_tags cimport AccessType, AliasScope, AliasTag, ScopeList

cdef enum:
    DEEPEST_TYPE = 16
    LONGEST_SCOPE_LIST = 24  # Comparing two lists takes the product of their lengths.

# A string that names a type or a domain.
cdef struct Named:
    Name name
    Entry* next
    AccessType type
    uint32_t tag  # This is for an access that states the type and no scope.
    bint is_type


# Values

cdef void lower_assume(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    if call.operands[0].value.parts[0].op != Op.CONST:
        emit(b, Op.ASSUME, 0, 1, call.operands[0].value.parts)


cdef void assume_below(Builder* b, Node* value, uint64_t limit) noexcept nogil:
    """Only known bits come of it, so it must prove the top bit clear that may now be set."""
    if limit and value.bits <= 64 and limit - 1 <= largest(value) >> 1:
        condition = icmp(b.dag, LT, value, constant(b.dag, value.bits, limit))
        emit(b, Op.ASSUME, 0, 1, &condition)


cdef uint64_t limit_in(const Metadata* ranges) noexcept nogil:
    if ranges.operands.size != 2:
        return 0
    low, end = ranges.operands.items[0], ranges.operands.items[1]
    if low.kind != MetadataKind.INTEGER_METADATA or end.kind != MetadataKind.INTEGER_METADATA:
        return 0
    return limit_of_range(low.bits, end.bits) if end.type.bits <= 64 else 0


# Accesses

cdef inline const Metadata* element(const Metadata* node, uint32_t index) noexcept nogil:
    return node.operands.items[index] if index < node.operands.size else NULL


cdef Named* named_by(Builder* b, const Metadata* node) noexcept nogil:
    """The entry for a tuple that starts with a string, or NULL."""
    first = element(node, 0)
    if first == NULL or first.kind != MetadataKind.STRING_METADATA or first.text.length == 0:
        return NULL
    cdef Name name = hashed(first.text.text, first.text.length)
    return <Named*>entry_for(b.arena, &b.alias_names, &name, sizeof(Named))


cdef Named* access_type(Builder* b, const Metadata* node, uint32_t depth) noexcept nogil:
    """A scalar type is its name, its parent and perhaps an offset. A root has only the name."""
    cdef const AccessType* parent = NULL
    named = named_by(b, node)
    if named == NULL or node.operands.size > 3 or depth == DEEPEST_TYPE:
        return NULL
    if node.operands.size > 1:
        above = access_type(b, element(node, 1), depth + 1)
        if above == NULL:
            return NULL
        parent = &above.type
    if not named.is_type:
        named.type = AccessType(parent, parent.depth + 1 if parent != NULL else 0)
        named.is_type = True
    return named if named.type.parent == parent else NULL


cdef Named* type_of_access(Builder* b, Metadata* tbaa) noexcept nogil:
    """A !tbaa is the type of the whole object, that of the access, and an offset."""
    if not tbaa.is_interpreted:
        tbaa.is_interpreted = True
        if tbaa.operands.size >= 3 and element(tbaa, 0).kind == MetadataKind.TUPLE_METADATA:
            tbaa.meaning = access_type(b, element(tbaa, 1), 0)
    return <Named*>tbaa.meaning


cdef ScopeList scopes_in(Builder* b, const Metadata* node) noexcept nogil:
    """A scope is its own name or node, and then its domain. An empty list promises nothing."""
    cdef uint32_t i
    if node == NULL or node.operands.size > LONGEST_SCOPE_LIST:
        return ScopeList(NULL, 0)
    cdef AliasScope* scopes = b.arena.make[AliasScope](node.operands.size)
    for i in range(node.operands.size):
        domain = element(element(node, i), 1)
        if domain == NULL:
            return ScopeList(NULL, 0)
        named = named_by(b, domain)
        scopes[i] = AliasScope(element(node, i), domain)
        if named != NULL:
            scopes[i].domain = named
    return ScopeList(scopes, node.operands.size)


cdef uint32_t add_tag(Builder* b, const Named* named) noexcept nogil:
    cdef AliasTag* tag = b.arena.make[AliasTag]()
    tags = &b.program.alias_tags
    tag.type = &named.type if named != NULL else NULL
    tag.scopes = scopes_in(b, b.attached.scopes)
    tag.excluded = scopes_in(b, b.attached.excluded_scopes)
    tags.resize(b.arena, max(tags.size, 1U))
    tags.push(b.arena, tag)
    return tags.size - 1


cdef uint32_t stated_alias_tag(Builder* b) noexcept nogil:
    cdef Named* named = NULL
    if b.attached.tbaa != NULL:
        named = type_of_access(b, <Metadata*>b.attached.tbaa)
    if b.attached.scopes != NULL or b.attached.excluded_scopes != NULL:
        return add_tag(b, named)
    if named == NULL:
        return 0
    named.tag = named.tag or add_tag(b, named)
    return named.tag


cdef void declare_scope(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    """Outside the entry block it may run again, and each time it starts a new scope."""
    b.dag.has_local_scopes |= b.label != b.entry
