"""Sets of registers, and what target/abi/calling_convention.pxd means for MIR."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.mir.immediates cimport callee_registers
from gcnback._core.mir.ir cimport Bank, Function, Instr, Operand, OperandKind, in_bank
from gcnback._core.support.bits cimport count_ones
from gcnback._core.target.abi.calling_convention cimport (
    AROUND_ASSEMBLY, FRAME_POINTER, RETURN_ADDRESS, STACK_POINTER, first_argument_sgpr,
    moves_stack_pointer,
)
from gcnback._core.target.abi.kernel cimport Kernel
from gcnback._core.target.isa.inst cimport NO_REG, VCC, VGPR0
from gcnback._core.target.isa.opcode cimport Opcode

# A bit for each register of a bank.
cdef struct RegisterSet:
    uint64_t words[4]


cdef inline bint is_member(const RegisterSet* registers, uint32_t reg) noexcept nogil:
    return registers.words[reg >> 6] >> (reg & 63) & 1


cdef inline void add_registers(
    RegisterSet* registers, uint32_t first, uint32_t count
) noexcept nogil:
    cdef uint32_t reg
    for reg in range(first, first + count):
        registers.words[reg >> 6] |= 1ULL << (reg & 63)


cdef inline uint32_t count_members(const RegisterSet* registers) noexcept nogil:
    cdef uint32_t count = 0, i
    for i in range(4):
        count += count_ones(registers.words[i])
    return count


cdef inline RegisterSet no_registers() noexcept nogil:
    cdef RegisterSet registers
    registers.words[0] = registers.words[1] = registers.words[2] = registers.words[3] = 0
    return registers


cdef inline RegisterSet callee_saved(uint32_t bank) noexcept nogil:
    """They are s30-39, s48-55, s64-71, s80-87 and s96-105; v40-47, v56-63 and so on."""
    registers = no_registers()
    if bank == Bank.SGPR:
        registers.words[0] = 0x00FF_00FF_C000_0000ULL
        registers.words[1] = 0x0000_03FF_00FF_00FFULL
    else:
        registers.words[0] = 0xFF00_FF00_0000_0000ULL
        registers.words[1] = registers.words[2] = registers.words[3] = 0xFF00_FF00_FF00_FF00ULL
    return registers


cdef inline RegisterSet kept_across_calls(const Kernel* kernel, uint32_t bank) noexcept nogil:
    """amdgpu_gfx keeps s4-31 and s64-105."""
    registers = callee_saved(bank)
    if bank == Bank.SGPR and kernel.calls.follows_gfx:
        registers.words[0], registers.words[1] = 0x3_FFFF_FFF0ULL, 0x3FF_FFFF_FFFFULL
    return registers


cdef inline RegisterSet kept_across(
    const Kernel* kernel, const Instr* call, uint32_t bank
) noexcept nogil:
    """These are the convention's, and all above those that a known callee uses."""
    cdef uint32_t first = callee_registers(call, bank), end = VCC if bank == Bank.SGPR else 256
    registers = kept_across_calls(kernel, bank)
    if 0 < first < end:
        add_registers(&registers, first, end - first)
    return registers


cdef inline uint32_t lane_vgprs(const Function* function, uint32_t lanes) noexcept nogil:
    """Counts the VGPRs, from first_lane_vgpr on, for so many lanes of spilled SGPRs. If some lanes
    are in memory, the first VGPR only carries them there and back."""
    cdef uint32_t wave_size = function.target.wave_size
    cdef uint32_t in_vgprs = lanes - function.memory_lanes
    return (in_vgprs + wave_size - 1) // wave_size + (function.memory_lanes != 0)


cdef inline uint32_t vgpr_of_lane(const Function* function, uint32_t lane) noexcept nogil:
    return function.first_lane_vgpr + (
        lane_vgprs(function, lane + 1) - 1 if lane >= function.memory_lanes else 0
    )


cdef inline uint32_t wave_scratch_dwords(const Function* function) noexcept nogil:
    return function.whole_wave_slots + function.memory_lanes // function.target.wave_size


cdef inline bint has_precolours(const Instr* instr) noexcept nogil:
    """May its operands name any registers beforehand? Elsewhere only VCC can be named."""
    op = <Opcode>instr.op
    return op == Opcode.P_CALL or op == Opcode.P_RETURN or op == Opcode.P_INLINE_ASM


cdef inline bint is_precoloured(const Operand* operand) noexcept nogil:
    return operand.reg != NO_REG and operand.kind != OperandKind.FIXED


cdef inline RegisterSet written_registers(Function* function, Bank bank) noexcept nogil:
    """It needs allocated code, and does not count what callees write."""
    cdef uint32_t i
    registers = no_registers()
    for block in function.blocks:
        for instr in block.instrs:
            for i in range(instr.def_count if instr.op != Opcode.P_INPUT else 0):
                if in_bank(&instr.defs[i], bank):
                    add_registers(&registers, instr.defs[i].reg % VGPR0, instr.defs[i].size)
    return registers


cdef inline RegisterSet sgprs_to_save(Function* function) noexcept nogil:
    """In code with a stack, they get the last of function.spill_lanes, in order."""
    kernel = function.kernel
    written = written_registers(function, Bank.SGPR)
    cdef uint32_t descriptor = first_argument_sgpr(function.target)
    cdef bint loses_stack = written.words[0] & (3ULL << STACK_POINTER | (1U << descriptor) - 1) != 0
    registers = no_registers()
    if kernel.is_function:
        registers.words[0] = written.words[0] & kept_across_calls(kernel, Bank.SGPR).words[0]
        registers.words[1] = written.words[1] & kept_across_calls(kernel, Bank.SGPR).words[1]
        registers.words[0] &= ~(3ULL << STACK_POINTER)
        add_registers(&registers, RETURN_ADDRESS, 2 if kernel.calls.makes_calls else 0)
        add_registers(&registers, FRAME_POINTER, moves_stack_pointer(kernel))
    add_registers(&registers, AROUND_ASSEMBLY, 2 + descriptor if loses_stack else 0)
    return registers
