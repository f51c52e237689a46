"""Lets a load fill the high half of a register, in place of a load and a pack."""
from gcnback._core.mir.ir cimport Function

# It leaves copies for `fold_operands`.
cdef extern int load_into_halves(Function* function) noexcept nogil
