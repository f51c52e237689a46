"""Aggressive coalescing: values that a copy relates are merged unless their intervals interfere.

The classical form (Chaitin, 1981) merges nodes of an interference graph. Here there is no graph,
and no value is renamed. As in regalloc2, live intervals are compared, and merged into bundles.
Each member of a bundle has an offset, so that parts can be coalesced into a tuple:

                                    offset 0    offset 1
    %1:v1 = v_add_nc_u32 ...        %1
    %2:v1 = v_add_nc_u32 ...        %1          %2
    %3:v2 = p_build %1, %2          %3          %3
    global_store_b64 ..., %3

If the bundle gets v[4:5], the additions write v4 and v5, and the p_build vanishes. It does so even
if %1 lives on, because a copy does not interfere with its source: they hold the same bits.

Affinities are tried in the order of their worth: tied operands and split tuples, phis (back edges
first), copies and builds, and last the addends of multiply-adds. To stay linear, two large bundles
are compared by their extents only. A merge cannot make the function uncolourable, as it can in
Chaitin's allocator, since the assigner is free to ignore it.

The backward scan that builds the intervals also gives VCC to as many short-lived masks as it can.
It requires liveness, and changes nothing but the instructions' marks.
"""
from cython cimport unlikely
from libc.string cimport memset

from gcnback._core.mir.convention cimport has_precolours
from gcnback._core.mir.ir cimport Bank, Instr, MBlock, Operand, OperandKind, names
from gcnback._core.mir.liveness cimport (
    alignment, early_results, is_at_entry, is_per_lane, is_phi, is_written_early, last_of_row,
    preds_for, tied_use,
)
from gcnback._core.mir.regalloc.fixed_registers cimport is_precoloured_in
from gcnback._core.target.isa.inst cimport NO_REG, VCC, VGPR0
from gcnback._core.target.isa.opcode cimport (
    Encoding, Format, OpInfo, Opcode, Trait, encoding_of, is_valu, is_vmem, op_info,
)
from gcnback._core.target.processor cimport Feature, has, mask_dwords

cdef enum:
    LONGEST_CLAUSE = 16
    USER_WINDOW = 8  # the last use of a scalar mask is looked for among so many instructions
    MOST_PAIRS = 256  # so many pairs of members are compared for one merge

cdef struct Coalescer:
    Function* function
    Arena* arena
    Coalescing* coalescing
    const OpInfo* infos
    const Encoding* encodings
    LiveInterval* intervals
    # The backward scan fills these, so the last instruction is first.
    Vec[Instr*] phis
    Vec[Instr*] overwrites  # tied instructions, and splits
    Vec[Instr*] copies
    Vec[Instr*] multiply_adds
    uint32_t vcc_taken_from
    Value* vcc_claimant  # a precoloured use waits for this definition


cdef void coalesce_values(Function* function, Coalescing* coalescing) noexcept nogil:
    cdef Coalescer c
    memset(&c, 0, sizeof(Coalescer))
    c.function = function
    c.arena = function.arena
    c.coalescing = coalescing
    c.infos = op_info(Opcode.NO_OPCODE)
    c.encodings = encoding_of(function.target, Opcode.NO_OPCODE)
    c.intervals = coalescing.intervals = function.arena.make[LiveInterval](function.values.size)
    coalescing.defined.reserve(function.arena, function.values.size)
    scan_function(&c)
    form_bundles(&c)


cdef inline LiveInterval* interval_of(Coalescer* c, const Operand* operand) noexcept nogil:
    return &c.intervals[operand.value.id]


# Live intervals

cdef void scan_function(Coalescer* c) noexcept nogil:
    cdef uint32_t i, end, vector_end
    for block in c.function.blocks:
        c.coalescing.points += block.instrs.size + 1
    end = vector_end = c.coalescing.points
    c.coalescing.is_constrained = c.arena.make[uint8_t](end)
    for i in range(c.function.blocks.size, 0, -1):
        block = c.function.blocks[i - 1]
        scan_block(c, block, end, vector_end)
        end -= block.instrs.size + 1
        # Blocks outside the logical CFG need not break the segments of VGPRs.
        if block.logical_preds.size:
            vector_end = end


cdef inline void open_segment(
    Coalescer* c, Value* value, uint32_t start, uint32_t end
) noexcept nogil:
    """The segment reaches back to `start`, unless a definition cuts it short."""
    interval = &c.intervals[value.id]
    cdef LiveSegment* later
    if interval.end == 0:
        interval.value = value
        interval.segment.end = interval.end = end
    elif unlikely(interval.segment.start > end):
        later = c.arena.make[LiveSegment]()
        later[0] = interval.segment
        interval.segment.next = later
        interval.segment.end = end
    interval.segment.start = start


