from libc.stdint cimport int32_t, uint32_t

from gcnback._core.code.function cimport Routine
from gcnback._core.code.object.shader_registers cimport float_mode, rsrc1, rsrc2, scratch_per_wave
from gcnback._core.interface.results cimport Result, deliver_result, kept_bytes, kept_string
from gcnback._core.interface.types cimport (
    GCNBACK_OK, gcnback_argument, gcnback_kernel, gcnback_shader,
)
from gcnback._core.support.arena cimport Arena, Text
from gcnback._core.target.abi.kernel cimport (
    Argument, Kernel, ShaderStage, occupancy, occupancy_limit, total_sgprs,
)
from gcnback._core.target.processor cimport Target


cdef extern from *:
    """
    static const char LIMIT_NAMES[][6] = {"waves", "vgprs", "sgprs", "lds"};
    static const char STAGE_NAMES[][3] = {"", "ls", "hs", "es", "gs", "vs", "ps", "cs"};
    """
    const char* LIMIT_NAMES[]  # by Limit
    const char* STAGE_NAMES[]  # by ShaderStage

ctypedef const gcnback_argument* ArgumentPointer

# These are generous guesses, names included. Too little room costs only another chunk.
cdef enum:
    ROOM_FOR_A_KERNEL = 1024
    ROOM_FOR_AN_ARGUMENT = 96


cdef gcnback_status deliver_outcome(Job* job, gcnback_result** out) noexcept nogil:
    cdef size_t room = <size_t>job.binary.size + job.listing.size + ROOM_FOR_A_KERNEL
    for routine in job.routines:
        room += ROOM_FOR_A_KERNEL + ROOM_FOR_AN_ARGUMENT * routine.kernel.entry.arguments.size
    return deliver_result(GCNBACK_OK, room, copy_outcome, job, out)


cdef void copy_outcome(Result* result, const void* finished) noexcept nogil:
    job, arena = <Job*>finished, &result.arena
    result.target = job.target.name
    copy_text(arena, &result.binary, &job.binary)
    if job.wants_listing:
        copy_text(arena, &result.listing, &job.listing)
    result.kernels.reserve(arena, job.routines.size)
    for routine in job.routines:
        if not routine.kernel.is_function:
            result.kernels.resize(arena, result.kernels.size + 1)
            describe_kernel(arena, &result.kernels.back(), routine)


cdef void copy_text(Arena* arena, Text* copy, const Text* text) noexcept nogil:
    copy.items, copy.size = kept_bytes(arena, text.items, text.size), text.size


cdef void describe_kernel(Arena* arena, gcnback_kernel* out, Routine* routine) noexcept nogil:
    k, target = routine.kernel, routine.target
    out.struct_size = sizeof(gcnback_kernel)
    out.name = kept_string(arena, k.name)
    out.wave_size = target.wave_size
    out.vgprs, out.agprs = max(k.usage.vgprs, k.entry.argument_vgprs), k.usage.agprs
    out.sgprs = total_sgprs(k, target)
    out.lds, out.scratch = k.usage.lds_bytes, k.usage.scratch_bytes
    out.uses_dynamic_stack = k.usage.has_dynamic_stack != 0
    out.vgpr_spills, out.sgpr_spills = k.usage.vgpr_spills, k.usage.sgpr_spills
    out.occupancy = occupancy(k, target)
    out.occupancy_limit = LIMIT_NAMES[<int>occupancy_limit(k, target)]
    describe_arguments(arena, out, k)
    if k.shader.stage != ShaderStage.NO_STAGE:
        out.shader = described_shader(arena, k, target)


cdef void describe_arguments(Arena* arena, gcnback_kernel* out, Kernel* kernel) noexcept nogil:
    """The client gets an array of pointers, so that the struct can grow."""
    cdef uint32_t i, count = kernel.entry.arguments.size
    cdef const gcnback_argument** arguments = arena.make[ArgumentPointer](count)
    for i in range(count):
        arguments[i] = described_argument(arena, &kernel.entry.arguments[i])
    out.arguments, out.argument_count = arguments, count


cdef const gcnback_argument* described_argument(Arena* arena, const Argument* a) noexcept nogil:
    cdef gcnback_argument* out = arena.make[gcnback_argument]()
    out.struct_size = sizeof(gcnback_argument)
    out.name = kept_string(arena, a.name)
    out.offset, out.size = a.offset, a.size
    out.address_space = <int32_t>a.space if a.is_pointer else -1
    return out


cdef const gcnback_shader* described_shader(
    Arena* arena, const Kernel* k, const Target* target
) noexcept nogil:
    cdef gcnback_shader* out = arena.make[gcnback_shader]()
    out.struct_size = sizeof(gcnback_shader)
    out.stage, out.is_part = STAGE_NAMES[<int>k.shader.stage], k.shader.returns_values != 0
    out.input_sgprs, out.input_vgprs = k.entry.argument_sgprs, k.entry.argument_vgprs
    out.ps_input_ena = k.shader.pixel_inputs_enabled
    out.ps_input_addr = k.shader.pixel_inputs_allocated
    out.rsrc1, out.rsrc2, out.float_mode = rsrc1(k, target), rsrc2(k, target), float_mode(k)
    out.scratch_per_wave = scratch_per_wave(k, target)
    return out
