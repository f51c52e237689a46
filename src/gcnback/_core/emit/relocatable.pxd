"""The ELF file of the graphics triples, which the driver links."""
from gcnback._core.dag.node cimport Module
from gcnback._core.emit.program cimport Routine
from gcnback._core.support.arena cimport Text, Vec

# As write_object.
cdef int write_relocatable(Module* module, Vec[Routine*]* routines, Text* out) except -1 nogil
# The triple and the processor, as a note states them.
cdef const char* isa_name(Module* module) noexcept nogil
