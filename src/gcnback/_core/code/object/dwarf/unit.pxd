"""Adds the sections of DWARF to an object."""
from gcnback._core.code.object.dwarf.source_map cimport SourceMap
from gcnback._core.code.object.object_file cimport ObjectFile

# The map has at least one routine.
cdef extern void add_debug_sections(ObjectFile* file, SourceMap* map) noexcept nogil
