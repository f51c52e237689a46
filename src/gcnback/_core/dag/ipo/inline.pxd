"""Inlines calls, and so decides which functions are compiled."""
from gcnback._core.dag.node cimport Dag, Program

# It simplifies a function, without changing what it takes, returns or calls.
cdef struct Cleaner:
    void (*run)(void* client, Dag* dag) noexcept nogil
    void* client

# Leaves in program.compiled the roots and all that they still call, each with a dag.kernel. The
# roots are the kernels, the functions whose address is taken and, in a module with no kernel, the
# exported functions. Returns the number of calls inlined.
cdef extern int inline_functions(Program* program, Cleaner cleaner) noexcept nogil
