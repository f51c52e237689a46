from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Op, Signature, arg, is_const, signature_of, wants_sgpr
from gcnback._core.mir.immediates cimport set_callee_registers
from gcnback._core.mir.ir cimport (
    Bank, Instr, Operand, OperandKind, fixed, immediate, insert, new_instr, new_value, set_def,
    set_use, whole,
)
from gcnback._core.mir.select.abi.globals cimport emit_address
from gcnback._core.mir.select.abi.inputs cimport architected_id, architected_inputs, unpacked_id
from gcnback._core.mir.select.state cimport (
    as_scalar, as_source, as_vector, choice, emit2, emit3, emit_copy, emit_pseudo, own,
)
from gcnback._core.module.symbols cimport SymbolRef, body_symbol, function_symbol, is_visible
from gcnback._core.support.bits cimport bit_length, count_ones, trailing_zeros
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.calling_convention cimport (
    CALLEE_ADDRESS, DYNAMIC_LDS, STACK_ALIGNMENT, argument_sgprs, frame_register, implicit_register,
    input_sgprs, stack_unit, take_argument_sgpr,
)
from gcnback._core.target.abi.kernel cimport Input, Space
from gcnback._core.target.abi.outside cimport wanted_inputs
from gcnback._core.target.isa.inst cimport VGPR0
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode, mask_opcode

cdef enum:
    ALL_REGISTERS = 256
    UNPACKED_IDS = 1 << Input.WORKITEM_Y | 1 << Input.WORKITEM_Z


cdef Instr* append(Selector* s, uint32_t op, uint32_t def_count, uint32_t use_count) noexcept nogil:
    """Its last definition, if it has any, is SCC."""
    instr = new_instr(s.function, op, def_count, use_count)
    instr.position = s.node.position
    if def_count:
        set_def(instr, def_count - 1, new_value(s.function, Bank.SCC_BIT, 1))
    insert(s.block, s.place, instr)
    return instr


cdef void pin_use(Instr* instr, uint32_t index, Operand use, uint32_t reg) noexcept nogil:
    use.reg = reg
    set_use(instr, index, use)


cdef inline Operand scalar(Selector* s, uint32_t op, Operand a, uint32_t constant) noexcept nogil:
    return emit2(s, op, NULL, a, immediate(constant, 1)).defs[0]


cdef Operand rescaled(Selector* s, uint32_t shift, Operand bytes) noexcept nogil:
    """Between a lane's bytes and what the stack pointer counts."""
    if stack_unit(s.target) == 1:
        return bytes
    return scalar(s, shift, bytes, trailing_zeros(stack_unit(s.target)))


cdef inline uint32_t in_registers(Selector* s, uint32_t inputs) noexcept nogil:
    """Those of the inputs that a call passes in registers of their own."""
    return inputs & ~UNPACKED_IDS & ~architected_inputs(s.target)


