from libc.stdint cimport uint64_t

from gcnback._core.llvm.build.state cimport Awaited, EntryPointer
from gcnback._core.llvm.text.names cimport has_text, past_number, shown, slot_of
from gcnback._core.support.bits cimport bit_length
from gcnback._core.support.errors cimport invalid

cdef enum:
    FEWEST_NAMES = 15
    BYTES_PER_METADATA = 64  # of the text: numbers that are this dense index an array


cdef void begin_table(Reader* r, SymbolTable* table, uint32_t count) noexcept nogil:
    table.size, table.bucket_bits = 0, bit_length(max(count, <uint32_t>FEWEST_NAMES)) + 1
    table.buckets = r.arena.make[EntryPointer](1U << table.bucket_bits)


cdef inline Entry* search(const SymbolTable* table, const Name* name) noexcept nogil:
    cdef Entry* entry = table.buckets[slot_of(name.hash, table.bucket_bits)]
    while entry != NULL and not (
        entry.name.hash == name.hash and entry.name.length == name.length
        and has_text(name, entry.name.text)
    ):
        entry = entry.next
    return entry


cdef Symbol* find_symbol(const SymbolTable* table, const Name* name) noexcept nogil:
    return <Symbol*>search(table, name) if table.size else NULL


cdef inline void link(SymbolTable* table, Entry* entry) noexcept nogil:
    cdef Entry** bucket = &table.buckets[slot_of(entry.name.hash, table.bucket_bits)]
    entry.next = bucket[0]
    bucket[0] = entry
    table.size += 1


cdef void grow(Reader* r, SymbolTable* table) noexcept nogil:
    cdef SymbolTable old = table[0]
    cdef uint32_t i
    begin_table(r, table, 2 * old.size)
    for i in range(1U << old.bucket_bits if old.size else 0U):
        entry = old.buckets[i]
        while entry != NULL:
            following = entry.next
            link(table, entry)
            entry = following


cdef Entry* add_entry(
    Reader* r, SymbolTable* table, const Name* name, uint32_t bytes
) noexcept nogil:
    if 2 * table.size + 1 >> table.bucket_bits:
        grow(r, table)
    cdef Entry* entry = <Entry*>r.arena.make[char](bytes)
    entry.name = name[0]
    link(table, entry)
    return entry


cdef Entry* entry_for(
    Reader* r, SymbolTable* table, const Name* name, uint32_t bytes
) noexcept nogil:
    cdef Entry* entry = search(table, name) if table.size else NULL
    return entry if entry != NULL else add_entry(r, table, name, bytes)


# What may be named above its definition

cdef uint32_t* metadata_definition(Reader* r, const Name* name) noexcept nogil:
    cdef size_t count = <size_t>(r.text_end - r.text) // BYTES_PER_METADATA
    if name.length or name.hash >= count:
        return &symbol_for(r, &r.metadata, name).position
    if r.numbered_metadata.size == 0:
        r.numbered_metadata.resize(r.arena, count)
    return &r.numbered_metadata[name.hash]


cdef const char* await_metadata(Reader* r, const char* text) noexcept nogil:
    cdef uint64_t number
    cdef const char* end = past_number(text + 1, &number)
    if number >= r.numbered_metadata.size or not r.numbered_metadata[number]:
        note_if_undefined(r, number, text - r.text + 1)
    return end


cdef void note_if_undefined(Reader* r, uint64_t number, uint32_t position) noexcept nogil:
    cdef Name name = Name(NULL, 0, number)
    definition = metadata_definition(r, &name)
    if not definition[0]:
        r.awaited.push(r.arena, Awaited(definition, NULL, number, position))


cdef void await_comdat(Reader* r, const Name* name, uint32_t position) noexcept nogil:
    comdat = symbol_for(r, &r.comdats, name)
    if not comdat.position:
        r.awaited.push(r.arena, Awaited(&comdat.position, comdat, 0, position))


cdef void check_awaited(Reader* r) noexcept nogil:
    for awaited in r.awaited:
        if awaited.definition[0]:
            continue
        if awaited.comdat != NULL:
            invalid(awaited.position, r.arena.format(
                "the comdat '$%s' is not defined", shown(r, &awaited.comdat.name)
            ))
        invalid(awaited.position, r.arena.format(
            "the metadata '!%u' is not defined", awaited.number
        ))
