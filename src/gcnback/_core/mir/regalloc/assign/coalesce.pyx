from cython cimport unlikely
from libc.string cimport memset

from gcnback._core.mir.convention cimport has_pins
from gcnback._core.mir.ir cimport Bank, Instr, MBlock, Operand, OperandKind, names
from gcnback._core.mir.liveness cimport (
    alignment, early_results, is_at_entry, is_per_lane, is_phi, is_written_early, last_of_row,
    preds_for, tied_use,
)
from gcnback._core.mir.regalloc.fixed_registers cimport is_pinned_to
from gcnback._core.target.isa.inst cimport NO_REG, VCC, VGPR0
from gcnback._core.target.isa.opcode cimport (
    Encoding, Format, OpInfo, Opcode, Trait, encoding_of, is_valu, is_vmem, op_info,
)
from gcnback._core.target.processor cimport Feature, has, mask_dwords

cdef enum:
    LONGEST_CLAUSE = 16
    MOST_PAIRS = 256  # of members that are compared for one join

cdef struct Planner:
    Function* function
    Arena* arena
    Plan* plan
    const OpInfo* infos
    const Encoding* encodings
    Life* lives
    # What the backward scan meets, and so last first:
    Vec[Instr*] phis
    Vec[Instr*] overwrites  # tied instructions, and splits
    Vec[Instr*] copies
    Vec[Instr*] multiply_adds
    uint32_t vcc_taken_from
    Value* vcc_claimant  # a pinned use waits for this definition


cdef void make_plan(Function* function, Plan* plan) noexcept nogil:
    cdef Planner planner
    memset(&planner, 0, sizeof(Planner))
    planner.function = function
    planner.arena = function.arena
    planner.plan = plan
    planner.infos = op_info(Opcode.NO_OPCODE)
    planner.encodings = encoding_of(function.target, Opcode.NO_OPCODE)
    planner.lives = plan.lives = function.arena.make[Life](function.values.size)
    plan.defined.reserve(function.arena, function.values.size)
    scan_function(&planner)
    form_groups(&planner)


cdef inline Life* life_of(Planner* planner, const Operand* operand) noexcept nogil:
    return &planner.lives[operand.value.id]


# Lifetimes

cdef void scan_function(Planner* planner) noexcept nogil:
    cdef uint32_t i, end, vector_end
    for block in planner.function.blocks:
        planner.plan.points += block.instrs.size + 1
    end = vector_end = planner.plan.points
    planner.plan.is_constrained = planner.arena.make[uint8_t](end)
    for i in range(planner.function.blocks.size, 0, -1):
        block = planner.function.blocks[i - 1]
        scan_block(planner, block, end, vector_end)
        end -= block.instrs.size + 1
        # Blocks outside the logical CFG need not break the spans of VGPRs.
        if block.logical_preds.size:
            vector_end = end


cdef inline void open_span(
    Planner* planner, Value* value, uint32_t start, uint32_t end
) noexcept nogil:
    """The span reaches back to `start`, unless a definition cuts it short."""
    life = &planner.lives[value.id]
    cdef Span* later
    if life.end == 0:
        life.value = value
        life.span.end = life.end = end
    elif unlikely(life.span.start > end):
        later = planner.arena.make[Span]()
        later[0] = life.span
        life.span.next = later
        life.span.end = end
    life.span.start = start


cdef void scan_block(
    Planner* planner, MBlock* block, uint32_t end, uint32_t vector_end
) noexcept nogil:
    cdef uint32_t start = end - block.instrs.size - 1, point = end
    for value in block.live_out:
        open_span(planner, value, start, vector_end if is_per_lane(value.bank) else end)
    planner.vcc_taken_from = end
    planner.vcc_claimant = NULL
    instr = block.instrs.last
    while instr != NULL:
        point -= 1
        instr.mark.point = start if unlikely(is_at_entry(instr)) else point
        scan_instr(planner, instr, start)
        instr = instr.prev


