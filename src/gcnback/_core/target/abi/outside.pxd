"""What code in another object may use: the kernel's inputs, and its vector registers."""
from libc.stdint cimport uint32_t

from gcnback._core.target.abi.calling_convention cimport EVERY_INPUT
from gcnback._core.target.abi.kernel cimport Input, Kernel, vgpr_budget, vgpr_file_share
from gcnback._core.target.processor cimport Feature, Target, has

cdef enum:
    FIRST_KEPT_AGPR = 32  # In a unified file, LLVM's callees keep this one and those above.

cdef struct OutsideBudget:
    uint32_t vgprs
    uint32_t agprs


cdef inline OutsideBudget outside_budget(const Kernel* kernel, const Target* target) noexcept nogil:
    """It is all with which the largest workgroup still launches. Where AGPRs share the file, they
    get half, as they do in a function of LLVM's."""
    cdef bint forgoes_agprs = kernel.attributes.forgoes_agprs and not kernel.is_function
    cdef uint32_t half = vgpr_file_share(kernel, target, 1) // 2
    if forgoes_agprs or not has(target, Feature.ACCUMULATION_REGISTERS):
        return OutsideBudget(vgpr_budget(kernel, target, 1), 0)
    if has(target, Feature.SEPARATE_AGPR_FILE):
        return OutsideBudget(vgpr_budget(kernel, target, 1), vgpr_budget(kernel, target, 1))
    return OutsideBudget(half, half)


cdef inline uint32_t wanted_inputs(uint32_t unused) noexcept nogil:
    """These are all that its attributes leave. The work-item ids share the first one's register."""
    cdef uint32_t inputs = EVERY_INPUT & ~unused
    if inputs & (1 << Input.WORKITEM_Y | 1 << Input.WORKITEM_Z):
        inputs |= 1 << Input.WORKITEM_X
    return inputs
