"""Joins two LDS loads, or two stores, that share a base into an instruction with two addresses."""
from gcnback._core.mir.ir cimport Function

# It leaves copies for `fold_operands`.
cdef extern int pair_lds_accesses(Function* function) noexcept nogil
