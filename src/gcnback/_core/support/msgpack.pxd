"""MessagePack: a writer, which can also write YAML, and a tree that can be read and edited."""
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, strlen

from gcnback._core.support.arena cimport Arena, Text, Vec

# A string below this length has it in its first byte, beside that tag.
cdef enum:
    SHORT_LENGTHS = 32, SHORT_STRING = 0xA0

cdef enum Notation:
    MSGPACK, YAML

cdef struct Writer:
    Arena* arena
    Text* out
    Notation notation
    uint32_t items  # The open container has so many, counting keys.
    uint32_t depth
    const char* separator  # In YAML, this goes before the next item.

# A map or an array that is being written.
cdef struct Container:
    uint32_t start
    uint32_t outer_items
    bint is_map

cdef extern Container begin_container(Writer* w, bint is_map) noexcept nogil
cdef extern void end_container(Writer* w, Container container) noexcept nogil
cdef extern void put_number(Writer* w, uint64_t value) noexcept nogil
cdef extern void put_flag(Writer* w, bint value) noexcept nogil
cdef extern void put_string(Writer* w, const char* text) noexcept nogil
# This is for a string that YAML takes without quotes.
cdef extern void put_plain(Writer* w, const char* text, uint32_t size) noexcept nogil


cdef inline Writer new_writer(Arena* arena, Notation notation, Text* out) noexcept nogil:
    return Writer(arena, out, notation, 0, 0, "")


cdef inline Container begin_map(Writer* w) noexcept nogil:
    return begin_container(w, True)


cdef inline Container begin_array(Writer* w) noexcept nogil:
    return begin_container(w, False)


cdef inline void put_word(Writer* w, const char* text) noexcept nogil:
    """The usual case is inline, where the compiler counts and copies a literal's letters. That
    saves a tenth of the time that a small object takes to write."""
    cdef uint32_t size = strlen(text)
    cdef Vec[char]* out = <Vec[char]*>w.out
    if w.notation == Notation.YAML or size >= SHORT_LENGTHS or out.size + size >= out.capacity:
        put_plain(w, text, size)
        return
    out.items[out.size] = SHORT_STRING | size
    memcpy(out.items + out.size + 1, text, size)
    out.size += size + 1
    w.items += 1


cdef inline Writer* key(Writer* w, const char* name) noexcept nogil:
    """The next item is the value of this key."""
    put_word(w, name)
    w.separator = ": "
    return w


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
cdef extern void write_document(
    Arena* arena, Item* root, Notation notation, Text* out
) noexcept nogil

cdef extern Item* new_item(Arena* arena, Kind kind, uint64_t number) noexcept nogil
cdef extern Item* new_string(Arena* arena, const char* text) noexcept nogil
# NULL if there is none.
cdef extern Item* find_member(Item* map, const Item* key) noexcept nogil
# These two make their operand a map or an array, if need be, and add a NIL that is missing.
cdef extern Item* member(Arena* arena, Item* map, Item* key) noexcept nogil
cdef extern Item* first_element(Arena* arena, Item* array) noexcept nogil
# A map's entries, by their keys.
cdef extern void sort_entries(Item* map) noexcept nogil
