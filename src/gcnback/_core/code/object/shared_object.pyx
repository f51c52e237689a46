"""Does what `ld.lld -shared` does for one input: a read-only, a code and a writable segment.

Code reaches everything relative to itself, so those fixups are resolved here. Only whole addresses,
in initializers and in the slots of external variables, are left for the loader to relocate. Debug
information is not loaded, so it holds the addresses that the file states.
"""
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from gcnback._core.code.object.elf cimport (
    DT_HASH, DT_RELA, DT_RELAENT, DT_RELASZ, DT_STRSZ, DT_STRTAB, DT_SYMENT, DT_SYMTAB, ET_DYN,
    PF_R, PF_W, PF_X, PT_DYNAMIC, PT_LOAD, PT_NOTE, R_AMDGPU_ABS32, R_AMDGPU_ABS64,
    R_AMDGPU_REL32_HI, R_AMDGPU_REL64, R_AMDGPU_RELATIVE64, SHF_ALLOC, SHF_WRITE, SHT_DYNAMIC,
    SHT_DYNSYM, SHT_HASH, SHT_NOTE, SHT_RELA, SHT_STRTAB, STB_LOCAL, STV_HIDDEN, DynamicEntry,
    FileHeader, ProgramHeader, Rela, SymbolEntry,
)
from gcnback._core.code.object.object_file cimport (
    PAGE_BYTES, Fixup, ObjectSymbol, Section, Segment, add_section, add_symbol_table, add_table,
    append_bytes, symbol_value, write_sections, written,
)
from gcnback._core.support.errors cimport NOWHERE, ensure, unsupported

# The program headers. The first three are numbered as Segment is.
cdef enum:
    READ_ONLY_HEADER, CODE_HEADER, WRITABLE_HEADER, DYNAMIC_HEADER, NOTE_HEADER, HEADER_COUNT

cdef enum:
    DYNAMIC_ENTRIES = 6  # The last is null.
    RELOCATION_ENTRIES = 3  # So many more describe .rela.dyn.

# The sections from which a loader finds symbols and relocations.
cdef struct Tables:
    Section* symbols
    Section* exports  # It repeats the symbols that are not local.
    Section* hash
    Section* relocations  # It is NULL if there are none.
    Section* dynamic


cdef inline bint is_for_loader(const Section* section, const Fixup* fixup) noexcept nogil:
    return fixup.type == R_AMDGPU_ABS64 and section.header.flags & SHF_ALLOC


cdef void add_tables(ObjectFile* file, Tables* tables) noexcept nogil:
    cdef uint32_t relocations = 0, entries = DYNAMIC_ENTRIES
    for section in file.sections:
        for fixup in section.fixups:
            relocations += is_for_loader(section, &fixup)
    symbols = tables.symbols = add_symbol_table(file)
    cdef uint32_t count = file.symbols.size + 2 - symbols.header.info
    names = add_section(file, ".dynstr", SHT_STRTAB, SHF_ALLOC, 1)
    append_bytes(file, names, symbols.link.fragments[0].data, symbols.link.header.size)
    exports = add_table(file, ".dynsym", SHT_DYNSYM, SHF_ALLOC, count, sizeof(SymbolEntry), names)
    tables.exports, exports.header.info = exports, 1
    tables.hash = add_table(file, ".hash", SHT_HASH, SHF_ALLOC, 2 + 2 * count, 4, exports)
    tables.relocations = NULL
    if relocations:
        entries += RELOCATION_ENTRIES
        tables.relocations = add_table(
            file, ".rela.dyn", SHT_RELA, SHF_ALLOC, relocations, sizeof(Rela), exports
        )
    tables.dynamic = add_table(
        file, ".dynamic", SHT_DYNAMIC, SHF_ALLOC | SHF_WRITE, entries, sizeof(DynamicEntry), names
    )


cdef inline uint32_t export_index(const Tables* tables, uint32_t symbol) noexcept nogil:
    return symbol + 1 - tables.symbols.header.info


cdef uint32_t elf_hash(const char* name) noexcept nogil:
    """The function that the System V ABI prescribes."""
    cdef uint32_t hashed = 0
    while name[0]:
        hashed = (hashed << 4) + <uint8_t>name[0]
        hashed = (hashed ^ hashed >> 24 & 0xF0) & 0x0FFFFFFF
        name += 1
    return hashed


cdef void write_exports(ObjectFile* file, const Tables* tables, Text* out) noexcept nogil:
    cdef SymbolEntry* symbols = <SymbolEntry*>written(out, tables.symbols)
    cdef SymbolEntry* exports = <SymbolEntry*>written(out, tables.exports)
    cdef uint32_t count = tables.exports.header.size // sizeof(SymbolEntry), index
    cdef uint32_t* counts = <uint32_t*>written(out, tables.hash)
    cdef uint32_t* buckets = counts + 2
    cdef uint32_t* chains = buckets + count
    counts[0] = counts[1] = count
    for symbol in file.symbols:
        if symbol.binding != STB_LOCAL:
            index = export_index(tables, symbol.index)
            exports[index] = symbols[symbol.index]
            bucket = &buckets[elf_hash(symbol.name) % count]
            chains[index], bucket[0] = bucket[0], index


