"""How the core refuses its input, and reports its own faults.

These functions do not return: they throw to the nearest `guarded`. Cython knows nothing of that, so
a function that holds the GIL or a Python object may reach them only through `guarded`.
"""
from libc.stdint cimport uint32_t

# A position names a place in the source. It is opaque to every pass.
cdef enum:
    NOWHERE = 0

cdef extern from "gcnback/_core/support/errors.hpp" namespace "gcn" nogil:
    # The input is wrong.
    void invalid(uint32_t position, const char* message)
    # The input is valid but out of reach, so a JIT can fall back.
    void unsupported(uint32_t position, const char* message)
    # The compiler itself is at fault.
    void broken(const char* message)
    # The client has asked to stop.
    void interrupt()

    enum Status:
        SUCCEEDED, INVALID, UNSUPPORTED, BROKEN, OUT_OF_MEMORY, INTERRUPTED

    cppclass Failure:
        Status status
        uint32_t position
        const char* message()

    # Calls run(context). It catches running out of memory too, so no allocation needs a check.
    Failure guarded[T](void (*run)(T*) noexcept nogil, T* context)


cdef inline void ensure(bint holds, const char* message) noexcept nogil:
    if not holds:
        broken(message)
