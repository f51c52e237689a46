"""Writes an ELF shared object as the linker would: a read-only, a code and a writable segment.

Code reaches everything relative to itself. Only addresses in initializers, and those of external
variables, are left for the loader to relocate.
"""
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from gcnback._core.code.function cimport is_exported
from gcnback._core.code.object.data_layout cimport Area, symbol_of
from gcnback._core.code.object.descriptor cimport (
    DESCRIPTOR_BYTES, DESCRIPTOR_WORDS, ENTRY_OFFSET_WORD, fill_descriptor,
)
from gcnback._core.code.object.elf cimport (
    DT_HASH, DT_NULL, DT_RELA, DT_RELAENT, DT_RELASZ, DT_STRSZ, DT_STRTAB, DT_SYMENT, DT_SYMTAB,
    EM_AMDGPU, ET_DYN, NT_AMDGPU_METADATA, PF_R, PF_W, PF_X, PT_DYNAMIC, PT_LOAD, PT_NOTE,
    R_AMDGPU_ABS64, R_AMDGPU_RELATIVE64, SHF_ALLOC, SHF_EXECINSTR, SHF_WRITE, SHT_DYNAMIC,
    SHT_DYNSYM, SHT_HASH, SHT_NOBITS, SHT_NOTE, SHT_PROGBITS, SHT_RELA, SHT_STRTAB, SHT_SYMTAB,
    STB_GLOBAL, STT_FUNC, STT_NOTYPE, STT_OBJECT, STV_PROTECTED, TEXT_ALIGNMENT, ElfFile,
    FileHeader, Rela, Section, Segment, Symbol, add_name, begin_file, begin_names, joined, pad_to,
    put_bytes, put_zeros,
)
from gcnback._core.code.object.hsa_metadata cimport Notation, write_metadata
from gcnback._core.code.object.relocatable cimport write_relocatable
from gcnback._core.module.module cimport Global
from gcnback._core.module.symbols cimport function_symbol, global_symbol, is_visible
from gcnback._core.support.arena cimport Arena
from gcnback._core.support.errors cimport ensure
from gcnback._core.target.abi.kernel cimport Abi
from gcnback._core.target.processor cimport Target

# The sections, in the order of their headers. The last three are left out unless needed.
cdef enum:
    NO_SECTION, NOTE, DYNSYM, HASH, DYNSTR, RODATA, TEXT, DYNAMIC, SYMTAB, STRTAB, SHSTRTAB
    DATA, BSS, RELA
    SECTION_COUNT

cdef enum:
    SEGMENT_COUNT = 5
    PAGE = 0x1000

# Where one of the module's symbols lies.
cdef struct Place:
    uint32_t section
    uint64_t offset
    uint64_t size
    uint32_t undefined  # of an external variable: its index among the dynamic symbols

cdef struct Elf:
    ElfFile file
    Place* places
    Section sections[SECTION_COUNT]
    Text section_names
    Text symbol_names
    Vec[Symbol] locals  # each list starts with the null symbol
    Vec[Symbol] exports
    Vec[Rela] relocations


cdef void open_section(
    Elf* elf, uint32_t index, const char* name, uint32_t type, uint32_t flags, uint32_t alignment
) noexcept nogil:
    cdef Section* section = &elf.sections[index]
    cdef uint32_t segment = 2 if flags & SHF_WRITE else 1 if index == TEXT else 0
    section.name = add_name(elf.file.arena, &elf.section_names, name)
    section.type, section.flags = type, flags
    section.offset, section.alignment = pad_to(&elf.file, alignment), alignment
    if flags & SHF_ALLOC:  # each segment starts on a page of its own
        section.address = section.offset + PAGE * segment


cdef void close_section(Elf* elf, uint32_t index, const void* data, size_t size) noexcept nogil:
    """Ends a section with these bytes."""
    put_bytes(&elf.file, data, size)
    elf.sections[index].size = elf.file.out.size - elf.sections[index].offset


