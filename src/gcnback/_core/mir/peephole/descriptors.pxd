"""Buffer descriptors that end in the same two constants take them from the first one.

That costs one move instead of two, and none where the first one's registers are free again.
"""
from gcnback._core.mir.ir cimport Function

cdef extern int share_descriptor_ends(Function* function) noexcept nogil
