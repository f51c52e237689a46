"""Live-range splitting: rearranges a register file that is too fragmented for a result."""
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from gcnback._core.mir.convention cimport RegisterSet, is_member, is_pinned
from gcnback._core.mir.ir cimport OperandKind, in_bank, names, new_value
from gcnback._core.mir.liveness cimport alignment
from gcnback._core.mir.regalloc.edit cimport add_before
from gcnback._core.mir.regalloc.fixed_registers cimport (
    blocked_registers, is_pinned_to, reserved_registers,
)
from gcnback._core.mir.regalloc.limits cimport out_of_registers
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.isa.inst cimport NO_REG, VCC
from gcnback._core.target.isa.opcode cimport Opcode

# When a tenant needs its registers.
cdef enum:
    BEFORE = 1
    AFTER = 2
    THROUGHOUT = 3

cdef enum:
    NOWHERE = 0xFFFF
    WIDEST = 32

cdef struct Tenant:
    Value* value
    uint16_t old
    uint16_t new
    uint8_t when
    uint8_t step  # its alignment

cdef struct Layout:
    Tenant tenants[2 * FILE_SIZE + 1]  # the result is the last
    uint32_t count
    uint32_t ceiling
    uint8_t blocked[FILE_SIZE]
    uint8_t claimed[FILE_SIZE]  # when each register is, by the tenants settled so far
    uint8_t wanted[FILE_SIZE]  # likewise by all, where they were


cdef void share(Files* files, File* file, uint32_t first, uint32_t size) noexcept nogil:
    cdef uint32_t reg
    cdef uint64_t taken
    if file.sharers == NULL:
        file.sharers = files.function.arena.make[uint16_t](FILE_SIZE)
    for reg in range(first, first + size):
        taken = file.taken[reg >> 6] & bits_from(reg, 1)
        file.sharers[reg] += taken != 0
        file.shared[reg >> 6] |= taken
        file.taken[reg >> 6] |= bits_from(reg, 1)


cdef void unshare(File* file, uint32_t first, uint32_t size) noexcept nogil:
    cdef uint32_t reg
    for reg in range(first, first + size):
        if file.sharers[reg] == 0:
            file.taken[reg >> 6] &= ~bits_from(reg, 1)
        else:
            file.sharers[reg] -= 1
            file.shared[reg >> 6] &= ~bits_from(reg, file.sharers[reg] == 0)


cdef int make_room(
    Files* files, Instr* instr, Value* value, bint reuses_dying, Vec[Move]* moves
) noexcept nogil:
    cdef Layout layout
    cdef uint32_t i
    open_layout(files, &layout, value.bank, reserved_registers(files.function, value.bank))
    for i in range(instr.use_count if reuses_dying else 0):
        use = &instr.uses[i]
        if use.kind == OperandKind.VALUE and use.is_last and use.value.bank == value.bank:
            add_tenant(files, &layout, use.value, files.homes[use.value.id].reg, BEFORE)
    add_tenant(files, &layout, value, NOWHERE, AFTER if reuses_dying else THROUGHOUT)
    if not (displace(&layout, True) or compact_locally(&layout)):
        out_of_registers(files.function, "demand is above the register limit")
    for i in range(layout.count - 1):
        tenant = &layout.tenants[i]
        if tenant.new != tenant.old:
            move_tenant(files, tenant, moves)
    return layout.tenants[layout.count - 1].new


cdef void assign_pins(Files* files, Instr* instr, Vec[Move]* moves) noexcept nogil:
    cdef Vec[Value*] dying_later
    cdef uint32_t i
    memset(&dying_later, 0, sizeof(dying_later))
    check_pins(files.function, instr)
    for i in range(instr.use_count):
        use = &instr.uses[i]
        if use.kind == OperandKind.VALUE and use.is_last:
            if is_read_unpinned(instr, use.value):
                dying_later.push(files.function.arena, use.value)
            else:
                release(files, use.value)
    # VGPRs first: their copy may read SGPRs.
    for i in range(2):
        bank = Bank.SGPR if i else Bank.VGPR
        deliver_pinned_uses(files, instr, bank, moves)
        clear_pins(files, instr, bank, moves)
        add_moves(files.function, instr, moves)
    for i in range(instr.use_count):
        use = &instr.uses[i]
        if use.kind == OperandKind.VALUE and use.reg == NO_REG:
            use.reg = operand_code(use.value.bank, files.homes[use.value.id].reg + use.offset)
    for value in dying_later:
        release(files, value)
    define_pinned(files, instr)


