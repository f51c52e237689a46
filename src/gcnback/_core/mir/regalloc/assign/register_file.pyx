"""Live-range splitting: rearranges a register file that is too fragmented for a result, or in which
values stand where a call or inline assembly needs its operands.

It is a packing problem. First the widest values are placed, each where it is if possible, and else
where it displaces the fewest and can stay longest. If that fails, a growing window of the file is
compacted, most aligned first. Demand counts padding, so compacting the whole file always succeeds.
"""
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from gcnback._core.mir.convention cimport RegisterSet, is_member, is_precoloured
from gcnback._core.mir.ir cimport OperandKind, in_bank, names, new_value
from gcnback._core.mir.liveness cimport WIDEST_VALUE, alignment
from gcnback._core.mir.regalloc.edit cimport add_before
from gcnback._core.mir.regalloc.fixed_registers cimport (
    blocked_registers, is_precoloured_in, reserved_registers,
)
from gcnback._core.mir.regalloc.limits cimport out_of_registers
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.isa.inst cimport NO_REG, VCC
from gcnback._core.target.isa.opcode cimport Opcode

# A value needs its registers before the instruction, after it, or both.
cdef enum:
    BEFORE = 1
    AFTER = 2
    THROUGHOUT = 3

cdef enum:
    NOWHERE = 0xFFFF

cdef struct Placement:
    Value* value
    uint16_t old
    uint16_t new
    uint8_t when
    uint8_t step  # its alignment

cdef struct Repacking:
    Placement placements[2 * FILE_SIZE + 1]  # the result is the last
    uint32_t count
    uint32_t ceiling
    uint8_t blocked[FILE_SIZE]
    uint8_t claimed[FILE_SIZE]  # when each register is, by the values settled so far
    uint8_t invaded[FILE_SIZE]  # the same by those of them that have moved, or are new
    uint8_t wanted[FILE_SIZE]  # the same by all values, where they were
    const Newcomer* newcomer  # NULL at a call or inline assembly


cdef void share(
    RegisterFiles* files, RegisterFile* file, uint32_t first, uint32_t size
) noexcept nogil:
    cdef uint32_t reg
    cdef uint64_t taken
    if file.sharers == NULL:
        file.sharers = files.function.arena.make[uint16_t](FILE_SIZE)
    for reg in range(first, first + size):
        taken = file.taken[reg >> 6] & bits_from(reg, 1)
        file.sharers[reg] += taken != 0
        file.shared[reg >> 6] |= taken
        file.taken[reg >> 6] |= bits_from(reg, 1)


cdef void unshare(RegisterFile* file, uint32_t first, uint32_t size) noexcept nogil:
    cdef uint32_t reg
    for reg in range(first, first + size):
        if file.sharers[reg] == 0:
            file.taken[reg >> 6] &= ~bits_from(reg, 1)
        else:
            file.sharers[reg] -= 1
            file.shared[reg >> 6] &= ~bits_from(reg, file.sharers[reg] == 0)


cdef int make_room(
    RegisterFiles* files, const Newcomer* newcomer, bint may_compact, Vec[RegisterMove]* moves
) noexcept nogil:
    cdef Repacking repacking
    result = admit(files, &repacking, newcomer)
    if not displace(&repacking, True):
        if not may_compact:
            return -1
        if not compact_locally(&repacking):
            out_of_registers(files.function, "demand is above the register limit")
    apply_placements(files, &repacking, repacking.count - 1, moves)
    return result.new


cdef bint make_room_at(
    RegisterFiles* files, const Newcomer* newcomer, uint32_t first, uint32_t most_dwords,
    Vec[RegisterMove]* moves,
) noexcept nogil:
    cdef Repacking repacking
    cdef uint32_t dwords = 0, i
    result = admit(files, &repacking, newcomer)
    unsettle(&repacking)
    if not is_unclaimed(&repacking, result, first):
        return False
    settle(&repacking, result, first)
    if not settle_the_rest(&repacking, True):
        return False
    for i in range(repacking.count - 1):
        placement = &repacking.placements[i]
        dwords += placement.value.size if placement.new != placement.old else 0
    if dwords <= most_dwords:
        apply_placements(files, &repacking, repacking.count - 1, moves)
    return dwords <= most_dwords


