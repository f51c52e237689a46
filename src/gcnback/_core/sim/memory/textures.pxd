"""Textures and samplers, by the descriptors that gcnback.sim makes: finding and filtering texels.

The layout of those descriptors is the simulator's own. Each has a seal, which junk lacks.
"""
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from gcnback._core.sim.memory.texels cimport TexelFormat
from gcnback._core.sim.state cimport Machine

cdef enum:
    SEAL_SEED = 0x47434E

cdef enum Wrap:
    REPEAT, MIRROR, CLAMP, BORDER

# A descriptor of all zeros gives one with no levels, in which every texel is out of bounds.
cdef struct Texture:
    uint64_t address  # of level 0; each further one lies in the next region
    uint32_t size[3]  # the third is the depth or the layers
    uint32_t levels
    uint32_t samples
    uint32_t dim
    TexelFormat format

cdef struct Sampler:
    bint is_linear
    bint blends_levels
    uint32_t wrap
    uint32_t comparison  # bits for less, equal and greater

cdef struct Texel:
    int64_t at[3]
    uint32_t level
    uint32_t sample

# What one lane asks a sampler for.
cdef struct Lookup:
    uint32_t lane
    uint32_t axes  # that are filtered
    double at[3]  # from 0 to 1
    int offsets[3]
    int64_t layer
    double lod
    bint compares
    double reference

cdef extern void read_texture(Machine* machine, const uint32_t* words, Texture* out) noexcept nogil
cdef extern void read_sampler(Machine* machine, const uint32_t* words, Sampler* out) noexcept nogil
cdef extern uint32_t extent(const Texture* texture, uint32_t axis, uint32_t level) noexcept nogil
# `out` becomes NULL for a texel that is out of bounds.
cdef extern void find_texel(
    Machine* machine, const Texture* texture, const Texel* texel, uint32_t lane, bint is_write,
    uint8_t** out
) noexcept nogil
cdef extern double clamped_lod(const Texture* texture, double lod) noexcept nogil
# Each gives four dwords: the filtered channels, or one channel of the four nearest texels.
cdef extern void filter_texels(
    Machine* machine, const Texture* texture, const Sampler* sampler, const Lookup* lookup,
    uint32_t* out
) noexcept nogil
cdef extern void gather_texels(
    Machine* machine, const Texture* texture, const Sampler* sampler, const Lookup* lookup,
    uint32_t channel, uint32_t* out
) noexcept nogil
