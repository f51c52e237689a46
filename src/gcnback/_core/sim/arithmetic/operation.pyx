from gcnback._core.sim.arithmetic.semantics cimport (
    Attribute, Kind, Semantics, result_kind, semantics_of, source_kind,
)
from gcnback._core.sim.operands cimport define, read_operand, use
from gcnback._core.sim.report cimport fault, unmodelled
from gcnback._core.sim.state cimport Operand, Operation, Place
from gcnback._core.support.bits cimport ones, sign_bit
from gcnback._core.target.isa.immediates cimport simm16
from gcnback._core.target.isa.inst cimport EXEC, HIGH_RESULT, Form, Inst, is_inline_constant
from gcnback._core.target.isa.opcode cimport (
    Format, Opcode, Slot, Trait, constant_value, format_of, op_info,
)
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    SDWA_WORD_0 = 4
    SDWA_DWORD = 6
    SDWA_SIGN_EXTEND = 1
    SDWA_PRESERVE = 2


cdef void find_operands(
    Machine* machine, Step* step, const Inst* inst, const Semantics* semantics, Operation* operation
) noexcept nogil:
    cdef uint32_t i
    info = op_info(inst.op)
    for i in range(semantics.source_count):
        source, kind = &operation.sources[i], source_kind(semantics, i)
        if i < info.use_count:
            use(machine, step, inst, i, kind, source)
        elif info.traits & Trait.WRITES_EXEC:
            dwords = info.defs[0].bits // 32
            read_operand(machine, step, inst, EXEC, &info.defs[0], dwords, kind, source)
        else:  # the immediate of a SOPK
            source.place, source.kind = Place.CONSTANT, kind
            source.bits, source.field, source.keep = 16, 16, 0xFFFF
            source.constant = simm16(inst)
    define(machine, step, inst, 0, result_kind(semantics), &operation.result)
    if info.def_count == 2:
        define(machine, step, inst, 1, Kind.UNSIGNED, &operation.flag)


cdef void select(Operand* operand, uint32_t bits, bint is_high) noexcept nogil:
    """Narrows an operand to the low or high element of that size."""
    operand.bits = operand.field = bits
    if bits == 16:
        operand.shift = 16 * is_high
    elif is_high:
        operand.index += 1
        operand.constant >>= 32


cdef void select_source(Operand* source, uint32_t bits, bint is_high) noexcept nogil:
    select(source, bits, is_high)
    source.keep = ones(bits)


cdef void select_result(Operand* result, uint32_t bits, bint is_high) noexcept nogil:
    select(result, bits, is_high)
    result.keep = ones(32) ^ ones(bits) << result.shift


cdef void apply_signs(Operand* source, bint takes_abs, bint negates) noexcept nogil:
    if takes_abs:
        source.keep &= ~sign_bit(source.bits)
    if negates:
        source.flip = sign_bit(source.bits)


cdef bint clears_top_half(
    const Machine* machine, const Inst* inst, uint32_t attributes
) noexcept nogil:
    if has(&machine.target, Feature.ALWAYS_ZEROES_HIGH_HALF):
        return True
    if not has(&machine.target, Feature.ZEROES_HIGH_HALF) or attributes & Attribute.KEEPS:
        return False
    return attributes & Attribute.CLEARS or format_of(&machine.target, inst.op) < Format.VOP3


cdef void select_halves(
    const Machine* machine, const Inst* inst, Operation* operation
) noexcept nogil:
    cdef uint32_t narrowed = inst.mods.op_sel_hi if operation.attributes & Attribute.MIXED else 0, i
    if operation.attributes & Attribute.HALVES:
        narrowed, operation.result.bits = 0b100, 16  # s_fmac's accumulator is its result
    for i in range(operation.source_count):
        source = &operation.sources[i]
        if source.bits == 16 or narrowed >> i & 1:
            select_source(source, 16, inst.mods.op_sel >> i & 1)
    if operation.attributes & (Attribute.LOW_HALF | Attribute.HIGH_HALF):
        select_result(&operation.result, 16, operation.attributes & Attribute.HIGH_HALF != 0)
    elif operation.result.bits == 16:
        select_result(&operation.result, 16, inst.mods.op_sel & HIGH_RESULT != 0)
        if operation.result.shift == 0 and clears_top_half(machine, inst, operation.attributes):
            operation.result.keep = 0


cdef void select_field(Operand* operand, uint32_t selector) noexcept nogil:
    if selector < SDWA_WORD_0:
        operand.field, operand.shift = 8, 8 * selector
    elif selector < SDWA_DWORD:
        operand.field, operand.shift = 16, 16 * (selector - SDWA_WORD_0)


