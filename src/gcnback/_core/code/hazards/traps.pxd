"""Makes sure that llvm.trap stops the wave, even where s_trap does nothing."""
from gcnback._core.code.function cimport Routine

# Part of avoid_errata. Returns how many traps it changed.
cdef extern int back_up_traps(Routine* routine) noexcept nogil
