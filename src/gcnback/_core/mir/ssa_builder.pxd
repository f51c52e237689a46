"""Builds SSA on the linear CFG for a lane mask that several blocks update in turn."""
from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport Function, Instr, MBlock, Operand, Value
from gcnback._core.support.arena cimport Vec

# The variable changes at the end of a block. The caller defines `value` from `old`.
cdef struct Update:
    MBlock* block
    Value* value
    Operand old

cdef struct ValueOnEntry:
    uint32_t generation  # of the variable whose value on entry this is
    Operand value

cdef struct Variables:
    Function* function
    MBlock** dominators  # immediate, in the linear CFG
    ValueOnEntry* entries  # by block
    Vec[uint32_t] passed
    Vec[Instr*] unfinished
    Vec[uint32_t] updated  # the blocks of the updates, sorted
    Value** values  # by block: what its update gives
    uint32_t generation
    MBlock* start
    Operand initial

cdef extern Variables* new_variables(Function* function) noexcept nogil
# The variable is `initial` on entry to `start`, which dominates the rest. Fills in the updates, and
# returns its value on entry to `reader`.
cdef extern Operand resolve(
    Variables* v, MBlock* start, Operand initial, Update* updates, uint32_t count, MBlock* reader
) noexcept nogil
# These do the same in steps, for a variable with several readers, or updates that do not all read
# it.
cdef extern void begin_variable(Variables* v, MBlock* start, Operand initial) noexcept nogil
cdef extern void add_update(
    Variables* v, MBlock* block, Value* value
) noexcept nogil  # in block order
cdef extern Operand on_entry(Variables* v, MBlock* block) noexcept nogil
cdef extern void end_variable(Variables* v) noexcept nogil

cdef extern Value* new_mask(Function* function) noexcept nogil
# Adds a scalar operation on lane masks before the block's terminator: `op` is its 32-bit opcode, or
# P_COPY of `a`. It defines `value`, or a new one if that is NULL.
cdef extern Operand emit_on_masks(
    Function* function, MBlock* block, uint32_t op, Value* value, Operand a, Operand b
) noexcept nogil
