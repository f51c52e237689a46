"""Machine code as assembly text."""
from gcnback._core.code.function cimport Routine
from gcnback._core.module.module cimport Module
from gcnback._core.support.arena cimport Text, Vec

# A whole file, from which llvm-mc makes the code, descriptors and metadata that write_object does.
cdef extern void write_listing(Module* module, Vec[Routine*]* routines, Text* out) noexcept nogil
# Labels and instructions alone, for dumps between passes.
cdef extern void print_routine(Routine* routine, Text* out) noexcept nogil
