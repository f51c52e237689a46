"""Keeps a flat pointer in the space that it was cast from, while only accesses use it.

That is the work of infer-spaces, in the cases that need no look at the whole function. Done here,
it spares the flat address its nodes. Such a value has a type that `passes_for_flat`.
"""
from gcnback._core.dag.node cimport Node, Op
from gcnback._core.llvm.build.state cimport Local, Reader, Type, Value
from gcnback._core.target.abi.kernel cimport Space

# Gives a flat pointer that comes from a cast its own space, if that can be.
cdef extern void take_cast_off(Reader* r, Value* pointer) noexcept nogil
# Undoes that.
cdef extern Node** as_flat(Reader* r, const Type* type, Node** parts) noexcept nogil


cdef inline Type* stated_type(Reader* r, const Local* local) noexcept nogil:
    """Of one that is defined, here and in the next."""
    return r.pointers[<int>Space.FLAT] if local.type.passes_for_flat else local.type


cdef inline Node** stated_parts(Reader* r, const Local* local) noexcept nogil:
    return as_flat(r, local.type, local.parts) if local.type.passes_for_flat else local.parts


cdef inline bint is_cast_to_flat(Reader* r, const Value* value) noexcept nogil:
    return value.type == r.pointers[<int>Space.FLAT] and value.parts[0].op == Op.SPACE_CAST
