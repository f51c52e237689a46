"""Live-range splitting: rearranges a register file that is too fragmented for a result."""
from libc.stdint cimport uint8_t
from libc.string cimport memset

from gcnback._core.isa.inst cimport VCC
from gcnback._core.isa.opcode cimport Opcode
from gcnback._core.mir.ir cimport OperandKind
from gcnback._core.mir.liveness cimport alignment
from gcnback._core.regalloc.edit cimport add_before

# When a tenant needs its registers.
cdef enum:
    BEFORE = 1
    AFTER = 2
    THROUGHOUT = 3

cdef enum:
    NOWHERE = 0xFFFF
    WIDEST = 32

cdef struct Tenant:
    Value* value
    uint16_t old
    uint16_t new
    uint8_t when
    uint8_t step  # its alignment

cdef struct Layout:
    Tenant tenants[2 * FILE_SIZE + 1]  # the result is the last
    uint32_t count
    uint32_t ceiling
    uint8_t claimed[FILE_SIZE]  # when each register is, by the tenants settled so far
    uint8_t wanted[FILE_SIZE]  # likewise by all, where they were


cdef int make_room(
    Files* files, Instr* instr, Value* value, bint reuses_dying, Vec[Move]* moves
) except -1 nogil:
    cdef Layout layout
    cdef uint32_t i
    layout.count = 0
    layout.ceiling = files.banks[value.bank].ceiling
    memset(layout.wanted, 0, FILE_SIZE)
    for live in files.live:
        if live.bank == value.bank:
            add_tenant(files, &layout, live, files.homes[live.id].reg, THROUGHOUT)
    for i in range(instr.use_count if reuses_dying else 0):
        use = &instr.uses[i]
        if use.kind == OperandKind.VALUE and use.is_last and use.value.bank == value.bank:
            add_tenant(files, &layout, use.value, files.homes[use.value.id].reg, BEFORE)
    add_tenant(files, &layout, value, NOWHERE, AFTER if reuses_dying else THROUGHOUT)
    cdef bint has_room = displace(&layout) or compact(&layout)
    assert has_room, "demand is above the register limit"
    for i in range(layout.count - 1):
        tenant = &layout.tenants[i]
        if tenant.new != tenant.old:
            move_tenant(files, tenant, moves)
    return layout.tenants[layout.count - 1].new


cdef int add_tenant(
    Files* files, Layout* layout, Value* value, uint32_t old, uint8_t when
) except -1 nogil:
    cdef uint32_t reg
    if value.bank == Bank.SGPR and old == VCC:
        return 0
    assert layout.count <= 2 * FILE_SIZE, "demand is above the register limit"
    layout.tenants[layout.count] = Tenant(
        value, old, NOWHERE, when, alignment(files.function.target, value.bank, value.size)
    )
    layout.count += 1
    if old != NOWHERE:
        for reg in range(old, old + value.size):
            layout.wanted[reg] |= when
    return 0


cdef void move_tenant(Files* files, Tenant* tenant, Vec[Move]* moves) noexcept nogil:
    value = tenant.value
    moves.push(files.function.arena, Move(value, placed(value, tenant.old), tenant.new))
    if tenant.when == THROUGHOUT:
        release(files, value)
    occupy(files, value, tenant.new)
    if tenant.when != THROUGHOUT:
        release(files, value)


cdef bint displace(Layout* layout) noexcept nogil:
    """Widest first, each stays if it can, or else goes where it disturbs the fewest others."""
    cdef uint64_t sizes = 0
    cdef uint32_t size, i
    memset(layout.claimed, 0, FILE_SIZE)
    for i in range(layout.count):
        sizes |= 1ULL << layout.tenants[i].value.size
    for size in range(WIDEST, 0, -1):
        if not sizes >> size & 1:
            continue
        for i in range(layout.count):
            tenant = &layout.tenants[i]
            if tenant.value.size == size and is_unclaimed(layout, tenant, tenant.old):
                settle(layout, tenant, tenant.old)
        for i in range(layout.count):
            tenant = &layout.tenants[i]
            if tenant.value.size == size and tenant.new == NOWHERE:
                if not settle_anywhere(layout, tenant, True):
                    return False
    return True


cdef bint compact(Layout* layout) noexcept nogil:
    """Packs from register 0. In this order later tenants fill every hole that earlier ones leave."""
    cdef uint32_t step = 4, when, i
    memset(layout.claimed, 0, FILE_SIZE)
    while step:
        for when in range(THROUGHOUT, 0, -1):
            for i in range(layout.count):
                tenant = &layout.tenants[i]
                if tenant.step == step and tenant.when == when:
                    if not settle_anywhere(layout, tenant, False):
                        return False
        step //= 2
    return True


cdef inline bint is_unclaimed(Layout* layout, Tenant* tenant, uint32_t first) noexcept nogil:
    cdef uint32_t reg
    if first + tenant.value.size > layout.ceiling:
        return False
    for reg in range(first, first + tenant.value.size):
        if layout.claimed[reg] & tenant.when:
            return False
    return True


cdef inline void settle(Layout* layout, Tenant* tenant, uint32_t first) noexcept nogil:
    cdef uint32_t reg
    tenant.new = first
    for reg in range(first, first + tenant.value.size):
        layout.claimed[reg] |= tenant.when


cdef bint settle_anywhere(Layout* layout, Tenant* tenant, bint is_polite) noexcept nogil:
    cdef uint32_t best = NOWHERE, least = NOWHERE, first = 0, disturbed, reg
    while first < layout.ceiling and least:
        if is_unclaimed(layout, tenant, first):
            disturbed = 0
            for reg in range(first, first + tenant.value.size if is_polite else first):
                disturbed += layout.wanted[reg] & tenant.when != 0
            if disturbed < least:
                best, least = first, disturbed
        first += tenant.step
    if best != NOWHERE:
        settle(layout, tenant, best)
    return best != NOWHERE


cdef void add_moves(Function* function, Instr* place, Vec[Move]* moves) noexcept nogil:
    cdef uint32_t i
    if moves.size == 0:
        return
    copy = add_before(function, place, Opcode.P_PARALLEL_COPY, moves.size, moves.size)
    for i in range(moves.size):
        copy.defs[i] = placed(moves.items[i].value, moves.items[i].reg)
        copy.uses[i] = moves.items[i].source
    moves.size = 0
