"""Expands the pseudo-instructions that refer to the module: addresses and inline assembly.

The allocator gives no operand of a statement an AGPR or m0. One in those has an ordinary register
as well, and is copied from it before the statement or to it afterwards. A tied input is copied to
its output's register likewise.
"""
from libc.stdint cimport uint32_t
from libc.stdlib cimport strtoul
from libc.string cimport strcspn, strlen, strncmp

from gcnback._core.code.expand.state cimport add_inst
from gcnback._core.code.operand_view cimport Span, Tables, View, look_at, tables_for
from gcnback._core.mir.immediates cimport address_symbol, assembly_index
from gcnback._core.mir.ir cimport Operand, OperandKind
from gcnback._core.module.module cimport AsmOperand, Assembly
from gcnback._core.module.symbols cimport ABSOLUTE, HIGH_DISTANCE, LOW_DISTANCE
from gcnback._core.support.arena cimport Arena, Text, Vec
from gcnback._core.support.bits cimport align_up, signed_value
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport total_vgprs, vgpr_file_share
from gcnback._core.target.asm.parse_operands cimport Written, named_register
from gcnback._core.target.asm.parser cimport read_assembly
from gcnback._core.target.asm.printer cimport print_register
from gcnback._core.target.isa.inst cimport AGPR0, LITERAL, NO_REG, SCC, VGPR0, Inst
from gcnback._core.target.isa.opcode cimport Opcode
from gcnback._core.target.processor cimport Feature, has

cdef struct Expansion:
    Arena* arena
    Routine* routine
    Assembly* assembly
    const Instr* instr
    Lowering* lowering
    uint32_t* places  # the register that the text sees, for each output and then each input
    uint32_t next_agpr


cdef void lower_address(Lowering* lowering, const Instr* instr) noexcept nogil:
    cdef uint32_t low = instr.defs[0].reg
    if instr.defs[0].size == 1:  # in LDS
        inst = add_inst(lowering, Opcode.S_MOV_B32, low, LITERAL, NO_REG)
        inst.mods.imm, inst.mods.addressing = address_symbol(instr), ABSOLUTE
        return
    add_inst(lowering, Opcode.S_GETPC_B64, low, NO_REG, NO_REG)
    if has(lowering.function.target, Feature.GETPC_ZERO_EXTENDS):
        add_inst(lowering, Opcode.S_SEXT_I32_I16, low + 1, low + 1, NO_REG)
    inst = add_inst(lowering, Opcode.S_ADD_U32, low, low, LITERAL)
    inst.dst[1], inst.mods.imm, inst.mods.addressing = SCC, address_symbol(instr), LOW_DISTANCE
    inst = add_inst(lowering, Opcode.S_ADDC_U32, low + 1, low + 1, LITERAL)
    inst.dst[1], inst.mods.imm, inst.mods.addressing = SCC, address_symbol(instr), HIGH_DISTANCE
    inst.src[2] = SCC


cdef inline uint32_t operand_count(const Expansion* e) noexcept nogil:
    return e.assembly.outputs.size + e.assembly.inputs.size


cdef inline AsmOperand* described(const Expansion* e, uint32_t number) noexcept nogil:
    cdef uint32_t outputs = e.assembly.outputs.size
    if number < outputs:
        return &e.assembly.outputs[number]
    return &e.assembly.inputs[number - outputs]


cdef inline Operand* allocated(const Expansion* e, uint32_t number) noexcept nogil:
    cdef uint32_t outputs = e.assembly.outputs.size
    return &e.instr.defs[number] if number < outputs else &e.instr.uses[number - outputs]


cdef void note_registers(Routine* routine, Span span) noexcept nogil:
    kernel = routine.kernel
    if span.first >= AGPR0:
        kernel.usage.agprs = max(kernel.usage.agprs, span.end - AGPR0)
    elif span.first >= VGPR0:
        kernel.usage.vgprs = max(kernel.usage.vgprs, span.end - VGPR0)
    elif span.end <= routine.target.sgpr_limit:
        kernel.usage.sgprs = max(kernel.usage.sgprs, span.end)


cdef void set_aside(Expansion* e, const char* name) noexcept nogil:
    """Keeps unnamed AGPR operands clear of a named register."""
    cdef Written named
    if name != NULL and named_register(e.routine.target, name, &named):
        if named.code >= AGPR0:
            e.next_agpr = max(e.next_agpr, named.code + named.dwords)
            note_registers(e.routine, Span(named.code, named.code + named.dwords))


cdef void choose_places(Expansion* e) noexcept nogil:
    cdef Written named
    cdef uint32_t i
    for name in e.assembly.clobbers:
        set_aside(e, name)
    for i in range(operand_count(e)):
        set_aside(e, described(e, i).place)
    for i in range(operand_count(e)):
        operand = described(e, i)
        e.places[i] = allocated(e, i).reg
        if i >= e.assembly.outputs.size and operand.tied >= 0:
            e.places[i] = e.places[operand.tied]
        elif operand.place != NULL:
            named_register(e.routine.target, operand.place, &named)
            e.places[i] = named.code
        elif operand.kind == c"a":
            e.places[i] = align_up(e.next_agpr, 2 if allocated(e, i).size > 1 else 1)
            e.next_agpr = e.places[i] + allocated(e, i).size
    if e.next_agpr > AGPR0 + 256:
        unsupported(e.assembly.position, "inline assembly needs more AGPRs than there are")


