"""What functions, variables and aliases have in common: a name, a linkage and an address."""
from libc.stdint cimport uint32_t

from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Builder, Symbol, Type
from gcnback._core.llvm.build.symbol_table cimport entry_for
from gcnback._core.llvm.build.vocabulary cimport StatedLinkage
from gcnback._core.module.symbols cimport Linkage

cdef enum Entity:
    DECLARED_FUNCTION, DEFINED_FUNCTION, ALIAS_OF_GLOBAL

# This adds the name of a function, a variable or an alias, which must be new.
cdef extern Symbol* declare_global(Builder* b, const Name* name, uint32_t position) noexcept nogil
cdef extern void check_declared(Builder* b, const Symbol* symbol, uint32_t position) noexcept nogil
cdef extern void check_linkage(
    Builder* b, Entity entity, StatedLinkage linkage, uint32_t position
) noexcept nogil
cdef extern Linkage object_linkage(StatedLinkage linkage) noexcept nogil
cdef extern void refuse_undefined(
    Builder* b, const Symbol* symbol, uint32_t position
) noexcept nogil
# This refuses a global that is not of this type, or that has no address here.
cdef extern void check_address(
    Builder* b, const Symbol* symbol, const Type* type, uint32_t position
) noexcept nogil


cdef inline Symbol* global_named(Builder* b, const Name* name) noexcept nogil:
    """It need not be declared yet."""
    return <Symbol*>entry_for(b.arena, &b.source.globals, name, sizeof(Symbol))


cdef inline bint is_local(StatedLinkage linkage) noexcept nogil:
    return linkage == StatedLinkage.INTERNAL or linkage == StatedLinkage.PRIVATE


cdef inline bint is_imported(StatedLinkage linkage) noexcept nogil:
    return linkage == StatedLinkage.EXTERNAL or linkage == StatedLinkage.EXTERN_WEAK
