from libcpp.algorithm cimport sort

from gcnback._core.dag.node cimport NodePointer, Op
from gcnback._core.isa.convention cimport DYNAMIC_LDS
from gcnback._core.isa.kernel cimport Input, input_register
from gcnback._core.isa.opcode cimport Opcode
from gcnback._core.isa.target cimport Feature, has
from gcnback._core.mir.ir cimport (
    READS_CONSTANT, Bank, absent, immediate, new_value, part, set_use, whole,
)
from gcnback._core.mir.liveness cimport alignment
from gcnback._core.select.memory cimport scalar_load_opcode
from gcnback._core.select.state cimport (
    choice, emit2, emit3, emit_copy, emit_pseudo, vector_constant,
)
from gcnback._core.support.bits cimport align_up, ones

cdef enum:
    ID_BITS = 10
    WIDEST_LOAD = 64
    SEGMENT_ALIGNMENT = 16  # so reading up to the next multiple stays on the arguments' page
    LATER_IDS = 1 << Input.WORKITEM_Y | 1 << Input.WORKITEM_Z


cdef Operand preloaded(Selector* s, uint32_t input) noexcept nogil:
    bank = Bank.VGPR if input >= Input.WORKITEM_X else Bank.SGPR
    value = new_value(s.function, bank, 2 if input < Input.WORKGROUP_X else 1)
    register = input_register(s.dag.kernel, s.target, <Input>input)
    emit_pseudo(s, Opcode.P_INPUT, value, 0).mods.imm = register
    return whole(value)


cdef Operand unpacked_id(Selector* s, Operand packed, uint32_t axis) noexcept nogil:
    if axis == 0:
        return emit2(
            s, Opcode.V_AND_B32, NULL, vector_constant(s, ones(ID_BITS), 1), packed
        ).defs[0]
    offset, width = vector_constant(s, ID_BITS * axis, 1), vector_constant(s, ID_BITS, 1)
    return emit3(s, Opcode.V_BFE_U32, NULL, packed, offset, width).defs[0]


cdef bint lies_before(Node* a, Node* b) noexcept nogil:
    return a.imm < b.imm if a.imm != b.imm else a.bits < b.bits


cdef inline uint32_t end_of(const Node* argument) noexcept nogil:
    return argument.imm + argument.bits // 8


cdef uint32_t load_size(Selector* s, Node** first, Node** end) noexcept nogil:
    """The widest load from the first argument that is at least half full."""
    cdef uint32_t start = first[0].imm, used = 0, size = 4, best = 0
    cdef uint32_t readable = align_up(s.dag.kernel.argument_bytes, SEGMENT_ALIGNMENT) - start
    while size <= WIDEST_LOAD:
        before = used
        while first != end and end_of(first[0]) <= start + size:
            used += first[0].bits // 8
            first += 1
        if used > before and (best == 0 or (2 * used >= size and size <= readable)):
            best = size
        size *= 2
    return best


cdef void load_arguments(Selector* s, Operand segment, Node** first, Node** end) noexcept nogil:
    cdef uint32_t start, size, offset, count
    while first != end:
        start, size = first[0].imm, load_size(s, first, end)
        s.node = first[0]
        load = emit2(s, scalar_load_opcode(size), NULL, segment, absent())
        load.mods.imm, load.flags = start, READS_CONSTANT
        while first != end and end_of(first[0]) <= start + size:
            offset, count = (first[0].imm - start) // 4, first[0].bits // 32
            loaded = part(load.defs[0], offset, count)
            if offset % alignment(s.target, Bank.SGPR, count):
                loaded = emit_copy(s, new_value(s.function, Bank.SGPR, count), loaded)
            choice(s, first[0]).result = loaded
            first += 1


cdef void select_inputs(Selector* s, Vec[Node*] order) noexcept nogil:
    cdef Vec[Node*]* found = s.dag.arena.make[Vec[NodePointer]](2)
    cdef Operand* registers = s.implicit
    cdef uint32_t input
    kernel, inputs, arguments = s.dag.kernel, &found[0], &found[1]
    for n in order:
        if n.op == Op.INPUT or n.op == Op.ARGUMENT:
            found[n.op == Op.ARGUMENT].push(s.dag.arena, n)
            kernel.inputs |= 1 << (n.imm if n.op == Op.INPUT else Input.KERNARG_PTR)
            choice(s, n).is_selected = True
    kernel.inputs |= kernel.callee_inputs & ~(1 << DYNAMIC_LDS)
    registers[DYNAMIC_LDS] = immediate(kernel.lds_bytes, 1)
    cdef bint is_packed = has(s.target, Feature.PACKED_WORKITEM_IDS) and kernel.inputs & LATER_IDS
    if is_packed:
        kernel.inputs |= 1 << Input.WORKITEM_X
    for input in range(Input.WORKITEM_Y if is_packed else Input.INPUT_COUNT):
        if kernel.inputs >> input & 1:
            registers[input] = preloaded(s, input)
    sort(arguments.begin(), arguments.end(), lies_before)
    load_arguments(s, registers[<int>Input.KERNARG_PTR], arguments.begin(), arguments.end())
    for n in inputs[0]:
        s.node = n
        if is_packed and n.imm >= Input.WORKITEM_X:
            packed = registers[<int>Input.WORKITEM_X]
            choice(s, n).result = unpacked_id(s, packed, n.imm - Input.WORKITEM_X)
        else:
            choice(s, n).result = registers[n.imm]
    if kernel.callee_inputs >> Input.KERNARG_PTR & 1:
        registers[<int>Input.KERNARG_PTR] = hidden_arguments(s, registers[<int>Input.KERNARG_PTR])


cdef Operand hidden_arguments(Selector* s, Operand segment) noexcept nogil:
    """Callees get their address in place of the segment's."""
    s.dag.kernel.has_hidden_arguments = True
    offset = immediate(align_up(s.dag.kernel.argument_bytes, 8), 1)
    low = emit2(s, Opcode.S_ADD_U32, NULL, part(segment, 0, 1), offset)
    high = emit3(s, Opcode.S_ADDC_U32, NULL, part(segment, 1, 1), immediate(0, 1), low.defs[1])
    address = emit_pseudo(s, Opcode.P_BUILD, new_value(s.function, Bank.SGPR, 2), 2)
    set_use(address, 0, low.defs[0])
    set_use(address, 1, high.defs[0])
    return address.defs[0]
