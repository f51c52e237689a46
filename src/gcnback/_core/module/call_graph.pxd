"""The call graph, condensed into its strongly connected components."""
from libc.stdint cimport uint32_t

from gcnback._core.module.module cimport Module
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.abi.kernel cimport Kernel

# Its functions all reach each other. One that is in no cycle has a component to itself.
cdef struct Component:
    uint32_t index  # This is its place in the bottom-up order.
    bint is_recursive
    Vec[Kernel*] members  # The indirect callee is not listed, so there may be none.
    Vec[Component*] callees  # These are the other components that it calls, each once.

# The callee of every indirect call. It has no code, and calls all that such a call may reach, so
# that the graph needs no edge from each indirect caller to each target.
cdef extern Kernel* new_indirect_callee(Module* module) noexcept nogil
# Follows calls.callees from the roots. Each component comes after all that it calls.
cdef extern Vec[Component*] condense_calls(Module* module, Vec[Kernel*] roots) noexcept nogil
