"""Relocations have no addends of their own: as in LLVM's files, those are in the bytes."""
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset, strlen

from gcnback._core.code.function cimport is_exported
from gcnback._core.code.object.data_layout cimport Area, Storage, symbol_name, symbol_of
from gcnback._core.code.object.elf cimport (
    EM_AMDGPU, ET_REL, NT_AMDGPU_METADATA, NT_AMD_ISA_NAME, NT_AMD_PAL_METADATA, R_AMDGPU_ABS32_LO,
    R_AMDGPU_ABS64, R_AMDGPU_REL32_HI, R_AMDGPU_REL32_LO, SHF_ALLOC, SHF_EXECINSTR, SHF_INFO_LINK,
    SHF_WRITE, SHN_AMDGPU_LDS, SHT_NOBITS, SHT_NOTE, SHT_PROGBITS, SHT_REL, SHT_STRTAB, SHT_SYMTAB,
    STB_GLOBAL, STT_FUNC, STT_NOTYPE, STT_OBJECT, TEXT_ALIGNMENT, ElfFile, FileHeader, Rel, Section,
    Symbol, add_name, begin_file, begin_names, joined, pad_to, put_bytes, put_zeros,
)
from gcnback._core.code.object.pal cimport pal_document, pal_pairs
from gcnback._core.code.object.shader_registers cimport MOST_CONFIG_WORDS, fill_config
from gcnback._core.module.module cimport Global
from gcnback._core.module.symbols cimport (
    SCRATCH_WORD0, function_symbol, global_symbol, is_visible, symbol_index,
)
from gcnback._core.support.arena cimport Arena
from gcnback._core.support.bits cimport align_up
from gcnback._core.support.msgpack cimport write_msgpack
from gcnback._core.target.abi.kernel cimport Abi, Space
from gcnback._core.target.processor cimport Setting

# The sections that every file has. Others follow as they are needed.
cdef enum:
    NO_SECTION, STRTAB, SYMTAB, TEXT

cdef enum:
    OS_PAL = 65
    OS_MESA3D = 66
    XNACK_FLAG = 0x100
    SRAMECC_FLAG = 0x200

cdef struct Elf:
    ElfFile file
    Symbol* definitions  # by the module's symbols; zeros for those that the file lacks
    uint32_t* indices  # likewise, in `symbols`; the two words of the scratch descriptor come last
    uint32_t symbol_count
    uint32_t area_sections[4]
    Vec[Section] sections
    Vec[Symbol] symbols
    Text names  # of both


cdef const char* isa_name(Module* module) noexcept nogil:
    cdef const char* triple = "amdgcn-unknown-unknown--"
    if module.abi != Abi.BARE:
        triple = "amdgcn-amd-amdpal--" if module.abi == Abi.PAL else "amdgcn-mesa-mesa3d--"
    return joined(module.arena, triple, module.target.name)


cdef uint32_t add_section(Elf* elf, const char* name, uint32_t type, uint32_t flags) noexcept nogil:
    cdef uint32_t start = add_name(elf.file.arena, &elf.names, name)
    elf.sections.push(elf.file.arena, Section(start, type, flags, 0, 0, 0, 0, 0, 1, 0))
    return elf.sections.size - 1


cdef void fill_section(
    Elf* elf, uint32_t index, uint32_t alignment, const void* data, uint64_t size
) noexcept nogil:
    """With zeros if `data` is NULL."""
    section = &elf.sections[index]
    section.offset, section.size, section.alignment = pad_to(&elf.file, alignment), size, alignment
    if data != NULL:
        put_bytes(&elf.file, data, size)
    elif section.type != SHT_NOBITS:
        put_zeros(&elf.file, size)


cdef void add_relocations(
    Elf* elf, const char* name, uint32_t section, Vec[Rel]* relocations
) noexcept nogil:
    if relocations.size:
        index = add_section(elf, name, SHT_REL, SHF_INFO_LINK)
        fill_section(elf, index, 8, relocations.items, relocations.size * sizeof(Rel))
        table = &elf.sections[index]
        table.link, table.info, table.entry_size = SYMTAB, section, sizeof(Rel)


# Symbols

cdef void define(
    Elf* elf, uint32_t symbol, uint32_t type, bint is_global, uint32_t section, uint64_t value,
    uint64_t size,
) noexcept nogil:
    name = add_name(elf.file.arena, &elf.names, symbol_name(elf.file.module, symbol))
    type |= STB_GLOBAL if is_global else 0
    elf.definitions[symbol] = Symbol(name, type, 0, section, value, size)


