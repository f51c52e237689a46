"""Declares functions, and decides which of their bodies are built."""
from libc.stdint cimport uint32_t

from gcnback._core.llvm.build.state cimport Builder, Function, Parameter, Symbol, Type
from gcnback._core.llvm.build.vocabulary cimport Convention, StatedLinkage
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.abi.kernel cimport Chaining

# The number is that of `cc N`, which bitcode uses too.
cdef extern Convention numbered_convention(
    Builder* b, uint32_t number, uint32_t position
) noexcept nogil
# Every function and call that states a convention passes it through here. The result is CCC,
# AMDGPU_KERNEL, AMDGPU_GFX or a shader's.
cdef extern Convention use_convention(
    Builder* b, Convention convention, uint32_t position
) noexcept nogil
# Code outside the module would see that all of its functions follow one convention.
cdef extern void refuse_mixture(Builder* b, uint32_t position) noexcept nogil

# The front end sets its convention and attributes, and then declares it.
cdef extern Function* new_function(
    Builder* b, StatedLinkage linkage, bint is_defined
) noexcept nogil
# A function that keeps the parameters leaves an empty list in their place.
cdef extern void declare_function(
    Builder* b, Function* function, Symbol* symbol, Type* result, Vec[Parameter]* parameters,
    bint is_variadic,
) noexcept nogil
# These give a definition a DAG, queue its body, and return its index in module.functions. The
# definitions of a source are all required, and those of a library by calls and addresses.
cdef extern uint32_t require_function(Builder* b, Function* function) noexcept nogil
cdef extern uint32_t take_function_address(Builder* b, Function* function) noexcept nogil


cdef inline Chaining chaining_of(const Function* function) noexcept nogil:
    if function.convention == Convention.AMDGPU_CS_CHAIN_PRESERVE:
        return Chaining.CHAINED_PRESERVING
    cdef bint is_chained = function.convention == Convention.AMDGPU_CS_CHAIN
    return Chaining.CHAINED if is_chained else Chaining.UNCHAINED
