"""A parallel copy reads all its sources before it writes anything, but instructions run in turn.

This is the usual sequentialization, as in Boissinot et al., "Revisiting Out-of-SSA Translation"
(2009). The copy is cut into moves of one dword. A move is ready once no other needs the register
that it writes, and making it may free the next, so chains go first. What remains are cycles.
Constants come last, since they read nothing. Two neighbouring moves become one of 64 bits where the
processor has that.

    v0, v1, v2 = v1, v0, v0     ->  v_mov_b32 v2, v0
                                    v_swap_b32 v0, v1
"""
from libc.stdint cimport uint16_t, uint64_t

from gcnback._core.code.expand.state cimport (
    add_inst, add_with_constant, agpr_relay, has_separate_agprs, scratch_sgpr,
)
from gcnback._core.mir.ir cimport Operand, OperandKind
from gcnback._core.target.isa.inst cimport AGPR0, LITERAL, NO_REG, VGPR0, is_vgpr
from gcnback._core.target.isa.opcode cimport Opcode, constant_code, has_opcode

cdef enum:
    MOST_MOVES = 256
    OPERAND_CODES = 768  # up to the last AGPR
    CODE_WORDS = OPERAND_CODES >> 6
    LARGEST_LITERAL = 0x7FFFFFFF  # of a 64-bit integer: it means the same however it is extended

# One dword. All the moves of a copy write one register file.
cdef struct Move:
    uint16_t to
    uint16_t source  # LITERAL for any constant
    uint32_t bits
    bint is_done

cdef struct Shuffle:
    Lowering* lowering
    Move moves[MOST_MOVES]
    uint32_t count
    # These two are set only for the registers that the moves name.
    uint16_t readers[OPERAND_CODES]  # moves that still have to read it
    Move* writer[OPERAND_CODES]


cdef void lower_copy(Lowering* lowering, const Instr* copy) noexcept nogil:
    cdef Shuffle shuffle
    cdef uint32_t i
    shuffle.lowering = lowering
    shuffle.count = 0
    list_moves(&shuffle, copy)
    for i in range(shuffle.count):
        if shuffle.moves[i].source != LITERAL:
            make_chain(&shuffle, &shuffle.moves[i])
    for i in range(shuffle.count):
        if shuffle.moves[i].source != LITERAL and not shuffle.moves[i].is_done:
            make_cycle(&shuffle, &shuffle.moves[i])
    for i in range(shuffle.count):
        if not shuffle.moves[i].is_done:
            make_constant(&shuffle, &shuffle.moves[i])


cdef void list_moves(Shuffle* shuffle, const Instr* copy) noexcept nogil:
    """Values that share a register may both name it as a destination; one move serves."""
    cdef uint64_t written[CODE_WORDS]  # a bit for each register
    cdef uint32_t to = copy.defs[0].reg, i, dword
    cdef const Operand* use
    for i in range(12):
        written[i] = 0
    for i in range(copy.use_count):
        use = &copy.uses[i]
        if copy.def_count > 1:
            to = copy.defs[i].reg
        for dword in range(0 if use.kind == OperandKind.UNDEFINED else use.size):
            if not written[(to + dword) >> 6] >> ((to + dword) & 63) & 1:
                written[(to + dword) >> 6] |= 1ULL << ((to + dword) & 63)
                add_move(shuffle, to + dword, use, dword)
        to += use.size
    for i in range(shuffle.count):
        move = &shuffle.moves[i]
        shuffle.writer[move.to] = move
        shuffle.readers[move.source] += 1


cdef inline void add_move(
    Shuffle* shuffle, uint32_t to, const Operand* use, uint32_t dword
) noexcept nogil:
    cdef uint32_t source = LITERAL if use.kind == OperandKind.IMMEDIATE else use.reg + dword
    if source == to:
        return
    shuffle.moves[shuffle.count] = Move(
        to, source, use.imm >> 32 * dword if dword < 2 else 0, False
    )
    shuffle.count += 1
    shuffle.readers[to] = shuffle.readers[source] = 0
    shuffle.writer[source] = NULL


cdef inline bint is_ready(Shuffle* shuffle, const Move* move) noexcept nogil:
    return move != NULL and not move.is_done and shuffle.readers[move.to] == 0


cdef Move* upper_half(Shuffle* shuffle, Move* move) noexcept nogil:
    """The move that can go with this one into a 64-bit move, or NULL."""
    if move.to & 1 or move + 1 == shuffle.moves + shuffle.count:
        return NULL
    if move[1].to != move.to + 1 or not is_ready(shuffle, move + 1):
        return NULL
    if max(move.to, move.source) >= AGPR0:
        return NULL
    if is_vgpr(move.to) and not has_opcode(shuffle.lowering.function.target, Opcode.V_MOV_B64):
        return NULL
    return move + 1


