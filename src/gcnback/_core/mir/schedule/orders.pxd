"""Chooses the order that the list scheduler starts from."""
from libc.stdint cimport int32_t, uint32_t, uint64_t

from gcnback._core.mir.schedule.graph cimport RegionGraph
from gcnback._core.mir.schedule.pressure cimport Pressure
from gcnback._core.support.arena cimport Vec

cdef struct OrderNode:
    int32_t index
    uint32_t height  # the longest chain of its users within the region
    uint32_t depth  # the same of its operands
    int32_t deepest  # the operand at the end of that chain
    uint32_t placed_in  # the latest attempt
    bint needs_load  # In a region without loads, this holds for every node.
    bint is_on_spine
    uint64_t reach  # the furthest address that it needs: a base's sequence number, and an offset

cdef struct Arranger:
    RegionGraph* graph
    Pressure* pressure
    OrderNode* nodes
    Vec[OrderNode] roots  # the vector arithmetic, on loaded values if there are any
    Vec[int32_t] stack
    Vec[int32_t] order
    Vec[int32_t] best  # It is empty while that is the present order.
    int32_t least_peak
    int32_t most_sgprs  # An order that needs more would spill them.
    uint32_t attempt

cdef extern Arranger* new_arranger(Pressure* pressure) noexcept nogil
# Both reorder the graph's region. This one needs a region that ends at stores, and looks no further
# once the demand for VGPRs is down to `enough`.
cdef extern void order_for_pressure(Arranger* a, int32_t enough) noexcept nogil
cdef extern void order_by_groups(Arranger* a) noexcept nogil
