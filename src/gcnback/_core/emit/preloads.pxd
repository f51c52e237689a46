"""The header of a kernel whose first arguments arrive in SGPRs.

Firmware that preloads them starts the kernel 256 bytes in. Older firmware starts it at the header,
which loads the same registers and jumps there. It is block 0, and the assembler pads it.
"""
from gcnback._core.emit.program cimport Routine

cdef int add_preload_header(Routine* routine) except -1 nogil
