// The containers that Cython cannot express. Zeroed memory is a valid empty one, and none has a
// destructor: a compilation frees its arena by whole regions.
#pragma once

#include <algorithm>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#ifdef __linux__
#include <sys/mman.h>
#endif

#include "gcnback/_core/support/hints.hpp"

namespace gcn {

class Arena {
public:
  size_t bytes_held;
  // If set, it is told of each growth past a small job's, and may stop the work by throwing.
  void (*watch)(void *watcher);
  void *watcher;

  template <class T> T *make(size_t count = 1) {
    return static_cast<T *>(take(sizeof(T) * count));
  }

  template <class T> T *copy(const T *items, size_t count, size_t capacity) {
    T *copied = static_cast<T *>(take(sizeof(T) * capacity));
    if (count)
      std::memcpy(static_cast<void *>(copied), items, sizeof(T) * count);
    return copied;
  }

  GCN_COLD const char *format(const char *pattern, ...) {
    va_list args;
    va_start(args, pattern);
    size_t size = size_t(std::vsnprintf(nullptr, 0, pattern, args)) + 1;
    va_end(args);
    char *text = make<char>(size);
    va_start(args, pattern);
    std::vsnprintf(text, size, pattern, args);
    va_end(args);
    return text;
  }

  // The first chunk, which stays the caller's.
  void borrow([[maybe_unused]] char *start, [[maybe_unused]] size_t bytes) {
#ifndef GCNBACK_SANITIZE
    home = start;
    home_bytes = bytes;
    rewind();
#endif
  }

  // For what dies before the rest, and can be released on its own. It counts towards this arena's
  // bytes, goes when that does, and starts in the end of the borrowed chunk.
  Arena *region() {
    Arena *part = make<Arena>();
    part->whole = this;
    part->next_region = next_region;
    next_region = part;
    if (chunk_end == home + home_bytes && size_t(chunk_end - limit) > least_chunk) {
      home_bytes -= least_chunk;
      chunk_end -= least_chunk;
      part->borrow(chunk_end, least_chunk);
    }
    return part;
  }

  // Afterwards it is empty, and can be used again.
  void release() {
    for (; !whole && next_region; next_region = next_region->next_region)
      next_region->release();
    while (Chunk *chunk = chunks) {
      chunks = chunk->previous;
      owner().bytes_held -= chunk->bytes;
      std::free(chunk);
    }
    rewind();
  }

private:
  struct alignas(16) Chunk {
    Chunk *previous;
    size_t bytes;
  };
  static constexpr size_t small_job = 4 << 20, stride = 1 << 10, line = 64;
#ifdef GCNBACK_SANITIZE
  static constexpr size_t least_chunk = 0, most_chunk = 0; // or overruns stay hidden
#else
  // The last chunk is most of all that is held: glibc then keeps the pages for the next compile.
  static constexpr size_t least_chunk = 512 << 10, most_chunk = 16 << 20;
#endif

  Arena &owner() { return whole ? *whole : *this; }

  void rewind() {
    cursor = limit = home;
    chunk_end = home + home_bytes;
  }

  void *take(size_t bytes) {
    bytes = (bytes + 7) & ~size_t(7);
    if (bytes >= size_t(limit - cursor))
      return refill(bytes);
    cursor += bytes;
    return cursor - bytes;
  }

  // Zeroing a stride at a time, just ahead of its use, leaves nothing but a bump in `make`. The
  // next stride is on its way to the cache meanwhile.
  GCN_NOINLINE void *refill(size_t bytes) {
    size_t chunk_bytes = std::clamp(2 * owner().bytes_held, least_chunk, most_chunk);
    if (bytes >= size_t(chunk_end - cursor)) {
      if (bytes >= chunk_bytes / 4)
        return std::memset(new_chunk(bytes), 0, bytes);
      cursor = limit = new_chunk(chunk_bytes);
      chunk_end = cursor + chunk_bytes;
    }
    cursor += bytes;
    char *zeroed = cursor + std::min(stride, size_t(chunk_end - cursor));
    std::memset(limit, 0, size_t(zeroed - limit));
    limit = zeroed;
    for (size_t ahead = 0; ahead < stride; ahead += line)
      GCN_PREFETCH(uintptr_t(zeroed) + ahead);
    return cursor - bytes;
  }