cdef Placement* admit(
    RegisterFiles* files, Repacking* repacking, const Newcomer* newcomer
) noexcept nogil:
    """Sets the problem up, and returns the newcomer's placement."""
    cdef uint32_t i
    instr, value = newcomer.instr, newcomer.value
    begin_repacking(files, repacking, value.bank, reserved_registers(files.function, value.bank))
    repacking.newcomer = newcomer
    for i in range(instr.use_count if newcomer.reuses_dying else 0):
        use = &instr.uses[i]
        if use.kind == OperandKind.VALUE and use.is_last and use.value.bank == value.bank:
            add_placement(files, repacking, use.value, files.locations[use.value.id].reg, BEFORE)
    add_placement(files, repacking, value, NOWHERE, AFTER if newcomer.reuses_dying else THROUGHOUT)
    return &repacking.placements[repacking.count - 1]


cdef void assign_precoloured(
    RegisterFiles* files, Instr* instr, Vec[RegisterMove]* moves
) noexcept nogil:
    cdef Vec[Value*] dying_later
    cdef uint32_t i
    memset(&dying_later, 0, sizeof(dying_later))
    check_precolours(files.function, instr)
    for i in range(instr.use_count):
        use = &instr.uses[i]
        if use.kind == OperandKind.VALUE and use.is_last:
            if is_read_freely(instr, use.value):
                dying_later.push(files.function.arena, use.value)
            else:
                release(files, use.value)
    # VGPRs first: their copy may read SGPRs.
    for i in range(2):
        bank = Bank.SGPR if i else Bank.VGPR
        deliver_precoloured_uses(files, instr, bank, moves)
        clear_precoloured(files, instr, bank, moves)
        add_moves(files.function, instr, moves)
    for i in range(instr.use_count):
        use = &instr.uses[i]
        if use.kind == OperandKind.VALUE and use.reg == NO_REG:
            use.reg = operand_code(use.value.bank, files.locations[use.value.id].reg + use.offset)
    for value in dying_later:
        release(files, value)
    define_precoloured(files, instr)


cdef void check_precolours(Function* function, Instr* instr) noexcept nogil:
    cdef RegisterSet reserved = reserved_registers(function, Bank.SGPR)
    cdef uint32_t i, reg
    cdef Operand* operand
    for i in range(instr.def_count + instr.use_count):
        operand = &instr.defs[i]  # the uses follow the definitions
        if is_precoloured_in(operand, Bank.SGPR) and not (i < instr.def_count and operand.is_last):
            for reg in range(operand.reg, operand.reg + operand.size):
                if is_member(&reserved, reg):
                    unsupported(instr.position, function.arena.format(
                        "inline assembly names s%u, which code with a stack reserves", reg
                    ))


cdef bint is_read_freely(const Instr* instr, const Value* value) noexcept nogil:
    cdef uint32_t i
    for i in range(instr.use_count):
        if names(&instr.uses[i], value) and not is_precoloured(&instr.uses[i]):
            return True
    return False


cdef void note_named(RegisterFiles* files, const Operand* operand) noexcept nogil:
    file = &files.banks[<int>(Bank.VGPR if operand.reg >= VGPR0 else Bank.SGPR)]
    if not VCC <= operand.reg < VGPR0:
        file.used = max(file.used, <uint32_t>operand.reg % VGPR0 + operand.size)


cdef void deliver_precoloured_uses(
    RegisterFiles* files, Instr* instr, Bank bank, Vec[RegisterMove]* moves
) noexcept nogil:
    """Each becomes a new value, which lives only from the copy to the instruction."""
    cdef Operand source
    cdef uint32_t i
    for i in range(instr.use_count):
        use = &instr.uses[i]
        if not is_precoloured_in(use, bank):
            continue
        note_named(files, use)
        if use.kind == OperandKind.UNDEFINED:
            continue
        source = use[0]
        source.reg = NO_REG
        if source.kind == OperandKind.VALUE:
            source.reg = operand_code(
                use.value.bank, files.locations[use.value.id].reg + use.offset
            )
        move = RegisterMove(new_value(files.function, bank, use.size), source, use.reg % VGPR0)
        moves.push(files.function.arena, move)
        use[0] = placed(move.value, move.reg)


cdef void define_precoloured(RegisterFiles* files, Instr* instr) noexcept nogil:
    cdef uint32_t i
    for i in range(instr.def_count):
        result = &instr.defs[i]
        if in_bank(result, Bank.SCC_BIT):
            result.reg = SCC
        elif result.kind == OperandKind.VALUE:
            note_named(files, result)
            if not result.is_last:
                occupy(files, result.value, result.reg % VGPR0)


