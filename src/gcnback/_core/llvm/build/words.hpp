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
inline __m128i sixteen_bytes(const char *text) {
  return _mm_loadu_si128(reinterpret_cast<const __m128i *>(text));
}

inline __m128i equal(__m128i bytes, char c) { return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(c)); }

inline __m128i within(__m128i bytes, char low, char high) {
  __m128i at_top = _mm_add_epi8(bytes, _mm_set1_epi8(char(127 - high)));
  return _mm_cmpgt_epi8(at_top, _mm_set1_epi8(char(126 - high + low)));
}

inline size_t name_length(const char *text) {
  __m128i bytes = sixteen_bytes(text);
  __m128i letters = within(_mm_or_si128(bytes, _mm_set1_epi8(' ')), 'a', 'z');
  __m128i numerals = _mm_xor_si128(within(bytes, '-', '9'), equal(bytes, '/'));
  __m128i marks = _mm_or_si128(equal(bytes, '$'), equal(bytes, '_'));
  int found = _mm_movemask_epi8(_mm_or_si128(_mm_or_si128(letters, numerals), marks));
  return unsigned(std::countr_zero(unsigned(found) + 1));
}

template <class... Chars> inline const char *first_of(const char *text, Chars... stops) {
  for (;; text += 16) {
    __m128i bytes = sixteen_bytes(text), hits = _mm_setzero_si128();
    ((hits = _mm_or_si128(hits, equal(bytes, stops))), ...);
    if (int found = _mm_movemask_epi8(hits))
      return text + std::countr_zero(unsigned(found));
  }
}
#else
inline bool in_name(char c) {
  return unsigned((c | ' ') - 'a') < 26 || (c >= '-' && c <= '9' && c != '/') || c == '$' ||
         c == '_';
}

inline size_t name_length(const char *text) {
  size_t length = 0;
  while (length < 16 && in_name(text[length]))
    ++length;
  return length;
}

template <class... Chars> inline const char *first_of(const char *text, Chars... stops) {
  while (((*text != stops) && ...))
    ++text;
  return text;
}
#endif

} // namespace gcn
