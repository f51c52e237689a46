"""Reads LLVM's bitstream: nested blocks of records, each of which is a code and some numbers."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.llvm.build.names cimport Name, eight_bytes
from gcnback._core.support.arena cimport Arena, Vec

cdef enum:
    KNOWN_BLOCKS = 32  # No block with a higher number is ever entered.

cdef enum Encoding:
    LITERAL_FIELD, FIXED_FIELD, VBR_FIELD, ARRAY_FIELD, CHAR6_FIELD, BLOB_FIELD

cdef struct Field:
    Encoding encoding
    uint32_t width
    uint64_t literal

# The layout of a record. An array or a blob may follow its scalars.
cdef struct Abbreviation:
    Field* fields
    uint32_t scalars
    bint has_array  # The layout of an element is the field after the array's own.
    bint has_blob

# A place in a block. A copy can be read later, and a zeroed one is an empty block.
cdef struct Cursor:
    uint64_t bit
    uint64_t end
    uint64_t block  # its number
    uint32_t width  # of the number of an abbreviation
    Vec[Abbreviation] inherited
    Vec[Abbreviation] own

cdef struct Record:
    uint32_t code
    uint32_t size
    const uint64_t* operands

cdef enum Item:
    END_ITEM, RECORD_ITEM, BLOCK_ITEM

cdef struct Bitstream:
    Arena* arena
    const char* data
    uint32_t position  # for errors
    Cursor inner  # the block that `next_item` has just passed
    Name blob  # of the last record that had one
    Vec[Abbreviation] shared[KNOWN_BLOCKS]
    # Operands are decoded at `room`, which lies in the newest chunk.
    uint64_t* chunk
    uint64_t* room
    uint64_t* chunk_end

# This copies the bytes, and gives the outermost level, whose items are all blocks.
cdef extern Cursor open_bitstream(
    Bitstream* s, Arena* arena, const char* data, uint32_t length
) noexcept nogil
# A copy of a stream needs this, after which it writes to nothing of the original.
cdef extern void detach_stream(Bitstream* s, Arena* arena) noexcept nogil
# A record lasts until the next is read, unless it is kept. A block is passed in constant time.
cdef extern Item next_item(Bitstream* s, Cursor* cursor, Record* record) noexcept nogil
# The block is BLOCKINFO, which holds abbreviations for other blocks.
cdef extern void read_block_info(Bitstream* s, Cursor block) noexcept nogil
cdef extern void damaged_bitcode(Bitstream* s, const char* fault) noexcept nogil


cdef inline bint next_record(Bitstream* s, Cursor* cursor, Record* record) noexcept nogil:
    cdef Item item
    while (item := next_item(s, cursor, record)) == Item.BLOCK_ITEM:
        pass
    return item == Item.RECORD_ITEM


cdef inline Record kept(Bitstream* s, Record record) noexcept nogil:
    """The record must be the last that was read."""
    s.room = <uint64_t*>record.operands + record.size
    return record


cdef inline void forget_records(Bitstream* s, uint64_t* chunk, uint64_t* room) noexcept nogil:
    """Frees those that were kept since the stream had this chunk and room."""
    s.room = room if s.chunk == chunk else s.chunk


cdef inline uint64_t bits_at(const char* data, uint64_t bit) noexcept nogil:
    """At least 57 of them are valid."""
    return eight_bytes(data + (bit >> 3)) >> (bit & 7)


cdef inline uint64_t read_fixed(const char* data, uint64_t* bit, uint32_t width) noexcept nogil:
    cdef uint64_t value = bits_at(data, bit[0]) & ((1ULL << width) - 1)
    bit[0] += width
    return value


cdef inline uint64_t read_vbr(const char* data, uint64_t* bit, uint32_t width) noexcept nogil:
    """The top bit of each chunk says that another follows. A 64th bit ends the number anyway."""
    cdef uint64_t more = 1ULL << (width - 1), chunk = read_fixed(data, bit, width)
    cdef uint64_t value = chunk & (more - 1)
    cdef uint32_t shift = width - 1
    while chunk & more and shift < 64:
        chunk = read_fixed(data, bit, width)
        value |= (chunk & (more - 1)) << shift
        shift += width - 1
    return value
