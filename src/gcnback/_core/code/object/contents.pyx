"""What an object holds: code, variables, and what the runtime or the driver is told about them.

The formats are those of LLVM's "User Guide for AMDGPU Backend". object_file.pyx has the model that
is filled here.
"""
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from gcnback._core.code.object.branch_relaxation cimport (
    MachineCode, Mark, Padding, Reference, assemble, code_alignment, end_padding, nop_word,
)
from gcnback._core.code.object.data_layout cimport add_variables, named_to_linker, refer_to
from gcnback._core.code.object.descriptor cimport (
    DESCRIPTOR_BYTES, DESCRIPTOR_WORDS, ENTRY_OFFSET_BYTE, fill_descriptor,
)
from gcnback._core.code.object.driver_sections cimport add_disassembly, add_driver_sections
from gcnback._core.code.object.dwarf.source_map cimport (
    map_routine, new_source_map, spread_locations,
)
from gcnback._core.code.object.dwarf.unit cimport add_debug_sections
from gcnback._core.code.object.elf cimport (
    EI_ABIVERSION, EI_OSABI, ELFOSABI_AMDGPU_HSA, ELFOSABI_AMDGPU_MESA3D, ELFOSABI_AMDGPU_PAL,
    EM_AMDGPU, NT_AMDGPU_METADATA, R_AMDGPU_GOTPCREL32_HI, R_AMDGPU_GOTPCREL32_LO,
    R_AMDGPU_REL32_LO, R_AMDGPU_REL64, SHF_ALLOC, SHF_EXECINSTR, SHT_NOTE, STB_LOCAL, STT_FUNC,
    STT_NOTYPE, STT_OBJECT, STV_PROTECTED,
)
from gcnback._core.code.object.hsa_metadata cimport write_metadata
from gcnback._core.code.object.object_file cimport (
    Fixup, ObjectSymbol, ObjectSymbolPointer, Section, add_section, add_shared_section, add_symbol,
    append_bytes, begin_note, end_note, has_comdat, is_linked, section_for, section_symbol,
    symbol_at,
)
from gcnback._core.code.object.relocatable cimport write_relocatable
from gcnback._core.code.object.shared_object cimport write_shared_object
from gcnback._core.module.module cimport FIRST_GENERIC_VERSION, Alias, Module, code_object_version
from gcnback._core.module.symbols cimport (
    Linkage, Symbol, SymbolKind, SymbolRef, Visibility, function_symbol, global_symbol, is_visible,
)
from gcnback._core.support.errors cimport NOWHERE, invalid
from gcnback._core.support.msgpack cimport Notation
from gcnback._core.support.strings cimport joined
from gcnback._core.target.abi.kernel cimport Abi, Kernel
from gcnback._core.target.processor cimport Feature, Setting, has

cdef enum:
    TEXT_ALIGNMENT = 256
    SCRATCH_WORDS = 2
    FIRST_ABI_VERSION = 2  # The header counts code object versions from this one.

# Where the header's flags state two settings: in two bits each for HSA, and otherwise in one.
cdef enum:
    XNACK_SHIFT = 8, HSA_SRAMECC_SHIFT = 10, SRAMECC_SHIFT = 9
    GENERIC_VERSION_1 = 1 << 24

# These are guesses, so that few buffers have to grow.
cdef enum:
    USUAL_SECTIONS = 12
    NOTE_BYTES_A_KERNEL = 640
    NOTE_BYTES_AN_ARGUMENT = 96

cdef struct CodeSection:
    Section* section
    MachineCode code

cdef struct Coder:
    ObjectFile* file
    Vec[CodeSection] sections
    bint* is_called  # There is one for each function, and for the callee of indirect calls.
    SourceMap* map  # It is NULL if no lines are wanted, or none are known.
    Vec[Mark] marks


cdef uint32_t generic_version(Module* module) noexcept nogil:
    if not has(module.target, Feature.GENERIC):
        return 0
    if code_object_version(module) < FIRST_GENERIC_VERSION:
        invalid(NOWHERE, module.arena.format(
            "%s needs code object version 6, not %u", module.target.name,
            code_object_version(module),
        ))
    return GENERIC_VERSION_1


