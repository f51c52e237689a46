from gcnback._core.dag.immediates cimport bit_offset
from gcnback._core.dag.node cimport arg
from gcnback._core.mir.ir cimport (
    WHOLE_WAVE, Bank, immediate, insert, new_instr, new_value, part, set_def, set_use, undefined,
    whole,
)
from gcnback._core.support.bits cimport ones
from gcnback._core.target.isa.inst cimport NULL_REG, VCC, Form
from gcnback._core.target.isa.opcode cimport (
    IN_SCC, IN_VGPR, OpInfo, Opcode, Slot, Trait, format_of, has_opcode, is_valu, mask_opcode,
    op_info, slot_dwords,
)
from gcnback._core.target.processor cimport Feature, has


cdef enum:
    LOGIC_DEPTH = 3  # `is_all_or_none` looks through so many levels.


cdef inline Bank vector_bank(bint whole_wave) noexcept nogil:
    return Bank.WAVE_VGPR if whole_wave else Bank.VGPR


# Emitting

cdef inline void append(Selector* s, Instr* instr) noexcept nogil:
    instr.position, instr.sequence = s.node.position, s.node.sequence
    insert(s.block, s.place, instr)


cdef Instr* emit_pseudo(Selector* s, uint32_t op, Value* value, uint32_t use_count) noexcept nogil:
    instr = new_instr(s.function, op, value != NULL, use_count)
    append(s, instr)
    if value != NULL:
        set_def(instr, 0, value)
        if value.bank == Bank.WAVE_VGPR:
            instr.flags = s.whole_wave or WHOLE_WAVE
    return instr


cdef Operand emit_copy(Selector* s, Value* value, Operand source) noexcept nogil:
    cdef uint32_t op = Opcode.P_COPY
    if source.kind == OperandKind.IMMEDIATE and source.size == 2 and value.bank == Bank.VGPR:
        op = Opcode.P_V_MOV_B64
    set_use(emit_pseudo(s, op, value, 1), 0, source)
    return whole(value)


cdef Operand emit_pair(Selector* s, Value* value, Operand low, Operand high) noexcept nogil:
    instr = emit_pseudo(s, Opcode.P_BUILD, value, 2)
    set_use(instr, 0, low)
    set_use(instr, 1, high)
    return whole(value)


cdef Value* value_for(Selector* s, const Slot* slot) noexcept nogil:
    cdef Bank bank = Bank.SCC_BIT if slot.places & IN_SCC else Bank.SGPR
    if slot.places & IN_VGPR:
        bank = vector_bank(s.whole_wave)
    value = new_value(s.function, bank, slot_dwords(s.target, slot))
    value.is_mask = slot.bits == 0
    return value


cdef Instr* emit(Selector* s, uint32_t op, Value* first, Operand* uses) noexcept nogil:
    cdef const OpInfo* info = op_info(op)
    cdef uint32_t i
    instr = new_instr(s.function, op, info.def_count, info.use_count)
    for i in range(info.use_count):
        set_use(instr, i, uses[i])
    return complete(s, instr, info, first)


cdef Instr* emit_on_nodes(
    Selector* s, uint32_t op, Node* a, Node* b, Node* c, Node* d
) noexcept nogil:
    cdef const OpInfo* info = op_info(op)
    cdef Node* nodes[4]
    cdef uint32_t i
    nodes[0], nodes[1], nodes[2], nodes[3] = a, b, c, d
    instr = new_instr(s.function, op, info.def_count, info.use_count)
    for i in range(info.use_count):
        fetch_for(s, nodes[i], &info.uses[i], &instr.uses[i])
        instr.uses[i].value.use_count += 1
    return complete(s, instr, info, own(s))


cdef Instr* complete(Selector* s, Instr* instr, const OpInfo* info, Value* first) noexcept nogil:
    """Of an instruction that has its uses."""
    append(s, instr)
    if info.def_count:
        set_def(instr, 0, first if first != NULL else value_for(s, &info.defs[0]))
    if info.def_count == 2:
        if info.defs[1].bits == 0 and has(s.target, Feature.NULL_REGISTER):
            instr.defs[1] = fixed(NULL_REG, mask_dwords(s.target))
        else:
            set_def(instr, 1, value_for(s, &info.defs[1]))
    if is_valu(format_of(s.target, instr.op)) and not info.traits & Trait.SHORT_ONLY:
        instr.form = Form.LONG
    if s.whole_wave and info.traits & Trait.READS_EXEC:
        instr.flags = s.whole_wave
    return instr


# Operands

