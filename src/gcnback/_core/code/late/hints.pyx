"""Tells the hardware about clauses and ALU dependencies. Neither changes what the code does.

s_clause keeps other waves from interleaving their memory accesses with a run of ours. s_delay_alu
lets another wave issue while a result is on its way, where the ALU would otherwise stall.
"""
from libc.stdint cimport uint32_t
from libc.string cimport memset

from gcnback._core.code.function cimport CodeBlock, Insts
from gcnback._core.code.operand_view cimport (
    REGISTER_CODES, Span, Tables, View, add_bare, adopt, bare_inst, look_at, tables_for,
)
from gcnback._core.support.arena cimport Arena
from gcnback._core.target.isa.inst cimport Form, Inst
from gcnback._core.target.isa.opcode cimport (
    IMAGE_SAMPLER, Format, Opcode, Trait, is_salu, is_valu, is_vmem,
)
from gcnback._core.target.isa.operand_sizes cimport ROW_DEFS, ROW_USES
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    LONGEST_CLAUSE = 32
    LONGEST_SKIP = 5

# In the order of the causes that s_delay_alu can name, of which each unit has up to STEP.
cdef enum:
    VALU, TRANS, SALU, UNITS

# An instruction's stamp is STEP times its number within its unit, plus the unit.
cdef enum:
    STEP = 4
    REACHES = 0x134  # a digit for each unit: how many instructions back a delay can name

cdef struct Hints:
    Arena* arena
    Tables tables
    Insts out
    uint32_t issued[UNITS]
    uint32_t settled[UNITS]  # results up to this stamp need no delay, or are out of its reach
    Inst* open_delay  # an s_delay_alu with room for another, or NULL
    uint32_t skipped  # instructions since that one
    uint32_t writers[1 + REGISTER_CODES]  # the last stamp of each register; see `place_of`


cdef inline uint32_t clause_kind(const Tables* tables, const Inst* inst) noexcept nogil:
    """Equal for instructions that may share a clause; 0 if it belongs in none."""
    cdef uint32_t format = tables.encodings[inst.op].format
    cdef uint32_t access = tables.infos[inst.op].traits & (Trait.READS_MEMORY | Trait.WRITES_MEMORY)
    if access == Trait.WRITES_MEMORY and not has(tables.target, Feature.STORE_CLAUSES):
        return 0
    if inst.mods.extra_addresses and has(tables.target, Feature.NSA_CLAUSE_BUG):
        return 0
    if (format == Format.SMEM or is_vmem(format)) and (
        access == Trait.READS_MEMORY or access == Trait.WRITES_MEMORY
    ):
        if inst.op != Opcode.IMAGE_MSAA_LOAD:
            return format << 3 | (tables.infos[inst.op].image & IMAGE_SAMPLER) << 2 | access
    return 0


cdef uint32_t clause_length(const Tables* tables, CodeBlock* block, uint32_t first) noexcept nogil:
    cdef uint32_t kind = clause_kind(tables, block.insts[first]), length = 1
    cdef uint32_t limit = min(block.insts.size - first, <uint32_t>LONGEST_CLAUSE)
    while kind and length < limit and clause_kind(tables, block.insts[first + length]) == kind:
        length += 1
    return length


cdef inline void append(Hints* h, Inst* inst) noexcept nogil:
    h.out.push(h.arena, inst)
    h.skipped += inst.form != Form.DUAL_Y


cdef void delay(Hints* h, uint32_t cause) noexcept nogil:
    if h.open_delay != NULL and h.skipped <= LONGEST_SKIP:
        h.open_delay.mods.imm |= h.skipped << 4 | cause << 7
        h.open_delay = NULL
    else:
        h.open_delay, h.skipped = add_bare(h.arena, &h.out, Opcode.S_DELAY_ALU, cause), 0


cdef inline uint32_t place_of(Span span, uint32_t dword) noexcept nogil:
    """In `writers`. Past its end a span repeats its last register, and an empty one has place 0."""
    return min(<uint32_t>span.first + dword + 1, <uint32_t>span.end)


