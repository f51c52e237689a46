"""The triggers and victims in hazards.table that concern RDNA's vector unit."""
from libc.stdint cimport uint32_t

from gcnback._core.code.hazards.state cimport Recognizer
from gcnback._core.code.operand_view cimport Span, View

cdef extern void note_transcendental(Recognizer* r, const View* view) noexcept nogil
cdef extern uint32_t reads_transcendental(Recognizer* r, const View* view) noexcept nogil
cdef extern void note_fresh_vgprs(Recognizer* r, const View* view) noexcept nogil
cdef extern uint32_t reads_across_exec_write(Recognizer* r, const View* view) noexcept nogil
cdef extern void note_cmpx(Recognizer* r, const View* view) noexcept nogil
cdef extern uint32_t permutes_after_cmpx(Recognizer* r, const View* view) noexcept nogil
cdef extern void note_wmma(Recognizer* r, const View* view) noexcept nogil
cdef extern uint32_t multiplies_wmma_result(Recognizer* r, const View* view) noexcept nogil
cdef extern uint32_t overwrites_memory_operand(Recognizer* r, const View* view) noexcept nogil
cdef extern uint32_t sets_denormals_after_atomic(Recognizer* r, const View* view) noexcept nogil
cdef extern uint32_t releases_vgprs_at_once(Recognizer* r, const View* view) noexcept nogil

# It is called after the triggers, for each instruction or pair.
cdef extern void age_vector_hazards(Recognizer* r, const View* view) noexcept nogil
cdef extern uint32_t safe_alu_distance(Recognizer* r, Span result) noexcept nogil
