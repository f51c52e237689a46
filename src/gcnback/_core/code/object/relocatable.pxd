"""Writes an object for a driver or a linker to link."""
from gcnback._core.code.object.object_file cimport ObjectFile
from gcnback._core.support.arena cimport Text

cdef extern void write_relocatable(ObjectFile* file, Text* out) noexcept nogil
