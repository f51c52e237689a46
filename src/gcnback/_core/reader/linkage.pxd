"""What functions, variables and aliases have in common: a name, a linkage and a place."""
from libc.stdint cimport uint32_t

from gcnback._core.reader.state cimport Name, Reader, Symbol
from gcnback._core.reader.tokens cimport Token

cdef enum Entity:
    DECLARED_FUNCTION, DEFINED_FUNCTION, ALIAS_OF_GLOBAL

# Adds the name of a function or a variable, which must be new.
cdef Symbol* declare_global(Reader* r, const Name* name, uint32_t position) except NULL nogil
# Passes visibility and its kin too. Returns Token.DEFAULT if no linkage is stated.
cdef Token read_linkage(Reader* r) except Token.BAD nogil
cdef int check_linkage(Reader* r, Entity entity, Token linkage, uint32_t position) except -1 nogil
# Passes `section "x"`, `comdat` and the like, if one comes next.
cdef bint accept_placement(Reader* r, const Symbol* owner) except -1 nogil
# `$name = comdat any`
cdef int read_comdat(Reader* r) except -1 nogil


cdef inline bint is_local(Token linkage) noexcept nogil:
    return linkage == Token.INTERNAL or linkage == Token.PRIVATE


cdef inline bint is_imported(Token linkage) noexcept nogil:
    return linkage == Token.EXTERNAL or linkage == Token.EXTERN_WEAK
