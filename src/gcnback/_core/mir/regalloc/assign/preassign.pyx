"""Priority-based allocation, without eviction: the widest bundles take the lowest registers that
are idle throughout their members' intervals.

A walk in program order would scatter single registers over the file, and leave no row for a tuple
that comes later. So what is hardest to place goes first, as in LLVM's greedy allocator: precoloured
operands, then inputs, then bundles by width. Those of one width go in program order, in which first
fit colours intervals best. A bundle that finds no room gets nothing, and neither does a lone dword.
The assigner fits those into the gaps.

In a tight file few VGPRs are idle for long, and the walk would spend them on short intervals. So
there the long-lived dwords of a matrix loop are preassigned too, longest first. If a bundle finds
no room, and a wave is cheaper than its moves, the ceiling rises as far as counts.pyx allows.
"""
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from gcnback._core.mir.convention cimport RegisterSet
from gcnback._core.mir.immediates cimport arrival_register
from gcnback._core.mir.ir cimport Bank, Value
from gcnback._core.mir.liveness cimport alignment
from gcnback._core.mir.regalloc.assign.coalesce cimport (
    Bundle, Extent, Interference, LiveInterval, LiveSegment, are_idle, bundle_of, placement_step,
    points_in_row, row_at,
)
from gcnback._core.mir.regalloc.assign.register_file cimport FILE_COUNT
from gcnback._core.mir.regalloc.fixed_registers cimport blocked_registers, reserved_registers
from gcnback._core.mir.regalloc.limits cimport ENOUGH_WAVES, MANY_WAVES
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport trailing_zeros
from gcnback._core.support.sort cimport sort
from gcnback._core.target.isa.inst cimport VGPR0
from gcnback._core.target.isa.opcode cimport Opcode

cdef enum:
    WIDTH_CLASSES = 4
    LONG_INTERVAL = 32  # points


cdef inline uint32_t width_class(uint32_t size) noexcept nogil:
    """The classes are single registers, pairs, up to four, and more."""
    return size - 1 if size <= 2 else 2 if size <= 4 else 3


cdef void preassign_bundles(Function* function, Coalescing* coalescing) noexcept nogil:
    cdef Vec[Bundle*] by_width[WIDTH_CLASSES]
    cdef size_t rows = coalescing.points // 64 + 1
    cdef uint32_t i
    memset(by_width, 0, sizeof(by_width))
    for i in range(FILE_COUNT):
        table = &coalescing.tables[i]
        table.busy = function.arena.make[uint64_t](rows * table.width)
    block_precoloured(function, coalescing)
    preassign_inputs(function, coalescing)
    for i in range(coalescing.defined.size, 0, -1):
        interval = coalescing.defined[i - 1]
        if interval.preassigned or not is_hard_to_place(coalescing, interval):
            continue
        bundle = bundle_of(function.arena, interval)
        if not bundle.is_listed:
            bundle.is_listed = True
            by_width[width_class(bundle.size)].push(function.arena, bundle)
    if coalescing.tables[<int>Bank.VGPR].is_tight and coalescing.looped_products.size:
        sort(by_width[0].begin(), by_width[0].end(), lives_longer)
    for i in range(WIDTH_CLASSES, 0, -1):
        for bundle in by_width[i - 1]:
            preassign_bundle(function, coalescing, bundle)


cdef inline bint is_hard_to_place(Coalescing* coalescing, LiveInterval* interval) noexcept nogil:
    bundle = interval.bundle
    if interval.value.size > 1 or bundle != NULL and (bundle.size > 1 or bundle.member_count > 1):
        return True
    if interval.value.bank != Bank.VGPR or not coalescing.tables[<int>Bank.VGPR].is_tight:
        return False
    if interval.end - interval.segment.start < LONG_INTERVAL:
        return False
    return spans(&coalescing.looped_products, Extent(interval.segment.start, interval.end))


cdef bint lives_longer(const Bundle* a, const Bundle* b) noexcept nogil:
    cdef uint32_t ours = a.extents[0].end - a.extents[0].start
    cdef uint32_t theirs = b.extents[0].end - b.extents[0].start
    return ours > theirs if ours != theirs else a.members.value.id < b.members.value.id


cdef void block_precoloured(Function* function, Coalescing* coalescing) noexcept nogil:
    """Values that outlive a call then go where it leaves them alone, from the start."""
    cdef RegisterSet blocked
    cdef uint32_t bank
    blocked = reserved_registers(function, Bank.SGPR)
    if blocked.words[0]:
        block_registers(&coalescing.tables[<int>Bank.SGPR], &blocked, 0, coalescing.points)
    for instr in coalescing.precoloured:
        for bank in range(2):
            blocked = blocked_registers(function, instr, bank)
            block_registers(
                &coalescing.tables[bank], &blocked, instr.mark.point, instr.mark.point + 1
            )


cdef void block_registers(
    Interference* table, const RegisterSet* registers, uint32_t start, uint32_t end
) noexcept nogil:
    cdef uint32_t word, reg
    cdef uint64_t bits
    for word in range(4):
        bits = registers.words[word]
        while bits:
            reg, bits = 64 * word + trailing_zeros(bits), bits & bits - 1
            if reg >= table.ceiling:
                return
            mark_busy(table, reg, reg + 1, start, end)