cdef void select_sdwa_fields(
    Machine* machine, const Inst* inst, Operation* operation
) noexcept nogil:
    cdef Operand* result = &operation.result
    cdef uint32_t i
    for i in range(min(operation.source_count, 2U)):
        if operation.sources[i].bits == 64:
            fault(machine, "SDWA cannot select from a 64-bit operand")
        select_field(&operation.sources[i], inst.mods.src_sel[i])
        operation.sources[i].extends = inst.mods.sext >> i & 1
    if result.place == Place.VECTOR:
        select_field(result, inst.mods.dst_sel)
        result.keep = 0
        if inst.mods.dst_sel < SDWA_DWORD:
            result.extends = inst.mods.dst_unused == SDWA_SIGN_EXTEND
            if inst.mods.dst_unused == SDWA_PRESERVE:
                result.keep = ones(32) ^ ones(result.field) << result.shift


cdef void split_packed(Machine* machine, const Inst* inst, Operation* halves) noexcept nogil:
    cdef uint32_t bits = halves[0].result.bits // 2, half, i
    cdef uint32_t selects[2]
    selects[0], selects[1] = inst.mods.op_sel, inst.mods.op_sel_hi
    if format_of(&machine.target, inst.op) != Format.VOP3P:
        selects[0], selects[1] = 0, 7
    if inst.op == Opcode.V_PK_MOV_B32:
        selects[1] = inst.mods.op_sel >> 1
    for half in range(2):
        for i in range(halves[half].source_count):
            source = &halves[half].sources[i]
            select_source(source, bits, selects[half] >> i & 1)
            if source.kind >= Kind.FLOAT:
                apply_signs(source, False, (inst.mods.abs if half else inst.mods.neg) >> i & 1)
        select_result(&halves[half].result, bits, half)


cdef void apply_dot_signs(Machine* machine, const Inst* inst, Operation* operation) noexcept nogil:
    cdef uint32_t i
    info = op_info(inst.op)
    cdef bint has_op_sel = format_of(&machine.target, inst.op) == Format.VOP3P
    cdef uint32_t op_sel = inst.mods.op_sel & 3 if operation.result.bits == 16 else inst.mods.op_sel
    if op_sel or has_op_sel and info.uses[0].is_packed and inst.mods.op_sel_hi & 3 != 3:
        unmodelled(machine, "op_sel on a dot product")
    select_halves(machine, inst, operation)
    if info.uses[0].is_float:
        for i in range(2):
            operation.sources[i].flip = (inst.mods.neg >> i & 1) << 15
            operation.sources[i].flip |= <uint32_t>(inst.mods.abs >> i & 1) << 31
    if info.uses[0].is_float or info.uses[2].is_float:
        apply_signs(&operation.sources[2], inst.mods.abs & 4, inst.mods.neg & 4)


cdef void narrow_mixed_constants(const Inst* inst, Operation* operation) noexcept nogil:
    """An inline constant that v_fma_mix reads as an f16 has an f16's bits."""
    cdef const Slot* half_slot = &op_info(Opcode.V_PK_FMA_F16).uses[0]
    cdef uint32_t i
    for i in range(3):
        if is_inline_constant(inst.src[i]) and inst.mods.op_sel_hi >> i & 1:
            operation.sources[i].constant = constant_value(half_slot, inst.src[i])


cdef void add_reverse_move(Step* step) noexcept nogil:
    """Makes a move into a swap."""
    cdef Operation* forward = &step.operations[0]
    cdef Operation* back = &step.operations[1]
    forward.flag.place = Place.OMITTED
    back[0] = forward[0]
    back.sources[0].index, back.sources[0].shift = forward.result.index, forward.result.shift
    back.result.index = forward.sources[0].index
    if back.result.bits == 16:
        select_result(&back.result, 16, forward.sources[0].shift != 0)
    step.operation_count = 2


cdef void add_operations(Machine* machine, Step* step, uint32_t index) noexcept nogil:
    cdef const Inst* inst = &step.insts[index]
    cdef Semantics semantics = semantics_of(inst.op)
    cdef Operation* operation = &step.operations[step.operation_count]
    cdef uint32_t i
    info = op_info(inst.op)
    operation.compute, operation.attributes = semantics.compute, semantics.attributes
    operation.source_count = semantics.source_count
    find_operands(machine, step, inst, &semantics, operation)
    step.operation_count += 1

    if info.defs[0].is_packed:
        step.operation_count += 1
        operation[1] = operation[0]
        if inst.op == Opcode.V_PK_MOV_B32:
            use(machine, step, inst, 1, Kind.UNSIGNED, &operation[1].sources[0])
        split_packed(machine, inst, operation)
        return
    if info.traits & Trait.DOT:
        apply_dot_signs(machine, inst, operation)
        return
    if semantics.attributes & Attribute.MIXED:
        narrow_mixed_constants(inst, operation)
    if inst.form == Form.SDWA:
        select_sdwa_fields(machine, inst, operation)
    else:
        select_halves(machine, inst, operation)
    for i in range(min(semantics.source_count, info.use_count)):
        if info.uses[i].is_float or operation.sources[i].kind == Kind.FLOAT:
            apply_signs(&operation.sources[i], inst.mods.abs >> i & 1, inst.mods.neg >> i & 1)
    if semantics.attributes & Attribute.SWAPS:
        add_reverse_move(step)