cdef inline uint32_t move_opcode(uint32_t to, uint32_t source, bint is_pair) noexcept nogil:
    if to >= AGPR0:
        return Opcode.V_ACCVGPR_MOV_B32 if source >= AGPR0 else Opcode.V_ACCVGPR_WRITE_B32
    if source >= AGPR0:
        return Opcode.V_ACCVGPR_READ_B32
    if is_vgpr(to):
        return Opcode.V_MOV_B64 if is_pair else Opcode.V_MOV_B32
    return Opcode.S_MOV_B64 if is_pair else Opcode.S_MOV_B32


cdef inline void move_dword(Lowering* lowering, uint32_t to, uint32_t source) noexcept nogil:
    if to >= AGPR0 and not is_vgpr(source) and has_separate_agprs(lowering):
        add_inst(lowering, move_opcode(VGPR0, source, False), agpr_relay(lowering), source, NO_REG)
        source = agpr_relay(lowering)
    add_inst(lowering, move_opcode(to, source, False), to, source, NO_REG)


cdef void make_chain(Shuffle* shuffle, Move* move) noexcept nogil:
    """Makes the move if it is ready, and then each earlier one that was waiting for it."""
    cdef Move* upper
    while is_ready(shuffle, move) and move.source != LITERAL:
        upper = upper_half(shuffle, move)
        if upper != NULL and (move.source & 1 or upper.source != move.source + 1):
            upper = NULL
        finish(shuffle, move)
        if upper == NULL:
            move_dword(shuffle.lowering, move.to, move.source)
        else:
            op = move_opcode(move.to, move.source, True)
            add_inst(shuffle.lowering, op, move.to, move.source, NO_REG)
            finish(shuffle, upper)
        waiting = shuffle.writer[move.source]
        if upper != NULL and shuffle.writer[upper.source] != NULL:
            make_chain(shuffle, waiting)
            waiting = shuffle.writer[upper.source]
        move = waiting


cdef inline void finish(Shuffle* shuffle, Move* move) noexcept nogil:
    move.is_done = True
    shuffle.readers[move.source] -= 1


cdef void swap_vgprs(Lowering* lowering, uint32_t a, uint32_t b) noexcept nogil:
    if has_opcode(lowering.function.target, Opcode.V_SWAP_B32):
        add_inst(lowering, Opcode.V_SWAP_B32, a, b, a).dst[1] = b
        return
    add_inst(lowering, Opcode.V_XOR_B32, a, a, b)
    add_inst(lowering, Opcode.V_XOR_B32, b, a, b)
    add_inst(lowering, Opcode.V_XOR_B32, a, a, b)


cdef void make_cycle(Shuffle* shuffle, Move* first) noexcept nogil:
    """VGPRs swap. AGPRs cannot, and swapping SGPRs would change SCC: those go by way of a spare."""
    lowering = shuffle.lowering
    cdef bint is_vector = is_vgpr(first.to)
    cdef uint32_t relay = VGPR0 + lowering.function.kernel.usage.vgprs - 1
    if first.to < VGPR0:
        relay = scratch_sgpr(lowering)
    if not is_vector:
        move_dword(lowering, relay, first.to)
    move = first
    while move.source != first.to:
        if is_vector:
            swap_vgprs(lowering, move.to, move.source)
        else:
            move_dword(lowering, move.to, move.source)
        move.is_done = True
        move = shuffle.writer[move.source]
    if not is_vector:
        move_dword(lowering, move.to, relay)
    move.is_done = True


cdef void make_constant(Shuffle* shuffle, Move* move) noexcept nogil:
    lowering = shuffle.lowering
    cdef uint32_t op = move_opcode(move.to, LITERAL, True), code
    cdef uint64_t bits
    upper = upper_half(shuffle, move)
    if upper != NULL:
        bits = <uint64_t>upper.bits << 32 | move.bits
        code = constant_code(lowering.function.target, &lowering.infos[op].uses[0], bits)
        upper.is_done = code != LITERAL or bits <= LARGEST_LITERAL
    if upper == NULL or not upper.is_done:
        op = move_opcode(move.to, LITERAL, False)
        code = constant_code(lowering.function.target, &lowering.infos[op].uses[0], move.bits)
    if code == LITERAL and move.to >= AGPR0 and has_separate_agprs(lowering):
        code = agpr_relay(lowering)
        add_with_constant(lowering, Opcode.V_MOV_B32, code, NO_REG, move.bits)
    elif code == LITERAL and move.to >= AGPR0:  # the encoding has no room for one
        code = scratch_sgpr(lowering)
        add_with_constant(lowering, Opcode.S_MOV_B32, code, NO_REG, move.bits)
    add_inst(lowering, op, move.to, code, NO_REG).literal = move.bits if code == LITERAL else 0
