"""What the immediate of an instruction means in MIR, where that depends on its opcode."""
from libc.stdint cimport int32_t, uint32_t

from gcnback._core.mir.ir cimport Bank, ExecUpdate, Instr


cdef inline uint32_t arrival_register(const Instr* instr) noexcept nogil:
    """A p_input arrives in the register with this operand code."""
    return instr.mods.imm


cdef inline uint32_t spill_slot(const Instr* instr) noexcept nogil:
    """A p_spill, p_reload or p_slot_phi names a lane, an AGPR or a byte of the frame."""
    return instr.mods.imm


cdef inline void set_spill_slot(Instr* instr, uint32_t slot) noexcept nogil:
    instr.mods.imm = slot


cdef inline ExecUpdate exec_update(const Instr* instr) noexcept nogil:
    return <ExecUpdate>instr.mods.imm


cdef inline void set_exec_update(Instr* instr, ExecUpdate update) noexcept nogil:
    instr.mods.imm = update


cdef inline uint32_t discard_kind(const Instr* instr) noexcept nogil:
    """A p_discard has a Discard."""
    return instr.mods.imm


cdef inline uint32_t start_kind(const Instr* instr) noexcept nogil:
    """A p_start_lanes has a Start. START_WITH_COUNT has more bytes, so it equals no other."""
    return instr.mods.imm


cdef inline uint32_t alloca_alignment(const Instr* instr) noexcept nogil:
    return instr.mods.imm


cdef inline uint32_t swap_opcode(const Instr* instr) noexcept nogil:
    """A p_swap_lanes becomes this instruction."""
    return instr.mods.imm


cdef inline uint32_t address_symbol(const Instr* instr) noexcept nogil:
    return instr.mods.imm


cdef inline uint32_t assembly_index(const Instr* instr) noexcept nogil:
    """A p_inline_asm stands for this one of Module.assemblies."""
    return instr.mods.imm


cdef inline int32_t memory_offset(const Instr* instr) noexcept nogil:
    """A load or a store adds so many bytes to its address."""
    return instr.mods.imm


cdef inline uint32_t callee_registers(const Instr* call, uint32_t bank) noexcept nogil:
    """A p_call writes no SGPR, or no VGPR, from this one on. It is 0 if that is unknown."""
    return <uint32_t>call.mods.imm >> 16 if bank == Bank.SGPR else call.mods.imm & 0xFFFF


cdef inline void set_callee_registers(Instr* call, uint32_t sgprs, uint32_t vgprs) noexcept nogil:
    call.mods.imm = sgprs << 16 | vgprs


cdef inline uint32_t traversal_fields(uint32_t op, uint32_t offset) noexcept nogil:
    """A p_traverse_stack has the opcode of its instruction, and that one's offset."""
    return op << 16 | offset


cdef inline uint32_t traversal_opcode(const Instr* instr) noexcept nogil:
    return instr.mods.imm >> 16


cdef inline uint32_t traversal_offset(const Instr* instr) noexcept nogil:
    return instr.mods.imm & 0xFFFF
