"""The part of `structurize` that lowers discards, with two masks in SSA form.

The live mask exists while helpers run; without them it is exec. The running mask exists inside
divergent control flow, and keeps a join from turning a discarded lane on again.
"""
from gcnback._core.mir.masks.state cimport MaskInserter

# They are called in this order: the first before the linear CFG is built, the last two at the end.
cdef extern void find_discards(MaskInserter* m) noexcept nogil
cdef extern void append_early_end(MaskInserter* m) noexcept nogil
cdef extern void track_live_lanes(MaskInserter* m) noexcept nogil
cdef extern void track_running_lanes(MaskInserter* m) noexcept nogil
