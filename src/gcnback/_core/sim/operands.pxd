"""Finds an instruction's operands in a wave's registers, and notes which it reads and writes."""
from libc.stdint cimport uint32_t

from gcnback._core.sim.arithmetic.semantics cimport Kind
from gcnback._core.sim.state cimport Machine, Operand, Step
from gcnback._core.target.isa.inst cimport Inst
from gcnback._core.target.isa.opcode cimport Slot

cdef extern void check_vgprs(Machine* machine, uint32_t first, uint32_t count) noexcept nogil
# Each fills `out` with the whole operand, without modifiers, and faults if it lies beyond the
# registers that the descriptor asks for. `slot` says how to read a constant.
cdef extern void read_operand(
    Machine* machine, Step* step, const Inst* inst, uint32_t code, const Slot* slot,
    uint32_t dwords, Kind kind, Operand* out
) noexcept nogil
cdef extern void use(
    Machine* machine, Step* step, const Inst* inst, uint32_t index, Kind kind, Operand* out
) noexcept nogil
cdef extern void define(
    Machine* machine, Step* step, const Inst* inst, uint32_t index, Kind kind, Operand* out
) noexcept nogil
