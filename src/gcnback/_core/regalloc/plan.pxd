"""Looks ahead for the assigner. A plan is only advice: a bad one costs moves, never correctness.

Values that should share registers form a group, each at an offset: a tuple with its parts, a phi
with its operands, a result with the operand tied to it. Groups book registers in a timetable,
widest first. The remaining values are single dwords, which the assigner fits into the gaps.
"""
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from gcnback._core.isa.opcode cimport Opcode
from gcnback._core.isa.target cimport Target
from gcnback._core.mir.ir cimport Function, Instr, Operand, OperandKind, Value
from gcnback._core.mir.liveness cimport alignment
from gcnback._core.regalloc.files cimport FILE_COUNT

# Time counts instructions, with one more point at the start of each block, and is in Instr.index.
# A value holds its registers from its definition up to, but not at, its last use.
cdef struct Span:
    uint32_t start
    uint32_t end
    Span* next

cdef struct Group:
    Life* members
    Span* hulls  # for each dword, from its first busy point to its last
    uint32_t member_count
    uint8_t size
    bint is_listed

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
    Timetable tables[FILE_COUNT]  # for each Bank; its caller sets ceiling, comfort and is_tight

cdef int make_plan(Function* function, Plan* plan) except -1 nogil


cdef inline uint32_t booking_step(
    const Target* target, const Timetable* table, uint32_t bank, uint32_t size
) noexcept nogil:
    """In a tight file tuples keep to a grid, so that narrower values can always make way."""
    if table.is_tight and size > 1:
        return 2 if size == 2 else 4
    return alignment(target, bank, size)


cdef inline bint is_open(
    const Timetable* table, uint32_t reg, uint32_t start, uint32_t end
) noexcept nogil:
    if reg >= table.top:
        return True
    cdef const uint64_t* word = table.booked + <size_t>(start >> 6) * table.ceiling + reg
    cdef uint64_t points = ~0ULL << (start & 63)
    cdef uint32_t _
    for _ in range(start >> 6, (end - 1) >> 6):
        if word[0] & points:
            return False
        word += table.ceiling
        points = ~0ULL
    return word[0] & points & ~0ULL >> (63 - ((end - 1) & 63)) == 0


cdef inline Operand* dying_addend(const Instr* instr) noexcept nogil:
    """If a multiply-add's result takes this operand's register, it has a short encoding."""
    op = <Opcode>instr.op
    if op != Opcode.V_FMA_F32 and op != Opcode.V_FMA_F16 and op != Opcode.V_FMA_F64:
        return NULL
    use = &instr.uses[2]
    if use.kind != OperandKind.VALUE or use.value.bank != instr.defs[0].value.bank:
        return NULL
    return use if use.is_last and use.size == use.value.size else NULL
