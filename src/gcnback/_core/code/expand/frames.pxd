"""Machine code for the calling convention of target/abi/calling_convention.pxd."""
from gcnback._core.code.expand.state cimport Lowering
from gcnback._core.mir.ir cimport Instr
from gcnback._core.module.module cimport Assembly

# Completes the frame's layout too, and so kernel.usage.scratch_bytes.
cdef extern void lower_prologue(Lowering* lowering) noexcept nogil
cdef extern void lower_call(Lowering* lowering, const Instr* instr) noexcept nogil
cdef extern void lower_return(Lowering* lowering) noexcept nogil
cdef extern void lower_alloca(Lowering* lowering, const Instr* instr) noexcept nogil
# Before and after inline assembly: if it clobbers the stack's registers, they wait in lanes.
cdef extern void guard_stack(
    Lowering* lowering, const Instr* assembly, bint is_before
) noexcept nogil

# This saves what a link of a chain must leave as they were. It precedes the prologue.
cdef extern void begin_link(Lowering* lowering) noexcept nogil
cdef extern void lower_chain(
    Lowering* lowering, const Assembly* jump, const Instr* instr
) noexcept nogil
cdef extern void lower_inactive_input(Lowering* lowering, const Instr* instr) noexcept nogil
# This refuses a shader that needs more VGPRs than its one block.
cdef extern void check_vgpr_block(Lowering* lowering) noexcept nogil
