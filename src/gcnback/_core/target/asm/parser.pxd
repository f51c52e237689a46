"""Assembly text to instructions, for inline assembly."""
from libc.stdint cimport uint32_t

from gcnback._core.support.arena cimport Arena, Vec
from gcnback._core.target.isa.inst cimport Inst
from gcnback._core.target.processor cimport Target

# Takes no directives, and only branches to its own labels: those come out as code/expand/labels.pxd
# says. Clauses and delays are dropped, since later passes make their own. Errors are at `position`.
cdef extern void read_assembly(
    Arena* arena, const Target* target, const char* text, uint32_t position, Vec[Inst]* out
) noexcept nogil
