"""Computes values again where they are used, instead of keeping them in registers."""
from libc.stdint cimport int32_t, uint32_t, uint64_t

from gcnback._core.mir.cfg cimport MLoop
from gcnback._core.mir.ir cimport Function, Instr, Value
from gcnback._core.mir.schedule.pressure cimport BankDwords
from gcnback._core.mir.schedule.stretches cimport Stretches
from gcnback._core.support.arena cimport Vec

# What a plan does with a value.
cdef enum Role:
    UNPLANNED
    KEPT  # A recipe reads it, so it stays in its register.
    INGREDIENT  # A recipe computes it again, but its other uses are left alone.
    RECOMPUTED  # Its uses get copies.

cdef struct Recomputable:
    Value* value
    bint is_repeatable  # its definition
    bint is_pinned  # Some use needs the original.
    bint is_reached  # Some recipe may read it.
    Role role
    uint32_t dependents  # the dwords of the idle values that are computed from it
    uint32_t kept_until  # a stretch
    uint32_t last_use  # a stretch
    uint32_t sites  # So many copies would be made.
    uint64_t looped_sites  # Those of them in loops that it is outside of, times their trips.
    Instr* recipe  # It is in no block.
    Value* copy  # the latest
    uint32_t copy_used_in  # a stretch

cdef struct RecomputePlan:
    bint fits
    uint32_t added  # instructions
    uint32_t for_vgprs  # So many of them free VGPRs,
    uint64_t in_loops  # and so many of those are in loops, times their trips.

cdef struct Rematerializer:
    Function* function
    Stretches* stretches
    MLoop** loops  # by block
    Recomputable* values  # by id, but none for the copies
    uint32_t value_count
    Vec[Recomputable*] candidates  # the cheapest first
    uint32_t size  # the function's instructions
    uint64_t weighted_size  # times their trips
    bint changes_float_mode
    # These belong to the plan that is being made.
    BankDwords limits
    bint may_extend  # the lives of VGPR inputs
    int32_t freed_vgprs
    bint spares_steps  # by keeping what many recipes share, even if it could be computed again
    BankDwords extended  # It keeps values of so many dwords for longer than they lived.
    BankDwords* relief  # by stretch
    Vec[Recomputable*] ingredients  # of one recipe
    Vec[Recomputable*] inputs

# Needs SSA form with exact use counts, and liveness. No plan may have lower limits than these.
cdef extern Rematerializer* new_rematerializer(
    Function* function, BankDwords limits
) noexcept nogil
# Chooses values until demand is within the limits, or none is left that is worth it.
cdef extern RecomputePlan plan_recomputing(Rematerializer* r, BankDwords limits) noexcept nogil
# Carries out the latest plan. Liveness is then out of date.
cdef extern void rematerialize(Rematerializer* r) noexcept nogil