cdef void scan_block(
    Coalescer* c, MBlock* block, uint32_t end, uint32_t vector_end
) noexcept nogil:
    cdef uint32_t start = end - block.instrs.size - 1, point = end
    for value in block.live_out:
        open_segment(c, value, start, vector_end if is_per_lane(value.bank) else end)
    if block.loop_depth:
        c.coalescing.looped_blocks.push(c.arena, start)
    c.vcc_taken_from = end
    c.vcc_claimant = NULL
    instr = block.instrs.last
    while instr != NULL:
        point -= 1
        instr.mark.point = start if unlikely(is_at_entry(instr)) else point
        scan_instr(c, instr, start)
        instr = instr.prev


cdef inline void scan_instr(Coalescer* c, Instr* instr, uint32_t block_start) noexcept nogil:
    cdef uint32_t traits = c.infos[instr.op].traits, early = 0, i
    cdef bint is_constrained = traits & (Trait.TIED | Trait.MATRIX | Trait.EARLY_CLOBBER) != 0
    if unlikely(is_constrained):
        c.coalescing.is_constrained[instr.mark.point] = True
        early = early_results(instr) if is_written_early(instr, traits) else 0
        if tied_use(instr, traits) != NULL:
            c.overwrites.push(c.arena, instr)
        if traits & Trait.MATRIX and instr.block.loop_depth:
            c.coalescing.looped_products.push(c.arena, instr.mark.point)
    for i in range(instr.def_count):
        scan_def(c, instr, &instr.defs[i], i < early)
    if traits & Trait.READS_MEMORY:
        find_lead_in(c, instr)
    if unlikely(is_phi(instr)):
        c.phis.push(c.arena, instr)
    else:
        scan_uses(c, instr, block_start)
        note_affinity(c, instr)


cdef inline void scan_def(
    Coalescer* c, Instr* instr, const Operand* result, bint is_early
) noexcept nogil:
    if unlikely(result.reg == VCC):
        c.coalescing.is_constrained[instr.mark.point] = True
    if result.kind != OperandKind.VALUE or result.value.bank == Bank.SCC_BIT:
        return
    value = result.value
    interval = &c.intervals[value.id]
    if unlikely(result.is_last):
        open_segment(c, value, instr.mark.point, instr.mark.point + 1)
    interval.segment.start = instr.mark.point - is_early
    if unlikely(value.definition != instr):
        return
    c.coalescing.defined.push(c.arena, interval)
    if value.bank == Bank.SGPR and (value.is_mask or value == c.vcc_claimant):
        offer_vcc(c, instr, interval)
    if unlikely(result.reg == VCC):
        c.vcc_taken_from = min(c.vcc_taken_from, instr.mark.point)
    elif unlikely(result.reg != NO_REG):
        interval.preassigned = result.reg % VGPR0 + 1


cdef inline void scan_uses(Coalescer* c, Instr* instr, uint32_t block_start) noexcept nogil:
    cdef const Operand* use = instr.uses
    cdef const Operand* end = use + instr.use_count
    while use != end:
        if use.is_last and use.kind == OperandKind.VALUE and use.value.bank != Bank.SCC_BIT:
            open_segment(c, use.value, block_start, instr.mark.point)
        if unlikely(use.reg == VCC and use.kind == OperandKind.VALUE):
            c.coalescing.is_constrained[instr.mark.point] = True
            c.vcc_claimant = use.value if use.is_last else NULL
            c.vcc_taken_from = min(c.vcc_taken_from, instr.mark.point)
        use += 1


cdef void find_lead_in(Coalescer* c, Instr* load) noexcept nogil:
    cdef uint32_t position = clause_position(c, load), i
    for i in range(load.def_count if position else 0):
        result = &load.defs[i]
        if result.kind == OperandKind.VALUE and result.value.definition == load:
            interval_of(c, result).lead_in = position


cdef uint32_t clause_position(Coalescer* c, Instr* load) noexcept nogil:
    """Counts from 1, among loads that may be replayed together. It is 0 if there is no replay."""
    cdef uint32_t format = c.encodings[load.op].format, position = 1
    if format != Format.SMEM:
        if not (is_vmem(format) and has(c.function.target, Feature.XNACK)):
            return 0
    load = load.prev
    while load != NULL and position < LONGEST_CLAUSE:
        if c.encodings[load.op].format != format:
            break
        position += 1
        load = load.prev
    return position


