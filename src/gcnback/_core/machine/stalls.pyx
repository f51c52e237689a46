"""Each stretch between two effects is issued in order, against a clock. When the next step would
stall, a later one that can start sooner goes first, if its result has a register to wait in.
"""
from libc.stdint cimport uint64_t

from gcnback._core.isa.inst cimport NO_REG
from gcnback._core.isa.opcode cimport (
    Encoding, Format, Opcode, OpInfo, Trait, encoding_of, is_valu, op_info,
)
from gcnback._core.isa.target cimport Feature, has
from gcnback._core.machine.memories cimport memory_of
from gcnback._core.mir.ir cimport (
    ORDERED, READS_CONSTANT, WHOLE_WAVE, Bank, Instr, MBlock, Operand, OperandKind, in_bank, insert,
)
from gcnback._core.mir.liveness cimport footprint, is_at_entry
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport trailing_zeros

# Rough latencies, in cycles.
cdef enum:
    PIPELINE = 4  # of RDNA's vector unit
    MASK_DELAY = 2  # where wait states must follow a vector instruction's write of an SGPR
    MATRIX_CYCLES = 16
    SCALAR_LOAD = 40
    LDS_LOAD = 64
    VECTOR_LOAD = 320

cdef enum:
    SECTION = 8  # steps that share a count of free registers
    REACH = 3  # further words of `available` that are searched
    MOST_CANDIDATES = 24

cdef struct Edge:
    uint32_t user
    uint32_t next  # one more than its index, or 0

cdef struct Step:
    Instr* instr  # NULL once it is issued
    uint32_t pending  # steps that it needs
    uint32_t ready  # when those that are issued have delivered
    uint32_t edges  # as Edge.next
    bint may_move

cdef struct Room:
    int32_t dwords[2]  # by Bank

cdef struct Reads:
    uint32_t left  # in the stretch
    bint ends_life

cdef struct Filler:
    Function* function
    const OpInfo* infos
    const Encoding* encodings
    Vec[Step] steps  # Instr.index is an index here
    Vec[Edge] edges
    Vec[Room] rooms  # for each section
    Vec[uint64_t] available  # a bit for each step that may move and needs no other
    Reads* reads  # by value
    Room room  # at the last step
    uint32_t writers[3]  # for each Memory, one more than the latest step to write it
    uint32_t clock
    uint32_t vector_issue
    uint32_t vector_delay
    uint32_t moved


cdef uint32_t fill_stalls(Function* function, const int32_t* budget) noexcept nogil:
    cdef Filler* f = function.arena.make[Filler]()
    cdef bint is_rdna = has(function.target, Feature.WORKGROUP_PROCESSORS)
    f.function, f.reads = function, function.arena.make[Reads](function.values.size)
    f.infos, f.encodings = op_info(Opcode.NO_OPCODE), encoding_of(function.target, Opcode.NO_OPCODE)
    f.vector_issue = function.target.wave_size // (32 if is_rdna else 16)
    f.vector_delay = PIPELINE if is_rdna else 0
    for block in function.blocks:
        if block.instrs.size > 3:
            fill_block(f, block, budget)
    return f.moved


cdef void fill_block(Filler* f, MBlock* block, const int32_t* budget) noexcept nogil:
    f.room = Room([budget[0], budget[1]])
    for value in block.live_in:
        if value.bank <= Bank.VGPR:
            f.room.dwords[value.bank] -= footprint(f.function.target, value)
    for instr in block.instrs:
        count_registers(f, instr)
        if f.infos[instr.op].traits & Trait.HAS_EFFECT or instr.flags & ORDERED:
            issue_stretch(f)
        elif not is_at_entry(instr):
            add_step(f, instr)


cdef inline bint is_counted(const Operand* operand) noexcept nogil:
    return operand.kind == OperandKind.VALUE and operand.value.bank <= Bank.VGPR