cdef void describe_file(ObjectFile* file) noexcept nogil:
    header, target, abi = &file.header, file.module.target, file.module.abi
    memcpy(header.identity, b"\x7fELF\2\1\1", 7)  # The file is 64-bit and little-endian.
    header.machine, header.version, header.flags = EM_AMDGPU, 1, target.elf_machine
    if abi == Abi.HSA:
        header.identity[EI_OSABI] = ELFOSABI_AMDGPU_HSA
        header.identity[EI_ABIVERSION] = code_object_version(file.module) - FIRST_ABI_VERSION
        header.flags |= <uint32_t>target.xnack << XNACK_SHIFT
        header.flags |= <uint32_t>target.sramecc << HSA_SRAMECC_SHIFT
        header.flags |= generic_version(file.module)
        return
    if abi == Abi.PAL:
        header.identity[EI_OSABI] = ELFOSABI_AMDGPU_PAL
    elif abi == Abi.MESA3D:
        header.identity[EI_OSABI] = ELFOSABI_AMDGPU_MESA3D
    header.flags |= <uint32_t>(target.xnack in (Setting.ANY, Setting.ON)) << XNACK_SHIFT
    header.flags |= <uint32_t>(target.sramecc in (Setting.ANY, Setting.ON)) << SRAMECC_SHIFT


cdef ObjectFile* new_object(Module* module, Vec[Routine*]* routines) noexcept nogil:
    cdef ObjectFile* file = module.arena.make[ObjectFile]()
    cdef uint32_t variables = module.globals.size
    cdef uint32_t functions = max(module.functions.size, routines.size)
    cdef ObjectSymbol** all = module.arena.make[ObjectSymbolPointer](
        2 * variables + functions + SCRATCH_WORDS
    )
    file.arena, file.module, file.routines = module.arena, module, routines
    file.by_kind[<int>SymbolKind.VARIABLE_SYMBOL] = all
    file.by_kind[<int>SymbolKind.SLOT_SYMBOL] = all + variables
    file.by_kind[<int>SymbolKind.FUNCTION_SYMBOL] = all + 2 * variables
    file.by_kind[<int>SymbolKind.SCRATCH_WORD_SYMBOL] = all + 2 * variables + functions
    file.sections.reserve(file.arena, USUAL_SECTIONS)
    describe_file(file)
    return file


# Code

cdef Symbol source_symbol(Module* module, const Kernel* kernel) noexcept nogil:
    """An entry point exists only to be launched, so it is exported whatever its linkage."""
    cdef Symbol source = Symbol(
        kernel.name, kernel.position, Linkage.EXTERNAL, Visibility.DEFAULT_VISIBILITY, NULL, False,
        NULL, NULL,
    )
    if module.functions.size:  # Code that was given as MIR has no symbol.
        source = module.functions[kernel.index][0]
    if not kernel.is_function:
        source.linkage = source.linkage if is_visible(&source) else Linkage.EXTERNAL
        source.visibility = Visibility.PROTECTED if module.abi == Abi.HSA else source.visibility
    return source


cdef void take_out_of_comdat(const Module* module, Symbol* source) noexcept nogil:
    """A linker keeps it then, but must let another copy prevail."""
    if has_comdat(module, source):
        source.linkage = Linkage.MERGEABLE
        source.comdat = NULL


cdef CodeSection* code_section(Coder* c, const Symbol* owner) noexcept nogil:
    file, all = c.file, &c.sections
    cdef uint32_t i
    if owner.section == NULL and not has_comdat(file.module, owner):
        return &all.items[0]
    section = section_for(file, owner, ".text", SHF_ALLOC | SHF_EXECINSTR)
    for i in range(all.size if section.comdat == NULL else 0):
        if all.items[i].section == section:
            return &all.items[i]
    all.resize(file.arena, all.size + 1)
    all.back().section, section.header.alignment = section, TEXT_ALIGNMENT
    return &all.back()


