"""The object file: for HSA a linked code object, version 5."""
from gcnback._core.code.function cimport Routine
from gcnback._core.module.module cimport Module
from gcnback._core.support.arena cimport Text, Vec

# `out` must be empty. Each kernel's sgprs and vgprs must cover the registers that its code names.
cdef extern void write_object(Module* module, Vec[Routine*]* routines, Text* out) noexcept nogil
