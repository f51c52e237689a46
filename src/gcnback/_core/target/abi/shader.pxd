"""What the DAG's graphics nodes carry in their immediates, and where a shader's registers are."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.target.abi.calling_convention cimport has_stack
from gcnback._core.target.abi.kernel cimport Abi, Kernel, ShaderStage
from gcnback._core.target.isa.inst cimport COMPRESSED
from gcnback._core.target.processor cimport Feature, Target, has

cdef enum:
    MOST_SHADER_SGPRS = 44  # of arguments, and of results
    MOST_SHADER_VGPRS = 136
    FIRST_CHAINED_VGPR = 8  # A chain passes its arguments from here on.
    PIXEL_INPUTS = 16  # the bits of SPI_PS_INPUT_ENA
    MERGED_WAVE_OFFSET = 5
    MERGED_USER_DATA = 8
    NO_TABLE_HIGH = -1
    ABOVE_RESERVED = 40  # no convention reserves an SGPR from here on


cdef inline bint is_exported(uint32_t channels, uint32_t flags, uint32_t word) noexcept nogil:
    """A compressed export has two channels in a word."""
    return (channels >> 2 * word & 3 if flags & COMPRESSED else channels >> word & 1) != 0


cdef inline bint is_merged(const Kernel* shader, const Target* target) noexcept nogil:
    """The hardware runs two stages as one there, and gives it eight SGPRs of its own."""
    if not has(target, Feature.MERGED_STAGES):
        return False
    return shader.shader.stage == ShaderStage.HULL or shader.shader.stage == ShaderStage.GEOMETRY


cdef inline uint32_t first_argument_sgpr(Abi abi) noexcept nogil:
    """RADV keeps the first two for the address of its table of rings."""
    return 2 if abi == Abi.MESA3D else 0


cdef inline uint32_t argument_shift(const Kernel* shader) noexcept nogil:
    """A stack needs SGPRs in which arguments may arrive, so MIR finds those further up."""
    return ABOVE_RESERVED if has_stack(shader) else 0


cdef inline uint32_t wave_offset_sgpr(const Kernel* shader, const Target* target) noexcept nogil:
    """Where the wave learns its place in scratch, if scratch is a buffer."""
    if is_merged(shader, target):
        return MERGED_WAVE_OFFSET
    return shader.entry.argument_sgprs