cdef inline void count_registers(Filler* f, const Instr* instr) noexcept nogil:
    cdef uint32_t i
    for i in range(instr.def_count + (0 if is_at_entry(instr) else instr.use_count)):
        operand = &instr.defs[i]  # the uses follow the definitions
        if is_counted(operand):
            size = <int32_t>footprint(f.function.target, operand.value)
            f.room.dwords[operand.value.bank] -= size * ((i < instr.def_count) - operand.is_last)


# The dependences

cdef inline void add_edge(Filler* f, uint32_t source, uint32_t user) noexcept nogil:
    f.edges.push(f.function.arena, Edge(user, f.steps[source].edges))
    f.steps[source].edges = f.edges.size
    f.steps[user].pending += 1


cdef void add_step(Filler* f, Instr* instr) noexcept nogil:
    cdef uint32_t index = f.steps.size, i
    instr.index = index
    f.steps.push(f.function.arena, Step(instr, 0, 0, 0, may_move(f, instr)))
    for i in range(instr.use_count):
        use = &instr.uses[i]
        if use.kind == OperandKind.VALUE:
            f.reads[use.value.id].left += 1
            f.reads[use.value.id].ends_life = use.is_last
            source = use.value.definition
            if source.index < index and f.steps[source.index].instr == source:
                add_edge(f, source.index, index)
    if f.infos[instr.op].traits & (Trait.READS_MEMORY | Trait.WRITES_MEMORY):
        order_access(f, instr)
    if index % SECTION == 0:
        f.rooms.push(f.function.arena, f.room)
    room = &f.rooms[index // SECTION]
    for i in range(2):
        room.dwords[i] = min(room.dwords[i], f.room.dwords[i])
    if index % 64 == 0:
        f.available.push(f.function.arena, 0)
    offer(f, index)


cdef void order_access(Filler* f, const Instr* instr) noexcept nogil:
    """Only loads move, and only upwards."""
    cdef uint32_t traits = f.infos[instr.op].traits, i
    cdef uint32_t memory = memory_of(f.encodings[instr.op].format, traits)
    for i in range(3):
        if memory >> i & 1 and traits & Trait.WRITES_MEMORY:
            f.writers[i] = instr.index + 1
        elif memory >> i & 1 and f.writers[i] and not instr.flags & READS_CONSTANT:
            add_edge(f, f.writers[i] - 1, instr.index)


cdef bint may_move(Filler* f, const Instr* instr) noexcept nogil:
    """Nothing that needs SCC or VCC, or other lanes except through LDS, and no constant."""
    cdef uint32_t traits = f.infos[instr.op].traits, i
    cdef bint reads_value = False
    cdef uint32_t format = f.encodings[instr.op].format
    if instr.flags & WHOLE_WAVE or traits & (Trait.WRITES_MEMORY | Trait.MATRIX):
        return False
    if traits & Trait.CROSS_LANE and format != Format.DS:
        return False
    if not (is_valu(format) or format == Format.DS or traits & Trait.READS_MEMORY):
        if instr.op != Opcode.P_COPY and instr.op != Opcode.P_BUILD:
            return False
    for i in range(instr.def_count + instr.use_count):
        operand = &instr.defs[i]  # the uses follow the definitions
        if operand.kind == OperandKind.VALUE:
            if operand.reg != NO_REG or operand.value.bank > Bank.VGPR:
                return False
            reads_value |= i >= instr.def_count
    return reads_value


cdef inline void offer(Filler* f, uint32_t index) noexcept nogil:
    if f.steps[index].pending == 0 and f.steps[index].may_move:
        f.available[index >> 6] |= 1ULL << (index & 63)


# Issuing

cdef void issue_stretch(Filler* f) noexcept nogil:
    cdef uint32_t head, filler
    f.clock = 0
    for head in range(f.steps.size):
        instr = f.steps[head].instr
        if instr == NULL:
            continue
        while f.steps[head].ready > f.clock and not instr.flags & WHOLE_WAVE:
            filler = choose_filler(f, head)
            if filler == head:
                break
            instr.block.instrs.remove(f.steps[filler].instr)
            insert(instr.block, instr, f.steps[filler].instr)
            issue(f, filler)
            f.moved += 1
        issue(f, head)
    f.steps.size = f.edges.size = f.rooms.size = f.available.size = 0
    f.writers[0] = f.writers[1] = f.writers[2] = 0


cdef uint32_t choose_filler(Filler* f, uint32_t head) noexcept nogil:
    """The first that can start at once, or else the soonest. It takes its registers."""
    cdef uint32_t best = head, tried = 0, word, index
    cdef uint64_t bits
    cdef Room taken = Room([0, 0]), growth
    for word in range(head >> 6, min((head >> 6) + REACH + 1, f.available.size)):
        bits = f.available[word]
        while bits and tried < MOST_CANDIDATES and f.steps[best].ready > f.clock:
            index = 64 * word + trailing_zeros(bits)
            bits &= bits - 1
            tried += 1
            if f.steps[index].ready < f.steps[best].ready:
                growth = growth_by(f, f.steps[index].instr)
                if has_room(f, &growth, head, index):
                    best, taken = index, growth
    for index in range(head // SECTION, best // SECTION + 1):
        f.rooms[index].dwords[0] -= taken.dwords[0]
        f.rooms[index].dwords[1] -= taken.dwords[1]
    return best


cdef Room growth_by(Filler* f, const Instr* instr) noexcept nogil:
    cdef Room growth = Room([0, 0])
    cdef uint32_t i
    for i in range(instr.def_count + instr.use_count):
        operand = &instr.defs[i]  # the uses follow the definitions
        if is_counted(operand):
            size = <int32_t>footprint(f.function.target, operand.value)
            if i < instr.def_count:
                growth.dwords[operand.value.bank] += size
            elif f.reads[operand.value.id].left == 1 and f.reads[operand.value.id].ends_life:
                growth.dwords[operand.value.bank] -= size
    return growth


cdef bint has_room(Filler* f, const Room* growth, uint32_t head, uint32_t index) noexcept nogil:
    cdef uint32_t bank, section
    for bank in range(2):
        if growth.dwords[bank] <= 0:
            continue
        for section in range(head // SECTION, index // SECTION + 1):
            if f.rooms[section].dwords[bank] < growth.dwords[bank]:
                return False
    return True


cdef void issue(Filler* f, uint32_t index) noexcept nogil:
    step = &f.steps[index]
    instr = step.instr
    cdef uint32_t format = f.encodings[instr.op].format, delivery = step.ready, i
    if format != Format.PSEUDO:  # a copy is expected to vanish
        f.clock = max(f.clock, step.ready) + issue_cycles(f, instr, format)
        delivery = f.clock + delay(f, instr, format)
    for i in range(instr.use_count):
        if instr.uses[i].kind == OperandKind.VALUE:
            f.reads[instr.uses[i].value.id].left -= 1
    step.instr = NULL
    f.available[index >> 6] &= ~(1ULL << (index & 63))
    i = step.edges
    while i:
        edge = &f.edges[i - 1]
        user = &f.steps[edge.user]
        user.ready, user.pending = max(user.ready, delivery), user.pending - 1
        offer(f, edge.user)
        i = edge.next


cdef inline uint32_t issue_cycles(Filler* f, const Instr* instr, uint32_t format) noexcept nogil:
    cdef uint32_t traits = f.infos[instr.op].traits
    if traits & Trait.MATRIX:
        return MATRIX_CYCLES
    if not is_valu(format):
        return 1
    return f.vector_issue * (4 if traits & Trait.TRANSCENDENTAL else 1)


cdef inline uint32_t delay(Filler* f, const Instr* instr, uint32_t format) noexcept nogil:
    if format == Format.DS:
        return LDS_LOAD if instr.def_count else 0
    if f.infos[instr.op].traits & Trait.READS_MEMORY:
        return SCALAR_LOAD if format == Format.SMEM else VECTOR_LOAD
    if not is_valu(format):
        return 0
    if f.vector_delay == 0 and instr.def_count and in_bank(instr.defs, Bank.SGPR):
        return MASK_DELAY
    return f.vector_delay
