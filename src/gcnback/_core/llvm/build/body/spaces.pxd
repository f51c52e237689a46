"""Keeps a flat pointer in the space that it was cast from, while only accesses use it.

That is the work of infer-spaces, in the cases that need no look at the whole function. Done here,
it spares the flat address its nodes. Such a value has a type that `passes_for_flat`.
On tinygrad's kernels, that saves 3% of the instructions that a whole compile executes.
"""
from gcnback._core.dag.node cimport Node, Op
from gcnback._core.llvm.build.state cimport Builder, Local, Type, Value
from gcnback._core.target.abi.kernel cimport Space

# This gives a flat pointer that comes from a cast its own space, if that can be.
cdef extern Value take_cast_off(Builder* b, Value pointer) noexcept nogil
# This undoes that.
cdef extern Node** as_flat(Builder* b, const Type* type, Node** parts) noexcept nogil


cdef inline Type* stated_type(Builder* b, const Local* local) noexcept nogil:
    """The local must be defined, here and in the next."""
    return b.pointers[<int>Space.FLAT] if local.type.passes_for_flat else local.type


cdef inline Node** stated_parts(Builder* b, const Local* local) noexcept nogil:
    return as_flat(b, local.type, local.parts) if local.type.passes_for_flat else local.parts


cdef inline bint is_cast_to_flat(Builder* b, const Value* value) noexcept nogil:
    return value.type == b.pointers[<int>Space.FLAT] and value.parts[0].op == Op.SPACE_CAST
