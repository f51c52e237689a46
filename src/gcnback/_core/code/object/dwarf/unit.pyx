"""The object is one compilation unit, with what `clang -gline-tables-only` gives: an entry for each
routine, and within it one for each inlined call. A function that was inlined has one abstract
entry, which holds its name. There are no variables and no types.

Strings stand in place, which spares a section and a relocation for each.
"""
from libc.stdint cimport uint8_t, uint32_t

from gcnback._core.code.object.dwarf.line_table cimport write_line_table
from gcnback._core.code.object.dwarf.source_map cimport Frame, MappedRoutine, file_number
from gcnback._core.code.object.dwarf.stream cimport (
    ADDRESS_SIZE, DWARF_VERSION, DW_FORM_ADDR, DW_FORM_DATA1, DW_FORM_REF4, DW_FORM_SEC_OFFSET,
    DW_FORM_STRING, DW_FORM_UDATA, OFFSET_SIZE, Stream, begin_length, close_stream, end_length,
    open_stream, put_address, put_byte, put_fixed, put_offset, put_text, put_uleb,
)
from gcnback._core.module.debug_info cimport DebugNode

cdef enum:
    DW_UT_COMPILE = 1, DW_INL_INLINED = 1
    DW_TAG_COMPILE_UNIT = 0x11, DW_TAG_INLINED_SUBROUTINE = 0x1D, DW_TAG_SUBPROGRAM = 0x2E
    DW_AT_NAME = 0x03, DW_AT_STMT_LIST = 0x10, DW_AT_LOW_PC = 0x11, DW_AT_HIGH_PC = 0x12
    DW_AT_COMP_DIR = 0x1B, DW_AT_INLINE = 0x20, DW_AT_PRODUCER = 0x25, DW_AT_ABSTRACT_ORIGIN = 0x31
    DW_AT_DECL_FILE = 0x3A, DW_AT_DECL_LINE = 0x3B, DW_AT_RANGES = 0x55, DW_AT_CALL_COLUMN = 0x57
    DW_AT_CALL_FILE = 0x58, DW_AT_CALL_LINE = 0x59, DW_AT_LINKAGE_NAME = 0x6E
    DW_RLE_END_OF_LIST = 0, DW_RLE_OFFSET_PAIR = 4, DW_RLE_BASE_ADDRESS = 5, DW_RLE_START_LENGTH = 7

# These number the abbreviations. Of the last two pairs, the second has children.
cdef enum:
    UNIT_ENTRY = 1, ABSTRACT_ENTRY = 2, ROUTINE_ENTRY = 3, CALL_ENTRY = 5

# These are guesses, so that few buffers have to grow.
cdef enum:
    USUAL_BYTES = 256, BYTES_A_ROW = 4

cdef struct UnitWriter:
    SourceMap* map
    Stream abbreviations
    Stream entries
    Stream ranges
    Stream lines
    uint32_t* abstract_entries  # They are indexed as debug nodes are.


# Abbreviations

cdef void begin_abbreviation(Stream* s, uint32_t code, uint8_t tag, bint is_parent) noexcept nogil:
    put_byte(s, code)
    put_byte(s, tag)
    put_byte(s, is_parent)


cdef inline void attribute(Stream* s, uint8_t name, uint8_t form) noexcept nogil:
    """Two zeros end the abbreviation."""
    put_fixed(s, name | form << 8, 2)


cdef void abbreviate_subprogram(Stream* s, uint32_t code, bint has_children) noexcept nogil:
    begin_abbreviation(s, code, DW_TAG_SUBPROGRAM, has_children)
    attribute(s, DW_AT_NAME, DW_FORM_STRING)
    attribute(s, DW_AT_LINKAGE_NAME, DW_FORM_STRING)
    attribute(s, DW_AT_DECL_FILE, DW_FORM_UDATA)
    attribute(s, DW_AT_DECL_LINE, DW_FORM_UDATA)
    if code == ABSTRACT_ENTRY:
        attribute(s, DW_AT_INLINE, DW_FORM_DATA1)
    else:
        attribute(s, DW_AT_LOW_PC, DW_FORM_ADDR)
        attribute(s, DW_AT_HIGH_PC, DW_FORM_UDATA)
    attribute(s, 0, 0)


