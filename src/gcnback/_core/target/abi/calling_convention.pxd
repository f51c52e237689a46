"""How functions are called: the registers of LLVM's C convention for AMDGPU.

| what                                    | where                                   |
| --------------------------------------- | --------------------------------------- |
| arguments, a dword each                 | v0 to v30, then the stack               |
| `inreg` arguments                       | s0 to s3, s16 to s29, then as the rest  |
| results                                 | v0 to v31, or where v0 points           |
| dispatch, queue, hidden arguments, id   | s[4:5], s[6:7], s[8:9], s[10:11]        |
| workgroup ids; work-item ids, packed    | s12 to s14; v31                         |
| where dynamic LDS starts                | s15                                     |
| return address, stack and frame pointer | s[30:31], s32, s33                      |

The stack grows upwards, in each lane's scratch. A frame starts at the caller's stack pointer and
holds the stack arguments, the objects, the spills and the saved registers, in that order. A callee
leaves the inactive lanes of every VGPR as they were.

Without architected scratch, s[0:3] hold the scratch descriptor and no arguments, and s32 and s33
count the bytes of the whole wave. Architected workgroup ids are not passed. Between relocatable
objects, arguments also take the SGPRs of the inputs that the callee promises not to use.

amdgpu_gfx passes no ids or pointers. Its arguments are in v0 to v31 and s4 to s29, which a callee
keeps, but an i1 is on the stack. Its results are in v0 to v135. All functions of a module follow
one convention.
"""
from libc.stdint cimport uint32_t

from gcnback._core.support.bits cimport trailing_zeros
from gcnback._core.target.abi.kernel cimport Input, Kernel
from gcnback._core.target.isa.inst cimport NO_REG, VGPR0
from gcnback._core.target.processor cimport Feature, Target, has

cdef enum:
    ARGUMENT_VGPRS = 31
    RESULT_VGPRS = 32
    DYNAMIC_LDS = 15  # a bit beside those of the Inputs, and its SGPR
    EVERY_INPUT = (1 << Input.INPUT_COUNT) - 1 | 1 << DYNAMIC_LDS
    FIRST_RESERVED = 26  # in code with a stack, no value is given these; lowering uses the first 4
    RETURN_ADDRESS = 30
    STACK_POINTER = 32
    FRAME_POINTER = 33
    RESERVED_END = 34
    STAND_INS = 40  # in MIR, these 4 hold the arguments that cross a call in reserved SGPRs
    CALLEE_ADDRESS = 44
    AROUND_ASSEMBLY = 250  # stand for s32, s33 and any descriptor, while assembly clobbers them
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


cdef inline uint32_t input_sgprs(uint32_t inputs) noexcept nogil:
    """Both have a bit for each."""
    cdef uint32_t sgprs = inputs & 1U << DYNAMIC_LDS, input
    for input in range(Input.WORKITEM_X):
        if inputs >> input & 1:
            sgprs |= (3U if input < Input.WORKGROUP_X else 1U) << implicit_register(input)
    return sgprs


cdef inline uint32_t first_argument_sgpr(const Target* target) noexcept nogil:
    return 0 if has(target, Feature.ARCHITECTED_SCRATCH) else 4


cdef inline uint32_t argument_vgprs(const Kernel* kernel) noexcept nogil:
    return ARGUMENT_VGPRS + (kernel.calls.follows_gfx != 0)


cdef inline uint32_t argument_sgprs(
    const Kernel* kernel, const Target* target, uint32_t unused_inputs
) noexcept nogil:
    """It has a bit for each SGPR that an argument can take. They are taken from the lowest up."""
    cdef uint32_t sgprs = (1U << RETURN_ADDRESS) - 1
    if kernel.calls.follows_gfx:
        return sgprs & ~0xFU
    return sgprs & ~((1U << first_argument_sgpr(target)) - 1 | input_sgprs(~unused_inputs))


cdef inline uint32_t take_argument_sgpr(const Kernel* kernel, uint32_t* sgprs) noexcept nogil:
    """Removes the lowest from the set, and gives it as MIR names it."""
    cdef uint32_t reg = trailing_zeros(sgprs[0])
    sgprs[0] &= sgprs[0] - 1
    return reg if reg < first_reserved(kernel) else reg - FIRST_RESERVED + STAND_INS


cdef inline uint32_t first_reserved(const Kernel* kernel) noexcept nogil:
    """Of RESERVED_END - FIRST_RESERVED in a row."""
    return RETURN_ADDRESS if kernel.calls.follows_gfx else FIRST_RESERVED


cdef inline uint32_t first_temporary(const Kernel* kernel) noexcept nogil:
    """Of the four reserved SGPRs that lowering uses."""
    return RESERVED_END if kernel.calls.follows_gfx else FIRST_RESERVED


cdef inline uint32_t stack_unit(const Target* target) noexcept nogil:
    """How far the stack pointer moves for one byte of each lane."""
    return 1 if has(target, Feature.ARCHITECTED_SCRATCH) else target.wave_size


cdef inline bint moves_stack_pointer(const Kernel* kernel) noexcept nogil:
    return kernel.calls.makes_calls or kernel.calls.has_dynamic_allocas


cdef inline bint has_stack(const Kernel* kernel) noexcept nogil:
    return kernel.is_function or moves_stack_pointer(kernel)


cdef inline bint needs_descriptor(const Kernel* kernel, const Target* target) noexcept nogil:
    if has(target, Feature.ARCHITECTED_SCRATCH):
        return False
    return kernel.usage.scratch_bytes != 0 or has_stack(kernel)


cdef inline uint32_t frame_register(const Kernel* kernel) noexcept nogil:
    """A kernel's frame is at address 0."""
    if not kernel.is_function:
        return NO_REG
    return FRAME_POINTER if moves_stack_pointer(kernel) else STACK_POINTER
