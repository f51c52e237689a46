"""Orders the functions for the inliner: each comes after those that it calls."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Dag, Program
from gcnback._core.support.arena cimport Vec

cdef struct CallOrder:
    Vec[Dag*] bottom_up  # It has the functions in program.compiled, and all that they reach.
    uint32_t* call_sites  # So many calls name each function of the program.

# It marks as noinline a function of each cycle, and those that grow the stack, since only their
# return gives that stack back.
cdef extern CallOrder* order_by_calls(Program* program) noexcept nogil