cdef uint32_t list_symbols(Elf* elf) noexcept nogil:
    """The local ones must come first. Returns the index of the first that is not."""
    cdef uint32_t first_global = 0, symbol, binding
    elf.symbols.resize(elf.file.arena, 1)
    for binding in range(2):
        first_global = elf.symbols.size
        for symbol in range(elf.symbol_count):
            if elf.definitions[symbol].name and elf.definitions[symbol].info >> 4 == binding:
                elf.indices[symbol] = elf.symbols.size
                elf.symbols.push(elf.file.arena, elf.definitions[symbol])
    return first_global


cdef uint32_t index_of(Elf* elf, uint32_t symbol) noexcept nogil:
    """What the file does not define is left to the driver."""
    cdef uint32_t slot = symbol
    if symbol >= SCRATCH_WORD0:
        slot = elf.symbol_count + symbol_index(symbol - SCRATCH_WORD0)
    if elf.indices[slot] == 0:
        elf.indices[slot] = elf.symbols.size
        name = add_name(elf.file.arena, &elf.names, symbol_name(elf.file.module, symbol))
        elf.symbols.push(elf.file.arena, Symbol(name, STT_NOTYPE | STB_GLOBAL, 0, NO_SECTION, 0, 0))
    return elf.indices[slot]


# Code

cdef void gather_routines(Elf* elf) noexcept nogil:
    cdef uint32_t i
    for i in range(elf.file.routines.size):
        routine, extent = elf.file.routines.items[i], elf.file.extents[i]
        symbol = function_symbol(routine.kernel.index)
        define(elf, symbol, STT_FUNC, is_exported(routine), TEXT, extent.offset, extent.size)


cdef bint is_absolute(Elf* elf, uint32_t symbol) noexcept nogil:
    return symbol >= SCRATCH_WORD0 or elf.definitions[symbol].section == SHN_AMDGPU_LDS


cdef void write_code(Elf* elf) noexcept nogil:
    cdef Vec[Rel]* relocations = elf.file.arena.make[Vec[Rel]]()
    cdef uint32_t type
    for reference in elf.file.code.references:
        type = R_AMDGPU_REL32_HI if reference.is_high else R_AMDGPU_REL32_LO
        type = R_AMDGPU_ABS32_LO if is_absolute(elf, reference.symbol) else type
        symbol = index_of(elf, reference.symbol)
        relocations.push(elf.file.arena, Rel(4 * reference.word, type, symbol))
    fill_section(elf, TEXT, TEXT_ALIGNMENT, elf.file.code.words.items, 4 * elf.file.code.words.size)
    add_relocations(elf, ".rel.text", TEXT, relocations)


# Variables

cdef void add_area(
    Elf* elf, Area area, const char* name, uint32_t type, uint32_t flags
) noexcept nogil:
    if elf.file.storage.alignments[<int>area]:
        elf.area_sections[<int>area] = add_section(elf, name, type, flags)


cdef void gather_variables(Elf* elf) noexcept nogil:
    cdef uint32_t i
    add_area(elf, Area.CONSTANTS, ".rodata", SHT_PROGBITS, SHF_ALLOC)
    add_area(elf, Area.WRITABLE, ".data", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE)
    add_area(elf, Area.ZEROS, ".bss", SHT_NOBITS, SHF_ALLOC | SHF_WRITE)
    for i in range(elf.file.module.globals.size):
        variable, home = &elf.file.module.globals[i], &elf.file.storage.homes[i]
        if variable.space == Space.LDS and variable.is_external:
            define(
                elf, global_symbol(i), STT_OBJECT, True, SHN_AMDGPU_LDS, variable.alignment,
                variable.size,
            )
        elif home.area != Area.NOT_STORED:
            define(
                elf, global_symbol(i), STT_OBJECT, is_visible(&variable.symbol),
                elf.area_sections[<int>home.area], home.offset, variable.size,
            )


cdef void write_variables(Elf* elf) noexcept nogil:
    cdef Vec[Rel]* relocations = elf.file.arena.make[Vec[Rel]]()
    cdef Storage* storage = &elf.file.storage
    cdef Global* variable
    cdef uint32_t area, i
    cdef int64_t addend
    for area in range(Area.AREA_COUNT):
        if elf.area_sections[area]:
            fill_section(
                elf, elf.area_sections[area], storage.alignments[area], NULL, storage.sizes[area]
            )
    for i in range(elf.file.module.globals.size):
        variable, home = &elf.file.module.globals[i], &storage.homes[i]
        if home.area != Area.CONSTANTS and home.area != Area.WRITABLE:
            continue
        section = &elf.sections[elf.area_sections[<int>home.area]]
        start = elf.file.out.items + section.offset + home.offset
        if variable.data != NULL:
            memcpy(start, variable.data, variable.size)
        for each in variable.relocations:
            addend, symbol = each.addend, index_of(elf, symbol_of(&each))
            memcpy(start + each.offset, &addend, sizeof(addend))
            relocations.push(elf.file.arena, Rel(home.offset + each.offset, R_AMDGPU_ABS64, symbol))
    add_relocations(elf, ".rel.data", elf.area_sections[<int>Area.WRITABLE], relocations)