cdef void leave_room(Elf* elf, uint32_t index, uint32_t size) noexcept nogil:
    """Ends a section with zeros, which are overwritten once addresses are known."""
    put_zeros(&elf.file, size)
    close_section(elf, index, NULL, 0)


cdef inline char* contents(Elf* elf, uint32_t section, uint64_t offset) noexcept nogil:
    return elf.file.out.items + elf.sections[section].offset + offset


cdef inline uint64_t address_of(Elf* elf, uint32_t symbol) noexcept nogil:
    return elf.sections[elf.places[symbol].section].address + elf.places[symbol].offset


# Symbols, relative to their sections

cdef void add_symbol(
    Elf* elf, const char* name, uint32_t type, bint is_global, Place place
) noexcept nogil:
    cdef uint32_t start = add_name(elf.file.arena, &elf.symbol_names, name)
    cdef Symbol symbol = Symbol(start, type, 0, place.section, place.offset, place.size)
    if is_global:
        symbol.info |= STB_GLOBAL
        symbol.other = STV_PROTECTED if place.section != NO_SECTION else 0
        elf.exports.push(elf.file.arena, symbol)
    else:
        elf.locals.push(elf.file.arena, symbol)


cdef void gather_routines(Elf* elf) noexcept nogil:
    cdef Place descriptor = Place(RODATA, 0, DESCRIPTOR_BYTES, 0)
    cdef uint32_t i
    for i in range(elf.file.routines.size):
        routine, extent = elf.file.routines.items[i], elf.file.extents[i]
        name = routine.kernel.name
        place = &elf.places[function_symbol(routine.kernel.index)]
        place[0] = Place(TEXT, extent.offset, extent.size, 0)
        add_symbol(elf, name, STT_FUNC, is_exported(routine), place[0])
        if not routine.kernel.is_function:
            add_symbol(elf, joined(elf.file.arena, name, ".kd"), STT_OBJECT, True, descriptor)
            descriptor.offset += DESCRIPTOR_BYTES


cdef inline uint32_t section_of(Area area) noexcept nogil:
    if area == Area.CONSTANTS:
        return RODATA
    return DATA if area == Area.WRITABLE else BSS


cdef uint32_t gather_variables(Elf* elf) noexcept nogil:
    """Returns how many relocations they need."""
    cdef uint32_t relocations = 0, i
    for i in range(elf.file.module.globals.size):
        variable, home = &elf.file.module.globals[i], &elf.file.storage.homes[i]
        place = &elf.places[global_symbol(i)]
        if not home.is_used:
            continue
        place[0] = Place(section_of(home.area), home.offset, variable.size, 0)
        if variable.is_external:
            place.undefined = elf.exports.size
            add_symbol(elf, variable.symbol.name, STT_NOTYPE, True, Place(NO_SECTION, 0, 0, 0))
            relocations += home.area != Area.NOT_STORED
        else:
            add_symbol(
                elf, variable.symbol.name, STT_OBJECT, is_visible(&variable.symbol), place[0]
            )
            relocations += variable.relocations.size
    return relocations


# Sections

cdef void write_note(Elf* elf) noexcept nogil:
    cdef ElfFile* file = &elf.file
    cdef uint32_t header[3]
    open_section(elf, NOTE, ".note", SHT_NOTE, SHF_ALLOC, 4)
    put_zeros(&elf.file, sizeof(header))
    put_bytes(&elf.file, b"AMDGPU\0\0", 8)
    cdef uint32_t start = elf.file.out.size
    write_metadata(file.arena, file.module.target, file.routines, Notation.MSGPACK, file.out)
    header[0], header[1], header[2] = 7, elf.file.out.size - start, NT_AMDGPU_METADATA
    memcpy(contents(elf, NOTE, 0), header, sizeof(header))
    pad_to(&elf.file, 4)
    close_section(elf, NOTE, NULL, 0)


cdef uint32_t elf_hash(const char* name) noexcept nogil:
    cdef uint32_t hashed = 0
    while name[0]:
        hashed = (hashed << 4) + <uint8_t>name[0]
        hashed = (hashed ^ hashed >> 24 & 0xF0) & 0x0FFFFFFF
        name += 1
    return hashed


