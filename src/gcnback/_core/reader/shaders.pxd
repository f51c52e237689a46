"""The entry points of graphics stages: their attributes, arguments and results."""
from gcnback._core.dag.node cimport Node
from gcnback._core.isa.kernel cimport ShaderStage
from gcnback._core.reader.state cimport Function, Parameter, Reader, Value
from gcnback._core.support.arena cimport Vec

# Fills its Kernel from its attributes, before its body is read.
cdef int describe_shader(Reader* r, Function* function) except -1 nogil
cdef Node** shader_argument(Reader* r, const Parameter* parameter) except NULL nogil
# After its body is read: drops the inputs that it does not use, and moves the rest down.
cdef int settle_pixel_inputs(Reader* r, Function* function) except -1 nogil
# The dwords that a shader part returns: those for SGPRs, then those for VGPRs.
cdef int pack_shader_result(Reader* r, Value value, Vec[Node*]* words) except -1 nogil


cdef inline bint in_shader(const Reader* r) noexcept nogil:
    return r.dag.kernel != NULL and r.dag.kernel.stage != ShaderStage.NO_STAGE
