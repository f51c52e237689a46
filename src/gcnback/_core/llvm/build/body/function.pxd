"""The steps by which a body is built, in their order."""
from libc.stdint cimport uint32_t
from libc.string cimport memset

from gcnback._core.llvm.build.state cimport Attachments, Builder, Function, Local, Parameter
from gcnback._core.module.debug_info cimport DebugNode
from gcnback._core.module.sites cimport add_site

cdef extern void begin_body(Builder* b, Function* function, uint32_t expected_nodes) noexcept nogil
# This comes for each of the function's parameters.
cdef extern void define_parameter(
    Builder* b, const Parameter* parameter, Local* local
) noexcept nogil
# A block is its phis, its other instructions and a terminator. The first block is the entry.
cdef extern void begin_label(Builder* b, Local* local, uint32_t position) noexcept nogil
# This leaves the DAG with an analyzed CFG.
cdef extern void finish_body(Builder* b) noexcept nogil


cdef inline void begin_instruction(Builder* b, uint32_t position) noexcept nogil:
    """Its attachments come next, then its `build_` function, and then `define_local`."""
    b.dag.position = add_site(b.module, position) if b.has_lines else position
    b.dag.sequence += 1
    memset(&b.attached, 0, sizeof(Attachments))


cdef inline void locate_instruction(Builder* b, const DebugNode* location) noexcept nogil:
    """This is for the !dbg of the instruction in hand, and only if the builder `has_lines`."""
    b.module.sites.back().location = location
