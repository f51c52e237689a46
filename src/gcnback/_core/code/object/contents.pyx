"""What an object holds: code, variables, and what the runtime or the driver is told about them.

The formats are those of LLVM's "User Guide for AMDGPU Backend". object_file.pyx has the model that
is filled here.
"""
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from gcnback._core.code.object.branch_relaxation cimport (
    MachineCode, Padding, assemble, code_alignment, end_padding, nop_word,
)
from gcnback._core.code.object.data_layout cimport add_variables, refer_to
from gcnback._core.code.object.descriptor cimport (
    DESCRIPTOR_BYTES, DESCRIPTOR_WORDS, ENTRY_OFFSET_BYTE, fill_descriptor,
)
from gcnback._core.code.object.driver_sections cimport add_disassembly, add_driver_sections
from gcnback._core.code.object.elf cimport (
    EI_ABIVERSION, EI_OSABI, ELFOSABI_AMDGPU_HSA, ELFOSABI_AMDGPU_MESA3D, ELFOSABI_AMDGPU_PAL,
    EM_AMDGPU, NT_AMDGPU_METADATA, R_AMDGPU_REL64, SHF_ALLOC, SHF_EXECINSTR, SHT_NOTE, SHT_PROGBITS,
    STB_LOCAL, STT_FUNC, STT_OBJECT, STV_PROTECTED,
)
from gcnback._core.code.object.hsa_metadata cimport write_metadata
from gcnback._core.code.object.object_file cimport (
    Fixup, ObjectSymbol, ObjectSymbolPointer, Section, add_section, add_symbol, append_bytes,
    begin_note, end_note, section_for, symbol_at,
)
from gcnback._core.code.object.relocatable cimport write_relocatable
from gcnback._core.code.object.shared_object cimport write_shared_object
from gcnback._core.module.module cimport FIRST_GENERIC_VERSION, Module, code_object_version
from gcnback._core.module.symbols cimport (
    Linkage, Symbol, SymbolKind, Visibility, function_symbol, is_visible,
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


cdef CodeSection* code_section(
    ObjectFile* file, Vec[CodeSection]* all, const Symbol* owner
) noexcept nogil:
    cdef uint32_t i
    if owner.section == NULL:
        return &all.items[0]
    section = section_for(file, owner, NULL, SHF_ALLOC | SHF_EXECINSTR)
    for i in range(all.size):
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


cdef void add_routine(ObjectFile* file, Vec[CodeSection]* all, Routine* routine) noexcept nogil:
    cdef Symbol source = source_symbol(file.module, routine.kernel)
    cdef uint32_t alignment = code_alignment(routine)
    home, symbol = code_section(file, all, &source), add_symbol(file, &source, STT_FUNC)
    if home.code.words.size:
        pad_code(file, &home.code, Padding(nop_word(routine.target), alignment, 0))
    home.section.header.alignment = max(<uint32_t>home.section.header.alignment, alignment)
    symbol.section, symbol.offset = home.section, 4 * home.code.words.size
    assemble(routine, &home.code)
    symbol.size = 4 * home.code.words.size - symbol.offset
    symbol_at(file, function_symbol(routine.kernel.index))[0] = symbol


cdef uint32_t likely_dwords(Routine* routine) noexcept nogil:
    cdef uint32_t count = 0
    for block in routine.blocks:
        count += block.insts.size
    return count + count // 2 + code_alignment(routine) // 4


cdef void add_code(ObjectFile* file) noexcept nogil:
    cdef Vec[CodeSection]* all = file.arena.make[Vec[CodeSection]]()
    cdef Padding padding = end_padding(file.module.target)
    cdef uint32_t dwords = padding.dwords + padding.alignment // 4 + 1, i
    all.resize(file.arena, 1)
    all.back().section = add_section(
        file, ".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, TEXT_ALIGNMENT
    )
    for routine in file.routines[0]:
        dwords += likely_dwords(routine)
    all.back().code.words.reserve(file.arena, dwords)
    for routine in file.routines[0]:
        add_routine(file, all, routine)
    for i in range(all.size):
        section, code = all.items[i].section, &all.items[i].code
        if file.module.abi == Abi.HSA or file.module.abi == Abi.PAL:  # Mesa joins parts end to end.
            pad_code(file, code, padding)
        append_bytes(file, section, code.words.items, 4 * code.words.size)
        for each in code.references:
            symbol = refer_to(file, each.symbol)
            section.fixups.push(file.arena, Fixup(4 * each.word, each.type, symbol, each.addend))


cdef void add_aliases(ObjectFile* file) noexcept nogil:
    """Those of functions that were only inlined are left out, as the functions are."""
    for alias in file.module.aliases:
        target = symbol_at(file, alias.target)[0]
        if target != NULL and target.section != NULL:
            symbol = add_symbol(file, &alias.symbol, target.type)
            symbol.section, symbol.offset, symbol.size = target.section, target.offset, target.size
            symbol.aliasee = target


# What an HSA runtime is told

cdef void add_descriptor(ObjectFile* file, Section* section, Routine* routine) noexcept nogil:
    cdef uint32_t* words = file.arena.make[uint32_t](DESCRIPTOR_WORDS)
    cdef Symbol source = source_symbol(file.module, routine.kernel)
    entry = symbol_at(file, function_symbol(routine.kernel.index))[0]
    fill_descriptor(routine, entry.size, words)
    source.name = joined(file.arena, source.name, ".kd")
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
    descriptors = add_section(file, ".rodata", SHT_PROGBITS, SHF_ALLOC, DESCRIPTOR_BYTES)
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


cdef ObjectFile* build_object(Module* module, Vec[Routine*]* routines) noexcept nogil:
    file = new_object(module, routines)
    add_code(file)
    if module.abi == Abi.HSA:
        add_runtime_sections(file)
    else:
        add_driver_sections(file)
    add_variables(file)
    add_aliases(file)
    if module.abi == Abi.HSA:
        protect_definitions(file)
    return file


cdef void write_object(Module* module, Vec[Routine*]* routines, Text* out) noexcept nogil:
    file = build_object(module, routines)
    if module.target.dumps_code:
        add_disassembly(file)
    if module.abi == Abi.HSA:
        write_shared_object(file, out)
    else:
        write_relocatable(file, out)
