from cython cimport unlikely
from libc.stdint cimport int64_t
from libc.string cimport memcmp, memcpy, memmove

from gcnback._core.support.bits cimport signed_value
from gcnback._core.support.sort cimport stable_sort

cdef enum:
    DEEPEST = 32  # This bounds the recursion.
    ONE_LINE_DEPTH = 5  # In YAML, what lies this deep stays on one line.
    SHORT_COUNTS = 16  # Below this, the first byte holds the size.

# First bytes. Where there are several sizes, each takes the next byte and twice the room.
cdef enum:
    SHORT_MAP = 0x80, SHORT_ARRAY = 0x90, NIL_BYTE = 0xC0, FALSE_BYTE = 0xC2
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

cdef inline uint8_t* extend(Writer* w, uint32_t size) noexcept nogil:
    """Returns the new bytes."""
    (<Vec[char]*>w.out).reserve(w.arena, w.out.size + size)
    w.out.size += size
    return <uint8_t*>w.out.items + w.out.size - size


cdef void encode_tagged(uint8_t* place, uint8_t tag, uint64_t value, uint32_t size) noexcept nogil:
    cdef uint32_t i
    place[0] = tag
    for i in range(size):
        place[size - i] = value >> 8 * i & 255


cdef void put_tagged(Writer* w, uint8_t tag, uint64_t value, uint32_t size) noexcept nogil:
    encode_tagged(extend(w, size + 1), tag, value, size)


cdef inline uint32_t doublings(uint64_t value) noexcept nogil:
    """From one byte, to the size that holds it."""
    return 3 if value >> 32 else 2 if value >> 16 else 1 if value >> 8 else 0


cdef void separate(Writer* w) noexcept nogil:
    w.out.put(w.arena, w.separator)
    if w.separator[0] != c":":
        if w.depth < ONE_LINE_DEPTH:
            w.out.format(w.arena, "\n%*s", 2 * w.depth, "")
        else:
            w.out.put(w.arena, " ")
    w.separator = ","


cdef inline bint begin_item(Writer* w) noexcept nogil:
    """Returns whether it is to be written as YAML."""
    w.items += 1
    if unlikely(w.notation == Notation.YAML):
        separate(w)
        return True
    return False


cdef Container begin_container(Writer* w, bint is_map) noexcept nogil:
    cdef bint is_yaml = begin_item(w)
    cdef Container container = Container(w.out.size, w.items, is_map)
    extend(w, 1)[0] = c"{" if is_map else c"["  # MessagePack's byte must wait for the count.
    w.items = 0
    if is_yaml:
        w.separator, w.depth = "", w.depth + 1
    return container


cdef void end_container(Writer* w, Container container) noexcept nogil:
    cdef uint32_t count = w.items // 2 if container.is_map else w.items
    cdef uint32_t is_wide = count > 0xFFFF, size = 2 << is_wide
    cdef uint8_t* head
    w.items = container.outer_items
    if unlikely(w.notation == Notation.YAML):
        w.out.put(w.arena, " }" if container.is_map else " ]")
        w.separator, w.depth = ",", w.depth - 1
    elif count < SHORT_COUNTS:
        w.out.items[container.start] = (SHORT_MAP if container.is_map else SHORT_ARRAY) | count
    else:
        extend(w, size)
        head = <uint8_t*>w.out.items + container.start
        memmove(head + size, head, w.out.size - size - container.start)
        encode_tagged(head, (MAP16 if container.is_map else ARRAY16) + is_wide, count, size)


cdef void put_number(Writer* w, uint64_t value) noexcept nogil:
    if begin_item(w):
        w.out.format(w.arena, "%llu", <unsigned long long>value)
    elif value < SHORT_MAP:
        extend(w, 1)[0] = value
    else:
        put_tagged(w, UINT8 + doublings(value), value, 1 << doublings(value))


