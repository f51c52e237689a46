"""Parses types."""
from gcnback._core.llvm.build.state cimport Type
from gcnback._core.llvm.text.state cimport Parser

# What a typed pointer points to is forgotten, as LLVM forgets it.
cdef extern Type* read_type(Parser* p) noexcept nogil
# These are its rarer parts, which being declared here keeps out of line.
cdef extern Type* read_rarer_type(Parser* p) noexcept nogil
cdef extern Type* recall_type(Parser* p) noexcept nogil
cdef extern Type* read_suffixes(Parser* p, Type* type) noexcept nogil
# This reads a type that memory can hold.
cdef extern Type* read_data_type(Parser* p) noexcept nogil
# This reads `%name = type ...`.
cdef extern void read_type_definition(Parser* p) noexcept nogil
cdef extern void check_types_are_defined(Parser* p) noexcept nogil
# This reads `addrspace(N)`.
cdef extern int read_space(Parser* p) noexcept nogil
# This counts one level of a type or constant. The caller takes it off `nesting` again.
cdef extern void nest(Parser* p) noexcept nogil
