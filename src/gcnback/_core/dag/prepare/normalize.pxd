"""Gives the CFG the form that divergence analysis and all later passes count on."""
from gcnback._core.dag.node cimport Dag

# Afterwards the CFG is analyzed and reducible, and:
#   - exactly one block returns, and it is the last;
#   - each loop has an exit, a preheader and one latch, both with no successor but the header;
#   - no loop has many exits;
#   - no edge is critical;
#   - a value placed in a loop is used outside it only through phis in its exit blocks, and
#     no other phi has a single operand.
cdef extern int normalize_cfg(Dag* dag) noexcept nogil
