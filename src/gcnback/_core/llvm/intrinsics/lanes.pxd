"""Lowers the intrinsics that work across the lanes of a wave."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node, Op
from gcnback._core.llvm.build.state cimport Reader
from gcnback._core.llvm.intrinsics.signatures cimport Call

# The mask of the wave, zero-extended or truncated.
cdef extern Node* ballot(Reader* r, Node* condition, uint32_t bits) noexcept nogil
# The comparison whose predicate amdgcn.icmp or amdgcn.fcmp takes as a number.
cdef extern Node* stated_comparison(Reader* r, const Call* call) noexcept nogil
# Combines the values of all active lanes.
cdef extern Node* reduce_wave(Reader* r, Op op, Node* value) noexcept nogil

# The lowerings of lane_intrinsics.table.
cdef extern void across(Reader* r, int op, Call* call, Node** out) noexcept nogil
cdef extern void in_existing_helpers(Reader* r, int unused, Call* call, Node** out) noexcept nogil
cdef extern void permute_by_lane(Reader* r, int other_row, Call* call, Node** out) noexcept nogil
cdef extern void permute_from_any(Reader* r, int unused, Call* call, Node** out) noexcept nogil
cdef extern void quad_condition(Reader* r, int op, Call* call, Node** out) noexcept nogil
cdef extern void discard(Reader* r, int demotes, Call* call, Node** out) noexcept nogil
cdef extern void start_lanes(Reader* r, int from_input, Call* call, Node** out) noexcept nogil
cdef extern void swap_rows(Reader* r, int other_row, Call* call, Node** out) noexcept nogil
