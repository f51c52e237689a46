"""Names source lines in a listing, with directives of which an assembler makes a table."""
from libc.stdint cimport uint32_t

from gcnback._core.code.object.dwarf.source_map cimport SourceMap
from gcnback._core.module.debug_info cimport DebugNode
from gcnback._core.support.arena cimport Text

cdef struct LinePrinter:
    SourceMap* map  # It has numbered every file.
    Text* out
    uint32_t latest_start  # The latest directive stands here in `out`.
    uint32_t latest_length

cdef extern void print_files(LinePrinter* p) noexcept nogil
cdef extern void print_opening(LinePrinter* p, const DebugNode* subprogram) noexcept nogil
# This prints nothing if the position has no location, or the same one as the latest.
cdef extern void print_location(LinePrinter* p, uint32_t position) noexcept nogil
