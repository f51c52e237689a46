from gcnback._core.dag.node cimport NodePointer, Op
from gcnback._core.mir.ir cimport (
    READS_CONSTANT, REPEATABLE, Bank, Instr, absent, fixed, immediate, new_value, part, whole,
)
from gcnback._core.mir.liveness cimport alignment
from gcnback._core.mir.select.state cimport (
    choice, emit2, emit3, emit_copy, emit_pair, emit_pseudo, own, vector_constant,
)
from gcnback._core.support.bits cimport align_up, ones
from gcnback._core.support.sort cimport sort
from gcnback._core.target.abi.calling_convention cimport DYNAMIC_LDS, needs_descriptor
from gcnback._core.target.abi.kernel cimport Space, first_preloaded_sgpr, input_register
from gcnback._core.target.accesses cimport scalar_load_opcode
from gcnback._core.target.isa.inst cimport TTMP0
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode

cdef enum:
    ID_BITS = 10
    WORKGROUP_X_TTMP = 9
    WORKGROUP_YZ_TTMP = 7  # Y is its low half.
    WAVE_ID_TTMP = 8
    WAVE_ID_FIELD = 5 << 16 | 25  # To s_bfe_u32, this is five bits from bit 25.
    WIDEST_LOAD = 64
    USER_SGPRS = 16
    SEGMENT_ALIGNMENT = 16  # so reading up to the next multiple stays on the arguments' page
    LATER_IDS = 1 << Input.WORKITEM_Y | 1 << Input.WORKITEM_Z


cdef Operand arriving(Selector* s, Bank bank, uint32_t register, uint32_t size) noexcept nogil:
    value = new_value(s.function, bank, size)
    emit_pseudo(s, Opcode.P_INPUT, value, 0).mods.imm = register
    return whole(value)


cdef Operand preloaded(Selector* s, uint32_t input) noexcept nogil:
    bank = Bank.VGPR if input >= Input.WORKITEM_X else Bank.SGPR
    register = input_register(s.dag.kernel, s.target, <Input>input)
    return arriving(s, bank, register, 2 if input < Input.WORKGROUP_X else 1)


cdef inline Operand trap_register(Selector* s, uint32_t number) noexcept nogil:
    return emit_copy(s, new_value(s.function, Bank.SGPR, 1), fixed(TTMP0 + number, 1))


cdef Operand architected_id(Selector* s, uint32_t input) noexcept nogil:
    if input == Input.WORKGROUP_X:
        return trap_register(s, WORKGROUP_X_TTMP)
    both = trap_register(s, WORKGROUP_YZ_TTMP)
    if input == Input.WORKGROUP_Y:
        return emit2(s, Opcode.S_AND_B32, NULL, both, immediate(0xFFFF, 1)).defs[0]
    return emit2(s, Opcode.S_LSHR_B32, NULL, both, immediate(16, 1)).defs[0]


cdef void select_wave_id(Selector* s, Node* n) noexcept nogil:
    emit2(s, Opcode.S_BFE_U32, own(s), trap_register(s, WAVE_ID_TTMP), immediate(WAVE_ID_FIELD, 1))


cdef Operand unpacked_id(Selector* s, Operand packed, uint32_t axis) noexcept nogil:
    if axis == 0:
        return emit2(
            s, Opcode.V_AND_B32, NULL, vector_constant(s, ones(ID_BITS), 1), packed
        ).defs[0]
    offset, width = vector_constant(s, ID_BITS * axis, 1), vector_constant(s, ID_BITS, 1)
    return emit3(s, Opcode.V_BFE_U32, NULL, packed, offset, width).defs[0]


cdef Operand packed_ids(Selector* s) noexcept nogil:
    """As callees take them, from the three registers in which they arrive."""
    cdef uint32_t axis
    packed = s.implicit[<int>Input.WORKITEM_X]
    for axis in range(1, 3):
        if s.dag.kernel.calls.callee_inputs >> Input.WORKITEM_X >> axis & 1:
            id, shift = s.implicit[<int>Input.WORKITEM_X + axis], immediate(ID_BITS * axis, 1)
            if has_opcode(s.target, Opcode.V_LSHL_OR_B32):
                packed = emit3(s, Opcode.V_LSHL_OR_B32, NULL, id, shift, packed).defs[0]
            else:
                id = emit2(s, Opcode.V_LSHLREV_B32, NULL, shift, id).defs[0]
                packed = emit2(s, Opcode.V_OR_B32, NULL, id, packed).defs[0]
    return packed


