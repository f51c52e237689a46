from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.llvm.bitcode.bitstream cimport Record, next_record
from gcnback._core.llvm.bitcode.codes cimport convention_of_code
from gcnback._core.llvm.build.functions cimport numbered_convention, use_convention
from gcnback._core.llvm.build.names cimport PADDING, Name
from gcnback._core.llvm.build.state cimport Type
from gcnback._core.llvm.build.types cimport pointer_type
from gcnback._core.llvm.build.vocabulary cimport Convention
from gcnback._core.support.errors cimport unsupported

cdef enum:
    LLVM_ALIGNMENT_BITS = 32
    KEPT_ALIGNMENT_BITS = 30
    SPACE_BITS = 24
    LAST_CONVENTION = 1023


cdef Name take_string(Decoder* d, Record* record, uint64_t length) noexcept nogil:
    cdef const uint64_t* characters = record.operands
    cdef uint64_t i
    skip(d, record, length)
    cdef char* text = d.arena.make[char](length + PADDING)
    for i in range(length):
        text[i] = <char>characters[i]
    return Name(text, length, 0)


cdef Name listed_string(Decoder* d, StringList* list, uint64_t index) noexcept nogil:
    cdef Record record
    while index >= list.strings.size:
        if not next_record(&d.stream, &list.rest, &record):
            damaged(d, "a scope or the tag of a bundle is not defined")
        list.strings.push(d.arena, take_string(d, &record, record.size))
    return list.strings[index]


cdef uint32_t coded_alignment(Decoder* d, uint64_t operand) noexcept nogil:
    if operand > LLVM_ALIGNMENT_BITS + 1:
        damaged(d, "an alignment is too large")
    return 1U << min(operand - 1, <uint64_t>KEPT_ALIGNMENT_BITS) if operand else 0


cdef Type* coded_pointer_type(Decoder* d, uint64_t space) noexcept nogil:
    if space >> SPACE_BITS:
        damaged(d, "an address space is too large")
    return pointer_type(d.b, space)


cdef Convention coded_convention(Decoder* d, uint64_t number) noexcept nogil:
    if number > LAST_CONVENTION:
        damaged(d, "a calling convention is too large")
    convention = convention_of_code(number)
    if not convention:
        convention = numbered_convention(d.b, number, here(d))
    return use_convention(d.b, convention, here(d))


cdef void skip_range(Decoder* d, Record* record, uint64_t bits) noexcept nogil:
    """Wide bounds come after an operand whose halves count their words."""
    cdef uint64_t words = 2
    if bits > 64:
        words = take(d, record)
        words = (words >> 32) + <uint32_t>words
    skip(d, record, words)


cdef void unknown_code(Decoder* d, const char* what, uint64_t code) noexcept nogil:
    unsupported(here(d), d.arena.format(
        "the bitcode has an unknown %s (%llu): it is damaged, or not of LLVM 15 to 23",
        what, <unsigned long long>code,
    ))


cdef void too_much_work(Decoder* d) noexcept nogil:
    unsupported(here(d), "the bitcode's constants and attributes expand past the limit")