cdef void clear_precoloured(
    RegisterFiles* files, Instr* instr, Bank bank, Vec[RegisterMove]* moves
) noexcept nogil:
    cdef Repacking repacking
    cdef uint32_t i
    begin_repacking(files, &repacking, bank, blocked_registers(files.function, instr, bank))
    cdef uint32_t live = repacking.count
    for i in range(instr.def_count):
        if in_bank(&instr.defs[i], bank) and not is_precoloured(&instr.defs[i]):
            add_placement(files, &repacking, instr.defs[i].value, NOWHERE, THROUGHOUT)
    if not (displace(&repacking, True) or displace(&repacking, False)):
        out_of_registers(files.function, "too many values outlive a call or inline assembly")
    apply_placements(files, &repacking, live, moves)
    for i in range(instr.def_count):
        if in_bank(&instr.defs[i], bank) and not is_precoloured(&instr.defs[i]):
            instr.defs[i].reg = operand_code(bank, repacking.placements[live].new)
            live += 1


cdef void begin_repacking(
    RegisterFiles* files, Repacking* repacking, uint32_t bank, RegisterSet blocked
) noexcept nogil:
    """Starts with a placement for each live value."""
    cdef uint32_t reg
    repacking.count = 0
    repacking.newcomer = NULL
    repacking.ceiling = files.banks[bank].ceiling
    for reg in range(FILE_SIZE):
        repacking.blocked[reg] = THROUGHOUT if is_member(&blocked, reg) else 0
    memcpy(repacking.wanted, repacking.blocked, FILE_SIZE)
    for value in files.live:
        if value.bank == bank:
            add_placement(files, repacking, value, files.locations[value.id].reg, THROUGHOUT)


cdef void add_placement(
    RegisterFiles* files, Repacking* repacking, Value* value, uint32_t old, uint8_t when
) noexcept nogil:
    cdef uint32_t reg
    if value.bank == Bank.SGPR and VCC <= old and old + value.size <= VCC + 2:
        if not repacking.blocked[old] and not repacking.blocked[old + value.size - 1]:
            return  # it stays in VCC, which is outside the file
    if repacking.count > 2 * FILE_SIZE:
        out_of_registers(files.function, "demand is above the register limit")
    repacking.placements[repacking.count] = Placement(
        value, old, NOWHERE, when, alignment(files.function.target, value.bank, value.size)
    )
    repacking.count += 1
    if old != NOWHERE:
        for reg in range(old, old + value.size):
            repacking.wanted[reg] |= when


cdef void apply_placements(
    RegisterFiles* files, Repacking* repacking, uint32_t count, Vec[RegisterMove]* moves
) noexcept nogil:
    cdef uint32_t i
    for i in range(count):
        if repacking.placements[i].new != repacking.placements[i].old:
            apply_placement(files, &repacking.placements[i], moves)


cdef void apply_placement(
    RegisterFiles* files, Placement* placement, Vec[RegisterMove]* moves
) noexcept nogil:
    value = placement.value
    moves.push(
        files.function.arena, RegisterMove(value, placed(value, placement.old), placement.new)
    )
    if placement.when == THROUGHOUT:
        release(files, value)
    occupy(files, value, placement.new)
    if placement.when != THROUGHOUT:
        release(files, value)


cdef void unsettle(Repacking* repacking) noexcept nogil:
    cdef uint32_t i
    memcpy(repacking.claimed, repacking.blocked, FILE_SIZE)
    memcpy(repacking.invaded, repacking.blocked, FILE_SIZE)
    for i in range(repacking.count):
        repacking.placements[i].new = NOWHERE


cdef bint displace(Repacking* repacking, bint moves_few) noexcept nogil:
    unsettle(repacking)
    return settle_the_rest(repacking, moves_few)


cdef bint settle_the_rest(Repacking* repacking, bint moves_few) noexcept nogil:
    """Places the widest first. Dying values come last in their width: they fit in more places."""
    cdef uint64_t lasting = 0, dying = 0
    cdef uint32_t size, i
    for i in range(repacking.count):
        if repacking.placements[i].when == BEFORE:
            dying |= 1ULL << repacking.placements[i].value.size
        else:
            lasting |= 1ULL << repacking.placements[i].value.size
    for size in range(WIDEST_VALUE, 0, -1):
        if lasting >> size & 1 and not settle_class(repacking, size, AFTER, moves_few):
            return False
        if dying >> size & 1 and not settle_class(repacking, size, 0, moves_few):
            return False
    return True


cdef bint settle_class(
    Repacking* repacking, uint32_t size, uint32_t after, bint moves_few
) noexcept nogil:
    """If `moves_few`, each stays if it can, or else disturbs fewest."""
    cdef uint32_t i
    for i in range(repacking.count if moves_few else 0):
        placement = &repacking.placements[i]
        if is_waiting(placement, size, after) and can_stay(repacking, placement):
            settle(repacking, placement, placement.old)
    for i in range(repacking.count):
        placement = &repacking.placements[i]
        if is_waiting(placement, size, after):
            if not settle_anywhere(repacking, placement, moves_few):
                return False
    return True


