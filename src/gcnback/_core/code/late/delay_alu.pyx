"""s_delay_alu lets another wave issue while a result is on its way, where the ALU would stall.

It names an earlier instruction by its unit and by how far back it is, and it can name a second one
for an instruction a little further on. LLVM's AMDGPUInsertDelayAlu follows dependences across
blocks; this looks at one block at a time, and remembers only the last writer of each register.

    v_mul_f32 v0, v1, v2
    v_mov_b32 v3, 0
    s_delay_alu instid0(VALU_DEP_2)
    v_add_f32 v4, v0, v0

It runs last, because it counts instructions, and it does not change what the code does.
"""
from libc.stdint cimport uint32_t
from libc.string cimport memset

from gcnback._core.code.function cimport Insts
from gcnback._core.code.operand_view cimport (
    REGISTER_CODES, Span, Tables, View, add_bare, adopt, look_at, tables_for,
)
from gcnback._core.support.arena cimport Arena
from gcnback._core.target.isa.depctr cimport VA_VDST, drains
from gcnback._core.target.isa.immediates cimport set_simm16, simm16
from gcnback._core.target.isa.inst cimport Form, Inst
from gcnback._core.target.isa.opcode cimport Format, Opcode, Trait, is_salu, is_valu
from gcnback._core.target.isa.operand_sizes cimport ROW_DEFS, ROW_USES
from gcnback._core.target.processor cimport Feature, has

# The fields of s_delay_alu, after the first cause.
cdef enum:
    SKIP_AT = 4
    SECOND_CAUSE_AT = 7
    LONGEST_SKIP = 5

# In the order of the causes that s_delay_alu can name, of which each unit has up to STEP.
cdef enum:
    VALU, TRANS, SALU, UNITS

# An instruction's stamp is STEP times its number within its unit, plus the unit.
cdef enum:
    STEP = 4

# A delay can name so many of each unit's latest instructions.
cdef enum:
    VALU_REACH = 4
    TRANS_REACH = 3
    SALU_REACH = 1

cdef struct Delays:
    Arena* arena
    Tables tables
    Insts out
    uint32_t issued[UNITS]
    uint32_t settled[UNITS]  # results up to this stamp need no delay, or are out of its reach
    Inst* open_delay  # an s_delay_alu with room for another, or NULL
    uint32_t skipped  # instructions since that one
    uint32_t writers[1 + REGISTER_CODES]  # the last stamp of each register; see `place_of`


cdef inline void append(Delays* d, Inst* inst) noexcept nogil:
    d.out.push(d.arena, inst)
    d.skipped += inst.form != Form.DUAL_Y


cdef void delay(Delays* d, uint32_t cause) noexcept nogil:
    if d.open_delay != NULL and d.skipped <= LONGEST_SKIP:
        second = d.skipped << SKIP_AT | cause << SECOND_CAUSE_AT
        set_simm16(d.open_delay, simm16(d.open_delay) | second)
        d.open_delay = NULL
    else:
        d.open_delay, d.skipped = add_bare(d.arena, &d.out, Opcode.S_DELAY_ALU, cause), 0


cdef inline uint32_t place_of(Span span, uint32_t dword) noexcept nogil:
    """In `writers`. Past its end a span repeats its last register, and an empty one has place 0."""
    return min(<uint32_t>span.first + dword + 1, <uint32_t>span.end)


cdef inline void find_writers(Delays* d, const View* view, uint32_t* latest) noexcept nogil:
    cdef uint32_t dword, use, stamp
    d.writers[0] = 0
    for dword in range(d.tables.shapes[view.inst.op].widest):
        for use in range(ROW_USES):
            stamp = d.writers[place_of(view.uses[use], dword)]
            latest[stamp % STEP] = max(latest[stamp % STEP], stamp)


cdef inline void delay_for_sources(Delays* d, const View* views, uint32_t count) noexcept nogil:
    cdef uint32_t latest[UNITS]
    cdef uint32_t half, unit
    latest[VALU] = latest[TRANS] = latest[SALU] = 0
    for half in range(count):
        find_writers(d, &views[half], latest)
    for unit in range(UNITS):
        if latest[unit] > d.settled[unit]:
            d.settled[unit] = latest[unit]
            delay(d, STEP * unit + (d.issued[unit] - latest[unit]) // STEP + 1)


cdef inline void note_results(Delays* d, const View* view, uint32_t stamp) noexcept nogil:
    cdef uint32_t dword, i
    for dword in range(d.tables.shapes[view.inst.op].widest):
        for i in range(ROW_DEFS):
            d.writers[place_of(view.defs[i], dword)] = stamp


cdef inline void settle_all(Delays* d) noexcept nogil:
    cdef uint32_t unit
    for unit in range(UNITS):
        d.settled[unit] = d.issued[unit]


cdef inline uint32_t issue(Delays* d, uint32_t unit) noexcept nogil:
    reach = VALU_REACH if unit == VALU else TRANS_REACH if unit == TRANS else SALU_REACH
    d.issued[unit] += STEP
    d.settled[unit] = max(d.settled[unit], d.issued[unit] - STEP * <uint32_t>reach)
    return d.issued[unit]


cdef inline uint32_t add_alu(Delays* d, Inst** halves) noexcept nogil:
    """Returns how many entries it took: two for a pair."""
    cdef View views[2]
    cdef Inst* inst = halves[0]
    cdef uint32_t count = 2 if inst.form == Form.DUAL_X else 1, unit = SALU, half
    for half in range(count):
        look_at(&d.tables, halves[half], &views[half])
    if is_valu(views[0].format):
        delay_for_sources(d, views, count)
        unit = TRANS if views[0].info.traits & Trait.TRANSCENDENTAL else VALU
        d.settled[SALU] = d.issued[SALU]
    elif drains(inst, VA_VDST):
        settle_all(d)
    cdef uint32_t stamp = issue(d, unit)
    for half in range(count):
        note_results(d, &views[half], stamp)
        append(d, halves[half])
    return count


cdef int insert_delays(Routine* routine) noexcept nogil:
    if not has(routine.target, Feature.SOFTWARE_DELAYS):
        return 0
    cdef Delays delays
    cdef Delays* d = &delays
    cdef uint32_t b, i, format, unit
    cdef int added = 0
    memset(d, 0, sizeof(Delays))
    for unit in range(UNITS):
        d.issued[unit] = STEP * STEP + unit  # so that no reach goes below zero
    d.arena, d.tables = routine.arena, tables_for(routine.target)
    for b in range(routine.blocks.size):
        block = &routine.blocks[b]
        d.out.reserve(d.arena, block.insts.size + block.insts.size // 2)
        d.open_delay = NULL
        i = 0
        settle_all(d)
        while i < block.insts.size:
            format = d.tables.encodings[block.insts[i].op].format
            if is_valu(format) or (is_salu(format) and block.insts[i].op != Opcode.S_CLAUSE):
                i += add_alu(d, &block.insts[i])
                continue
            if format > Format.SMEM:
                settle_all(d)  # Vector memory waits for the ALU by itself.
            append(d, block.insts[i])
            i += 1
        added += d.out.size - block.insts.size
        adopt(block, &d.out)
    return added
