"""Builds the instructions that take vectors, structs and arrays apart, and put them together."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node, Op
from gcnback._core.llvm.build.state cimport Builder, Index, Value, lanes_of

cdef extern Value build_extractelement(Builder* b, Value vector, Index* lane) noexcept nogil
cdef extern Value build_insertelement(
    Builder* b, Value vector, Value element, Index* lane
) noexcept nogil
cdef extern Value build_shufflevector(
    Builder* b, Value x, Value y, Value mask, uint32_t mask_position
) noexcept nogil
# The indices of a path are literals.
cdef extern Value build_extractvalue(
    Builder* b, Value whole, const Index* path, uint32_t count
) noexcept nogil
cdef extern Value build_insertvalue(
    Builder* b, Value whole, Value value, const Index* path, uint32_t count
) noexcept nogil


cdef inline Node* lane_of(const Value* value, uint32_t lane) noexcept nogil:
    return value.parts[lane if lanes_of(value.type) else 0]


cdef inline Node* variable_of(Index* index, uint32_t lane) noexcept nogil:
    """Gives NULL if this lane is a constant, which `literal` then holds."""
    if index.value.parts == NULL:
        return NULL
    n = lane_of(&index.value, lane)
    if n.op != Op.CONST:
        return n
    index.literal = n.imm
    return NULL
