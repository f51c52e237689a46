"""What functions, variables and aliases have in common: a name, a linkage and a place."""
from libc.stdint cimport uint32_t

from gcnback._core.llvm.build.state cimport Name, Reader, Symbol
from gcnback._core.llvm.text.tokens cimport Token

cdef enum Entity:
    DECLARED_FUNCTION, DEFINED_FUNCTION, ALIAS_OF_GLOBAL

# Adds the name of a function or a variable, which must be new.
cdef extern Symbol* declare_global(Reader* r, const Name* name, uint32_t position) noexcept nogil
# Passes visibility and its kin too. Returns Token.DEFAULT if no linkage is stated.
cdef extern Token read_linkage(Reader* r) noexcept nogil
cdef extern void check_linkage(
    Reader* r, Entity entity, Token linkage, uint32_t position
) noexcept nogil
# Passes `section "x"`, `comdat` and the like, if one comes next.
cdef extern bint accept_placement(Reader* r, const Symbol* owner) noexcept nogil
# `$name = comdat any`
cdef extern void read_comdat(Reader* r) noexcept nogil


cdef inline bint is_local(Token linkage) noexcept nogil:
    return linkage == Token.INTERNAL or linkage == Token.PRIVATE


cdef inline bint is_imported(Token linkage) noexcept nogil:
    return linkage == Token.EXTERNAL or linkage == Token.EXTERN_WEAK
