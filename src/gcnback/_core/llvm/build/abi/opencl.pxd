"""What OpenCL's metadata says of a kernel's arguments."""
from gcnback._core.llvm.build.state cimport Builder, Function

# The kernel's arguments must be laid out.
cdef extern void describe_arguments(Builder* b, Function* kernel) noexcept nogil
