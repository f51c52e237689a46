"""The dependence graph of a region: a run of instructions that may be reordered."""
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t

from gcnback._core.mir.ir cimport Function, Instr, Value
from gcnback._core.mir.schedule.hints cimport WORK_KINDS
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.isa.opcode cimport Encoding, OpInfo
from gcnback._core.target.model.costs cimport PIPES, IssueCost

cdef enum:
    NO_NODE = -1

# Edges are linked by their indices, and edge 0 ends a list.
cdef struct Dependence:
    Value* value  # It is NULL if the edge only keeps an order.
    int32_t source  # It is NO_NODE for a value from before the region.
    int32_t user
    uint32_t next_from_source
    uint32_t earlier_read  # of the same value
    uint16_t latency
    uint8_t wait_states

cdef struct GraphNode:
    Instr* instr
    uint32_t first_edge  # The edges into the node lie from here to `end_edge`.
    uint32_t end_edge
    uint32_t successors  # the first edge out of it
    uint32_t predecessor_count
    uint32_t earliest  # Loads from before the region have delivered its operands by this cycle.
    int32_t earlier_store  # A store names the one before it.
    IssueCost cost
    uint8_t is_load
    uint8_t stays  # It must not overtake anything.

cdef struct RegionValue:
    uint32_t region  # The next three hold only if this is the graph's.
    int32_t source
    uint32_t last_read  # an edge
    bint dies  # Nothing reads it after the region.
    uint32_t arrival  # A load delivers it in this cycle, counted from the function's start.
    Value* phi  # It is this one's value in the next trip of a loop.
    uint32_t seen_in  # `peak_pressure` marks it.

# Something other than a value that orders instructions. Its readers may pass each other.
cdef struct Channel:
    int32_t writer
    Vec[int32_t] readers  # since that writer

cdef enum:
    SCC_CHANNEL
    FENCE_CHANNEL  # Every access reads it.
    COPY_CHANNEL  # An asynchronous load into LDS writes it.
    MEMORY_CHANNELS  # There is one for each bit of Memory.
    KIND_CHANNELS = MEMORY_CHANNELS + 3  # There is one for each WorkKind.
    CHANNELS = KIND_CHANNELS + WORK_KINDS

cdef struct RegionGraph:
    Function* function
    const OpInfo* infos
    const Encoding* encodings
    bint has_wait_states
    uint32_t issue_interval
    RegionValue* values  # by id
    uint32_t region
    uint32_t start_cycle  # counted from the function's start
    GraphNode* nodes  # They are in their present order, which is topological.
    int32_t count
    uint32_t capacity  # No region of the function has more nodes.
    Vec[Dependence] edges
    Instr* end  # It follows the region.
    int32_t last_stall  # No later node is a load or waits for anything, in the present order.
    bint has_loads
    bint has_matrix
    bint has_barrier_hints  # It is set for the whole function.
    bint asks_to_interleave
    uint32_t grouped_kinds  # The region's p_sched_groups name these.
    # Only the builder reads the rest.
    Channel channels[<int>CHANNELS]
    int32_t last_access[<int>PIPES]
    uint32_t drained  # The newest node waits for the accesses of these pipes.

cdef extern RegionGraph* new_region_graph(Function* function) noexcept nogil
# Makes the graph of the region that starts at `first`, which may be empty. With `ends_at_stores`,
# it holds nothing that writes or orders memory. The block's `is_last` marks must be current.
cdef extern void build_region(RegionGraph* g, Instr* first, bint ends_at_stores) noexcept nogil
# Puts the region's instructions in this order of their nodes. The graph is then out of date.
cdef extern void reorder_region(RegionGraph* g, const int32_t* order) noexcept nogil
