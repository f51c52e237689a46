"""Questions about the operands of an instruction."""
from libc.stdint cimport uint32_t

from gcnback._core.isa.inst cimport IDXEN, LITERAL, NO_REG, OFFEN, Inst
from gcnback._core.isa.opcode cimport Format, Opcode, OpInfo, slot_dwords
from gcnback._core.isa.target cimport Target


cdef inline uint32_t use_dwords(
    const Target* target, const Inst* inst, const OpInfo* info, uint32_t format, uint32_t use
) noexcept nogil:
    if use == 0 and format == Format.GLOBAL_MEMORY and inst.src[1] != NO_REG:
        return 1
    if use == 0 and format == Format.MUBUF and inst.mods.addressing == OFFEN | IDXEN:
        return 2
    return slot_dwords(target, &info.uses[use])


cdef inline bint has_literal(const Inst* inst, const OpInfo* info) noexcept nogil:
    cdef uint32_t use
    for use in range(info.use_count):
        if inst.src[use] == LITERAL:
            return True
    return False


cdef inline bint takes_immediate(uint32_t op, uint32_t format) noexcept nogil:
    if format == Format.SOPP:
        return op not in (
            Opcode.S_ENDPGM, Opcode.S_CODE_END, Opcode.S_BARRIER, Opcode.S_WAIT_IDLE,
            Opcode.S_WAKEUP, Opcode.S_ICACHE_INV, Opcode.S_SET_GPR_IDX_OFF
        )
    return format == Format.SOPK or op in (
        Opcode.S_SET_GPR_IDX_ON, Opcode.S_SENDMSG_RTN_B32, Opcode.S_SENDMSG_RTN_B64
    )
