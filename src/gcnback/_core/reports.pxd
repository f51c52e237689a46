"""Copies what is known of a kernel or a shader out of the arena, for gcnback._reports."""
from gcnback._core.isa.kernel cimport Kernel
from gcnback._core.isa.target cimport Target

cdef tuple kernel_row(Kernel* kernel, const Target* target)
