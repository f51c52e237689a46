"""The container is that of "LLVM Bitcode File Format". A block states its length, so it can be
passed over or left for later. A record is either all 6-bit VBR numbers, or follows an abbreviation.

Scalars are read without a check. An abbreviation has a bounded number of them, the input is padded
by more than they can take, and each record is checked against the end of its block afterwards.
"""
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

from gcnback._core.llvm.build.names cimport Name
from gcnback._core.support.arena cimport Arena
from gcnback._core.support.bits cimport align_up
from gcnback._core.support.errors cimport invalid

cdef enum:
    END_BLOCK, ENTER_BLOCK, DEFINE_ABBREVIATION, UNABBREVIATED, FIRST_ABBREVIATION

cdef enum:
    SET_BLOCK_NUMBER = 1  # the record of BLOCKINFO
    OUTERMOST_WIDTH = 2
    WIDEST_FIELD = 32
    MOST_FIELDS = 64
    LONGEST_FIELD_BYTES = 16  # of a VBR number in 2-bit chunks
    OVERRUN_BYTES = (MOST_FIELDS + 4) * LONGEST_FIELD_BYTES
    MOST_OPERANDS = 1 << 30
    FIRST_CHUNK = 512  # operands
    UNABBREVIATED_WIDTH = 6
    SHORTEST_TEXT = 8  # An unabbreviated record with so many operands may well hold a string.


cdef void damaged_bitcode(Bitstream* s, const char* fault) noexcept nogil:
    invalid(s.position, s.arena.format("the bitcode is damaged: %s", fault))


cdef void detach_stream(Bitstream* s, Arena* arena) noexcept nogil:
    s.arena = arena
    s.chunk = s.room = arena.make[uint64_t](FIRST_CHUNK)
    s.chunk_end = s.chunk + <int>FIRST_CHUNK


cdef Cursor open_bitstream(
    Bitstream* s, Arena* arena, const char* data, uint32_t length
) noexcept nogil:
    cdef Cursor outermost
    detach_stream(s, arena)
    s.data = <const char*>memcpy(arena.make[char](length + <size_t>OVERRUN_BYTES), data, length)
    memset(&outermost, 0, sizeof(Cursor))
    outermost.end, outermost.width = 8ULL * length, OUTERMOST_WIDTH
    return outermost


cdef inline void check_within(Bitstream* s, const Cursor* cursor, uint64_t bit) noexcept nogil:
    if bit > cursor.end:
        damaged_bitcode(s, "a record runs past the end of its block")


cdef Item next_item(Bitstream* s, Cursor* cursor, Record* record) noexcept nogil:
    cdef uint64_t number
    while cursor.width:
        number = read_fixed(s.data, &cursor.bit, cursor.width)
        if number >= UNABBREVIATED:
            read_record(s, cursor, number, record)
            return Item.RECORD_ITEM
        if number == ENTER_BLOCK:
            pass_block(s, cursor)
            return Item.BLOCK_ITEM
        if number == DEFINE_ABBREVIATION:
            abbreviation = read_abbreviation(s, cursor)
            cursor.own.push(s.arena, abbreviation)
        elif align_up(cursor.bit, 32) != cursor.end:
            damaged_bitcode(s, "a block does not end where it says")
        else:
            cursor.width = 0
    return Item.END_ITEM


cdef void pass_block(Bitstream* s, Cursor* cursor) noexcept nogil:
    inner = &s.inner
    memset(inner, 0, sizeof(Cursor))
    inner.block = read_vbr(s.data, &cursor.bit, 8)
    width = read_vbr(s.data, &cursor.bit, 4)
    inner.bit = align_up(cursor.bit, 32)
    words = read_fixed(s.data, &inner.bit, 32)
    cursor.bit = inner.end = inner.bit + 32 * words
    if inner.end > cursor.end:
        damaged_bitcode(s, "a block is cut short")
    if not OUTERMOST_WIDTH <= width <= WIDEST_FIELD:
        damaged_bitcode(s, "a block has an impossible width")
    inner.width = width
    if inner.block < KNOWN_BLOCKS:
        inner.inherited = s.shared[inner.block]


# Abbreviations


