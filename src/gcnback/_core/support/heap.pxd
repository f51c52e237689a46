"""A binary heap of integers in a Vec, with the least first."""
from libc.stdint cimport int64_t

from gcnback._core.support.arena cimport Arena, Vec


cdef extern from * nogil:
    """
    #include <algorithm>
    #include <cstdint>
    #include <functional>
    inline void sift_last_up(int64_t* first, int64_t* last) {
      std::push_heap(first, last, std::greater<int64_t>());
    }
    inline void move_least_last(int64_t* first, int64_t* last) {
      std::pop_heap(first, last, std::greater<int64_t>());
    }
    """
    void sift_last_up(int64_t* first, int64_t* last) noexcept
    void move_least_last(int64_t* first, int64_t* last) noexcept


cdef inline void heap_push(Arena* arena, Vec[int64_t]* heap, int64_t key) noexcept nogil:
    heap.push(arena, key)
    sift_last_up(heap.begin(), heap.end())


cdef inline int64_t heap_pop(Vec[int64_t]* heap) noexcept nogil:
    move_least_last(heap.begin(), heap.end())
    return heap.pop()
