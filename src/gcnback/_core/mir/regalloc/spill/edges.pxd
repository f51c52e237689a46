"""Adds the reloads and spills that make the two ends of an edge agree."""

from gcnback._core.mir.ir cimport MBlock
from gcnback._core.mir.regalloc.spill.state cimport Spiller

cdef extern void fit_edges(Spiller* spiller, MBlock* block) noexcept nogil
