"""Scratch memory in machine code.

MIR reaches it by `scratch_*` instructions on every processor. Without architected scratch they
become buffer instructions, a dword at most each, through a descriptor whose base is the wave's own.
It is in s[0:3] in code with a stack, and else above the allocated SGPRs. A scalar address, which is
only ever the frame's, then counts the bytes of the whole wave: see `stack_unit`.
"""
from libc.stdint cimport uint32_t

from gcnback._core.code.expand.state cimport Lowering
from gcnback._core.target.isa.inst cimport Inst

# The first code of a kernel or a shader, while its inputs are intact.
cdef extern void set_up_scratch(Lowering* lowering) noexcept nogil
cdef extern void use_descriptor(const Lowering* lowering, Inst* scratch_access) noexcept nogil
# Stores or loads up to four registers, `offset` bytes into the frame at SGPR `base` (or NO_REG).
cdef extern void access_scratch(
    Lowering* lowering, bint is_spill, uint32_t reg, uint32_t size, uint32_t base, uint32_t offset
) noexcept nogil
