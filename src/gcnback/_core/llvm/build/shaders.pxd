"""The entry points of graphics stages: their attributes, arguments and results."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Function, Parameter, Reader, Value
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.abi.kernel cimport ShaderStage

# Fills its Kernel from its attributes, before its body is read.
cdef extern void describe_shader(Reader* r, Function* function) noexcept nogil
cdef extern Node** shader_argument(Reader* r, const Parameter* parameter) noexcept nogil
# After its body is read: drops the inputs that it does not use, and moves the rest down.
cdef extern void settle_pixel_inputs(Reader* r, Function* function) noexcept nogil
# The dwords that a shader part returns: those for SGPRs, then those for VGPRs.
cdef extern void pack_shader_result(Reader* r, Value value, Vec[Node*]* words) noexcept nogil


cdef inline bint in_shader(const Reader* r) noexcept nogil:
    return r.dag.kernel != NULL and r.dag.kernel.shader.stage != ShaderStage.NO_STAGE
