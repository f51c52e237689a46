"""MIR as text, which mir/parser reads back."""
from gcnback._core.mir.ir cimport Function, Instr
from gcnback._core.support.arena cimport Text

cdef int print_mir(Function* function, Text* out) except -1 nogil
# One instruction, for a message.
cdef const char* instr_text(Function* function, const Instr* instr) noexcept nogil
