from libc.stdint cimport uint32_t

from gcnback._core.dag.immediates cimport cast_source, cast_target
from gcnback._core.dag.node cimport Node, NodePointer, arg
from gcnback._core.llvm.build.body.scalars cimport cast_space
from gcnback._core.llvm.build.state cimport Builder, Type, Value
from gcnback._core.llvm.build.types cimport flatten, pointer_type
from gcnback._core.target.abi.kernel cimport Space


cdef Type* passing_for_flat(Builder* b, uint32_t space) noexcept nogil:
    cdef Type* type = b.passing_for_flat[space]
    if type == NULL:
        type = b.passing_for_flat[space] = b.arena.make[Type]()
        flatten(b, pointer_type(b, space))
        type[0] = pointer_type(b, space)[0]
        type.passes_for_flat = True
    return type


cdef inline Node** alone(Builder* b, Node* n) noexcept nogil:
    cdef Node** parts = b.arena.make[NodePointer]()
    parts[0] = n
    return parts


cdef Value take_cast_off(Builder* b, Value pointer) noexcept nogil:
    cdef const Node* cast = pointer.parts[0]
    cdef uint32_t space = cast_source(cast)
    if cast_target(cast) == Space.FLAT and space in (Space.GLOBAL, Space.LDS, Space.PRIVATE):
        pointer.type = passing_for_flat(b, space)
        pointer.parts = alone(b, arg(cast, 0))
    return pointer


cdef Node** as_flat(Builder* b, const Type* type, Node** parts) noexcept nogil:
    return alone(b, cast_space(b, parts[0], type.space, Space.FLAT))
