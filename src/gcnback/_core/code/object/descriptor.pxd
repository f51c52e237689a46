"""The 64 bytes from which the hardware launches a kernel."""
from libc.stdint cimport uint32_t

from gcnback._core.support.arena cimport Arena, Text
from gcnback._core.target.abi.kernel cimport Kernel
from gcnback._core.target.processor cimport Target

cdef enum:
    DESCRIPTOR_BYTES = 64
    DESCRIPTOR_WORDS = 16
    ENTRY_OFFSET_WORD = 4  # left for the caller: two words, from the descriptor to the code
    HIDDEN_ARGUMENT_BYTES = 256

cdef extern void fill_descriptor(
    const Kernel* kernel, const Target* target, uint32_t code_bytes, uint32_t* words
) noexcept nogil
# The same, as the directives inside .amdhsa_kernel.
cdef extern void print_descriptor(
    Arena* arena, const Kernel* kernel, const Target* target, uint32_t code_bytes, Text* out
) noexcept nogil
cdef extern uint32_t kernarg_bytes(const Kernel* kernel) noexcept nogil
