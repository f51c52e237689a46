"""Lowers the start of a link of a chain, and its jump to the next."""
from gcnback._core.code.expand.state cimport Lowering
from gcnback._core.mir.ir cimport Instr
from gcnback._core.module.module cimport Assembly

# This saves the registers that the link must leave as they were. It precedes the prologue.
cdef extern void begin_link(Lowering* lowering) noexcept nogil
cdef extern void lower_chain(
    Lowering* lowering, const Assembly* jump, const Instr* instr
) noexcept nogil
cdef extern void lower_inactive_input(Lowering* lowering, const Instr* instr) noexcept nogil
# This refuses a shader that needs more VGPRs than its one block.
cdef extern void check_vgpr_block(Lowering* lowering) noexcept nogil
