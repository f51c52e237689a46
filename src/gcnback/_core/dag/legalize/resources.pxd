"""Fits buffer and image accesses to the instructions, once it is known what is divergent."""
from gcnback._core.dag.node cimport Dag

# Joins neighbouring buffer accesses, has narrow loads extend their own signs, and has image loads
# give only the channels that are used.
cdef extern int trim_resources(Dag* dag) noexcept nogil
# Rewrites the scalar buffer loads that the scalar unit cannot do, and the operations across lanes
# whose selectors differ between lanes, so that only `readlane` is left for a waterfall.
cdef extern int legalize_resources(Dag* dag) noexcept nogil
