"""A kernel as its launcher sees it: arguments, preloaded registers and resources."""
from libc.stdint cimport uint32_t

from gcnback._core.support.arena cimport Vec
from gcnback._core.target.processor cimport Target

cdef enum:
    LARGEST_WORKGROUP = 1024

cdef enum Space:
    FLAT = 0
    GLOBAL = 1
    REGION = 2
    LDS = 3
    CONSTANT = 4
    PRIVATE = 5
    CONSTANT32 = 6
    BUFFER_FAT = 7
    BUFFER_RESOURCE = 8

# Who loads the object: the triples amdgcn-amd-amdhsa, -mesa-mesa3d, amdgcn-- and -amd-amdpal.
cdef enum Abi:
    HSA, MESA3D, BARE, PAL

cdef enum ShaderStage:
    NO_STAGE  # a kernel or a function
    LOCAL, HULL, EXPORT, GEOMETRY, VERTEX, PIXEL, COMPUTE

# A chained function is a compute shader that another one jumps to.
cdef enum Chaining:
    UNCHAINED
    CHAINED  # It leaves the inactive lanes of v8 and the later VGPRs as they were.
    CHAINED_PRESERVING  # It leaves their active lanes too.
    CHAINED_WHOLE_WAVE  # It turns all lanes on, and so has no inactive ones.

# What keeps more waves from sharing a SIMD.
cdef enum Limit:
    WAVE_SLOTS, VGPRS, SGPRS, LDS_BYTES

# What the hardware can preload, in its order.
cdef enum Input:
    DISPATCH_PTR, QUEUE_PTR, KERNARG_PTR, DISPATCH_ID
    WORKGROUP_X, WORKGROUP_Y, WORKGROUP_Z
    WORKITEM_X, WORKITEM_Y, WORKITEM_Z
    INPUT_COUNT

# A runtime launches the last two kinds itself, when it loads and unloads the object.
cdef enum KernelKind:
    NORMAL_KERNEL, INIT_KERNEL, FINI_KERNEL

# What a runtime sets up for a kernel that lists the hidden argument for it.
cdef enum Service:
    PRINTF_BUFFER = 1
    HOSTCALL = 2
    MULTIGRID_SYNC = 4
    HEAP = 8
    DEFAULT_QUEUE = 16
    COMPLETION_ACTION = 32
    OWN_QUEUE = 64

cdef struct Argument:
    const char* name  # NULL if it has none
    uint32_t offset
    uint32_t size
    uint32_t alignment
    uint32_t pointee_alignment  # of an LDS pointer
    bint is_pointer
    uint32_t space  # A pointer may be into any space, even one that is no Space.
    const char* opaque_kind  # It is NULL but for OpenCL's "image", "sampler", "queue" and "pipe".
    const char* access  # An image or a pipe may be "read_only", "write_only" or "read_write".

# What the source asks for. A function gets what suits all the kernels that reach it.
cdef struct KernelAttributes:
    uint32_t max_workgroup_size
    uint32_t required_size[3]  # These are zeros if any size will do.
    uint32_t min_waves  # For each SIMD; it is 0 if unstated.
    bint flushes_f32
    bint flushes_f16_f64
    bint ignores_ieee  # IEEE mode is off, so no instruction quiets a signalling NaN.
    bint clamps_to_nan  # Otherwise clamping turns a NaN into 0.
    uint32_t max_vgprs  # These, and the next, are 0 if unstated.
    uint32_t max_sgprs
    uint32_t vgpr_block  # VGPRs are allocated as the code runs, so many at a time; or it is 0.
    uint32_t max_workgroups[3]
    uint32_t code_alignment
    uint32_t hidden_bytes  # The hidden arguments take at least so many, if any is read.
    uint32_t reserved_lds  # The source has laid out so many bytes from address 0 itself.
    uint32_t unused_services  # It has a bit for each Service.
    bint has_uniform_workgroups  # The grid is a whole number of workgroups.
    KernelKind kind
    bint forgoes_agprs  # Neither it nor any callee uses one.

