from libc.stdint cimport uint8_t
from libc.string cimport memchr, memcpy

from gcnback._core.support.arena cimport Text


cdef extern from "tokens.hpp" nogil:
    const Lexicon QUOTED_WORDS


cdef Token quoted_word(const Name* name) noexcept nogil:
    cdef Name key = hashed(name.text, name.length)
    cdef const Word* word = look_up(&QUOTED_WORDS, &key)
    return Token.WORD if word == NULL else <Token>word.value


cdef const char* c_string(Reader* r, const Name* name) noexcept nogil:
    if name.length == 0:
        return r.arena.format("%u", <uint32_t>name.hash)
    cdef char* text = r.arena.make[char](name.length + 1)
    memcpy(text, name.text, name.length)
    return text


cdef const char* shown(Reader* r, const Name* name) noexcept nogil:
    cdef Text* text = r.arena.make[Text]()
    cdef uint32_t i
    if name.length == 0:
        return c_string(r, name)
    for i in range(min(name.length, <uint32_t>LONGEST_SHOWN)):
        if <uint8_t>name.text[i] < c' ' or name.text[i] == 0x7F:
            text.format(r.arena, "\\%02X", <uint32_t>name.text[i])
        else:
            text.put(r.arena, &name.text[i], 1)
    if name.length > LONGEST_SHOWN:
        text.put(r.arena, "...")
    text.resize(r.arena, text.size + 1)
    return text.items


cdef Name take_item(Name* rest) noexcept nogil:
    cdef const char* comma = <const char*>memchr(rest.text, c',', rest.length)
    cdef Name item = Name(rest.text, rest.length if comma == NULL else comma - rest.text, 0)
    cdef uint32_t taken = item.length + (comma != NULL)
    rest.text, rest.length = rest.text + taken, rest.length - taken
    while item.length and item.text[0] == c' ':
        item.text, item.length = item.text + 1, item.length - 1
    return item
