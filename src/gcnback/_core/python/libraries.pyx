"""Libraries, which outlive the compiles that share them."""
cimport cython

from gcnback._core.interface.libraries cimport (
    SharedLibrary, gcnback_free_library, gcnback_read_library,
)
from gcnback._core.interface.results cimport gcnback_error_of, gcnback_free
from gcnback._core.interface.types cimport GCNBACK_OK, gcnback_result, gcnback_source
from gcnback._core.llvm.bitcode.decode_module cimport is_bitcode
from gcnback._core.python.reports cimport raise_failure

import os


@cython.final
cdef class Library:
    """LLVM IR, as text or bitcode, from which a compile takes the definitions that it uses.

    The source is as for `compile`. It is read once, and any number of threads may share the result.
    """

    __module__ = "gcnback"

    def __init__(self, source):
        if self.handle != NULL:
            raise TypeError("a Library cannot be changed")
        contents, self.filename = read_source("a library", source)
        self.handle = read_library(text_of(contents) or contents or b"", self.filename)

    def __dealloc__(self):
        gcnback_free_library(self.handle)

    def __reduce__(self):
        return Library, (data_of(self),), (self.filename,)

    def __setstate__(self, state):
        self.filename, = state

    def __repr__(self):
        return f"<gcnback.Library: {self.filename or f'{len(data_of(self))} bytes'}>"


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


cdef gcnback_library* read_library(bytes data, filename) except NULL:
    cdef gcnback_source source = gcnback_source(<const char*>data, len(data), NULL)
    cdef gcnback_library* library
    cdef gcnback_result* failure
    with nogil:
        status = gcnback_read_library(&source, &library, &failure)
    try:
        if status != GCNBACK_OK:
            raise_failure(status, gcnback_error_of(failure), filename)
        return library
    finally:
        gcnback_free(failure)


cdef bytes data_of(Library library):
    if library.handle == NULL:
        raise TypeError("this Library was never read")
    source = &(<SharedLibrary*>library.handle).source
    return (<const char*>source.data)[:source.size]
