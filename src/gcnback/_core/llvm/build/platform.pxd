"""Which driver will load the object, and what the module has to tell it."""
from libc.stdint cimport uint32_t

from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Builder

# Of a `target triple` line, or of the option that overrides it.
cdef extern void note_triple(Builder* b, Name triple, uint32_t position) noexcept nogil
cdef extern void check_architecture(Builder* b, Name triple, uint32_t position) noexcept nogil
# Sets module.abi, once the outline is read.
cdef extern void choose_abi(Builder* b) noexcept nogil
# Once the bodies are read, too, it is known how functions are called.
cdef extern void settle_convention(Builder* b) noexcept nogil