cdef void abbreviate_call(Stream* s, bint has_children) noexcept nogil:
    begin_abbreviation(s, CALL_ENTRY + has_children, DW_TAG_INLINED_SUBROUTINE, has_children)
    attribute(s, DW_AT_ABSTRACT_ORIGIN, DW_FORM_REF4)
    attribute(s, DW_AT_RANGES, DW_FORM_SEC_OFFSET)
    attribute(s, DW_AT_CALL_FILE, DW_FORM_UDATA)
    attribute(s, DW_AT_CALL_LINE, DW_FORM_UDATA)
    attribute(s, DW_AT_CALL_COLUMN, DW_FORM_UDATA)
    attribute(s, 0, 0)


cdef void write_abbreviations(Stream* s) noexcept nogil:
    cdef uint32_t has_children
    begin_abbreviation(s, UNIT_ENTRY, DW_TAG_COMPILE_UNIT, True)
    attribute(s, DW_AT_PRODUCER, DW_FORM_STRING)
    attribute(s, DW_AT_NAME, DW_FORM_STRING)
    attribute(s, DW_AT_COMP_DIR, DW_FORM_STRING)
    attribute(s, DW_AT_STMT_LIST, DW_FORM_SEC_OFFSET)
    attribute(s, DW_AT_LOW_PC, DW_FORM_ADDR)
    attribute(s, DW_AT_RANGES, DW_FORM_SEC_OFFSET)
    attribute(s, 0, 0)
    abbreviate_subprogram(s, ABSTRACT_ENTRY, False)
    for has_children in range(2):
        abbreviate_subprogram(s, ROUTINE_ENTRY + has_children, has_children)
        abbreviate_call(s, has_children)
    put_byte(s, 0)


# Entries

cdef void put_subprogram(UnitWriter* w, uint32_t code, const DebugNode* subprogram) noexcept nogil:
    cdef const char* name = subprogram.name or subprogram.linkage_name
    put_byte(&w.entries, code)
    put_text(&w.entries, name)
    put_text(&w.entries, subprogram.linkage_name or name)
    put_uleb(&w.entries, file_number(w.map, subprogram))
    put_uleb(&w.entries, subprogram.line)


cdef Frame* next_frame(Frame* frame, uint32_t* finished) noexcept nogil:
    """Goes through a tree in preorder, and counts the parents whose last child this was."""
    finished[0] = 0
    if frame.first_child != NULL:
        return frame.first_child
    while frame.next_sibling == NULL and frame.parent != NULL:
        frame = frame.parent
        finished[0] += 1
    return frame.next_sibling


cdef void put_abstract_entries(UnitWriter* w, Frame* root) noexcept nogil:
    cdef uint32_t finished
    frame = root.first_child
    while frame != NULL:
        if not w.abstract_entries[frame.subprogram.index]:
            w.abstract_entries[frame.subprogram.index] = w.entries.bytes.size
            put_subprogram(w, ABSTRACT_ENTRY, frame.subprogram)
            put_byte(&w.entries, DW_INL_INLINED)
        frame = next_frame(frame, &finished)


