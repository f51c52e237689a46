"""A `restrict` parameter promises something only for the time of one call, and after inlining there
is no parameter left to say it. So, as in LLVM, each becomes an alias scope. An access through it is
in that scope, and one that is known to come from anything else excludes it.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.analysis.alias cimport is_plain, new_aliases, origin_of
from gcnback._core.dag.analysis.node_map cimport Table, insert, lookup
from gcnback._core.dag.builder cimport find
from gcnback._core.dag.immediates cimport access_fields, alias_tag, scope_instance
from gcnback._core.dag.node cimport NOALIAS, Node, Op, arg
from gcnback._core.module.alias_tags cimport AliasScope, AliasTag, ScopeList

cdef enum:
    MOST_SCOPES = 16


cdef void scope_noalias_parameters(Dag* dag) noexcept nogil:
    cdef ScopeList scopes = list_scopes(dag)
    if scopes.count == 0:
        return
    aliases = new_aliases(dag)
    cdef Table* twins = dag.arena.make[Table]()  # Accesses with equal tags can be merged.
    for block in dag.blocks:
        for n in block.body:
            if is_plain(n) and (origin := origin_of(aliases, arg(n, 0))) != NULL:
                key = <uint64_t>(origin.id + 1) << 32 | alias_tag(n)
                twin = lookup(twins, key)
                if twin != NULL and scope_instance(twin) == scope_instance(n):
                    n.imm = twin.imm
                    continue
                add_scopes(dag, n, origin, scopes)
                insert(dag.arena, twins, key, n)


cdef ScopeList list_scopes(Dag* dag) noexcept nogil:
    """A parameter's node stands for its scope, and the function for their domain."""
    cdef AliasScope* scopes = NULL
    cdef uint32_t count = 0, i
    for i in range(dag.signature.words.size):
        formal = find(dag, Op.FORMAL, dag.signature.words[i].bits, 0, NULL, i)
        if formal != NULL and formal.flags & NOALIAS and count < MOST_SCOPES:
            scopes = dag.arena.make[AliasScope](MOST_SCOPES) if scopes == NULL else scopes
            scopes[count] = AliasScope(formal, dag)
            count += 1
    return ScopeList(scopes, count)


cdef void add_scopes(Dag* dag, Node* access, const Node* origin, ScopeList scopes) noexcept nogil:
    """It keeps the access's type. One that has scopes already stays as it is."""
    cdef uint32_t i
    tags = &dag.program.alias_tags
    cdef const AliasTag* old = tags.items[alias_tag(access)] if access.imm else <AliasTag*>NULL
    if old != NULL and (old.scopes.count or old.excluded.count):
        return
    cdef AliasTag* tag = dag.arena.make[AliasTag]()
    cdef AliasScope* others = dag.arena.make[AliasScope](scopes.count)
    if old != NULL:
        tag.type = old.type
    tag.excluded.items = others
    for i in range(scopes.count):
        if scopes.items[i].scope == origin:
            tag.scopes = ScopeList(&scopes.items[i], 1)
        else:
            others[tag.excluded.count] = scopes.items[i]
            tag.excluded.count += 1
    tags.resize(dag.arena, max(tags.size, 1U))
    tags.push(dag.arena, tag)
    access.imm = access_fields(tags.size - 1, 0)
