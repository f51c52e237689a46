"""Finds live intervals, and coalesces those that should share registers into bundles.

All of it is only advice to the assigner: bad advice costs moves, never correctness.
"""
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from gcnback._core.mir.ir cimport Function, Instr, Operand, OperandKind, Value
from gcnback._core.mir.liveness cimport alignment
from gcnback._core.mir.regalloc.assign.register_file cimport FILE_COUNT
from gcnback._core.support.arena cimport Arena, Vec
from gcnback._core.support.bits cimport trailing_zeros
from gcnback._core.target.isa.opcode cimport Opcode
from gcnback._core.target.processor cimport Target

# Program points count instructions, with one more at the start of each block. A value holds its
# registers from its definition up to, but not at, its last use. A segment is a run of such points.
cdef struct LiveSegment:
    uint32_t start
    uint32_t end
    LiveSegment* next

# One dword of a bundle is live only within its extent.
cdef struct Extent:
    uint32_t start
    uint32_t end

# The members are to share `size` registers in a row, each at its offset.
cdef struct Bundle:
    LiveInterval* members
    Extent* extents  # by dword
    uint32_t member_count
    uint8_t size
    uint8_t is_listed  # preassignment has seen it
    uint8_t has_lead_in  # one of its members has a lead-in

cdef struct LiveInterval:
    LiveSegment segment  # the first; its `end` is 0 if there is none
    uint32_t end  # that of the last segment
    uint16_t preassigned  # one more than the register, or 0
    uint16_t hint  # the same, for where a call, a return or a merge wants it
    uint8_t offset  # in the bundle
    uint8_t lead_in  # a load wants its registers so much sooner, to stay off those of its clause
    Value* value
    Value* phi  # the phi that it feeds as it dies
    Bundle* bundle
    LiveInterval* next_member

# Says for one bank which registers are preassigned at which points.
cdef struct Interference:
    uint64_t* busy  # a row has a word for each register, with a bit for each of 64 points
    uint32_t width  # the registers in a row; want of room may raise the ceiling to this
    uint32_t waves  # so many share a SIMD until then
    uint32_t ceiling  # so many registers may be used
    uint32_t soft_limit  # so many may be used for mere convenience
    bint is_tight  # demand is near the ceiling
    uint32_t top  # no register from here on is ever busy

cdef struct Coalescing:
    LiveInterval* intervals  # by value
    uint32_t points
    uint8_t* is_constrained  # by point: an operand is precoloured, tied or written early
    Vec[LiveInterval*] defined  # in the order of their definitions, last first
    Vec[Instr*] precoloured  # calls, returns and inline assembly, last first
    Vec[uint32_t] looped_products  # the points of the matrix instructions in loops, last first
    Vec[uint32_t] looped_blocks  # the same of the blocks' starts
    Interference tables[FILE_COUNT]  # by Bank

# Fills in all but the tables, which are for preassign.pxd.
cdef extern void coalesce_values(Function* function, Coalescing* coalescing) noexcept nogil
cdef extern Bundle* new_bundle(Arena* arena, LiveInterval* interval) noexcept nogil


cdef inline Bundle* bundle_of(Arena* arena, LiveInterval* interval) noexcept nogil:
    return interval.bundle if interval.bundle != NULL else new_bundle(arena, interval)


cdef inline uint32_t placement_step(
    const Target* target, const Interference* table, uint32_t bank, uint32_t size
) noexcept nogil:
    """In a tight file tuples keep to a grid, so that narrower values can always make way."""
    if table.is_tight and size > 1:
        return 2 if size == 2 else 4
    return alignment(target, bank, size)


cdef inline uint64_t* row_at(const Interference* table, uint32_t point) noexcept nogil:
    return table.busy + <size_t>(point >> 6) * table.width


cdef inline uint64_t points_in_row(uint32_t start, uint32_t end) noexcept nogil:
    """Gives a bit for each point of the segment that is in the same row as its start."""
    cdef uint32_t last_in_row = start | 63
    return (~0ULL << (start & 63)) & (~0ULL >> (last_in_row - min(end - 1, last_in_row)))


cdef inline bint are_idle(
    const Interference* table, uint32_t first_reg, uint32_t size, uint32_t start, uint32_t end
) noexcept nogil:
    cdef uint32_t end_reg = min(first_reg + size, table.top), reg
    cdef uint64_t busy
    while start < end and first_reg < end_reg:
        row, busy = row_at(table, start), 0
        for reg in range(first_reg, end_reg):
            busy |= row[reg]
        if busy & points_in_row(start, end):
            return False
        start = (start | 63) + 1
    return True


cdef inline uint32_t idle_points(
    const Interference* table, uint32_t reg, uint32_t start, uint32_t end
) noexcept nogil:
    """Counts the points from `start` until the register is next busy, but not beyond `end`."""
    cdef uint32_t point = start
    cdef uint64_t busy
    while point < end and reg < table.top:
        busy = row_at(table, point)[reg] & points_in_row(point, end)
        if busy:
            return (point & ~63U) + trailing_zeros(busy) - start
        point = (point | 63) + 1
    return end - start


cdef inline Operand* dying_addend(const Instr* instr) noexcept nogil:
    """If a multiply-add's result takes this operand's register, it has a short encoding."""
    op = <Opcode>instr.op
    if op != Opcode.V_FMA_F32 and op != Opcode.V_FMA_F16 and op != Opcode.V_FMA_F64:
        return NULL
    use = &instr.uses[2]
    if use.kind != OperandKind.VALUE or use.value.bank != instr.defs[0].value.bank:
        return NULL
    return use if use.is_last and use.size == use.value.size else NULL
