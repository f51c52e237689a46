"""Inlines calls, and so decides which functions are compiled."""
from gcnback._core.dag.node cimport Program

# Leaves in program.compiled the roots and all that they still call, each with a dag.kernel. The
# roots are the kernels, the functions whose address is taken and, in a module with no kernel, the
# exported functions. Returns the number of calls inlined.
cdef extern int inline_functions(Program* program) noexcept nogil
