"""Joins several sources, each of which is compiled whole, into one program."""
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Builder, Symbol
from gcnback._core.module.symbols cimport Comdat

# This comes once all outlines are read, and before any function is required.
cdef extern void link_sources(Builder* b) noexcept nogil
# This gives the symbol that the name stands for in all of them, or NULL if none shares that name.
cdef extern Symbol* shared_symbol(Builder* b, const Name* name) noexcept nogil
# The sources share their comdats, by name.
cdef extern Comdat* comdat_named(Builder* b, const Name* name) noexcept nogil
# The kind is a word of the text, such as "any".
cdef extern void define_comdat(Builder* b, const Name* name, const char* kind) noexcept nogil


cdef inline bint has_several_sources(const Builder* b) noexcept nogil:
    return b.sources.size > 1
