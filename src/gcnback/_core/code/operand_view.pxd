"""The registers that an instruction reads and writes, and small edits of machine code."""
from libc.stdint cimport int32_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove, memset

from gcnback._core.code.function cimport CodeBlock, Insts, Routine
from gcnback._core.support.arena cimport Arena
from gcnback._core.target.isa.immediates cimport indexed_reach, indexes_result, target_block
from gcnback._core.target.isa.inst cimport (
    EXEC, INDEXED, INLINE_ZERO, MAX_SOURCES, NO_REG, NULL_REG, VGPR0, Form, Inst,
)
from gcnback._core.target.isa.opcode cimport (
    Encoding, OpInfo, Opcode, Trait, encoding_of, is_vmem, op_info,
)
from gcnback._core.target.isa.operand_sizes cimport ROW_DEFS, ROW_USES, Shape, shapes_for
from gcnback._core.target.isa.operands cimport def_dwords, use_count, use_dwords
from gcnback._core.target.processor cimport Target

cdef enum:
    REGISTER_CODES = 768  # scalar, vector and accumulation registers
    NO_BLOCK = 0x7FFFFFFF
    LANES = 8  # operands that a compiler can take in one vector instruction

# The instruction tables of one target, fetched once for a pass.
cdef struct Tables:
    const Target* target
    const OpInfo* infos
    const Encoding* encodings
    const Shape* shapes

# Consecutive registers, by operand code. Anything that is no register has first == end == 0.
cdef struct Span:
    uint16_t first
    uint16_t end

# An instruction with its row and its registers. SCC and an unnamed exec are left out.
cdef struct View:
    const Inst* inst
    const OpInfo* info
    uint32_t format
    uint32_t use_count
    Span defs[ROW_DEFS]
    Span uses[MAX_SOURCES]  # at least ROW_USES are set


cdef inline Tables tables_for(const Target* target) noexcept nogil:
    return Tables(
        target, op_info(Opcode.NO_OPCODE), encoding_of(target, Opcode.NO_OPCODE), shapes_for(target)
    )


cdef inline Span span_of(uint16_t operand, uint16_t dwords) noexcept nogil:
    cdef uint16_t is_constant = <uint16_t>(operand - INLINE_ZERO) < VGPR0 - INLINE_ZERO
    cdef uint16_t is_void = (operand == NO_REG) | (operand == NULL_REG) | (dwords == 0)
    cdef uint16_t kept = (is_constant | is_void) - 1
    return Span(operand & kept, operand + dwords & kept)


cdef inline bint overlap(Span a, Span b) noexcept nogil:
    return (a.first < b.end) & (b.first < a.end)


cdef inline bint either_overlaps(const Span* pair, Span span) noexcept nogil:
    """Compares all four bounds in one sum, where each carries into the top bit of its field."""
    cdef uint64_t bounds, bias = 0x7FFF_8000U - (<uint32_t>span.first << 16 | span.end)
    memcpy(&bounds, pair, sizeof(bounds))
    bounds += bias << 32 | bias
    return ~bounds & bounds >> 16 & 0x8000_0000_8000ULL != 0


cdef inline void measure_row(const Shape* shape, View* view) noexcept nogil:
    """Without a branch. The lanes past the row's operands are dropped."""
    cdef uint16_t operands[LANES]
    cdef uint16_t dwords[LANES]
    cdef Span spans[LANES]
    cdef uint32_t i
    memcpy(operands, view.inst.dst, sizeof(operands))  # the sources follow
    memcpy(dwords, shape, sizeof(dwords))
    for i in range(LANES):
        span = span_of(operands[i], dwords[i])
        spans[i].first, spans[i].end = span.first, span.end
    memcpy(view.defs, spans, ROW_DEFS * sizeof(Span))
    memcpy(view.uses, &spans[ROW_DEFS], ROW_USES * sizeof(Span))


cdef inline void measure_access(const Target* target, View* view) noexcept nogil:
    cdef uint32_t i
    inst, info = view.inst, view.info
    memset(view.defs, 0, sizeof(view.defs))
    memset(view.uses, 0, ROW_USES * sizeof(Span))
    for i in range(info.def_count):
        view.defs[i] = span_of(inst.dst[i], def_dwords(target, inst, info, view.format, i))
    for i in range(view.use_count):
        view.uses[i] = span_of(inst.src[i], use_dwords(target, inst, info, view.format, i))


cdef inline bint is_indexed(const Inst* inst) noexcept nogil:
    return inst.mods.flags & INDEXED != 0


