"""Builds constants. They are nodes of the DAG in hand, so each body builds its own.

The operations of constant expressions are those of body/.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport constant
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Builder, Symbol, Type, Value

# This is for an integer of more than 64 bits. Its lowest word comes first.
cdef extern Node* wide_constant(Builder* b, const Type* type, const uint64_t* words) noexcept nogil
# In an initializer, this gives an `address` node whose imm indexes the source's mentions.
cdef extern Node* global_address(
    Builder* b, Symbol* symbol, Type* type, uint32_t position
) noexcept nogil

# These fill a `new_value`. A blank one is all zeros, or else undefined.
cdef extern void fill_blank(Builder* b, Value value, bint is_zero) noexcept nogil
cdef extern void fill_splat(Value vector, Node* element) noexcept nogil
cdef extern void fill_string(Builder* b, Value array, const Name* text) noexcept nogil
cdef extern void fill_element(Value whole, uint32_t index, Value element) noexcept nogil
# These check a string, an element and an expression against the type that is wanted.
cdef extern void check_string(
    Builder* b, const Type* type, const Name* text, uint32_t position
) noexcept nogil
cdef extern void check_element(
    Builder* b, const Type* whole, uint32_t index, const Type* element, uint32_t position
) noexcept nogil
cdef extern void check_constant(
    Builder* b, Value value, const Type* type, uint32_t position
) noexcept nogil


cdef inline Node* number_constant(Builder* b, const Type* scalar, uint64_t bits) noexcept nogil:
    """This is for an integer of up to 64 bits, the bits of a float, and the null pointer."""
    return constant(b.dag, scalar.bits, bits)
