"""Instructions as text, in the syntax of llvm-mc."""
from libc.stdint cimport uint32_t

from gcnback._core.support.arena cimport Arena, Text
from gcnback._core.target.isa.inst cimport Inst
from gcnback._core.target.processor cimport Target

# Writes no line end. Unless it is NULL, `label` stands for the offset of a branch or for a
# literal. As with encode, a DUAL_X prints its pair and a DUAL_Y nothing.
cdef extern void print_inst(
    Arena* arena, const Target* target, const Inst* inst, const char* label, Text* out
) noexcept nogil
# For a listing: what llvm-mc reads only with an option becomes words, with the text as a comment.
cdef extern void print_statement(
    Arena* arena, const Target* target, const Inst* inst, const char* label, Text* out
) noexcept nogil
cdef extern void print_register(
    Arena* arena, const Target* target, uint32_t operand, uint32_t dwords, Text* out
) noexcept nogil
