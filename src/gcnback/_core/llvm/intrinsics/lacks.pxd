"""How a lowering says that the processor lacks what it needs."""
from libc.stdint cimport uint32_t


cdef extern from "gcnback/_core/llvm/intrinsics/lacks.hpp" namespace "gcn" nogil:
    # This does not return: it throws to `catch_lack`, which calls run(context) and gives a Lack.
    # Its message is NULL if nothing was lacking.
    void processor_lacks(uint32_t position, const char* message)
    L catch_lack[L, T](void (*run)(T*) noexcept nogil, T* context)
