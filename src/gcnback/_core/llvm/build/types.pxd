"""Makes LLVM's types, lays them out as the AMDGPU data layout does, and flattens them."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.node cimport Node, NodePointer
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport (
    MAX_MODULE_PARTS, Builder, Kind, Member, Parameter, Type, Value,
)
from gcnback._core.support.arena cimport Vec

cdef enum:
    NAMED_BARRIER_BYTES = 16

cdef extern void make_basic_types(Builder* b) noexcept nogil
cdef extern Type* integer_type(Builder* b, uint32_t bits) noexcept nogil
cdef extern Type* pointer_type(Builder* b, uint32_t space) noexcept nogil
cdef extern Type* array_type(Builder* b, uint64_t count, Type* element) noexcept nogil
cdef extern Type* pair_type(Builder* b, Type* first, Type* second) noexcept nogil
# This gives a vector, or the scalar itself for 0 lanes.
cdef extern Type* with_lanes(Builder* b, Type* scalar, uint64_t lanes) noexcept nogil
# These check what the IR states. The members are kept, and must have passed `check_sized`.
cdef extern Type* stated_integer_type(Builder* b, uint64_t bits, uint32_t position) noexcept nogil
cdef extern Type* vector_type(
    Builder* b, uint32_t count, Type* element, uint32_t position
) noexcept nogil
cdef extern Type* struct_type(Builder* b, Vec[Member]* members, bint is_packed) noexcept nogil
cdef extern Type* function_type(
    Builder* b, Type* result, Vec[Member]* parameters, bint is_variadic, uint32_t position
) noexcept nogil
# The type of a declared function is a new object, since nothing compares it as a whole.
cdef extern Type* prototype(
    Builder* b, Type* result, Vec[Parameter]* parameters, bint is_variadic
) noexcept nogil
# A named struct is opaque until it is defined, and after that too if `body` is NULL.
cdef extern Type* named_struct(Builder* b, const Name* name, uint32_t position) noexcept nogil
cdef extern void define_struct(Type* named, const Type* body) noexcept nogil
# This gives `target("name", ...)`, or refuses it. Only that of named barriers is known.
cdef extern Type* target_type(Builder* b, const Name* name, uint32_t position) noexcept nogil

# These refuse, at the position of the DAG, a type that has no size or that no value can have.
cdef extern void lay_out(Builder* b, Type* type) noexcept nogil
cdef extern void flatten(Builder* b, Type* type) noexcept nogil

cdef extern const char* spell(Builder* b, const Type* type) noexcept nogil
# This refuses with "'WHO' needs WHAT, not TYPE", at the position of the DAG.
cdef extern void wrong_type(
    Builder* b, const char* who, const char* what, const Type* type
) noexcept nogil
cdef extern void has_no_size(Builder* b, const Type* type, uint32_t position) noexcept nogil
cdef extern void undefined_type(Builder* b, const Name* name, uint32_t position) noexcept nogil
cdef extern void too_deep(Builder* b, uint32_t position) noexcept nogil
cdef extern void too_many_parts(Builder* b) noexcept nogil


cdef inline void check_sized(Builder* b, const Type* type, uint32_t position) noexcept nogil:
    if type.kind >= Kind.FUNCTION or type == b.token_type:
        has_no_size(b, type, position)


cdef inline void count_parts(Builder* b, uint64_t count) noexcept nogil:
    b.parts_made += count
    if b.parts_made > MAX_MODULE_PARTS:
        too_many_parts(b)


cdef inline Node** new_parts(Builder* b, Type* type) noexcept nogil:
    """Gives room for a value. From here on the type is flattened."""
    if type.widths == NULL:
        flatten(b, type)
    count_parts(b, type.parts)
    return b.arena.make[NodePointer](type.parts)


cdef inline Value new_value(Builder* b, Type* type) noexcept nogil:
    return Value(type, new_parts(b, type))


cdef inline Value no_value(Builder* b) noexcept nogil:
    return Value(b.void_type, NULL)


cdef inline uint32_t stored_bytes(const Type* type) noexcept nogil:
    """The type is a flattened scalar or vector."""
    return (type.parts * type.scalar.bits + 7) // 8


cdef inline Type* member_type(const Type* type, uint64_t index) noexcept nogil:
    return type.members[index].type if type.kind == Kind.STRUCT else type.element


cdef inline uint64_t member_offset(const Type* type, uint64_t index) noexcept nogil:
    return type.members[index].offset if type.kind == Kind.STRUCT else index * type.element.size


cdef inline uint32_t member_part(const Type* type, uint64_t index) noexcept nogil:
    if type.kind == Kind.STRUCT:
        return type.members[index].first_part
    return index * type.element.parts
