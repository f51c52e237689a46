"""Moves constants that no instruction could take as literals from VGPRs to SGPRs."""
from gcnback._core.mir.ir cimport Function

cdef extern int make_constants_scalar(Function* function) noexcept nogil
