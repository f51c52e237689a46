"""Instructions as text, in the syntax of llvm-mc."""
from libc.stdint cimport uint32_t

from gcnback._core.isa.inst cimport Inst
from gcnback._core.isa.target cimport Target
from gcnback._core.support.arena cimport Arena, Text

# Writes no line end. Unless it is NULL, `label` stands for the offset of a branch or for a
# literal. As with encode, a DUAL_X prints its pair and a DUAL_Y nothing.
cdef void print_inst(
    Arena* arena, const Target* target, const Inst* inst, const char* label, Text* out
) noexcept nogil
# For a listing: what llvm-mc reads only with an option becomes words, with the text as a comment.
cdef void print_statement(
    Arena* arena, const Target* target, const Inst* inst, const char* label, Text* out
) noexcept nogil
cdef void print_register(
    Arena* arena, const Target* target, uint32_t operand, uint32_t dwords, Text* out
) noexcept nogil