# Arguments

cdef bint lies_before(Node* a, Node* b) noexcept nogil:
    return a.imm < b.imm if a.imm != b.imm else a.bits < b.bits


cdef inline uint32_t end_of(const Node* argument) noexcept nogil:
    return argument.imm + argument.bits // 8


cdef uint32_t load_size(Selector* s, Node** first, Node** end) noexcept nogil:
    """The widest load from the first argument that is at least half full."""
    cdef uint32_t start = first[0].imm, used = 0, size = 4, best = 0
    cdef uint32_t readable = align_up(s.dag.kernel.entry.argument_bytes, SEGMENT_ALIGNMENT) - start
    while size <= WIDEST_LOAD:
        before = used
        while first != end and end_of(first[0]) <= start + size:
            used += first[0].bits // 8
            first += 1
        if used > before and (best == 0 or (2 * used >= size and size <= readable)):
            best = size
        size *= 2
    return best


cdef Instr* load_from_segment(
    Selector* s, Operand segment, uint32_t start, uint32_t size
) noexcept nogil:
    far = absent()
    if start >> s.target.scalar_offset_bits - 1:
        far = emit_copy(s, new_value(s.function, Bank.SGPR, 1), immediate(start, 1))
        start = 0
    load = emit2(s, scalar_load_opcode(size), NULL, segment, far)
    load.mods.imm, load.flags = start, READS_CONSTANT | REPEATABLE
    return load


cdef void load_arguments(Selector* s, Operand segment, Node** first, Node** end) noexcept nogil:
    cdef uint32_t start, size, offset, count
    while first != end:
        start, size = first[0].imm, load_size(s, first, end)
        s.node = first[0]
        load = load_from_segment(s, segment, start, size)
        while first != end and end_of(first[0]) <= start + size:
            offset, count = (first[0].imm - start) // 4, first[0].bits // 32
            loaded = part(load.defs[0], offset, count)
            if offset % alignment(s.target, Bank.SGPR, count):
                loaded = emit_copy(s, new_value(s.function, Bank.SGPR, count), loaded)
            choice(s, first[0]).result = loaded
            first += 1


cdef uint32_t preloadable_dwords(Selector* s, Vec[Node*]* arguments) noexcept nogil:
    """Up to the last argument that is used, asks to be preloaded, and fits in the user SGPRs."""
    kernel = s.dag.kernel
    cdef uint32_t room = 4 * (USER_SGPRS - first_preloaded_sgpr(kernel, s.target)), end = 0
    if not has(s.target, Feature.KERNARG_PRELOAD):
        return 0
    for n in arguments[0]:
        if end_of(n) <= min(room, align_up(kernel.entry.inreg_bytes, 4)):
            end = max(end, end_of(n))
    return end // 4


