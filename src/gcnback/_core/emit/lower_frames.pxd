"""Machine code for the calling convention of isa/convention.pxd."""
from gcnback._core.emit.lower_code cimport Lowering
from gcnback._core.mir.ir cimport Instr

# Completes the frame's layout too, and so kernel.scratch_bytes.
cdef void lower_prologue(Lowering* lowering) noexcept nogil
cdef void lower_call(Lowering* lowering, const Instr* instr) noexcept nogil
cdef void lower_return(Lowering* lowering) noexcept nogil
cdef void lower_alloca(Lowering* lowering, const Instr* instr) noexcept nogil
# Before and after inline assembly: if it clobbers the stack's registers, they wait in lanes.
cdef void guard_stack(Lowering* lowering, const Instr* assembly, bint is_before) noexcept nogil
