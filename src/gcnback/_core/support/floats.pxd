"""Conversions between doubles and the bit patterns of narrower floats."""
from libc.stdint cimport uint32_t, uint64_t

# `bits` is 16, 32 or 64. Narrowing rounds to nearest, ties to even.
cdef extern double float_value(uint64_t pattern, uint32_t bits) noexcept nogil
cdef extern uint64_t float_pattern(double value, uint32_t bits) noexcept nogil
