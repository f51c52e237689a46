"""Lowers getelementptr to shifts, multiplications and `ptr_add`."""
from libc.stdint cimport uint32_t

from gcnback._core.llvm.build.state cimport Builder, Index, Type, Value

cdef extern Value build_element_pointer(
    Builder* b, Type* pointee, Value base, Index* indices, uint32_t count, uint32_t flags
) noexcept nogil
