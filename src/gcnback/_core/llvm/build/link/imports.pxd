"""What a relocatable object leaves to the linker.

A function that is not defined is only an address, so it is held as an external variable is. A call
of it, or of a definition that a linker may replace, is a call through that address. No pass then
takes the code that it sees for the code that runs.
"""
from libc.stdint cimport uint32_t

from gcnback._core.llvm.build.state cimport Builder, Symbol
from gcnback._core.llvm.build.vocabulary cimport CLUSTER_X
from gcnback._core.module.symbols cimport Linkage, SymbolRef, Visibility
from gcnback._core.target.abi.calling_convention cimport EVERY_INPUT
from gcnback._core.target.abi.kernel cimport Input

# The next three take a symbol that has been linked. This says whether its address is another
# object's to give, although it is no external variable.
cdef extern bint is_left_to_linker(Builder* b, const Symbol* symbol) noexcept nogil
# This says whether a call of it may run code that the compile does not see.
cdef extern bint is_replaceable(Builder* b, const Symbol* symbol) noexcept nogil
# This gives what the object calls its address, which counts as taken.
cdef extern SymbolRef reference_to(Builder* b, Symbol* symbol) noexcept nogil
# This adds an external variable, and gives its index.
cdef extern uint32_t add_import(
    Builder* b, const char* name, Linkage linkage, Visibility visibility, uint32_t position
) noexcept nogil


cdef inline uint32_t freed_inputs(uint32_t unused) noexcept nogil:
    """LLVM 22 keeps the SGPR of a workgroup's id unless that of its cluster is ruled out too."""
    cdef uint32_t needed = ~unused >> CLUSTER_X & 0b111
    return unused & ~(needed << Input.WORKGROUP_X) & EVERY_INPUT
