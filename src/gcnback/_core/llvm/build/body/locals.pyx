"""The IR is in SSA form already, so a name simply stands for nodes.

A use above its definition gets empty phis as stand-ins, which are replaced when the body is
complete. Dominance is checked on the names, since the nodes that they stand for float. Only the
uses outside the defining block need that check, and of those only the first in each block.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport new_phi, replace, undef
from gcnback._core.dag.node cimport Node, dominates
from gcnback._core.llvm.build.body.blocks cimport is_reachable
from gcnback._core.llvm.build.body.spaces cimport stated_parts, stated_type
from gcnback._core.llvm.build.state cimport Builder, DistantUse, Local, Type, Value, shown
from gcnback._core.llvm.build.types cimport new_parts, spell
from gcnback._core.support.errors cimport invalid


cdef void check_use(Builder* b, Local* local, const Type* type, uint32_t position) noexcept nogil:
    if local.type == NULL:
        invalid(position, b.arena.format("'%%%s' is not defined", shown(b, &local.name)))
    if stated_type(b, local) != type:
        invalid(position, b.arena.format(
            "'%%%s' has type %s, but is used as %s",
            shown(b, &local.name), spell(b, stated_type(b, local)), spell(b, type),
        ))


cdef Node** stand_in(Builder* b, Local* local, Type* type, uint32_t position) noexcept nogil:
    cdef Node** parts = new_parts(b, type)
    cdef uint32_t i
    for i in range(type.parts):
        parts[i] = new_phi(b.dag, b.entry.block, type.widths[i])
    b.distant_uses.push(b.arena, DistantUse(local, b.label, position, Value(type, parts)))
    return parts


cdef Node** first_use(Builder* b, Local* local, Type* type, uint32_t position) noexcept nogil:
    if local.parts == NULL:
        return stand_in(b, local, type, position)
    if local.type != type:
        check_use(b, local, type, position)
    if local.checked_in != b.label and local.home != b.entry:
        b.distant_uses.push(b.arena, DistantUse(local, b.label, position, Value(NULL, NULL)))
    local.checked_in = b.label
    return local.parts if local.type == type else stated_parts(b, local)


cdef void redefined(Builder* b, const Local* local, uint32_t position) noexcept nogil:
    if local.type == b.label_type and not local.home.defined:
        invalid(position, b.arena.format("'%%%s' is used as a block above", shown(b, &local.name)))
    invalid(position, b.arena.format("'%%%s' is defined twice", shown(b, &local.name)))


# When the body is complete


cdef void check_forward_uses(Builder* b) noexcept nogil:
    for label in b.labels:
        if not label.defined:
            invalid(label.position, b.arena.format(
                "the block '%%%s' is not defined", shown(b, &label.local.name)
            ))
    for use in b.distant_uses:
        if use.stand_in.type != NULL:
            check_use(b, use.local, use.stand_in.type, use.position)


cdef void check_dominance(Builder* b) noexcept nogil:
    cdef DistantUse use
    for use in b.distant_uses:
        if not is_reachable(b, use.label):
            continue
        home = use.local.home
        if home == use.label:
            invalid(use.position, b.arena.format(
                "'%%%s' is used before it is defined", shown(b, &use.local.name)
            ))
        if not (is_reachable(b, home) and dominates(home.block, use.label.block)):
            invalid(use.position, b.arena.format(
                "'%%%s' does not dominate this use: it is defined in '%%%s', which a path avoids",
                shown(b, &use.local.name), shown(b, &home.local.name),
            ))


cdef void replace_stand_ins(Builder* b) noexcept nogil:
    """In unreachable code a value may depend on itself, so there it is left undefined."""
    cdef Node* value
    cdef uint32_t i
    for use in b.distant_uses:
        for i in range(use.stand_in.type.parts if use.stand_in.type != NULL else 0):
            value = stated_parts(b, use.local)[i]
            if not is_reachable(b, use.label):
                value = undef(b.dag, use.stand_in.type.widths[i])
            replace(b.dag, use.stand_in.parts[i], value)