cdef inline void scan_instr(Planner* planner, Instr* instr, uint32_t block_start) noexcept nogil:
    cdef uint32_t traits = planner.infos[instr.op].traits, early = 0, i
    cdef bint is_constrained = traits & (Trait.TIED | Trait.MATRIX | Trait.EARLY_CLOBBER) != 0
    if unlikely(is_constrained):
        planner.plan.is_constrained[instr.mark.point] = True
        early = early_results(instr) if is_written_early(instr, traits) else 0
        if tied_use(instr, traits) != NULL:
            planner.overwrites.push(planner.arena, instr)
    for i in range(instr.def_count):
        scan_def(planner, instr, &instr.defs[i], i < early)
    if traits & Trait.READS_MEMORY:
        find_lead_in(planner, instr)
    if unlikely(is_phi(instr)):
        planner.phis.push(planner.arena, instr)
    else:
        scan_uses(planner, instr, block_start)
        note_affinity(planner, instr)


cdef inline void scan_def(
    Planner* planner, Instr* instr, const Operand* result, bint is_early
) noexcept nogil:
    if unlikely(result.reg == VCC):
        planner.plan.is_constrained[instr.mark.point] = True
    if result.kind != OperandKind.VALUE or result.value.bank == Bank.SCC_BIT:
        return
    value = result.value
    life = &planner.lives[value.id]
    if unlikely(result.is_last):
        open_span(planner, value, instr.mark.point, instr.mark.point + 1)
    life.span.start = instr.mark.point - is_early
    if unlikely(value.definition != instr):
        return
    planner.plan.defined.push(planner.arena, life)
    if (value.is_mask != 0) | (value == planner.vcc_claimant) and value.bank == Bank.SGPR:
        offer_vcc(planner, instr, life)
    if unlikely(result.reg == VCC):
        planner.vcc_taken_from = min(planner.vcc_taken_from, instr.mark.point)
    elif unlikely(result.reg != NO_REG):
        life.booked = result.reg % VGPR0 + 1


cdef inline void scan_uses(Planner* planner, Instr* instr, uint32_t block_start) noexcept nogil:
    cdef const Operand* use = instr.uses
    cdef const Operand* end = use + instr.use_count
    while use != end:
        if use.is_last and use.kind == OperandKind.VALUE and use.value.bank != Bank.SCC_BIT:
            open_span(planner, use.value, block_start, instr.mark.point)
        if unlikely(use.reg == VCC and use.kind == OperandKind.VALUE):
            planner.plan.is_constrained[instr.mark.point] = True
            planner.vcc_claimant = use.value if use.is_last else NULL
            planner.vcc_taken_from = min(planner.vcc_taken_from, instr.mark.point)
        use += 1


cdef void find_lead_in(Planner* planner, Instr* load) noexcept nogil:
    cdef uint32_t position = clause_position(planner, load), i
    for i in range(load.def_count if position else 0):
        result = &load.defs[i]
        if result.kind == OperandKind.VALUE and result.value.definition == load:
            life_of(planner, result).lead_in = position


cdef uint32_t clause_position(Planner* planner, Instr* load) noexcept nogil:
    """From 1, among loads that may be replayed together. 0 if it is never replayed."""
    cdef uint32_t format = planner.encodings[load.op].format, position = 1
    if format != Format.SMEM:
        if not (is_vmem(format) and has(planner.function.target, Feature.XNACK)):
            return 0
    load = load.prev
    while load != NULL and position < LONGEST_CLAUSE:
        if planner.encodings[load.op].format != format:
            break
        position += 1
        load = load.prev
    return position


cdef void offer_vcc(Planner* planner, Instr* definition, Life* life) noexcept nogil:
    """Taking the latest start that still fits gives VCC to as many masks as possible."""
    value = life.value
    if planner.vcc_claimant == value:
        planner.vcc_claimant = NULL
    elif planner.vcc_claimant != NULL or not gains_from_vcc(planner, definition, life):
        return
    cdef uint32_t block_end = definition.block.instrs.last.mark.point + 1
    if life.end > planner.vcc_taken_from or life.end >= block_end or is_at_entry(definition):
        return
    if value.size == mask_dwords(planner.function.target) and life.span.next == NULL:
        life.booked = VCC + 1
        planner.vcc_taken_from = life.span.start


