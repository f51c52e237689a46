"""The hazards of gfx9, which are all cured by letting some wait states pass."""
from gcnback._core.code.function cimport CodeBlock
from gcnback._core.code.hazards.state cimport Watch

# Copies a block to w.out with its cures.
cdef extern void add_wait_states(Watch* w, CodeBlock* block) noexcept nogil