cdef void put_call(UnitWriter* w, const MappedRoutine* routine, Frame* frame) noexcept nogil:
    put_byte(&w.entries, CALL_ENTRY + (frame.first_child != NULL))
    put_fixed(&w.entries, w.abstract_entries[frame.subprogram.index], OFFSET_SIZE)
    put_offset(&w.entries, w.ranges.section, w.ranges.bytes.size)
    put_uleb(&w.entries, frame.call.file)
    put_uleb(&w.entries, frame.call.line)
    put_uleb(&w.entries, frame.call.column)
    put_byte(&w.ranges, DW_RLE_BASE_ADDRESS)
    put_address(&w.ranges, routine.code)
    for each in frame.ranges:
        put_byte(&w.ranges, DW_RLE_OFFSET_PAIR)
        put_uleb(&w.ranges, each.start)
        put_uleb(&w.ranges, each.end)
    put_byte(&w.ranges, DW_RLE_END_OF_LIST)


cdef void put_routine(UnitWriter* w, const MappedRoutine* routine) noexcept nogil:
    cdef uint32_t finished
    frame = routine.frame.first_child
    put_abstract_entries(w, routine.frame)
    put_subprogram(w, ROUTINE_ENTRY + (frame != NULL), routine.frame.subprogram)
    put_address(&w.entries, routine.code)
    put_uleb(&w.entries, routine.code.size)
    while frame != NULL:
        put_call(w, routine, frame)
        frame = next_frame(frame, &finished)
        for _ in range(finished):
            put_byte(&w.entries, 0)


cdef void put_unit(UnitWriter* w, const DebugNode* main_file) noexcept nogil:
    put_byte(&w.entries, UNIT_ENTRY)
    put_text(&w.entries, "gcnback")
    put_text(&w.entries, main_file.name if main_file != NULL else NULL)
    put_text(&w.entries, main_file.directory if main_file != NULL else NULL)
    put_offset(&w.entries, w.lines.section, 0)
    put_fixed(&w.entries, 0, ADDRESS_SIZE)
    put_offset(&w.entries, w.ranges.section, w.ranges.bytes.size)
    for routine in w.map.routines:
        put_byte(&w.ranges, DW_RLE_START_LENGTH)
        put_address(&w.ranges, routine.code)
        put_uleb(&w.ranges, routine.code.size)
    put_byte(&w.ranges, DW_RLE_END_OF_LIST)
    for routine in w.map.routines:
        put_routine(w, &routine)
    put_byte(&w.entries, 0)


cdef void write_entries_and_ranges(UnitWriter* w, const DebugNode* main_file) noexcept nogil:
    entries_start, ranges_start = begin_length(&w.entries), begin_length(&w.ranges)
    put_fixed(&w.entries, DWARF_VERSION, 2)
    put_byte(&w.entries, DW_UT_COMPILE)
    put_byte(&w.entries, ADDRESS_SIZE)
    put_offset(&w.entries, w.abbreviations.section, 0)
    put_fixed(&w.ranges, DWARF_VERSION, 2)
    put_byte(&w.ranges, ADDRESS_SIZE)
    put_fixed(&w.ranges, 0, 1 + OFFSET_SIZE)  # There are no segments, and no table of offsets.
    put_unit(w, main_file)
    end_length(&w.entries, entries_start)
    end_length(&w.ranges, ranges_start)


cdef void add_debug_sections(ObjectFile* file, SourceMap* map) noexcept nogil:
    cdef UnitWriter* w = file.arena.make[UnitWriter]()
    cdef uint32_t rows = 0
    for routine in map.routines:
        rows += routine.rows.size
    w.map, w.abstract_entries = map, file.arena.make[uint32_t](file.module.debug_node_count)
    open_stream(&w.abbreviations, file, ".debug_abbrev", USUAL_BYTES)
    open_stream(&w.entries, file, ".debug_info", USUAL_BYTES)
    open_stream(&w.ranges, file, ".debug_rnglists", USUAL_BYTES)
    open_stream(&w.lines, file, ".debug_line", USUAL_BYTES + BYTES_A_ROW * rows)
    write_abbreviations(&w.abbreviations)
    write_entries_and_ranges(w, map.files[0])
    write_line_table(&w.lines, map)
    close_stream(&w.abbreviations)
    close_stream(&w.entries)
    close_stream(&w.ranges)
    close_stream(&w.lines)
