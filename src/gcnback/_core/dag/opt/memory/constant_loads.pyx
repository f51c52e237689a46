"""This is constant folding for loads. One at a constant offset in a constant global gives bytes of
the initializer, or the address that is stored there.

It requires addresses of the form base + constant, which separate-offsets leaves. It runs again
after unrolling, which is what makes the index of a table constant.
"""
from libc.stdint cimport int64_t, uint32_t, uint64_t

from gcnback._core.dag.analysis.alias cimport Aliases, Location, is_plain, locate, new_aliases
from gcnback._core.dag.builder cimport binary, constant, leaf, make
from gcnback._core.dag.node cimport Node, NodePointer, Op, arg, derive_from, has_made
from gcnback._core.dag.opt.memory.loads cimport replace_load
from gcnback._core.module.module cimport Relocation, has_final_value
from gcnback._core.module.symbols cimport SymbolKind
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    MOST_RELOCATIONS = 256


cdef int fold_constant_loads(Dag* dag) noexcept nogil:
    return fold_loads(dag, True)


cdef int fold_loads_but_copies(Dag* dag) noexcept nogil:
    return fold_loads(dag, False)


cdef inline bint is_copied_to_stack(const Node* load) noexcept nogil:
    if load.uses.size != 1:
        return False
    user = load.uses.first.user
    return user.op == Op.STORE and user.access.space == Space.PRIVATE and arg(user, 1) == load


cdef int fold_loads(Dag* dag, bint takes_copies) noexcept nogil:
    cdef int count = 0
    if not has_made(dag, Op.ADDRESS):
        return 0
    aliases = new_aliases(dag)
    for block in dag.blocks:
        following = block.body.first
        while (n := following) != NULL:
            following = n.next
            if n.op == Op.LOAD and n.access.space != Space.LDS and is_plain(n):
                count += (takes_copies or not is_copied_to_stack(n)) and fold_load(aliases, n)
    return count


cdef bint fold_load(Aliases* aliases, Node* load) noexcept nogil:
    at = locate(aliases, load)
    derive_from(aliases.dag, load)
    value = initial_value(aliases.dag, &at)
    if value != NULL:
        replace_load(aliases.dag, load, value)
    return value != NULL


cdef Node* initial_value(Dag* dag, const Location* at) noexcept nogil:
    """It is NULL unless the bytes lie in a constant global."""
    cdef Node** parts
    cdef uint32_t i
    if at.base.op != Op.ADDRESS:
        return NULL
    variable = &dag.module.globals[at.base.imm]
    if not has_final_value(variable) or variable.data == NULL:
        return NULL
    if at.offset < 0 or <uint64_t>at.offset + at.size > variable.size:
        return NULL
    if variable.relocations.size > MOST_RELOCATIONS:
        return NULL
    for relocation in variable.relocations:
        distance = at.offset - <int64_t>relocation.offset
        if -<int64_t>at.size < distance < 8:
            return stored_address(dag, &relocation) if distance == 0 and at.size == 8 else NULL
    parts = dag.arena.make[NodePointer](at.size)
    for i in range(at.size):
        parts[i] = constant(dag, 8, variable.data[at.offset + i])
    return make(dag, Op.CONCAT, 8 * at.size, at.size, parts, 0, 0)


cdef Node* stored_address(Dag* dag, const Relocation* relocation) noexcept nogil:
    cdef bint is_function = relocation.symbol.kind == SymbolKind.FUNCTION_SYMBOL
    op = Op.FUNCTION_ADDRESS if is_function else Op.ADDRESS
    address = leaf(dag, op, 64, relocation.symbol.index)
    return binary(dag, Op.PTR_ADD, address, constant(dag, 64, relocation.addend))
