"""Scratch memory in machine code.

MIR reaches it by `scratch_*` instructions on every processor. Without architected scratch they
become buffer instructions, a dword at most each, through a descriptor whose base is the wave's own.
It is in s[0:3] in code with a stack, and else above the allocated SGPRs. A scalar address, which is
only ever the frame's, then counts the bytes of the whole wave: see `stack_unit`.
"""
from libc.stdint cimport uint32_t

from gcnback._core.emit.lower_code cimport Lowering
from gcnback._core.isa.inst cimport Inst

# The first code of a kernel or a shader, while its inputs are intact.
cdef int set_up_scratch(Lowering* lowering) except -1 nogil
cdef void use_descriptor(const Lowering* lowering, Inst* scratch_access) noexcept nogil
# Stores or loads up to four registers, `offset` bytes into the frame at SGPR `base` (or NO_REG).
cdef void access_scratch(
    Lowering* lowering, bint is_spill, uint32_t reg, uint32_t size, uint32_t base, uint32_t offset
) noexcept nogil
