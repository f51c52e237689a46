"""Binds the values of a function to their definitions, in whatever order those come."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.body.spaces cimport is_cast_to_flat, stated_type, take_cast_off
from gcnback._core.llvm.build.state cimport Builder, Local, Type, Value

# This refuses a local that is not defined, or not of this type.
cdef extern void check_use(
    Builder* b, Local* local, const Type* type, uint32_t position
) noexcept nogil
# These are the slow paths of `use_local` and `define_local`.
cdef extern Node** first_use(Builder* b, Local* local, Type* type, uint32_t position) noexcept nogil
cdef extern void redefined(Builder* b, const Local* local, uint32_t position) noexcept nogil

# These come when the body is complete, and the last two once its CFG is analyzed.
cdef extern void check_forward_uses(Builder* b) noexcept nogil
cdef extern void check_dominance(Builder* b) noexcept nogil
cdef extern void replace_stand_ins(Builder* b) noexcept nogil


cdef inline Node** use_local(
    Builder* b, Local* local, Type* type, uint32_t position
) noexcept nogil:
    if local.type != type or local.parts == NULL or local.checked_in != b.label:
        return first_use(b, local, type, position)
    return local.parts


cdef inline Value use_address(
    Builder* b, Local* local, Type* type, uint32_t position
) noexcept nogil:
    """This is for the pointer of an access or a getelementptr, which may only pass for flat."""
    if local.type != NULL and stated_type(b, local) == type:
        type = local.type
    return Value(type, use_local(b, local, type, position))


cdef inline void define_local(
    Builder* b, Local* local, Value value, uint32_t position
) noexcept nogil:
    if local.type != NULL:
        redefined(b, local, position)
    if is_cast_to_flat(b, &value) and b.infers_spaces:
        value = take_cast_off(b, value)
    local.type, local.parts = value.type, value.parts
    local.home = local.checked_in = b.label
