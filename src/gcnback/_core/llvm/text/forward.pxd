"""Checks that the metadata and comdats that the text names are defined somewhere in it."""
from libc.stdint cimport uint32_t

from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.text.state cimport Parser

# This gives the place that keeps the position of its definition, which is 0 until that is read.
cdef extern uint32_t* metadata_definition(Parser* p, const Name* name) noexcept nogil
# This is for the `!123` at `text`, and returns its end.
cdef extern const char* await_metadata(Parser* p, const char* text) noexcept nogil
cdef extern void await_comdat(Parser* p, const Name* name, uint32_t position) noexcept nogil
cdef extern void check_awaited(Parser* p) noexcept nogil
