"""Keeps what the IR promises of values and accesses: ranges, assumptions, types and alias scopes.

A promise only permits better code, so one of an unknown form is passed over.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call, Metadata

# The value is below `limit`, as an unsigned number. A limit of 0 says nothing.
cdef extern void assume_below(Builder* b, Node* value, uint64_t limit) noexcept nogil
# This gives the limit that a !range states, or 0.
cdef extern uint64_t limit_in(const Metadata* ranges) noexcept nogil
# This gives the AliasTag of the instruction in hand, as an index in program.alias_tags, or 0.
cdef extern uint32_t stated_alias_tag(Builder* b) noexcept nogil

# These two lower llvm.assume and llvm.experimental.noalias.scope.decl.
cdef extern void lower_assume(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void declare_scope(Builder* b, int _, Call* call, Node** out) noexcept nogil


cdef inline uint64_t limit_of_range(uint64_t low, uint64_t end) noexcept nogil:
    """A range that wraps has no limit."""
    return end if low < end else 0
