"""The hazards of gfx11, which are cured by waiting on its dependency counters."""
from gcnback._core.code.function cimport CodeBlock
from gcnback._core.code.hazards.state cimport Watch

# Copies a block to w.out with its cures.
cdef extern void add_dependency_waits(Watch* w, CodeBlock* block) noexcept nogil
