"""The state of the hazard recognizer: what earlier instructions have left behind."""
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from gcnback._core.code.function cimport Insts
from gcnback._core.code.operand_view cimport Span, Tables
from gcnback._core.support.arena cimport Arena, Vec
from gcnback._core.target.isa.inst cimport INLINE_ZERO, M0, Form, Inst

# The classes of an instruction are a word: its traits, and bits at these places.
cdef enum:
    FORMAT_CLASSES = 32
    DPP_CLASS = 62
    PENDING_CLASS = 63

# These index HazardState.sets. On gfx11, READ_BY_VALU has only what was read as a lane mask.
cdef enum:
    READ_BY_VECTOR_MEMORY, READ_BY_SCALAR_MEMORY, READ_BY_VALU, WRITTEN_BY_SALU, WRITTEN_BY_VALU
    SCALAR_SETS

# Some registers are unsafe to touch for a while. wait_states.pyx counts that time in wait states,
# and vector_hazards.pyx in VALU instructions. Each numbers its own kinds.
cdef struct PendingHazard:
    Span span
    uint8_t kind
    uint8_t life
    uint16_t op  # The opcode of the trigger, in wait_states.pyx.

# A set of scalar registers, by operand code.
cdef struct Scalars:
    uint64_t words[2]

cdef struct HazardState:
    Vec[PendingHazard] pending
    Scalars sets[SCALAR_SETS]  # These and the flags last until an instruction ends them.
    uint32_t flags

cdef struct Recognizer:
    Arena* arena
    Tables tables
    HazardState state
    Insts* out  # The current block so far, with its cures.
    uint32_t triggers  # A bit for each trigger of wait states that can meet a victim.
    uint64_t rows  # A bit for each other row of hazards.table that the processor has.
    uint64_t watched  # The classes that any of those rows is shown.
    bint is_at_launch  # Nothing has run before this block.
    bint has_suspects  # Some members of READ_BY_VALU are only assumed.
    uint32_t movable_wait  # One more than the index in `out` of the last movable_depctr, or 0.


cdef inline uint64_t classes_of(const Tables* tables, const Inst* inst) noexcept nogil:
    cdef uint64_t format = 1ULL << (FORMAT_CLASSES + tables.encodings[inst.op].format)
    return tables.infos[inst.op].traits | format | <uint64_t>(inst.form == Form.DPP16) << DPP_CLASS


cdef inline void raise_hazard(
    Recognizer* r, uint32_t kind, Span span, uint32_t life
) noexcept nogil:
    r.state.pending.push(r.arena, PendingHazard(span, kind, life, 0))


cdef inline void pass_time(Recognizer* r, uint32_t time) noexcept nogil:
    cdef uint32_t kept = 0
    for hazard in r.state.pending:
        r.state.pending[kept] = hazard
        r.state.pending[kept].life -= time
        kept += hazard.life > time
    r.state.pending.size = kept


cdef inline void suspect_every_sgpr(Recognizer* r, HazardState* state) noexcept nogil:
    """Code that we cannot see has run, and its VALU instructions may have read anything."""
    state.sets[READ_BY_VALU].words[0] = state.sets[READ_BY_VALU].words[1] = ~0ULL
    r.has_suspects = True


cdef inline Inst* amend_last(Recognizer* r) noexcept nogil:
    """Puts a copy in its place, because the block may be walked again."""
    cdef Inst* copy = r.arena.make[Inst]()
    copy[0] = r.out.pop()[0]
    r.out.push(r.arena, copy)
    return copy


cdef inline bint is_general_sgpr(Span span) noexcept nogil:
    return 0 < span.end <= M0


cdef inline void clear_scalars(Scalars* scalars) noexcept nogil:
    scalars.words[0] = scalars.words[1] = 0


cdef inline bint has_any(const Scalars* scalars) noexcept nogil:
    return scalars.words[0] | scalars.words[1] != 0


cdef inline void add_scalars(Scalars* scalars, Span span) noexcept nogil:
    """Passes over vector registers."""
    cdef uint32_t code
    for code in range(span.first, min(span.end, <uint32_t>INLINE_ZERO)):
        scalars.words[code >> 6] |= 1ULL << (code & 63)


cdef inline void remove_scalars(Scalars* scalars, Span span) noexcept nogil:
    cdef uint32_t code
    for code in range(span.first, min(span.end, <uint32_t>INLINE_ZERO)):
        scalars.words[code >> 6] &= ~(1ULL << (code & 63))


cdef inline bint holds_any(const Scalars* scalars, Span span) noexcept nogil:
    cdef uint32_t code
    for code in range(span.first, min(span.end, <uint32_t>INLINE_ZERO)):
        if scalars.words[code >> 6] >> (code & 63) & 1:
            return True
    return False
