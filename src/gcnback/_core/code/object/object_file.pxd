"""An object as sections, symbols and fixups, before it is known where any of them will lie."""
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from gcnback._core.code.function cimport Routine
from gcnback._core.code.object.elf cimport FileHeader, SectionHeader
from gcnback._core.module.module cimport Module
from gcnback._core.module.symbols cimport Comdat, Symbol, SymbolKind, SymbolRef, is_visible
from gcnback._core.support.arena cimport Arena, Text, Vec
from gcnback._core.target.abi.kernel cimport Abi

cdef enum:
    PAGE_BYTES = 0x1000  # No loader promises a larger alignment.

# The sections of a file stand in this order.
cdef enum Segment:
    READ_ONLY, EXECUTABLE, WRITABLE, ZERO_FILLED, NOT_LOADED, SEGMENT_KIND_COUNT

# Bytes that are copied into a section. All the rest of it is zeros.
cdef struct Fragment:
    uint64_t offset
    const void* data
    uint64_t size

# A place in a section that is to hold an address, or the distance to one.
cdef struct Fixup:
    uint64_t offset
    uint32_t type  # It is one of R_AMDGPU_*.
    ObjectSymbol* symbol
    int64_t addend

cdef struct Section:
    const char* name
    SectionHeader header
    Vec[Fragment] fragments
    Vec[Fixup] fixups
    Section* link  # These two become header.link and header.info.
    Section* patches
    const Comdat* comdat  # It is NULL unless the section is in that group.
    ObjectSymbol* start  # See `section_symbol`.
    Segment segment  # `write_sections` sets these two.
    uint32_t index

cdef struct ObjectSymbol:
    const char* name
    uint8_t type
    uint8_t binding
    uint8_t visibility
    bint is_in_lds  # The driver places it, and `offset` is its alignment.
    Section* section  # It is NULL unless the file holds the symbol.
    uint64_t offset
    uint64_t size
    ObjectSymbol* aliasee  # It is NULL unless this is another name for that one.
    uint32_t index  # A writer sets these two.
    uint32_t name_offset

ctypedef ObjectSymbol* ObjectSymbolPointer

cdef struct ObjectFile:
    Arena* arena
    Module* module
    Vec[Routine*]* routines
    FileHeader header
    Vec[Section*] sections
    Vec[Section*] shared_sections  # `section_for` has given these to owners without a comdat.
    Vec[ObjectSymbol*] symbols
    ObjectSymbol** by_kind[<int>SymbolKind.SYMBOL_KIND_COUNT]  # See `symbol_at`.

cdef extern Section* add_section(
    ObjectFile* file, const char* name, uint32_t type, uint32_t flags, uint32_t alignment
) noexcept nogil
# `section_for` gives this one to all that belong there.
cdef extern Section* add_shared_section(
    ObjectFile* file, const char* name, uint32_t flags, uint32_t alignment
) noexcept nogil
# A section of so many entries, which is filled in after `write_sections`.
cdef extern Section* add_table(
    ObjectFile* file, const char* name, uint32_t type, uint32_t flags, uint32_t count,
    uint32_t entry_size, Section* link,
) noexcept nogil
# The section for a function or a variable: the one that it names, or else `usual`. One that
# `has_comdat` gets a section to itself.
cdef extern Section* section_for(
    ObjectFile* file, const Symbol* owner, const char* usual, uint32_t flags
) noexcept nogil
# Both return the offset. `data` is not copied until the file is written.
cdef extern uint64_t reserve_bytes(
    Section* section, uint64_t size, uint32_t alignment
) noexcept nogil
cdef extern uint64_t append_bytes(
    ObjectFile* file, Section* section, const void* data, uint64_t size
) noexcept nogil
# A note is begun, its contents are put in `text`, and it is ended with what `begin_note` returned.
cdef extern uint32_t begin_note(
    Arena* arena, Text* text, const char* owner, uint32_t type
) noexcept nogil
cdef extern void end_note(Arena* arena, Text* text, uint32_t start) noexcept nogil

# It is undefined until it is given a section.
cdef extern ObjectSymbol* add_symbol(
    ObjectFile* file, const Symbol* source, uint32_t type
) noexcept nogil

# This stands for the section's start. It is in no table, unless a writer puts it there.
cdef extern ObjectSymbol* section_symbol(ObjectFile* file, Section* section) noexcept nogil

# For the writers, in this order. The first numbers the symbols, local ones first, and gives the
# table of them, whose `link` holds their names. The second lays the sections out, with addresses
# if the file is linked, and writes them with their headers and that table.
cdef extern Section* add_symbol_table(ObjectFile* file) noexcept nogil
cdef extern void write_sections(ObjectFile* file, Section* symbols, Text* out) noexcept nogil


cdef inline bint is_linked(const Module* module) noexcept nogil:
    """Whether the file is one that a runtime loads as it is."""
    return module.abi == Abi.HSA and not module.options.relocatable


cdef inline bint has_comdat(const Module* module, const Symbol* owner) noexcept nogil:
    """Only a linker chooses among copies. What is local stays, as inlined code may name it."""
    if not module.options.relocatable or owner.comdat == NULL:
        return False
    return owner.comdat.is_merged and is_visible(owner)


cdef inline ObjectSymbol** symbol_at(ObjectFile* file, SymbolRef symbol) noexcept nogil:
    """It holds NULL for what the file neither defines nor refers to."""
    return &file.by_kind[<int>symbol.kind][symbol.index]


cdef inline uint64_t symbol_value(const ObjectSymbol* symbol) noexcept nogil:
    return symbol.offset + (symbol.section.header.address if symbol.section != NULL else 0)


cdef inline char* written(Text* out, const Section* section) noexcept nogil:
    return out.items + section.header.offset
