"""A tree of MessagePack data that can be read, edited, and written back or as YAML."""
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from gcnback._core.support.arena cimport Arena, Text, Vec

# Keys are sorted in this order, as llvm-mc sorts them.
cdef enum Kind:
    NEGATIVE, NUMBER, NIL, FLAG, REAL, STRING, ARRAY, MAP

cdef struct Entry:
    Item* key  # NULL in an array
    Item* value

cdef struct Item:
    Kind kind
    uint64_t number  # of a string, its length; of a real, the bits of a double
    const char* text
    Vec[Entry] entries

# NULL if the bytes are no document, or hold binary or extension types.
cdef extern Item* parse_document(Arena* arena, const uint8_t* data, uint32_t size) noexcept nogil
cdef extern void write_msgpack(Arena* arena, Item* item, Text* out) noexcept nogil
cdef extern void write_yaml(Arena* arena, Item* item, uint32_t depth, Text* out) noexcept nogil

cdef extern Item* new_item(Arena* arena, Kind kind, uint64_t number) noexcept nogil
cdef extern Item* new_string(Arena* arena, const char* text) noexcept nogil
# NULL if there is none.
cdef extern Item* find_member(Item* map, const Item* key) noexcept nogil
# These two make their operand a map or an array, if need be, and add a NIL that is missing.
cdef extern Item* member(Arena* arena, Item* map, Item* key) noexcept nogil
cdef extern Item* first_element(Arena* arena, Item* array) noexcept nogil
# A map's entries, by their keys.
cdef extern void sort_entries(Item* map) noexcept nogil