cdef uint32_t taken_sgprs(Selector* s, Signature* signature) noexcept nogil:
    """It has a bit for each that holds an argument."""
    cdef uint32_t all = argument_sgprs(s.dag.kernel, s.target, signature.unused_inputs), free = all
    for passing in signature.words:
        for _ in range(passing.bits // 32 if wants_sgpr(s.dag.kernel, &passing) else 0):
            free &= free - 1
    return all & ~free


cdef uint32_t beside(uint32_t inputs, uint32_t sgprs) noexcept nogil:
    """Keeps the inputs that are in none of these SGPRs."""
    cdef uint32_t input
    for input in range(DYNAMIC_LDS + 1 if input_sgprs(inputs) & sgprs else 0):
        if input_sgprs(1U << input) & sgprs:
            inputs &= ~(1U << input)
    return inputs


# The callee's side

cdef Operand arriving(Selector* s, uint32_t reg, uint32_t size) noexcept nogil:
    value = new_value(s.function, Bank.VGPR if reg >= VGPR0 else Bank.SGPR, size)
    emit_pseudo(s, Opcode.P_INPUT, value, 0).mods.imm = reg
    return whole(value)


cdef void select_function_inputs(Selector* s, Vec[Node*] leaves) noexcept nogil:
    cdef uint32_t inputs = in_registers(s, s.dag.kernel.entry.inputs), input
    if inputs != beside(inputs, taken_sgprs(s, &s.dag.signature)):
        unsupported(s.dag.kernel.position, s.dag.arena.format(
            "'@%s' needs an input whose SGPRs its attributes give to an argument", s.dag.name
        ))
    while inputs:
        input = trailing_zeros(inputs)
        inputs &= inputs - 1
        s.implicit[input] = arriving(s, implicit_register(input), 1 + (input < Input.WORKGROUP_X))
    for n in leaves:
        if n.op == Op.PARAMETER or n.op == Op.SCALAR_PARAMETER:
            choice(s, n).result = arriving(s, VGPR0 + n.imm if n.op == Op.PARAMETER else n.imm, 1)
        elif n.op == Op.RETURN_ADDRESS:  # The prologue copies it there.
            choice(s, n).result, choice(s, n).is_selected = arriving(s, CALLEE_ADDRESS, 2), True
    for n in leaves:
        s.node = n
        if n.op == Op.STACK_ARGUMENTS:
            choice(s, n).result = frame_base(s, STACK_ALIGNMENT)
        elif n.op == Op.INPUT:
            choice(s, n).result = implicit_input(s, n.imm)
        elif n.op == Op.FRAME:
            choice(s, n).result = frame_base(s, s.dag.frame[n.imm].alignment)
        elif n.op == Op.ADDRESS and s.dag.module.globals[n.imm].space == Space.LDS:
            choice(s, n).result = s.implicit[DYNAMIC_LDS]
        elif n.op != Op.PARAMETER and n.op != Op.SCALAR_PARAMETER:
            continue
        choice(s, n).is_selected = True


cdef Operand implicit_input(Selector* s, uint32_t input) noexcept nogil:
    if architected_inputs(s.target) >> input & 1:
        return architected_id(s, input)
    if input < Input.WORKITEM_X:
        return s.implicit[input]
    return unpacked_id(s, s.implicit[<int>Input.WORKITEM_X], input - Input.WORKITEM_X)


cdef Operand frame_base(Selector* s, uint32_t alignment) noexcept nogil:
    base = emit_copy(s, new_value(s.function, Bank.SGPR, 1), fixed(frame_register(s.dag.kernel), 1))
    base = rescaled(s, Opcode.S_LSHR_B32, base)
    if alignment <= STACK_ALIGNMENT:
        return base
    return scalar(s, Opcode.S_AND_B32, scalar(s, Opcode.S_ADD_U32, base, alignment - 1), -alignment)


cdef void select_no_caller(Selector* s, Node* n) noexcept nogil:
    emit_copy(s, own(s), immediate(0, 2))


cdef void select_return(Selector* s, Node* n) noexcept nogil:
    cdef uint32_t i
    instr = s.place = append(s, Opcode.P_RETURN, 0, n.arity)
    for i in range(n.arity):
        pin_use(instr, i, as_source(s, arg(n, i)), VGPR0 + i)


# The caller's side

cdef void select_call(Selector* s, Node* n) noexcept nogil:
    cdef uint32_t first = n.op == Op.CALL_INDIRECT, i, input
    signature = signature_of(s.dag.program, n)
    cdef uint32_t sgprs = taken_sgprs(s, signature), scalars = count_ones(sgprs)
    cdef uint32_t count = n.arity - first, results = 0
    cdef uint32_t inputs = s.dag.kernel.calls.callee_inputs & wanted_inputs(signature.unused_inputs)
    if not first:
        inputs = s.dag.program.functions[n.imm].kernel.entry.inputs
    inputs = beside(in_registers(s, inputs), sgprs)
    for use in n.uses:
        results += is_wanted(s, use.user)
    callee = as_scalar(s, arg(n, 0)) if first else emit_address(s, NULL, called_symbol(s, n.imm))
    call = append(s, Opcode.P_CALL, results + 1, 1 + count + count_ones(inputs))
    take_results(s, n, call)
    bound_clobbers(s, n, call)
    s.place = call
    pin_use(call, 0, callee, CALLEE_ADDRESS)
    for i in range(scalars):
        word = arg(n, first + i)
        source = as_source(s, word) if word.op == Op.CONST else as_scalar(s, word)
        pin_use(call, 1 + i, source, take_argument_sgpr(s.dag.kernel, &sgprs))
    for i in range(scalars, count):
        pin_use(call, 1 + i, as_source(s, arg(n, first + i)), VGPR0 + i - scalars)
    for i in range(1 + count, call.use_count):
        input = trailing_zeros(inputs)
        inputs &= inputs - 1
        pin_use(call, i, s.implicit[input], implicit_register(input))


cdef SymbolRef called_symbol(Selector* s, uint32_t function) noexcept nogil:
    """The caller relies on what this code does, and a linker may give its name to a copy."""
    module = s.dag.module
    if module.options.relocatable and is_visible(module.functions[function]):
        return body_symbol(function)
    return function_symbol(function)


cdef void bound_clobbers(Selector* s, const Node* n, Instr* call) noexcept nogil:
    """Functions are compiled bottom-up, and take the lowest registers. So two counts say what a
    call may write, unless it is indirect or recursive, or leaves the module."""
    cdef uint32_t sgprs = ALL_REGISTERS, vgprs = ALL_REGISTERS
    if n.op == Op.CALL and s.dag.program.functions[n.imm].kernel.calls.is_compiled:
        callee = s.dag.program.functions[n.imm].kernel
        sgprs = max(callee.usage.sgprs, callee.calls.callee_sgprs)
        vgprs = max(callee.usage.vgprs, callee.calls.callee_vgprs, 1U)
        set_callee_registers(call, sgprs, vgprs)
    calls = &s.dag.kernel.calls
    calls.callee_sgprs = max(calls.callee_sgprs, sgprs)
    calls.callee_vgprs = max(calls.callee_vgprs, vgprs)


cdef inline bint is_wanted(Selector* s, Node* result) noexcept nogil:
    return choice(s, result).result.kind == OperandKind.VALUE


cdef void take_results(Selector* s, Node* n, Instr* call) noexcept nogil:
    cdef uint32_t taken = 0
    for use in n.uses:
        result = use.user
        if not is_wanted(s, result):
            continue
        set_def(call, taken, choice(s, result).result.value)
        call.defs[taken].reg = VGPR0 + result.imm
        taken += 1


cdef void select_alloca(Selector* s, Node* n) noexcept nogil:
    """The lanes share a stack pointer, so each gets as much as the one that asks for most."""
    cdef Operand size
    cdef bint grows = not is_const(arg(n, 0), 0)
    if arg(n, 0).divergent:
        size = most_among_lanes(s, as_vector(s, arg(n, 0)))
    elif grows:
        size = scalar(s, Opcode.S_ADD_U32, as_scalar(s, arg(n, 0)), STACK_ALIGNMENT - 1)
        size = scalar(s, Opcode.S_AND_B32, size, -<uint32_t>STACK_ALIGNMENT)
    if grows:
        size = rescaled(s, Opcode.S_LSHL_B32, size)
    instr = append(s, Opcode.P_ALLOCA, 2, grows)
    instr.mods.imm = n.imm
    if grows:
        set_use(instr, 0, size)
    if stack_unit(s.target) == 1:
        set_def(instr, 0, own(s))
    else:
        set_def(instr, 0, new_value(s.function, Bank.SGPR, 1))
        emit_copy(s, own(s), rescaled(s, Opcode.S_LSHR_B32, instr.defs[0]))


cdef void select_restore(Selector* s, Node* n) noexcept nogil:
    """A lane that waits elsewhere may still need what lies above, unless the top was saved in this
    block. A caller's lanes cannot. The lanes that are here keep what any of them needs."""
    saved = arg(n, 0)
    if n.block.resume != NULL and (saved.op != Op.DYNAMIC_ALLOCA or saved.block != n.block):
        unsupported(n.position, "llvm.stackrestore is not supported where lanes may have diverged")
    top = most_among_lanes(s, as_vector(s, saved)) if saved.divergent else as_scalar(s, saved)
    top = rescaled(s, Opcode.S_LSHL_B32, top)
    set_use(append(s, Opcode.P_SET_STACK, 0, 1), 0, top)


cdef Operand most_among_lanes(Selector* s, Operand sizes) noexcept nogil:
    """Rounded up to the stack's alignment. It is a binary search, by asking all lanes at once."""
    cdef uint32_t bit = 1U << bit_length(s.target.scratch_limit - 1) - 1
    cdef uint32_t is_nonzero = mask_opcode(s.target, Opcode.S_CMP_LG_U32), flag = 0
    if not has_opcode(s.target, is_nonzero):
        is_nonzero, flag = Opcode.S_OR_B64, 1
    exceeded = emit_copy(s, new_value(s.function, Bank.SGPR, 1), immediate(0, 1))
    while bit >= STACK_ALIGNMENT:
        guess = scalar(s, Opcode.S_OR_B32, exceeded, bit)
        lanes = emit2(s, Opcode.V_CMP_LT_U32, NULL, guess, sizes).defs[0]
        some = emit2(s, is_nonzero, NULL, lanes, immediate(0, lanes.size)).defs[flag]
        exceeded = emit3(s, Opcode.S_CSELECT_B32, NULL, guess, exceeded, some).defs[0]
        bit >>= 1
    return scalar(s, Opcode.S_ADD_U32, exceeded, STACK_ALIGNMENT)
