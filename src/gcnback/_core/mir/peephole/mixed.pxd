"""Has a multiply-add read halves and widen them itself, as v_fma_mix does."""
from gcnback._core.mir.ir cimport Function, Instr
from gcnback._core.support.arena cimport Vec

# `readers` has each instruction that reads a conversion, once. Returns how many uses it changed. No
# other operand can be folded into those instructions afterwards.
cdef extern int mix_precisions(Function* function, Vec[Instr*] readers) noexcept nogil
