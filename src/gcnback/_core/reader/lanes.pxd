"""Lowers the intrinsics that work across the lanes of a wave."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node, Op
from gcnback._core.reader.signatures cimport Call
from gcnback._core.reader.state cimport Reader

# The mask of the wave, zero-extended or truncated.
cdef Node* ballot(Reader* r, Node* condition, uint32_t bits) noexcept nogil
# The comparison whose predicate amdgcn.icmp or amdgcn.fcmp takes as a number.
cdef Node* stated_comparison(Reader* r, const Call* call) except NULL nogil
cdef int cross_lanes(Reader* r, int row, Op op, const Call* call, Node** out) except -1 nogil
# Combines the values of all active lanes.
cdef Node* reduce_wave(Reader* r, Op op, Node* value) noexcept nogil
