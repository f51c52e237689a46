from libc.stdint cimport int64_t
from libc.string cimport memcmp, memcpy, strlen

from gcnback._core.support.bits cimport signed_value
from gcnback._core.support.sort cimport stable_sort

cdef enum:
    DEEPEST = 32  # bounds the recursion

# First bytes. Where there are several sizes, each takes the next byte and twice the room.
cdef enum:
    SHORT_MAP = 0x80, SHORT_ARRAY = 0x90, SHORT_STRING = 0xA0, NIL_BYTE = 0xC0, FALSE_BYTE = 0xC2
    FLOAT32 = 0xCA, FLOAT64 = 0xCB, UINT8 = 0xCC, INT8 = 0xD0, STRING8 = 0xD9, ARRAY16 = 0xDC
    MAP16 = 0xDE, SHORT_NEGATIVE = 0xE0

cdef struct Parser:
    Arena* arena
    const uint8_t* next
    const uint8_t* end
    bint has_failed


cdef Item* new_item(Arena* arena, Kind kind, uint64_t number) noexcept nogil:
    cdef Item* item = arena.make[Item]()
    item.kind, item.number = kind, number
    return item


cdef Item* new_string(Arena* arena, const char* text) noexcept nogil:
    item = new_item(arena, Kind.STRING, strlen(text))
    item.text = text
    return item


cdef int compare(const Item* a, const Item* b) noexcept nogil:
    cdef int order = <int>a.kind - <int>b.kind
    if order == 0 and a.kind == Kind.STRING:
        order = memcmp(a.text, b.text, min(a.number, b.number))
    if order == 0 and a.number != b.number:
        order = -1 if a.number < b.number else 1
    return order


cdef bint comes_before(Entry a, Entry b) noexcept nogil:
    return compare(a.key, b.key) < 0


cdef void sort_entries(Item* map) noexcept nogil:
    if map.kind == Kind.MAP:
        stable_sort(map.entries.begin(), map.entries.end(), comes_before)


cdef Item* find_member(Item* map, const Item* key) noexcept nogil:
    if map.kind == Kind.MAP:
        for entry in map.entries:
            if compare(entry.key, key) == 0:
                return entry.value
    return NULL


cdef inline void become(Item* item, Kind kind) noexcept nogil:
    if item.kind != kind:
        item.kind, item.entries.size = kind, 0


cdef Item* member(Arena* arena, Item* map, Item* key) noexcept nogil:
    become(map, Kind.MAP)
    value = find_member(map, key)
    if value == NULL:
        value = new_item(arena, Kind.NIL, 0)
        map.entries.push(arena, Entry(key, value))
    return value


cdef Item* first_element(Arena* arena, Item* array) noexcept nogil:
    become(array, Kind.ARRAY)
    if array.entries.size == 0:
        array.entries.push(arena, Entry(NULL, new_item(arena, Kind.NIL, 0)))
    return array.entries[0].value


# Reading

cdef const uint8_t* take(Parser* p, uint64_t count) noexcept nogil:
    if count > <uint64_t>(p.end - p.next):
        p.has_failed = True
        return NULL
    p.next += count
    return p.next - count


cdef uint64_t take_number(Parser* p, uint32_t size) noexcept nogil:
    cdef const uint8_t* data = take(p, size)
    cdef uint64_t number = 0
    cdef uint32_t i
    for i in range(size if data != NULL else 0):
        number = number << 8 | data[i]
    return number


cdef inline double as_double(uint64_t bits) noexcept nogil:
    cdef double real
    memcpy(&real, &bits, sizeof(real))
    return real


cdef uint64_t widened(uint32_t single) noexcept nogil:
    cdef float narrow
    cdef uint64_t bits
    memcpy(&narrow, &single, sizeof(narrow))
    cdef double real = narrow
    memcpy(&bits, &real, sizeof(bits))
    return bits


