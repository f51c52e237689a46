"""Gives a statement its operands. Its text is read only once they have registers."""
from libc.stdint cimport uint8_t, uint32_t

from gcnback._core.dag.node cimport arg
from gcnback._core.mir.ir cimport (
    Bank, Instr, Operand, OperandKind, immediate, insert, new_instr, new_value, part, set_def,
    set_use, whole,
)
from gcnback._core.mir.liveness cimport alignment
from gcnback._core.mir.select.state cimport (
    as_scalar, as_vector, emit1, emit_copy, emit_pseudo, result,
)
from gcnback._core.module.module cimport AsmOperand, Assembly
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.calling_convention cimport first_argument_sgpr, has_stack
from gcnback._core.target.asm.parse_operands cimport Written, named_register
from gcnback._core.target.isa.inst cimport AGPR0, EXEC, NO_REG, VCC, VGPR0
from gcnback._core.target.isa.opcode cimport Opcode
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    LARGEST_OPERAND = 32  # dwords


cdef inline Bank bank_of(const AsmOperand* operand) noexcept nogil:
    return Bank.SGPR if operand.kind == c"s" else Bank.VGPR


cdef inline uint32_t dwords_in(const AsmOperand* operand) noexcept nogil:
    return (operand.bits + 31) // 32


cdef inline bint is_allocated(uint32_t code) noexcept nogil:
    return code < VCC + 2 or VGPR0 <= code < AGPR0


cdef void spare_descriptor(Selector* s, uint32_t code) noexcept nogil:
    if code < first_argument_sgpr(s.target) and has_stack(s.dag.kernel):
        unsupported(s.node.position, s.dag.arena.format(
            "an operand of inline assembly is s%u, which on %s holds the stack's descriptor",
            code, s.target.name,
        ))


cdef inline bint starts_tuple(Selector* s, uint32_t code, uint32_t dwords) noexcept nogil:
    """As in LLVM, a wide operand may name only its first register."""
    return code + dwords <= (AGPR0 if VGPR0 <= code < AGPR0 else s.target.sgpr_limit)


cdef int fixed_register(Selector* s, const AsmOperand* operand) noexcept nogil:
    """The register that the allocator must give the operand, or NO_REG."""
    cdef Written named
    cdef uint32_t position = s.node.position
    if operand.kind == c"a" and not has(s.target, Feature.ACCUMULATION_REGISTERS):
        invalid(position, s.dag.arena.format("%s has no AGPRs", s.target.name))
    if operand.kind != c"i" and not 0 < dwords_in(operand) <= LARGEST_OPERAND:
        unsupported(position, s.dag.arena.format("an assembly operand of %u bits", operand.bits))
    if operand.place == NULL:
        return NO_REG
    cdef bint is_named = named_register(s.target, operand.place, &named)
    if is_named and named.dwords == 1 and starts_tuple(s, named.code, dwords_in(operand)):
        named.dwords = dwords_in(operand)
    if not is_named or named.dwords != dwords_in(operand):
        invalid(position, s.dag.arena.format(
            "'%s' is not a register of %u bits on %s", operand.place, operand.bits, s.target.name
        ))
    if named.code & ~1 == EXEC:
        unsupported(position, "exec as an operand of inline assembly")
    if named.code % alignment(s.target, bank_of(operand), named.dwords):
        invalid(position, s.dag.arena.format("the registers '%s' are not aligned", operand.place))
    spare_descriptor(s, named.code)
    return named.code if is_allocated(named.code) else <uint32_t>NO_REG


cdef Operand first_lane(Selector* s, Operand source) noexcept nogil:
    cdef Operand dwords[LARGEST_OPERAND]
    cdef uint32_t i
    for i in range(source.size):
        dwords[i] = emit1(s, Opcode.V_READFIRSTLANE_B32, NULL, part(source, i, 1)).defs[0]
    value = new_value(s.function, Bank.SGPR, source.size)
    build = emit_pseudo(s, Opcode.P_BUILD, value, source.size)
    for i in range(source.size):
        set_use(build, i, dwords[i])
    return whole(value)