cdef void check_pins(Function* function, Instr* instr) noexcept nogil:
    cdef RegisterSet reserved = reserved_registers(function, Bank.SGPR)
    cdef uint32_t i, reg
    cdef Operand* operand
    for i in range(instr.def_count + instr.use_count):
        operand = &instr.defs[i]  # the uses follow the definitions
        if is_pinned_to(operand, Bank.SGPR) and not (i < instr.def_count and operand.is_last):
            for reg in range(operand.reg, operand.reg + operand.size):
                if is_member(&reserved, reg):
                    unsupported(instr.position, function.arena.format(
                        "inline assembly names s%u, which code with a stack reserves", reg
                    ))


cdef bint is_read_unpinned(const Instr* instr, const Value* value) noexcept nogil:
    cdef uint32_t i
    for i in range(instr.use_count):
        if names(&instr.uses[i], value) and not is_pinned(&instr.uses[i]):
            return True
    return False


cdef void note_named(Files* files, const Operand* operand) noexcept nogil:
    file = &files.banks[<int>(Bank.VGPR if operand.reg >= VGPR0 else Bank.SGPR)]
    if not VCC <= operand.reg < VGPR0:
        file.used = max(file.used, <uint32_t>operand.reg % VGPR0 + operand.size)


cdef void deliver_pinned_uses(
    Files* files, Instr* instr, Bank bank, Vec[Move]* moves
) noexcept nogil:
    """Each becomes a new value, which lives only from the copy to the instruction."""
    cdef Operand source
    cdef uint32_t i
    for i in range(instr.use_count):
        use = &instr.uses[i]
        if not is_pinned_to(use, bank):
            continue
        note_named(files, use)
        if use.kind == OperandKind.UNDEFINED:
            continue
        source = use[0]
        source.reg = NO_REG
        if source.kind == OperandKind.VALUE:
            source.reg = operand_code(use.value.bank, files.homes[use.value.id].reg + use.offset)
        move = Move(new_value(files.function, bank, use.size), source, use.reg % VGPR0)
        moves.push(files.function.arena, move)
        use[0] = placed(move.value, move.reg)


cdef void define_pinned(Files* files, Instr* instr) noexcept nogil:
    cdef uint32_t i
    for i in range(instr.def_count):
        result = &instr.defs[i]
        if in_bank(result, Bank.SCC_BIT):
            result.reg = SCC
        elif result.kind == OperandKind.VALUE:
            note_named(files, result)
            if not result.is_last:
                occupy(files, result.value, result.reg % VGPR0)


cdef void clear_pins(Files* files, Instr* instr, Bank bank, Vec[Move]* moves) noexcept nogil:
    cdef Layout layout
    cdef uint32_t i
    open_layout(files, &layout, bank, blocked_registers(files.function, instr, bank))
    cdef uint32_t live = layout.count
    for i in range(instr.def_count):
        if in_bank(&instr.defs[i], bank) and not is_pinned(&instr.defs[i]):
            add_tenant(files, &layout, instr.defs[i].value, NOWHERE, THROUGHOUT)
    if not (displace(&layout, True) or displace(&layout, False)):
        out_of_registers(files.function, "too many values outlive a call or inline assembly")
    for i in range(live):
        if layout.tenants[i].new != layout.tenants[i].old:
            move_tenant(files, &layout.tenants[i], moves)
    for i in range(instr.def_count):
        if in_bank(&instr.defs[i], bank) and not is_pinned(&instr.defs[i]):
            instr.defs[i].reg = operand_code(bank, layout.tenants[live].new)
            live += 1


cdef inline uint64_t spread_over_bytes(uint64_t byte) noexcept nogil:
    cdef uint64_t picked = byte * 0x0101_0101_0101_0101ULL & 0x8040_2010_0804_0201ULL
    return picked + 0x7F7F_7F7F_7F7F_7F7FULL >> 7 & 0x0101_0101_0101_0101ULL


