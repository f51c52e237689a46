"""The frames of a routine form a tree, whose edges are calls. A position is a path from its root.

A frame is known by its parent, its callee and the place of the call, and never by a node of the
metadata. So text and bitcode give the same tree, and the copies of an unrolled call share a frame.
"""
from libc.stdint cimport uint64_t
from libc.string cimport memcmp

from gcnback._core.module.sites cimport (
    file_of, has_location, list_locations, site_at, subprogram_of,
)
from gcnback._core.support.bits cimport bit_length

ctypedef Frame* FramePointer

cdef struct Mapper:
    SourceMap* map
    MappedRoutine* routine
    Frame** buckets
    uint32_t bucket_bits
    Frame* frame  # The code from `start` on is in this one.
    uint32_t start


cdef SourceMap* new_source_map(Module* module) noexcept nogil:
    cdef SourceMap* map = module.arena.make[SourceMap]()
    map.module, map.file_numbers = module, module.arena.make[uint32_t](module.debug_node_count + 1)
    return map


cdef uint32_t file_number(SourceMap* map, const DebugNode* scope) noexcept nogil:
    cdef const DebugNode* file = file_of(scope)
    number = &map.file_numbers[file.index if file != NULL else map.module.debug_node_count]
    if not number[0]:
        map.files.push(map.module.arena, file)
        number[0] = map.files.size
    return number[0] - 1


cdef void spread_locations(Routine* routine) noexcept nogil:
    """A wait or a copy is there for the sake of what follows it. The prologue keeps no location."""
    cdef uint32_t b, i, first, position
    for b in range(routine.blocks.size):
        insts, first, position = &routine.blocks[b].insts, 0, 0
        while b == 0 and first < insts.size:
            if has_location(routine.module, insts.items[first].position):
                break
            first += 1
        for i in reversed(range(first, insts.size)):
            if has_location(routine.module, insts.items[i].position):
                position = insts.items[i].position
            elif position:
                insts.items[i].position = position


cdef inline bint is_same_line(const SourceLine* a, const SourceLine* b) noexcept nogil:
    return memcmp(a, b, sizeof(SourceLine)) == 0


cdef Frame* callee_frame(
    Mapper* m, Frame* parent, const DebugNode* callee, SourceLine call
) noexcept nogil:
    cdef uint64_t key = <size_t>parent + (<uint64_t>call.line << 32) + (call.column << 16)
    key = (key + callee.index) * 0x9E3779B97F4A7C15ULL
    cdef Frame** bucket = &m.buckets[key >> (64 - m.bucket_bits)]
    cdef Frame* frame = bucket[0]
    while frame != NULL:
        if frame.parent == parent and frame.subprogram == callee:
            if is_same_line(&frame.call, &call):
                return frame
        frame = frame.next_in_bucket
    frame = m.map.module.arena.make[Frame]()
    frame.subprogram, frame.call, frame.parent = callee, call, parent
    frame.next_sibling, frame.next_in_bucket = parent.first_child, bucket[0]
    parent.first_child = bucket[0] = frame
    return frame


cdef void end_stretch(Mapper* m, uint32_t end) noexcept nogil:
    frame = m.frame
    while frame.parent != NULL:
        if frame.ranges.size and frame.ranges.back().end == m.start:
            frame.ranges.back().end = end
        else:
            frame.ranges.push(m.map.module.arena, CodeRange(m.start, end))
        frame = frame.parent
    m.start = end


cdef void map_mark(Mapper* m, Mark mark) noexcept nogil:
    """Code of another function that names no call was inlined by a call without a location."""
    map, rows, frame = m.map, &m.routine.rows, m.routine.frame
    cdef SourceLine source = rows.items[0].source
    cdef uint32_t i
    list_locations(map.module, mark.position, &map.locations)
    if map.locations.size == 0:
        return
    for i in range(map.locations.size):
        location = map.locations[i]
        if i or subprogram_of(location) != frame.subprogram:
            frame = callee_frame(m, frame, subprogram_of(location), source)
        source = SourceLine(file_number(map, location.scope), location.line, location.column)
    if frame != m.frame:
        end_stretch(m, mark.offset)
        m.frame = frame
    if rows.size == 1 or not is_same_line(&rows.back().source, &source):
        rows.push(map.module.arena, Row(mark.offset, source))


cdef void map_routine(
    SourceMap* map, const DebugNode* subprogram, const ObjectSymbol* code, Vec[Mark]* marks
) noexcept nogil:
    arena = map.module.arena
    cdef const DebugNode* previous = NULL
    cdef uint32_t bits = bit_length(marks.size // 2 + 1)
    if map.files.size == 0:
        file_number(map, subprogram.unit)
    cdef SourceLine opening = SourceLine(file_number(map, subprogram), opening_line(subprogram), 0)
    map.routines.resize(arena, map.routines.size + 1)
    routine = &map.routines.back()
    routine.code, routine.frame = code, arena.make[Frame]()
    routine.frame.subprogram = subprogram
    routine.rows.reserve(arena, marks.size + 1)
    routine.rows.push(arena, Row(0, opening))
    cdef Frame** buckets = arena.make[FramePointer](1 << bits)
    cdef Mapper m = Mapper(map, routine, buckets, bits, routine.frame, 0)
    for mark in marks[0]:
        location = site_at(map.module, mark.position).location
        if location == NULL or location != previous:
            map_mark(&m, mark)
        previous = location
    end_stretch(&m, code.size)
