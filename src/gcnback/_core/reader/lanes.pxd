"""Lowers the intrinsics that work across the lanes of a wave."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node, Op
from gcnback._core.reader.signatures cimport Call
from gcnback._core.reader.state cimport Reader

# The mask of the wave, zero-extended or truncated.
cdef Node* ballot(Reader* r, Node* condition, uint32_t bits) noexcept nogil
# The comparison whose predicate amdgcn.icmp or amdgcn.fcmp takes as a number.
cdef Node* stated_comparison(Reader* r, const Call* call) except NULL nogil
# Combines the values of all active lanes.
cdef Node* reduce_wave(Reader* r, Op op, Node* value) noexcept nogil

# The lowerings of lane_intrinsics.table.
cdef int across(Reader* r, int op, Call* call, Node** out) except -1 nogil
cdef int in_existing_helpers(Reader* r, int unused, Call* call, Node** out) except -1 nogil
cdef int permute_by_lane(Reader* r, int other_row, Call* call, Node** out) except -1 nogil
cdef int permute_from_any(Reader* r, int unused, Call* call, Node** out) except -1 nogil
cdef int quad_condition(Reader* r, int op, Call* call, Node** out) except -1 nogil
cdef int discard(Reader* r, int demotes, Call* call, Node** out) except -1 nogil
cdef int start_lanes(Reader* r, int from_input, Call* call, Node** out) except -1 nogil
cdef int swap_rows(Reader* r, int other_row, Call* call, Node** out) except -1 nogil
