"""Which driver will load the object, and what the module has to tell it."""
from libc.stdint cimport uint32_t

from gcnback._core.reader.state cimport Name, Reader

# Of a `target triple` line, or of the option that overrides it.
cdef int note_triple(Reader* r, Name triple, uint32_t position) except -1 nogil
# Sets module.abi, once the outline is read.
cdef int choose_abi(Reader* r) except -1 nogil
# Once the bodies are read, too, it is known how functions are called.
cdef int settle_convention(Reader* r) except -1 nogil
