"""Each erratum is a feature of the processors that have it, and a rewrite of finished code.

Those that a wait cures are rows of hazards.table. Those that a pass can avoid by not making the
code are asked for there: VOPD_PARITY_BUG in late/vopd.pyx, for example.
"""
from libc.stdint cimport uint8_t, uint32_t

from gcnback._core.code.function cimport CodeBlock, Insts
from gcnback._core.code.hazards.traps cimport back_up_traps
from gcnback._core.code.operand_view cimport (
    REGISTER_CODES, Span, Tables, View, add_bare, adopt, bare_inst, follows_other_code, look_at,
    overlap, prepend, reads, tables_for, writes,
)
from gcnback._core.support.arena cimport Arena
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.isa.immediates cimport set_simm16, simm16
from gcnback._core.target.isa.inst cimport AGPR0, D16, NULL_REG, TFE, VGPR0, Inst, is_vgpr
from gcnback._core.target.isa.opcode cimport IMAGE_GATHER, Opcode, op_info
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    NORMAL_PRIORITY = 2
    HIGHEST_PRIORITY = 3


# CDNA reads a 64-bit shift's amount as a pair, which must not leave the allocated VGPRs.

cdef inline bint has_high_amount(const Inst* inst) noexcept nogil:
    return (
        inst.op in (Opcode.V_LSHLREV_B64, Opcode.V_LSHRREV_B64, Opcode.V_ASHRREV_I64)
        and is_vgpr(inst.src[0]) and inst.src[0] % 8 == 7
    )


cdef uint8_t* named_registers(Routine* routine, const Tables* tables) noexcept nogil:
    cdef uint8_t* is_named = routine.arena.make[uint8_t](REGISTER_CODES)
    cdef View view
    cdef uint32_t b, i, operand, code
    for b in range(routine.blocks.size):
        for i in range(routine.blocks[b].insts.size):
            look_at(tables, routine.blocks[b].insts[i], &view)
            for operand in range(2 + view.use_count):
                span = view.defs[operand] if operand < 2 else view.uses[operand - 2]
                for code in range(span.first, span.end):
                    is_named[code] = True
    is_named[AGPR0] = False  # it does not follow v255
    return is_named


cdef void add_move(
    Arena* arena, Insts* out, uint32_t op, uint32_t to, uint32_t source
) noexcept nogil:
    move = add_bare(arena, out, op, 0)
    move.dst[0] = move.src[1] = to
    move.src[0] = move.dst[1] = source


cdef void add_safe_shift(
    Routine* routine, Inst* shift, const View* view, Insts* out
) noexcept nogil:
    cdef uint32_t amount = shift.src[0]
    if not overlap(view.defs[0], view.uses[1]):
        shift.src[0] = shift.dst[0]
        add_move(routine.arena, out, Opcode.V_MOV_B32, shift.dst[0], amount)
        out.push(routine.arena, shift)
    elif not writes(view, view.uses[0]):
        shift.src[0] = VGPR0 + 2 * (reads(view, Span(VGPR0, VGPR0 + 1)) != 0)
        add_move(routine.arena, out, Opcode.V_SWAP_B32, shift.src[0], amount)
        out.push(routine.arena, shift)
        add_move(routine.arena, out, Opcode.V_SWAP_B32, shift.src[0], amount)
    elif amount + 1 < AGPR0:  # shifted in place by its own high half: allocate the next VGPR
        routine.kernel.usage.vgprs = max(routine.kernel.usage.vgprs, amount + 2 - VGPR0)
        add_move(routine.arena, out, Opcode.V_MOV_B32, amount + 1, amount + 1)
        out.push(routine.arena, shift)
    else:
        unsupported(routine.kernel.position, "a shift of v[254:255] by its own high half")


