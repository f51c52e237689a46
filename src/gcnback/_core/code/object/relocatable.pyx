"""Each fixup becomes a relocation, and each comdat a group of sections.

As in LLVM's files, a relocation for HSA holds its addend, while for a driver that is in the bytes.
"""
from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memset, strcmp

from gcnback._core.code.object.elf cimport (
    ET_REL, GRP_COMDAT, R_AMDGPU_ABS64, R_AMDGPU_REL64, SHF_GROUP, SHF_INFO_LINK, SHT_GROUP,
    SHT_REL, SHT_RELA, STT_NOTYPE, Rel, Rela,
)
from gcnback._core.code.object.object_file cimport (
    ObjectSymbol, Section, add_symbol, add_symbol_table, add_table, write_sections, written,
)
from gcnback._core.module.symbols cimport Comdat, Symbol
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.strings cimport joined
from gcnback._core.target.abi.kernel cimport Abi

cdef struct Group:
    Section* table  # It is NULL if the comdat has no member in the object.
    ObjectSymbol* signature  # This gives it its name.
    Vec[Section*] members


# Relocations

cdef void add_relocations(ObjectFile* file, Section* section, Section* symbols) noexcept nogil:
    cdef bint has_addends = file.module.abi == Abi.HSA
    table = add_table(
        file, joined(file.arena, b".rela" if has_addends else b".rel", section.name),
        SHT_RELA if has_addends else SHT_REL, SHF_INFO_LINK | section.header.flags & SHF_GROUP,
        section.fixups.size, sizeof(Rela) if has_addends else sizeof(Rel), symbols,
    )
    table.patches, table.comdat = section, section.comdat


cdef void write_relocations(Section* table, Text* out) noexcept nogil:
    cdef char* entry = written(out, table)
    cdef Rela relocation
    for fixup in table.patches.fixups:
        relocation = Rela(fixup.offset, fixup.type, fixup.symbol.index, fixup.addend)
        memcpy(entry, &relocation, table.header.entry_size)
        entry += table.header.entry_size
        place = written(out, table.patches) + fixup.offset
        size = 8 if fixup.type in (R_AMDGPU_ABS64, R_AMDGPU_REL64) else 4
        if table.header.type == SHT_REL:
            memcpy(place, &fixup.addend, size)
        else:
            memset(place, 0, size)


# Groups

cdef ObjectSymbol* new_signature(ObjectFile* file, const Comdat* comdat) noexcept nogil:
    cdef Symbol source
    memset(&source, 0, sizeof(source))
    source.name = comdat.name
    return add_symbol(file, &source, STT_NOTYPE)


cdef void open_groups(ObjectFile* file, Group* groups) noexcept nogil:
    """A member usually has the comdat's name. Otherwise a local symbol is added that has."""
    cdef uint32_t i
    for symbol in file.symbols:
        comdat = symbol.section.comdat if symbol.section != NULL else NULL
        if comdat != NULL and strcmp(symbol.name, comdat.name) == 0:
            groups[comdat.index].signature = symbol
    for i in range(file.sections.size):
        comdat = file.sections[i].comdat
        if comdat != NULL and groups[comdat.index].table == NULL:
            group = &groups[comdat.index]
            group.table = add_table(file, ".group", SHT_GROUP, 0, 1, sizeof(uint32_t), NULL)
            if group.signature == NULL:
                group.signature = new_signature(file, comdat)
                group.signature.section = group.table


cdef void close_groups(ObjectFile* file, Group* groups, Section* symbols) noexcept nogil:
    for section in file.sections:
        if section.comdat != NULL:
            group = &groups[section.comdat.index]
            group.members.push(file.arena, section)
            group.table.header.size += sizeof(uint32_t)
            group.table.link, group.table.header.info = symbols, group.signature.index


cdef void write_group(Group* group, Text* out) noexcept nogil:
    cdef uint32_t* words = <uint32_t*>written(out, group.table)
    cdef uint32_t i
    words[0] = GRP_COMDAT
    for i in range(group.members.size):
        words[1 + i] = group.members[i].index


cdef void write_relocatable(ObjectFile* file, Text* out) noexcept nogil:
    cdef Group* groups = file.arena.make[Group](file.module.comdat_count)
    cdef uint32_t i
    file.header.type = ET_REL
    open_groups(file, groups)
    for section in file.sections:
        if section.start != NULL:
            file.symbols.push(file.arena, section.start)
    symbols = add_symbol_table(file)
    for i in range(file.sections.size):
        if file.sections[i].fixups.size:
            add_relocations(file, file.sections[i], symbols)
    close_groups(file, groups, symbols)
    write_sections(file, symbols, out)
    for section in file.sections:
        if section.patches != NULL:
            write_relocations(section, out)
    for i in range(file.module.comdat_count):
        if groups[i].table != NULL:
            write_group(&groups[i], out)
