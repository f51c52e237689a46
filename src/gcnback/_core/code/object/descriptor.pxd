"""The 64 bytes from which the hardware launches a kernel."""
from libc.stdint cimport uint32_t

from gcnback._core.code.function cimport Routine
from gcnback._core.support.arena cimport Text

cdef enum:
    DESCRIPTOR_BYTES = 64
    DESCRIPTOR_WORDS = 16
    ENTRY_OFFSET_BYTE = 16  # The distance from the descriptor to the code is left for a fixup here.

cdef extern void fill_descriptor(
    Routine* routine, uint32_t code_bytes, uint32_t* words
) noexcept nogil
# The same, as the directives inside .amdhsa_kernel.
cdef extern void print_descriptor(Routine* routine, uint32_t code_bytes, Text* out) noexcept nogil
cdef extern uint32_t kernarg_bytes(const Routine* routine) noexcept nogil
