from gcnback._core.dag.node cimport NONTEMPORAL, VOLATILE, Op, Ordering, Scope
from gcnback._core.isa.counters cimport NO_WAIT, wait_immediate
from gcnback._core.isa.inst cimport DLC, GLC, NULL_REG, SLC
from gcnback._core.isa.kernel cimport Space
from gcnback._core.isa.opcode cimport Opcode, has_opcode
from gcnback._core.isa.target cimport Feature, has
from gcnback._core.mir.ir cimport fixed
from gcnback._core.select.state cimport emit, emit1, emit_pseudo


cdef inline bint has_scope_bits(const Selector* s) noexcept nogil:
    """Instructions name a scope, not a cache."""
    return has_opcode(s.target, Opcode.BUFFER_INV)


cdef inline uint32_t scope_bits(uint32_t scope) noexcept nogil:
    return GLC * (scope == Scope.WORKGROUP or scope == Scope.SYSTEM) | DLC * (scope >= Scope.AGENT)


cdef inline uint32_t scope_of(const Node* n) noexcept nogil:
    """Nothing outside the workgroup can synchronize through its LDS."""
    if n.op != Op.FENCE and n.access.space == Space.LDS:
        return min(<uint32_t>n.access.scope, <uint32_t>Scope.WORKGROUP)
    return n.access.scope


cdef bint spans_caches(const Selector* s, uint32_t scope) noexcept nogil:
    """Whether the waves of the scope may have different first-level vector caches."""
    if scope == Scope.WORKGROUP:
        return has(s.target, Feature.WORKGROUP_PROCESSORS) and not has(s.target, Feature.CU_MODE)
    return scope >= Scope.AGENT


cdef uint32_t cache_controls(const Selector* s, const Node* access) noexcept nogil:
    cdef bint is_load = access.op == Op.LOAD, is_scoped = has_scope_bits(s)
    if access.op == Op.ATOMIC or access.op == Op.CMPXCHG:
        return DLC if is_scoped and access.access.scope == Scope.SYSTEM else 0
    if access.access.ordering and access.access.space != Space.PRIVATE:
        if is_scoped:
            return scope_bits(access.access.scope)
        return GLC if is_load and spans_caches(s, access.access.scope) else 0
    if access.access.flags & VOLATILE:
        return GLC | DLC if is_scoped or is_load else DLC
    if access.access.flags & NONTEMPORAL:
        return SLC if is_scoped else SLC | DLC | (0 if is_load else GLC)
    return 0


cdef void wait_for(Selector* s, bint vector_memory, bint lds) noexcept nogil:
    """`insert_waits` drops the parts that wait for nothing."""
    counts = wait_immediate(
        s.target, 0 if vector_memory else NO_WAIT, NO_WAIT, 0 if lds else NO_WAIT
    )
    emit(s, Opcode.S_WAITCNT, NULL, NULL).mods.imm = counts
    if vector_memory and has(s.target, Feature.STORE_COUNTER):
        emit1(s, Opcode.S_WAITCNT_VSCNT, NULL, fixed(NULL_REG, 1))


cdef void emit_release(Selector* s, const Node* n) noexcept nogil:
    cdef uint32_t ordering = n.access.ordering, scope = scope_of(n)
    if ordering < Ordering.RELEASE:
        return
    if scope < Scope.WORKGROUP:
        emit_pseudo(s, Opcode.P_BARRIER, NULL, 0)
        return
    if has_scope_bits(s) and scope >= Scope.AGENT and n.op != Op.LOAD:
        emit(s, Opcode.BUFFER_WBL2, NULL, NULL).mods.cache = scope_bits(scope)
    wait_for(s, scope >= Scope.AGENT or has(s.target, Feature.WORKGROUP_PROCESSORS), True)


cdef void invalidate(Selector* s, uint32_t scope) noexcept nogil:
    if has_scope_bits(s):
        emit(s, Opcode.BUFFER_INV, NULL, NULL).mods.cache = scope_bits(scope)
        return
    if scope >= Scope.AGENT:
        emit(s, Opcode.BUFFER_GL1_INV, NULL, NULL)
    emit(s, Opcode.BUFFER_GL0_INV, NULL, NULL)


cdef void emit_acquire(Selector* s, const Node* n) noexcept nogil:
    cdef uint32_t ordering = n.access.ordering, scope = scope_of(n)
    if n.access.flags & VOLATILE and not ordering and n.access.space != Space.LDS:
        wait_for(s, True, False)
    if ordering in (Ordering.NOT_ATOMIC, Ordering.MONOTONIC, Ordering.RELEASE) or n.op == Op.STORE:
        return
    if scope < Scope.WORKGROUP:
        emit_pseudo(s, Opcode.P_BARRIER, NULL, 0)
        return
    if ordering >= Ordering.ACQ_REL and has(s.target, Feature.WORKGROUP_PROCESSORS):
        wait_for(s, True, True)  # as for a release: even one compute unit may reorder
    else:
        wait_for(s, spans_caches(s, scope), True)
    if spans_caches(s, scope):
        invalidate(s, scope)
