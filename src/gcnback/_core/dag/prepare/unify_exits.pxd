"""Makes the many exits of a loop into one, at its latch.

Each exit of a divergent loop has a mask of the lanes that wait there, which is live throughout.
"""
from gcnback._core.dag.node cimport Dag

# Needs the form that `normalize_cfg` leaves, and spoils it unless it returns 0. The loops
# within one that it funnels are left to the next call.
cdef extern int funnel_exits(Dag* dag) noexcept nogil
