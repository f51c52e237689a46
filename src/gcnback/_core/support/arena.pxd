"""The arena and the containers that live in it."""
from libc.stdint cimport uint32_t


cdef extern from "gcnback/_core/support/arena.hpp" namespace "gcn" nogil:
    cdef cppclass Arena:
        size_t bytes_held
        void (*watch)(void* watcher) noexcept nogil
        void* watcher
        T* make[T]()  # zeroed
        T* make[T](size_t count)
        const char* format(const char* pattern, ...)  # as printf
        void borrow(char* start, size_t size)  # the first chunk, which stays the caller's
        Arena* region()  # a part that can be released before the rest
        void release()  # afterwards it is empty

    # Pushing may move the items: never push to a Vec inside a `for` over it.
    cdef cppclass Vec[T]:
        T* items
        uint32_t size
        uint32_t capacity
        void reserve(Arena* arena, uint32_t count)
        void resize(Arena* arena, uint32_t count)  # new items are zeroed
        void push(Arena* arena, T item)
        T pop()
        T& back()
        T& operator[](size_t index)
        T* begin()
        T* end()

    # Intrusive. A `for` follows the item's `next` after the body, which must leave it as it is.
    cdef cppclass List[T]:
        cppclass iterator:
            T* operator*()
            iterator operator++()
            bint operator!=(iterator other)
        T* first
        T* last
        uint32_t size
        iterator begin()
        iterator end()
        void insert_before(T* place, T* item)  # NULL is the end
        void append(T* item)
        void remove(T* item)

    # Growing text or bytes, with no terminator.
    cdef cppclass Text:
        char* items
        uint32_t size
        void put(Arena* arena, const char* text)
        void put(Arena* arena, const void* data, size_t count)
        void format(Arena* arena, const char* pattern, ...)  # as printf
        void resize(Arena* arena, uint32_t count)