cdef int move_shift_amounts(Routine* routine) noexcept nogil:
    cdef Tables tables = tables_for(routine.target)
    cdef Insts* out = routine.arena.make[Insts]()
    cdef uint8_t* is_named = NULL
    cdef View view
    cdef uint32_t b, i
    cdef int moved = 0
    for b in range(routine.blocks.size):
        block = &routine.blocks[b]
        for i in range(block.insts.size):
            inst = block.insts[i]
            if has_high_amount(inst) and is_named == NULL:
                is_named = named_registers(routine, &tables)
            if has_high_amount(inst) and not is_named[inst.src[0] + 1]:
                look_at(&tables, inst, &view)
                add_safe_shift(routine, inst, &view, out)
                moved += 1
            else:
                out.push(routine.arena, inst)
        adopt(block, out)
    return moved


cdef void cover_gather_results(Routine* routine) noexcept nogil:
    """gfx900 checks a 16-bit gather's result against the allocation as if it were not packed."""
    cdef uint32_t b, i, end
    for b in range(routine.blocks.size):
        for i in range(routine.blocks[b].insts.size):
            inst = routine.blocks[b].insts[i]
            if inst.mods.flags & D16 and op_info(inst.op).image & IMAGE_GATHER:
                end = inst.dst[0] - VGPR0 + 4 + (inst.mods.flags & TFE != 0)
                routine.kernel.usage.vgprs = max(routine.kernel.usage.vgprs, min(end, 256U))


# gfx11.5: a wave that exports runs at a raised priority, and yields after each run of exports.

cdef bint may_export(Routine* routine) noexcept nogil:
    cdef uint32_t b, i
    for b in range(routine.blocks.size):
        for i in range(routine.blocks[b].insts.size):
            if routine.blocks[b].insts[i].op == Opcode.EXPORT:
                return True
    return routine.kernel.calls.makes_calls and routine.kernel.calls.follows_gfx


cdef void add_yield(Arena* arena, Insts* out, bint goes_on) noexcept nogil:
    add_bare(arena, out, Opcode.S_SETPRIO, 0)
    if goes_on:
        add_bare(arena, out, Opcode.S_WAITCNT_EXPCNT, 0).src[0] = NULL_REG
    add_bare(arena, out, Opcode.S_NOP, 0)
    add_bare(arena, out, Opcode.S_NOP, 0)
    if goes_on:
        add_bare(arena, out, Opcode.S_SETPRIO, NORMAL_PRIORITY)


cdef int add_yields(Arena* arena, CodeBlock* block, Insts* out) noexcept nogil:
    cdef uint32_t i, following
    cdef int yields = 0
    for i in range(block.insts.size):
        inst = block.insts[i]
        if inst.op == Opcode.S_SETPRIO and simm16(inst) < NORMAL_PRIORITY:
            set_simm16(inst, min(simm16(inst) + NORMAL_PRIORITY, <uint32_t>HIGHEST_PRIORITY))
        out.push(arena, inst)
        following = block.insts[i + 1].op if i + 1 < block.insts.size else 0
        if inst.op == Opcode.EXPORT and following != Opcode.EXPORT:
            add_yield(arena, out, following != Opcode.S_ENDPGM)
            yields += 1
    adopt(block, out)
    return yields


cdef int raise_export_priority(Routine* routine) noexcept nogil:
    cdef Insts* out = routine.arena.make[Insts]()
    cdef uint32_t b
    cdef int yields = 0
    if not may_export(routine):
        return 0
    for b in range(routine.blocks.size):
        yields += add_yields(routine.arena, &routine.blocks[b], out)
    if not follows_other_code(routine):
        start = bare_inst(routine.arena, Opcode.S_SETPRIO, NORMAL_PRIORITY)
        prepend(routine.arena, &routine.blocks[0], start)
    return yields


cdef int avoid_errata(Routine* routine) noexcept nogil:
    cdef int changes = back_up_traps(routine)
    if has(routine.target, Feature.SHIFT64_HIGH_REGISTER_BUG):
        changes += move_shift_amounts(routine)
    if has(routine.target, Feature.GATHER_D16_BUG):
        cover_gather_results(routine)
    return changes
