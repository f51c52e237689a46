"""Lowers the intrinsics that work across the lanes of a wave."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call

# A mask of the wave is zero-extended or truncated to the type of the result.
cdef extern void ballot_condition(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void ballot_comparison(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void own_bit(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void reduce_wave(Builder* b, int operation, Call* call, Node** out) noexcept nogil

cdef extern void across(Builder* b, int op, Call* call, Node** out) noexcept nogil
cdef extern void in_existing_helpers(Builder* b, int unused, Call* call, Node** out) noexcept nogil
cdef extern void permute_by_lane(Builder* b, int other_row, Call* call, Node** out) noexcept nogil
cdef extern void permute_from_any(Builder* b, int unused, Call* call, Node** out) noexcept nogil
cdef extern void quad_condition(Builder* b, int op, Call* call, Node** out) noexcept nogil
cdef extern void discard(Builder* b, int demotes, Call* call, Node** out) noexcept nogil
cdef extern void start_lanes(Builder* b, int from_input, Call* call, Node** out) noexcept nogil
cdef extern void swap_rows(Builder* b, int other_row, Call* call, Node** out) noexcept nogil
cdef extern void shuffle_wave(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern Node* ballot_of(Builder* b, Node* condition, uint32_t bits) noexcept nogil
