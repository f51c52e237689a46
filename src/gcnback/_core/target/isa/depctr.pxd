"""The fields of s_waitcnt_depctr, which waits for the dependency counters that it gives as zero."""
from libc.stdint cimport uint32_t

from gcnback._core.target.isa.immediates cimport simm16
from gcnback._core.target.isa.inst cimport Inst
from gcnback._core.target.isa.opcode cimport Opcode

cdef enum:
    SA_SDST = 0x0001  # The SALU has written its SGPRs.
    VA_VCC = 0x0002  # The VALU has written vcc.
    VM_VSRC = 0x001C  # Memory instructions have read their sources.
    VA_SDST = 0x0E00  # The VALU has written its SGPRs.
    VA_VDST = 0xF000  # The VALU has written its VGPRs.


cdef inline bint drains(const Inst* inst, uint32_t field) noexcept nogil:
    return inst.op == Opcode.S_WAITCNT_DEPCTR and simm16(inst) & field == 0
