"""Runs the rows of hazards.table that RDNA has, and holds their cures.

An instruction is first tested as each row's victim, and cured. Then each row's trigger notes what
it leaves behind. An instruction of no class that a row is shown is only copied.
"""
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memmove

from gcnback._core.code.hazards.state cimport PENDING_CLASS, classes_of
from gcnback._core.code.hazards.vector_hazards cimport age_vector_hazards, safe_alu_distance
from gcnback._core.code.operand_view cimport (
    Span, View, add_bare, bare_inst, leaves_routine, look_at,
)
from gcnback._core.target.isa.depctr cimport VM_VSRC
from gcnback._core.target.isa.immediates cimport simm16
from gcnback._core.target.isa.inst cimport INLINE_ZERO, NULL_REG, VGPR0, Form, Inst
from gcnback._core.target.isa.opcode cimport Opcode
from gcnback._core.target.processor cimport Feature, has

# It declares `watch_rows`, and what runs the rows on one instruction: `cure_before` and
# `note_and_cure_after`.
include "dependency_rows.pxi"

cdef enum:
    IGNORES_MEMORY = 16  # A parameter load's wait field has this bit for wait_vm_vsrc.


cdef inline uint64_t classes_now(const Recognizer* r, const Inst* inst) noexcept nogil:
    return classes_of(&r.tables, inst) | <uint64_t>(r.state.pending.size != 0) << PENDING_CLASS


cdef void add_with_cures(Recognizer* r, Inst** halves) noexcept nogil:
    cdef View views[2]
    cdef uint64_t classes[2]
    cdef uint32_t count = 2 if halves[0].form == Form.DUAL_X else 1, half
    for half in range(count):
        look_at(&r.tables, halves[half], &views[half])
        classes[half] = classes_now(r, halves[half])
        cure_before(r, &views[half], classes[half])
    for half in range(count):
        r.out.push(r.arena, halves[half])
        note_and_cure_after(r, &views[half], classes[half])
    if r.state.pending.size:
        age_vector_hazards(r, &views[0])


cdef void choose_rows(Recognizer* r) noexcept nogil:
    r.watched = 1ULL << PENDING_CLASS  # Any instruction may age a pending hazard.
    watch_rows(r)


cdef void add_dependency_waits(Recognizer* r, CodeBlock* block) noexcept nogil:
    cdef Inst** place = block.insts.begin()
    cdef uint64_t classes
    r.movable_wait = 0
    while place != block.insts.end():
        classes = classes_now(r, place[0])
        if place[0].form == Form.DUAL_X:
            classes |= classes_of(&r.tables, place[1])
        if classes & r.watched:
            add_with_cures(r, place)
            place += place[0].form == Form.DUAL_X
        else:
            r.out.push(r.arena, place[0])
        place += 1


# The cures. Each goes through the rows like any other instruction, so the triggers see it end their
# hazards.

cdef void depctr(Recognizer* r, Inst* victim, uint32_t fields) noexcept nogil:
    """It joins a wait just before it, unless that one may yet move."""
    if r.out.size and r.out.back().op == Opcode.S_WAITCNT_DEPCTR and r.movable_wait != r.out.size:
        fields |= ~simm16(r.out.pop())
    cure = bare_inst(r.arena, Opcode.S_WAITCNT_DEPCTR, 0xFFFF & ~fields)
    add_with_cures(r, &cure)


cdef void movable_depctr(Recognizer* r, Inst* victim, uint32_t fields) noexcept nogil:
    """An earlier such wait moves down into this one, if no SGPR has been read since. Where some
    waits are only precautions, none moves: each needed one then stands where LLVM puts it.
    """
    cdef uint32_t place = r.movable_wait
    if place:
        fields |= ~simm16(r.out[0][place - 1])
    if place and not r.has_suspects:
        later = r.out.items + place
        memmove(later - 1, later, (r.out.size - place) * sizeof(later[0]))
        r.out.size -= 1
    add_bare(r.arena, r.out, Opcode.S_WAITCNT_DEPCTR, 0xFFFF & ~fields)
    r.movable_wait = r.out.size


cdef void scalar_nops(Recognizer* r, Inst* victim, uint32_t states) noexcept nogil:
    cure = bare_inst(r.arena, Opcode.S_NOP, states - 1)
    add_with_cures(r, &cure)


cdef void vector_nop(Recognizer* r, Inst* victim) noexcept nogil:
    cure = bare_inst(r.arena, Opcode.V_NOP, 0)
    add_with_cures(r, &cure)


cdef void scalar_move(Recognizer* r, Inst* victim) noexcept nogil:
    cure = bare_inst(r.arena, Opcode.S_MOV_B32, 0)
    cure.dst[0], cure.src[0] = NULL_REG, INLINE_ZERO
    add_with_cures(r, &cure)


cdef void vector_move(Recognizer* r, Inst* victim) noexcept nogil:
    """The hardware drops a v_nop too early, so this copies a VGPR to itself."""
    cure = bare_inst(r.arena, Opcode.V_MOV_B32, 0)
    cure.dst[0] = cure.src[0] = <uint32_t>VGPR0 if leaves_routine(victim.op) else victim.src[0]
    add_with_cures(r, &cure)


cdef void wait_for_stores(Recognizer* r, Inst* victim) noexcept nogil:
    cure = bare_inst(r.arena, Opcode.S_WAITCNT_VSCNT, 0)
    cure.src[0] = NULL_REG
    add_with_cures(r, &cure)


cdef void fill_wait_field(Recognizer* r, Inst* load) noexcept nogil:
    load.mods.wait = safe_alu_distance(r, Span(load.dst[0], load.dst[0] + 1))
    if has(r.tables.target, Feature.PARAMETER_LOAD_AWAITS_MEMORY):
        load.mods.wait |= IGNORES_MEMORY


cdef void wait_for_memory_sources(Recognizer* r, Inst* load) noexcept nogil:
    if has(r.tables.target, Feature.PARAMETER_LOAD_AWAITS_MEMORY):
        load.mods.wait &= ~IGNORES_MEMORY
    else:
        depctr(r, load, VM_VSRC)