cdef void write_hash(Elf* elf) noexcept nogil:
    cdef uint32_t count = elf.exports.size, i
    cdef uint32_t* table = elf.file.arena.make[uint32_t](2 + 2 * count)
    cdef uint32_t* buckets = table + 2
    cdef uint32_t* chains = buckets + count
    table[0] = table[1] = count
    for i in range(1, count):
        bucket = &buckets[elf_hash(elf.symbol_names.items + elf.exports[i].name) % count]
        chains[i], bucket[0] = bucket[0], i
    open_section(elf, HASH, ".hash", SHT_HASH, SHF_ALLOC, 4)
    elf.sections[HASH].link, elf.sections[HASH].entry_size = DYNSYM, 4
    close_section(elf, HASH, table, 4 * (2 + 2 * count))


cdef void write_read_only(Elf* elf, uint32_t relocations) noexcept nogil:
    write_note(elf)
    open_section(elf, DYNSYM, ".dynsym", SHT_DYNSYM, SHF_ALLOC, 8)
    describe_table(elf, DYNSYM, DYNSTR, 1, sizeof(Symbol))
    leave_room(elf, DYNSYM, elf.exports.size * sizeof(Symbol))
    write_hash(elf)
    open_section(elf, DYNSTR, ".dynstr", SHT_STRTAB, SHF_ALLOC, 1)
    close_section(elf, DYNSTR, elf.symbol_names.items, elf.symbol_names.size)
    if relocations:
        open_section(elf, RELA, ".rela.dyn", SHT_RELA, SHF_ALLOC, 8)
        describe_table(elf, RELA, DYNSYM, 0, sizeof(Rela))
        leave_room(elf, RELA, relocations * sizeof(Rela))
    alignment = elf.file.storage.alignments[<int>Area.CONSTANTS]
    open_section(elf, RODATA, ".rodata", SHT_PROGBITS, SHF_ALLOC, alignment)
    leave_room(elf, RODATA, elf.file.storage.sizes[<int>Area.CONSTANTS])


cdef void describe_table(
    Elf* elf, uint32_t index, uint32_t link, uint32_t info, uint32_t entry_size
) noexcept nogil:
    section = &elf.sections[index]
    section.link, section.info, section.entry_size = link, info, entry_size


cdef void put_dynamic(Elf* elf, uint64_t tag, uint64_t value) noexcept nogil:
    cdef uint64_t entry[2]
    entry[0], entry[1] = tag, value
    put_bytes(&elf.file, entry, sizeof(entry))


cdef void write_dynamic(Elf* elf) noexcept nogil:
    open_section(elf, DYNAMIC, ".dynamic", SHT_DYNAMIC, SHF_ALLOC | SHF_WRITE, 8)
    elf.sections[DYNAMIC].link, elf.sections[DYNAMIC].entry_size = DYNSTR, 16
    put_dynamic(elf, DT_SYMTAB, elf.sections[DYNSYM].address)
    put_dynamic(elf, DT_SYMENT, sizeof(Symbol))
    put_dynamic(elf, DT_STRTAB, elf.sections[DYNSTR].address)
    put_dynamic(elf, DT_STRSZ, elf.sections[DYNSTR].size)
    put_dynamic(elf, DT_HASH, elf.sections[HASH].address)
    if elf.sections[RELA].size:
        put_dynamic(elf, DT_RELA, elf.sections[RELA].address)
        put_dynamic(elf, DT_RELASZ, elf.sections[RELA].size)
        put_dynamic(elf, DT_RELAENT, sizeof(Rela))
    put_dynamic(elf, DT_NULL, 0)
    close_section(elf, DYNAMIC, NULL, 0)


