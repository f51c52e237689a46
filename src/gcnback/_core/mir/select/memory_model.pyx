"""The GPU's caches are not coherent, and its memory operations finish out of order. So an ordering
of the IR costs instructions, and how many depends on which caches the waves of its scope share.

This follows the code sequences in the chapter "Memory Model" of LLVM's guide to AMD GPUs, as three
rules instead of a table for each processor:

- An atomic access bypasses the caches that are private within its scope.
- A release first writes such caches back, and waits for all earlier accesses.
- An acquire waits for its own access, and then invalidates such caches.

For example, an acquiring load at agent scope on RDNA 2 is

    global_load_dword v0, ... glc dlc ; s_waitcnt vmcnt(0) ; buffer_gl1_inv ; buffer_gl0_inv

Instructions steer the caches in one of three ways: by a bit for each cache to bypass, by two bits
that spell a scope (COHERENCE_BITS), or by a field for it (CACHE_SCOPES). The waits here are for
whole counters, and `insert_waits` drops those that have nothing to wait for.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.immediates cimport barrier_number, barrier_part
from gcnback._core.dag.node cimport (
    NONTEMPORAL, ONLY_LDS, VOLATILE, BarrierPart, Op, Ordering, Scope,
)
from gcnback._core.mir.ir cimport fixed, immediate
from gcnback._core.mir.select.state cimport emit, emit1, emit_pseudo
from gcnback._core.target.abi.kernel cimport Abi, Space
from gcnback._core.target.isa.counters cimport NO_WAIT, wait_immediate
from gcnback._core.target.isa.inst cimport (
    DLC, GLC, NULL_REG, RELEASES, SCOPE_DEVICE, SCOPE_SE, SCOPE_SYSTEM, SLC,
)
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    NONTEMPORAL_HINT = 1  # beside a scope field
    WORKGROUP_BARRIER = -1


cdef inline bint names_scopes(const Selector* s) noexcept nogil:
    return has(s.target, Feature.COHERENCE_BITS) or has(s.target, Feature.CACHE_SCOPES)


cdef inline bint has_l1(const Selector* s) noexcept nogil:
    return has(s.target, Feature.SHADER_ARRAY_CACHE)


cdef inline bint is_local_fence(const Node* n) noexcept nogil:
    return n.op == Op.FENCE and n.access.flags & ONLY_LDS


cdef inline uint32_t scope_of(const Node* n) noexcept nogil:
    """Nothing outside the workgroup can synchronize through its LDS."""
    if is_local_fence(n) or n.op != Op.FENCE and n.access.space == Space.LDS:
        return min(<uint32_t>n.access.scope, <uint32_t>Scope.WORKGROUP)
    return n.access.scope


cdef bint spans_caches(const Selector* s, uint32_t scope) noexcept nogil:
    """Whether the waves of the scope may have different first-level vector caches."""
    if scope == Scope.WORKGROUP:
        return has(s.target, Feature.WORKGROUP_PROCESSORS) and not has(s.target, Feature.CU_MODE)
    return scope >= Scope.AGENT


# Cache controls

cdef uint32_t scope_bits(const Selector* s, uint32_t scope) noexcept nogil:
    cdef bint is_system = scope == Scope.SYSTEM
    if has(s.target, Feature.COHERENCE_BITS):
        return GLC * (is_system or scope == Scope.WORKGROUP) | DLC * (scope >= Scope.AGENT)
    if not has(s.target, Feature.CACHE_SCOPES) or not spans_caches(s, scope):
        return 0
    return SCOPE_SYSTEM if is_system else SCOPE_DEVICE if scope == Scope.AGENT else SCOPE_SE


cdef uint32_t coherent_bits(const Selector* s, uint32_t scope, bint is_load) noexcept nogil:
    """Caches that are bypassed bit by bit are written through, so a store needs none."""
    if names_scopes(s):
        return scope_bits(s, scope)
    if not is_load or not spans_caches(s, scope):
        return 0
    return GLC | DLC * (scope >= Scope.AGENT and has(s.target, Feature.DLC_BYPASSES_L1))


cdef uint32_t streaming_bits(const Selector* s, bint is_load) noexcept nogil:
    if has(s.target, Feature.CACHE_SCOPES):
        return NONTEMPORAL_HINT
    if has(s.target, Feature.COHERENCE_BITS) or has_l1(s) and is_load:
        return SLC
    return GLC | SLC


cdef inline uint32_t no_allocation_bit(const Selector* s) noexcept nogil:
    """Where dlc keeps an access out of the last-level cache."""
    if names_scopes(s) or has(s.target, Feature.DLC_BYPASSES_L1):
        return 0
    return DLC * has_l1(s)


cdef uint32_t cache_controls(const Selector* s, const Node* access) noexcept nogil:
    cdef bint is_load = access.op == Op.LOAD
    cdef uint32_t scope = access.access.scope
    if access.op == Op.ATOMIC or access.op == Op.CMPXCHG:
        if has(s.target, Feature.COHERENCE_BITS):  # its other bit asks for the old value
            return DLC * (scope == Scope.SYSTEM)
        return scope_bits(s, scope)
    if access.access.ordering and access.access.space != Space.PRIVATE:
        return coherent_bits(s, scope, is_load)
    if access.access.flags & VOLATILE:
        return coherent_bits(s, Scope.SYSTEM, is_load) | no_allocation_bit(s)
    if access.access.flags & NONTEMPORAL:
        return streaming_bits(s, is_load) | no_allocation_bit(s)
    return 0


# Waits and cache maintenance

cdef inline void emit_bare(Selector* s, uint32_t op) noexcept nogil:
    emit(s, op, NULL, NULL)


cdef void wait_for(Selector* s, bint vector_memory, bint lds, uint32_t flags) noexcept nogil:
    """`insert_waits` drops the parts that wait for nothing."""
    if has(s.target, Feature.SPLIT_COUNTERS):
        wait_for_each(s, vector_memory, lds)
        return
    counts = wait_immediate(
        s.target, 0 if vector_memory else NO_WAIT, NO_WAIT, 0 if lds else NO_WAIT
    )
    wait = emit(s, Opcode.S_WAITCNT, NULL, NULL)
    wait.mods.imm, wait.mods.flags = counts, flags
    if vector_memory and has(s.target, Feature.STORE_COUNTER):
        emit1(s, Opcode.S_WAITCNT_VSCNT, NULL, fixed(NULL_REG, 1))


cdef void wait_for_each(Selector* s, bint vector_memory, bint lds) noexcept nogil:
    if vector_memory:
        emit_bare(s, Opcode.S_WAIT_BVHCNT)
        emit_bare(s, Opcode.S_WAIT_SAMPLECNT)
        emit_bare(s, Opcode.S_WAIT_STORECNT)
        emit_bare(s, Opcode.S_WAIT_LOADCNT)
    if lds:
        emit_bare(s, Opcode.S_WAIT_DSCNT)


cdef void write_back(Selector* s, uint32_t scope) noexcept nogil:
    """With coherence bits, one agent has several second-level caches."""
    if scope < (Scope.AGENT if has(s.target, Feature.COHERENCE_BITS) else Scope.SYSTEM):
        return
    op = Opcode.GLOBAL_WB if has(s.target, Feature.CACHE_SCOPES) else Opcode.BUFFER_WBL2
    if has_opcode(s.target, op):
        emit(s, op, NULL, NULL).mods.cache = scope_bits(s, scope)


cdef void invalidate(Selector* s, uint32_t scope) noexcept nogil:
    """The outer cache goes first, or the inner one could fill again from it."""
    if names_scopes(s):
        op = Opcode.GLOBAL_INV if has(s.target, Feature.CACHE_SCOPES) else Opcode.BUFFER_INV
        emit(s, op, NULL, NULL).mods.cache = scope_bits(s, scope)
    elif has_l1(s):
        if scope >= Scope.AGENT:
            emit_bare(s, Opcode.BUFFER_GL1_INV)
        emit_bare(s, Opcode.BUFFER_GL0_INV)
    else:
        if scope == Scope.SYSTEM and has_opcode(s.target, Opcode.BUFFER_INVL2):
            emit_bare(s, Opcode.BUFFER_INVL2)
        # Only HSA marks the memory that can be shared as volatile.
        if s.dag.kernel.abi == Abi.HSA and has_opcode(s.target, Opcode.BUFFER_WBINVL1_VOL):
            emit_bare(s, Opcode.BUFFER_WBINVL1_VOL)
        else:
            emit_bare(s, Opcode.BUFFER_WBINVL1)


cdef inline bint is_volatile(const Node* n) noexcept nogil:
    return n.access.flags & VOLATILE and not n.access.ordering and n.access.space != Space.LDS


cdef void keep_from_overtaking(Selector* s, uint32_t controls) noexcept nogil:
    """At system scope it could pass earlier accesses."""
    if has(s.target, Feature.CACHE_SCOPES) and controls & SCOPE_SYSTEM == SCOPE_SYSTEM:
        wait_for(s, True, False, 0)
        emit_bare(s, Opcode.S_WAIT_KMCNT)


cdef void emit_release(Selector* s, const Node* n) noexcept nogil:
    cdef uint32_t ordering = n.access.ordering, scope = scope_of(n)
    if n.op == Op.STORE and is_volatile(n):
        keep_from_overtaking(s, SCOPE_SYSTEM)
    if ordering < Ordering.RELEASE:
        return
    if scope < Scope.WORKGROUP:
        emit_pseudo(s, Opcode.P_BARRIER, NULL, 0)
        return
    if n.op != Op.LOAD:
        write_back(s, scope)
    wait_for(s, not is_local_fence(n) and (scope >= Scope.AGENT or has_l1(s)), True, RELEASES)


cdef void emit_acquire(Selector* s, const Node* n) noexcept nogil:
    cdef uint32_t ordering = n.access.ordering, scope = scope_of(n)
    if is_volatile(n):
        wait_for(s, True, False, 0)
    if ordering in (Ordering.NOT_ATOMIC, Ordering.MONOTONIC, Ordering.RELEASE) or n.op == Op.STORE:
        return
    if scope < Scope.WORKGROUP:
        emit_pseudo(s, Opcode.P_BARRIER, NULL, 0)
    elif is_local_fence(n):
        wait_for(s, False, True, 0)
    elif spans_caches(s, scope):
        wait_for(s, True, True, 0)
        invalidate(s, scope)
    else:  # as for a release: on RDNA even one compute unit may reorder
        wait_for(s, ordering >= Ordering.ACQ_REL and has_l1(s), True, 0)


cdef void select_fence(Selector* s, const Node* n) noexcept nogil:
    emit_release(s, n)
    emit_acquire(s, n)


cdef void select_barrier(Selector* s, const Node* n) noexcept nogil:
    cdef uint32_t part = barrier_part(n)
    cdef int number = barrier_number(n) if part else <int>WORKGROUP_BARRIER
    cdef bint is_one_wave = 0 < s.dag.kernel.attributes.max_workgroup_size <= s.target.wave_size
    if n.op == Op.WAVE_BARRIER or is_one_wave and number == WORKGROUP_BARRIER:
        emit_pseudo(s, Opcode.P_BARRIER, NULL, 0)
    elif not has(s.target, Feature.SPLIT_BARRIER):
        emit_bare(s, Opcode.S_BARRIER)
    else:
        if part != BarrierPart.BARRIER_WAIT:
            emit1(s, Opcode.S_BARRIER_SIGNAL, NULL, immediate(<uint32_t>number, 1))
        if part != BarrierPart.BARRIER_SIGNAL:
            emit(s, Opcode.S_BARRIER_WAIT, NULL, NULL).mods.imm = number & 0xFFFF
