from gcnback._core.support.arena cimport Vec


cdef inline void merge(const Keyed* a, const Keyed* b, const Keyed* end, Keyed* out) noexcept nogil:
    """The first run ends where the second begins."""
    cdef const Keyed* middle = b
    cdef size_t takes_b
    while a != middle and b != end:
        takes_b = b.key < a.key
        out[0] = (b if takes_b else a)[0]
        a, b, out = a + (1 - takes_b), b + takes_b, out + 1
    if a == middle:
        a, middle = b, end
    while a != middle:
        out[0] = a[0]
        a, out = a + 1, out + 1


cdef Keyed* sort_keyed(Arena* arena, Keyed* items, uint32_t count, Keyed* spare) noexcept nogil:
    cdef Vec[uint32_t] ends  # of the ascending runs
    cdef uint32_t start, middle, i
    ends.size = ends.capacity = 0
    for i in range(1, count):
        if items[i].key < items[i - 1].key:
            ends.push(arena, i)
    if ends.size == 0:
        return items
    ends.push(arena, count)
    if spare == NULL:
        spare = arena.make[Keyed](count)
    while ends.size > 1:
        start = 0
        for i in range(0, ends.size, 2):
            middle = ends[i]
            ends[i // 2] = ends[min(i + 1, ends.size - 1)]
            merge(items + start, items + middle, items + ends[i // 2], spare + start)
            start = ends[i // 2]
        ends.size = (ends.size + 1) // 2
        items, spare = spare, items
    return items
