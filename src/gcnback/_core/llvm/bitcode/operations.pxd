"""Decodes the operators and flags that instructions and constant expressions share."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.node cimport INBOUNDS, NUW, Flag
from gcnback._core.llvm.bitcode.state cimport Decoder
from gcnback._core.llvm.build.state cimport Type, Value
from gcnback._core.llvm.build.vocabulary cimport FAST_MATH, NO_SIGNED_WRAP

# The operator is an operand of the record, and so are the flags.
cdef extern Value coded_unary(Decoder* d, uint64_t code, Value x, uint64_t flags) noexcept nogil
cdef extern Value coded_binary(
    Decoder* d, uint64_t code, Value x, Value y, uint64_t flags
) noexcept nogil
cdef extern Value coded_comparison(
    Decoder* d, uint64_t code, Value x, Value y, uint64_t flags
) noexcept nogil
cdef extern Value coded_cast(
    Decoder* d, uint64_t code, Value source, Type* to, uint64_t flags
) noexcept nogil


cdef inline uint32_t flag_if(uint64_t flags, uint32_t bit, uint32_t flag) noexcept nogil:
    return flag if flags >> bit & 1 else 0


cdef inline uint32_t fast_math_flags(uint64_t flags) noexcept nogil:
    """The lowest bit stands for all of them. The next seven are in the order of the DAG's."""
    return <uint32_t>FAST_MATH if flags & 1 else (flags >> 1) * <uint32_t>Flag.NNAN & FAST_MATH


cdef inline uint32_t address_flags(uint64_t flags) noexcept nogil:
    return flag_if(flags, 0, INBOUNDS) | flag_if(flags, 1, NO_SIGNED_WRAP) | flag_if(flags, 2, NUW)
