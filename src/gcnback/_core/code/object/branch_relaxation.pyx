"""Branch relaxation, and the encoding of a routine's blocks.

A branch reaches 32,767 dwords. The usual cure is to widen a far branch into an indirect jump, but
s_setpc needs two SGPRs and its address arithmetic changes SCC, and both are long since allocated.
So this uses branch islands, as linkers for ARM and PowerPC do: code with a far branch is cut into
spans, each followed by an island of s_branch instructions, and the branch hops from island to
island. That needs no register, so it is safe after every other pass.

    span 0:  s_cbranch_scc1 relay       span 1: ...               span 2: ...
                                        relay:  s_branch goal     goal:   ...

Most routines have no far branch, so encoding is tried first and islands are added only if it fails.
"""
from libc.stdint cimport int16_t, int32_t
from libc.string cimport memset

from gcnback._core.code.function cimport CodeBlock
from gcnback._core.code.object.elf cimport R_AMDGPU_ABS32_LO, R_AMDGPU_REL32_HI, R_AMDGPU_REL32_LO
from gcnback._core.code.operand_view cimport (
    NO_BLOCK, Tables, add_bare, bare_inst, branch_target, prepend, tables_for, with_partner,
)
from gcnback._core.module.sites cimport has_location
from gcnback._core.module.symbols cimport ABSOLUTE, HIGH_DISTANCE, unpacked_symbol
from gcnback._core.support.arena cimport Arena
from gcnback._core.support.errors cimport ensure, unsupported
from gcnback._core.target.isa.encode cimport MAX_DWORDS, encode
from gcnback._core.target.isa.immediates cimport literal_symbol, set_target_block, simm16
from gcnback._core.target.isa.inst cimport NULL_REG, Form
from gcnback._core.target.isa.opcode cimport Format, Opcode, has_opcode
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    SPAN_DWORDS = 10000  # two spans and their islands are within one branch's reach

# A block of the new layout. Until the end, branches name pieces by their index.
cdef struct Piece:
    CodeBlock block
    uint32_t span
    uint32_t next  # in the layout, or NO_BLOCK
    uint32_t relay  # the latest island piece that leads here
    uint32_t position

cdef struct Islands:
    Arena* arena
    Tables tables
    Vec[Piece] pieces
    Vec[uint32_t] shores  # for each span, the piece that its island follows
    uint32_t last


cdef uint32_t word_of(const Target* target, uint32_t op) noexcept nogil:
    cdef uint32_t words[MAX_DWORDS]
    cdef Inst inst
    memset(&inst, 0, sizeof(inst))
    inst.op = op
    encode(target, &inst, words)
    return words[0]


cdef uint32_t nop_word(const Target* target) noexcept nogil:
    return word_of(target, Opcode.S_NOP)


