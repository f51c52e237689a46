"""The intrinsics that move the lanes of vectors about, or that look at several of them."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call

cdef extern void step_vector(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void lanes_below(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void vector_length(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void count_leading_lanes(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void reverse_vector(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void extract_vector(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void insert_vector(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void splice_vectors(Builder* b, int to_right, Call* call, Node** out) noexcept nogil
cdef extern void interleave_vectors(Builder* b, int count, Call* call, Node** out) noexcept nogil
cdef extern void deinterleave_vector(Builder* b, int count, Call* call, Node** out) noexcept nogil
cdef extern void reduce_partly(Builder* b, int op, Call* call, Node** out) noexcept nogil
cdef extern void compress_vector(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void last_active_lane(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void match_lanes(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void merge_vectors(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void reduce_enabled(Builder* b, int op, Call* call, Node** out) noexcept nogil
# This is for a predicated operation: `mask` has the lane on, and it is below the last operand.
cdef extern Node* is_enabled(
    Builder* b, const Call* call, uint32_t mask, uint32_t lane
) noexcept nogil
