"""Each fixup becomes a relocation. As in LLVM's files for drivers, its addend is in the bytes."""
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from gcnback._core.code.object.elf cimport (
    ET_REL, R_AMDGPU_ABS64, R_AMDGPU_REL64, SHF_INFO_LINK, SHT_REL, Rel,
)
from gcnback._core.code.object.object_file cimport (
    Section, add_symbol_table, add_table, write_sections, written,
)
from gcnback._core.support.strings cimport joined


cdef void write_relocations(Section* table, Text* out) noexcept nogil:
    cdef Rel* entry = <Rel*>written(out, table)
    for fixup in table.patches.fixups:
        size = 8 if fixup.type in (R_AMDGPU_ABS64, R_AMDGPU_REL64) else 4
        memcpy(written(out, table.patches) + fixup.offset, &fixup.addend, size)
        entry[0] = Rel(fixup.offset, fixup.type, fixup.symbol.index)
        entry += 1


cdef void write_relocatable(ObjectFile* file, Text* out) noexcept nogil:
    cdef uint32_t i
    file.header.type = ET_REL
    symbols = add_symbol_table(file)
    for i in range(file.sections.size):
        section = file.sections[i]
        if section.fixups.size:
            name = joined(file.arena, ".rel", section.name)
            add_table(
                file, name, SHT_REL, SHF_INFO_LINK, section.fixups.size, sizeof(Rel), symbols
            ).patches = section
    write_sections(file, symbols, out)
    for section in file.sections:
        if section.patches != NULL:
            write_relocations(section, out)