cdef void put_negative(Writer* w, uint64_t value) noexcept nogil:
    cdef uint32_t wider = doublings(~value << 1)
    if begin_item(w):
        w.out.format(w.arena, "%lld", <long long>value)
    elif ~value < SHORT_LENGTHS:
        extend(w, 1)[0] = value
    else:
        put_tagged(w, INT8 + wider, value, 1 << wider)


cdef void put_real(Writer* w, uint64_t bits) noexcept nogil:
    cdef float narrow = <float>as_double(bits)
    cdef uint32_t single
    memcpy(&single, &narrow, sizeof(single))
    if begin_item(w):
        w.out.format(w.arena, "%.17e", as_double(bits))
    elif narrow != 0 and widened(single) == bits:
        put_tagged(w, FLOAT32, single, 4)
    else:
        put_tagged(w, FLOAT64, bits, 8)


cdef void put_constant(Writer* w, uint8_t tag, const char* spelling) noexcept nogil:
    if begin_item(w):
        w.out.put(w.arena, spelling)
    else:
        extend(w, 1)[0] = tag


cdef void put_flag(Writer* w, bint value) noexcept nogil:
    put_constant(w, FALSE_BYTE + (value != 0), "true" if value else "false")


cdef void put_plain(Writer* w, const char* text, uint32_t size) noexcept nogil:
    cdef uint8_t* place
    if begin_item(w):
        place = extend(w, size)
    elif size < SHORT_LENGTHS:
        place = extend(w, size + 1) + 1
        place[-1] = SHORT_STRING | size
    else:
        put_tagged(w, STRING8 + doublings(size), size, 1 << doublings(size))
        place = extend(w, size)
    memcpy(place, text, size)


cdef void put_quoted(Writer* w, const char* text, uint32_t size) noexcept nogil:
    """The assembler looks for comments even inside quotes, so what starts one is escaped too."""
    cdef uint32_t i
    if w.notation == Notation.MSGPACK:
        put_plain(w, text, size)
        return
    put_word(w, '!str "')
    for i in range(size):
        if <uint8_t>text[i] < 32 or text[i] in b'"\\;#/\x7f':
            w.out.format(w.arena, "\\x%02x", text[i])
        else:
            w.out.put(w.arena, text + i, 1)
    w.out.put(w.arena, '"')


cdef void put_string(Writer* w, const char* text) noexcept nogil:
    put_quoted(w, text, strlen(text))


cdef bint is_plain(const Item* string) noexcept nogil:
    """As PAL's own keys are, which YAML takes for nothing but strings."""
    cdef uint32_t i
    for i in range(string.number):
        if not (c"a" <= string.text[i] <= c"z" or string.text[i] in b"._0123456789"):
            return False
    return string.number > 4 and string.text[0] == c"." and string.text[1] >= c"_"


cdef void put_item(Writer* w, Item* item) noexcept nogil:
    if item.kind == Kind.NUMBER:
        put_number(w, item.number)
    elif item.kind == Kind.NEGATIVE:
        put_negative(w, item.number)
    elif item.kind == Kind.NIL:
        put_constant(w, NIL_BYTE, '!nil ""')
    elif item.kind == Kind.FLAG:
        put_flag(w, item.number)
    elif item.kind == Kind.REAL:
        put_real(w, item.number)
    elif item.kind != Kind.STRING:
        put_entries(w, item)
    elif w.notation == Notation.YAML and is_plain(item):
        put_plain(w, item.text, item.number)
    else:
        put_quoted(w, item.text, item.number)


cdef void put_entries(Writer* w, Item* item) noexcept nogil:
    sort_entries(item)
    container = begin_container(w, item.kind == Kind.MAP)
    for entry in item.entries:
        if entry.key != NULL:
            put_item(w, entry.key)
            w.separator = ": "
        put_item(w, entry.value)
    end_container(w, container)


cdef void write_document(Arena* arena, Item* root, Notation notation, Text* out) noexcept nogil:
    cdef Writer writer = new_writer(arena, notation, out)
    put_item(&writer, root)
