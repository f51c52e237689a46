"""The DAG merges accesses that are adjacent. LDS also has instructions for two dwords, or two pairs
of dwords, at separate offsets from one base. Each offset has a byte, and counts elements or 64 of
them.

    %1:v1 = ds_load_b32 %base imm=8                 %3:v2 = ds_load_2addr_b32 %base imm=0x2A02
    %2:v1 = ds_load_b32 %base imm=168       =>      %1:v1 = p_copy %3[0]
                                                    %2:v1 = p_copy %3[1]

This is the LDS part of LLVM's SILoadStoreOptimizer, done greedily in one walk over each block. A
window holds the latest accesses that have no partner. A load moves up to its partner and a store
moves down, so anything that the move might be seen by empties the window. Unlike LLVM, it leaves a
load alone whose result goes into a tuple or a phi, since half of a pair would have to be copied
there.

It requires SSA form with exact use counts, and keeps both.
"""
from libc.stdint cimport uint8_t, uint32_t

from gcnback._core.mir.immediates cimport memory_offset
from gcnback._core.mir.ir cimport (
    ORDERED, Bank, Instr, MBlock, OperandKind, absent, insert, names, new_instr, new_value, part,
    set_def, set_use, whole,
)
from gcnback._core.mir.liveness cimport is_phi
from gcnback._core.target.isa.opcode cimport Format, Opcode, Trait, format_of, op_info

cdef enum:
    WINDOW = 16  # It bounds the search, and how many results arrive earlier than they did.
    OFFSET_LIMIT = 256
    SECOND_OFFSET_AT = 8
    STRIDE = 64

cdef struct Pairer:
    Function* function
    Instr* window[WINDOW]  # all loads or all stores, the oldest first
    uint32_t size
    uint8_t* is_joined  # by value: a tuple or a phi takes it. NULL until a load asks.
    uint32_t pairs


cdef inline bint is_candidate(const Instr* instr) noexcept nogil:
    return instr.op in (
        Opcode.DS_LOAD_B32, Opcode.DS_LOAD_B64, Opcode.DS_STORE_B32, Opcode.DS_STORE_B64
    ) and not instr.flags and instr.uses[0].kind == OperandKind.VALUE


cdef inline bint is_load(const Instr* access) noexcept nogil:
    return access.def_count != 0


cdef inline uint32_t element_bytes(const Instr* access) noexcept nogil:
    return 4 * (access.defs[0].size if is_load(access) else access.uses[1].size)


cdef inline bint share_base(const Instr* a, const Instr* b) noexcept nogil:
    return names(&a.uses[0], b.uses[0].value) and a.uses[0].offset == b.uses[0].offset


cdef void find_joined_values(Pairer* p) noexcept nogil:
    cdef uint32_t i
    p.is_joined = p.function.arena.make[uint8_t](p.function.values.size)
    for block in p.function.blocks:
        for instr in block.instrs:
            for i in range(instr.use_count if instr.op == Opcode.P_BUILD or is_phi(instr) else 0):
                if instr.uses[i].kind == OperandKind.VALUE:
                    p.is_joined[instr.uses[i].value.id] = True


cdef bint goes_into_tuple(Pairer* p, const Instr* load) noexcept nogil:
    if p.is_joined == NULL:
        find_joined_values(p)
    return p.is_joined[load.defs[0].value.id]


cdef uint32_t offset_unit(const Instr* a, const Instr* b) noexcept nogil:
    """The bytes that the two offsets of a pair would count, or 0 if they do not fit."""
    cdef uint32_t unit = element_bytes(a), x = memory_offset(a), y = memory_offset(b)
    if max(x, y) >= OFFSET_LIMIT * unit:
        unit *= STRIDE
    return unit if (x | y) % unit == 0 and max(x, y) < OFFSET_LIMIT * unit else 0


cdef uint32_t paired_opcode(uint32_t op, bint is_strided) noexcept nogil:
    if op == Opcode.DS_LOAD_B32:
        return Opcode.DS_LOAD_2ADDR_STRIDE64_B32 if is_strided else Opcode.DS_LOAD_2ADDR_B32
    if op == Opcode.DS_LOAD_B64:
        return Opcode.DS_LOAD_2ADDR_STRIDE64_B64 if is_strided else Opcode.DS_LOAD_2ADDR_B64
    if op == Opcode.DS_STORE_B32:
        return Opcode.DS_STORE_2ADDR_STRIDE64_B32 if is_strided else Opcode.DS_STORE_2ADDR_B32
    return Opcode.DS_STORE_2ADDR_STRIDE64_B64 if is_strided else Opcode.DS_STORE_2ADDR_B64


