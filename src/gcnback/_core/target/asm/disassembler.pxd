"""Machine words as text."""
from libc.stdint cimport uint32_t

from gcnback._core.support.arena cimport Arena, Text
from gcnback._core.target.processor cimport Target

# Writes a line for each instruction, and `.long` for a word that begins none.
cdef extern void disassemble_words(
    Arena* arena, const Target* target, const uint32_t* words, uint32_t count, Text* out
) noexcept nogil
