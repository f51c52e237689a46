"""Prints the object that contents.pyx builds, so that the two cannot disagree."""
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport strchr, strcmp

from gcnback._core.code.object.branch_relaxation cimport Padding, code_alignment, end_padding
from gcnback._core.code.object.contents cimport build_object
from gcnback._core.code.object.data_layout cimport symbol_name
from gcnback._core.code.object.descriptor cimport DESCRIPTOR_BYTES, print_descriptor
from gcnback._core.code.object.disassembly cimport assembler_name, print_blocks
from gcnback._core.code.object.driver_sections cimport isa_name
from gcnback._core.code.object.dwarf.directives cimport LinePrinter, print_files, print_opening
from gcnback._core.code.object.dwarf.source_map cimport SourceMap, new_source_map
from gcnback._core.code.object.elf cimport (
    SHF_ALLOC, SHF_EXECINSTR, SHF_WRITE, SHT_FINI_ARRAY, SHT_INIT_ARRAY, SHT_NOBITS, STB_GLOBAL,
    STB_LOCAL, STT_FUNC, STT_OBJECT, STV_DEFAULT, STV_HIDDEN,
)
from gcnback._core.code.object.hsa_metadata cimport target_id, write_metadata
from gcnback._core.code.object.object_file cimport ObjectFile, ObjectSymbol, Section, symbol_at
from gcnback._core.code.object.pal cimport pal_document, pal_pairs
from gcnback._core.code.object.shader_registers cimport MOST_CONFIG_WORDS, fill_config
from gcnback._core.module.module cimport Global, code_object_version
from gcnback._core.module.symbols cimport body_symbol, function_symbol, global_symbol, slot_symbol
from gcnback._core.support.arena cimport Arena
from gcnback._core.support.bits cimport align_up, trailing_zeros
from gcnback._core.support.msgpack cimport Notation, write_document
from gcnback._core.target.abi.kernel cimport Abi

cdef enum:
    BYTES_A_LINE = 16


cdef void print_routine(Routine* routine, Text* out) noexcept nogil:
    print_blocks(routine, ".LBB", NULL, out)


cdef const char* type_name(uint32_t type) noexcept nogil:
    if type == SHT_INIT_ARRAY:
        return "init_array"
    if type == SHT_FINI_ARRAY:
        return "fini_array"
    return "nobits" if type == SHT_NOBITS else "progbits"


cdef inline bint has_directive(const char* name) noexcept nogil:
    return strcmp(name, ".text") == 0 or strcmp(name, ".data") == 0 or strcmp(name, ".bss") == 0


cdef void enter_section(Arena* arena, const Section* section, Text* out) noexcept nogil:
    name, flags = section.name, section.header.flags
    if has_directive(name) and section.comdat == NULL:
        out.format(arena, "\n\t%s\n", name)
        return
    out.format(
        arena, '\n\t.section %s,"%s%s%s%s",@%s',
        name if strcmp(name, ".rodata") == 0 else assembler_name(arena, name),
        b"a" if flags & SHF_ALLOC else b"", b"w" if flags & SHF_WRITE else b"",
        b"x" if flags & SHF_EXECINSTR else b"", b"G" if section.comdat != NULL else b"",
        type_name(section.header.type),
    )
    if section.comdat != NULL:
        out.format(arena, ",%s,comdat", assembler_name(arena, section.comdat.name))
    out.put(arena, "\n")


cdef const char* declare(Arena* arena, const ObjectSymbol* symbol, Text* out) noexcept nogil:
    """Returns its name as it is written."""
    name = assembler_name(arena, symbol.name)
    if symbol.visibility != STV_DEFAULT:
        is_hidden = <bint>(symbol.visibility == STV_HIDDEN)
        out.format(arena, "\t.%s %s\n", b"hidden" if is_hidden else b"protected", name)
    if symbol.binding != STB_LOCAL:
        is_weak = <bint>(symbol.binding != STB_GLOBAL)
        out.format(arena, "\t.%s %s\n", b"weak" if is_weak else b"globl", name)
    return name