cdef void preassign_inputs(Function* function, Coalescing* coalescing) noexcept nogil:
    """Each input gets its register. Then its bundle is placed around it, if there is room."""
    cdef uint32_t round, reg
    for round in range(2):
        instr = function.blocks[0].instrs.first
        while instr.op == Opcode.P_INPUT:
            interval = &coalescing.intervals[instr.defs[0].value.id]
            table = &coalescing.tables[interval.value.bank]
            reg = arrival_register(instr) % VGPR0
            bundle = interval.bundle
            if round == 0:
                preassign(table, interval, reg, 0)
            elif bundle != NULL and not bundle.is_listed and reg >= interval.offset:
                bundle.is_listed = try_base(function, table, bundle, reg - interval.offset)
            instr = instr.next


cdef bint try_base(
    Function* function, Interference* table, Bundle* bundle, uint32_t base
) noexcept nogil:
    if base & alignment(function.target, bundle.members.value.bank, bundle.size) - 1:
        return False
    if base + bundle.size > table.ceiling or not bundle_fits(table, bundle, base, False):
        return False
    preassign_members(table, bundle, base, False)
    return True


cdef void preassign_bundle(
    Function* function, Coalescing* coalescing, Bundle* bundle
) noexcept nogil:
    bank = bundle.members.value.bank
    table = &coalescing.tables[bank]
    cdef uint32_t step = placement_step(function.target, table, bank, bundle.size)
    cdef int base = -1
    if bundle.has_lead_in:
        base = find_base(table, bundle, step, table.soft_limit, True)
    # In a tight file, holding VGPRs early could push other values above the ceiling.
    cdef bint holds_early = base >= 0 and (bank == Bank.SGPR or not table.is_tight)
    if base < 0:
        base = find_base(table, bundle, step, table.ceiling, False)
    if base < 0 and raise_ceiling(coalescing, bundle.members.value, bundle.extents[0]):
        base = find_base(table, bundle, step, table.ceiling, False)
    if base >= 0:
        preassign_members(table, bundle, base, holds_early)


cdef bint raise_ceiling(Coalescing* coalescing, const Value* value, Extent extent) noexcept nogil:
    """The more often the moves would run, the fewer waves it takes to spare one."""
    table = &coalescing.tables[value.bank]
    if table.width == table.ceiling:
        return False
    cdef bint is_looped = value.definition.block.loop_depth != 0
    is_looped |= spans(&coalescing.looped_blocks, extent)
    cdef uint32_t needed = ENOUGH_WAVES if is_looped else MANY_WAVES
    if table.waves > needed or spans(&coalescing.looped_products, extent):
        table.ceiling = table.width
    return table.ceiling == table.width


cdef bint spans(const Vec[uint32_t]* points, Extent extent) noexcept nogil:
    """Is one of the points within it? They stand last first."""
    cdef uint32_t low = 0, high = points.size, middle
    while low < high:
        middle = (low + high) // 2
        if points.items[middle] > extent.end:
            low = middle + 1
        else:
            high = middle
    return low < points.size and points.items[low] >= extent.start


cdef int find_base(
    Interference* table, Bundle* bundle, uint32_t step, uint32_t ceiling, bint is_early
) noexcept nogil:
    # Most bases fail at the first point of the first dword.
    cdef uint32_t base = 0, point = bundle.extents[0].start
    cdef const uint64_t* row = row_at(table, point)
    while base + bundle.size <= ceiling:
        if not row[base] & (1ULL << (point & 63)) and bundle_fits(table, bundle, base, is_early):
            return base
        base += step
    return -1


cdef bint bundle_fits(
    Interference* table, Bundle* bundle, uint32_t base, bint is_early
) noexcept nogil:
    cdef const LiveSegment* segment
    cdef uint32_t start, lead_in
    member = bundle.members
    while member != NULL:
        segment = &member.segment if not member.preassigned else NULL
        lead_in = member.lead_in if is_early else 0
        while segment != NULL:
            start = segment.start - min(lead_in, segment.start)
            if not are_idle(table, base + member.offset, member.value.size, start, segment.end):
                return False
            segment = segment.next
            lead_in = 0
        member = member.next_member
    return True


cdef void preassign_members(
    Interference* table, Bundle* bundle, uint32_t base, bint is_early
) noexcept nogil:
    member = bundle.members
    while member != NULL:
        if not member.preassigned:
            preassign(table, member, base + member.offset, member.lead_in if is_early else 0)
        member = member.next_member


cdef void preassign(
    Interference* table, LiveInterval* interval, uint32_t first, uint32_t lead_in
) noexcept nogil:
    cdef const LiveSegment* segment = &interval.segment
    cdef uint32_t last = min(first + interval.value.size, table.ceiling)
    interval.preassigned = first + 1
    while segment != NULL:
        mark_busy(table, first, last, segment.start - min(lead_in, segment.start), segment.end)
        segment = segment.next
        lead_in = 0


cdef inline void mark_busy(
    Interference* table, uint32_t first_reg, uint32_t end_reg, uint32_t start, uint32_t end
) noexcept nogil:
    cdef uint32_t reg
    table.top = max(table.top, end_reg)
    while start < end:
        row, points = row_at(table, start), points_in_row(start, end)
        for reg in range(first_reg, end_reg):
            row[reg] |= points
        start = (start | 63) + 1
