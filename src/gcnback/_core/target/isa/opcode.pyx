"""Look-ups in the tables that tools/generators/isa.py makes of isa/*.table."""
from libc.stdint cimport int64_t
from libc.string cimport strncmp

from gcnback._core.support.bits cimport ones, signed_value, trailing_zeros
from gcnback._core.target.isa.inst cimport INLINE_ZERO, LITERAL
from gcnback._core.target.processor cimport Feature, has

ctypedef const char* Name

cdef extern from "isa_tables.hpp" namespace "gcn" nogil:
    const T* infos[T]()
    const T* by_name[T]()
    const T* untied[T]()
    const T* spellings[T]()
    const T* encodings[T](int column)
    const T* mnemonics[T](int column)
    const T* by_encoding[T](int column)

cdef extern from * nogil:
    """
    // 0.5, 1, 2 and 4, each with its negation, then 1 / (2 pi): as f16, f32, f64 and bf16.
    static const uint64_t inline_floats[4][9] = {
        {0x3800, 0xB800, 0x3C00, 0xBC00, 0x4000, 0xC000, 0x4400, 0xC400, 0x3118},
        {0x3F000000, 0xBF000000, 0x3F800000, 0xBF800000, 0x40000000, 0xC0000000, 0x40800000,
         0xC0800000, 0x3E22F983},
        {0x3FE0ULL << 48, 0xBFE0ULL << 48, 0x3FF0ULL << 48, 0xBFF0ULL << 48, 0x4000ULL << 48,
         0xC000ULL << 48, 0x4010ULL << 48, 0xC010ULL << 48, 0x3FC45F306DC9C882ULL},
        {0x3F00, 0xBF00, 0x3F80, 0xBF80, 0x4000, 0xC000, 0x4080, 0xC080, 0x3E22}};
    """
    const uint64_t inline_floats[4][9]

cdef enum:
    INLINE_MINUS_ONE = 193
    INLINE_HALF = 240


cdef const OpInfo* op_info(uint32_t op) noexcept nogil:
    return infos[OpInfo]() + op


cdef const Encoding* encoding_of(const Target* target, uint32_t op) noexcept nogil:
    return encodings[Encoding](target.instruction_set) + op


cdef bint has_opcode(const Target* target, uint32_t op) noexcept nogil:
    return encoding_of(target, op).code != ABSENT


cdef Format format_of(const Target* target, uint32_t op) noexcept nogil:
    return <Format>encoding_of(target, op).format


cdef const char* mnemonic(const Target* target, uint32_t op) noexcept nogil:
    cdef uint32_t spelling = mnemonics[uint16_t](target.instruction_set)[op]
    return spellings[Name]()[spelling] if spelling else op_info(op).name


cdef uint32_t opcode_named(const char* text, size_t size) noexcept nogil:
    cdef const uint16_t* order = by_name[uint16_t]()
    cdef uint32_t low = 0, high = Opcode.OPCODE_COUNT, middle
    cdef const char* name
    cdef int difference
    while low < high:
        middle = (low + high) // 2
        name = op_info(order[middle]).name
        difference = strncmp(name, text, size)
        if difference == 0 and name[size] == 0:
            return order[middle]
        if difference < 0:
            low = middle + 1
        else:
            high = middle
    return Opcode.NO_OPCODE


cdef uint32_t untied_form(uint32_t op) noexcept nogil:
    return untied[uint16_t]()[op - FIRST_TIED_FORM]


cdef uint32_t tied_form(uint32_t op) noexcept nogil:
    cdef uint32_t form
    for form in range(FIRST_TIED_FORM, Opcode.OPCODE_COUNT):
        if untied_form(form) == op:
            return form
    return Opcode.NO_OPCODE


cdef uint32_t find_opcode(const Target* target, Format format, uint32_t code) noexcept nogil:
    cdef const uint16_t* order = by_encoding[uint16_t](target.instruction_set)
    cdef uint32_t low = 0, high = Opcode.OPCODE_COUNT, middle, key
    cdef uint32_t wanted = <uint32_t>format << 16 | code
    while low < high:
        middle = (low + high) // 2
        encoding = encoding_of(target, order[middle])
        key = encoding.format << 16 | encoding.code
        if key == wanted:
            return order[middle]
        if key < wanted:
            low = middle + 1
        else:
            high = middle
    return Opcode.NO_OPCODE


cdef inline uint32_t constant_bits(const Slot* slot) noexcept nogil:
    """How wide an inline constant is. In a pair of dwords it fills only the low one."""
    if slot.is_packed:
        return 32
    return slot.bits if slot.bits == 16 or slot.bits == 64 else 32


cdef inline const uint64_t* float_constants(const Slot* slot) noexcept nogil:
    # 16-bit integer operands see the f32 patterns.
    if slot.is_float and slot.bits == (32 if slot.is_packed else 16):
        return inline_floats[3 if slot.is_float == BRAIN_FLOAT else 0]
    return inline_floats[2 if constant_bits(slot) == 64 else 1]


cdef uint32_t constant_code(const Target* target, const Slot* slot, uint64_t value) noexcept nogil:
    cdef uint32_t bits = constant_bits(slot) if slot.bits else 64
    cdef int64_t number = signed_value(value, bits)
    if slot.bits > bits and value >> bits:
        return LITERAL
    if <uint64_t>number + 16 <= 80:
        return INLINE_ZERO + number if number >= 0 else INLINE_MINUS_ONE - 1 - number
    cdef const uint64_t* floats = float_constants(slot)
    value &= ones(bits)
    # The first eight come in pairs of both signs, each twice the one before.
    cdef uint64_t sign = floats[0] ^ floats[1], unit = floats[2] - floats[0]
    cdef uint64_t doublings = (value & ~sign) - floats[0] >> trailing_zeros(unit) & 3
    cdef uint32_t index = 2 * doublings + (value & sign != 0)
    if value == floats[8] and has(target, Feature.INLINE_INVERSE_TWO_PI):
        index = 8
    return INLINE_HALF + index if (slot.bits != 0) & (floats[index] == value) else LITERAL


cdef uint64_t constant_value(const Slot* slot, uint32_t code) noexcept nogil:
    cdef uint64_t kept = ones(constant_bits(slot) if slot.bits else 64)
    if code >= INLINE_HALF:
        return float_constants(slot)[code - INLINE_HALF] & kept
    if code >= INLINE_MINUS_ONE:
        return ~<uint64_t>(code - INLINE_MINUS_ONE) & kept
    return code - INLINE_ZERO