cdef const char* define(Arena* arena, const ObjectSymbol* symbol, Text* out) noexcept nogil:
    name = declare(arena, symbol, out)
    is_code = <bint>(symbol.type == STT_FUNC)
    out.format(arena, "\t.type %s,@%s\n%s:\n", name, b"function" if is_code else b"object", name)
    return name


# Code

cdef void print_code(
    ObjectFile* file, uint32_t number, LinePrinter* lines, Text* out
) noexcept nogil:
    arena, routine = file.arena, file.routines.items[number]
    symbol = symbol_at(file, function_symbol(routine.kernel.index))[0]
    enter_section(arena, symbol.section, out)
    out.format(arena, "\t.p2align %u\n", trailing_zeros(code_alignment(routine)))
    name = define(arena, symbol, out)
    # .amdhsa_kernel does not undo escapes, so such a name needs a local stand-in there.
    cdef const char* stand_in = NULL
    if strchr(name, c"\\") != NULL:
        stand_in = arena.format(".Lkernel%u", number)
        out.format(arena, "%s:\n", stand_in)
    if routine.kernel.calls.is_called_from_outside:
        out.format(arena, "%s:\n", symbol_name(file.module, body_symbol(routine.kernel.index)))
    subprogram = file.module.functions[routine.kernel.index].subprogram if lines != NULL else NULL
    if subprogram != NULL:
        print_opening(lines, subprogram)
    else:
        lines = NULL
    print_blocks(routine, arena.format(".LBB%u_", number), lines, out)
    out.format(arena, "\t.size %s, .-%s\n\n", name, name)
    if routine.kernel.is_function or file.module.abi != Abi.HSA:
        return

    cdef ObjectSymbol descriptor = symbol[0]
    out.put(arena, '\t.section .rodata,"a",@progbits\n')
    out.format(arena, "\t.p2align %u\n", trailing_zeros(DESCRIPTOR_BYTES))
    if stand_in != NULL:
        descriptor.name, descriptor.type = arena.format("%s.kd", symbol.name), STT_OBJECT
        name = define(arena, &descriptor, out)
        out.format(arena, "\t.size %s, %u\n", name, <uint32_t>DESCRIPTOR_BYTES)
    out.format(arena, "\t.amdhsa_kernel %s\n", name if stand_in == NULL else stand_in)
    print_descriptor(routine, symbol.size, out)
    out.put(arena, "\t.end_amdhsa_kernel\n")


cdef void print_end_padding(ObjectFile* file, Text* out) noexcept nogil:
    cdef Padding padding = end_padding(file.module.target)
    for section in file.sections:
        if section.header.flags & SHF_EXECINSTR:
            enter_section(file.arena, section, out)
            out.format(
                file.arena, "\t.p2alignl %u, 0x%x\n\t.fill %u, 4, 0x%x\n",
                trailing_zeros(padding.alignment), padding.word, padding.dwords, padding.word,
            )


# Variables

cdef void print_bytes(
    Arena* arena, const Global* variable, uint64_t first, uint64_t end, Text* out
) noexcept nogil:
    cdef uint64_t i
    for i in range(first, end):
        out.format(
            arena, ",%u" if (i - first) % BYTES_A_LINE else "\n\t.byte %u",
            variable.data[i] if variable.data != NULL else 0,
        )


cdef void print_variable(
    Module* module, Global* variable, const ObjectSymbol* symbol, Text* out
) noexcept nogil:
    cdef Arena* arena = module.arena
    cdef uint64_t done = 0
    enter_section(arena, symbol.section, out)
    out.format(arena, "\t.p2align %u\n", trailing_zeros(max(variable.alignment, 4U)))
    name = define(arena, symbol, out)
    out.format(arena, "\t.size %s, %llu", name, <unsigned long long>variable.size)
    for each in variable.relocations:
        print_bytes(arena, variable, done, each.offset, out)
        goal = assembler_name(arena, symbol_name(module, each.symbol))
        out.format(arena, "\n\t.quad %s%+lld", goal, <long long>each.addend)
        done = each.offset + 8
    if symbol.section.header.type != SHT_NOBITS:
        print_bytes(arena, variable, done, variable.size, out)
        done = variable.size
    if done < align_up(variable.size, 4):
        out.format(arena, "\n\t.zero %llu", <unsigned long long>(align_up(variable.size, 4) - done))
    out.put(arena, "\n")


