from gcnback._core.dag.node cimport arg, is_const
from gcnback._core.isa.inst cimport NULL_REG, Form
from gcnback._core.isa.opcode cimport (
    IN_SCC, IN_VGPR, Opcode, OpInfo, Slot, Trait, format_of, is_valu, op_info, slot_dwords,
)
from gcnback._core.isa.target cimport Feature, has
from gcnback._core.mir.ir cimport (
    WHOLE_WAVE, Bank, OperandKind, immediate, insert, new_instr, new_value, part, set_def, set_use,
    undefined, whole,
)
from gcnback._core.mir.liveness cimport alignment
from gcnback._core.support.bits cimport ones


cdef inline Bank vector_bank(bint whole_wave) noexcept nogil:
    return Bank.WAVE_VGPR if whole_wave else Bank.VGPR


# Emitting

cdef Instr* append(Selector* s, uint32_t op, uint32_t def_count, uint32_t use_count) noexcept nogil:
    instr = new_instr(s.function, op, def_count, use_count)
    instr.position = s.node.position
    insert(s.block, s.place, instr)
    return instr


cdef Instr* emit_pseudo(Selector* s, uint32_t op, Value* value, uint32_t use_count) noexcept nogil:
    instr = append(s, op, value != NULL, use_count)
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
    instr = append(s, op, info.def_count, info.use_count)
    for i in range(info.use_count):
        set_use(instr, i, uses[i])
    if info.def_count:
        set_def(instr, 0, first if first != NULL else value_for(s, &info.defs[0]))
    if info.def_count == 2:
        if info.defs[1].bits == 0 and has(s.target, Feature.WORKGROUP_PROCESSORS):
            instr.defs[1] = fixed(NULL_REG, mask_dwords(s.target))
        else:
            set_def(instr, 1, value_for(s, &info.defs[1]))
    if is_valu(format_of(s.target, op)) and not info.traits & Trait.SHORT_ONLY:
        instr.form = Form.LONG
    if s.whole_wave and info.traits & Trait.READS_EXEC:
        instr.flags = s.whole_wave
    return instr


# Operands

cdef bint is_view(const Selector* s, const Node* n) noexcept nogil:
    if n.op == Op.EXTRACT and n.imm % 32 == 0:
        bank = Bank.VGPR if choice(s, n).on_vector else Bank.SGPR
        return n.imm // 32 % alignment(s.target, bank, dwords_of(s, n)) == 0
    return n.op == Op.ANYEXT


cdef inline bint is_literal(const Node* n) noexcept nogil:
    """Of the constants that are wider than 64 bits, only zero."""
    cdef uint32_t i
    if n.op != Op.CONCAT:
        return n.op == Op.CONST or n.op == Op.UNDEF
    for i in range(n.arity):
        if not is_const(arg(n, i), 0):
            return False
    return True


cdef inline bint may_be_junk(const Selector* s, const Node* n) noexcept nogil:
    """Junk in a mask or a VGPR differs between lanes, which a uniform result must not."""
    if s.node.divergent or n.bits > 64:
        return True
    return n.bits > 1 and not choice(s, s.node).on_vector


cdef Operand literal(const Selector* s, const Node* n) noexcept nogil:
    if n.op == Op.UNDEF and may_be_junk(s, n):
        return undefined(dwords_of(s, n))
    return immediate(ones(s.target.wave_size) if n.bits == 1 and n.imm else n.imm, dwords_of(s, n))


cdef Operand result(Selector* s, Node* n) noexcept nogil:
    cdef Choice* c = choice(s, n)
    cdef Bank bank = Bank.SGPR
    if c.result.kind == OperandKind.ABSENT:
        if gives_scc(s, n):
            bank = Bank.SCC_BIT
        elif c.on_vector and n.bits > 1:
            bank = vector_bank(c.whole_wave)
        size = 1 if bank == Bank.SCC_BIT else dwords_of(s, n)
        c.result = whole(new_value(s.function, bank, size))
        c.result.value.is_mask = n.bits == 1 and bank == Bank.SGPR
        c.result.value.divergent = n.divergent
    return c.result


