"""The note from which a runtime learns each kernel's arguments and resources."""
from gcnback._core.code.function cimport Routine
from gcnback._core.module.module cimport Module
from gcnback._core.support.arena cimport Arena, Text, Vec
from gcnback._core.support.msgpack cimport Notation
from gcnback._core.target.processor cimport Target

cdef extern void write_metadata(
    Module* module, Vec[Routine*]* routines, Notation notation, Text* out
) noexcept nogil
# Such as amdgcn-amd-amdhsa--gfx942:xnack-.
cdef extern const char* target_id(Arena* arena, const Target* target) noexcept nogil
