"""The linked code object, version 5."""
from gcnback._core.emit.program cimport Routine
from gcnback._core.isa.target cimport Target
from gcnback._core.support.arena cimport Arena, Text, Vec

# `out` must be empty. Each kernel's sgprs and vgprs must cover the registers that its code names.
cdef int write_object(
    Arena* arena, const Target* target, Vec[Routine*]* routines, Text* out
) except -1 nogil
