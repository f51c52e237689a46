"""What earlier instructions leave behind for cure_hazards to watch."""
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from gcnback._core.emit.editing cimport Span, Tables
from gcnback._core.isa.inst cimport Inst
from gcnback._core.support.arena cimport Arena, Vec

# Some registers are unsafe to touch in some way, for a while. Each set of rules numbers its own
# kinds, and has its own unit of time.
cdef struct Threat:
    Span span
    uint8_t kind
    uint8_t life
    uint16_t op  # the instruction that raised it, where that matters

cdef struct Threats:
    Vec[Threat] live
    uint64_t masks[2]  # the SGPRs that have been read as a lane mask since they were written

# The state of a walk through one block.
cdef struct Watch:
    Arena* arena
    Tables tables
    Threats threats
    Vec[Inst]* out
    bint crosses_lanes  # the routine has DPP or lane reads somewhere
    bint has_suspects  # some masks are only assumed
    uint32_t movable_wait  # one more than its index in `out`, or 0


cdef inline void raise_threat(Watch* w, uint32_t kind, Span span, uint32_t life) noexcept nogil:
    w.threats.live.push(w.arena, Threat(span, kind, life, 0))


cdef inline void pass_time(Watch* w, uint32_t time) noexcept nogil:
    cdef uint32_t kept = 0
    for threat in w.threats.live:
        if threat.life > time:
            w.threats.live[kept] = threat
            w.threats.live[kept].life -= time
            kept += 1
    w.threats.live.size = kept


cdef inline void suspect_every_mask(Watch* w, Threats* threats) noexcept nogil:
    """For when code that we cannot see has run."""
    threats.masks[0] = threats.masks[1] = ~0ULL
    w.has_suspects = True
