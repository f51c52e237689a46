"""Which line of the source each stretch of code comes from, and through which inlined calls."""
from libc.stdint cimport uint32_t

from gcnback._core.code.function cimport Routine
from gcnback._core.code.object.branch_relaxation cimport Mark
from gcnback._core.code.object.object_file cimport ObjectSymbol
from gcnback._core.module.debug_info cimport DebugNode
from gcnback._core.module.module cimport Module
from gcnback._core.module.sites cimport Location
from gcnback._core.support.arena cimport Vec

cdef struct SourceLine:
    uint32_t file
    uint32_t line
    uint32_t column

# Bytes of a routine's code.
cdef struct CodeRange:
    uint32_t start
    uint32_t end

# A routine, or one call that was inlined into it.
cdef struct Frame:
    const DebugNode* subprogram
    SourceLine call
    Vec[CodeRange] ranges  # They include those of its children. A routine's own has none.
    Frame* parent
    Frame* first_child
    Frame* next_sibling
    Frame* next_in_bucket

cdef struct Row:
    uint32_t offset
    SourceLine source

cdef struct MappedRoutine:
    const ObjectSymbol* code
    Frame* frame
    Vec[Row] rows  # The first is at offset 0, and any second one ends the prologue.

cdef struct SourceMap:
    Module* module
    Vec[MappedRoutine] routines
    Vec[Location] files  # The first is that of the first routine's unit. One may be NULL.
    uint32_t* file_numbers  # Each is one too large. They go by a node's index, and NULL is last.
    Vec[Location] locations  # This is reused.

cdef extern SourceMap* new_source_map(Module* module) noexcept nogil
# This gives the index of the file of a scope or a unit, which is added if it is new.
cdef extern uint32_t file_number(SourceMap* map, const DebugNode* scope) noexcept nogil
# This gives an instruction that has no location that of the next in its block, if there is one.
cdef extern void spread_locations(Routine* routine) noexcept nogil
cdef extern void map_routine(
    SourceMap* map, const DebugNode* subprogram, const ObjectSymbol* code, Vec[Mark]* marks
) noexcept nogil


cdef inline uint32_t opening_line(const DebugNode* subprogram) noexcept nogil:
    return subprogram.scope_line or subprogram.line


cdef inline const char* file_name(const DebugNode* file) noexcept nogil:
    return file.name if file != NULL and file.name != NULL else <const char*>"<unknown>"
