"""The hazards of gfx11, which are cured by waiting on its dependency counters."""
from gcnback._core.emit.program cimport CodeBlock
from gcnback._core.emit.threats cimport Watch

# Copies a block to w.out with its cures.
cdef void add_dependency_waits(Watch* w, CodeBlock* block) noexcept nogil
