"""A hash table from nonzero 64-bit keys to nodes. Zeroed memory is an empty one."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.node cimport Node
from gcnback._core.support.arena cimport Arena

cdef struct Entry:
    uint64_t key
    Node* node

cdef struct Table:
    Entry* entries
    uint32_t capacity  # It is a power of two.
    uint32_t count


cdef inline Entry* probe(Table* table, uint64_t key) noexcept nogil:
    cdef uint32_t at = (key * 0x9E3779B97F4A7C15ULL) >> 32  # This is Fibonacci hashing.
    while True:
        entry = &table.entries[at & (table.capacity - 1)]
        if entry.key == key or entry.key == 0:
            return entry
        at += 1


cdef inline Node* lookup(Table* table, uint64_t key) noexcept nogil:
    return probe(table, key).node if table.count else NULL


cdef inline void insert(Arena* arena, Table* table, uint64_t key, Node* node) noexcept nogil:
    cdef Table old = table[0]
    cdef uint32_t i
    if 2 * table.count >= table.capacity:
        table.capacity = max(4 * table.capacity, 32U)
        table.entries = arena.make[Entry](table.capacity)
        for i in range(old.capacity):
            if old.entries[i].key:
                probe(table, old.entries[i].key)[0] = old.entries[i]
    entry = probe(table, key)
    table.count += entry.key == 0
    entry.key, entry.node = key, node
