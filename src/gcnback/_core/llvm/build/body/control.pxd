"""Builds what ties blocks together: labels, terminators and phis."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.node cimport Block, Node
from gcnback._core.llvm.build.state cimport Builder, Incoming, Label, Local, Type, Value
from gcnback._core.support.arena cimport Vec

# The values of a switch from `low` to `low + extent`.
cdef struct Case:
    Node* low
    uint64_t extent
    uint64_t rank
    Block* to
    uint32_t position

cdef struct Switch:
    Value value
    Block* default
    Vec[Case] cases

# A label is made at its first mention.
cdef extern Label* label_of(Builder* b, Local* local, uint32_t position) noexcept nogil
# Each block that a terminator names passes through here, once for each time that it is named.
cdef extern Block* branch_target(Builder* b, Local* local, uint32_t position) noexcept nogil

cdef extern void build_unreachable(Builder* b) noexcept nogil
cdef extern void build_jump(Builder* b, Block* to) noexcept nogil
cdef extern void build_branch(Builder* b, Value condition, Block* yes, Block* no) noexcept nogil
cdef extern void build_return(Builder* b, Value value) noexcept nogil
cdef extern Switch* begin_switch(Builder* b, Value value, Block* default) noexcept nogil
cdef extern void add_case(
    Builder* b, Switch* switch, Value value, Block* to, uint32_t position
) noexcept nogil
cdef extern void build_switch(Builder* b, Switch* switch) noexcept nogil

# `local` will name the phi. Its entries follow, by `add_incoming`.
cdef extern Value build_phi(
    Builder* b, Type* type, const Local* local, uint32_t flags
) noexcept nogil
# This refuses a phi that comes after another kind of instruction.
cdef extern void misplaced_phi(Builder* b, const Local* local) noexcept nogil
# When the body is complete, this checks the phis against the edges and gives them their operands.
cdef extern void link_phis(Builder* b) noexcept nogil


cdef inline void add_incoming(
    Builder* b, Label* label, Local* local, Node** parts, uint32_t position
) noexcept nogil:
    """The value is a local, or else the parts of a constant."""
    b.incoming.push(b.arena, Incoming(label, local, parts, position, False))
    b.phis[b.phis.size - 1].count += 1
