"""The entry points of graphics stages: their attributes, arguments and results."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Function, Parameter, Value
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.abi.kernel cimport ShaderStage

# Fills its Kernel from its attributes, before its body is read.
cdef extern void describe_shader(Builder* b, Function* function) noexcept nogil
cdef extern Node** shader_argument(Builder* b, const Parameter* parameter) noexcept nogil
# After its body is read: drops the inputs that it does not use, and moves the rest down.
cdef extern void settle_pixel_inputs(Builder* b, Function* function) noexcept nogil
# The dwords that a shader part returns: those for SGPRs, then those for VGPRs.
cdef extern void pack_shader_result(Builder* b, Value value, Vec[Node*]* words) noexcept nogil


cdef inline bint in_shader(const Builder* b) noexcept nogil:
    return b.dag.kernel != NULL and b.dag.kernel.shader.stage != ShaderStage.NO_STAGE
