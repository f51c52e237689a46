"""Writes an ELF shared object as the linker would: a read-only, a code and a writable segment.

Nothing in it needs relocating. ELF structures are written as they lie in memory, so the host must
be little-endian, like the GPU.
"""
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset, strlen

from gcnback._core.emit.assemble cimport CODE_ALIGNMENT, Padding, assemble, end_padding, nop_word
from gcnback._core.emit.descriptor cimport (
    DESCRIPTOR_BYTES, DESCRIPTOR_WORDS, ENTRY_OFFSET_WORD, fill_descriptor
)
from gcnback._core.emit.metadata cimport Notation, write_metadata
from gcnback._core.support.bits cimport align_up

cdef enum:
    ET_DYN = 3
    EM_AMDGPU = 224
    NT_AMDGPU_METADATA = 32
    PAGE = 0x1000

cdef enum:
    SHT_PROGBITS = 1, SHT_SYMTAB = 2, SHT_STRTAB = 3, SHT_HASH = 5, SHT_DYNAMIC = 6, SHT_NOTE = 7
    SHT_DYNSYM = 11
    SHF_WRITE = 1, SHF_ALLOC = 2, SHF_EXECINSTR = 4
    PT_LOAD = 1, PT_DYNAMIC = 2, PT_NOTE = 4
    PF_X = 1, PF_W = 2, PF_R = 4
    DT_NULL = 0, DT_HASH = 4, DT_STRTAB = 5, DT_SYMTAB = 6, DT_STRSZ = 10, DT_SYMENT = 11
    GLOBAL_OBJECT = 0x11, GLOBAL_FUNCTION = 0x12, STV_PROTECTED = 3

# The sections, in the order of the file.
cdef enum:
    NO_SECTION, NOTE, DYNSYM, HASH, DYNSTR, RODATA, TEXT, DYNAMIC, SYMTAB, STRTAB, SHSTRTAB
    SECTION_COUNT

cdef enum:
    SEGMENT_COUNT = 5

cdef struct Segment:
    uint32_t type
    uint32_t flags
    uint64_t offset
    uint64_t address
    uint64_t physical_address
    uint64_t file_size
    uint64_t memory_size
    uint64_t alignment

cdef struct FileHeader:
    uint8_t identity[16]
    uint16_t type
    uint16_t machine
    uint32_t version
    uint64_t entry
    uint64_t segments_offset
    uint64_t sections_offset
    uint32_t flags
    uint16_t header_size
    uint16_t segment_size
    uint16_t segment_count
    uint16_t section_size
    uint16_t section_count
    uint16_t names_section

cdef struct Section:
    uint32_t name
    uint32_t type
    uint64_t flags
    uint64_t address
    uint64_t offset
    uint64_t size
    uint32_t link
    uint32_t info
    uint64_t alignment
    uint64_t entry_size

cdef struct Symbol:
    uint32_t name
    uint8_t info
    uint8_t other
    uint16_t section
    uint64_t value
    uint64_t size

cdef struct Elf:
    Arena* arena
    Text* out
    Section sections[SECTION_COUNT]
    Text section_names
    Text symbol_names
    Vec[Symbol] symbols  # the null symbol, then each kernel's code and descriptor
    Vec[uint32_t] code


cdef void open_section(
    Elf* elf, uint32_t index, const char* name, uint32_t type, uint32_t flags, uint32_t alignment
) noexcept nogil:
    cdef Section* section = &elf.sections[index]
    elf.out.resize(elf.arena, align_up(elf.out.size, alignment))
    section.name, section.type, section.flags = elf.section_names.size, type, flags
    section.offset, section.alignment = elf.out.size, alignment
    if flags & SHF_ALLOC:  # each segment starts on a page of its own
        section.address = section.offset + PAGE * ((index >= TEXT) + (index >= DYNAMIC))
    elf.section_names.put(elf.arena, name, strlen(name) + 1)


cdef void close_section(Elf* elf, uint32_t index, const void* data, size_t size) noexcept nogil:
    """Ends a section with these bytes."""
    elf.out.put(elf.arena, data, size)
    elf.sections[index].size = elf.out.size - elf.sections[index].offset


cdef void add_symbol(Elf* elf, const char* name, const char* suffix, Symbol symbol) noexcept nogil:
    symbol.name = elf.symbol_names.size
    elf.symbol_names.put(elf.arena, name)
    elf.symbol_names.put(elf.arena, suffix, strlen(suffix) + 1)
    elf.symbols.push(elf.arena, symbol)


