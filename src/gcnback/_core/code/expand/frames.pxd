"""Machine code for the calling convention of target/abi/calling_convention.pxd."""
from gcnback._core.code.expand.state cimport Lowering
from gcnback._core.mir.ir cimport Instr

# Completes the frame's layout too, and so kernel.usage.scratch_bytes.
cdef extern void lower_prologue(Lowering* lowering) noexcept nogil
cdef extern void lower_call(Lowering* lowering, const Instr* instr) noexcept nogil
cdef extern void lower_return(Lowering* lowering) noexcept nogil
cdef extern void lower_alloca(Lowering* lowering, const Instr* instr) noexcept nogil
# Before and after inline assembly: if it clobbers the stack's registers, they wait in lanes.
cdef extern void guard_stack(
    Lowering* lowering, const Instr* assembly, bint is_before
) noexcept nogil
