"""Turns the values that cross a call into words: nodes of one or more whole dwords.

A scalar is padded, and 16-bit elements of a vector go in pairs, as in LLVM's convention.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport leaf
from gcnback._core.dag.node cimport Dag, Node, Op, Passing
from gcnback._core.llvm.build.state cimport Builder, Parameter, Type, Value
from gcnback._core.support.arena cimport Vec

# Appends the words of a value, extended as `attributes` say.
cdef extern void pack(
    Builder* b, Value value, const Parameter* attributes, Vec[Node*]* out
) noexcept nogil
# How the address of a `byval` argument crosses. It is private, whatever its type says.
cdef extern void describe_copy(Builder* b, const Parameter* parameter, Passing* out) noexcept nogil
# Completes the words of a flattened argument, which are in VGPRs so far.
cdef extern void describe_words(
    const Type* type, const Parameter* attributes, Passing* words
) noexcept nogil
# Is a result of this type stored through a pointer, which goes before the arguments?
cdef extern bint returns_in_memory(Builder* b, Type* type) noexcept nogil
# Of all the words of a flattened type.
cdef extern uint32_t packed_bits(const Type* type) noexcept nogil
# From the words concatenated in `joined`, or else from new parameters.
cdef extern void unpack(Builder* b, Type* type, Node* joined, Node** out) noexcept nogil


cdef inline Node* new_parameter(Dag* dag, Passing passing) noexcept nogil:
    dag.signature.words.push(dag.module.arena, passing)
    return leaf(dag, Op.FORMAL, passing.bits, dag.signature.words.size - 1)


cdef inline Passing in_vgprs(uint32_t bits) noexcept nogil:
    return Passing(bits, False, 0, 0, False)
