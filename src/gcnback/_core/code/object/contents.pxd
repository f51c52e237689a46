"""Turns compiled routines and the module's variables into an object."""
from gcnback._core.code.function cimport Routine
from gcnback._core.code.object.object_file cimport ObjectFile
from gcnback._core.module.module cimport Module
from gcnback._core.support.arena cimport Text, Vec

# Each kernel's sgprs and vgprs must cover the registers that its code names.
cdef extern ObjectFile* build_object(Module* module, Vec[Routine*]* routines) noexcept nogil
# For HSA the file is a linked code object. The drivers of the other triples link theirs.
cdef extern void write_object(Module* module, Vec[Routine*]* routines, Text* out) noexcept nogil
