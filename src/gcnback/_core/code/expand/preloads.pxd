"""The header of a kernel whose first arguments arrive in SGPRs.

Firmware that preloads them starts the kernel 256 bytes in. Older firmware starts it at the header,
which loads the same registers and jumps there. It is block 0, and the assembler pads it.
"""
from gcnback._core.code.function cimport Routine

cdef extern int add_preload_header(Routine* routine) noexcept nogil