cdef void write_data(Elf* elf) noexcept nogil:
    cdef uint32_t flags = SHF_ALLOC | SHF_WRITE
    cdef uint32_t data_alignment = elf.file.storage.alignments[<int>Area.WRITABLE]
    cdef uint32_t zeros_alignment = elf.file.storage.alignments[<int>Area.ZEROS]
    if data_alignment or zeros_alignment:
        open_section(elf, DATA, ".data", SHT_PROGBITS, flags, max(data_alignment, 1U))
        leave_room(elf, DATA, elf.file.storage.sizes[<int>Area.WRITABLE])
        open_section(elf, BSS, ".bss", SHT_NOBITS, flags, max(zeros_alignment, 1U))
        elf.sections[BSS].size = elf.file.storage.sizes[<int>Area.ZEROS]


cdef void write_symbols(Elf* elf) noexcept nogil:
    cdef uint32_t i
    for i in range(elf.locals.size):
        elf.locals[i].value += elf.sections[elf.locals[i].section].address
    for i in range(elf.exports.size):
        elf.exports[i].value += elf.sections[elf.exports[i].section].address
    memcpy(contents(elf, DYNSYM, 0), elf.exports.items, elf.sections[DYNSYM].size)
    open_section(elf, SYMTAB, ".symtab", SHT_SYMTAB, 0, 8)
    describe_table(elf, SYMTAB, STRTAB, elf.locals.size, sizeof(Symbol))
    put_bytes(&elf.file, elf.locals.items, elf.locals.size * sizeof(Symbol))
    close_section(elf, SYMTAB, elf.exports.items + 1, (elf.exports.size - 1) * sizeof(Symbol))
    open_section(elf, STRTAB, ".strtab", SHT_STRTAB, 0, 1)
    close_section(elf, STRTAB, elf.symbol_names.items, elf.symbol_names.size)
    open_section(elf, SHSTRTAB, ".shstrtab", SHT_STRTAB, 0, 1)
    close_section(elf, SHSTRTAB, elf.section_names.items, elf.section_names.size)


# What had to wait for addresses

cdef void fill_descriptors(Elf* elf) noexcept nogil:
    cdef uint32_t words[DESCRIPTOR_WORDS]
    cdef uint32_t offset = 0, symbol
    cdef int64_t entry
    for routine in elf.file.routines[0]:
        if not routine.kernel.is_function:
            symbol = function_symbol(routine.kernel.index)
            fill_descriptor(routine.kernel, routine.target, elf.places[symbol].size, words)
            entry = address_of(elf, symbol) - (elf.sections[RODATA].address + offset)
            memcpy(&words[ENTRY_OFFSET_WORD], &entry, sizeof(entry))
            memcpy(contents(elf, RODATA, offset), words, DESCRIPTOR_BYTES)
            offset += DESCRIPTOR_BYTES


cdef void fill_references(Elf* elf) noexcept nogil:
    cdef uint64_t distance
    cdef uint32_t half
    for reference in elf.file.code.references:
        ensure(elf.places[reference.symbol].section != NO_SECTION, "a callee was not compiled")
        distance = address_of(elf, reference.symbol) - elf.sections[TEXT].address
        distance -= 4 * reference.origin
        half = distance >> 32 if reference.is_high else distance
        memcpy(contents(elf, TEXT, 4 * reference.word), &half, sizeof(half))


cdef void relocate(Elf* elf, uint64_t address, uint32_t symbol, int64_t addend) noexcept nogil:
    cdef Rela entry = Rela(address, R_AMDGPU_ABS64, elf.places[symbol].undefined, addend)
    if not entry.symbol:
        entry.type, entry.addend = R_AMDGPU_RELATIVE64, address_of(elf, symbol) + addend
    elf.relocations.push(elf.file.arena, entry)


cdef void fill_variables(Elf* elf) noexcept nogil:
    cdef Global* variable
    cdef uint32_t i, symbol
    for i in range(elf.file.module.globals.size):
        if elf.file.storage.homes[i].area not in (Area.CONSTANTS, Area.WRITABLE):
            continue
        variable, symbol = &elf.file.module.globals[i], global_symbol(i)
        place = &elf.places[symbol]
        if variable.is_external:
            relocate(elf, address_of(elf, symbol), symbol, 0)
        elif variable.data != NULL:
            memcpy(contents(elf, place.section, place.offset), variable.data, variable.size)
        for each in variable.relocations:
            relocate(elf, address_of(elf, symbol) + each.offset, symbol_of(&each), each.addend)
    if elf.relocations.size:
        memcpy(contents(elf, RELA, 0), elf.relocations.items, elf.sections[RELA].size)


