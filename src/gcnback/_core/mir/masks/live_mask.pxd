"""The part of `structurize` that lowers discards, with two masks in SSA form.

The live mask exists while helpers run; without them it is exec. The running mask exists inside
divergent control flow, and keeps a join from turning a discarded lane on again.
"""
from gcnback._core.mir.masks.state cimport Structurizer

# In the order of the calls. The first comes before the linear CFG, the last two after its gates.
cdef extern void find_discards(Structurizer* z) noexcept nogil
cdef extern void append_early_end(Structurizer* z) noexcept nogil
cdef extern void track_live_lanes(Structurizer* z) noexcept nogil
cdef extern void track_running_lanes(Structurizer* z) noexcept nogil