cdef void copy(Expansion* e, uint32_t to, uint32_t source, uint32_t dwords) noexcept nogil:
    cdef uint32_t op = Opcode.V_MOV_B32 if to >= VGPR0 else Opcode.S_MOV_B32, i
    if to >= AGPR0 or source >= AGPR0:
        op = Opcode.V_ACCVGPR_WRITE_B32 if to >= AGPR0 else Opcode.V_ACCVGPR_READ_B32
    for i in range(dwords if to != source and source != NO_REG else 0):
        add_inst(e.lowering, op, to + i, source + i, NO_REG)


cdef void put_operand(Expansion* e, uint32_t number, char style, Text* text) noexcept nogil:
    cdef long long value
    if number >= operand_count(e):
        invalid(e.assembly.position, "inline assembly refers to an operand that it does not have")
    operand = allocated(e, number)
    if described(e, number).kind == c"i":
        value = signed_value(operand.imm, min(described(e, number).bits, 64U))
        text.format(e.arena, "%lld", -value if style == c"n" else value)
    else:
        print_register(e.arena, e.routine.target, e.places[number], operand.size, text)


cdef const char* substituted(Expansion* e) noexcept nogil:
    """The text, with `$0`, `${0}`, `${0:n}`, `${:uid}` and `$$` replaced."""
    cdef Text* text = e.arena.make[Text]()
    cdef const char* at = e.assembly.text
    cdef uint32_t number
    cdef bint has_braces
    cdef char style
    while True:
        text.put(e.arena, at, strcspn(at, "$"))
        at += strcspn(at, "$")
        if at[0] == 0:
            text.put(e.arena, at, 1)
            return text.items
        has_braces, style = at[1] == c"{", 0
        at += 1 + has_braces
        if at[0] == c"$" and not has_braces:
            text.put(e.arena, "$")
            at += 1
            continue
        if has_braces and strncmp(at, ":uid}", strlen(":uid}")) == 0:
            text.format(e.arena, "%u", <uint32_t>assembly_index(e.instr))
            at += strlen(":uid}")
            continue
        if not c"0" <= at[0] <= c"9":
            unsupported(e.assembly.position, "a '$' in inline assembly that names no operand")
        number = min(strtoul(at, <char**>&at, 10), 0xFFFFUL)
        if has_braces and at[0] == c":" and at[1] in b"cnr":
            style = at[1]
            at += 2
        if has_braces and at[0] != c"}":
            unsupported(e.assembly.position, "this operand modifier in inline assembly")
        at += has_braces
        put_operand(e, number, style, text)


cdef void add_statements(Expansion* e) noexcept nogil:
    cdef Vec[Inst]* statements = e.arena.make[Vec[Inst]]()
    cdef uint32_t i
    read_assembly(e.arena, e.routine.target, substituted(e), e.assembly.position, statements)
    for i in range(statements.size):
        e.lowering.has_labels |= statements.items[i].op == Opcode.P_LABEL
        statements.items[i].position = e.lowering.position
        e.lowering.out.push(e.arena, &statements.items[i])


cdef void count_registers(Expansion* e, uint32_t first) noexcept nogil:
    """The text may name registers that are neither operands nor clobbers."""
    cdef Tables tables = tables_for(e.routine.target)
    cdef View view
    cdef uint32_t i, k
    for i in range(first, e.lowering.out.size):
        look_at(&tables, e.lowering.out.items[i], &view)
        for k in range(6):
            note_registers(e.routine, view.defs[k] if k < 2 else view.uses[k - 2])
    kernel, target = e.routine.kernel, e.routine.target
    if total_vgprs(kernel, target) > vgpr_file_share(kernel, target, 1):
        unsupported(e.assembly.position, "inline assembly needs more VGPRs than a wave can have")


cdef void lower_assembly(Lowering* lowering, Routine* routine, const Instr* instr) noexcept nogil:
    cdef Assembly* assembly = &routine.module.assemblies[assembly_index(instr)]
    cdef Expansion expansion = Expansion(
        routine.arena, routine, assembly, instr, lowering, NULL, AGPR0
    )
    cdef Expansion* e = &expansion
    cdef uint32_t first = lowering.out.size, i
    e.places = e.arena.make[uint32_t](operand_count(e))
    choose_places(e)
    for i in range(assembly.outputs.size, operand_count(e)):
        if allocated(e, i).kind == OperandKind.VALUE:
            copy(e, e.places[i], allocated(e, i).reg, allocated(e, i).size)
    add_statements(e)
    for i in range(assembly.outputs.size):
        copy(e, allocated(e, i).reg, e.places[i], allocated(e, i).size)
    count_registers(e, first)