cdef inline bint may_stay_undefined(const Selector* s, const Node* n) noexcept nogil:
    """An undefined mask or VGPR may differ between lanes, which a uniform result must not."""
    if s.node.divergent or n.bits > 64:
        return True
    return n.bits > 1 and not choice(s, s.node).on_vector


cdef inline Operand literal(const Selector* s, const Node* n) noexcept nogil:
    if n.op == Op.UNDEF and may_stay_undefined(s, n):
        return undefined(dwords_of(s, n))
    return immediate(ones(s.target.wave_size) if n.bits == 1 and n.imm else n.imm, dwords_of(s, n))


cdef void name_result(Selector* s, Node* n) noexcept nogil:
    cdef Choice* c = choice(s, n)
    cdef Bank bank = vector_bank(c.whole_wave) if c.on_vector else Bank.SGPR
    cdef uint32_t size = dwords_of(s, n)
    cdef bint is_mask = False
    if n.bits == 1:
        is_mask = not gives_scc(s, n)
        bank, size = Bank.SGPR if is_mask else Bank.SCC_BIT, size if is_mask else 1
    value = new_value(s.function, bank, size)
    value.is_mask, value.divergent = is_mask, n.divergent
    c.result = whole(value)


cdef void share_with_node(Selector* s, Instr* shared) noexcept nogil:
    if shared.mark.turn == s.turn:
        return
    if s.place == shared:
        s.place = shared.next
    s.block.instrs.remove(shared)
    insert(s.block, s.place, shared)
    shared.mark.turn = s.turn


cdef Value* shared_copy(
    Selector* s, Instr** latest, Bank bank, const Operand* source
) noexcept nogil:
    """One copy serves a block. It moves up as earlier users are met."""
    copy = latest[0]
    if copy == NULL or copy.block != s.block or copy.defs[0].value.bank != bank:
        value = new_value(s.function, bank, source.size)
        value.divergent = False
        emit_copy(s, value, source[0])
        copy = latest[0] = value.definition
        copy.mark.turn = s.turn
    else:
        share_with_node(s, copy)
    return copy.defs[0].value


cdef Instr** slot_for_constant(Selector* s, Bank bank, const Operand* source) noexcept nogil:
    """The one that has this block's copy of it. Failing that, the longest unused one is cleared."""
    cdef uint64_t key = (source.imm + <uint64_t>bank) * 0x9E3779B97F4A7C15ULL >> 48
    cdef Instr** oldest = NULL
    cdef Instr** slot
    cdef uint32_t way
    for way in range(CONSTANT_WAYS):
        slot = &s.constants[(key + way) % CONSTANT_SLOTS]
        copy = slot[0]
        if copy == NULL or copy.block != s.block:
            oldest = slot
            break
        held = &copy.uses[0]
        if (held.imm == source.imm) & (held.size == source.size) & (held.kind == source.kind):
            if copy.defs[0].value.bank == bank:
                return slot
        if oldest == NULL or copy.mark.turn < oldest[0].mark.turn:
            oldest = slot
    oldest[0] = NULL
    return oldest


cdef Value* shared_constant(Selector* s, Bank bank, const Operand* source) noexcept nogil:
    return shared_copy(s, slot_for_constant(s, bank, source), bank, source)


cdef Value* shared_literal(Selector* s, Bank bank, const Node* n) noexcept nogil:
    source = literal(s, n)
    return shared_constant(s, bank, &source)


cdef inline bint misses_inactive_lanes(const Selector* s, const Node* n) noexcept nogil:
    """A uniform value is in a VGPR only for the lanes that computed it, or loaded it."""
    if not s.whole_wave or n.divergent:
        return False
    while choice(s, n).is_view:
        n = arg(n, 0)
    return not choice(s, n).whole_wave


cdef Value* copy_in_vgprs(Selector* s, Node* n) noexcept nogil:
    if choice(s, n).is_literal:
        return shared_literal(s, vector_bank(s.whole_wave), n)
    source = as_scalar(s, n)
    return shared_copy(s, &choice(s, n).copy, vector_bank(s.whole_wave), &source)


cdef void fetch_vector(Selector* s, Node* n, Operand* out) noexcept nogil:
    cdef uint32_t offset = 0, size = dwords_of(s, n)
    if not choice(s, n).on_vector or choice(s, n).is_literal or misses_inactive_lanes(s, n):
        out[0] = whole(copy_in_vgprs(s, n))
        return
    while choice(s, n).is_view:
        offset += bit_offset(n) // 32
        n = arg(n, 0)
    out[0] = result(s, n)
    out.offset, out.size = out.offset + offset, size


