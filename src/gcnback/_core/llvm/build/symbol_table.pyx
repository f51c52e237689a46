from libc.stdint cimport uint32_t

from gcnback._core.llvm.build.names cimport Name, has_text, slot_of
from gcnback._core.support.arena cimport Arena
from gcnback._core.support.bits cimport bit_length

cdef enum:
    FEWEST_NAMES = 15


cdef void begin_table(Arena* arena, SymbolTable* table, uint32_t count) noexcept nogil:
    table.size, table.bucket_bits = 0, bit_length(max(count, <uint32_t>FEWEST_NAMES)) + 1
    table.buckets = arena.make[EntryPointer](1U << table.bucket_bits)


cdef inline Entry* search(const SymbolTable* table, const Name* name) noexcept nogil:
    cdef Entry* entry = table.buckets[slot_of(name.hash, table.bucket_bits)]
    while entry != NULL and not (
        entry.name.hash == name.hash and entry.name.length == name.length
        and has_text(name, entry.name.text)
    ):
        entry = entry.next
    return entry


cdef Entry* find_entry(const SymbolTable* table, const Name* name) noexcept nogil:
    return search(table, name) if table.size else NULL


cdef inline void link(SymbolTable* table, Entry* entry) noexcept nogil:
    cdef Entry** bucket = &table.buckets[slot_of(entry.name.hash, table.bucket_bits)]
    entry.next = bucket[0]
    bucket[0] = entry
    table.size += 1


cdef void grow(Arena* arena, SymbolTable* table) noexcept nogil:
    cdef SymbolTable old = table[0]
    cdef uint32_t i
    begin_table(arena, table, 2 * old.size)
    for i in range(1U << old.bucket_bits if old.size else 0U):
        entry = old.buckets[i]
        while entry != NULL:
            following = entry.next
            link(table, entry)
            entry = following


cdef Entry* add_entry(
    Arena* arena, SymbolTable* table, const Name* name, uint32_t bytes
) noexcept nogil:
    if 2 * table.size + 1 >> table.bucket_bits:
        grow(arena, table)
    cdef Entry* entry = <Entry*>arena.make[char](bytes)
    entry.name = name[0]
    link(table, entry)
    return entry


cdef Entry* entry_for(
    Arena* arena, SymbolTable* table, const Name* name, uint32_t bytes
) noexcept nogil:
    cdef Entry* entry = search(table, name) if table.size else NULL
    return entry if entry != NULL else add_entry(arena, table, name, bytes)
