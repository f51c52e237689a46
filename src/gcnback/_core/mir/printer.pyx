from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memset

from gcnback._core.mir.ir cimport Bank, MBlock, Operand, OperandKind, Stage, Value
from gcnback._core.mir.syntax cimport (
    LONGEST_LIST, Field, Record, RegisterName, bank_letters, list_fields, list_registers,
    read_field, usual_form,
)
from gcnback._core.support.arena cimport Arena, Vec
from gcnback._core.target.isa.inst cimport AGPR0, NO_REG, VGPR0
from gcnback._core.target.isa.opcode cimport op_info


cdef void print_mir(Function* function, Text* out) noexcept nogil:
    arena = function.arena
    cdef uint32_t i
    out.put(arena, "kernel")
    print_name(arena, out, function.kernel.name)
    print_fields(arena, out, Record.KERNEL_RECORD, function.kernel, NULL)
    for i in range(function.kernel.entry.arguments.size):
        out.put(arena, "\nargument")
        print_name(arena, out, function.kernel.entry.arguments[i].name)
        print_fields(arena, out, Record.ARGUMENT_RECORD, &function.kernel.entry.arguments[i], NULL)
    out.put(arena, "\nfunction")
    print_fields(arena, out, Record.FUNCTION_RECORD, function, NULL)
    for block in function.blocks:
        out.format(arena, "\nbb%u:", block.index)
        print_edges(arena, out, "logical", &block.logical_preds, &block.logical_succs)
        print_edges(arena, out, "linear", &block.linear_preds, &block.linear_succs)
        print_fields(arena, out, Record.BLOCK_RECORD, block, NULL)
        for instr in block.instrs:
            out.put(arena, "\n  ")
            print_instr(function, out, instr)
    out.put(arena, "\n")


cdef const char* instr_text(Function* function, const Instr* instr) noexcept nogil:
    cdef Text* text = function.arena.make[Text]()
    print_instr(function, text, instr)
    text.resize(function.arena, text.size + 1)
    return text.items


cdef void print_name(Arena* arena, Text* out, const char* name) noexcept nogil:
    cdef uint8_t letter
    if name == NULL:
        return
    out.put(arena, ' "')
    while name[0]:
        letter = name[0]
        if c" " <= letter <= c"~" and letter != c'"' and letter != c"\\":
            out.put(arena, name, 1)
        else:
            out.format(arena, "\\%02X", letter)
        name += 1
    out.put(arena, '"')


cdef void print_fields(
    Arena* arena, Text* out, Record kind, const void* record, const void* usual
) noexcept nogil:
    """Those that differ from `usual`, or from zero."""
    cdef Field fields[LONGEST_LIST]
    cdef const Field* field = fields
    list_fields(kind, fields)
    while field.name != NULL:
        number = read_field(record, field)
        if number != (read_field(usual, field) if usual != NULL else 0):
            out.format(arena, " %s=%lld", field.name, <long long>number)
        field += 1


cdef void print_edges(
    Arena* arena, Text* out, const char* graph, Vec[MBlock*]* preds, Vec[MBlock*]* succs
) noexcept nogil:
    if preds.size + succs.size == 0:
        return
    out.format(arena, " %s(", graph)
    for block in preds[0]:
        out.format(arena, "bb%u ", block.index)
    out.put(arena, "->")
    for block in succs[0]:
        out.format(arena, " bb%u", block.index)
    out.put(arena, ")")


cdef void print_instr(Function* function, Text* out, const Instr* instr) noexcept nogil:
    arena = function.arena
    cdef Instr usual
    cdef uint32_t i
    for i in range(instr.def_count):
        print_operand(function, out, &instr.defs[i], True)
        out.put(arena, <const char*>", " if i + 1 < instr.def_count else <const char*>" = ")
    out.put(arena, op_info(instr.op).name)
    for i in range(instr.use_count):
        out.put(arena, <const char*>", " if i else <const char*>" ")
        print_operand(function, out, &instr.uses[i], False)
    memset(&usual, 0, sizeof(Instr))
    usual.form = usual_form(function.target, instr.op)
    print_fields(arena, out, Record.INSTR_RECORD, instr, &usual)


cdef void print_operand(
    Function* function, Text* out, const Operand* operand, bint is_def
) noexcept nogil:
    arena = function.arena
    if operand.kind == OperandKind.ABSENT:
        out.put(arena, "off")
        return
    if operand.kind == OperandKind.VALUE:
        print_value(arena, out, operand, is_def)
    elif operand.kind == OperandKind.FIXED:
        print_register(arena, out, operand.reg)
    elif operand.kind == OperandKind.UNDEFINED:
        out.put(arena, "undef")
    elif operand.imm <= 64:
        out.format(arena, "%u", <uint32_t>operand.imm)
    else:
        out.format(arena, "0x%llx", <unsigned long long>operand.imm)
    if operand.kind != OperandKind.VALUE and operand.size != 1:
        out.format(arena, ":%u", operand.size)
    if operand.kind != OperandKind.FIXED and operand.reg != NO_REG:
        out.put(arena, "@")
        print_register(arena, out, operand.reg)
    if operand.kind == OperandKind.VALUE and operand.is_last and function.stage != Stage.VIRTUAL:
        out.put(arena, "!")


cdef void print_value(Arena* arena, Text* out, const Operand* operand, bint is_def) noexcept nogil:
    out.format(arena, "%%%u", operand.value.id)
    if is_def:
        print_class(arena, out, operand.value)
    elif operand.size == operand.value.size and operand.offset == 0:
        pass
    elif operand.size == 1:
        out.format(arena, "[%u]", operand.offset)
    else:
        out.format(arena, "[%u:%u]", operand.offset, operand.offset + operand.size - 1)


cdef void print_class(Arena* arena, Text* out, const Value* value) noexcept nogil:
    cdef bint is_vector = value.bank != Bank.SGPR and value.bank != Bank.SCC_BIT
    cdef bint is_mask = value.is_mask and value.bank == Bank.SGPR
    out.format(arena, ":%c%u", c"m" if is_mask else bank_letters()[value.bank], value.size)
    if value.divergent and not is_vector:
        out.put(arena, ".divergent")
    elif is_vector and not value.divergent:
        out.put(arena, ".uniform")


cdef void print_register(Arena* arena, Text* out, uint32_t reg) noexcept nogil:
    cdef RegisterName names[LONGEST_LIST]
    cdef const RegisterName* special = names
    list_registers(names)
    while special.name != NULL and special.reg != reg:
        special += 1
    if special.name != NULL:
        out.put(arena, special.name)
    elif reg >= AGPR0:
        out.format(arena, "a%u", reg - AGPR0)
    elif reg >= VGPR0:
        out.format(arena, "v%u", reg - VGPR0)
    else:
        out.format(arena, "s%u", reg)
