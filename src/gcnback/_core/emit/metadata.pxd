"""The note from which a runtime learns each kernel's arguments and resources."""
from gcnback._core.emit.program cimport Routine
from gcnback._core.isa.target cimport Target
from gcnback._core.support.arena cimport Arena, Text, Vec

cdef enum Notation:
    MSGPACK, YAML

cdef void write_metadata(
    Arena* arena, const Target* target, Vec[Routine*]* routines, Notation notation, Text* out
) noexcept nogil
# Such as amdgcn-amd-amdhsa--gfx942:xnack-.
cdef const char* target_id(Arena* arena, const Target* target) noexcept nogil
