"""A gcnback_library, which outlives the compiles that share it."""
from gcnback._core.interface.types cimport (
    gcnback_library, gcnback_result, gcnback_source, gcnback_status,
)
from gcnback._core.support.arena cimport Arena

cdef struct SharedLibrary:
    Arena arena
    gcnback_source source  # It is a copy.
    const void* listing

cdef extern from "gcnback/include/gcnback.h":
    gcnback_status gcnback_read_library(
        const gcnback_source* source, gcnback_library** library, gcnback_result** failure
    ) noexcept nogil
    void gcnback_free_library(gcnback_library* library) noexcept nogil
