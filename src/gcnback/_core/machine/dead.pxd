"""Removes instructions that nothing needs."""
from gcnback._core.mir.ir cimport Instr

# Unlinks it, and sets its block to NULL, if it has no effect and its results no use; then likewise
# what only it used.
cdef void remove_if_dead(Instr* instr) noexcept nogil