cdef Item* read_head(Parser* p) noexcept nogil:
    """A string, an array or a map gets its size as its number."""
    cdef uint32_t tag = take_number(p, 1), size
    cdef int64_t number
    if tag < SHORT_MAP:
        return new_item(p.arena, Kind.NUMBER, tag)
    if tag < SHORT_STRING:
        return new_item(p.arena, Kind.MAP if tag < SHORT_ARRAY else Kind.ARRAY, tag & 15)
    if tag < NIL_BYTE:
        return new_item(p.arena, Kind.STRING, tag & 31)
    if tag >= SHORT_NEGATIVE:
        return new_item(p.arena, Kind.NEGATIVE, signed_value(tag, 8))
    if tag & ~1 == FALSE_BYTE:
        return new_item(p.arena, Kind.FLAG, tag & 1)
    if tag == FLOAT32:
        return new_item(p.arena, Kind.REAL, widened(take_number(p, 4)))
    if tag == FLOAT64:
        return new_item(p.arena, Kind.REAL, take_number(p, 8))
    if tag & ~3 == UINT8:
        return new_item(p.arena, Kind.NUMBER, take_number(p, 1 << (tag & 3)))
    if tag & ~3 == INT8:
        size = 1 << (tag & 3)
        number = signed_value(take_number(p, size), 8 * size)
        return new_item(p.arena, Kind.NEGATIVE if number < 0 else Kind.NUMBER, number)
    if STRING8 <= tag < ARRAY16:
        return new_item(p.arena, Kind.STRING, take_number(p, 1 << (tag - STRING8)))
    if tag >= ARRAY16:
        size = 2 << (tag & 1)
        return new_item(p.arena, Kind.ARRAY if tag < MAP16 else Kind.MAP, take_number(p, size))
    p.has_failed |= tag != NIL_BYTE
    return new_item(p.arena, Kind.NIL, 0)


cdef Item* read_item(Parser* p, uint32_t depth) noexcept nogil:
    cdef Item* item = read_head(p)
    cdef Item* key = NULL
    if item.kind == Kind.STRING:
        item.text = <const char*>take(p, item.number)
    p.has_failed |= depth > DEEPEST
    while item.kind >= Kind.ARRAY and item.entries.size < item.number and not p.has_failed:
        if item.kind == Kind.MAP:
            key = read_item(p, depth + 1)
            p.has_failed |= key.kind >= Kind.ARRAY
        item.entries.push(p.arena, Entry(key, read_item(p, depth + 1)))
    return item


cdef Item* parse_document(Arena* arena, const uint8_t* data, uint32_t size) noexcept nogil:
    cdef Parser parser = Parser(arena, data, data + size, False)
    root = read_item(&parser, 0)
    return <Item*>NULL if parser.has_failed else root


# Writing

cdef void put(Arena* arena, uint8_t tag, uint64_t value, uint32_t size, Text* out) noexcept nogil:
    cdef uint8_t encoded[9]
    cdef uint32_t i
    encoded[0] = tag
    for i in range(size):
        encoded[size - i] = value >> 8 * i & 255
    out.put(arena, encoded, size + 1)


cdef inline uint32_t doublings(uint64_t value) noexcept nogil:
    """From one byte, to the size that holds it."""
    return 3 if value >> 32 else 2 if value >> 16 else 1 if value >> 8 else 0


cdef void put_size(
    Arena* arena, uint8_t short_tag, uint8_t long_tag, uint32_t size, Text* out
) noexcept nogil:
    if size < 16:
        put(arena, short_tag | size, 0, 0, out)
    elif size >> 16:
        put(arena, long_tag + 1, size, 4, out)
    else:
        put(arena, long_tag, size, 2, out)


cdef void put_real(Arena* arena, uint64_t bits, Text* out) noexcept nogil:
    cdef float narrow = <float>as_double(bits)
    cdef uint32_t single
    memcpy(&single, &narrow, sizeof(single))
    if narrow != 0 and widened(single) == bits:
        put(arena, FLOAT32, single, 4, out)
    else:
        put(arena, FLOAT64, bits, 8, out)


