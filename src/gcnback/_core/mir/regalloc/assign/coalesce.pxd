"""Looks ahead for the assigner. A plan is only advice: a bad one costs moves, never correctness.

Values that should share registers form a group, each at an offset: a tuple with its parts, a phi
with its operands, a result with the operand tied to it. Groups book registers in a timetable,
widest first. The remaining values are single dwords, which the assigner fits into the gaps.
"""
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from gcnback._core.mir.ir cimport Function, Instr, Operand, OperandKind, Value
from gcnback._core.mir.liveness cimport alignment
from gcnback._core.mir.regalloc.assign.register_file cimport FILE_COUNT
from gcnback._core.support.arena cimport Arena, Vec
from gcnback._core.target.isa.opcode cimport Opcode
from gcnback._core.target.processor cimport Target

# Time counts instructions, with one more point at the start of each block, and is in Instr.mark.
# A value holds its registers from its definition up to, but not at, its last use.
cdef struct Span:
    uint32_t start
    uint32_t end
    Span* next

# Of one dword of a group: from its first busy point to its last.
cdef struct Hull:
    uint32_t start
    uint32_t end

cdef struct Group:
    Life* members
    Hull* hulls
    uint32_t member_count
    uint8_t size
    uint8_t is_listed
    uint8_t has_lead_in  # some member has

cdef struct Life:
    Span span  # the first; `end` is 0 if there is none
    uint32_t end  # of the last
    uint16_t booked  # one more than the register, or 0
    uint16_t wish  # likewise, for where a call or a return wants it
    uint8_t offset  # in the group
    uint8_t lead_in  # a load would like its registers this much sooner, to stay off its clause's
    Value* value
    Value* phi  # that takes it over
    Group* group
    Life* next_member

cdef struct Timetable:
    uint64_t* booked  # a bit for each point: 64 points of every register, then the next 64
    uint32_t ceiling  # registers that may be used
    uint32_t comfort  # registers that may be used for mere convenience
    bint is_tight  # demand is near the ceiling
    uint32_t top  # none from here on is booked

cdef struct Plan:
    Life* lives
    uint32_t points
    uint8_t* is_constrained  # for each point: it has pins, VCC, or a tied or an early result
    Vec[Life*] defined  # last first
    Vec[Instr*] pinning  # likewise
    Timetable tables[FILE_COUNT]  # for each Bank

# Finds the lives and forms the groups. booking.pxd has the rest.
cdef extern void make_plan(Function* function, Plan* plan) noexcept nogil
cdef extern Group* new_group(Arena* arena, Life* life) noexcept nogil


cdef inline Group* group_of(Arena* arena, Life* life) noexcept nogil:
    return life.group if life.group != NULL else new_group(arena, life)


cdef inline uint32_t booking_step(
    const Target* target, const Timetable* table, uint32_t bank, uint32_t size
) noexcept nogil:
    """In a tight file tuples keep to a grid, so that narrower values can always make way."""
    if table.is_tight and size > 1:
        return 2 if size == 2 else 4
    return alignment(target, bank, size)


cdef inline uint64_t* row_at(const Timetable* table, uint32_t point) noexcept nogil:
    return table.booked + <size_t>(point >> 6) * table.ceiling


cdef inline uint64_t points_in_row(uint32_t start, uint32_t end) noexcept nogil:
    """In that of `start`."""
    return ~0ULL << (start & 63) & ~0ULL >> (start | 63) - min(end - 1, start | 63)


cdef inline bint are_open(
    const Timetable* table, uint32_t first_reg, uint32_t size, uint32_t start, uint32_t end
) noexcept nogil:
    cdef uint32_t end_reg = min(first_reg + size, table.top), reg
    cdef uint64_t booked
    while start < end and first_reg < end_reg:
        row, booked = row_at(table, start), 0
        for reg in range(first_reg, end_reg):
            booked |= row[reg]
        if booked & points_in_row(start, end):
            return False
        start = (start | 63) + 1
    return True


cdef inline Operand* dying_addend(const Instr* instr) noexcept nogil:
    """If a multiply-add's result takes this operand's register, it has a short encoding."""
    op = <Opcode>instr.op
    if op != Opcode.V_FMA_F32 and op != Opcode.V_FMA_F16 and op != Opcode.V_FMA_F64:
        return NULL
    use = &instr.uses[2]
    if use.kind != OperandKind.VALUE or use.value.bank != instr.defs[0].value.bank:
        return NULL
    return use if use.is_last and use.size == use.value.size else NULL