cdef bint gains_from_vcc(Planner* planner, Instr* definition, Life* life) noexcept nogil:
    cdef uint32_t format = planner.encodings[definition.op].format, _
    if is_valu(format):
        return format != Format.VOP3 or life.end > definition.mark.point + 1
    user = definition
    for _ in range(min(life.end - definition.mark.point, 8U)):
        if user.next != NULL:
            user = user.next
    return user.mark.point == life.end and planner.encodings[user.op].format == Format.VOP2


cdef inline void note_affinity(Planner* planner, Instr* instr) noexcept nogil:
    op = <Opcode>instr.op
    if op == Opcode.P_COPY or op == Opcode.P_BUILD:
        planner.copies.push(planner.arena, instr)
    elif op == Opcode.P_PARALLEL_COPY:
        planner.overwrites.push(planner.arena, instr)
    elif unlikely(has_pins(instr)):
        planner.plan.is_constrained[instr.mark.point] = True
        planner.plan.pinning.push(planner.arena, instr)
        note_pins(planner, instr)
    elif dying_addend(instr) != NULL:
        planner.multiply_adds.push(planner.arena, instr)


cdef void note_pins(Planner* planner, Instr* instr) noexcept nogil:
    cdef uint32_t i
    for i in range(instr.use_count):
        use = &instr.uses[i]
        if use.kind == OperandKind.VALUE and use.is_last and use.size == use.value.size:
            if is_pinned_to(use, use.value.bank):
                life_of(planner, use).wish = use.reg % VGPR0 + 1
    planner.vcc_taken_from = min(planner.vcc_taken_from, instr.mark.point)
    planner.vcc_claimant = NULL


# Groups

cdef void form_groups(Planner* planner) noexcept nogil:
    """The affinities that matter most come first."""
    cdef uint32_t i, rank
    for instr in planner.overwrites:
        if instr.op == Opcode.P_PARALLEL_COPY:
            for i in range(instr.def_count):
                join(planner, instr, i, 0, &instr.uses[i])
        elif last_of_row(instr).is_last:
            join(planner, instr, 0, 0, last_of_row(instr))
    for rank in range(3):
        for instr in planner.phis:
            join_phi_operands(planner, instr, rank)
    for i in range(planner.copies.size, 0, -1):
        join_parts(planner, planner.copies[i - 1])
    # The assigner sees to this affinity by itself, unless the result has a place to be.
    for instr in planner.multiply_adds:
        use = dying_addend(instr)
        if life_of(planner, use).group == NULL:
            if life_of(planner, &instr.defs[0]).group != NULL or use.size > 1:
                join(planner, instr, 0, 0, use)


cdef void join_phi_operands(Planner* planner, Instr* phi, uint32_t rank) noexcept nogil:
    """Those on back edges have rank 0, the rest within loops 1, and all others 2."""
    preds = preds_for(phi.block, phi.defs[0].value.bank)
    cdef uint32_t i
    for i in range(phi.use_count):
        use = &phi.uses[i]
        pred = preds.items[i]
        if rank != (0 if pred.index >= phi.block.index else 1 if pred.loop_depth else 2):
            continue
        if use.kind == OperandKind.VALUE and use.is_last:
            if life_of(planner, use).phi != NULL and is_shared_start(use.value):
                continue
            if life_of(planner, use).phi == NULL and use.size == use.value.size:
                life_of(planner, use).phi = phi.defs[0].value
            join(planner, phi, 0, 0, use)


cdef inline bint is_shared_start(const Value* value) noexcept nogil:
    """Such as the zeros of all accumulators. It would draw their groups into one."""
    return value.size > 2 and value.definition.op in (Opcode.P_COPY, Opcode.P_BUILD)


