"""What the parts of the spiller share."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.mir.cfg cimport MLoop
from gcnback._core.mir.ir cimport Bank, Function, Instr, Operand, Value, in_bank
from gcnback._core.mir.liveness cimport footprint, is_phi
from gcnback._core.mir.regalloc.spill.slots cimport SlotInterval
from gcnback._core.support.arena cimport Arena, Vec

cdef enum:
    NEEDED_NOW = 0
    NEEDED_NEXT = 1
    NEVER = 0x7FFFFFFF

cdef struct ValueState:
    Value* value
    Vec[uint32_t] uses  # their points, in order
    uint64_t next_use  # it is valid while the value is in a register
    uint32_t rank  # one more than its index in Spiller.in_registers, or 0 if it is not there
    uint32_t defined_at
    uint32_t stamp  # the value is in a temporary set if this is Spiller.stamp
    uint32_t holders  # so many of the current block's predecessors end with it in a register
    SlotInterval interval
    ValueState* slot_owner  # itself, or the phi whose slot it shares
    bint is_rematerializable
    bint needs_slot
    bint is_slot_phi
    bint shares_slot  # it is a phi, and its operand on the back edge is stored straight to its slot

cdef struct SpillBlock:
    MLoop* loop
    uint32_t start  # the point of its phis
    uint32_t loop_demand  # if it is a header, the most at any point of its loop
    Vec[ValueState*] entry  # what is in registers, phis included
    Vec[ValueState*] exit

# A spill or a reload. Until the slots are packed, its slot counts dwords from the value's first.
cdef struct SlotAccess:
    Instr* instr
    ValueState* state

cdef struct Spiller:
    Function* function
    Arena* arena
    Bank bank
    uint32_t limit
    uint32_t demand  # the dwords that `in_registers` takes
    uint32_t stamp  # raising it empties the temporary set
    bint has_edited
    Vec[ValueState*] values  # by value; NULL for those of other banks
    Vec[ValueState*] in_registers
    Vec[ValueState*] candidates
    Vec[uint64_t] keys
    Vec[SlotAccess] accesses
    SpillBlock* blocks  # by block


cdef inline ValueState* state_of(Spiller* spiller, const Operand* operand) noexcept nogil:
    return spiller.values[operand.value.id] if in_bank(operand, spiller.bank) else NULL


cdef inline ValueState* phi_state(Spiller* spiller, Instr* instr) noexcept nogil:
    return state_of(spiller, &instr.defs[0]) if is_phi(instr) else NULL


cdef inline uint32_t weight(Spiller* spiller, ValueState* state) noexcept nogil:
    return footprint(spiller.function.target, state.value)


cdef inline SpillBlock* header_of(Spiller* spiller, const MLoop* loop) noexcept nogil:
    return &spiller.blocks[loop.header.index]


cdef inline uint32_t end_of(const MLoop* loop) noexcept nogil:
    return loop.last.instrs.last.mark.point


cdef inline void cover(ValueState* state, uint32_t point) noexcept nogil:
    if state != NULL:
        state.interval.start = min(state.interval.start, point)
        state.interval.end = max(state.interval.end, point)
