// Looks at text many bytes at a time, and so may read up to 16 bytes past the end of a word.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#if defined(__SSE2__) || defined(_M_X64)
#define GCN_SSE2
#include <emmintrin.h>
#endif

namespace gcn {

struct Word {
  uint64_t hash;
  uint16_t spelling, length, value, number;
};

struct Lexicon {
  const Word *slots;
  const char *spellings;
  uint32_t slot_bits;
};

inline uint64_t eight_bytes(const char *text) {
  uint64_t bytes;
  std::memcpy(&bytes, text, 8);
  return bytes;
}

inline uint64_t first_bytes(const char *text, size_t count) {
  static const char mask[] = "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\0\0\0\0\0\0\0";
  return eight_bytes(text) & eight_bytes(mask + 8 - count);
}

#ifdef GCN_SSE2
class Bytes {
public:
  static constexpr unsigned count = 16;
  explicit Bytes(const char *text) : v(_mm_loadu_si128(reinterpret_cast<const __m128i *>(text))) {}
  Bytes operator|(Bytes other) const { return _mm_or_si128(v, other.v); }
  Bytes operator^(Bytes other) const { return _mm_xor_si128(v, other.v); }
  Bytes lower_case() const { return _mm_or_si128(v, _mm_set1_epi8(' ')); }
  Bytes is(char c) const { return _mm_cmpeq_epi8(v, _mm_set1_epi8(c)); }
  Bytes within(char low, char high) const { // moves the range to the top of the signed bytes
    __m128i moved = _mm_add_epi8(v, _mm_set1_epi8(char(127 - high)));
    return _mm_cmpgt_epi8(moved, _mm_set1_epi8(char(126 - high + low)));
  }
  unsigned mask() const { return unsigned(_mm_movemask_epi8(v)); }

private:
  Bytes(__m128i v) : v(v) {}
  __m128i v;
};
#else
class Bytes {
public:
  static constexpr unsigned count = 1;
  explicit Bytes(const char *text) : v(*text) {}
  Bytes operator|(Bytes other) const { return v | other.v; }
  Bytes operator^(Bytes other) const { return v ^ other.v; }
  Bytes lower_case() const { return v | ' '; }
  Bytes is(char c) const { return int(v == c); }
  Bytes within(char low, char high) const { return int(low <= v && v <= high); }
  unsigned mask() const { return unsigned(v); }

private:
  Bytes(int v) : v(v) {}
  int v;
};
#endif

// The end of a run of [-$._0-9A-Za-z].
inline const char *past_name(const char *text) {
  for (;; text += Bytes::count) {
    Bytes b(text);
    Bytes marks = b.is('$') | b.is('_') | (b.within('-', '9') ^ b.is('/'));
    unsigned length = unsigned(std::countr_one((marks | b.lower_case().within('a', 'z')).mask()));
    if (length < Bytes::count)
      return text + length;
  }
}

// The first of `stops`, which the text must hold.
template <class... Chars> inline const char *first_of(const char *text, Chars... stops) {
  for (;; text += Bytes::count)
    if (unsigned found = (Bytes(text).is(stops) | ...).mask())
      return text + std::countr_zero(found);
}

} // namespace gcn
