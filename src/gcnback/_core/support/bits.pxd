"""Bit tricks on values of up to 64 bits."""
from libc.stdint cimport int64_t, uint32_t, uint64_t


cdef extern from "gcnback/_core/support/bits.hpp" namespace "gcn" nogil:
    uint32_t leading_zeros(uint64_t x)  # 64 for 0
    uint32_t trailing_zeros(uint64_t x)  # 64 for 0
    uint32_t bit_length(uint64_t x)
    uint32_t count_ones(uint64_t x)
    float as_f32(uint32_t x)
    double as_f64(uint64_t x)
    uint32_t f32_bits(float x)
    uint64_t f64_bits(double x)


cdef inline uint64_t ones(uint64_t count) noexcept nogil:
    return ~0ULL if count >= 64 else (1ULL << count) - 1


cdef inline uint64_t sign_bit(uint32_t bits) noexcept nogil:
    return 1ULL << (bits - 1)


cdef inline int64_t signed_value(uint64_t x, uint32_t bits) noexcept nogil:
    return <int64_t>(x << (64 - bits)) >> (64 - bits)


cdef inline bint is_power_of_two(uint64_t x) noexcept nogil:
    return x != 0 and (x & (x - 1)) == 0


cdef inline bint is_low_mask(uint64_t x) noexcept nogil:
    return x != 0 and (x & (x + 1)) == 0


cdef inline uint64_t align_up(uint64_t x, uint64_t alignment) noexcept nogil:
    return (x + alignment - 1) // alignment * alignment
