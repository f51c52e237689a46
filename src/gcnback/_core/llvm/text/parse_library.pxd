"""Notes where a library defines each global, and parses it once it is used."""
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Symbol
from gcnback._core.llvm.text.state cimport Parser

# This steps over a function, a variable or an alias.
cdef extern void index_global(Parser* p) noexcept nogil
# These are the `find` and the `declare` of a Source.
cdef extern Symbol* find_in_text(void* parser, const Name* name) noexcept nogil
cdef extern void declare_from_text(void* parser, Symbol* symbol) noexcept nogil
