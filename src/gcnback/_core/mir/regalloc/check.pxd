"""Proves that allocated MIR computes what the MIR before allocation did."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.mir.ir cimport Function, Instr, Operand
from gcnback._core.support.arena cimport Vec

# An instruction as it was.
cdef struct Original:
    Instr* instr
    Operand* defs
    Operand* uses
    uint32_t op
    uint32_t def_count
    uint32_t use_count

cdef struct Snapshot:
    Vec[Original]* blocks
    uint64_t** symbols  # for each dword of each value, a name for its bits
    uint32_t frame_bytes  # scratch that is not for spills

# It is taken before `spill`.
cdef extern Snapshot* snapshot(Function* function) noexcept nogil
# The function must be ALLOCATED. With no snapshot, as for parsed text, it trusts the values' names.
cdef extern void check_allocation(Function* function, Snapshot* before) noexcept nogil
