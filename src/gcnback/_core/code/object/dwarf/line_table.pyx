"""The table is a program for the state machine of DWARF 5, section 6.2: one sequence for each
routine. Most rows take a special opcode, which advances the address and the line in one byte.
"""
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport strcmp

from gcnback._core.code.object.dwarf.source_map cimport MappedRoutine, Row, SourceLine, file_name
from gcnback._core.code.object.dwarf.stream cimport (
    ADDRESS_SIZE, DWARF_VERSION, DW_FORM_STRING, DW_FORM_UDATA, begin_length, end_length,
    put_address, put_byte, put_bytes, put_fixed, put_sleb, put_text, put_uleb,
)
from gcnback._core.module.debug_info cimport DebugNode

cdef enum:
    DW_LNS_EXTENDED = 0, DW_LNS_ADVANCE_PC = 2, DW_LNS_ADVANCE_LINE = 3, DW_LNS_SET_FILE = 4
    DW_LNS_SET_COLUMN = 5, DW_LNS_SET_PROLOGUE_END = 10
    DW_LNE_END_SEQUENCE = 1, DW_LNE_SET_ADDRESS = 2
    DW_LNCT_PATH = 1, DW_LNCT_DIRECTORY_INDEX = 2

cdef enum:
    INSTRUCTION_UNIT = 4  # Addresses advance in dwords.
    LINE_BASE = -5, LINE_RANGE = 14
    OPCODE_BASE = 13, LAST_OPCODE = 255


cdef bint has_own_directory(const DebugNode* file, const DebugNode* main_file) noexcept nogil:
    if file == NULL or file.directory == NULL:
        return False
    return (
        main_file == NULL or main_file.directory == NULL
        or strcmp(file.directory, main_file.directory) != 0
    )


cdef void put_directories(Stream* s, SourceMap* map, const DebugNode* main_file) noexcept nogil:
    cdef uint32_t count = 1
    for file in map.files:
        count += has_own_directory(file, main_file)
    put_byte(s, 1)  # An entry has one field.
    put_uleb(s, DW_LNCT_PATH)
    put_uleb(s, DW_FORM_STRING)
    put_uleb(s, count)
    put_text(s, main_file.directory if main_file != NULL else NULL)
    for file in map.files:
        if has_own_directory(file, main_file):
            put_text(s, file.directory)


cdef void put_file(Stream* s, const DebugNode* file, uint32_t directory) noexcept nogil:
    put_text(s, file_name(file))
    put_uleb(s, directory)


cdef void put_files(Stream* s, SourceMap* map, const DebugNode* main_file) noexcept nogil:
    cdef uint32_t directories = 0
    put_byte(s, 2)  # An entry has two fields.
    put_uleb(s, DW_LNCT_PATH)
    put_uleb(s, DW_FORM_STRING)
    put_uleb(s, DW_LNCT_DIRECTORY_INDEX)
    put_uleb(s, DW_FORM_UDATA)
    put_uleb(s, map.files.size)
    for file in map.files:
        directories += has_own_directory(file, main_file)
        put_file(s, file, directories if has_own_directory(file, main_file) else 0)


cdef void put_header(Stream* s, SourceMap* map) noexcept nogil:
    put_fixed(s, DWARF_VERSION, 2)
    put_byte(s, ADDRESS_SIZE)
    put_byte(s, 0)  # There are no segments.
    start = begin_length(s)
    put_byte(s, INSTRUCTION_UNIT)
    put_byte(s, 1)  # An instruction is one operation.
    put_byte(s, 1)  # Every row is a statement.
    put_byte(s, LINE_BASE & 0xFF)
    put_byte(s, LINE_RANGE)
    put_byte(s, OPCODE_BASE)
    put_bytes(s, b"\0\1\1\1\1\0\0\0\1\0\0\1", OPCODE_BASE - 1)  # Each has so many operands.
    put_directories(s, map, map.files[0])
    put_files(s, map, map.files[0])
    end_length(s, start)


cdef inline void put_step(Stream* s, uint32_t opcode, uint32_t operand) noexcept nogil:
    put_byte(s, opcode)
    put_uleb(s, operand)


cdef void put_extended(Stream* s, uint32_t opcode, uint32_t operand_bytes) noexcept nogil:
    put_step(s, DW_LNS_EXTENDED, 1 + operand_bytes)
    put_byte(s, opcode)


cdef void put_row(Stream* s, const Row* row, const Row* previous) noexcept nogil:
    cdef int64_t lines = <int64_t>row.source.line - previous.source.line
    cdef int64_t units = (row.offset - previous.offset) // INSTRUCTION_UNIT
    if row.source.file != previous.source.file:
        put_step(s, DW_LNS_SET_FILE, row.source.file)
    if row.source.column != previous.source.column:
        put_step(s, DW_LNS_SET_COLUMN, row.source.column)
    if not LINE_BASE <= lines < LINE_BASE + LINE_RANGE:
        put_byte(s, DW_LNS_ADVANCE_LINE)
        put_sleb(s, lines)
        lines = 0
    cdef int64_t opcode = OPCODE_BASE + lines - LINE_BASE
    if opcode + LINE_RANGE * units > LAST_OPCODE:
        put_step(s, DW_LNS_ADVANCE_PC, units)
        units = 0
    put_byte(s, opcode + LINE_RANGE * units)


cdef void put_sequence(Stream* s, const MappedRoutine* routine) noexcept nogil:
    cdef Row initial = Row(0, SourceLine(1, 1, 0))
    cdef const Row* rows = routine.rows.items
    cdef uint32_t count = routine.rows.size, i
    put_extended(s, DW_LNE_SET_ADDRESS, ADDRESS_SIZE)
    put_address(s, routine.code)
    put_row(s, rows, &initial)
    if count > 1:
        put_byte(s, DW_LNS_SET_PROLOGUE_END)
    for i in range(1, count):
        put_row(s, &rows[i], &rows[i - 1])
    put_step(s, DW_LNS_ADVANCE_PC, (routine.code.size - rows[count - 1].offset) // INSTRUCTION_UNIT)
    put_extended(s, DW_LNE_END_SEQUENCE, 0)


cdef void write_line_table(Stream* s, SourceMap* map) noexcept nogil:
    start = begin_length(s)
    put_header(s, map)
    for routine in map.routines:
        put_sequence(s, &routine)
    end_length(s, start)
