// The standard library's bit counts and casts, at the widths that the core uses.
#pragma once

#include <bit>
#include <cstdint>

namespace gcn {
inline uint32_t leading_zeros(uint64_t x) { return uint32_t(std::countl_zero(x)); }
inline uint32_t trailing_zeros(uint64_t x) { return uint32_t(std::countr_zero(x)); }
inline uint32_t bit_length(uint64_t x) { return uint32_t(std::bit_width(x)); }
// Baseline x86-64 has no such instruction, so std::popcount is a call into another library.
inline uint32_t count_ones(uint64_t x) {
  x -= x >> 1 & 0x5555555555555555;
  x = (x & 0x3333333333333333) + (x >> 2 & 0x3333333333333333);
  return uint32_t(((x + (x >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56);
}
inline float as_f32(uint32_t x) { return std::bit_cast<float>(x); }
inline double as_f64(uint64_t x) { return std::bit_cast<double>(x); }
inline uint32_t f32_bits(float x) { return std::bit_cast<uint32_t>(x); }
inline uint64_t f64_bits(double x) { return std::bit_cast<uint64_t>(x); }
} // namespace gcn
