"""Finds an instruction's operands in a wave's registers, and notes which it reads and writes."""
from libc.stdint cimport uint32_t

from gcnback._core.isa.inst cimport Inst
from gcnback._core.isa.opcode cimport Slot
from gcnback._core.sim.semantics cimport Kind
from gcnback._core.sim.state cimport Machine, Operand, Step

cdef int check_vgprs(Machine* machine, uint32_t first, uint32_t count) except -1 nogil
# Each fills `out` with the whole operand, without modifiers, and faults if it lies beyond the
# registers that the descriptor asks for. `slot` says how to read a constant.
cdef int read_operand(
    Machine* machine, Step* step, const Inst* inst, uint32_t code, const Slot* slot,
    uint32_t dwords, Kind kind, Operand* out
) except -1 nogil
cdef int use(
    Machine* machine, Step* step, const Inst* inst, uint32_t index, Kind kind, Operand* out
) except -1 nogil
cdef int define(
    Machine* machine, Step* step, const Inst* inst, uint32_t index, Kind kind, Operand* out
) except -1 nogil
