"""Tracks how many registers are live while a region is reordered."""
from libc.stdint cimport int16_t, int32_t, uint8_t, uint32_t

from gcnback._core.mir.schedule.graph cimport RegionGraph

cdef enum:
    TRACKED_BANKS = 2  # SGPR and VGPR

cdef struct BankDwords:
    int32_t of[<int>TRACKED_BANKS]

cdef struct Pressure:
    RegionGraph* graph
    uint8_t* is_issued  # by node
    # So many dwords are live before each node, if those that are not issued keep their order.
    int16_t* profile[<int>TRACKED_BANKS]
    BankDwords peak  # The profile is nowhere higher.
    uint32_t walks

cdef extern Pressure* new_pressure(RegionGraph* graph) noexcept nogil
# Starts on the graph's region, with nothing issued. The block's `live_after` must be current.
cdef extern void reset_pressure(Pressure* p) noexcept nogil
# `head` is the first node that is not issued. Gives the first head at which `node` could be issued
# within the limits, as things stand.
cdef extern int32_t room_from(
    Pressure* p, int32_t node, int32_t head, const BankDwords* limits
) noexcept nogil
# Records that `node` is issued before `head`.
cdef extern void issue_early(Pressure* p, int32_t node, int32_t head) noexcept nogil
# Gives the most registers that a whole order needs, above those that are live at its end.
cdef extern BankDwords peak_pressure(Pressure* p, const int32_t* order) noexcept nogil
