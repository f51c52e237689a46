from libc.stdint cimport uint32_t, uint8_t
from libc.string cimport memchr, memcpy

from gcnback._core.support.arena cimport Arena, Text


cdef uint32_t value_in(const Lexicon* lexicon, const Name* name) noexcept nogil:
    cdef Name key = hashed(name.text, name.length)
    cdef const Word* word = look_up(lexicon, &key)
    return 0 if word == NULL else word.value


cdef const char* name_string(Arena* arena, const Name* name) noexcept nogil:
    if name.length == 0:
        return arena.format("%u", <uint32_t>name.hash)
    cdef char* text = arena.make[char](name.length + 1)
    memcpy(text, name.text, name.length)
    return text


cdef const char* name_in_message(Arena* arena, const Name* name) noexcept nogil:
    cdef Text* text = arena.make[Text]()
    cdef uint32_t i
    if name.length == 0:
        return name_string(arena, name)
    for i in range(min(name.length, <uint32_t>LONGEST_SHOWN)):
        if <uint8_t>name.text[i] < c' ' or name.text[i] == 0x7F:
            text.format(arena, "\\%02X", <uint32_t>name.text[i])
        else:
            text.put(arena, &name.text[i], 1)
    if name.length > LONGEST_SHOWN:
        text.put(arena, "...")
    text.resize(arena, text.size + 1)
    return text.items


cdef Name take_item(Name* rest) noexcept nogil:
    cdef const char* comma = <const char*>memchr(rest.text, c',', rest.length)
    cdef Name item = Name(rest.text, rest.length if comma == NULL else comma - rest.text, 0)
    cdef uint32_t taken = item.length + (comma != NULL)
    rest.text, rest.length = rest.text + taken, rest.length - taken
    while item.length and item.text[0] == c' ':
        item.text, item.length = item.text + 1, item.length - 1
    return item