cdef Value* first_lane_here(Selector* s, Node* n) noexcept nogil:
    """The lanes that use a divergent value as a scalar agree on it; those that made it need not."""
    cdef uint8_t whole_wave = s.whole_wave
    value = new_value(s.function, Bank.SGPR, dwords_of(s, n))
    s.whole_wave = False
    read_first_lane(s, value, as_vector(s, n))
    s.whole_wave = whole_wave
    return value


cdef Value* converted(Selector* s, Node* n) noexcept nogil:
    """What `emit_conversion` will define."""
    c = choice(s, n)
    if c.scalar == NULL:
        c.scalar = new_value(s.function, Bank.SGPR, dwords_of(s, n))
        c.scalar.is_mask = n.bits == 1
    return c.scalar


cdef void fetch_scalar(Selector* s, Node* n, Operand* out) noexcept nogil:
    cdef uint32_t offset = 0, size = dwords_of(s, n)
    if n.divergent and n.bits > 1:
        out[0] = whole(first_lane_here(s, n))
        return
    while choice(s, n).is_view and not choice(s, n).on_vector:
        offset += bit_offset(n) // 32
        n = arg(n, 0)
    if choice(s, n).is_literal:
        out[0] = whole(shared_literal(s, Bank.SGPR, n))
    elif n.bits == 1 and gives_scc(s, n) or n.bits != 1 and choice(s, n).on_vector:
        out[0] = whole(converted(s, n))
    else:
        out[0] = result(s, n)
    out.offset, out.size = out.offset + offset, size


cdef bint is_all_or_none(const Selector* s, const Node* mask, uint32_t depth) noexcept nogil:
    """Logic on scalar compares gives the inactive lanes the same bit as the others."""
    if mask.op in (Op.AND, Op.OR, Op.XOR) and depth:
        depth -= 1
        return is_all_or_none(s, arg(mask, 0), depth) and is_all_or_none(s, arg(mask, 1), depth)
    return mask.op == Op.CONST or gives_scc(s, mask)


cdef Operand as_scc(Selector* s, Node* n) noexcept nogil:
    if gives_scc(s, n):
        return result(s, n)
    mask = as_scalar(s, n)
    if is_all_or_none(s, n, LOGIC_DEPTH) and has_opcode(s.target, Opcode.S_CMP_LG_U64):
        op = Opcode.S_CMP_LG_U32 if mask.size == 1 else Opcode.S_CMP_LG_U64
        return emit2(s, op, NULL, mask, immediate(0, mask.size)).defs[0]
    return emit2(s, mask_opcode(s.target, Opcode.S_AND_B32), NULL, mask, exec_mask(s)).defs[1]


cdef inline void fetch_for(Selector* s, Node* n, const Slot* slot, Operand* out) noexcept nogil:
    if slot.places & IN_VGPR:
        fetch_vector(s, n, out)
    elif slot.places & IN_SCC:
        out[0] = as_scc(s, n)
    else:
        fetch_scalar(s, n, out)
        out.reg = VCC if slot.fixed == VCC else out.reg


cdef Operand as_source(Selector* s, Node* n) noexcept nogil:
    cdef Operand use
    if choice(s, n).is_literal:
        use = literal(s, n)
    elif choice(s, n).in_vgpr and n.bits > 1:
        fetch_vector(s, n, &use)
    else:
        fetch_scalar(s, n, &use)
    return use


cdef Operand vector_constant(Selector* s, uint64_t imm, uint32_t size) noexcept nogil:
    source = immediate(imm & ones(32 * size), size)
    return whole(shared_constant(s, vector_bank(s.whole_wave), &source))


cdef Operand scalar_constant(Selector* s, uint64_t imm, uint32_t size) noexcept nogil:
    source = immediate(imm & ones(32 * size), size)
    return whole(shared_constant(s, Bank.SGPR, &source))


cdef void read_first_lane(Selector* s, Value* value, Operand source) noexcept nogil:
    cdef uint32_t i
    if value.size == 1:
        emit1(s, Opcode.V_READFIRSTLANE_B32, value, source)
        return
    build = emit_pseudo(s, Opcode.P_BUILD, value, value.size)
    following, s.place = s.place, build
    for i in range(value.size):
        set_use(build, i, emit1(s, Opcode.V_READFIRSTLANE_B32, NULL, part(source, i, 1)).defs[0])
    s.place = following


cdef void emit_conversion(Selector* s, Node* n) noexcept nogil:
    value = choice(s, n).scalar
    if n.bits > 1:
        read_first_lane(s, value, as_vector(s, n))
        return
    every, none = scalar_constant(s, ~0ULL, value.size), scalar_constant(s, 0, value.size)
    op = mask_opcode(s.target, Opcode.S_CSELECT_B32)
    emit3(s, op, value, every, none, result(s, n))