cdef void pad_code(Elf* elf, uint32_t word, uint32_t alignment, uint32_t extra) noexcept nogil:
    cdef uint32_t size = align_up(elf.code.size, alignment // 4) + extra
    elf.code.reserve(elf.arena, size)
    while elf.code.size < size:
        elf.code.push(elf.arena, word)


cdef int gather_code(Elf* elf, const Target* target, Vec[Routine*]* routines) except -1 nogil:
    """Symbols are left relative to their sections."""
    cdef Padding padding = end_padding(target)
    cdef uint32_t start, i
    add_symbol(elf, "", "", Symbol(0, 0, 0, NO_SECTION, 0, 0))
    for i in range(routines.size):
        name = routines.items[i].kernel.name
        pad_code(elf, nop_word(target), CODE_ALIGNMENT, 0)
        start = 4 * elf.code.size
        assemble(routines.items[i], &elf.code)
        add_symbol(
            elf, name, "",
            Symbol(0, GLOBAL_FUNCTION, STV_PROTECTED, TEXT, start, 4 * elf.code.size - start),
        )
        add_symbol(
            elf, name, ".kd",
            Symbol(0, GLOBAL_OBJECT, STV_PROTECTED, RODATA, i * DESCRIPTOR_BYTES, DESCRIPTOR_BYTES),
        )
    pad_code(elf, padding.word, padding.alignment, padding.dwords)
    return 0


cdef void write_note(Elf* elf, const Target* target, Vec[Routine*]* routines) noexcept nogil:
    cdef uint32_t header[3]
    open_section(elf, NOTE, ".note", SHT_NOTE, SHF_ALLOC, 4)
    elf.out.resize(elf.arena, elf.out.size + sizeof(header))
    elf.out.put(elf.arena, b"AMDGPU\0\0", 8)
    cdef uint32_t start = elf.out.size
    write_metadata(elf.arena, target, routines, Notation.MSGPACK, elf.out)
    header[0], header[1], header[2] = 7, elf.out.size - start, NT_AMDGPU_METADATA
    memcpy(elf.out.items + elf.sections[NOTE].offset, header, sizeof(header))
    elf.out.resize(elf.arena, align_up(elf.out.size, 4))
    close_section(elf, NOTE, NULL, 0)


cdef void write_symbols(Elf* elf, uint32_t index, uint32_t names) noexcept nogil:
    section = &elf.sections[index]
    section.link, section.info, section.entry_size = names, 1, sizeof(Symbol)
    close_section(elf, index, elf.symbols.items, elf.symbols.size * sizeof(Symbol))


cdef uint32_t elf_hash(const char* name) noexcept nogil:
    cdef uint32_t hashed = 0
    while name[0]:
        hashed = (hashed << 4) + <uint8_t>name[0]
        hashed = (hashed ^ hashed >> 24 & 0xF0) & 0x0FFFFFFF
        name += 1
    return hashed


cdef void write_hash(Elf* elf) noexcept nogil:
    cdef uint32_t count = elf.symbols.size, i
    cdef uint32_t* table = elf.arena.make[uint32_t](2 + 2 * count)
    cdef uint32_t* buckets = table + 2
    cdef uint32_t* chains = buckets + count
    table[0] = table[1] = count
    for i in range(1, count):
        bucket = &buckets[elf_hash(elf.symbol_names.items + elf.symbols[i].name) % count]
        chains[i], bucket[0] = bucket[0], i
    open_section(elf, HASH, ".hash", SHT_HASH, SHF_ALLOC, 4)
    elf.sections[HASH].link, elf.sections[HASH].entry_size = DYNSYM, 4
    close_section(elf, HASH, table, 4 * (2 + 2 * count))


cdef inline void put_dynamic(Elf* elf, uint64_t tag, uint64_t value) noexcept nogil:
    elf.out.put(elf.arena, &tag, 8)
    elf.out.put(elf.arena, &value, 8)


cdef void write_dynamic(Elf* elf) noexcept nogil:
    open_section(elf, DYNAMIC, ".dynamic", SHT_DYNAMIC, SHF_ALLOC | SHF_WRITE, 8)
    elf.sections[DYNAMIC].link, elf.sections[DYNAMIC].entry_size = DYNSTR, 16
    put_dynamic(elf, DT_SYMTAB, elf.sections[DYNSYM].address)
    put_dynamic(elf, DT_SYMENT, sizeof(Symbol))
    put_dynamic(elf, DT_STRTAB, elf.sections[DYNSTR].address)
    put_dynamic(elf, DT_STRSZ, elf.sections[DYNSTR].size)
    put_dynamic(elf, DT_HASH, elf.sections[HASH].address)
    put_dynamic(elf, DT_NULL, 0)
    close_section(elf, DYNAMIC, NULL, 0)


cdef void resolve(Elf* elf, const Target* target, Vec[Routine*]* routines) noexcept nogil:
    """Fills in what had to wait for addresses: the dynamic symbols and the descriptors."""
    cdef uint32_t words[DESCRIPTOR_WORDS]
    cdef uint32_t i
    cdef int64_t entry
    for i in range(elf.symbols.size):
        elf.symbols[i].value += elf.sections[elf.symbols[i].section].address
    table = &elf.sections[DYNSYM]
    memcpy(elf.out.items + table.offset, elf.symbols.items, table.size)
    for i in range(routines.size):
        code, descriptor = &elf.symbols[2 * i + 1], &elf.symbols[2 * i + 2]
        fill_descriptor(routines.items[i].kernel, target, code.size, words)
        entry = code.value - descriptor.value
        memcpy(&words[ENTRY_OFFSET_WORD], &entry, sizeof(entry))
        memcpy(elf.out.items + descriptor.value, words, DESCRIPTOR_BYTES)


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
    segments[0] = Segment(PT_LOAD, PF_R, 0, 0, 0, read_only, read_only, PAGE)
    segments[1] = segment_of(&elf.sections[TEXT], PT_LOAD, PF_R | PF_X, PAGE)
    segments[2] = segment_of(&elf.sections[DYNAMIC], PT_LOAD, PF_R | PF_W, PAGE)
    segments[3] = segment_of(&elf.sections[DYNAMIC], PT_DYNAMIC, PF_R | PF_W, 8)
    segments[4] = segment_of(&elf.sections[NOTE], PT_NOTE, PF_R, 4)

    elf.out.resize(elf.arena, align_up(elf.out.size, 8))
    memset(&header, 0, sizeof(header))
    memcpy(header.identity, b"\x7fELF\2\1\1\x40\3", 9)  # 64-bit, little-endian, HSA, version 5
    header.type, header.machine, header.version = ET_DYN, EM_AMDGPU, 1
    header.flags = target.elf_machine | <uint32_t>target.xnack << 8 | <uint32_t>target.sramecc << 10
    header.header_size = header.segments_offset = sizeof(header)
    header.segment_size, header.segment_count = sizeof(Segment), SEGMENT_COUNT
    header.section_size, header.section_count = sizeof(Section), SECTION_COUNT
    header.sections_offset, header.names_section = elf.out.size, SHSTRTAB
    elf.out.put(elf.arena, elf.sections, sizeof(elf.sections))
    memcpy(elf.out.items, &header, sizeof(header))
    memcpy(elf.out.items + sizeof(header), segments, sizeof(segments))


cdef int write_object(
    Arena* arena, const Target* target, Vec[Routine*]* routines, Text* out
) except -1 nogil:
    cdef Elf* elf = arena.make[Elf]()
    elf.arena, elf.out = arena, out
    elf.section_names.resize(arena, 1)
    gather_code(elf, target, routines)
    out.resize(arena, sizeof(FileHeader) + SEGMENT_COUNT * sizeof(Segment))

    write_note(elf, target, routines)
    open_section(elf, DYNSYM, ".dynsym", SHT_DYNSYM, SHF_ALLOC, 8)
    write_symbols(elf, DYNSYM, DYNSTR)
    write_hash(elf)
    open_section(elf, DYNSTR, ".dynstr", SHT_STRTAB, SHF_ALLOC, 1)
    close_section(elf, DYNSTR, elf.symbol_names.items, elf.symbol_names.size)
    open_section(elf, RODATA, ".rodata", SHT_PROGBITS, SHF_ALLOC, DESCRIPTOR_BYTES)
    out.resize(arena, out.size + DESCRIPTOR_BYTES * routines.size)
    close_section(elf, RODATA, NULL, 0)
    open_section(elf, TEXT, ".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, CODE_ALIGNMENT)
    close_section(elf, TEXT, elf.code.items, 4 * elf.code.size)
    write_dynamic(elf)
    resolve(elf, target, routines)

    open_section(elf, SYMTAB, ".symtab", SHT_SYMTAB, 0, 8)
    write_symbols(elf, SYMTAB, STRTAB)
    open_section(elf, STRTAB, ".strtab", SHT_STRTAB, 0, 1)
    close_section(elf, STRTAB, elf.symbol_names.items, elf.symbol_names.size)
    open_section(elf, SHSTRTAB, ".shstrtab", SHT_STRTAB, 0, 1)
    close_section(elf, SHSTRTAB, elf.section_names.items, elf.section_names.size)
    write_headers(elf, target)
    return 0
