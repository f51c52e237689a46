"""Reads LLVM's types, lays them out as the AMDGPU data layout does, and flattens them."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.node cimport Node, NodePointer
from gcnback._core.llvm.build.state cimport MAX_MODULE_PARTS, Kind, Reader, Type

cdef extern void make_basic_types(Reader* r) noexcept nogil
cdef extern Type* integer_type(Reader* r, uint32_t bits) noexcept nogil
cdef extern Type* pointer_type(Reader* r, uint32_t space) noexcept nogil
# A vector, or the scalar itself for 0 lanes.
cdef extern Type* with_lanes(Reader* r, Type* scalar, uint64_t lanes) noexcept nogil
# Of a function with the reader's parameters. Unlike all other types, it is a new object.
cdef extern Type* prototype(Reader* r, Type* result, bint is_variadic) noexcept nogil
cdef extern Type* pair_type(Reader* r, Type* first, Type* second) noexcept nogil

# What a typed pointer points to is forgotten, as LLVM forgets it.
cdef extern Type* read_type(Reader* r) noexcept nogil
# Its rarer parts, which being declared here keeps out of line.
cdef extern Type* read_rarer_type(Reader* r) noexcept nogil
cdef extern Type* recall_type(Reader* r) noexcept nogil
cdef extern Type* read_suffixes(Reader* r, Type* type) noexcept nogil
# One that memory can hold.
cdef extern Type* read_data_type(Reader* r) noexcept nogil
# `%name = type ...`
cdef extern void read_type_definition(Reader* r) noexcept nogil
cdef extern void check_types_are_defined(Reader* r) noexcept nogil
# `addrspace(N)`
cdef extern int read_space(Reader* r) noexcept nogil
# Counts one level of a type or constant; the caller takes it off `nesting` again.
cdef extern void nest(Reader* r) noexcept nogil
cdef extern const char* spell(Reader* r, const Type* type) noexcept nogil

# These refuse, at the position of the DAG, a type that has no size or that no value can have.
cdef extern void lay_out(Reader* r, Type* type) noexcept nogil
cdef extern void flatten(Reader* r, Type* type) noexcept nogil
# "... needs WHAT, not TYPE", at the position of the DAG.
cdef extern void wrong_type(
    Reader* r, const char* who, const char* what, const Type* type
) noexcept nogil
cdef extern void too_many_parts(Reader* r) noexcept nogil


cdef inline void count_parts(Reader* r, uint64_t count) noexcept nogil:
    r.parts_made += count
    if r.parts_made > MAX_MODULE_PARTS:
        too_many_parts(r)


cdef inline Node** new_parts(Reader* r, Type* type) noexcept nogil:
    """Room for a value. From here on the type is flattened."""
    if type.widths == NULL:
        flatten(r, type)
    count_parts(r, type.parts)
    return r.arena.make[NodePointer](type.parts)


cdef inline uint32_t stored_bytes(const Type* type) noexcept nogil:
    """Of a flattened scalar or vector."""
    return (type.parts * type.scalar.bits + 7) // 8


cdef inline Type* member_type(const Type* type, uint64_t index) noexcept nogil:
    return type.members[index].type if type.kind == Kind.STRUCT else type.element


cdef inline uint64_t member_offset(const Type* type, uint64_t index) noexcept nogil:
    return type.members[index].offset if type.kind == Kind.STRUCT else index * type.element.size