cdef void offer_vcc(Coalescer* c, Instr* definition, LiveInterval* interval) noexcept nogil:
    """Taking the latest start that still fits gives VCC to as many masks as possible."""
    value = interval.value
    if c.vcc_claimant == value:
        c.vcc_claimant = NULL
    elif c.vcc_claimant != NULL or not gains_from_vcc(c, definition, interval):
        return
    cdef uint32_t block_end = definition.block.instrs.last.mark.point + 1
    if interval.end > c.vcc_taken_from or interval.end >= block_end or is_at_entry(definition):
        return
    if value.size == mask_dwords(c.function.target) and interval.segment.next == NULL:
        interval.preassigned = VCC + 1
        c.vcc_taken_from = interval.segment.start


cdef bint gains_from_vcc(Coalescer* c, Instr* definition, LiveInterval* interval) noexcept nogil:
    cdef uint32_t format = c.encodings[definition.op].format, _
    if is_valu(format):
        return format != Format.VOP3 or interval.end > definition.mark.point + 1
    user = definition
    for _ in range(min(interval.end - definition.mark.point, <uint32_t>USER_WINDOW)):
        if user.next != NULL:
            user = user.next
    return user.mark.point == interval.end and c.encodings[user.op].format == Format.VOP2


cdef inline void note_affinity(Coalescer* c, Instr* instr) noexcept nogil:
    op = <Opcode>instr.op
    if op == Opcode.P_COPY or op == Opcode.P_BUILD:
        c.copies.push(c.arena, instr)
    elif op == Opcode.P_PARALLEL_COPY:
        c.overwrites.push(c.arena, instr)
    elif unlikely(has_precolours(instr)):
        c.coalescing.is_constrained[instr.mark.point] = True
        c.coalescing.precoloured.push(c.arena, instr)
        note_precolours(c, instr)
    elif dying_addend(instr) != NULL:
        c.multiply_adds.push(c.arena, instr)


cdef void note_precolours(Coalescer* c, Instr* instr) noexcept nogil:
    cdef uint32_t i
    for i in range(instr.use_count):
        use = &instr.uses[i]
        if use.kind == OperandKind.VALUE and use.is_last and use.size == use.value.size:
            if is_precoloured_in(use, use.value.bank):
                interval_of(c, use).hint = use.reg % VGPR0 + 1
    c.vcc_taken_from = min(c.vcc_taken_from, instr.mark.point)
    c.vcc_claimant = NULL


# Bundles

cdef void form_bundles(Coalescer* c) noexcept nogil:
    """The affinities that matter most come first."""
    cdef uint32_t i, rank
    for instr in c.overwrites:
        if instr.op == Opcode.P_PARALLEL_COPY:
            for i in range(instr.def_count):
                join(c, instr, i, 0, &instr.uses[i])
        elif last_of_row(instr).is_last:
            join(c, instr, 0, 0, last_of_row(instr))
    for rank in range(3):
        for instr in c.phis:
            join_phi_operands(c, instr, rank)
    for i in range(c.copies.size, 0, -1):
        join_parts(c, c.copies[i - 1])
    # The assigner sees to this affinity by itself, unless the result has a place to be.
    for instr in c.multiply_adds:
        use = dying_addend(instr)
        if interval_of(c, use).bundle == NULL:
            if interval_of(c, &instr.defs[0]).bundle != NULL or use.size > 1:
                join(c, instr, 0, 0, use)


cdef void join_phi_operands(Coalescer* c, Instr* phi, uint32_t rank) noexcept nogil:
    """Those on back edges have rank 0, the rest within loops 1, and all others 2."""
    preds = preds_for(phi.block, phi.defs[0].value.bank)
    cdef uint32_t i
    for i in range(phi.use_count):
        use = &phi.uses[i]
        pred = preds.items[i]
        if rank != (0 if pred.index >= phi.block.index else 1 if pred.loop_depth else 2):
            continue
        if use.kind == OperandKind.VALUE and use.is_last:
            if interval_of(c, use).phi != NULL and is_shared_start(use.value):
                continue
            if interval_of(c, use).phi == NULL and use.size == use.value.size:
                interval_of(c, use).phi = phi.defs[0].value
            join(c, phi, 0, 0, use)


cdef inline bint is_shared_start(const Value* value) noexcept nogil:
    """One value, such as zero, may start all accumulators. It would merge their bundles."""
    return value.size > 2 and value.definition.op in (Opcode.P_COPY, Opcode.P_BUILD)


cdef void join_parts(Coalescer* c, Instr* copy) noexcept nogil:
    """Parts that bring other dwords with them go last: they are the likelier to clash."""
    cdef uint32_t i, at, round
    for round in range(2):
        at = 0
        for i in range(copy.use_count):
            use = &copy.uses[i]
            if use.kind == OperandKind.VALUE and is_in_wider_bundle(c, use) == round:
                join(c, copy, 0, at, use)
            at += use.size


