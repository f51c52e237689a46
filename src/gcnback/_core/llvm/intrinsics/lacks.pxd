"""How a lowering says that the processor lacks what it needs."""
from libc.stdint cimport uint32_t


cdef extern from "gcnback/_core/llvm/intrinsics/lacks.hpp" namespace "gcn" nogil:
    struct Lack:
        uint32_t position
        const char* message  # This is NULL if nothing was lacking.

    # This does not return: it throws to `catch_lack`, which calls run(context).
    void processor_lacks(uint32_t position, const char* message)
    Lack catch_lack[T](void (*run)(T*) noexcept nogil, T* context)
