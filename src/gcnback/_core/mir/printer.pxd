"""MIR as text, which mir/parser reads back."""
from gcnback._core.mir.ir cimport Function, Instr
from gcnback._core.support.arena cimport Text

cdef extern void print_mir(Function* function, Text* out) noexcept nogil
# One instruction, for a message.
cdef extern const char* instr_text(Function* function, const Instr* instr) noexcept nogil
