"""The registers that a call, a return or inline assembly leaves to values that it does not name."""
from libc.stdint cimport uint32_t

from gcnback._core.mir.convention cimport (
    RegisterSet, add_registers, is_member, is_precoloured, kept_across, no_registers,
)
from gcnback._core.mir.ir cimport Bank, Function, Instr, Operand, in_bank
from gcnback._core.target.abi.calling_convention cimport (
    FIRST_RESERVED, RESERVED_END, first_reserved, has_stack,
)
from gcnback._core.target.isa.inst cimport VGPR0
from gcnback._core.target.isa.opcode cimport Opcode
from gcnback._core.target.processor cimport Feature, has


cdef inline RegisterSet reserved_registers(const Function* function, uint32_t bank) noexcept nogil:
    registers = no_registers()
    if bank == Bank.SGPR and has_stack(function.kernel):
        add_registers(&registers, first_reserved(function.kernel), RESERVED_END - FIRST_RESERVED)
        if not has(function.target, Feature.ARCHITECTED_SCRATCH):
            add_registers(&registers, 0, 4)  # the scratch descriptor
    return registers


cdef inline bint is_precoloured_in(const Operand* operand, uint32_t bank) noexcept nogil:
    if not is_precoloured(operand) or in_bank(operand, Bank.SCC_BIT):
        return False
    return (operand.reg >= VGPR0) == (bank == Bank.VGPR)


cdef inline RegisterSet blocked_registers(
    const Function* function, const Instr* instr, uint32_t bank
) noexcept nogil:
    cdef uint32_t i
    registers = reserved_registers(function, bank)
    if instr.op == Opcode.P_CALL:
        kept = kept_across(function.kernel, instr, bank)
        for i in range(4):
            registers.words[i] |= ~kept.words[i]
    for i in range(instr.def_count):
        if is_precoloured_in(&instr.defs[i], bank):
            add_registers(&registers, instr.defs[i].reg % VGPR0, instr.defs[i].size)
    for i in range(instr.use_count):
        if is_precoloured_in(&instr.uses[i], bank):
            add_registers(&registers, instr.uses[i].reg % VGPR0, instr.uses[i].size)
    return registers


cdef inline int first_gap(
    const RegisterSet* taken, uint32_t first, uint32_t ceiling, uint32_t size, uint32_t step
) noexcept nogil:
    """Finds the lowest room for a tuple from `first` on, or -1."""
    cdef uint32_t run = 0
    while first + size <= ceiling:
        if is_member(taken, first + run):
            first += step
            run = 0
        else:
            run += 1
            if run == size:
                return first
    return -1
