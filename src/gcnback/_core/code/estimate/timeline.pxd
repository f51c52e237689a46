"""Times a loop on one SIMD, whose waves all run it and share the units."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.code.estimate.loop_nest cimport CodeLoop
from gcnback._core.support.arena cimport Arena
from gcnback._core.target.model.costs cimport PIPES
from gcnback._core.target.processor cimport Target

# All are cycles for one iteration of one wave, once the loop is under way.
cdef struct LoopTime:
    uint64_t shared  # the SIMD's time, divided among its waves
    uint64_t alone  # with the SIMD to itself
    uint64_t work[<int>PIPES]  # for which each unit is busy

# Fills a LoopTime for each of the loops, with so many waves on the SIMD.
cdef extern void time_code_loops(
    Arena* arena, const Target* target, CodeLoop** loops, uint32_t count, uint32_t waves,
    LoopTime* times,
) noexcept nogil