cdef inline void read_field_layout(Bitstream* s, uint64_t* bit, Field* field) noexcept nogil:
    """A field of no bits is left as the literal 0."""
    cdef const char* data = s.data
    cdef uint64_t head = bits_at(data, bit[0]), encoding = head >> 1 & 7
    if head & 1:
        bit[0] += 1
        field.literal = read_vbr(data, bit, 8)
        return
    bit[0] += 4
    if not <uint64_t>Encoding.FIXED_FIELD <= encoding <= <uint64_t>Encoding.BLOB_FIELD:
        damaged_bitcode(s, "an abbreviation has an unknown encoding")
    field.encoding = <Encoding>encoding
    if field.encoding == Encoding.FIXED_FIELD or field.encoding == Encoding.VBR_FIELD:
        width = read_vbr(data, bit, 5)
        if width > WIDEST_FIELD or width == 1 and field.encoding == Encoding.VBR_FIELD:
            damaged_bitcode(s, "an abbreviation has an impossible width")
        field.width = width
        if width == 0:
            field.encoding = Encoding.LITERAL_FIELD


cdef inline bint is_scalar_field(const Field* field) noexcept nogil:
    return field.encoding != Encoding.ARRAY_FIELD and field.encoding != Encoding.BLOB_FIELD


cdef Abbreviation read_abbreviation(Bitstream* s, Cursor* cursor) noexcept nogil:
    cdef uint64_t count = read_vbr(s.data, &cursor.bit, 5), scalars = 0, i
    if not 0 < count <= MOST_FIELDS:
        damaged_bitcode(s, "an abbreviation has an impossible length")
    cdef Field* fields = s.arena.make[Field](count)
    cdef uint64_t bit = cursor.bit
    for i in range(count):
        read_field_layout(s, &bit, &fields[i])
        check_within(s, cursor, bit)
    cursor.bit = bit
    while scalars < count and is_scalar_field(&fields[scalars]):
        scalars += 1
    last = &fields[count - 1]
    cdef bint has_blob = scalars + 1 == count and last.encoding == Encoding.BLOB_FIELD
    cdef bint has_array = (
        scalars + 2 == count and fields[scalars].encoding == Encoding.ARRAY_FIELD
        and is_scalar_field(last) and last.encoding != Encoding.LITERAL_FIELD
    )
    if scalars == 0 or not (scalars == count or has_array or has_blob):
        damaged_bitcode(s, "an abbreviation has a misplaced array or blob")
    return Abbreviation(fields, scalars, has_array, has_blob)


cdef void read_block_info(Bitstream* s, Cursor block) noexcept nogil:
    cdef uint64_t described = KNOWN_BLOCKS, number
    cdef Record record
    while (number := read_fixed(s.data, &block.bit, block.width)) != END_BLOCK:
        if number == ENTER_BLOCK:
            pass_block(s, &block)
        elif number == DEFINE_ABBREVIATION:
            abbreviation = read_abbreviation(s, &block)
            if described < KNOWN_BLOCKS:
                s.shared[described].push(s.arena, abbreviation)
        else:
            read_record(s, &block, number, &record)
            if record.code == SET_BLOCK_NUMBER and record.size:
                described = record.operands[0]


# Records


cdef void new_chunk(Bitstream* s, uint64_t wanted, uint32_t filled) noexcept nogil:
    """Kept records stay in the old one. The part of the record in hand that is filled moves."""
    cdef uint64_t size = max(wanted, <uint64_t>(2 * (s.chunk_end - s.chunk)))
    s.chunk = <uint64_t*>memcpy(s.arena.make[uint64_t](size), s.room, filled * sizeof(uint64_t))
    s.room, s.chunk_end = s.chunk, s.chunk + size


cdef inline uint64_t* make_room(Bitstream* s, uint32_t filled, uint64_t count) noexcept nogil:
    if filled + count > <uint64_t>(s.chunk_end - s.room):
        new_chunk(s, filled + count, filled)
    return s.room + filled


cdef inline uint64_t char6(uint64_t number) noexcept nogil:
    cdef const char* alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
    return alphabet[number]


cdef inline uint64_t read_scalar(const char* data, uint64_t* bit, const Field* f) noexcept nogil:
    if f.encoding == Encoding.VBR_FIELD:
        return read_vbr(data, bit, f.width)
    if f.encoding == Encoding.FIXED_FIELD:
        return read_fixed(data, bit, f.width)
    return f.literal if f.encoding == Encoding.LITERAL_FIELD else char6(read_fixed(data, bit, 6))


