from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport NodePointer, arg
from gcnback._core.llvm.build.scalars cimport cast_space
from gcnback._core.llvm.build.types cimport flatten, pointer_type


cdef Type* passing_for_flat(Reader* r, uint32_t space) noexcept nogil:
    cdef Type* type = r.passing_for_flat[space]
    if type == NULL:
        type = r.passing_for_flat[space] = r.arena.make[Type]()
        flatten(r, pointer_type(r, space))
        type[0] = pointer_type(r, space)[0]
        type.passes_for_flat = True
    return type


cdef inline Node** alone(Reader* r, Node* n) noexcept nogil:
    cdef Node** parts = r.arena.make[NodePointer]()
    parts[0] = n
    return parts


cdef void take_cast_off(Reader* r, Value* pointer) noexcept nogil:
    cdef const Node* cast = pointer.parts[0]
    cdef uint32_t space = cast.imm & 0xFF
    if cast.imm >> 8 == Space.FLAT and space in (Space.GLOBAL, Space.LDS, Space.PRIVATE):
        pointer.type, pointer.parts = passing_for_flat(r, space), alone(r, arg(cast, 0))


cdef Node** as_flat(Reader* r, const Type* type, Node** parts) noexcept nogil:
    return alone(r, cast_space(r, parts[0], type.space, Space.FLAT))