cdef void join_parts(Planner* planner, Instr* copy) noexcept nogil:
    """Parts that bring other dwords with them go last: they are the likelier to clash."""
    cdef uint32_t i, at, round
    for round in range(2):
        at = 0
        for i in range(copy.use_count):
            use = &copy.uses[i]
            if use.kind == OperandKind.VALUE and is_in_wider_group(planner, use) == round:
                join(planner, copy, 0, at, use)
            at += use.size


cdef inline bint is_in_wider_group(Planner* planner, const Operand* use) noexcept nogil:
    group = life_of(planner, use).group
    return (group.size if group != NULL else use.value.size) > use.size


cdef Group* new_group(Arena* arena, Life* life) noexcept nogil:
    cdef uint32_t size = life.value.size, i
    cdef Group* group = <Group*>arena.make[char](sizeof(Group) + size * sizeof(Hull))
    group[0] = Group(life, <Hull*>(group + 1), 1, size, False, life.lead_in != 0)
    for i in range(size):
        group.hulls[i] = Hull(life.span.start, life.end)
    life.group = group
    return group


cdef void join(
    Planner* planner, Instr* instr, uint32_t index, uint32_t at, const Operand* use
) noexcept nogil:
    """Tries to put `use` at dword `at` of one of the instruction's results."""
    result = life_of(planner, &instr.defs[index])
    source = life_of(planner, use)
    if source.value.bank != result.value.bank or source.booked or result.booked:
        return
    outer = group_of(planner.arena, result)
    inner = group_of(planner.arena, source)
    cdef int shift = <int>(result.offset + at) - <int>(source.offset + use.offset)
    if inner.size > outer.size or (
        inner.size == outer.size and inner.member_count > outer.member_count
    ):
        inner, outer = outer, inner
        shift = -shift
    if inner == outer or shift < 0 or shift + inner.size > outer.size:
        return
    if shift & alignment(planner.function.target, result.value.bank, inner.size) - 1:
        return
    if instr.op == Opcode.P_PARALLEL_COPY or not clash(outer, inner, shift, use.is_last):
        absorb(outer, inner, shift)


cdef bint clash(Group* outer, Group* inner, uint32_t shift, bint is_handed_over) noexcept nogil:
    """Would two members need one register at once? For large groups this is a guess."""
    cdef uint32_t i
    for i in range(inner.size):
        ours, theirs = &inner.hulls[i], &outer.hulls[shift + i]
        if (ours.start < theirs.end) & (theirs.start < ours.end):
            break
    else:
        return False
    if <uint64_t>outer.member_count * inner.member_count > MOST_PAIRS:
        return not is_handed_over
    guest = inner.members
    while guest != NULL:
        host = outer.members
        while host != NULL:
            if members_clash(host, guest, <int>(guest.offset + shift) - <int>host.offset):
                return True
            host = host.next_member
        guest = guest.next_member
    return False


cdef inline bint members_clash(Life* host, Life* guest, int distance) noexcept nogil:
    """With the guest `distance` registers above the host."""
    if host.span.start >= guest.end or guest.span.start >= host.end:
        return False
    if distance >= host.value.size or -distance >= guest.value.size:
        return False
    if is_part_of(guest.value, host.value, distance):
        return False
    if is_part_of(host.value, guest.value, -distance):
        return False
    cdef const Span* a = &host.span
    cdef const Span* b = &guest.span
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


cdef inline bint overlap(const Span* a, const Span* b) noexcept nogil:
    return a.start < b.end and b.start < a.end


cdef void absorb(Group* outer, Group* inner, uint32_t shift) noexcept nogil:
    cdef uint32_t i
    for i in range(inner.size):
        hull = &outer.hulls[shift + i]
        hull.start = min(hull.start, inner.hulls[i].start)
        hull.end = max(hull.end, inner.hulls[i].end)
    member = inner.members
    while member != NULL:
        following = member.next_member
        member.group = outer
        member.offset += shift
        member.next_member = outer.members
        outer.members = member
        member = following
    outer.member_count += inner.member_count
    outer.has_lead_in |= inner.has_lead_in
