from libc.stdint cimport uint8_t
from libc.string cimport strlen, strspn

from gcnback._core.code.object.branch_relaxation cimport PRELOAD_HEADER_DWORDS, dwords_at
from gcnback._core.code.object.data_layout cimport named_to_linker, symbol_name
from gcnback._core.code.object.dwarf.directives cimport print_location
from gcnback._core.code.operand_view cimport (
    NO_BLOCK, Tables, branch_target, tables_for, with_partner,
)
from gcnback._core.module.symbols cimport ABSOLUTE, HIGH_DISTANCE, SymbolKind, unpacked_symbol
from gcnback._core.target.asm.printer cimport print_statement
from gcnback._core.target.isa.immediates cimport literal_symbol, target_block
from gcnback._core.target.isa.inst cimport Form, Inst
from gcnback._core.target.isa.opcode cimport Format, Trait

cdef enum:
    ENCODING_COLUMN = 56

cdef struct Printer:
    Routine* routine
    Tables tables
    const char* prefix
    const uint32_t* words  # It is NULL if no encodings are wanted.
    uint32_t offset  # The next instruction starts at this word.
    Text* out
    LinePrinter* lines  # It is NULL if the source's lines are not wanted.


cdef const char* assembler_name(Arena* arena, const char* name) noexcept nogil:
    cdef const char* plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"
    if name[0] > c"9" and strspn(name, plain) == strlen(name):
        return name
    cdef Text* quoted = arena.make[Text]()
    quoted.put(arena, '"')
    while name[0]:
        if name[0] in b'"\\':
            quoted.put(arena, "\\")
        quoted.put(arena, name, 1)
        name += 1
    quoted.put(arena, b'"\0', 2)
    return quoted.items


cdef const char* label_of(Printer* p, const Inst* inst) noexcept nogil:
    """What a branch goes to or a literal refers to, or else NULL."""
    arena = p.routine.arena
    if p.tables.infos[inst.op].traits & Trait.IS_BRANCH:
        return arena.format("%s%u", p.prefix, target_block(inst))
    if p.tables.encodings[inst.op].format > Format.SOP2 or not inst.mods.addressing:
        return NULL
    stated = unpacked_symbol(literal_symbol(inst))
    symbol = named_to_linker(p.routine.module, stated)
    name = symbol_name(p.routine.module, symbol)
    if symbol.kind != SymbolKind.SLOT_SYMBOL and symbol.kind != SymbolKind.BODY_SYMBOL:
        name = assembler_name(arena, name)
    if inst.mods.addressing == ABSOLUTE:
        return arena.format("%s@abs32@lo", name)
    return arena.format(
        "%s@%s@%s+%u", name, b"rel32" if symbol.kind == stated.kind else b"gotpcrel32",
        b"hi" if inst.mods.addressing == HIGH_DISTANCE else b"lo", inst.literal,
    )


cdef void print_line(Printer* p, Inst** place) noexcept nogil:
    cdef Inst pair[2]
    cdef uint32_t start = p.out.size, _
    arena, inst = p.routine.arena, with_partner(place, pair)
    if p.lines != NULL:
        print_location(p.lines, inst.position)
    p.out.put(arena, "\t")
    print_statement(arena, p.routine.target, inst, label_of(p, inst), p.out)
    if p.words != NULL:
        p.out.format(arena, "%*s ;", max(<int>ENCODING_COLUMN - <int>(p.out.size - start), 0), "")
        for _ in range(dwords_at(p.routine.target, place)):
            p.out.format(arena, " %08X", p.words[p.offset])
            p.offset += 1
    p.out.put(arena, "\n")


cdef void print_all(Printer* p) noexcept nogil:
    routine = p.routine
    cdef uint8_t* is_target = routine.arena.make[uint8_t](routine.blocks.size)
    cdef uint32_t b, i, goal
    for b in range(routine.blocks.size):
        goal = branch_target(&p.tables, &routine.blocks[b])
        if goal != NO_BLOCK:
            is_target[goal] = True
    for b in range(routine.blocks.size):
        block = &routine.blocks[b]
        if b == 1 and routine.kernel.entry.preloaded_dwords:
            p.out.put(routine.arena, "\t.p2align 8\n")
            p.offset = PRELOAD_HEADER_DWORDS
        if is_target[b]:
            p.out.format(routine.arena, "%s%u:\n", p.prefix, b)
        for i in range(block.insts.size):
            if block.insts[i].form != Form.DUAL_Y:
                print_line(p, &block.insts[i])


cdef void print_blocks(
    Routine* routine, const char* prefix, LinePrinter* lines, Text* out
) noexcept nogil:
    cdef Printer printer = Printer(routine, tables_for(routine.target), prefix, NULL, 0, out, lines)
    print_all(&printer)


cdef void print_with_encodings(
    Routine* routine, uint32_t number, const uint32_t* words, Text* out
) noexcept nogil:
    prefix = routine.arena.format("BB%u_", number)
    cdef Printer printer = Printer(routine, tables_for(routine.target), prefix, words, 0, out, NULL)
    out.format(routine.arena, "%s:\n", assembler_name(routine.arena, routine.kernel.name))
    print_all(&printer)