cdef void print_import(ObjectFile* file, uint32_t index, Text* out) noexcept nogil:
    symbol, slot = symbol_at(file, global_symbol(index))[0], symbol_at(file, slot_symbol(index))[0]
    out.put(file.arena, "\n")
    name = declare(file.arena, symbol, out)
    if symbol.is_in_lds:
        out.format(
            file.arena, "\t.amdgpu_lds %s, %u, %u\n", name, <uint32_t>symbol.size,
            <uint32_t>symbol.offset,
        )
    if slot != NULL:
        out.format(file.arena, "\t.data\n\t.p2align 3\n%s:\n\t.quad %s\n", slot.name, name)


cdef void print_variables(ObjectFile* file, Text* out) noexcept nogil:
    cdef uint32_t i
    for i in range(file.module.globals.size):
        symbol = symbol_at(file, global_symbol(i))[0]
        if symbol == NULL or symbol.aliasee != NULL:
            continue
        if symbol.section != NULL:
            print_variable(file.module, &file.module.globals[i], symbol, out)
        else:
            print_import(file, i, out)


cdef void print_aliases(ObjectFile* file, Text* out) noexcept nogil:
    for symbol in file.symbols:
        if symbol.aliasee != NULL:
            name = declare(file.arena, symbol, out)
            aliasee = assembler_name(file.arena, symbol.aliasee.name)
            out.format(file.arena, "\t.set %s, %s\n", name, aliasee)


# Metadata

cdef void print_config(Module* module, Vec[Routine*]* routines, Text* out) noexcept nogil:
    cdef uint32_t words[MOST_CONFIG_WORDS]
    cdef uint32_t i
    out.put(module.arena, '\n\t.section .AMDGPU.config,"",@progbits\n')
    for routine in routines[0]:
        for i in range(fill_config(routine.kernel, routine.target, words) // 2):
            out.format(module.arena, "\t.long 0x%x, 0x%x\n", words[2 * i], words[2 * i + 1])


cdef void print_for_driver(Module* module, Vec[Routine*]* routines, Text* out) noexcept nogil:
    cdef Arena* arena = module.arena
    cdef Vec[uint32_t]* pairs = arena.make[Vec[uint32_t]]()
    cdef uint32_t i
    out.format(arena, '\n\t.amd_amdgpu_isa "%s"\n', isa_name(module))
    if module.abi != Abi.PAL:
        print_config(module, routines, out)
    elif module.has_pal_pairs:
        pal_pairs(module, routines, pairs)
        for i in range(pairs.size):
            out.format(arena, ",0x%x" if i else "\t.amd_amdgpu_pal_metadata 0x%x", pairs.items[i])
        out.put(arena, "\n")
    else:
        out.put(arena, "\t.amdgpu_pal_metadata\n---")
        write_document(arena, pal_document(module, routines), Notation.YAML, out)
        out.put(arena, "\n...\n\t.end_amdgpu_pal_metadata\n")


cdef void write_listing(Module* module, Vec[Routine*]* routines, Text* out) noexcept nogil:
    cdef Arena* arena = module.arena
    cdef uint32_t i
    map = new_source_map(module) if module.sites.size else <SourceMap*>NULL
    cdef LinePrinter lines = LinePrinter(map, out, 0, 0)
    file = build_object(module, routines, map)
    if module.abi == Abi.HSA:
        out.format(arena, '\t.amdgcn_target "%s"\n', target_id(arena, module.target))
        out.format(arena, "\t.amdhsa_code_object_version %u\n", code_object_version(module))
    if map != NULL:
        print_files(&lines)
    for i in range(routines.size):
        print_code(file, i, &lines if map != NULL else NULL, out)
    if module.abi == Abi.HSA or module.abi == Abi.PAL:
        print_end_padding(file, out)
    print_variables(file, out)
    print_aliases(file, out)
    if module.abi != Abi.HSA:
        print_for_driver(module, routines, out)
        return
    out.put(arena, "\n\t.amdgpu_metadata\n---")
    write_metadata(module, routines, Notation.YAML, out)
    out.put(arena, "\n...\n\t.end_amdgpu_metadata\n")
