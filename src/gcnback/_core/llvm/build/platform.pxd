"""Which driver will load the object, and what the module has to tell it."""
from libc.stdint cimport uint32_t

from gcnback._core.llvm.build.state cimport Name, Reader

# Of a `target triple` line, or of the option that overrides it.
cdef extern void note_triple(Reader* r, Name triple, uint32_t position) noexcept nogil
# Sets module.abi, once the outline is read.
cdef extern void choose_abi(Reader* r) noexcept nogil
# Once the bodies are read, too, it is known how functions are called.
cdef extern void settle_convention(Reader* r) noexcept nogil