cdef inline void look_at(const Tables* tables, const Inst* inst, View* view) noexcept nogil:
    view.inst, view.info = inst, &tables.infos[inst.op]
    view.format, view.use_count = tables.encodings[inst.op].format, use_count(inst, view.info)
    if is_vmem(view.format):
        measure_access(tables.target, view)
    else:
        measure_row(&tables.shapes[inst.op], view)
        if is_indexed(inst):
            span = &view.defs[0] if indexes_result(inst) else &view.uses[0]
            span.end = span.first + indexed_reach(inst)


cdef inline uint32_t reads(const View* view, Span span) noexcept nogil:
    """A bit for each use that overlaps the span."""
    cdef uint32_t found = 0, i
    for i in range(view.use_count):
        found |= overlap(view.uses[i], span) << i
    return found


cdef inline bint row_reads(const View* view, Span span) noexcept nogil:
    """Quicker than `reads`, but it sees only four uses, which is enough on RDNA's ALUs."""
    return either_overlaps(view.uses, span) | either_overlaps(&view.uses[2], span)


cdef inline bint writes(const View* view, Span span) noexcept nogil:
    return either_overlaps(view.defs, span)


cdef inline bint writes_exec(const View* view) noexcept nogil:
    return view.info.traits & Trait.WRITES_EXEC or writes(view, Span(EXEC, EXEC + 2))


cdef inline bint alu_writes_exec(const OpInfo* info, const Inst* inst) noexcept nogil:
    cdef bint names_it = (inst.dst[0] & ~1 == EXEC) | (inst.dst[1] & ~1 == EXEC)
    return names_it | (info.traits & Trait.WRITES_EXEC != 0)


cdef inline bint leaves_routine(uint32_t op) noexcept nogil:
    """Whether it is a call or a return."""
    return op == Opcode.S_SWAPPC_B64 or op == Opcode.S_SETPC_B64


cdef inline Inst* bare_inst(Arena* arena, uint32_t op, int32_t imm) noexcept nogil:
    """An instruction without operands."""
    cdef Inst* inst = arena.make[Inst]()
    inst.op, inst.mods.imm = op, imm
    return inst


cdef inline Inst* add_bare(Arena* arena, Insts* insts, uint32_t op, int32_t imm) noexcept nogil:
    inst = bare_inst(arena, op, imm)
    insts.push(arena, inst)
    return inst


cdef inline const Inst* with_partner(Inst** place, Inst* pair) noexcept nogil:
    """For the encoder and the printer, which find a DUAL_Y right after its DUAL_X in memory."""
    if place[0].form != Form.DUAL_X:
        return place[0]
    pair[0], pair[1] = place[0][0], place[1][0]
    return pair


cdef inline void exchange_sources(Inst* inst, uint32_t swapped) noexcept nogil:
    """For an instruction whose only modifier is op_sel."""
    inst.op = swapped
    inst.src[0], inst.src[1] = inst.src[1], inst.src[0]
    inst.mods.op_sel = inst.mods.op_sel & ~3 | inst.mods.op_sel >> 1 & 1 | inst.mods.op_sel << 1 & 2


cdef inline void adopt(CodeBlock* block, Insts* rewritten) noexcept nogil:
    """Gives the block its new instructions, and keeps the old storage for the next block."""
    cdef Insts old = block.insts
    block.insts = rewritten[0]
    rewritten[0] = old
    rewritten.size = 0


cdef inline void prepend(Arena* arena, CodeBlock* block, Inst* inst) noexcept nogil:
    block.insts.resize(arena, block.insts.size + 1)
    memmove(block.insts.items + 1, block.insts.items, (block.insts.size - 1) * sizeof(inst))
    block.insts.items[0] = inst


cdef inline uint32_t branch_target(const Tables* tables, CodeBlock* block) noexcept nogil:
    if block.insts.size and tables.infos[block.insts.back().op].traits & Trait.IS_BRANCH:
        return target_block(block.insts.back())
    return NO_BLOCK


cdef inline uint32_t fallthrough(Routine* routine, uint32_t index) noexcept nogil:
    cdef CodeBlock* block = &routine.blocks[index]
    cdef uint32_t last = block.insts.back().op if block.insts.size else 0
    if last in (Opcode.S_BRANCH, Opcode.S_ENDPGM, Opcode.S_SETPC_B64):
        return NO_BLOCK
    return index + 1 if index + 1 < routine.blocks.size else <uint32_t>NO_BLOCK


cdef inline bint follows_other_code(const Routine* routine) noexcept nogil:
    """Whether a call or a jump reaches it, with whatever that code left under way."""
    return routine.kernel.is_function or routine.kernel.shader.chaining
