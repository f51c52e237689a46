"""What earlier instructions leave behind for cure_hazards to watch."""
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from gcnback._core.code.function cimport Insts
from gcnback._core.code.operand_view cimport Span, Tables, add_bare
from gcnback._core.support.arena cimport Arena, Vec
from gcnback._core.target.isa.inst cimport INLINE_ZERO, M0, Inst
from gcnback._core.target.isa.opcode cimport Opcode

# Fields of s_waitcnt_depctr, which waits for those that are zero.
cdef enum:
    SA_SDST = 0x0001
    VA_VCC = 0x0002
    VM_VSRC = 0x001C
    VA_SDST = 0x0E00
    VA_VDST = 0xF000

cdef enum:
    SCALAR_SETS = 3

# Some registers are unsafe to touch in some way, for a while. Each set of rules numbers its own
# kinds, and has its own unit of time.
cdef struct Threat:
    Span span
    uint8_t kind
    uint8_t life
    uint16_t op  # the instruction that raised it, where that matters

# A set of scalar registers, by operand code.
cdef struct Scalars:
    uint64_t words[2]

cdef struct Threats:
    Vec[Threat] live
    # What lasts until it is cured. From gfx11 the first set is of SGPRs that a VALU has read.
    Scalars sets[SCALAR_SETS]
    uint32_t flags

# The state of a walk through one block.
cdef struct Watch:
    Arena* arena
    Tables tables
    Threats threats
    Insts* out
    bint crosses_lanes  # the routine has DPP or lane reads somewhere
    bint is_at_launch  # nothing has run before this block
    bint has_suspects  # some masks are only assumed
    uint32_t movable_wait  # one more than its index in `out`, or 0


cdef inline void raise_threat(Watch* w, uint32_t kind, Span span, uint32_t life) noexcept nogil:
    w.threats.live.push(w.arena, Threat(span, kind, life, 0))


cdef inline void pass_time(Watch* w, uint32_t time) noexcept nogil:
    cdef uint32_t kept = 0
    for threat in w.threats.live:
        w.threats.live[kept] = threat
        w.threats.live[kept].life -= time
        kept += threat.life > time
    w.threats.live.size = kept


cdef inline void suspect_every_mask(Watch* w, Threats* threats) noexcept nogil:
    """For when code that we cannot see has run."""
    threats.sets[0].words[0] = threats.sets[0].words[1] = ~0ULL
    w.has_suspects = True


cdef inline Inst* amend_last(Watch* w) noexcept nogil:
    """Puts a copy in its place, because the block may be walked again."""
    cdef Inst* copy = w.arena.make[Inst]()
    copy[0] = w.out.pop()[0]
    w.out.push(w.arena, copy)
    return copy


cdef inline void add_dependency_wait(Watch* w, uint32_t fields) noexcept nogil:
    if w.out.size and w.out.back().op == Opcode.S_WAITCNT_DEPCTR:
        last = amend_last(w)
        last.mods.imm &= ~fields
    else:
        add_bare(w.arena, w.out, Opcode.S_WAITCNT_DEPCTR, 0xFFFF & ~fields)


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


cdef inline bint holds_any(const Scalars* scalars, Span span) noexcept nogil:
    cdef uint32_t code
    for code in range(span.first, min(span.end, <uint32_t>INLINE_ZERO)):
        if scalars.words[code >> 6] >> (code & 63) & 1:
            return True
    return False
