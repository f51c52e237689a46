"""The mode of floating-point arithmetic: how denormals and NaNs are treated."""
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Builder, Denormals, Function
from gcnback._core.target.abi.kernel cimport KernelAttributes

# Each name is a mode of "denormal-fp-math" or of denormal_fpenv.
cdef extern Denormals denormal_mode(Name results, Name operands) noexcept nogil
cdef extern void apply_float_mode(
    Builder* b, Function* function, KernelAttributes* attributes
) noexcept nogil
# This refuses an entry point that reaches a function of another mode. All bodies must be built.
cdef extern void check_float_modes(Builder* b) noexcept nogil
