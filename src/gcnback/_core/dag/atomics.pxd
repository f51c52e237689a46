"""What an atomic update computes, and where the hardware cannot be trusted with it."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Access, Atomic, Block, Dag, Node

# The row of target/accesses.table for an update of so many bytes.
cdef extern uint32_t atomic_kind(Atomic atomic, uint32_t size) noexcept nogil
# Whether an instruction for the update would be right in any global memory that it may reach.
cdef extern bint is_trusted_in_memory(
    const Dag* dag, Atomic atomic, const Access* access
) noexcept nogil
# What the update leaves in memory.
cdef extern Node* after_update(Dag* dag, Atomic atomic, Node* old, Node* operand) noexcept nogil
# An update with no instruction is a loop of one block around a compare-and-swap. This gives the
# value that the swap is to expect: first `guess`, and then whatever the last swap has `seen`.
cdef extern Node* begin_retry_loop(Dag* dag, Block* before, Block* loop, Node* guess) noexcept nogil
cdef extern void end_retry_loop(
    Dag* dag, Node* expected, Node* guess, Node* seen, Block* after
) noexcept nogil