cdef inline void find_writers(Hints* h, const View* view, uint32_t* latest) noexcept nogil:
    cdef uint32_t dword, use, stamp
    h.writers[0] = 0
    for dword in range(h.tables.shapes[view.inst.op].widest):
        for use in range(ROW_USES):
            stamp = h.writers[place_of(view.uses[use], dword)]
            latest[stamp % STEP] = max(latest[stamp % STEP], stamp)


cdef inline void delay_for_sources(Hints* h, const View* views, uint32_t count) noexcept nogil:
    cdef uint32_t latest[UNITS]
    cdef uint32_t half, unit
    latest[VALU] = latest[TRANS] = latest[SALU] = 0
    for half in range(count):
        find_writers(h, &views[half], latest)
    for unit in range(UNITS):
        if latest[unit] > h.settled[unit]:
            h.settled[unit] = latest[unit]
            delay(h, STEP * unit + (h.issued[unit] - latest[unit]) // STEP + 1)


cdef inline void note_results(Hints* h, const View* view, uint32_t stamp) noexcept nogil:
    cdef uint32_t dword, i
    for dword in range(h.tables.shapes[view.inst.op].widest):
        for i in range(ROW_DEFS):
            h.writers[place_of(view.defs[i], dword)] = stamp


cdef inline void settle_all(Hints* h) noexcept nogil:
    cdef uint32_t unit
    for unit in range(UNITS):
        h.settled[unit] = h.issued[unit]


cdef inline uint32_t issue(Hints* h, uint32_t unit) noexcept nogil:
    h.issued[unit] += STEP
    h.settled[unit] = max(h.settled[unit], h.issued[unit] - STEP * (REACHES >> 4 * unit & 15))
    return h.issued[unit]


cdef inline uint32_t add_alu(Hints* h, Inst** halves) noexcept nogil:
    """Returns how many entries it took: two for a pair."""
    cdef View views[2]
    cdef Inst* inst = halves[0]
    cdef uint32_t count = 2 if inst.form == Form.DUAL_X else 1, unit = SALU, half
    for half in range(count):
        look_at(&h.tables, halves[half], &views[half])
    if is_valu(views[0].format):
        delay_for_sources(h, views, count)
        unit = TRANS if views[0].info.traits & Trait.TRANSCENDENTAL else VALU
        h.settled[SALU] = h.issued[SALU]
    elif inst.op == Opcode.S_WAITCNT_DEPCTR and inst.mods.imm >> 12 == 0:
        settle_all(h)
    cdef uint32_t stamp = issue(h, unit)
    for half in range(count):
        note_results(h, &views[half], stamp)
        append(h, halves[half])
    return count


cdef uint32_t add_memory(Hints* h, CodeBlock* block, uint32_t first) noexcept nogil:
    """Returns how many instructions it took."""
    cdef uint32_t length = clause_length(&h.tables, block, first), i
    if length > 1:
        append(h, bare_inst(h.arena, Opcode.S_CLAUSE, length - 1))
    for i in range(first, first + length):
        append(h, block.insts[i])
    if h.tables.encodings[block.insts[first].op].format != Format.SMEM:
        settle_all(h)  # vector memory waits for the ALU by itself
    return length


cdef int insert_hints(Routine* routine) noexcept nogil:
    if not has(routine.target, Feature.SOFTWARE_CLAUSES):
        return 0
    cdef Hints hints
    cdef Hints* h = &hints
    cdef uint32_t b, i, format, unit
    cdef int added = 0
    memset(h, 0, sizeof(Hints))
    for unit in range(UNITS):
        h.issued[unit] = STEP * STEP + unit  # so that no reach goes below zero
    h.arena, h.tables = routine.arena, tables_for(routine.target)
    for b in range(routine.blocks.size):
        block = &routine.blocks[b]
        h.out.reserve(h.arena, block.insts.size + block.insts.size // 2)
        h.open_delay = NULL
        i = 0
        settle_all(h)
        while i < block.insts.size:
            format = h.tables.encodings[block.insts[i].op].format
            if not (is_valu(format) or is_salu(format)):
                i += add_memory(h, block, i)
            elif has(routine.target, Feature.SOFTWARE_DELAYS):
                i += add_alu(h, &block.insts[i])
            else:
                append(h, block.insts[i])
                i += 1
        added += h.out.size - block.insts.size
        adopt(block, &h.out)
    return added
