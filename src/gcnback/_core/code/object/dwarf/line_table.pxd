"""Writes .debug_line."""
from gcnback._core.code.object.dwarf.source_map cimport SourceMap
from gcnback._core.code.object.dwarf.stream cimport Stream

# Every file must have its number by now.
cdef extern void write_line_table(Stream* s, SourceMap* map) noexcept nogil
