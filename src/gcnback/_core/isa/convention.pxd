"""How functions are called: the registers of LLVM's C convention for AMDGPU.

| what                                    | where                                   |
| --------------------------------------- | --------------------------------------- |
| arguments, a dword each                 | v0 to v30, then the stack               |
| results                                 | v0 to v31, then the same stack words    |
| dispatch, queue, arguments, dispatch id | s[4:5], s[6:7], s[8:9], s[10:11]        |
| workgroup ids; work-item ids, packed    | s12 to s14; v31                         |
| where dynamic LDS starts                | s15                                     |
| return address, stack and frame pointer | s[30:31], s32, s33                      |

The stack grows upwards, in each lane's scratch. A frame starts at the caller's stack pointer and
holds the stack words, the objects, the spills and the saved registers, in that order. A callee
leaves the inactive lanes of every VGPR as they were.
"""
from libc.stdint cimport uint32_t

from gcnback._core.isa.inst cimport NO_REG, VGPR0
from gcnback._core.isa.kernel cimport Input, Kernel

cdef enum:
    ARGUMENT_VGPRS = 31
    RESULT_VGPRS = 32
    DYNAMIC_LDS = 15  # a bit beside those of the Inputs, and its SGPR
    CALLEE_ADDRESS = 16
    FIRST_RESERVED = 26  # in code with a stack, no value is given these; lowering uses the first 4
    RETURN_ADDRESS = 30
    STACK_POINTER = 32
    FRAME_POINTER = 33
    RESERVED_END = 34
    AROUND_ASSEMBLY = 254  # stands for s32 and s33, while inline assembly that clobbers them runs
    STACK_ALIGNMENT = 16
    STRIPE = 8  # from register 32 on, so many in a row are kept by callees, and so many not
    FEWEST_SGPRS = 72  # code with a stack is never limited to fewer: all a call takes must fit
    FEWEST_VGPRS = 48


cdef inline uint32_t implicit_register(uint32_t input) noexcept nogil:
    if input == DYNAMIC_LDS:
        return DYNAMIC_LDS
    if input < Input.WORKGROUP_X:
        return 4 + 2 * input
    return 8 + input if input < Input.WORKITEM_X else VGPR0 + <uint32_t>ARGUMENT_VGPRS


cdef inline bint moves_stack_pointer(const Kernel* kernel) noexcept nogil:
    return kernel.makes_calls or kernel.has_dynamic_allocas


cdef inline bint has_stack(const Kernel* kernel) noexcept nogil:
    return kernel.is_function or moves_stack_pointer(kernel)


cdef inline uint32_t frame_register(const Kernel* kernel) noexcept nogil:
    """A kernel's frame is at address 0."""
    if not kernel.is_function:
        return NO_REG
    return FRAME_POINTER if moves_stack_pointer(kernel) else STACK_POINTER