# What the code finds when it starts.
cdef struct EntryState:
    Vec[Argument] arguments
    uint32_t argument_bytes  # These are the explicit arguments. Hidden ones follow, aligned to 8.
    bint has_hidden_arguments
    uint32_t inputs  # It has a bit for each Input that the code reads.
    uint32_t inreg_bytes  # The leading arguments that ask to be preloaded end here.
    uint32_t preloaded_dwords  # So many dwords of the arguments arrive in the last user SGPRs.
    bint needs_flat_scratch  # It must set that register up, for flat pointers to its stack.
    uint32_t argument_sgprs  # In a shader, this is one past the last that the hardware fills.
    uint32_t argument_vgprs

# How it calls and is called.
cdef struct CallState:
    Vec[Kernel*] callees  # Its remaining calls may reach these.
    bint makes_calls
    bint calls_outside  # It, or a callee, may call code that a linker adds.
    bint is_called_from_outside  # Such code may call it.
    bint has_dynamic_allocas
    uint32_t callee_inputs  # It passes these inputs on, whether or not it reads them.
    uint32_t stack_argument_bytes  # They open a function's frame.
    bint follows_gfx  # It is called, or calls, by the convention amdgpu_gfx.
    bint is_compiled  # Its `usage` is final, and so are the next two.
    uint32_t callee_sgprs  # No call of its own writes a register from these on.
    uint32_t callee_vgprs

# All of this is zero in a kernel or a function.
cdef struct ShaderState:
    ShaderStage stage
    Chaining chaining
    bint returns_values  # It is a part: it falls off its end, into the code that is put after it.
    uint32_t result_sgprs
    uint32_t pixel_inputs_enabled  # SPI_PS_INPUT_ENA
    uint32_t pixel_inputs_allocated  # SPI_PS_INPUT_ADDR
    bint exports_color  # The hardware then waits for an export, even from a wave that dies.
    bint exports_depth
    bint has_quad_outputs  # Its results must be right in helper lanes too.
    uint32_t table_high  # The high half of the address of PAL's table, or all ones for the code's.

# What the compiled code takes. In the end, that of a kernel covers its callees.
cdef struct ResourceUsage:
    uint32_t lds_bytes
    uint32_t scratch_bytes  # For each work-item.
    bint has_dynamic_stack  # scratch_bytes may not be enough: it recurses, or sizes vary.
    uint32_t sgprs  # Each of these is one past the highest general register that is named.
    uint32_t vgprs
    uint32_t agprs
    uint32_t sgpr_spills
    uint32_t vgpr_spills

# Whatever is compiled has one: a kernel, a shader or a called function. It outlives every IR.
cdef struct Kernel:
    const char* name
    uint32_t position
    uint32_t index  # In module.functions.
    Abi abi
    bint is_function
    KernelAttributes attributes
    EntryState entry
    CallState calls
    ShaderState shader
    ResourceUsage usage

# The operand code of the first register of an input, given all of kernel.entry.inputs.
cdef extern uint32_t input_register(
    const Kernel* kernel, const Target* target, Input input
) noexcept nogil
# The most VGPRs with which `waves` waves share a SIMD and a whole workgroup still launches.
cdef extern uint32_t vgpr_budget(
    const Kernel* kernel, const Target* target, uint32_t waves
) noexcept nogil
# Waves per SIMD.
cdef extern uint32_t occupancy(const Kernel* kernel, const Target* target) noexcept nogil
cdef extern Limit occupancy_limit(const Kernel* kernel, const Target* target) noexcept nogil
# How many SGPRs precede the workgroup ids.
cdef extern uint32_t user_sgprs(const Kernel* kernel, const Target* target) noexcept nogil
# The first preloaded argument. The pair before it initializes flat scratch, if that is needed.
cdef extern uint32_t first_preloaded_sgpr(const Kernel* kernel, const Target* target) noexcept nogil
# Without architected scratch: where the wave's scratch starts, in that of the launch.
cdef extern uint32_t scratch_offset_register(
    const Kernel* kernel, const Target* target
) noexcept nogil
# kernel.usage.sgprs and the special registers that are allocated with them.
cdef extern uint32_t total_sgprs(const Kernel* kernel, const Target* target) noexcept nogil
# kernel.usage.vgprs, with the accumulation registers: a file of their own is allocated alike.
cdef extern uint32_t total_vgprs(const Kernel* kernel, const Target* target) noexcept nogil
# As vgpr_budget, but counting accumulation registers too.
cdef extern uint32_t vgpr_file_share(
    const Kernel* kernel, const Target* target, uint32_t waves
) noexcept nogil
