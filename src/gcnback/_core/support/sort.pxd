"""As in libcpp.algorithm, whose declarations turn a C++ exception into one of Python."""
from libc.stdint cimport uint32_t


cdef extern from "<algorithm>" namespace "std" nogil:
    void sort(...)
    void stable_sort(...)
    uint32_t* upper_bound(uint32_t* first, uint32_t* last, uint32_t value)