cdef void take_input(
    Selector* s, Node* source, const AsmOperand* input, Operand* out
) noexcept nogil:
    cdef uint32_t reg = fixed_register(s, input)
    if input.kind == c"i":
        out[0] = immediate(source.imm, 2)
        return
    if input.kind != c"s":
        out[0] = as_vector(s, source)
    elif source.divergent:
        out[0] = first_lane(s, as_vector(s, source))
    else:
        out[0] = as_scalar(s, source)
    if reg != NO_REG:  # a value of its own, since it may be wanted in several places at once
        out[0] = emit_copy(s, new_value(s.function, bank_of(input), out.size), out[0])
        out.reg = reg


cdef void find_clobbers(Selector* s, Assembly* assembly, Vec[uint32_t]* codes) noexcept nogil:
    """Single registers, but for those that are outputs too."""
    cdef uint8_t* is_written = s.dag.arena.make[uint8_t](AGPR0)
    cdef Written named
    cdef uint32_t reg, code, i
    for i in range(assembly.outputs.size):
        reg = fixed_register(s, &assembly.outputs[i])
        for code in range(reg, reg + (dwords_in(&assembly.outputs[i]) if reg != NO_REG else 0)):
            if is_written[code]:
                invalid(s.node.position, "two outputs of inline assembly share a register")
            is_written[code] = True
    for name in assembly.clobbers:
        # As LLVM does, pass over names of other machines, such as `cc` and `dirflag`.
        if named_register(s.target, name, &named) and is_allocated(named.code):
            for code in range(named.code, named.code + named.dwords):
                if not is_written[code]:
                    is_written[code] = True
                    codes.push(s.dag.arena, code)


cdef void define_outputs(Selector* s, Node* n, Assembly* assembly, Instr* instr) noexcept nogil:
    cdef uint32_t i
    for use in n.uses:
        set_def(instr, use.user.imm, result(s, use.user).value)
    for i in range(assembly.outputs.size):
        output = &assembly.outputs[i]
        if instr.defs[i].kind == OperandKind.ABSENT:
            set_def(instr, i, new_value(s.function, bank_of(output), dwords_in(output)))
        instr.defs[i].reg = fixed_register(s, output)


cdef bint touches_agprs(Assembly* assembly) noexcept nogil:
    cdef uint32_t i
    for i in range(assembly.outputs.size + assembly.inputs.size):
        outputs = assembly.outputs.size
        if (assembly.outputs[i] if i < outputs else assembly.inputs[i - outputs]).kind == c"a":
            return True
    for i in range(assembly.clobbers.size):
        if assembly.clobbers[i][0] == c"a":
            return True
    return False


cdef void select_assembly(Selector* s, Node* n) noexcept nogil:
    cdef Assembly* assembly = &s.dag.module.assemblies[n.imm]
    cdef Vec[uint32_t]* clobbers = s.dag.arena.make[Vec[uint32_t]]()
    cdef uint32_t outputs = assembly.outputs.size, i
    cdef Operand input
    find_clobbers(s, assembly, clobbers)
    if has(s.target, Feature.ACCUMULATION_REGISTERS) and touches_agprs(assembly):
        s.dag.kernel.usage.agprs = 1  # This keeps the allocator out. Lowering counts the rest.
    instr = new_instr(s.function, Opcode.P_INLINE_ASM, outputs + clobbers.size + 1, n.arity)
    instr.position, instr.mods.imm = n.position, n.imm
    for i in range(n.arity):
        take_input(s, arg(n, i), &assembly.inputs[i], &input)
        set_use(instr, i, input)
    define_outputs(s, n, assembly, instr)
    for i in range(clobbers.size):
        bank = Bank.VGPR if clobbers.items[i] >= VGPR0 else Bank.SGPR
        set_def(instr, outputs + i, new_value(s.function, bank, 1))
        instr.defs[outputs + i].reg = clobbers.items[i]
    set_def(instr, instr.def_count - 1, new_value(s.function, Bank.SCC_BIT, 1))
    insert(s.block, s.place, instr)
