"""Cures the hazards of RDNA, mostly by waiting on its dependency counters."""
from gcnback._core.code.function cimport CodeBlock
from gcnback._core.code.hazards.state cimport Recognizer

# It is called once, before the first block.
cdef extern void choose_rows(Recognizer* r) noexcept nogil
# Copies a block to r.out with its cures.
cdef extern void add_dependency_waits(Recognizer* r, CodeBlock* block) noexcept nogil
