"""Removes instructions that nothing needs."""
from gcnback._core.mir.ir cimport Instr

# Unlinks it, and sets its block to NULL, if it has no effect and its results no use; then likewise
# what only it used. Returns the last that it removed, whose `prev` leads to the others.
cdef extern Instr* remove_if_dead(Instr* instr) noexcept nogil
