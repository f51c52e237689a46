"""Libraries, which outlive the compiles that share them."""
cimport cython

from gcnback._core.llvm.bitcode.decode_module cimport is_bitcode
from gcnback._core.pipeline.job cimport MAX_INPUT_BYTES, MAX_MEMORY_GIB
from gcnback._core.pipeline.steps cimport list_library
from gcnback._core.support.errors cimport NOWHERE, Failure, Status, guarded, unsupported

import os

from gcnback._errors import CompileError, Unsupported, error_at

cdef struct Reading:
    Arena* arena
    const char* data
    size_t length
    const void* listing


@cython.final
cdef class Library:
    """LLVM IR, as text or bitcode, from which a compile takes the definitions that it uses.

    The source is as for `compile`. It is read once, and any number of threads may share the result.
    """

    __module__ = "gcnback"

    def __init__(self, source):
        if self.data is not None:
            raise TypeError("a Library cannot be changed")
        contents, self.filename = read_source("a library", source)
        cdef bytes data = text_of(contents) or contents or b""
        self.listing = listing_of(&self.arena, data, self.filename)
        self.data = data

    def __dealloc__(self):
        self.arena.release()

    def __reduce__(self):
        return Library, (self.data,), (self.filename,)

    def __setstate__(self, state):
        self.filename, = state

    def __repr__(self):
        return f"<gcnback.Library: {self.filename or f'{len(self.data)} bytes'}>"


cdef tuple read_source(str what, source):
    if isinstance(source, str):
        return source, None
    if isinstance(source, (bytes, bytearray, memoryview)):
        return bytes(source), None
    if not isinstance(source, os.PathLike):
        raise TypeError(f"{what} must be str, bytes or a path, not {type(source).__name__}")
    with open(source, "rb") as file:
        return file.read(), os.fsdecode(source)


cdef bytes text_of(contents):
    if isinstance(contents, str):
        return contents.encode("utf-8", "surrogatepass")
    return None if is_bitcode(contents, len(contents)) else contents


cdef const void* listing_of(Arena* arena, bytes data, filename) except NULL:
    cdef Reading reading = Reading(arena, data, len(data), NULL)
    cdef Failure failure
    with nogil:
        failure = guarded[Reading](read_library, &reading)
    if failure.status == Status.OUT_OF_MEMORY:
        raise MemoryError
    if failure.status != Status.SUCCEEDED:
        kind = Unsupported if failure.status == Status.UNSUPPORTED else CompileError
        message, text = failure.message().decode("utf-8", "replace"), text_of(data)
        raise error_at(kind, message, text, failure.position if text else 0, filename)
    return reading.listing


cdef void read_library(Reading* reading) noexcept nogil:
    if reading.length > MAX_INPUT_BYTES:
        unsupported(NOWHERE, "the library is longer than the limit")
    reading.arena.watch, reading.arena.watcher = limit_memory, reading.arena
    reading.listing = list_library(reading.arena, reading.data, reading.length)


cdef void limit_memory(void* arena) noexcept nogil:
    if (<Arena*>arena).bytes_held > <size_t>MAX_MEMORY_GIB << 30:
        unsupported(NOWHERE, "the library takes more memory than the limit")
