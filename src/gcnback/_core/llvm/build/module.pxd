"""The steps by which modules become a Program, in their order."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Program
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Builder, Source

# The program's module has an arena and a target. With `infers_spaces`, the builder begins the
# work of that pass: see body/spaces.pxd.
cdef extern Builder* new_builder(Program* program, bint infers_spaces) noexcept nogil
# The outline of each module begins with this. Libraries come first, and each ends with
# `add_library`. The first of the others is the main source.
cdef extern Source* begin_source(Builder* b, void* front_end, bint is_library) noexcept nogil
cdef extern void set_triple(Builder* b, Name triple, uint32_t position) noexcept nogil
# This comes once, after all outlines. It links them, and has the front ends build each body that is
# required, and those that these require.
cdef extern void build_program(Builder* b) noexcept nogil
