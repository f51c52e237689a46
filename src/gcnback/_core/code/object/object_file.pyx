"""The model that stands between the compiler and the two kinds of ELF file.

It is an assembler's: contents.pyx fills sections with fragments, defines symbols in them, and notes
a fixup wherever an address is not yet known. relocatable.pyx then turns the fixups into relocations
for another linker, while shared_object.pyx resolves them itself. Neither writer knows what a
section is for, so a new kind of section needs no change in them.

The whole layout is known before a byte is written, so the file is allocated once.
"""
from libc.string cimport memcpy, strcmp, strlen, strncmp

from gcnback._core.code.object.elf cimport (
    ET_DYN, SHF_ALLOC, SHF_EXECINSTR, SHF_GROUP, SHF_WRITE, SHN_AMDGPU_LDS, SHN_UNDEF,
    SHT_FINI_ARRAY, SHT_GROUP, SHT_INIT_ARRAY, SHT_NOBITS, SHT_PROGBITS, SHT_STRTAB, SHT_SYMTAB,
    STB_GLOBAL, STB_LOCAL, STB_WEAK, STT_SECTION, STV_HIDDEN, STV_PROTECTED, NoteHeader,
    ProgramHeader, SymbolEntry,
)
from gcnback._core.module.symbols cimport Linkage, Visibility
from gcnback._core.support.bits cimport align_up
from gcnback._core.support.errors cimport NOWHERE, unsupported

cdef extern from * nogil:
    """
    // The writers make these sections, or a linker gives them a meaning. A null ends the list.
    static const char *const RESERVED_SECTIONS[] = {
        ".note", ".dynsym", ".dynstr", ".dynamic", ".hash", ".symtab", ".strtab", ".shstrtab",
        ".rel", ".rela", ".AMDGPU.config", ".AMDGPU.disasm", ".group", ".debug_abbrev",
        ".debug_info", ".debug_line", ".debug_rnglists", ".ctors", ".dtors", ".tdata", ".tbss",
        nullptr};
    """
    const char* RESERVED_SECTIONS[]

cdef enum:
    MOST_SECTIONS = 1000  # They are searched one by one.
    MOST_SECTIONS_WITH_GROUPS = 0xFE00  # ELF gives the numbers from 0xFF00 on other meanings.
    LARGEST_FILE = 1 << 30
    USUAL_NAME_BYTES = 24


# Sections

cdef Section* add_section(
    ObjectFile* file, const char* name, uint32_t type, uint32_t flags, uint32_t alignment
) noexcept nogil:
    cdef Section* section = file.arena.make[Section]()
    section.name = name
    section.header.type, section.header.flags, section.header.alignment = type, flags, alignment
    file.sections.push(file.arena, section)
    return section


cdef Section* add_table(
    ObjectFile* file, const char* name, uint32_t type, uint32_t flags, uint32_t count,
    uint32_t entry_size, Section* link,
) noexcept nogil:
    table = add_section(file, name, type, flags, min(entry_size, 8U))
    table.header.size, table.header.entry_size = <uint64_t>count * entry_size, entry_size
    table.link = link
    return table


cdef bint is_within(const char* name, const char* group) noexcept nogil:
    """As .bss and .bss.x are within .bss."""
    cdef size_t length = strlen(group)
    return strncmp(name, group, length) == 0 and name[length] in b".\0"


cdef uint32_t section_type(const char* name) noexcept nogil:
    if is_within(name, ".init_array"):
        return SHT_INIT_ARRAY
    if is_within(name, ".fini_array"):
        return SHT_FINI_ARRAY
    return SHT_NOBITS if is_within(name, ".bss") else SHT_PROGBITS


cdef void refuse_section(ObjectFile* file, const Symbol* owner, const char* why) noexcept nogil:
    unsupported(owner.position, file.arena.format(
        "the section of '@%s' is not supported: %s", owner.name, why
    ))


cdef uint32_t named_section_flags(
    ObjectFile* file, const Symbol* owner, uint32_t flags
) noexcept nogil:
    """Assemblers and linkers go by some names, whatever stands in the section."""
    cdef const char* name = owner.section
    cdef uint32_t i = 0
    while RESERVED_SECTIONS[i] != NULL:
        if is_within(name, RESERVED_SECTIONS[i]):
            refuse_section(file, owner, "that name is reserved")
        i += 1
    cdef bint needs_linker = section_type(name) in (SHT_INIT_ARRAY, SHT_FINI_ARRAY)
    if needs_linker and not file.module.options.relocatable:
        refuse_section(file, owner, "that name is reserved")
    if file.shared_sections.size > MOST_SECTIONS:
        refuse_section(file, owner, "there are too many")
    if is_within(name, ".AMDGPU.comment") and not flags & SHF_EXECINSTR:
        return 0
    return flags | (SHF_WRITE if is_within(name, ".data") or is_within(name, ".bss") else 0)


