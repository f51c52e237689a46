from libc.math cimport ceil, floor
from libc.string cimport memset

from gcnback._core.sim.arithmetic.formulas cimport to_signed
from gcnback._core.sim.memory.addresses cimport global_bytes
from gcnback._core.sim.memory.texels cimport is_integer, texel_bytes, unpack_texel
from gcnback._core.sim.report cimport fault
from gcnback._core.sim.state cimport REGION_SHIFT
from gcnback._core.support.bits cimport as_f32, f32_bits
from gcnback._core.target.isa.inst cimport Dim


cdef bint is_sealed(const uint32_t* words, uint32_t count) noexcept nogil:
    cdef uint32_t seal = SEAL_SEED, i
    for i in range(count):
        seal = seal * 33 + words[i]
    return seal == words[count]


cdef void read_texture(Machine* machine, const uint32_t* words, Texture* out) noexcept nogil:
    memset(out, 0, sizeof(Texture))
    if words[0] | words[1] | words[2] | words[3] | words[4] | words[5] == 0:
        return
    out.address = words[0] | <uint64_t>words[1] << 32
    out.size[0], out.size[1], out.size[2] = words[2] & 0xFFFF, words[2] >> 16, words[3] & 0xFFFF
    out.levels, out.dim = words[3] >> 16 & 15, words[3] >> 24 & 7
    out.format, out.samples = TexelFormat(words[4] & 15, words[4] >> 4 & 7), words[4] >> 8
    if not is_sealed(words, 5):
        fault(machine, "the image resource is not the descriptor of a Texture")
    if texel_bytes(out.format) == 0:
        fault(machine, "no processor has this Texture's format")


cdef void read_sampler(Machine* machine, const uint32_t* words, Sampler* out) noexcept nogil:
    if not is_sealed(words, 3):
        fault(machine, "the sampler is not the descriptor of a Sampler")
    out[0] = Sampler(words[0] & 1, words[0] >> 1 & 1, words[1], words[2])


cdef uint32_t extent(const Texture* texture, uint32_t axis, uint32_t level) noexcept nogil:
    if level >= texture.levels:
        return 0
    cdef bint shrinks = axis < 2 or texture.dim == Dim.DIM_3D
    return max(texture.size[axis] >> level, 1U) if shrinks else texture.size[axis]


cdef void find_texel(
    Machine* machine, const Texture* texture, const Texel* texel, uint32_t lane, bint is_write,
    uint8_t** out
) noexcept nogil:
    cdef uint64_t index = 0, size
    cdef uint32_t count = texel_bytes(texture.format)
    cdef int axis
    out[0] = NULL
    for axis in range(2, -1, -1):
        size = extent(texture, axis, texel.level)
        if <uint64_t>texel.at[axis] >= size:
            return
        index = index * size + texel.at[axis]
    if texel.sample < texture.samples:
        index = (index * texture.samples + texel.sample) * count
        index += texture.address + (<uint64_t>texel.level << REGION_SHIFT)
        out[0] = global_bytes(machine, lane, index, count, is_write)


cdef int64_t wrapped(int64_t at, int64_t size, uint32_t wrap) noexcept nogil:
    if size == 0 or wrap == Wrap.BORDER:
        return at
    if wrap == Wrap.CLAMP:
        return min(max(at, 0), size - 1)
    at = (at % (2 * size) + 2 * size) % (2 * size)
    return at if at < size else at - size if wrap == Wrap.REPEAT else 2 * size - 1 - at


cdef double corner(
    const Texture* texture, const Sampler* sampler, const Lookup* lookup, bint is_linear,
    uint32_t sides, Texel* texel
) noexcept nogil:
    """Finds the texel on the far side of each axis in `sides`, and returns its weight."""
    cdef uint32_t wrap = Wrap.CLAMP if texture.dim == Dim.DIM_CUBE else sampler.wrap, axis
    cdef double weight = 1, position, beyond
    cdef int64_t size, at
    texel.at[1], texel.sample = 0, 0
    texel.at[2] = wrapped(lookup.layer, extent(texture, 2, texel.level), Wrap.CLAMP)
    for axis in range(lookup.axes):
        size = extent(texture, axis, texel.level)
        position = lookup.at[axis] * size - (0.5 if is_linear else 0.0)
        beyond = position - floor(position) if is_linear else 0.0
        if beyond != beyond:
            beyond = 0
        weight *= beyond if sides >> axis & 1 else 1 - beyond
        at = to_signed(floor(position), 32) + lookup.offsets[axis] + (sides >> axis & 1)
        texel.at[axis] = wrapped(at, size, wrap)
    return weight


cdef void fetch(
    Machine* machine, const Texture* texture, const Sampler* sampler, const Lookup* lookup,
    const Texel* texel, uint32_t* out
) noexcept nogil:
    cdef uint8_t* host
    cdef double depth
    cdef uint32_t outcome
    find_texel(machine, texture, texel, lookup.lane, False, &host)
    unpack_texel(texture.format, host, out)
    if lookup.compares:
        depth = as_f32(out[0])
        outcome = (lookup.reference == depth) + 2 * (lookup.reference > depth)
        out[0] = f32_bits(<float>(sampler.comparison >> outcome & 1))


cdef double clamped_lod(const Texture* texture, double lod) noexcept nogil:
    return min(lod, max(texture.levels, 1U) - 1.0) if lod > 0 else 0.0


cdef inline uint32_t nearest_level(const Texture* texture, double lod) noexcept nogil:
    return <uint32_t>(ceil(clamped_lod(texture, lod) + 0.5) - 1)


cdef void filter_texels(
    Machine* machine, const Texture* texture, const Sampler* sampler, const Lookup* lookup,
    uint32_t* out
) noexcept nogil:
    cdef double lod = clamped_lod(texture, lookup.lod), share, weight
    cdef double totals[4]
    cdef uint32_t upper, sides, channel
    cdef Texel texel
    if not sampler.blends_levels or is_integer(texture.format):
        lod = nearest_level(texture, lod)
    if is_integer(texture.format):
        texel.level = <uint32_t>lod
        corner(texture, sampler, lookup, False, 0, &texel)
        fetch(machine, texture, sampler, lookup, &texel, out)
        return
    totals[:] = [-0.0, -0.0, -0.0, -0.0]
    for upper in range(2):
        texel.level = <uint32_t>lod + upper
        share = lod - floor(lod) if upper else 1 - (lod - floor(lod))
        for sides in range(1U << lookup.axes if sampler.is_linear else 1U):
            weight = share * corner(texture, sampler, lookup, sampler.is_linear, sides, &texel)
            if weight > 0:
                fetch(machine, texture, sampler, lookup, &texel, out)
                for channel in range(4):
                    totals[channel] += weight * as_f32(out[channel])
    for channel in range(4):
        out[channel] = f32_bits(<float>totals[channel])


cdef void gather_texels(
    Machine* machine, const Texture* texture, const Sampler* sampler, const Lookup* lookup,
    uint32_t channel, uint32_t* out
) noexcept nogil:
    cdef uint32_t values[4]
    cdef uint32_t i
    cdef Texel texel
    texel.level = nearest_level(texture, lookup.lod)
    for i in range(4):  # counter-clockwise from the lower left
        corner(texture, sampler, lookup, True, 0b00_01_11_10 >> 2 * i & 3, &texel)
        fetch(machine, texture, sampler, lookup, &texel, values)
        out[i] = values[0 if lookup.compares else channel]
