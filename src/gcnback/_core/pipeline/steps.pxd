"""The passes that lead from one IR to the next, and the verifiers that need the whole job."""
from libc.stdint cimport uint32_t

from gcnback._core.pipeline.job cimport Job
from gcnback._core.support.arena cimport Arena

# Gives the `listing` of a LibraryInput, in text or bitcode. Any number of jobs may share it.
cdef extern const void* list_library(Arena* arena, const char* data, uint32_t length) noexcept nogil
cdef extern int read_text(Job* job) noexcept nogil
cdef extern int inline_program(Job* job) noexcept nogil
# Reads the text as MIR, on which the pass in that row is to run.
cdef extern void read_mir(Job* job, uint32_t row) noexcept nogil
cdef extern int select_function(Job* job) noexcept nogil
cdef extern int assign_function(Job* job) noexcept nogil
cdef extern int lower_function(Job* job) noexcept nogil
cdef extern int emit_module(Job* job) noexcept nogil

cdef extern void check_divergent_dag(Job* job) noexcept nogil
cdef extern void check_selected_mir(Job* job) noexcept nogil
cdef extern void check_mir(Job* job) noexcept nogil
cdef extern void check_settled_mir(Job* job) noexcept nogil
cdef extern void check_allocated_mir(Job* job) noexcept nogil
