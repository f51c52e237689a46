"""Turns compiled routines and the module's variables into an object."""
from gcnback._core.code.function cimport Routine
from gcnback._core.code.object.dwarf.source_map cimport SourceMap
from gcnback._core.code.object.object_file cimport ObjectFile
from gcnback._core.module.module cimport Module
from gcnback._core.support.arena cimport Text, Vec

# Each kernel's sgprs and vgprs must cover the registers that its code names. Unless it is NULL, the
# map gets the routines that have debug information.
cdef extern ObjectFile* build_object(
    Module* module, Vec[Routine*]* routines, SourceMap* map
) noexcept nogil
# For HSA the file is linked, unless the options ask otherwise. A driver links its own.
cdef extern void write_object(Module* module, Vec[Routine*]* routines, Text* out) noexcept nogil