# What the driver is told

cdef void put_note(
    Arena* arena, const char* owner, uint32_t type, const void* data, uint32_t size, Text* out
) noexcept nogil:
    cdef uint32_t header[3]
    header[0], header[1], header[2] = strlen(owner) + 1, size, type
    out.put(arena, header, sizeof(header))
    out.put(arena, owner)
    out.resize(arena, align_up(out.size + 1, 4))
    out.put(arena, data, size)
    out.resize(arena, align_up(out.size, 4))


cdef void write_notes(Elf* elf) noexcept nogil:
    cdef Arena* arena = elf.file.arena
    cdef Text* notes = arena.make[Text]()
    cdef Text* packed = arena.make[Text]()
    cdef Vec[uint32_t]* pairs = arena.make[Vec[uint32_t]]()
    name = isa_name(elf.file.module)
    put_note(arena, "AMD", NT_AMD_ISA_NAME, name, strlen(name), notes)
    if elf.file.module.has_pal_pairs:
        pal_pairs(elf.file.module, elf.file.routines, pairs)
        put_note(arena, "AMD", NT_AMD_PAL_METADATA, pairs.items, 4 * pairs.size, notes)
    elif elf.file.module.abi == Abi.PAL:
        write_msgpack(arena, pal_document(elf.file.module, elf.file.routines), packed)
        put_note(arena, "AMDGPU", NT_AMDGPU_METADATA, packed.items, packed.size, notes)
    fill_section(elf, add_section(elf, ".note", SHT_NOTE, 0), 4, notes.items, notes.size)


cdef void write_config(Elf* elf) noexcept nogil:
    cdef uint32_t* words = elf.file.arena.make[uint32_t](MOST_CONFIG_WORDS * elf.file.routines.size)
    cdef uint32_t count = 0
    for routine in elf.file.routines[0]:
        count += fill_config(routine.kernel, routine.target, words + count)
    fill_section(elf, add_section(elf, ".AMDGPU.config", SHT_PROGBITS, 0), 4, words, 4 * count)


cdef void write_header(Elf* elf) noexcept nogil:
    cdef FileHeader header
    target, abi = elf.file.module.target, elf.file.module.abi
    pad_to(&elf.file, 8)
    memset(&header, 0, sizeof(header))
    memcpy(header.identity, b"\x7fELF\2\1\1", 7)  # 64-bit, little-endian
    header.identity[7] = OS_PAL if abi == Abi.PAL else OS_MESA3D if abi == Abi.MESA3D else 0
    header.type, header.machine, header.version = ET_REL, EM_AMDGPU, 1
    header.flags = target.elf_machine
    header.flags |= XNACK_FLAG if target.xnack in (Setting.ANY, Setting.ON) else 0
    header.flags |= SRAMECC_FLAG if target.sramecc in (Setting.ANY, Setting.ON) else 0
    header.header_size, header.section_size = sizeof(header), sizeof(Section)
    header.sections_offset, header.section_count = elf.file.out.size, elf.sections.size
    header.names_section = STRTAB
    put_bytes(&elf.file, elf.sections.items, elf.sections.size * sizeof(Section))
    memcpy(elf.file.out.items, &header, sizeof(header))


cdef void write_relocatable(Module* module, Vec[Routine*]* routines, Text* out) noexcept nogil:
    cdef Arena* arena = module.arena
    cdef Elf* elf = arena.make[Elf]()
    begin_file(&elf.file, module, routines, out, sizeof(FileHeader))
    elf.symbol_count = 2 * max(module.globals.size, module.functions.size, 1U)
    elf.definitions = arena.make[Symbol](elf.symbol_count)
    elf.indices = arena.make[uint32_t](elf.symbol_count + 2)
    begin_names(arena, &elf.names)
    elf.sections.reserve(arena, 8)
    elf.sections.resize(arena, 1)
    add_section(elf, ".strtab", SHT_STRTAB, 0)
    add_section(elf, ".symtab", SHT_SYMTAB, 0)
    add_section(elf, ".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR)
    gather_routines(elf)
    gather_variables(elf)
    symbols = &elf.sections[SYMTAB]
    symbols.link, symbols.info, symbols.entry_size = STRTAB, list_symbols(elf), sizeof(Symbol)

    write_code(elf)
    write_variables(elf)
    if module.abi != Abi.PAL:
        write_config(elf)
    write_notes(elf)
    fill_section(elf, SYMTAB, 8, elf.symbols.items, elf.symbols.size * sizeof(Symbol))
    fill_section(elf, STRTAB, 1, elf.names.items, elf.names.size)
    write_header(elf)
