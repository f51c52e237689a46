"""Lowers the phis of lane masks at blocks where lanes arrive at different times.

One register holds the bits of all lanes, so each predecessor blends in those of its own.
"""
from gcnback._core.mir.ir cimport MBlock
from gcnback._core.mir.ssa_builder cimport Variables

cdef extern void lower_mask_phis(Variables* v, MBlock* block) noexcept nogil
