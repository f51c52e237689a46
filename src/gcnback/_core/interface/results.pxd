"""A gcnback_result: copies of what a compile leaves, which outlive its arena."""
from gcnback._core.interface.types cimport (
    gcnback_error, gcnback_kernel, gcnback_result, gcnback_status,
)
from gcnback._core.support.arena cimport Arena, Text, Vec

cdef struct Result:
    Arena arena  # All that follows points into it.
    const char* target
    Text binary
    Text listing
    Vec[gcnback_kernel] kernels
    const char* message
    const gcnback_error* error  # It is NULL after a success.

# It may throw, but only for want of memory.
ctypedef void (*Filler)(Result* result, const void* subject) noexcept nogil

# Makes a result with room for about so many bytes, and has `fill` write it. It gives `status`,
# unless memory runs out.
cdef extern gcnback_status deliver_result(
    gcnback_status status, size_t room, Filler fill, const void* subject, gcnback_result** out
) noexcept nogil
# Copies so many bytes, and adds a terminator.
cdef extern char* kept_bytes(Arena* arena, const void* data, size_t size) noexcept nogil
# NULL stays NULL.
cdef extern const char* kept_string(Arena* arena, const char* text) noexcept nogil

cdef extern from "gcnback/include/gcnback.h":
    const void* gcnback_binary(const gcnback_result* result, size_t* size) noexcept nogil
    const char* gcnback_listing(const gcnback_result* result, size_t* size) noexcept nogil
    const char* gcnback_target(const gcnback_result* result) noexcept nogil
    size_t gcnback_kernel_count(const gcnback_result* result) noexcept nogil
    const gcnback_kernel* gcnback_kernel_at(const gcnback_result* result, size_t i) noexcept nogil
    const char* gcnback_message(const gcnback_result* result) noexcept nogil
    const gcnback_error* gcnback_error_of(const gcnback_result* result) noexcept nogil
    void gcnback_free(gcnback_result* result) noexcept nogil