cdef Segment segment_of(
    const Section* section, uint32_t type, uint32_t flags, uint32_t alignment
) noexcept nogil:
    return Segment(
        type, flags, section.offset, section.address, section.address, section.size, section.size,
        alignment,
    )


cdef void write_headers(Elf* elf, const Target* target) noexcept nogil:
    cdef FileHeader header
    cdef Segment segments[SEGMENT_COUNT]
    cdef uint64_t read_only = elf.sections[RODATA].offset + elf.sections[RODATA].size
    cdef uint32_t count = SECTION_COUNT
    while not elf.sections[count - 1].type:
        count -= 1
    segments[0] = Segment(PT_LOAD, PF_R, 0, 0, 0, read_only, read_only, PAGE)
    segments[1] = segment_of(&elf.sections[TEXT], PT_LOAD, PF_R | PF_X, PAGE)
    segments[2] = segment_of(&elf.sections[DYNAMIC], PT_LOAD, PF_R | PF_W, PAGE)
    if elf.sections[BSS].type:
        segments[2].file_size = elf.sections[BSS].offset - segments[2].offset
        segments[2].memory_size = segments[2].file_size + elf.sections[BSS].size
    segments[3] = segment_of(&elf.sections[DYNAMIC], PT_DYNAMIC, PF_R | PF_W, 8)
    segments[4] = segment_of(&elf.sections[NOTE], PT_NOTE, PF_R, 4)

    pad_to(&elf.file, 8)
    memset(&header, 0, sizeof(header))
    memcpy(header.identity, b"\x7fELF\2\1\1\x40\3", 9)  # 64-bit, little-endian, HSA, version 5
    header.type, header.machine, header.version = ET_DYN, EM_AMDGPU, 1
    header.flags = target.elf_machine | <uint32_t>target.xnack << 8 | <uint32_t>target.sramecc << 10
    header.header_size = header.segments_offset = sizeof(header)
    header.segment_size, header.segment_count = sizeof(Segment), SEGMENT_COUNT
    header.section_size, header.section_count = sizeof(Section), count
    header.sections_offset, header.names_section = elf.file.out.size, SHSTRTAB
    put_bytes(&elf.file, elf.sections, count * sizeof(Section))
    memcpy(elf.file.out.items, &header, sizeof(header))
    memcpy(elf.file.out.items + sizeof(header), segments, sizeof(segments))


cdef void write_object(Module* module, Vec[Routine*]* routines, Text* out) noexcept nogil:
    if module.abi != Abi.HSA:
        write_relocatable(module, routines, out)
        return
    cdef Arena* arena = module.arena
    cdef Elf* elf = arena.make[Elf]()
    cdef uint32_t header_bytes = sizeof(FileHeader) + SEGMENT_COUNT * sizeof(Segment)
    begin_file(&elf.file, module, routines, out, header_bytes)
    elf.places = arena.make[Place](2 * max(module.globals.size, module.functions.size, 1U))
    begin_names(arena, &elf.section_names)
    begin_names(arena, &elf.symbol_names)
    elf.locals.push(arena, Symbol(0, 0, 0, 0, 0, 0))
    elf.exports.push(arena, Symbol(0, 0, 0, 0, 0, 0))
    gather_routines(elf)
    write_read_only(elf, gather_variables(elf))
    open_section(elf, TEXT, ".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, TEXT_ALIGNMENT)
    close_section(elf, TEXT, elf.file.code.words.items, 4 * elf.file.code.words.size)
    write_dynamic(elf)
    write_data(elf)
    write_symbols(elf)
    fill_descriptors(elf)
    fill_references(elf)
    fill_variables(elf)
    write_headers(elf, module.target)
