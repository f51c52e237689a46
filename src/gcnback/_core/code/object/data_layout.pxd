"""Decides which variables the object holds, and where."""
from gcnback._core.code.object.object_file cimport ObjectFile, ObjectSymbol
from gcnback._core.module.module cimport Module
from gcnback._core.module.symbols cimport SymbolRef

# The object's symbol for what code or data refers to. A variable is stored from then on.
cdef extern ObjectSymbol* refer_to(ObjectFile* file, SymbolRef symbol) noexcept nogil
# A linker makes the slots of a relocatable object, so for one of those this gives what it holds.
# Any other symbol comes back as it is.
cdef extern SymbolRef named_to_linker(const Module* module, SymbolRef slot) noexcept nogil
# The code must be in the file, with all that it refers to.
cdef extern void add_variables(ObjectFile* file) noexcept nogil
cdef extern const char* symbol_name(Module* module, SymbolRef symbol) noexcept nogil