cdef void receive_arguments(Selector* s, Vec[Node*]* arguments) noexcept nogil:
    """Gives the preloaded ones their results, and drops them from the list."""
    cdef Operand pairs[USER_SGPRS]  # by their first dword
    cdef uint32_t dwords = s.dag.kernel.entry.preloaded_dwords, kept = 0, at
    cdef uint32_t first = first_preloaded_sgpr(s.dag.kernel, s.target)
    for at in range(0, dwords, 2):
        pairs[at] = arriving(s, Bank.SGPR, first + at, min(dwords - at, 2U))
    for n in arguments[0]:
        at = n.imm // 4
        if end_of(n) > 4 * dwords or at % 2 + n.bits // 32 > 2:
            arguments.items[kept] = n
            kept += 1
        else:
            choice(s, n).result = part(pairs[at & ~1], at % 2, n.bits // 32)
    arguments.size = kept


# All inputs

cdef void note_inputs(
    Selector* s, Vec[Node*] leaves, Vec[Node*]* inputs, Vec[Node*]* arguments
) noexcept nogil:
    """Finds what the code reads, which decides where everything arrives."""
    kernel = s.dag.kernel
    cdef bint may_go_flat = kernel.calls.makes_calls
    for n in leaves:
        if n.op == Op.INPUT or n.op == Op.ARGUMENT:
            (inputs if n.op == Op.INPUT else arguments).push(s.dag.arena, n)
            kernel.entry.inputs |= 1 << (n.imm if n.op == Op.INPUT else Input.KERNARG_PTR)
            choice(s, n).is_selected = True
        elif n.op == Op.INLINE_ASM or n.op == Op.APERTURE and n.imm == Space.PRIVATE:
            may_go_flat = True
        if n.op == Op.APERTURE and not has(s.target, Feature.APERTURE_REGISTERS) or (
            n.op == Op.TRAP and not has(s.target, Feature.TRAP_FINDS_QUEUE)
        ):
            kernel.entry.inputs |= 1 << Input.QUEUE_PTR
    may_go_flat &= has(s.target, Feature.FLAT_ADDRESSES)
    kernel.entry.inputs |= kernel.calls.callee_inputs & ~(1 << DYNAMIC_LDS)
    if arrive_packed(s):
        kernel.entry.inputs |= 1 << Input.WORKITEM_X
    kernel.entry.needs_flat_scratch = may_go_flat and needs_descriptor(kernel, s.target)
    sort(arguments.begin(), arguments.end(), lies_before)
    kernel.entry.preloaded_dwords = preloadable_dwords(s, arguments)


cdef inline bint arrive_packed(const Selector* s) noexcept nogil:
    return has(s.target, Feature.PACKED_WORKITEM_IDS) and s.dag.kernel.entry.inputs & LATER_IDS != 0


cdef Operand input_value(Selector* s, uint32_t input) noexcept nogil:
    if architected_inputs(s.target) >> input & 1:
        return architected_id(s, input)
    if input >= Input.WORKITEM_X and arrive_packed(s):
        return unpacked_id(s, s.implicit[<int>Input.WORKITEM_X], input - Input.WORKITEM_X)
    return s.implicit[input]


cdef void select_inputs(Selector* s, Vec[Node*] leaves) noexcept nogil:
    cdef Vec[Node*]* found = s.dag.arena.make[Vec[NodePointer]](2)
    cdef Operand* registers = s.implicit
    cdef uint32_t input
    kernel, inputs, arguments = s.dag.kernel, &found[0], &found[1]
    note_inputs(s, leaves, inputs, arguments)
    for input in range(Input.WORKITEM_Y if arrive_packed(s) else Input.INPUT_COUNT):
        if (kernel.entry.inputs & ~architected_inputs(s.target)) >> input & 1:
            registers[input] = preloaded(s, input)
    receive_arguments(s, arguments)
    load_arguments(s, registers[<int>Input.KERNARG_PTR], arguments.begin(), arguments.end())
    for n in inputs[0]:
        s.node = n
        choice(s, n).result = input_value(s, n.imm)
    registers[DYNAMIC_LDS] = immediate(kernel.usage.lds_bytes, 1)
    if not has(s.target, Feature.PACKED_WORKITEM_IDS):
        registers[<int>Input.WORKITEM_X] = packed_ids(s)
    if kernel.calls.callee_inputs >> Input.KERNARG_PTR & 1:
        registers[<int>Input.KERNARG_PTR] = hidden_arguments(s, registers[<int>Input.KERNARG_PTR])


cdef Operand hidden_arguments(Selector* s, Operand segment) noexcept nogil:
    """Callees get their address in place of the segment's."""
    s.dag.kernel.entry.has_hidden_arguments = True
    offset = immediate(align_up(s.dag.kernel.entry.argument_bytes, 8), 1)
    low = emit2(s, Opcode.S_ADD_U32, NULL, part(segment, 0, 1), offset)
    high = emit3(s, Opcode.S_ADDC_U32, NULL, part(segment, 1, 1), immediate(0, 1), low.defs[1])
    return emit_pair(s, new_value(s.function, Bank.SGPR, 2), low.defs[0], high.defs[0])
