"""What Modifiers.imm means in machine code, which depends on the instruction.

Only what packs or unpacks the bits uses the field itself: the encoder, the decoder and the parser.
"""
from libc.stdint cimport int32_t, uint32_t

from gcnback._core.target.isa.inst cimport Inst


cdef inline int32_t memory_offset(const Inst* inst) noexcept nogil:
    return inst.mods.imm


cdef inline void set_memory_offset(Inst* inst, int32_t offset) noexcept nogil:
    inst.mods.imm = offset


cdef inline uint32_t paired_offset(const Inst* inst, uint32_t which) noexcept nogil:
    """An LDS instruction with two addresses has two offsets, which count elements."""
    return inst.mods.imm >> 8 * which & 0xFF


cdef inline uint32_t target_block(const Inst* branch) noexcept nogil:
    """Until it is encoded, a branch names a block of its function by index."""
    return branch.mods.imm


cdef inline void set_target_block(Inst* branch, uint32_t block) noexcept nogil:
    branch.mods.imm = block


cdef inline uint32_t literal_symbol(const Inst* inst) noexcept nogil:
    """If a scalar instruction has `mods.addressing`, its literal is this symbol's address."""
    return inst.mods.imm


cdef inline void set_literal_symbol(Inst* inst, uint32_t symbol) noexcept nogil:
    inst.mods.imm = symbol


cdef inline uint32_t simm16(const Inst* inst) noexcept nogil:
    """The immediate of SOPK and SOPP is a constant, a count, a message or a hardware register."""
    return inst.mods.imm & 0xFFFF


cdef inline void set_simm16(Inst* inst, uint32_t value) noexcept nogil:
    inst.mods.imm = value & 0xFFFF


cdef inline uint32_t nop_states(const Inst* nop) noexcept nogil:
    return (nop.mods.imm & 15) + 1


cdef inline uint32_t dpp_control(const Inst* inst) noexcept nogil:
    """With DPP8, it has three bits for each of eight lanes."""
    return inst.mods.imm


cdef inline uint32_t indexed_reach(const Inst* move) noexcept nogil:
    """An INDEXED move may touch any of so many registers, from the one that it names on."""
    return move.mods.imm >> 1


cdef inline bint indexes_result(const Inst* move) noexcept nogil:
    """Otherwise it indexes its source."""
    return move.mods.imm & 1


cdef inline void set_indexed_reach(Inst* move, uint32_t dwords, bint of_result) noexcept nogil:
    move.mods.imm = dwords << 1 | of_result


cdef inline uint32_t export_target(const Inst* inst) noexcept nogil:
    return inst.mods.imm


cdef inline uint32_t truth_table(const Inst* bitop3) noexcept nogil:
    return bitop3.mods.imm


cdef inline uint32_t attribute_channel(const Inst* inst) noexcept nogil:
    return inst.mods.imm & 3


cdef inline uint32_t attribute_number(const Inst* inst) noexcept nogil:
    return inst.mods.imm >> 2 & 63


cdef inline uint32_t attribute_parameter(const Inst* inst) noexcept nogil:
    """v_interp_mov reads P10, P20 or P0, which are numbered in that order."""
    return inst.mods.imm >> 8