cdef void write_msgpack(Arena* arena, Item* item, Text* out) noexcept nogil:
    cdef uint64_t number = item.number
    cdef uint32_t wider = doublings(~number << 1 if item.kind == Kind.NEGATIVE else number)
    if item.kind == Kind.NUMBER and number < 128 or item.kind == Kind.NEGATIVE and ~number < 32:
        put(arena, number, 0, 0, out)
    elif item.kind == Kind.NUMBER or item.kind == Kind.NEGATIVE:
        put(arena, (UINT8 if item.kind == Kind.NUMBER else INT8) + wider, number, 1 << wider, out)
    elif item.kind == Kind.NIL or item.kind == Kind.FLAG:
        put(arena, NIL_BYTE if item.kind == Kind.NIL else FALSE_BYTE + number, 0, 0, out)
    elif item.kind == Kind.REAL:
        put_real(arena, number, out)
    elif item.kind == Kind.STRING and number < 32:
        put(arena, SHORT_STRING | number, 0, 0, out)
    elif item.kind == Kind.STRING:
        put(arena, STRING8 + wider, number, 1 << wider, out)
    elif item.kind == Kind.ARRAY:
        put_size(arena, SHORT_ARRAY, ARRAY16, item.entries.size, out)
    else:
        put_size(arena, SHORT_MAP, MAP16, item.entries.size, out)
    if item.kind == Kind.STRING:
        out.put(arena, item.text, number)
    elif item.kind >= Kind.ARRAY:
        sort_entries(item)
        for entry in item.entries:
            if entry.key != NULL:
                write_msgpack(arena, entry.key, out)
            write_msgpack(arena, entry.value, out)


cdef bint is_plain(const Item* string) noexcept nogil:
    """As PAL's own keys are, which YAML takes for nothing but strings."""
    cdef uint32_t i
    for i in range(string.number):
        if not (c"a" <= string.text[i] <= c"z" or string.text[i] in b"._0123456789"):
            return False
    return string.number > 4 and string.text[0] == c"." and string.text[1] >= c"_"


cdef void quote(Arena* arena, const Item* string, Text* out) noexcept nogil:
    """The assembler looks for comments even inside quotes."""
    cdef uint32_t i
    out.put(arena, '!str "')
    for i in range(string.number):
        if <uint8_t>string.text[i] < 32 or string.text[i] in b'"\\;#/\x7f':
            out.format(arena, "\\x%02x", string.text[i])
        else:
            out.put(arena, string.text + i, 1)
    out.put(arena, '"')


cdef void write_yaml(Arena* arena, Item* item, uint32_t depth, Text* out) noexcept nogil:
    cdef const char* separator = ""
    if item.kind == Kind.NUMBER:
        out.format(arena, "%llu", <unsigned long long>item.number)
    elif item.kind == Kind.NEGATIVE:
        out.format(arena, "%lld", <long long>item.number)
    elif item.kind == Kind.NIL:
        out.put(arena, '!nil ""')
    elif item.kind == Kind.FLAG:
        out.put(arena, "true" if item.number else "false")
    elif item.kind == Kind.REAL:
        out.format(arena, "%.17e", as_double(item.number))
    elif item.kind == Kind.STRING and is_plain(item):
        out.put(arena, item.text, item.number)
    elif item.kind == Kind.STRING:
        quote(arena, item, out)
    else:
        sort_entries(item)
        out.put(arena, "{" if item.kind == Kind.MAP else "[")
        for entry in item.entries:
            out.format(arena, "%s\n%*s", separator, 2 * depth + 2, "")
            if entry.key != NULL:
                write_yaml(arena, entry.key, depth + 1, out)
                out.put(arena, ": ")
            write_yaml(arena, entry.value, depth + 1, out)
            separator = ","
        out.put(arena, " }" if item.kind == Kind.MAP else " ]")
