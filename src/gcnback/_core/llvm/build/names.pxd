"""Pieces of text: hashing, comparing and showing them, and finding them among known words."""
from libc.stdint cimport uint16_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memcmp, strlen

from gcnback._core.support.arena cimport Arena

cdef struct Name:
    const char* text
    uint32_t length  # This is 0 if the name is a number.
    uint64_t hash  # or that number

cdef extern from "gcnback/_core/llvm/build/words.hpp" namespace "gcn" nogil:
    struct Word:
        uint64_t hash
        uint16_t spelling  # its offset in the lexicon's
        uint16_t length  # 0 in an empty slot
        uint16_t value
        uint16_t number  # the width of an integer type

    # A hash table that tools/generators/reader.py fills.
    struct Lexicon:
        const Word* slots
        const char* spellings
        uint32_t slot_bits

    uint64_t eight_bytes(const char* text)
    uint64_t first_bytes(const char* text, size_t count)  # up to eight
    size_t name_length(const char* text)  # stops counting at 16
    const char* first_of(const char* text, ...)  # these characters, of which it must hold one

cdef enum:
    PADDING = 64  # zeros after any text that is scanned or hashed
    LONGEST_SHOWN = 200

cdef extern const char* name_string(Arena* arena, const Name* name) noexcept nogil
# This is for a message: it is of bounded length, and has no control characters.
cdef extern const char* name_in_message(Arena* arena, const Name* name) noexcept nogil
# This takes the first item off a list with commas.
cdef extern Name take_item(Name* rest) noexcept nogil
# This gives the value of a word, which need not be hashed yet, or 0 if the lexicon lacks it.
cdef extern uint32_t value_in(const Lexicon* lexicon, const Name* name) noexcept nogil


cdef inline bint is_digit(char c) noexcept nogil:
    return c'0' <= c <= c'9'


cdef inline int hex_digit(char c) noexcept nogil:
    """Gives -1 if it is none."""
    cdef int is_hex = (<uint8_t>(c - c'0') < 10) | (<uint8_t>((c | 32) - c'a') < 6)
    return (c & 15) + 9 * (c >> 6) | is_hex - 1


cdef inline const char* past_blanks(const char* p) noexcept nogil:
    while p[0] == c' ' or p[0] == c'\t':
        p += 1
    return p


cdef inline const char* past_number(const char* p, uint64_t* value) noexcept nogil:
    """Its value is taken modulo 2**64."""
    cdef uint64_t number = 0, digit
    while (digit := <uint64_t><uint8_t>p[0] - c'0') < 10:
        number = number * 10 + digit
        p += 1
    value[0] = number
    return p


cdef inline const char* past_name(const char* p) noexcept nogil:
    cdef size_t length
    while (length := name_length(p)) == 16:
        p += 16
    return p + length


cdef inline bint starts_with(const Name* name, const char* prefix) noexcept nogil:
    return name.length >= strlen(prefix) and memcmp(name.text, prefix, strlen(prefix)) == 0


cdef inline bint is_named(const Name* name, const char* text) noexcept nogil:
    return name.length == strlen(text) and memcmp(name.text, text, strlen(text)) == 0


cdef inline uint64_t scrambled(uint64_t word) noexcept nogil:
    return word * 0x9E3779B97F4A7C15ULL


cdef inline uint32_t slot_of(uint64_t hash, uint32_t bits) noexcept nogil:
    return scrambled(hash) >> (64 - bits)


cdef inline Name hashed(const char* text, size_t length) noexcept nogil:
    """Up to eight bytes are their own hash."""
    cdef uint64_t hash = 0
    cdef size_t done = 0
    while length - done > 8:
        hash = scrambled(hash ^ eight_bytes(text + done))
        hash = hash << 32 | hash >> 32
        done += 8
    return Name(text, length, hash ^ first_bytes(text + done, length - done))


cdef inline bint has_text(const Name* name, const char* text) noexcept nogil:
    """The text has the same hash and length, which settle the last eight bytes."""
    cdef size_t done = 0
    while done + 8 < name.length:
        if eight_bytes(name.text + done) != eight_bytes(text + done):
            return False
        done += 8
    return True


cdef inline const Word* first_slot(const Lexicon* lexicon, uint64_t hash) noexcept nogil:
    """A search goes on from there, up to an empty slot."""
    return lexicon.slots + slot_of(hash, lexicon.slot_bits)


cdef inline const Word* look_up(const Lexicon* lexicon, const Name* name) noexcept nogil:
    """Gives NULL if it is not there."""
    cdef const Word* word = first_slot(lexicon, name.hash)
    while word.hash != name.hash or word.length != name.length:
        if word.length == 0:
            return NULL
        word += 1
    return word if word.length and has_text(name, lexicon.spellings + word.spelling) else NULL