cdef void write_dynamic(const Tables* tables, Text* out) noexcept nogil:
    cdef DynamicEntry* entries = <DynamicEntry*>written(out, tables.dynamic)
    entries[0] = DynamicEntry(DT_SYMTAB, tables.exports.header.address)
    entries[1] = DynamicEntry(DT_SYMENT, sizeof(SymbolEntry))
    entries[2] = DynamicEntry(DT_STRTAB, tables.exports.link.header.address)
    entries[3] = DynamicEntry(DT_STRSZ, tables.exports.link.header.size)
    entries[4] = DynamicEntry(DT_HASH, tables.hash.header.address)
    if tables.relocations != NULL:
        entries[5] = DynamicEntry(DT_RELA, tables.relocations.header.address)
        entries[6] = DynamicEntry(DT_RELASZ, tables.relocations.header.size)
        entries[7] = DynamicEntry(DT_RELAENT, sizeof(Rela))


cdef Rela for_loader(const Tables* tables, const Fixup* fixup, uint64_t place) noexcept nogil:
    if fixup.symbol.section == NULL:
        return Rela(place, R_AMDGPU_ABS64, export_index(tables, fixup.symbol.index), fixup.addend)
    return Rela(place, R_AMDGPU_RELATIVE64, 0, symbol_value(fixup.symbol) + fixup.addend)


cdef void resolve(const Fixup* fixup, uint64_t place, char* bytes) noexcept nogil:
    ensure(fixup.symbol.section != NULL or fixup.type == R_AMDGPU_ABS64, "code refers to nothing")
    cdef uint64_t value = symbol_value(fixup.symbol) + fixup.addend
    if fixup.type != R_AMDGPU_ABS64 and fixup.type != R_AMDGPU_ABS32:
        value -= place
    if fixup.type == R_AMDGPU_REL32_HI:
        value >>= 32
    memcpy(bytes, &value, 8 if fixup.type in (R_AMDGPU_ABS64, R_AMDGPU_REL64) else 4)


cdef void check_is_loaded(ObjectFile* file, const ObjectSymbol* symbol) noexcept nogil:
    if symbol.section != NULL and symbol.section.segment == Segment.NOT_LOADED:
        unsupported(NOWHERE, file.arena.format(
            "'@%s' is used, but its section is not loaded", symbol.name
        ))


cdef void apply_fixups(ObjectFile* file, const Tables* tables, Text* out) noexcept nogil:
    cdef uint32_t count = 0
    for section in file.sections:
        for fixup in section.fixups:
            if section.segment != Segment.NOT_LOADED:
                check_is_loaded(file, fixup.symbol)
            place = section.header.address + fixup.offset
            if is_for_loader(section, &fixup):
                (<Rela*>written(out, tables.relocations))[count] = for_loader(tables, &fixup, place)
                count += 1
            else:
                resolve(&fixup, place, written(out, section) + fixup.offset)


cdef void cover(ProgramHeader* segment, const Section* section) noexcept nogil:
    """Makes the segment reach to the end of the section, and start with it if it is the first."""
    header = &section.header
    if segment.type == 0:
        segment.type, segment.offset, segment.alignment = PT_LOAD, header.offset, PAGE_BYTES
        segment.address = segment.physical_address = header.address
    segment.memory_size = max(segment.memory_size, header.address + header.size - segment.address)
    if section.segment != Segment.ZERO_FILLED:
        segment.file_size = header.offset + header.size - segment.offset


cdef void write_segments(ObjectFile* file, Text* out) noexcept nogil:
    cdef ProgramHeader* headers = <ProgramHeader*>(out.items + sizeof(FileHeader))
    headers[READ_ONLY_HEADER] = ProgramHeader(PT_LOAD, PF_R, 0, 0, 0, 0, 0, PAGE_BYTES)
    headers[CODE_HEADER].flags, headers[NOTE_HEADER].flags = PF_R | PF_X, PF_R
    headers[WRITABLE_HEADER].flags = headers[DYNAMIC_HEADER].flags = PF_R | PF_W
    for section in file.sections:
        if section.segment < Segment.ZERO_FILLED:
            cover(&headers[<int>section.segment], section)
        if section.header.type == SHT_DYNAMIC or section.header.type == SHT_NOTE:
            header = &headers[NOTE_HEADER if section.header.type == SHT_NOTE else DYNAMIC_HEADER]
            cover(header, section)
            header.type = PT_NOTE if section.header.type == SHT_NOTE else PT_DYNAMIC
            header.alignment = section.header.alignment
    for section in file.sections:
        if section.segment == Segment.ZERO_FILLED:
            cover(&headers[WRITABLE_HEADER], section)


cdef void write_shared_object(ObjectFile* file, Text* out) noexcept nogil:
    cdef Tables tables
    file.header.type, file.header.segments_offset = ET_DYN, sizeof(FileHeader)
    file.header.segment_size, file.header.segment_count = sizeof(ProgramHeader), HEADER_COUNT
    for symbol in file.symbols:
        if symbol.visibility == STV_HIDDEN and symbol.section != NULL:
            symbol.binding = STB_LOCAL
    add_tables(file, &tables)
    write_sections(file, tables.symbols, out)
    write_exports(file, &tables, out)
    write_dynamic(&tables, out)
    apply_fixups(file, &tables, out)
    write_segments(file, out)