cdef inline bint is_in_wider_bundle(Coalescer* c, const Operand* use) noexcept nogil:
    bundle = interval_of(c, use).bundle
    return (bundle.size if bundle != NULL else use.value.size) > use.size


cdef Bundle* new_bundle(Arena* arena, LiveInterval* interval) noexcept nogil:
    cdef uint32_t size = interval.value.size, i
    cdef Bundle* bundle = <Bundle*>arena.make[char](sizeof(Bundle) + size * sizeof(Extent))
    bundle[0] = Bundle(interval, <Extent*>(bundle + 1), 1, size, False, interval.lead_in != 0)
    for i in range(size):
        bundle.extents[i] = Extent(interval.segment.start, interval.end)
    interval.bundle = bundle
    return bundle


cdef void join(
    Coalescer* c, Instr* instr, uint32_t index, uint32_t at, const Operand* use
) noexcept nogil:
    """Tries to put `use` at dword `at` of one of the instruction's results."""
    result = interval_of(c, &instr.defs[index])
    source = interval_of(c, use)
    if source.value.bank != result.value.bank or source.preassigned or result.preassigned:
        return
    outer = bundle_of(c.arena, result)
    inner = bundle_of(c.arena, source)
    cdef int shift = <int>(result.offset + at) - <int>(source.offset + use.offset)
    if inner.size > outer.size or (
        inner.size == outer.size and inner.member_count > outer.member_count
    ):
        inner, outer = outer, inner
        shift = -shift
    if inner == outer or shift < 0 or shift + inner.size > outer.size:
        return
    if shift & alignment(c.function.target, result.value.bank, inner.size) - 1:
        return
    if instr.op == Opcode.P_PARALLEL_COPY or not interfere(outer, inner, shift, use.is_last):
        merge_bundles(outer, inner, shift)


cdef bint interfere(
    Bundle* outer, Bundle* inner, uint32_t shift, bint is_handed_over
) noexcept nogil:
    """Would two members need one register at once? For large bundles this is a guess."""
    cdef uint32_t i
    for i in range(inner.size):
        ours, theirs = &inner.extents[i], &outer.extents[shift + i]
        if ours.start < theirs.end and theirs.start < ours.end:
            break
    else:
        return False
    if <uint64_t>outer.member_count * inner.member_count > MOST_PAIRS:
        return not is_handed_over
    other = inner.members
    while other != NULL:
        member = outer.members
        while member != NULL:
            if members_interfere(member, other, <int>(other.offset + shift) - <int>member.offset):
                return True
            member = member.next_member
        other = other.next_member
    return False


cdef inline bint members_interfere(
    LiveInterval* member, LiveInterval* other, int distance
) noexcept nogil:
    """The other would be `distance` registers above the member."""
    if member.segment.start >= other.end or other.segment.start >= member.end:
        return False
    if distance >= member.value.size or -distance >= other.value.size:
        return False
    if is_part_of(other.value, member.value, distance):
        return False
    if is_part_of(member.value, other.value, -distance):
        return False
    cdef const LiveSegment* a = &member.segment
    cdef const LiveSegment* b = &other.segment
    while a != NULL and b != NULL and not overlap(a, b):
        if a.end <= b.start:
            a = a.next
        else:
            b = b.next
    return a != NULL and b != NULL


cdef bint is_part_of(const Value* source, const Value* result, int distance) noexcept nogil:
    """Is `result` a copy of `source` wherever they overlap, with `source` that far above it?"""
    copy = result.definition
    cdef int at = 0
    cdef uint32_t i
    if copy.op != Opcode.P_BUILD and copy.op != Opcode.P_COPY:
        return False
    for i in range(copy.use_count):
        use = &copy.uses[i]
        if at < distance + source.size and distance < at + use.size:
            if not names(use, source) or at - use.offset != distance:
                return False
        at += use.size
    return True


cdef inline bint overlap(const LiveSegment* a, const LiveSegment* b) noexcept nogil:
    return a.start < b.end and b.start < a.end


cdef void merge_bundles(Bundle* outer, Bundle* inner, uint32_t shift) noexcept nogil:
    cdef uint32_t i
    for i in range(inner.size):
        extent = &outer.extents[shift + i]
        extent.start = min(extent.start, inner.extents[i].start)
        extent.end = max(extent.end, inner.extents[i].end)
    member = inner.members
    while member != NULL:
        following = member.next_member
        member.bundle = outer
        member.offset += shift
        member.next_member = outer.members
        outer.members = member
        member = following
    outer.member_count += inner.member_count
    outer.has_lead_in |= inner.has_lead_in
