"""The labels and instructions of one routine, as text."""
from libc.stdint cimport uint32_t

from gcnback._core.code.function cimport Routine
from gcnback._core.code.object.dwarf.directives cimport LinePrinter
from gcnback._core.support.arena cimport Arena, Text

# A label is `prefix` and the number of its block. `lines` may be NULL.
cdef extern void print_blocks(
    Routine* routine, const char* prefix, LinePrinter* lines, Text* out
) noexcept nogil
# Each line ends in a semicolon and its words, which is how drivers find an instruction's size.
cdef extern void print_with_encodings(
    Routine* routine, uint32_t number, const uint32_t* words, Text* out
) noexcept nogil
# A name as an assembler takes it: in quotes, unless it is a plain identifier.
cdef extern const char* assembler_name(Arena* arena, const char* name) noexcept nogil
