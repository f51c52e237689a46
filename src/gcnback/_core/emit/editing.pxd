"""Small tools that the late passes share."""
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memmove, memset

from gcnback._core.emit.program cimport CodeBlock, Routine
from gcnback._core.isa.inst cimport EXEC, INLINE_ZERO, MAX_SOURCES, NO_REG, NULL_REG, VGPR0, Inst
from gcnback._core.isa.opcode cimport Encoding, Opcode, OpInfo, Trait, encoding_of, op_info
from gcnback._core.isa.operands cimport def_dwords, use_count, use_dwords
from gcnback._core.isa.target cimport Target
from gcnback._core.support.arena cimport Arena, Vec

cdef enum:
    REGISTER_CODES = 768  # scalar, vector and accumulation registers
    NO_BLOCK = 0x7FFFFFFF

# The instruction tables of one target, fetched once for a pass.
cdef struct Tables:
    const Target* target
    const OpInfo* infos
    const Encoding* encodings

# Consecutive registers, by operand code. Anything that is no register has first == end.
cdef struct Span:
    uint32_t first
    uint32_t end

# An instruction with its row and its registers. SCC and an unnamed exec are left out.
cdef struct View:
    const Inst* inst
    const OpInfo* info
    uint32_t format
    uint32_t use_count
    Span defs[2]
    Span uses[MAX_SOURCES]


cdef inline Tables tables_for(const Target* target) noexcept nogil:
    return Tables(target, op_info(Opcode.NO_OPCODE), encoding_of(target, Opcode.NO_OPCODE))


cdef inline Span span_of(uint32_t operand, uint32_t dwords) noexcept nogil:
    if INLINE_ZERO <= operand < VGPR0 or operand == NO_REG or operand == NULL_REG:
        return Span(0, 0)
    return Span(operand, operand + dwords)


cdef inline bint overlap(Span a, Span b) noexcept nogil:
    return a.first < b.end and b.first < a.end


cdef inline void look_at(const Tables* tables, const Inst* inst, View* view) noexcept nogil:
    cdef const OpInfo* info = &tables.infos[inst.op]
    cdef uint32_t i
    view.inst, view.info, view.format = inst, info, tables.encodings[inst.op].format
    memset(view.defs, 0, sizeof(view.defs))
    memset(view.uses, 0, 4 * sizeof(Span))
    view.use_count = use_count(inst, info)
    for i in range(info.def_count):
        view.defs[i] = span_of(inst.dst[i], def_dwords(tables.target, inst, info, view.format, i))
    for i in range(view.use_count):
        view.uses[i] = span_of(inst.src[i], use_dwords(tables.target, inst, info, view.format, i))


cdef inline uint32_t reads(const View* view, Span span) noexcept nogil:
    """A bit for each use that overlaps the span."""
    cdef uint32_t found = 0, i
    for i in range(view.use_count):
        found |= overlap(view.uses[i], span) << i
    return found


cdef inline bint writes(const View* view, Span span) noexcept nogil:
    return overlap(view.defs[0], span) or overlap(view.defs[1], span)


cdef inline bint writes_exec(const View* view) noexcept nogil:
    return view.info.traits & Trait.WRITES_EXEC or writes(view, Span(EXEC, EXEC + 2))


cdef inline bint leaves_routine(uint32_t op) noexcept nogil:
    """Whether it is a call or a return."""
    return op == Opcode.S_SWAPPC_B64 or op == Opcode.S_SETPC_B64


cdef inline Inst bare_inst(uint32_t op, int32_t imm) noexcept nogil:
    """An instruction without operands."""
    cdef Inst inst
    memset(&inst, 0, sizeof(Inst))
    inst.op, inst.mods.imm = op, imm
    return inst


cdef inline void exchange_sources(Inst* inst, uint32_t swapped) noexcept nogil:
    """For an instruction whose only modifier is op_sel."""
    inst.op = swapped
    inst.src[0], inst.src[1] = inst.src[1], inst.src[0]
    inst.mods.op_sel = inst.mods.op_sel & ~3 | inst.mods.op_sel >> 1 & 1 | inst.mods.op_sel << 1 & 2


cdef inline void adopt(CodeBlock* block, Vec[Inst]* rewritten) noexcept nogil:
    """Gives the block its new instructions, and keeps the old storage for the next block."""
    cdef Vec[Inst] old = block.insts
    block.insts = rewritten[0]
    rewritten[0] = old
    rewritten.size = 0


cdef inline void prepend(Arena* arena, CodeBlock* block, Inst inst) noexcept nogil:
    block.insts.resize(arena, block.insts.size + 1)
    memmove(block.insts.items + 1, block.insts.items, (block.insts.size - 1) * sizeof(Inst))
    block.insts.items[0] = inst


cdef inline uint32_t branch_target(const Tables* tables, CodeBlock* block) noexcept nogil:
    if block.insts.size and tables.infos[block.insts.back().op].traits & Trait.IS_BRANCH:
        return block.insts.back().mods.imm
    return NO_BLOCK


cdef inline uint32_t fallthrough(Routine* routine, uint32_t index) noexcept nogil:
    cdef CodeBlock* block = &routine.blocks[index]
    cdef uint32_t last = block.insts.back().op if block.insts.size else 0
    if last in (Opcode.S_BRANCH, Opcode.S_ENDPGM, Opcode.S_SETPC_B64):
        return NO_BLOCK
    return index + 1 if index + 1 < routine.blocks.size else <uint32_t>NO_BLOCK
