"""Instructions as text, in the syntax of llvm-mc."""
from gcnback._core.isa.inst cimport Inst
from gcnback._core.isa.target cimport Target
from gcnback._core.support.arena cimport Arena, Text

# Writes no line end. A branch prints `label`, or its offset if that is NULL. As with encode, a
# DUAL_X prints its pair and a DUAL_Y nothing.
cdef void print_inst(
    Arena* arena, const Target* target, const Inst* inst, const char* label, Text* out
) noexcept nogil
