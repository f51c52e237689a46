"""Links a module with libraries, from which it takes only what is used."""
from gcnback._core.llvm.build.state cimport Builder, Symbol

# The source in hand is a library that can now `find` and `declare`. Earlier ones take precedence.
cdef extern void add_library(Builder* b) noexcept nogil
# This is the slow path of `linked`.
cdef extern Symbol* link_symbol(Builder* b, Symbol* symbol) noexcept nogil
# This links what the initializers of libraries name, which may require more functions.
cdef extern void resolve_library_mentions(Builder* b) noexcept nogil
# This gives a library's definition a name that nothing else in the object has.
cdef extern const char* linked_name(Builder* b, const Symbol* symbol) noexcept nogil


cdef inline Symbol* linked(Builder* b, Symbol* symbol) noexcept nogil:
    """Gives the definition of a symbol of the source in hand, or the symbol if there is none."""
    return link_symbol(b, symbol) if b.libraries.size or b.sources.size > 1 else symbol
