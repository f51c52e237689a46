"""The variables named llvm.*, which are lists for the compiler and no data for the program."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Symbol
from gcnback._core.llvm.build.variables cimport Variable
from gcnback._core.llvm.build.vocabulary cimport Key

# This gives NO_KEY for an ordinary variable, and refuses a list that it does not know.
cdef extern Key special_global(Builder* b, const Variable* stated) noexcept nogil
# The front end passes each global that the initializer of a list that `keeps_globals` names.
cdef extern void keep_global(Builder* b, Symbol* symbol, uint32_t position) noexcept nogil
# The value stands at that offset in the list's initializer, after all that precedes it.
cdef extern void add_structor(
    Builder* b, const Variable* list, uint64_t offset, Node* value
) noexcept nogil
# This comes once the names in the lists are resolved.
cdef extern void keep_listed(Builder* b) noexcept nogil
# This comes once all bodies are built.
cdef extern void build_structor_kernels(Builder* b) noexcept nogil


cdef inline bint keeps_globals(Key list) noexcept nogil:
    return list == Key.LLVM_USED or list == Key.LLVM_COMPILER_USED


cdef inline bint holds_structors(Key list) noexcept nogil:
    return list == Key.LLVM_GLOBAL_CTORS or list == Key.LLVM_GLOBAL_DTORS