cdef Instr* new_pair(Pairer* p, Instr* first, Instr* second, Instr* place) noexcept nogil:
    cdef uint32_t unit = offset_unit(first, second)
    cdef uint32_t op = paired_opcode(first.op, unit != element_bytes(first))
    pair = new_instr(p.function, op, op_info(op).def_count, op_info(op).use_count)
    pair.position, pair.sequence = place.position, place.sequence
    pair.alias_class = first.alias_class if first.alias_class == second.alias_class else 0
    pair.mods.imm = <uint32_t>memory_offset(first) // unit
    pair.mods.imm |= <uint32_t>memory_offset(second) // unit << SECOND_OFFSET_AT
    set_use(pair, 0, first.uses[0])
    insert(place.block, place, pair)
    return pair


cdef void copy_from_pair(Instr* load, const Instr* pair, uint32_t index) noexcept nogil:
    cdef uint32_t size = load.defs[0].size
    load.op, load.mods.imm, load.alias_class = Opcode.P_COPY, 0, 0
    set_use(load, 0, part(whole(pair.defs[0].value), index * size, size))


cdef void move_into_pair(Instr* store, Instr* pair, uint32_t index) noexcept nogil:
    set_use(pair, 1 + index, store.uses[1])
    set_use(store, 0, absent())
    set_use(store, 1, absent())
    store.block.instrs.remove(store)


cdef void join(Pairer* p, Instr* first, Instr* second) noexcept nogil:
    p.pairs += 1
    if is_load(first):
        pair = new_pair(p, first, second, first)
        set_def(pair, 0, new_value(p.function, Bank.VGPR, 2 * first.defs[0].size))
        copy_from_pair(first, pair, 0)
        copy_from_pair(second, pair, 1)
    else:
        pair = new_pair(p, first, second, second)
        move_into_pair(first, pair, 0)
        move_into_pair(second, pair, 1)


cdef void drop(Pairer* p, uint32_t index) noexcept nogil:
    cdef uint32_t i
    p.size -= 1
    for i in range(index, p.size):
        p.window[i] = p.window[i + 1]


cdef bint may_overlap(const Instr* a, const Instr* b) noexcept nogil:
    cdef int distance = memory_offset(b) - memory_offset(a)
    return not share_base(a, b) or -<int>element_bytes(b) < distance < <int>element_bytes(a)


cdef void drop_conflicts(Pairer* p, const Instr* access) noexcept nogil:
    """What stays in the window can change places with the access."""
    cdef uint32_t i
    if p.size and is_load(p.window[0]) != is_load(access):
        p.size = 0
    for i in reversed(range(0 if is_load(access) else p.size)):
        if may_overlap(p.window[i], access):
            drop(p, i)


cdef void add_candidate(Pairer* p, Instr* access) noexcept nogil:
    cdef uint32_t i
    drop_conflicts(p, access)
    if is_load(access) and goes_into_tuple(p, access):
        return
    for i in reversed(range(p.size)):
        partner = p.window[i]
        if partner.op == access.op and share_base(partner, access) and offset_unit(partner, access):
            drop(p, i)
            join(p, partner, access)
            return
    if p.size == WINDOW:
        drop(p, 0)
    p.window[p.size] = access
    p.size += 1


cdef bint ends_window(const Pairer* p, const Instr* instr) noexcept nogil:
    cdef uint32_t traits = op_info(instr.op).traits, conflicts = Trait.WRITES_MEMORY
    if traits & (Trait.HAS_EFFECT | Trait.LOADS_TO_LDS) or instr.flags & ORDERED:
        return True
    if not is_load(p.window[0]):
        conflicts |= Trait.READS_MEMORY
    return traits & conflicts and format_of(p.function.target, instr.op) in (
        Format.DS, Format.FLAT_MEMORY, Format.PSEUDO
    )


cdef void pair_in_block(Pairer* p, MBlock* block) noexcept nogil:
    p.size = 0
    instr = block.instrs.first
    while instr != NULL:
        following = instr.next
        if is_candidate(instr):
            add_candidate(p, instr)
        elif p.size and ends_window(p, instr):
            p.size = 0
        instr = following


cdef int pair_lds_accesses(Function* function) noexcept nogil:
    cdef Pairer* p = function.arena.make[Pairer]()
    p.function = function
    for block in function.blocks:
        pair_in_block(p, block)
    return p.pairs
