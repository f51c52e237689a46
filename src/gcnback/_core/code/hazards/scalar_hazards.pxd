"""The triggers and victims in hazards.table that concern RDNA's scalar registers."""
from libc.stdint cimport uint32_t

from gcnback._core.code.hazards.state cimport Recognizer
from gcnback._core.code.operand_view cimport View

cdef extern void note_vector_memory_reads(Recognizer* r, const View* view) noexcept nogil
cdef extern uint32_t overwrites_vector_memory_source(
    Recognizer* r, const View* view
) noexcept nogil
cdef extern void note_scalar_memory_reads(Recognizer* r, const View* view) noexcept nogil
cdef extern uint32_t overwrites_scalar_memory_source(
    Recognizer* r, const View* view
) noexcept nogil
cdef extern void note_exec_reads(Recognizer* r, const View* view) noexcept nogil
cdef extern uint32_t overwrites_read_exec(Recognizer* r, const View* view) noexcept nogil
cdef extern void note_accesses(Recognizer* r, const View* view) noexcept nogil
cdef extern uint32_t changes_memory_across_branch(Recognizer* r, const View* view) noexcept nogil
cdef extern void note_masks(Recognizer* r, const View* view) noexcept nogil
cdef extern uint32_t overwrites_mask(Recognizer* r, const View* view) noexcept nogil
cdef extern void note_sgpr_traffic(Recognizer* r, const View* view) noexcept nogil
cdef extern uint32_t reads_rewritten_sgpr(Recognizer* r, const View* view) noexcept nogil