cdef Padding end_padding(const Target* target) noexcept nogil:
    op = Opcode.S_CODE_END if has_opcode(target, Opcode.S_CODE_END) else Opcode.S_NOP
    return Padding(word_of(target, op), target.code_end_alignment, target.code_end_bytes // 4)


cdef uint32_t dwords_at(const Target* target, Inst** place) noexcept nogil:
    cdef uint32_t words[MAX_DWORDS]
    cdef Inst pair[2]
    return encode(target, with_partner(place, pair), words)


cdef inline uint32_t add_piece(Islands* s, uint32_t span) noexcept nogil:
    s.pieces.resize(s.arena, s.pieces.size + 1)
    s.pieces.back().span = span
    s.pieces.back().next = s.pieces.back().relay = NO_BLOCK
    return s.pieces.size - 1


cdef inline void place(Islands* s, uint32_t piece) noexcept nogil:
    s.pieces[s.last].next = piece
    s.pieces[piece].span = s.shores.size
    s.last = piece


cdef void end_span(Islands* s) noexcept nogil:
    """Jumps over the place of an island, to a new piece."""
    cdef uint32_t shore = add_piece(s, 0), resumed = add_piece(s, 0)
    if has(s.tables.target, Feature.RDNA1_HAZARDS):  # see LdsBranchVmemWAR in scalar_hazards.pyx
        add_bare(s.arena, &s.pieces[shore].block.insts, Opcode.S_WAITCNT_VSCNT, 0).src[0] = NULL_REG
    add_bare(s.arena, &s.pieces[shore].block.insts, Opcode.S_BRANCH, resumed)
    place(s, shore)
    s.shores.push(s.arena, shore)
    place(s, resumed)


cdef void cut_spans(Islands* s, Routine* routine) noexcept nogil:
    cdef uint32_t dwords = 0, bound = 0, b, i
    while s.pieces.size < routine.blocks.size:
        add_piece(s, 0)
    for b in range(routine.blocks.size):
        if b:
            place(s, b)
        for i in range(routine.blocks[b].insts.size):
            inst = routine.blocks[b].insts[i]
            if bound:  # a member of a clause
                bound -= 1
            elif dwords >= SPAN_DWORDS and inst.form != Form.DUAL_Y:
                end_span(s)
                dwords = 0
            if inst.op == Opcode.S_CLAUSE:
                bound = (simm16(inst) & 63) + 1
            dwords += dwords_at(routine.target, &routine.blocks[b].insts[i])
            s.pieces[s.last].block.insts.push(s.arena, inst)


cdef uint32_t relay_in(Islands* s, uint32_t span, uint32_t goal, uint32_t hop) noexcept nogil:
    """A new piece on a span's island, which branches to `hop` on the way to `goal`."""
    cdef uint32_t relay = add_piece(s, span), shore = s.shores[span]
    add_bare(s.arena, &s.pieces[relay].block.insts, Opcode.S_BRANCH, hop)
    s.pieces[relay].next = s.pieces[shore].next
    s.pieces[shore].next = s.pieces[goal].relay = relay
    return relay


cdef void route(Islands* s, uint32_t piece, int32_t direction) noexcept nogil:
    """Makes a far branch hop. Nearer branches must come first: farther ones extend their chain."""
    cdef uint32_t goal = branch_target(&s.tables, &s.pieces[piece].block)
    cdef int32_t start = s.pieces[piece].span
    if goal == NO_BLOCK or (<int32_t>s.pieces[goal].span - start) * direction <= 1:
        return
    cdef uint32_t hop = goal if s.pieces[goal].relay == NO_BLOCK else s.pieces[goal].relay
    while <int32_t>s.pieces[hop].span != start + direction:
        hop = relay_in(s, s.pieces[hop].span - direction, goal, hop)
    set_target_block(s.pieces[piece].block.insts.back(), hop)


cdef void add_islands(Routine* routine) noexcept nogil:
    cdef Islands* s = routine.arena.make[Islands]()
    cdef Vec[uint32_t]* order = routine.arena.make[Vec[uint32_t]]()
    cdef uint32_t piece = 0, i
    s.arena, s.tables = routine.arena, tables_for(routine.target)
    cut_spans(s, routine)
    while piece != NO_BLOCK:
        order.push(s.arena, piece)
        piece = s.pieces[piece].next
    for i in range(order.size):
        route(s, order.items[i], -1)
    for i in range(routine.blocks.size):
        s.pieces[i].relay = NO_BLOCK
    for i in range(order.size):
        route(s, order.items[order.size - 1 - i], 1)

    routine.blocks.size = piece = 0
    while piece != NO_BLOCK:
        s.pieces[piece].position = routine.blocks.size
        routine.blocks.push(s.arena, s.pieces[piece].block)
        piece = s.pieces[piece].next
    for i in range(routine.blocks.size):
        piece = branch_target(&s.tables, &routine.blocks[i])
        if piece != NO_BLOCK:
            set_target_block(routine.blocks[i].insts.back(), s.pieces[piece].position)


cdef void note_reference(
    Arena* arena, MachineCode* code, Inst* inst, uint32_t origin
) noexcept nogil:
    cdef uint32_t word = code.words.size - 1
    cdef uint32_t type = R_AMDGPU_ABS32_LO
    inst.literal = 0
    if inst.mods.addressing != ABSOLUTE:
        type = R_AMDGPU_REL32_HI if inst.mods.addressing == HIGH_DISTANCE else R_AMDGPU_REL32_LO
        inst.literal = 4 * (word - origin)
    code.words[word] = inst.literal
    symbol = unpacked_symbol(literal_symbol(inst))
    code.references.push(arena, Reference(word, type, symbol, inst.literal))


cdef void add_mark(
    Routine* routine, Vec[Mark]* marks, const Inst* inst, uint32_t offset
) noexcept nogil:
    if inst.form != Form.DUAL_Y and has_location(routine.module, inst.position):
        if marks.size == 0 or marks.back().position != inst.position:
            marks.push(routine.arena, Mark(offset, inst.position))


cdef int encode_blocks(Routine* routine, MachineCode* code) noexcept nogil:
    """Returns whether every branch reaches. If not, it leaves `code` as it was."""
    cdef Vec[uint32_t]* words = &code.words
    cdef Tables tables = tables_for(routine.target)
    cdef uint32_t* starts = routine.arena.make[uint32_t](2 * routine.blocks.size)
    cdef uint32_t* ends = starts + routine.blocks.size
    cdef uint32_t references = code.references.size, origin = 0, b, i, goal
    cdef int32_t offset
    cdef Inst pair[2]
    if code.marks != NULL:
        code.marks.size = 0
    for b in range(routine.blocks.size):
        block = &routine.blocks[b]
        if b == 1 and routine.kernel.entry.preloaded_dwords:
            while words.size % PRELOAD_HEADER_DWORDS:
                words.push(routine.arena, nop_word(routine.target))
        starts[b] = words.size
        for i in range(block.insts.size):
            inst = block.insts[i]
            format = tables.encodings[inst.op].format
            ensure(format != Format.PSEUDO, "an instruction has no encoding on this target")
            if code.marks != NULL:
                add_mark(routine, code.marks, inst, 4 * (words.size - starts[0]))
            words.reserve(routine.arena, words.size + MAX_DWORDS)
            words.size += encode(routine.target, with_partner(&block.insts[i], pair), words.end())
            if inst.op == Opcode.S_GETPC_B64:
                origin = words.size
            elif format <= Format.SOP2 and inst.mods.addressing:
                note_reference(routine.arena, code, inst, origin)
        ends[b] = words.size
    for b in range(routine.blocks.size):
        goal = branch_target(&tables, &routine.blocks[b])
        if goal != NO_BLOCK:
            offset = starts[goal] - ends[b]
            if offset != <int16_t>offset:
                words.size, code.references.size = starts[0], references
                return False
            word = &words.items[ends[b] - 1]
            word[0] = word[0] & 0xFFFF0000U | offset & 0xFFFF
    return True


cdef bint avoid_faulty_offsets(Routine* routine) noexcept nogil:
    """gfx10.1 mistakes a branch over 63 dwords. Returns whether any was lengthened."""
    cdef Tables tables = tables_for(routine.target)
    cdef uint32_t* starts = routine.arena.make[uint32_t](routine.blocks.size + 1)
    cdef uint32_t b, i, goal
    cdef bint found = False
    for b in range(routine.blocks.size):
        starts[b + 1] = starts[b]
        for i in range(routine.blocks[b].insts.size):
            starts[b + 1] += dwords_at(routine.target, &routine.blocks[b].insts[i])
    for b in range(routine.blocks.size):
        goal = branch_target(&tables, &routine.blocks[b])
        if goal != NO_BLOCK and starts[goal] - starts[b + 1] == 63:
            nop = bare_inst(routine.arena, Opcode.S_NOP, 0)
            prepend(routine.arena, &routine.blocks[b + 1], nop)
            found = True
    return found


cdef int lay_out(Routine* routine, MachineCode* code) noexcept nogil:
    while has(routine.target, Feature.RDNA1_HAZARDS) and avoid_faulty_offsets(routine):
        pass  # a branch only grows, so each is found at most once
    return encode_blocks(routine, code)


cdef void assemble(Routine* routine, MachineCode* code) noexcept nogil:
    if not lay_out(routine, code):
        add_islands(routine)
        if not lay_out(routine, code):
            unsupported(routine.kernel.position, "the kernel has too many very long branches")