cdef uint64_t read_likely_text(
    Bitstream* s, const Cursor* cursor, uint64_t bit, uint64_t* out, const uint64_t* end
) noexcept nogil:
    """Attributes and the kinds of metadata are most of a small module. Each of their characters
    takes two chunks of six bits, so four are read at once. It gives the bit after the last."""
    cdef const char* data = s.data
    cdef uint64_t four
    while out < end:
        four = bits_at(data, bit)
        if four & 0x820_820_820_820ULL == 0x020_020_020_020ULL and end - out >= 4:
            four = four & 0x01F_01F_01F_01FULL | four >> 1 & 0x3E0_3E0_3E0_3E0ULL
            out[0], out[1] = four & 0xFFF, four >> 12 & 0xFFF
            out[2], out[3] = four >> 24 & 0xFFF, four >> 36
            out, bit = out + 4, bit + 8 * UNABBREVIATED_WIDTH
        else:
            out[0] = read_vbr(data, &bit, UNABBREVIATED_WIDTH)
            out += 1
        check_within(s, cursor, bit)
    return bit


cdef inline uint32_t read_array(
    Bitstream* s, Cursor* cursor, Field element, uint32_t filled
) noexcept nogil:
    """Gives its length."""
    cdef const char* data = s.data
    cdef uint64_t bit = cursor.bit, count = read_vbr(data, &bit, 6), i
    cdef uint32_t least_bits = 6 if element.encoding == Encoding.CHAR6_FIELD else element.width
    if count > MOST_OPERANDS or bit + count * least_bits > cursor.end:
        damaged_bitcode(s, "a record is longer than its block")
    out = make_room(s, filled, count)
    if element.encoding == Encoding.VBR_FIELD and element.width == UNABBREVIATED_WIDTH and (
        count >= SHORTEST_TEXT
    ):
        bit = read_likely_text(s, cursor, bit, out, out + count)
    elif element.encoding == Encoding.VBR_FIELD:
        for i in range(count):
            out[i] = read_vbr(data, &bit, element.width)
            check_within(s, cursor, bit)
    elif element.encoding == Encoding.FIXED_FIELD:
        for i in range(count):
            out[i] = read_fixed(data, &bit, element.width)
    else:
        for i in range(count):
            out[i] = char6(read_fixed(data, &bit, 6))
    cursor.bit = bit
    return count


cdef void read_blob(Bitstream* s, Cursor* cursor) noexcept nogil:
    cdef uint64_t length = read_vbr(s.data, &cursor.bit, 6), start = align_up(cursor.bit, 32)
    if start > cursor.end or length > (cursor.end - start) // 8:
        damaged_bitcode(s, "a blob is longer than its block")
    s.blob = Name(s.data + start // 8, length, 0)
    cursor.bit = align_up(start + 8 * length, 32)


cdef inline uint32_t read_abbreviated(Bitstream* s, Cursor* cursor, uint64_t index) noexcept nogil:
    """Gives the number of values, of which the first is the code."""
    cdef const Abbreviation* layout = NULL
    cdef const char* data = s.data
    cdef uint64_t bit = cursor.bit
    cdef uint32_t i
    if index < cursor.inherited.size:
        layout = &cursor.inherited[index]
    elif index - cursor.inherited.size < cursor.own.size:
        layout = &cursor.own[index - cursor.inherited.size]
    else:
        damaged_bitcode(s, "a record has an undefined abbreviation")
    out = make_room(s, 0, layout.scalars)
    for i in range(layout.scalars):
        out[i] = read_scalar(data, &bit, &layout.fields[i])
    cursor.bit = bit
    if layout.has_array:
        element = layout.fields[layout.scalars + 1]
        return layout.scalars + read_array(s, cursor, element, layout.scalars)
    if layout.has_blob:
        read_blob(s, cursor)
    return layout.scalars


cdef void read_record(Bitstream* s, Cursor* cursor, uint64_t number, Record* record) noexcept nogil:
    if number == UNABBREVIATED:
        out = make_room(s, 0, 1)
        out[0] = read_vbr(s.data, &cursor.bit, 6)
        record.size = read_array(s, cursor, Field(Encoding.VBR_FIELD, UNABBREVIATED_WIDTH, 0), 1)
    else:
        record.size = read_abbreviated(s, cursor, number - FIRST_ABBREVIATION) - 1
    check_within(s, cursor, cursor.bit)
    record.code, record.operands = s.room[0], s.room + 1
