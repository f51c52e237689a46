"""A comment names the line for a reader, and then each inlined call, from the inside out.

    .loc 2 17 9 ; vector.h:17:9 @ nbody.hip:40:12
"""
from libc.stdint cimport uint8_t
from libc.string cimport memcmp

from gcnback._core.code.object.dwarf.source_map cimport file_name, file_number, opening_line
from gcnback._core.module.sites cimport file_of, list_locations


cdef void put_escaped(LinePrinter* p, const char* text) noexcept nogil:
    """Whatever a name holds, it ends neither a string nor a line."""
    arena = p.map.module.arena
    while text != NULL and text[0]:
        if <uint8_t>text[0] < c" " or text[0] in b'"\\\x7F':
            p.out.format(arena, "\\%03o", text[0])
        else:
            p.out.put(arena, text, 1)
        text += 1


cdef void print_files(LinePrinter* p) noexcept nogil:
    """An assembler counts them from 1."""
    arena = p.map.module.arena
    cdef uint32_t i
    for i in range(p.map.files.size):
        file = p.map.files[i]
        p.out.format(arena, '\t.file %u "', i + 1)
        put_escaped(p, file.directory if file != NULL else NULL)
        p.out.put(arena, '" "')
        put_escaped(p, file_name(file))
        p.out.put(arena, '"\n')


cdef void put_place(
    LinePrinter* p, const DebugNode* scope, uint32_t line, uint32_t column, bint is_first
) noexcept nogil:
    arena = p.map.module.arena
    if is_first:
        p.out.format(arena, "\t.loc %u %u %u", file_number(p.map, scope) + 1, line, column)
    p.out.put(arena, b" ; " if is_first else b" @ ")
    put_escaped(p, file_name(file_of(scope)))
    p.out.format(arena, ":%u:%u", line, column)


cdef void print_opening(LinePrinter* p, const DebugNode* subprogram) noexcept nogil:
    put_place(p, subprogram, opening_line(subprogram), 0, True)
    p.out.put(p.map.module.arena, "\n")
    p.latest_length = 0


cdef void print_location(LinePrinter* p, uint32_t position) noexcept nogil:
    locations = &p.map.locations
    cdef uint32_t start = p.out.size, i
    list_locations(p.map.module, position, locations)
    if locations.size == 0:
        return
    for i in reversed(range(locations.size)):
        location = locations.items[i]
        put_place(p, location.scope, location.line, location.column, i == locations.size - 1)
    p.out.put(p.map.module.arena, "\n")
    cdef uint32_t length = p.out.size - start
    if length == p.latest_length and not memcmp(
        p.out.items + start, p.out.items + p.latest_start, length
    ):
        p.out.size = start
    else:
        p.latest_start, p.latest_length = start, length
