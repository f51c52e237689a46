"""What the driver of a graphics triple is told about its shaders."""
from gcnback._core.code.object.object_file cimport ObjectFile
from gcnback._core.module.module cimport Module

cdef extern void add_driver_sections(ObjectFile* file) noexcept nogil
# The section .AMDGPU.disasm, which +DumpCode asks for. The code must be in the file.
cdef extern void add_disassembly(ObjectFile* file) noexcept nogil
# The triple and the processor, as a note states them.
cdef extern const char* isa_name(Module* module) noexcept nogil