cdef Section* section_for(
    ObjectFile* file, const Symbol* owner, const char* usual, uint32_t flags
) noexcept nogil:
    cdef const char* name = usual
    if owner.section != NULL:
        name, flags = owner.section, named_section_flags(file, owner, flags)
    if flags & SHF_EXECINSTR and flags & SHF_WRITE:
        refuse_section(file, owner, "it is one for data")
    if has_comdat(file.module, owner):
        name = owner.section or file.arena.format("%s.%s", usual, owner.name)
        section = add_section(file, name, section_type(name), flags | SHF_GROUP, 1)
        section.comdat = owner.comdat
        return section
    for section in file.shared_sections:
        if strcmp(section.name, name) == 0:
            if (section.header.flags ^ flags) & SHF_EXECINSTR:
                refuse_section(file, owner, "it would hold both code and data")
            section.header.flags |= flags
            return section
    return add_shared_section(file, name, flags, 1)


cdef Section* add_shared_section(
    ObjectFile* file, const char* name, uint32_t flags, uint32_t alignment
) noexcept nogil:
    section = add_section(file, name, section_type(name), flags, alignment)
    file.shared_sections.push(file.arena, section)
    return section


cdef uint64_t reserve_bytes(Section* section, uint64_t size, uint32_t alignment) noexcept nogil:
    cdef uint64_t offset = align_up(section.header.size, alignment)
    section.header.size = offset + size
    section.header.alignment = max(section.header.alignment, <uint64_t>alignment)
    return offset


cdef uint64_t append_bytes(
    ObjectFile* file, Section* section, const void* data, uint64_t size
) noexcept nogil:
    offset = reserve_bytes(section, size, 1)
    if size:
        section.fragments.push(file.arena, Fragment(offset, data, size))
    return offset


cdef uint32_t begin_note(Arena* arena, Text* text, const char* owner, uint32_t type) noexcept nogil:
    cdef NoteHeader header = NoteHeader(strlen(owner) + 1, 0, type)
    cdef uint32_t start = text.size
    text.put(arena, &header, sizeof(header))
    text.put(arena, owner)
    text.resize(arena, align_up(text.size + 1, 4))
    return start


cdef void end_note(Arena* arena, Text* text, uint32_t start) noexcept nogil:
    cdef NoteHeader* header = <NoteHeader*>(text.items + start)
    header.size = text.size - start - sizeof(NoteHeader) - align_up(header.owner_size, 4)
    text.resize(arena, align_up(text.size, 4))


# Symbols

cdef ObjectSymbol* add_symbol(ObjectFile* file, const Symbol* source, uint32_t type) noexcept nogil:
    cdef ObjectSymbol* symbol = file.arena.make[ObjectSymbol]()
    symbol.name, symbol.type = source.name, type
    if source.linkage != Linkage.INTERNAL:
        symbol.binding = STB_GLOBAL if source.linkage == Linkage.EXTERNAL else STB_WEAK
    if source.visibility != Visibility.DEFAULT_VISIBILITY:
        symbol.visibility = STV_HIDDEN if source.visibility == Visibility.HIDDEN else STV_PROTECTED
    file.symbols.push(file.arena, symbol)
    return symbol


cdef ObjectSymbol* section_symbol(ObjectFile* file, Section* section) noexcept nogil:
    if section.start == NULL:
        section.start = file.arena.make[ObjectSymbol]()
        section.start.name, section.start.type, section.start.section = "", STT_SECTION, section
    return section.start


cdef Text* new_names(Arena* arena, uint32_t count) noexcept nogil:
    """A string table begins with the empty name."""
    cdef Text* names = arena.make[Text]()
    (<Vec[char]*>names).reserve(arena, USUAL_NAME_BYTES * (count + 1))
    names.size = 1
    return names


cdef uint32_t add_name(Arena* arena, Text* names, const char* name) noexcept nogil:
    cdef uint32_t start = names.size
    names.put(arena, name, strlen(name) + 1)
    return start


