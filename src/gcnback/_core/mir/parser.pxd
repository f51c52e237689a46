"""Reads what mir/printer writes."""
from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport Function

# `function` is zeroed but for its arena and target. This makes its Kernel too.
cdef extern void parse_mir(Function* function, const char* text, uint32_t length) noexcept nogil
