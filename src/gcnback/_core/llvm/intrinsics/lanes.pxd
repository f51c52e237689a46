"""Lowers the intrinsics that work across the lanes of a wave."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node, Op
from gcnback._core.llvm.build.state cimport Builder, Call

# The mask of the wave, zero-extended or truncated.
cdef extern Node* ballot(Builder* b, Node* condition, uint32_t bits) noexcept nogil
# The comparison whose predicate amdgcn.icmp or amdgcn.fcmp takes as a number.
cdef extern Node* stated_comparison(Builder* b, const Call* call) noexcept nogil
# Combines the values of all active lanes.
cdef extern Node* reduce_wave(Builder* b, Op op, Node* value) noexcept nogil

# The lowerings of lane_intrinsics.table.
cdef extern void across(Builder* b, int op, Call* call, Node** out) noexcept nogil
cdef extern void in_existing_helpers(Builder* b, int unused, Call* call, Node** out) noexcept nogil
cdef extern void permute_by_lane(Builder* b, int other_row, Call* call, Node** out) noexcept nogil
cdef extern void permute_from_any(Builder* b, int unused, Call* call, Node** out) noexcept nogil
cdef extern void quad_condition(Builder* b, int op, Call* call, Node** out) noexcept nogil
cdef extern void discard(Builder* b, int demotes, Call* call, Node** out) noexcept nogil
cdef extern void start_lanes(Builder* b, int from_input, Call* call, Node** out) noexcept nogil
cdef extern void swap_rows(Builder* b, int other_row, Call* call, Node** out) noexcept nogil
