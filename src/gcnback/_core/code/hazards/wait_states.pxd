"""Cures the hazards that end when enough wait states have passed."""
from gcnback._core.code.function cimport CodeBlock, Routine
from gcnback._core.code.hazards.state cimport Recognizer

# It is called once, before the first block.
cdef extern void choose_triggers(Recognizer* r, Routine* routine) noexcept nogil
# Copies a block to r.out with its cures.
cdef extern void add_wait_states(Recognizer* r, CodeBlock* block) noexcept nogil
