"""Legalization takes pointers apart, so alias analysis cannot run on machine code. This pass keeps
what it knows of origins in one byte of each access, which selection copies to the instruction.

An object that nothing else can reach has a class of its own. All other known origins share one, and
an access of unknown origin has none. Two classes differ only where `may_overlap` would say no.
"""
from libc.stdint cimport UINT8_MAX, uint8_t, uint32_t

from gcnback._core.dag.analysis.alias cimport Aliases, is_noalias, is_plain, new_aliases, origin_of
from gcnback._core.dag.immediates cimport bit_offset
from gcnback._core.dag.node cimport VOLATILE, Node, Op, arg, has_made
from gcnback._core.dag.resources cimport BUFFER_DATA, DESCRIPTOR, INTO_LDS, request_of
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    UNKNOWN_ORIGIN, SHARED_CLASS

cdef struct AliasClasses:
    Dag* dag
    uint8_t* of_origin  # It is indexed by node id.
    uint32_t last


cdef int assign_alias_classes(Dag* dag) noexcept nogil:
    cdef bint loads = has_made(dag, Op.LOAD) or has_made(dag, Op.BUFFER_LOAD)
    if not loads or not (has_made(dag, Op.STORE) or has_made(dag, Op.BUFFER_STORE)):
        return 0
    cdef AliasClasses classes = AliasClasses(
        dag, dag.arena.make[uint8_t](dag.node_count), SHARED_CLASS
    )
    cdef int count = 0
    aliases = new_aliases(dag)
    for block in dag.blocks:
        for n in block.body:
            if is_plain(n) and n.access.space != Space.FLAT:
                origin = origin_of(aliases, arg(n, 0))
                n.access.alias_class = class_of(&classes, origin, n.access.space)
            elif n.op == Op.BUFFER_LOAD or n.op == Op.BUFFER_STORE:
                n.access.alias_class = class_of_buffer(&classes, aliases, n)
            else:
                continue
            count += n.access.alias_class != UNKNOWN_ORIGIN
    return count


cdef uint32_t class_of_buffer(AliasClasses* classes, Aliases* aliases, Node* n) noexcept nogil:
    """A load into LDS has the class of what it writes. Any other access has that of the pointer
    from which its descriptor was made."""
    if n.access.flags & VOLATILE or n.access.ordering:
        return UNKNOWN_ORIGIN
    if request_of(n).traits & INTO_LDS:
        return class_of(classes, origin_of(aliases, arg(n, BUFFER_DATA)), Space.LDS)
    base = arg(n, DESCRIPTOR)
    if base.op == Op.CONCAT:
        base = arg(base, 0)
    if base.op == Op.EXTRACT and bit_offset(base) == 0:
        base = arg(base, 0)
    origin = origin_of(aliases, base) if base.bits == 64 else NULL
    return own_class(classes, origin) if is_noalias(origin) else <uint32_t>UNKNOWN_ORIGIN


cdef uint32_t class_of(AliasClasses* classes, const Node* origin, uint32_t space) noexcept nogil:
    if origin == NULL:
        return UNKNOWN_ORIGIN
    if is_noalias(origin) or origin.op == Op.FRAME:
        return own_class(classes, origin)
    if space != Space.LDS:
        return SHARED_CLASS
    if origin.op != Op.ADDRESS:
        return UNKNOWN_ORIGIN  # An argument may point into any variable.
    if classes.dag.module.globals[origin.imm].size == 0:
        return SHARED_CLASS  # All the declarations of dynamic LDS name the same bytes.
    return own_class(classes, origin)


cdef uint32_t own_class(AliasClasses* classes, const Node* origin) noexcept nogil:
    """Objects share the last class when there are too many."""
    if classes.of_origin[origin.id] == 0:
        classes.last = min(classes.last + 1, <uint32_t>UINT8_MAX)
        classes.of_origin[origin.id] = classes.last
    return classes.of_origin[origin.id]
