from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from gcnback._core.mir.convention cimport RegisterSet
from gcnback._core.mir.ir cimport Bank
from gcnback._core.mir.liveness cimport alignment
from gcnback._core.mir.regalloc.assign.coalesce cimport (
    Group, Life, Span, Timetable, are_open, booking_step, group_of, points_in_row, row_at,
)
from gcnback._core.mir.regalloc.assign.register_file cimport FILE_COUNT
from gcnback._core.mir.regalloc.fixed_registers cimport blocked_registers, reserved_registers
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport trailing_zeros
from gcnback._core.target.isa.inst cimport VGPR0
from gcnback._core.target.isa.opcode cimport Opcode


cdef void book_groups(Function* function, Plan* plan) noexcept nogil:
    cdef Vec[Group*] by_width[4]
    cdef size_t rows = plan.points // 64 + 1
    cdef uint32_t i
    memset(by_width, 0, sizeof(by_width))
    for i in range(FILE_COUNT):
        table = &plan.tables[i]
        table.booked = function.arena.make[uint64_t](rows * table.ceiling)
    book_pins(function, plan)
    book_inputs(function, plan)
    for i in range(plan.defined.size, 0, -1):
        life = plan.defined[i - 1]
        if (life.booked != 0) | (life.value.size == 1) & (life.group == NULL):
            continue
        group = group_of(function.arena, life)
        if (group.is_listed == 0) & (group.size + group.member_count > 2):
            group.is_listed = True
            by_width[min(group.size, 3) - 1 + (group.size > 4)].push(function.arena, group)
    for i in range(4, 0, -1):
        for group in by_width[i - 1]:
            book_group(function, plan, group)


cdef void book_pins(Function* function, Plan* plan) noexcept nogil:
    """Values that outlive a call then go where it leaves them alone, from the start."""
    cdef RegisterSet blocked
    cdef uint32_t bank
    blocked = reserved_registers(function, Bank.SGPR)
    if blocked.words[0]:
        book_registers(&plan.tables[<int>Bank.SGPR], &blocked, 0, plan.points)
    for instr in plan.pinning:
        for bank in range(2):
            blocked = blocked_registers(function, instr, bank)
            book_registers(&plan.tables[bank], &blocked, instr.mark.point, instr.mark.point + 1)


cdef void book_registers(
    Timetable* table, const RegisterSet* registers, uint32_t start, uint32_t end
) noexcept nogil:
    cdef uint32_t word, reg
    cdef uint64_t bits
    for word in range(4):
        bits = registers.words[word]
        while bits:
            reg, bits = 64 * word + trailing_zeros(bits), bits & bits - 1
            if reg >= table.ceiling:
                return
            book_span(table, reg, reg + 1, start, end)


cdef void book_inputs(Function* function, Plan* plan) noexcept nogil:
    """And around each, if there is room, its group."""
    cdef uint32_t round, reg
    for round in range(2):
        instr = function.blocks[0].instrs.first
        while instr.op == Opcode.P_INPUT:
            life = &plan.lives[instr.defs[0].value.id]
            table = &plan.tables[life.value.bank]
            reg = instr.mods.imm % VGPR0
            if round == 0:
                book(table, life, reg, 0)
            elif life.group != NULL and not life.group.is_listed and reg >= life.offset:
                life.group.is_listed = try_base(function, table, life.group, reg - life.offset)
            instr = instr.next


cdef bint try_base(
    Function* function, Timetable* table, Group* group, uint32_t base
) noexcept nogil:
    if base & alignment(function.target, group.members.value.bank, group.size) - 1:
        return False
    if base + group.size > table.ceiling or not group_fits(table, group, base, False):
        return False
    book_members(table, group, base, False)
    return True


cdef void book_group(Function* function, Plan* plan, Group* group) noexcept nogil:
    bank = group.members.value.bank
    table = &plan.tables[bank]
    cdef uint32_t step = booking_step(function.target, table, bank, group.size)
    cdef int base = -1
    if group.has_lead_in:
        base = find_base(table, group, step, table.comfort, True)
    # Holding VGPRs early could push other values above the demand.
    cdef bint holds_early = (base >= 0) & (bank == Bank.SGPR)
    if base < 0:
        base = find_base(table, group, step, table.ceiling, False)
    if base >= 0:
        book_members(table, group, base, holds_early)


cdef int find_base(
    Timetable* table, Group* group, uint32_t step, uint32_t ceiling, bint is_early
) noexcept nogil:
    # Most bases fail at the first point of the first dword.
    cdef uint32_t base = 0, point = group.hulls[0].start
    cdef const uint64_t* row = row_at(table, point)
    while base + group.size <= ceiling:
        if not row[base] >> (point & 63) & 1 and group_fits(table, group, base, is_early):
            return base
        base += step
    return -1


cdef bint group_fits(Timetable* table, Group* group, uint32_t base, bint is_early) noexcept nogil:
    cdef const Span* span
    cdef uint32_t start, lead_in
    member = group.members
    while member != NULL:
        span = &member.span if not member.booked else NULL
        lead_in = member.lead_in * is_early
        while span != NULL:
            start = span.start - min(lead_in, span.start)
            if not are_open(table, base + member.offset, member.value.size, start, span.end):
                return False
            span = span.next
            lead_in = 0
        member = member.next_member
    return True


cdef void book_members(Timetable* table, Group* group, uint32_t base, bint is_early) noexcept nogil:
    member = group.members
    while member != NULL:
        if not member.booked:
            book(table, member, base + member.offset, member.lead_in * is_early)
        member = member.next_member


cdef void book(Timetable* table, Life* life, uint32_t first, uint32_t lead_in) noexcept nogil:
    cdef const Span* span = &life.span
    cdef uint32_t last = min(first + life.value.size, table.ceiling)
    life.booked = first + 1
    while span != NULL:
        book_span(table, first, last, span.start - min(lead_in, span.start), span.end)
        span = span.next
        lead_in = 0


cdef inline void book_span(
    Timetable* table, uint32_t first_reg, uint32_t end_reg, uint32_t start, uint32_t end
) noexcept nogil:
    cdef uint32_t reg
    table.top = max(table.top, end_reg)
    while start < end:
        row, points = row_at(table, start), points_in_row(start, end)
        for reg in range(first_reg, end_reg):
            row[reg] |= points
        start = (start | 63) + 1
