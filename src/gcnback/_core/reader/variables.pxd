"""Reads global variables and their initializers."""
from libc.stdint cimport uint32_t

from gcnback._core.reader.state cimport Name, Reader, Symbol

cdef enum Linkage:
    EXPORTED, HIDDEN, IMPORTED

# Adds the name of a function or a variable, which must be new.
cdef Symbol* declare_global(Reader* r, const Name* name, uint32_t position) except NULL nogil
# `@name = ...`
cdef int read_variable(Reader* r) except -1 nogil
# Once the outline is read: finds what aliases and initializers name.
cdef int resolve_mentions(Reader* r) except -1 nogil
# Passes visibility and its kin too. Returns a Linkage.
cdef int read_linkage(Reader* r) except -1 nogil
# Passes `section "x"`, `comdat` and the like, if one comes next.
cdef bint accept_placement(Reader* r) except -1 nogil