cdef void open_layout(
    Files* files, Layout* layout, uint32_t bank, RegisterSet blocked
) noexcept nogil:
    """With the live values as tenants."""
    cdef uint32_t word
    cdef uint64_t bits
    layout.count = 0
    layout.ceiling = files.banks[bank].ceiling
    for word in range(FILE_SIZE // 8):
        bits = blocked.words[word // 8] >> 8 * (word % 8) & 0xFF
        bits = spread_over_bytes(bits) * THROUGHOUT
        memcpy(&layout.blocked[8 * word], &bits, 8)
    memcpy(layout.wanted, layout.blocked, FILE_SIZE)
    for value in files.live:
        if value.bank == bank:
            add_tenant(files, layout, value, files.homes[value.id].reg, THROUGHOUT)


cdef void add_tenant(
    Files* files, Layout* layout, Value* value, uint32_t old, uint8_t when
) noexcept nogil:
    cdef uint32_t reg
    if value.bank == Bank.SGPR and VCC <= old and old + value.size <= VCC + 2:
        if not layout.blocked[old] and not layout.blocked[old + value.size - 1]:
            return  # it stays in VCC, which is outside the file
    if layout.count > 2 * FILE_SIZE:
        out_of_registers(files.function, "demand is above the register limit")
    layout.tenants[layout.count] = Tenant(
        value, old, NOWHERE, when, alignment(files.function.target, value.bank, value.size)
    )
    layout.count += 1
    if old != NOWHERE:
        for reg in range(old, old + value.size):
            layout.wanted[reg] |= when


cdef void move_tenant(Files* files, Tenant* tenant, Vec[Move]* moves) noexcept nogil:
    value = tenant.value
    moves.push(files.function.arena, Move(value, placed(value, tenant.old), tenant.new))
    if tenant.when == THROUGHOUT:
        release(files, value)
    occupy(files, value, tenant.new)
    if tenant.when != THROUGHOUT:
        release(files, value)


cdef bint displace(Layout* layout, bint is_polite) noexcept nogil:
    """Widest first. A polite tenant stays if it can, or else disturbs as few others as it can."""
    cdef uint64_t sizes = 0
    cdef uint32_t size, i
    memcpy(layout.claimed, layout.blocked, FILE_SIZE)
    for i in range(layout.count):
        sizes |= 1ULL << layout.tenants[i].value.size
        layout.tenants[i].new = NOWHERE
    for size in range(WIDEST, 0, -1):
        if not sizes >> size & 1:
            continue
        for i in range(layout.count if is_polite else 0):
            tenant = &layout.tenants[i]
            if tenant.value.size == size and is_unclaimed(layout, tenant, tenant.old):
                settle(layout, tenant, tenant.old)
        for i in range(layout.count):
            tenant = &layout.tenants[i]
            if tenant.value.size == size and tenant.new == NOWHERE:
                if not settle_anywhere(layout, tenant, is_polite):
                    return False
    return True


cdef bint compact_locally(Layout* layout) noexcept nogil:
    """In the emptiest stretch of the file that will do, and at worst in all of it."""
    cdef uint32_t width = 2 * layout.tenants[layout.count - 1].value.size, first
    while width < layout.ceiling:
        first = emptiest_stretch(layout, width)
        if compact(layout, first, first + width):
            return True
        width += (width + 1) // 2
    return compact(layout, 0, FILE_SIZE)


cdef uint32_t emptiest_stretch(Layout* layout, uint32_t width) noexcept nogil:
    cdef uint32_t best = 0, most = 0, free = 0, reg
    for reg in range(layout.ceiling):
        free += not layout.wanted[reg] & AFTER
        if reg >= width:
            free -= not layout.wanted[reg - width] & AFTER
        if reg + 1 >= width and free > most:
            best, most = reg + 1 - width, free
    return best


cdef bint compact(Layout* layout, uint32_t first, uint32_t end) noexcept nogil:
    """Packs what touches these registers. In this order, later tenants fill every hole."""
    cdef uint32_t step = 4, when, i
    memcpy(layout.claimed, layout.blocked, FILE_SIZE)
    for i in range(layout.count):
        tenant = &layout.tenants[i]
        tenant.new = NOWHERE
        if tenant.old >= end or tenant.old + tenant.value.size <= first:
            if is_unclaimed(layout, tenant, tenant.old):
                settle(layout, tenant, tenant.old)
    while step:
        for when in range(THROUGHOUT, 0, -1):
            for i in range(layout.count):
                tenant = &layout.tenants[i]
                if tenant.step == step and tenant.when == when and tenant.new == NOWHERE:
                    if not settle_anywhere(layout, tenant, False):
                        return False
        step //= 2
    return True


cdef inline bint is_unclaimed(Layout* layout, Tenant* tenant, uint32_t first) noexcept nogil:
    cdef uint32_t reg
    if first + tenant.value.size > layout.ceiling:
        return False
    for reg in range(first, first + tenant.value.size):
        if layout.claimed[reg] & tenant.when:
            return False
    return True


cdef inline void settle(Layout* layout, Tenant* tenant, uint32_t first) noexcept nogil:
    cdef uint32_t reg
    tenant.new = first
    for reg in range(first, first + tenant.value.size):
        layout.claimed[reg] |= tenant.when


cdef bint settle_anywhere(Layout* layout, Tenant* tenant, bint is_polite) noexcept nogil:
    cdef uint32_t best = NOWHERE, least = NOWHERE, first = 0, disturbed, reg
    while first < layout.ceiling and least:
        if is_unclaimed(layout, tenant, first):
            disturbed = 0
            for reg in range(first, first + tenant.value.size if is_polite else first):
                disturbed += layout.wanted[reg] & tenant.when != 0
            if disturbed < least:
                best, least = first, disturbed
        first += tenant.step
    if best != NOWHERE:
        settle(layout, tenant, best)
    return best != NOWHERE


cdef void add_moves(Function* function, Instr* place, Vec[Move]* moves) noexcept nogil:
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