cdef void pad_code(ObjectFile* file, MachineCode* code, Padding padding) noexcept nogil:
    words = &code.words
    cdef uint32_t count = (-words.size & padding.alignment // 4 - 1) + padding.dwords, done = 1
    words.reserve(file.arena, words.size + count + 1)
    cdef uint32_t* added = words.end()
    added[0] = padding.word
    while done < count:  # CDNA takes a kilobyte of it, so each copy doubles what is there.
        memcpy(added + done, added, 4 * min(done, count - done))
        done *= 2
    words.size += count


cdef void encode_routine(
    Coder* c, Routine* routine, const Symbol* source, ObjectSymbol* symbol, MachineCode* code
) noexcept nogil:
    cdef bint has_lines = c.map != NULL and source.subprogram != NULL
    code.marks = &c.marks if has_lines else NULL
    if has_lines:
        spread_locations(routine)
    assemble(routine, code)
    symbol.size = 4 * code.words.size - symbol.offset
    if has_lines:
        map_routine(c.map, source.subprogram, symbol, &c.marks)


cdef void add_routine(Coder* c, Routine* routine) noexcept nogil:
    """Callers in the module are bound to this copy, so a linker must not drop one that has any."""
    file = c.file
    cdef Symbol source = source_symbol(file.module, routine.kernel)
    cdef uint32_t alignment = code_alignment(routine)
    if c.is_called != NULL and c.is_called[routine.kernel.index]:
        take_out_of_comdat(file.module, &source)
    home, symbol = code_section(c, &source), add_symbol(file, &source, STT_FUNC)
    if home.code.words.size:
        pad_code(file, &home.code, Padding(nop_word(routine.target), alignment, 0))
    home.section.header.alignment = max(<uint32_t>home.section.header.alignment, alignment)
    symbol.section, symbol.offset = home.section, 4 * home.code.words.size
    encode_routine(c, routine, &source, symbol, &home.code)
    symbol_at(file, function_symbol(routine.kernel.index))[0] = symbol


cdef uint32_t likely_dwords(Routine* routine) noexcept nogil:
    cdef uint32_t count = 0
    for block in routine.blocks:
        count += block.insts.size
    return count + count // 2 + code_alignment(routine) // 4


cdef void find_called(Coder* c) noexcept nogil:
    c.is_called = c.file.arena.make[bint](c.file.module.functions.size + 1)
    for routine in c.file.routines[0]:
        for callee in routine.kernel.calls.callees:
            c.is_called[callee.index] = True


cdef Fixup fixup_for(ObjectFile* file, const Reference* reference) noexcept nogil:
    cdef Fixup fixup = Fixup(4 * reference.word, reference.type, NULL, reference.addend)
    cdef SymbolRef named = named_to_linker(file.module, reference.symbol)
    if named.kind == SymbolKind.BODY_SYMBOL:
        body = symbol_at(file, function_symbol(named.index))[0]
        fixup.symbol, fixup.addend = section_symbol(file, body.section), fixup.addend + body.offset
        return fixup
    if named.kind != reference.symbol.kind:
        is_low = <bint>(fixup.type == R_AMDGPU_REL32_LO)
        fixup.type = R_AMDGPU_GOTPCREL32_LO if is_low else R_AMDGPU_GOTPCREL32_HI
    fixup.symbol = refer_to(file, named)
    return fixup


cdef void add_code(ObjectFile* file, SourceMap* map) noexcept nogil:
    cdef Coder* c = file.arena.make[Coder]()
    c.file, c.map = file, map
    all = &c.sections
    cdef Padding padding = end_padding(file.module.target)
    cdef uint32_t dwords = padding.dwords + padding.alignment // 4 + 1, i
    all.resize(file.arena, 1)
    c.sections[0].section = add_shared_section(
        file, ".text", SHF_ALLOC | SHF_EXECINSTR, TEXT_ALIGNMENT
    )
    if file.module.comdat_count:
        find_called(c)
    for routine in file.routines[0]:
        dwords += likely_dwords(routine)
    all.back().code.words.reserve(file.arena, dwords)
    for routine in file.routines[0]:
        add_routine(c, routine)
    for i in range(all.size):
        section, code = all.items[i].section, &all.items[i].code
        if file.module.abi == Abi.HSA or file.module.abi == Abi.PAL:  # Mesa joins parts end to end.
            pad_code(file, code, padding)
        append_bytes(file, section, code.words.items, 4 * code.words.size)
        for each in code.references:
            fixup = fixup_for(file, &each)
            section.fixups.push(file.arena, fixup)


cdef ObjectSymbol* alias_symbol(ObjectFile* file, const Alias* alias) noexcept nogil:
    if alias.imported_as:
        return refer_to(file, global_symbol(alias.imported_as - 1))
    return add_symbol(file, &alias.symbol, STT_NOTYPE)


cdef void add_aliases(ObjectFile* file) noexcept nogil:
    """Those of functions that were only inlined are left out, as the functions are."""
    for alias in file.module.aliases:
        target = symbol_at(file, alias.target)[0]
        if target != NULL and target.section != NULL:
            symbol = alias_symbol(file, &alias)
            symbol.type = target.type
            symbol.section, symbol.offset, symbol.size = target.section, target.offset, target.size
            symbol.aliasee = target


# What an HSA runtime is told

cdef void add_descriptor(ObjectFile* file, Section* section, Routine* routine) noexcept nogil:
    cdef uint32_t* words = file.arena.make[uint32_t](DESCRIPTOR_WORDS)
    cdef Symbol source = source_symbol(file.module, routine.kernel)
    entry = symbol_at(file, function_symbol(routine.kernel.index))[0]
    fill_descriptor(routine, entry.size, words)
    source.name = joined(file.arena, source.name, ".kd")
    take_out_of_comdat(file.module, &source)
    symbol = add_symbol(file, &source, STT_OBJECT)
    symbol.section, symbol.size = section, DESCRIPTOR_BYTES
    symbol.offset = append_bytes(file, section, words, DESCRIPTOR_BYTES)
    section.fixups.push(file.arena, Fixup(
        symbol.offset + ENTRY_OFFSET_BYTE, R_AMDGPU_REL64, entry, ENTRY_OFFSET_BYTE
    ))


cdef void add_runtime_sections(ObjectFile* file) noexcept nogil:
    cdef Text* note = file.arena.make[Text]()
    cdef uint32_t size = 0
    notes = add_section(file, ".note", SHT_NOTE, SHF_ALLOC, 4)
    descriptors = add_shared_section(file, ".rodata", SHF_ALLOC, DESCRIPTOR_BYTES)
    for routine in file.routines[0]:
        if not routine.kernel.is_function:
            add_descriptor(file, descriptors, routine)
            size += NOTE_BYTES_A_KERNEL
            size += NOTE_BYTES_AN_ARGUMENT * routine.kernel.entry.arguments.size
    (<Vec[char]*>note).reserve(file.arena, size)
    start = begin_note(file.arena, note, "AMDGPU", NT_AMDGPU_METADATA)
    write_metadata(file.module, file.routines, Notation.MSGPACK, note)
    end_note(file.arena, note, start)
    append_bytes(file, notes, note.items, note.size)


cdef void protect_definitions(ObjectFile* file) noexcept nogil:
    """Code reaches them by distance, and no GPU loader lets another file replace one."""
    for symbol in file.symbols:
        if symbol.binding != STB_LOCAL and symbol.section != NULL:
            symbol.visibility = symbol.visibility or STV_PROTECTED


cdef ObjectFile* build_object(
    Module* module, Vec[Routine*]* routines, SourceMap* map
) noexcept nogil:
    file = new_object(module, routines)
    add_code(file, map)
    if module.abi == Abi.HSA:
        add_runtime_sections(file)
    else:
        add_driver_sections(file)
    add_variables(file)
    add_aliases(file)
    if is_linked(module):
        protect_definitions(file)
    return file


cdef void write_object(Module* module, Vec[Routine*]* routines, Text* out) noexcept nogil:
    map = new_source_map(module) if module.sites.size else <SourceMap*>NULL
    file = build_object(module, routines, map)
    if map != NULL and map.routines.size:
        add_debug_sections(file, map)
    if module.target.dumps_code:
        add_disassembly(file)
    if is_linked(module):
        write_shared_object(file, out)
    else:
        write_relocatable(file, out)