  GCN_COLD char *new_chunk(size_t bytes) {
    size_t held = owner().bytes_held += bytes;
    if (owner().watch && held > small_job)
      owner().watch(owner().watcher);
    auto *chunk = static_cast<Chunk *>(std::malloc(sizeof(Chunk) + bytes));
    if (!chunk)
      throw std::bad_alloc();
    if (bytes >= small_job)
      prefer_huge_pages(chunk, bytes);
    *chunk = {chunks, bytes};
    chunks = chunk;
    return reinterpret_cast<char *>(chunk + 1);
  }

  // Page faults and TLB misses would otherwise take half the time of a large compile.
  static void prefer_huge_pages([[maybe_unused]] void *start, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
    constexpr uintptr_t huge = 2 << 20;
    uintptr_t first = (uintptr_t(start) + huge - 1) & ~(huge - 1);
    madvise(reinterpret_cast<void *>(first), (uintptr_t(start) + bytes - first) & ~(huge - 1),
            MADV_HUGEPAGE);
#endif
  }

  char *cursor, *limit, *chunk_end; // memory is zeroed up to `limit`
  char *home;                       // the borrowed chunk
  size_t home_bytes;
  Chunk *chunks;
  Arena *whole, *next_region;
};

template <class T> struct Vec {
  T *items;
  uint32_t size, capacity;

  void reserve(Arena *arena, uint32_t count) {
    if (count > capacity)
      grow(arena, count);
  }
  GCN_NOINLINE void grow(Arena *arena, uint32_t count) {
    capacity = count > 2 * capacity ? count : 2 * capacity;
    items = arena->copy(items, size, capacity);
  }
  void resize(Arena *arena, uint32_t count) {
    reserve(arena, count);
    if (count > size)
      std::memset(static_cast<void *>(items + size), 0, sizeof(T) * (count - size));
    size = count;
  }
  void push(Arena *arena, T item) {
    if (size == capacity)
      grow(arena, size + 4);
    items[size++] = item;
  }
  T pop() { return items[--size]; }
  T &back() { return items[size - 1]; }
  T &operator[](size_t index) { return items[index]; }
  T *begin() { return items; }
  T *end() { return items + size; }
};

// Follows the `next` member of T.
template <class T> struct Walker {
  T *at;
  T *operator*() const { return at; }
  Walker operator++() { return at = at->next, *this; }
  bool operator!=(Walker other) const { return at != other.at; }
};

// Doubly linked through the `prev` and `next` members of T.
template <class T> struct List {
  T *first, *last;
  uint32_t size;

  using iterator = Walker<T>;
  iterator begin() { return {first}; }
  iterator end() { return {nullptr}; }

  void insert_before(T *place, T *item) {
    item->next = place;
    item->prev = place ? place->prev : last;
    (item->prev ? item->prev->next : first) = item;
    (place ? place->prev : last) = item;
    ++size;
  }
  void append(T *item) { insert_before(nullptr, item); }
  void remove(T *item) {
    (item->prev ? item->prev->next : first) = item->next;
    (item->next ? item->next->prev : last) = item->prev;
    --size;
  }
};

struct Text : Vec<char> {
  void put(Arena *arena, const void *bytes, size_t count) {
    reserve(arena, size + uint32_t(count) + 1);
    if (count)
      std::memcpy(items + size, bytes, count);
    size += uint32_t(count);
  }
  void put(Arena *arena, const char *text) { put(arena, text, std::strlen(text)); }
  GCN_NOINLINE void format(Arena *arena, const char *pattern, ...) {
    va_list args;
    va_start(args, pattern);
    uint32_t count = uint32_t(std::vsnprintf(nullptr, 0, pattern, args));
    va_end(args);
    reserve(arena, size + count + 1);
    va_start(args, pattern);
    std::vsnprintf(items + size, count + 1, pattern, args);
    va_end(args);
    size += count;
  }
};

} // namespace gcn