cdef Section* add_symbol_table(ObjectFile* file) noexcept nogil:
    cdef uint32_t locals = 1, next_local = 1, next_global
    names = new_names(file.arena, file.symbols.size)
    for symbol in file.symbols:
        symbol.name_offset = add_name(file.arena, names, symbol.name)
        locals += symbol.binding == STB_LOCAL
    next_global = locals
    for symbol in file.symbols:
        counter = &next_local if symbol.binding == STB_LOCAL else &next_global
        symbol.index = counter[0]
        counter[0] += 1
    strings = add_section(file, ".strtab", SHT_STRTAB, 0, 1)
    append_bytes(file, strings, names.items, names.size)
    table = add_table(file, ".symtab", SHT_SYMTAB, 0, next_global, sizeof(SymbolEntry), strings)
    table.header.info = locals
    return table


cdef SymbolEntry entry_of(const ObjectSymbol* symbol) noexcept nogil:
    cdef uint32_t section = SHN_AMDGPU_LDS if symbol.is_in_lds else SHN_UNDEF
    if symbol.section != NULL:
        section = symbol.section.index
    return SymbolEntry(
        symbol.name_offset, symbol.binding << 4 | symbol.type, symbol.visibility, section,
        symbol_value(symbol), symbol.size,
    )


# Layout

cdef Segment segment_of(const SectionHeader* header) noexcept nogil:
    if not header.flags & SHF_ALLOC:
        return Segment.NOT_LOADED
    if header.flags & SHF_WRITE:
        return Segment.ZERO_FILLED if header.type == SHT_NOBITS else Segment.WRITABLE
    return Segment.EXECUTABLE if header.flags & SHF_EXECINSTR else Segment.READ_ONLY


cdef Section* add_section_names(ObjectFile* file) noexcept nogil:
    table = add_section(file, ".shstrtab", SHT_STRTAB, 0, 1)
    names = new_names(file.arena, file.sections.size // 2)
    for section in file.sections:
        section.header.name = add_name(file.arena, names, section.name)
        section.segment = segment_of(&section.header)
    append_bytes(file, table, names.items, names.size)
    return table


cdef uint64_t lay_out(ObjectFile* file) noexcept nogil:
    """Returns where the last section ends.

    An address is the offset in the file plus a page for each earlier segment. So no two segments
    share a page, and the file needs no padding between them.
    """
    cdef uint64_t end = sizeof(FileHeader) + file.header.segment_count * sizeof(ProgramHeader)
    cdef uint64_t zeros = 0
    cdef uint32_t count = 1, segment
    for section in file.sections:
        if section.header.type == SHT_GROUP:  # It must have a lower number than its members.
            section.index, count = count, count + 1
    for segment in range(Segment.SEGMENT_KIND_COUNT):
        for section in file.sections:
            if <uint32_t>section.segment != segment:
                continue
            header = &section.header
            if not section.index:
                section.index, count = count, count + 1
            header.offset = end = align_up(end, header.alignment)
            if segment == Segment.ZERO_FILLED:
                header.address = align_up(end + zeros, header.alignment)
                zeros = header.address + header.size - end
            else:
                header.address, end = end, end + header.size
            header.address += PAGE_BYTES * min(segment, <uint32_t>Segment.WRITABLE)
            if file.header.type != ET_DYN or segment == Segment.NOT_LOADED:
                header.address = 0
    return end


cdef void write_sections(ObjectFile* file, Section* symbols, Text* out) noexcept nogil:
    names = add_section_names(file)
    cdef uint64_t end = align_up(lay_out(file), 8)
    if end > LARGEST_FILE:
        unsupported(NOWHERE, "the object would be larger than 1 GiB")
    if file.sections.size > MOST_SECTIONS_WITH_GROUPS:
        unsupported(NOWHERE, "the object would have too many sections")
    header = &file.header
    header.header_size, header.section_size = sizeof(FileHeader), sizeof(SectionHeader)
    header.sections_offset, header.section_count = end, file.sections.size + 1
    header.names_section = names.index
    out.size = end + header.section_count * sizeof(SectionHeader)
    out.items = file.arena.make[char](out.size)
    memcpy(out.items, header, sizeof(FileHeader))
    for section in file.sections:
        if section.link != NULL:
            section.header.link = section.link.index
        if section.patches != NULL:
            section.header.info = section.patches.index
        (<SectionHeader*>(out.items + end))[section.index] = section.header
        for fragment in section.fragments:
            memcpy(written(out, section) + fragment.offset, fragment.data, fragment.size)
    for symbol in file.symbols:
        (<SymbolEntry*>written(out, symbols))[symbol.index] = entry_of(symbol)
