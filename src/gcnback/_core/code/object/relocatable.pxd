"""The ELF file of the graphics triples, which the driver links."""
from gcnback._core.code.function cimport Routine
from gcnback._core.module.module cimport Module
from gcnback._core.support.arena cimport Text, Vec

# As write_object.
cdef extern void write_relocatable(
    Module* module, Vec[Routine*]* routines, Text* out
) noexcept nogil
# The triple and the processor, as a note states them.
cdef extern const char* isa_name(Module* module) noexcept nogil
