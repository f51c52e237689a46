from libc.stdlib cimport calloc, free
from libc.string cimport memset

from gcnback._core.interface.failures cimport Complaint, deliver_failure
from gcnback._core.interface.results cimport kept_bytes, kept_string
from gcnback._core.interface.types cimport GCNBACK_BAD_ARGUMENT, GCNBACK_OK, GCNBACK_OUT_OF_MEMORY
from gcnback._core.pipeline.job cimport MAX_INPUT_BYTES, MAX_MEMORY_GIB
from gcnback._core.pipeline.steps cimport list_library
from gcnback._core.support.errors cimport NOWHERE, Failure, Status, guarded, unsupported


cdef gcnback_status gcnback_read_library(
    const gcnback_source* source, gcnback_library** library, gcnback_result** failure
) noexcept nogil:
    cdef Complaint complaint
    memset(&complaint, 0, sizeof(complaint))
    if failure != NULL:
        failure[0] = NULL
    if library != NULL:
        library[0] = NULL
    if library == NULL or source == NULL or source.data == NULL and source.size:
        complaint.status, complaint.message = GCNBACK_BAD_ARGUMENT, "a pointer is NULL"
        return complain(&complaint, failure)

    cdef SharedLibrary* shared = <SharedLibrary*>calloc(1, sizeof(SharedLibrary))
    if shared == NULL:
        return GCNBACK_OUT_OF_MEMORY
    shared.source = source[0]
    cdef Failure stop = guarded[SharedLibrary](read_library, shared)
    if stop.status == Status.SUCCEEDED:
        library[0] = <gcnback_library*>shared
        return GCNBACK_OK
    gcnback_free_library(<gcnback_library*>shared)
    complaint.status, complaint.message = <gcnback_status>stop.status, stop.message()
    complaint.source, complaint.position = source, stop.position
    return complain(&complaint, failure)


cdef gcnback_status complain(const Complaint* complaint, gcnback_result** failure) noexcept nogil:
    return complaint.status if failure == NULL else deliver_failure(complaint, failure)


cdef void read_library(SharedLibrary* library) noexcept nogil:
    arena, source = &library.arena, &library.source
    if source.size > MAX_INPUT_BYTES:
        unsupported(NOWHERE, "the library is longer than the limit")
    arena.watch, arena.watcher = limit_memory, arena
    source.data = kept_bytes(arena, source.data, source.size)
    source.name = kept_string(arena, source.name)
    library.listing = list_library(arena, <const char*>source.data, source.size)


cdef void limit_memory(void* arena) noexcept nogil:
    if (<Arena*>arena).bytes_held > <size_t>MAX_MEMORY_GIB << 30:
        unsupported(NOWHERE, "the library takes more memory than the limit")


cdef void gcnback_free_library(gcnback_library* library) noexcept nogil:
    if library != NULL:
        (<SharedLibrary*>library).arena.release()
        free(library)