cdef Operand shared_copy(Selector* s, Instr** latest, Bank bank, Operand source) noexcept nogil:
    """One copy serves a block. It moves up as earlier users are met."""
    copy = latest[0]
    if copy == NULL or copy.block != s.block or copy.defs[0].value.bank != bank:
        value = new_value(s.function, bank, source.size)
        value.divergent = False
        copy = latest[0] = emit_copy(s, value, source).value.definition
    elif copy.index != s.turn:
        if s.place == copy:
            s.place = copy.next
        s.block.instrs.remove(copy)
        insert(s.block, s.place, copy)
    copy.index = s.turn
    return copy.defs[0]


cdef Operand shared_constant(Selector* s, Bank bank, Operand source) noexcept nogil:
    cdef uint64_t key = (source.imm + <uint64_t>bank) * 0x9E3779B97F4A7C15ULL
    cdef Instr** latest = &s.constants[(key >> 48) % CONSTANT_SLOTS]
    if latest[0] != NULL:
        held = &latest[0].uses[0]
        if held.imm != source.imm or held.size != source.size or held.kind != source.kind:
            latest[0] = NULL
    return shared_copy(s, latest, bank, source)


cdef bint misses_inactive_lanes(const Selector* s, const Node* n) noexcept nogil:
    """A uniform value is in a VGPR only for the lanes that computed it, or loaded it."""
    if not s.whole_wave or n.divergent:
        return False
    while is_view(s, n):
        n = arg(n, 0)
    return not choice(s, n).whole_wave


cdef Operand as_vector(Selector* s, Node* n) noexcept nogil:
    cdef uint32_t offset = 0, size = dwords_of(s, n)
    if is_literal(n):
        return shared_constant(s, vector_bank(s.whole_wave), literal(s, n))
    if not choice(s, n).on_vector or misses_inactive_lanes(s, n):
        return shared_copy(s, &choice(s, n).copy, vector_bank(s.whole_wave), as_scalar(s, n))
    while is_view(s, n):
        offset += n.imm // 32
        n = arg(n, 0)
    return part(result(s, n), offset, size)


cdef Operand first_lane_here(Selector* s, Node* n) noexcept nogil:
    """The lanes that use a divergent value as a scalar agree on it; those that made it need not."""
    cdef uint8_t whole_wave = s.whole_wave
    value = new_value(s.function, Bank.SGPR, dwords_of(s, n))
    s.whole_wave = False
    read_first_lane(s, value, as_vector(s, n))
    s.whole_wave = whole_wave
    return whole(value)


cdef Operand as_scalar(Selector* s, Node* n) noexcept nogil:
    cdef uint32_t offset = 0, size = dwords_of(s, n)
    if n.divergent and n.bits > 1:
        return first_lane_here(s, n)
    while not choice(s, n).on_vector and is_view(s, n):
        offset += n.imm // 32
        n = arg(n, 0)
    c = choice(s, n)
    if is_literal(n):
        return part(shared_constant(s, Bank.SGPR, literal(s, n)), offset, size)
    if not gives_scc(s, n) and (n.bits == 1 or not c.on_vector):
        return part(result(s, n), offset, size)
    if c.scalar == NULL:
        c.scalar = new_value(s.function, Bank.SGPR, dwords_of(s, n))
        c.scalar.is_mask = n.bits == 1
    return part(whole(c.scalar), offset, size)


cdef Operand as_scc(Selector* s, Node* n) noexcept nogil:
    if gives_scc(s, n):
        return result(s, n)
    op = for_masks(s, Opcode.S_AND_B32, Opcode.S_AND_B64)
    return emit2(s, op, NULL, as_scalar(s, n), exec_mask(s)).defs[1]


cdef Operand as_source(Selector* s, Node* n) noexcept nogil:
    if is_literal(n):
        return literal(s, n)
    return as_vector(s, n) if choice(s, n).in_vgpr and n.bits > 1 else as_scalar(s, n)


cdef Operand vector_constant(Selector* s, uint64_t imm, uint32_t size) noexcept nogil:
    return shared_constant(s, vector_bank(s.whole_wave), immediate(imm & ones(32 * size), size))


cdef Operand scalar_constant(Selector* s, uint64_t imm, uint32_t size) noexcept nogil:
    return shared_constant(s, Bank.SGPR, immediate(imm & ones(32 * size), size))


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
    op = for_masks(s, Opcode.S_CSELECT_B32, Opcode.S_CSELECT_B64)
    emit3(s, op, value, every, none, result(s, n))
