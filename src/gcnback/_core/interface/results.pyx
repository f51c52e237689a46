"""A client may keep thousands of results, so one must not hold the half megabyte with which an
arena starts. Its arena borrows the rest of the result's own block, which is sized by an estimate.
"""
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset, strlen

from gcnback._core.interface.types cimport GCNBACK_OUT_OF_MEMORY
from gcnback._core.support.errors cimport Status, guarded


cdef extern from *:
    """
    static const gcnback_error NO_MEMORY = {sizeof(gcnback_error), "out of memory", ""};
    """
    const gcnback_error NO_MEMORY

cdef struct Filling:
    Filler fill
    Result* result
    const void* subject


cdef void run_filler(Filling* filling) noexcept nogil:
    filling.fill(filling.result, filling.subject)


cdef gcnback_status deliver_result(
    gcnback_status status, size_t room, Filler fill, const void* subject, gcnback_result** out
) noexcept nogil:
    cdef Result* result = <Result*>malloc(sizeof(Result) + room)
    if result == NULL:
        return GCNBACK_OUT_OF_MEMORY
    memset(<void*>result, 0, sizeof(Result))
    result.arena.borrow(<char*>(result + 1), room)
    result.message = ""
    cdef Filling filling = Filling(fill, result, subject)
    if guarded[Filling](run_filler, &filling).status != Status.SUCCEEDED:
        gcnback_free(<gcnback_result*>result)
        return GCNBACK_OUT_OF_MEMORY
    out[0] = <gcnback_result*>result
    return status


cdef char* kept_bytes(Arena* arena, const void* data, size_t size) noexcept nogil:
    cdef char* copy = arena.make[char](size + 1)
    return <char*>memcpy(copy, data, size) if size else copy


cdef const char* kept_string(Arena* arena, const char* text) noexcept nogil:
    return text if text == NULL else <const char*>kept_bytes(arena, text, strlen(text))


cdef const char* contents(const char* items, size_t count, size_t* size) noexcept nogil:
    if size != NULL:
        size[0] = count
    return items


cdef const void* gcnback_binary(const gcnback_result* result, size_t* size) noexcept nogil:
    if result == NULL:
        return contents(NULL, 0, size)
    return contents((<Result*>result).binary.items, (<Result*>result).binary.size, size)


cdef const char* gcnback_listing(const gcnback_result* result, size_t* size) noexcept nogil:
    if result == NULL:
        return contents(NULL, 0, size)
    return contents((<Result*>result).listing.items, (<Result*>result).listing.size, size)


cdef const char* gcnback_target(const gcnback_result* result) noexcept nogil:
    return <const char*>NULL if result == NULL else (<Result*>result).target


cdef size_t gcnback_kernel_count(const gcnback_result* result) noexcept nogil:
    return 0 if result == NULL else (<Result*>result).kernels.size


cdef const gcnback_kernel* gcnback_kernel_at(const gcnback_result* result, size_t i) noexcept nogil:
    if i >= gcnback_kernel_count(result):
        return NULL
    return (<Result*>result).kernels.items + i


cdef const char* gcnback_message(const gcnback_result* result) noexcept nogil:
    return NO_MEMORY.message if result == NULL else (<Result*>result).message


cdef const gcnback_error* gcnback_error_of(const gcnback_result* result) noexcept nogil:
    return &NO_MEMORY if result == NULL else (<Result*>result).error


cdef void gcnback_free(gcnback_result* result) noexcept nogil:
    if result != NULL:
        (<Result*>result).arena.release()
        free(result)
