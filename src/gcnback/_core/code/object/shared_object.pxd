"""Links an object by itself, into a file that a runtime can load."""
from gcnback._core.code.object.object_file cimport ObjectFile
from gcnback._core.support.arena cimport Text

cdef extern void write_shared_object(ObjectFile* file, Text* out) noexcept nogil