cdef inline bint is_waiting(
    const Placement* placement, uint32_t size, uint32_t after
) noexcept nogil:
    if placement.new != NOWHERE:
        return False
    return placement.value.size == size and placement.when & AFTER == after


cdef bint compact_locally(Repacking* repacking) noexcept nogil:
    """Compacts the emptiest window of the file that will do, and at worst all of it."""
    cdef uint32_t width = 2 * repacking.placements[repacking.count - 1].value.size, first
    while width < repacking.ceiling:
        first = emptiest_window(repacking, width)
        if compact(repacking, first, first + width):
            return True
        width += (width + 1) // 2
    return compact(repacking, 0, FILE_SIZE)


cdef uint32_t emptiest_window(Repacking* repacking, uint32_t width) noexcept nogil:
    cdef uint32_t best = 0, most = 0, free = 0, reg
    for reg in range(repacking.ceiling):
        free += not repacking.wanted[reg] & AFTER
        if reg >= width:
            free -= not repacking.wanted[reg - width] & AFTER
        if reg + 1 >= width and free > most:
            best, most = reg + 1 - width, free
    return best


cdef bint compact(Repacking* repacking, uint32_t first, uint32_t end) noexcept nogil:
    """Packs what touches these registers. In this order, later values fill every hole."""
    cdef uint32_t step = 4, when, i
    unsettle(repacking)
    for i in range(repacking.count):
        placement = &repacking.placements[i]
        if placement.old >= end or placement.old + placement.value.size <= first:
            if is_unclaimed(repacking, placement, placement.old):
                settle(repacking, placement, placement.old)
    while step:
        for when in range(THROUGHOUT, 0, -1):
            for i in range(repacking.count):
                placement = &repacking.placements[i]
                if placement.step == step and placement.when == when and placement.new == NOWHERE:
                    if not settle_anywhere(repacking, placement, False):
                        return False
        step //= 2
    return True


cdef inline bint is_clear(
    Repacking* repacking, const uint8_t* claims, Placement* placement, uint32_t first
) noexcept nogil:
    cdef uint32_t reg
    if first + placement.value.size > repacking.ceiling:
        return False
    for reg in range(first, first + placement.value.size):
        if claims[reg] & placement.when:
            return False
    return True


cdef inline bint is_unclaimed(
    Repacking* repacking, Placement* placement, uint32_t first
) noexcept nogil:
    return is_clear(repacking, repacking.claimed, placement, first)


cdef inline bint can_stay(Repacking* repacking, Placement* placement) noexcept nogil:
    """Values that share a register may go on doing so."""
    return is_clear(repacking, repacking.invaded, placement, placement.old)


cdef inline void settle(Repacking* repacking, Placement* placement, uint32_t first) noexcept nogil:
    cdef uint32_t reg
    placement.new = first
    for reg in range(first, first + placement.value.size):
        repacking.claimed[reg] |= placement.when
        repacking.invaded[reg] |= placement.when if first != placement.old else 0


cdef bint settle_anywhere(
    Repacking* repacking, Placement* placement, bint moves_few
) noexcept nogil:
    cdef uint32_t best = NOWHERE, first = 0
    cdef uint64_t least = ~0ULL, cost
    while first < repacking.ceiling and least:
        if is_unclaimed(repacking, placement, first):
            cost = cost_of_settling(repacking, placement, first) if moves_few else 0
            if cost < least:
                best, least = first, cost
        first += placement.step
    if best != NOWHERE:
        settle(repacking, placement, best)
    return best != NOWHERE


cdef inline uint64_t cost_of_settling(
    Repacking* repacking, Placement* placement, uint32_t first
) noexcept nogil:
    """What counts is the dwords that it disturbs, and then how soon it will have to move again."""
    cdef uint32_t disturbed = 0, idle = LONG_IDLE, reg
    for reg in range(first, first + placement.value.size):
        disturbed += repacking.wanted[reg] & placement.when != 0
        if repacking.newcomer != NULL:
            idle = min(idle, repacking.newcomer.idle_for[reg])
    return <uint64_t>disturbed << 32 | LONG_IDLE - idle


cdef void add_moves(Function* function, Instr* place, Vec[RegisterMove]* moves) noexcept nogil:
    cdef uint32_t i
    if moves.size == 0:
        return
    copy = add_before(function, place, Opcode.P_PARALLEL_COPY, moves.size, moves.size)
    for i in range(moves.size):
        copy.defs[i] = placed(moves.items[i].value, moves.items[i].reg)
        copy.uses[i] = moves.items[i].source
        if moves.items[i].value.definition == NULL:
            moves.items[i].value.definition = copy
    moves.size = 0
