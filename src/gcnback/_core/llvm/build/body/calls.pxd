"""Builds calls of functions, of intrinsics and of inline assembly."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.body.assembly cimport Statement
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Builder, Call, Symbol, Type, Value
from gcnback._core.llvm.build.vocabulary cimport Convention

# The stated type is that of the result, or of the whole function.
cdef extern void begin_call(
    Builder* b, Call* call, Convention convention, Type* stated, uint32_t flags
) noexcept nogil
# One of these comes next, unless the call is of assembly. The front end then sets the operands.
cdef extern void set_callee(
    Builder* b, Call* call, Symbol* callee, uint32_t position
) noexcept nogil
cdef extern void set_called_address(
    Builder* b, Call* call, Node* address, uint32_t position
) noexcept nogil
# Unless the call ignores its operand bundles, each must be checked. None gives any code.
cdef extern bint ignores_bundles(const Call* call) noexcept nogil
cdef extern void check_bundle(Builder* b, const Name* tag, uint32_t position) noexcept nogil
cdef extern Value build_call(Builder* b, Call* call) noexcept nogil
cdef extern Value build_assembly_call(Builder* b, Call* call, Statement* statement) noexcept nogil
