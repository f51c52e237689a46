"""Tells the hardware about clauses and ALU dependencies. Neither changes what the code does.

s_clause keeps other waves from interleaving their memory accesses with a run of ours. s_delay_alu
lets another wave issue while a result is on its way, where the ALU would otherwise stall.
"""
from libc.stdint cimport uint32_t

from gcnback._core.emit.editing cimport (
    REGISTER_CODES, Tables, View, adopt, bare_inst, look_at, tables_for
)
from gcnback._core.emit.program cimport CodeBlock
from gcnback._core.isa.inst cimport Form, Inst
from gcnback._core.isa.opcode cimport (
    IMAGE_SAMPLER, Format, Opcode, Trait, is_salu, is_valu, is_vmem
)
from gcnback._core.isa.target cimport Family, Feature, has
from gcnback._core.support.arena cimport Arena, Vec

cdef enum:
    LONGEST_CLAUSE = 32
    LONGEST_SKIP = 5
    SALU_CYCLE_1 = 9

cdef enum:
    VALU, TRANS, SALU, UNITS

# The instruction that wrote a register last, numbered within its unit.
cdef struct Writer:
    uint32_t unit
    uint32_t number

cdef struct Hints:
    Arena* arena
    Tables tables
    Vec[Inst] out
    uint32_t issued[UNITS]
    uint32_t settled[UNITS]  # results up to this number need no delay
    uint32_t open_delay  # one more than the index of an s_delay_alu with room for another, or 0
    uint32_t skipped  # instructions since that one
    Writer writers[REGISTER_CODES]


cdef inline uint32_t clause_kind(const Tables* tables, const Inst* inst) noexcept nogil:
    """Equal for instructions that may share a clause; 0 if it belongs in none."""
    cdef uint32_t format = tables.encodings[inst.op].format
    cdef uint32_t access = tables.infos[inst.op].traits & (Trait.READS_MEMORY | Trait.WRITES_MEMORY)
    if access == Trait.WRITES_MEMORY and tables.target.family < Family.GFX11:
        return 0
    if inst.mods.extra_addresses and has(tables.target, Feature.RDNA1_HAZARDS):
        return 0
    if (format == Format.SMEM or is_vmem(format)) and (
        access == Trait.READS_MEMORY or access == Trait.WRITES_MEMORY
    ):
        if inst.op != Opcode.IMAGE_MSAA_LOAD:
            return format << 3 | (tables.infos[inst.op].image & IMAGE_SAMPLER) << 2 | access
    return 0


cdef uint32_t clause_length(const Tables* tables, CodeBlock* block, uint32_t first) noexcept nogil:
    cdef uint32_t kind = clause_kind(tables, &block.insts[first]), length = 1
    cdef uint32_t limit = min(block.insts.size - first, <uint32_t>LONGEST_CLAUSE)
    while kind and length < limit and clause_kind(tables, &block.insts[first + length]) == kind:
        length += 1
    return length


cdef inline void append(Hints* h, Inst inst) noexcept nogil:
    h.out.push(h.arena, inst)
    h.skipped += inst.form != Form.DUAL_Y


cdef void delay(Hints* h, uint32_t cause) noexcept nogil:
    if h.open_delay and h.skipped <= LONGEST_SKIP:
        h.out[h.open_delay - 1].mods.imm |= h.skipped << 4 | cause << 7
        h.open_delay = 0
    else:
        h.out.push(h.arena, bare_inst(Opcode.S_DELAY_ALU, cause))
        h.open_delay, h.skipped = h.out.size, 0


cdef void delay_for_sources(Hints* h, const View* views, uint32_t count) noexcept nogil:
    cdef uint32_t latest[UNITS]
    cdef uint32_t half, use, code, unit, back
    latest[VALU] = latest[TRANS] = latest[SALU] = 0
    for half in range(count):
        for use in range(views[half].use_count):
            for code in range(views[half].uses[use].first, views[half].uses[use].end):
                writer = h.writers[code]
                latest[writer.unit] = max(latest[writer.unit], writer.number)
    for unit in range(UNITS):
        if latest[unit] <= h.settled[unit]:
            continue
        h.settled[unit] = latest[unit]
        back = h.issued[unit] - latest[unit] + 1
        if unit == VALU and back <= 4:
            delay(h, back)
        elif unit == TRANS and back <= 3:
            delay(h, 4 + back)
        elif unit == SALU and back == 1:
            delay(h, SALU_CYCLE_1)


cdef void note_results(Hints* h, const View* view, uint32_t unit) noexcept nogil:
    cdef uint32_t i, code
    for i in range(view.info.def_count):
        for code in range(view.defs[i].first, view.defs[i].end):
            h.writers[code] = Writer(unit, h.issued[unit])


cdef void settle_all(Hints* h) noexcept nogil:
    cdef uint32_t unit
    for unit in range(UNITS):
        h.settled[unit] = h.issued[unit]


cdef uint32_t add_alu(Hints* h, const Inst* inst) noexcept nogil:
    """Returns how many entries it took: two for a pair."""
    cdef View views[2]
    cdef uint32_t count = 2 if inst.form == Form.DUAL_X else 1, unit = SALU, half
    for half in range(count):
        look_at(&h.tables, inst + half, &views[half])
    if is_valu(views[0].format):
        delay_for_sources(h, views, count)
        unit = TRANS if views[0].info.traits & Trait.TRANSCENDENTAL else VALU
        h.settled[SALU] = h.issued[SALU]
    elif inst.op == Opcode.S_WAITCNT_DEPCTR and inst.mods.imm >> 12 == 0:
        settle_all(h)
    h.issued[unit] += 1
    for half in range(count):
        note_results(h, &views[half], unit)
        append(h, inst[half])
    return count


cdef uint32_t add_memory(Hints* h, CodeBlock* block, uint32_t first) noexcept nogil:
    """Returns how many instructions it took."""
    cdef uint32_t length = clause_length(&h.tables, block, first), i
    if length > 1:
        append(h, bare_inst(Opcode.S_CLAUSE, length - 1))
    for i in range(first, first + length):
        append(h, block.insts[i])
    if h.tables.encodings[block.insts[first].op].format != Format.SMEM:
        settle_all(h)  # vector memory waits for the ALU by itself
    return length


cdef int insert_hints(Routine* routine) except -1 nogil:
    if not has(routine.target, Feature.SOFTWARE_CLAUSES):
        return 0
    cdef Hints* h = routine.arena.make[Hints]()
    cdef uint32_t b, i, format
    cdef int added = 0
    h.arena, h.tables = routine.arena, tables_for(routine.target)
    for b in range(routine.blocks.size):
        block = &routine.blocks[b]
        h.out.reserve(h.arena, block.insts.size + block.insts.size // 2)
        h.open_delay = i = 0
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
