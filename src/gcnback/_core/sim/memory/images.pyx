from libc.math cimport log2
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from gcnback._core.sim.arithmetic.formulas cimport nearest_even, to_signed
from gcnback._core.sim.arithmetic.semantics cimport Kind, Semantics, result_kind, semantics_of
from gcnback._core.sim.arithmetic.values cimport float_value
from gcnback._core.sim.memory.accesses cimport updated
from gcnback._core.sim.memory.texels cimport (
    Number, TexelFormat, from_d16, pack_texel, texel_bytes, to_d16, unpack_texel,
)
from gcnback._core.sim.memory.textures cimport (
    Lookup, Sampler, Texel, Texture, clamped_lod, extent, filter_texels, find_texel, gather_texels,
    read_sampler, read_texture,
)
from gcnback._core.sim.operands cimport check_vgprs, define, use
from gcnback._core.sim.report cimport fault, unmodelled
from gcnback._core.sim.scoreboard cimport check_read, take_tickets
from gcnback._core.sim.state cimport (
    FIRST_VECTOR, MAX_LANES, Operand, Operation, Segment, Wave, active_lanes, vgpr,
)
from gcnback._core.support.bits cimport count_ones, ones, signed_value, trailing_zeros
from gcnback._core.target.isa.inst cimport (
    A16, ARRAYED, D16, R128, UNNORMALIZED, VGPR0, Dim, Inst, Modifiers,
)
from gcnback._core.target.isa.opcode cimport (
    IMAGE_BIAS, IMAGE_CLAMP, IMAGE_COMPARE, IMAGE_G16, IMAGE_GATHER, IMAGE_GRADIENTS, IMAGE_LOD,
    IMAGE_NO_COORDINATES, IMAGE_OFFSET, IMAGE_SAMPLER, IMAGE_ZERO_LOD, Opcode, Trait, op_info,
)
from gcnback._core.target.isa.operands cimport image_address
from gcnback._core.target.processor cimport Feature, has

# The uses of an image instruction.
cdef enum:
    ADDRESS, RESOURCE, SAMPLER, DATA

# One part of the address, in every lane. A NULL row reads as zero.
cdef struct Part:
    const uint32_t* row
    uint32_t shift
    uint32_t bits

# An instruction while it runs. Before gfx10 only the texture says which parts its address has.
cdef struct Request:
    Machine* machine
    Wave* wave
    const Step* step
    const Modifiers* mods
    uint32_t parts  # OpInfo.image
    uint32_t dim
    Texture texture
    Sampler sampler
    uint32_t next_half  # of the address's dwords, as its parts are found
    Part offset, bias, reference
    Part gradients[2][3]
    Part coordinates[3]
    Part layer, sample, lod, lowest_lod


cdef inline uint32_t axes_of(uint32_t dim) noexcept nogil:
    return 1 if dim in (Dim.DIM_1D, Dim.DIM_1D_ARRAY) else 3 if dim == Dim.DIM_3D else 2


cdef inline bint has_layers(uint32_t dim) noexcept nogil:
    return dim in (Dim.DIM_CUBE, Dim.DIM_1D_ARRAY, Dim.DIM_2D_ARRAY, Dim.DIM_2D_MSAA_ARRAY)


cdef inline uint32_t integer(Part part, uint32_t lane) noexcept nogil:
    return part.row[lane] >> part.shift & ones(part.bits) if part.row != NULL else 0


cdef inline double real(Part part, uint32_t lane) noexcept nogil:
    return float_value(integer(part, lane), part.bits) if part.row != NULL else 0.0


cdef void take(Request* request, uint32_t bits, Part* out) noexcept nogil:
    cdef uint32_t index = image_address(&request.step.insts[0], request.next_half // 2) - VGPR0
    check_vgprs(request.machine, index, 1)
    check_read(request.machine, request.wave, FIRST_VECTOR + index)
    out[0] = Part(vgpr(request.wave, index), 16 * (request.next_half % 2), bits)
    request.next_half += bits // 16


cdef inline void end_dword(Request* request) noexcept nogil:
    request.next_half += request.next_half % 2


cdef void take_sampler_parts(Request* request, uint32_t bits) noexcept nogil:
    cdef uint32_t direction, axis
    if request.parts & IMAGE_OFFSET:
        take(request, 32, &request.offset)
    if request.parts & IMAGE_BIAS:
        take(request, bits, &request.bias)
        end_dword(request)
    if request.parts & IMAGE_COMPARE:
        take(request, 32, &request.reference)
    if has(&request.machine.target, Feature.G16_OPCODES):
        bits = 16 if request.parts & IMAGE_G16 else 32
    for direction in range(2 if request.parts & IMAGE_GRADIENTS else 0):
        for axis in range(axes_of(request.dim)):
            take(request, bits, &request.gradients[direction][axis])
        end_dword(request)


cdef void take_address(Request* request) noexcept nogil:
    cdef uint32_t bits = 16 if request.mods.flags & A16 else 32, axis
    take_sampler_parts(request, bits)
    if not request.parts & IMAGE_NO_COORDINATES:
        for axis in range(axes_of(request.dim)):
            take(request, bits, &request.coordinates[axis])
        if has_layers(request.dim):
            take(request, bits, &request.layer)
        if request.dim >= Dim.DIM_2D_MSAA:
            take(request, bits, &request.sample)
    if request.parts & IMAGE_LOD:
        take(request, bits, &request.lod)
    if request.parts & IMAGE_CLAMP:
        take(request, bits, &request.lowest_lod)


cdef uint32_t dim_of(const Request* request) noexcept nogil:
    cdef uint32_t dim = request.texture.dim
    if has(&request.machine.target, Feature.IMAGE_DIMENSIONS):
        return request.mods.dim
    if request.mods.flags & ARRAYED or not has_layers(dim) or dim == Dim.DIM_CUBE:
        return dim
    return Dim.DIM_2D_MSAA if dim == Dim.DIM_2D_MSAA_ARRAY else dim - Dim.DIM_1D_ARRAY


cdef void begin(Machine* machine, Wave* wave, const Step* step, Request* out) noexcept nogil:
    memset(out, 0, sizeof(Request))
    out.machine, out.wave = machine, wave
    out.step = step
    out.mods = &step.insts[0].mods
    out.parts = op_info(step.insts[0].op).image
    read_texture(machine, &wave.sgprs[step.access.base.index], &out.texture)
    if out.parts & IMAGE_SAMPLER:
        read_sampler(machine, &wave.sgprs[step.access.scalar_offset.index], &out.sampler)
    out.dim = dim_of(out)
    take_address(out)


cdef double derived_lod(const Request* request, uint32_t lane) noexcept nogil:
    """From the gradients, or else from the quad's first three lanes, be they enabled or not."""
    cdef uint32_t first = lane & ~3U, direction, axis
    cdef double longest = 0, length, change
    for direction in range(2):
        length = 0
        for axis in range(axes_of(request.dim)):
            change = real(request.gradients[direction][axis], lane)
            if not request.parts & IMAGE_GRADIENTS:
                change = real(request.coordinates[axis], first + 1 + direction)
                change -= real(request.coordinates[axis], first)
            if not request.mods.flags & UNNORMALIZED:
                change *= extent(&request.texture, axis, 0)
            length += change * change
        longest = max(longest, length)
    return 0.5 * log2(longest)


cdef double lod_of(const Request* request, uint32_t lane) noexcept nogil:
    if request.parts & (IMAGE_LOD | IMAGE_ZERO_LOD):
        return real(request.lod, lane)
    cdef double lod = derived_lod(request, lane) + real(request.bias, lane)
    return max(lod, real(request.lowest_lod, lane)) if request.parts & IMAGE_CLAMP else lod


cdef Lookup lookup_of(const Request* request, uint32_t lane) noexcept nogil:
    cdef Lookup lookup
    cdef uint32_t axis
    lookup.lane, lookup.axes, lookup.lod = lane, axes_of(request.dim), lod_of(request, lane)
    lookup.compares = request.parts & IMAGE_COMPARE != 0
    lookup.reference = real(request.reference, lane)
    lookup.layer = to_signed(nearest_even(real(request.layer, lane)), 32)
    for axis in range(lookup.axes):
        lookup.at[axis] = real(request.coordinates[axis], lane)
        lookup.offsets[axis] = signed_value(integer(request.offset, lane) >> 8 * axis, 6)
        if request.mods.flags & UNNORMALIZED:
            lookup.at[axis] /= extent(&request.texture, axis, 0)
    if request.dim == Dim.DIM_CUBE:  # a face runs from 1 to 2, and a cube counts as 8 layers
        lookup.at[0], lookup.at[1] = lookup.at[0] - 1, lookup.at[1] - 1
        lookup.layer -= lookup.layer // 8 * 2
    return lookup


cdef Texel texel_of(const Request* request, uint32_t lane) noexcept nogil:
    cdef Texel texel
    cdef uint32_t axis
    for axis in range(3):
        texel.at[axis] = integer(request.coordinates[axis], lane)
    texel.at[2] += integer(request.layer, lane)
    texel.level, texel.sample = integer(request.lod, lane), integer(request.sample, lane)
    return texel


cdef void load_texel(
    const Request* request, const Texel* texel, uint32_t lane, uint32_t* out
) noexcept nogil:
    cdef uint8_t* host
    find_texel(request.machine, &request.texture, texel, lane, False, &host)
    unpack_texel(request.texture.format, host, out)


cdef void load_samples(const Request* request, uint32_t lane, uint32_t* out) noexcept nogil:
    """One channel of four samples."""
    cdef Texel texel = texel_of(request, lane)
    cdef uint32_t values[4]
    cdef uint32_t i
    for i in range(4):
        texel.sample = texel.sample & ~3U | i
        load_texel(request, &texel, lane, values)
        out[i] = values[trailing_zeros(request.mods.channels) % 4]


cdef void query_size(const Request* request, uint32_t lane, uint32_t* out) noexcept nogil:
    cdef uint32_t axis
    for axis in range(3):
        out[axis] = extent(&request.texture, axis, integer(request.lod, lane))
    if request.dim == Dim.DIM_1D_ARRAY:
        out[1] = out[2]
    out[3] = request.texture.levels


cdef void answer(const Request* request, uint32_t lane, uint32_t* out) noexcept nogil:
    """The four dwords that the channel mask picks from."""
    cdef uint32_t op = request.step.insts[0].op, channel = trailing_zeros(request.mods.channels) % 4
    cdef Lookup lookup
    cdef Texel texel
    cdef float lods[4]
    if op == Opcode.IMAGE_GET_RESINFO:
        query_size(request, lane, out)
    elif op == Opcode.IMAGE_MSAA_LOAD and returns_four(request):
        load_samples(request, lane, out)
    elif op == Opcode.IMAGE_GET_LOD:
        lods[1] = derived_lod(request, lane)
        lods[0], lods[2], lods[3] = clamped_lod(&request.texture, lods[1]), 0, 0
        memcpy(out, lods, sizeof(lods))
    elif not request.parts & IMAGE_SAMPLER:
        texel = texel_of(request, lane)
        load_texel(request, &texel, lane, out)
    elif request.parts & IMAGE_GATHER:
        lookup = lookup_of(request, lane)
        gather_texels(request.machine, &request.texture, &request.sampler, &lookup, channel, out)
    else:
        lookup = lookup_of(request, lane)
        filter_texels(request.machine, &request.texture, &request.sampler, &lookup, out)


cdef inline bint returns_four(const Request* request) noexcept nogil:
    """Then the channel mask names the one channel that they come from."""
    return request.parts & IMAGE_GATHER != 0


cdef void deliver(const Request* request, uint32_t lane, const uint32_t* values) noexcept nogil:
    cdef uint32_t channels = 15 if returns_four(request) else request.mods.channels
    cdef uint32_t count = 0, channel, i
    cdef uint32_t dwords[5]  # one for TFE's status: every texel is resident
    cdef TexelFormat format = request.texture.format
    if request.step.insts[0].op == Opcode.IMAGE_GET_RESINFO:
        format.number = Number.UINT
    memset(dwords, 0, sizeof(dwords))
    for channel in range(4):
        if channels >> channel & 1:
            if request.mods.flags & D16:
                dwords[count // 2] |= to_d16(format, values[channel]) << 16 * (count % 2)
            else:
                dwords[count] = values[channel]
            count += 1
    for i in range(min(request.step.writes[0].count, 5U)):
        vgpr(request.wave, request.step.operations[0].result.index + i)[lane] = dwords[i]


cdef void run_read(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    """Every lane reads before any writes: the result may take the coordinates' place."""
    cdef uint64_t active = active_lanes(machine, wave)
    cdef uint32_t values[MAX_LANES][4]
    cdef uint32_t lane
    cdef Request request
    if active:
        begin(machine, wave, step, &request)
    take_tickets(wave, step)
    for lane in range(MAX_LANES):
        if active >> lane & 1:
            answer(&request, lane, values[lane])
    for lane in range(MAX_LANES):
        if active >> lane & 1:
            deliver(&request, lane, values[lane])


cdef void store_lane(const Request* request, uint32_t lane, uint8_t* host) noexcept nogil:
    cdef uint32_t first = request.step.access.data[0], count = 0, channel, pair
    cdef uint32_t values[4]
    for channel in range(4):
        values[channel] = 0
        if request.mods.channels >> channel & 1:
            if request.mods.flags & D16:
                pair = vgpr(request.wave, first + count // 2)[lane]
                values[channel] = from_d16(request.texture.format, pair >> 16 * (count % 2))
            else:
                values[channel] = vgpr(request.wave, first + count)[lane]
            count += 1
    pack_texel(request.texture.format, values, 4, host)


cdef void update_lane(const Request* request, uint32_t lane, uint8_t* host) noexcept nogil:
    cdef const Operand* result = &request.step.operations[0].result
    cdef uint32_t size = request.step.access.bytes, i
    cdef uint64_t old = 0, new
    if host != NULL:
        if size != texel_bytes(request.texture.format):
            fault(request.machine, "the atomic's data and the texel differ in size")
        memcpy(&old, host, size)
        new = updated(&request.machine.lanes[0], request.wave, request.step, lane, old)
        memcpy(host, &new, size)
    for i in range(size // 4 if result.place else 0):
        vgpr(request.wave, result.index + i)[lane] = old >> 32 * i


cdef void run_write(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef uint64_t active = active_lanes(machine, wave)
    cdef uint32_t lane
    cdef uint8_t* host
    cdef Request request
    cdef Texel texel
    if active:
        begin(machine, wave, step, &request)
    take_tickets(wave, step)
    for lane in range(MAX_LANES):
        if active >> lane & 1:
            texel = texel_of(&request, lane)
            find_texel(machine, &request.texture, &texel, lane, True, &host)
            if step.operations[0].compute == NULL:
                store_lane(&request, lane, host)
            else:
                update_lane(&request, lane, host)


cdef int prepare_atomic(Machine* machine, Step* step) noexcept nogil:
    cdef Semantics semantics = semantics_of(step.insts[0].op)
    cdef Operation* operation = &step.operations[0]
    cdef uint32_t values = semantics.source_count - 1
    if semantics.compute == NULL:
        return False
    cdef uint32_t dwords = count_ones(step.insts[0].mods.channels) // values
    if step.insts[0].mods.channels != ones(dwords * values) or not 1 <= dwords <= 2:
        fault(machine, "an atomic cannot have this dmask")
    check_vgprs(machine, step.access.data[0], dwords * values)
    check_vgprs(machine, operation.result.index, dwords)
    operation.compute, operation.source_count = semantics.compute, semantics.source_count
    operation.result.kind = result_kind(&semantics)
    operation.sources[1].bits = 32 * dwords
    operation.sources[2] = operation.sources[1]
    operation.sources[2].index += dwords
    step.access.bytes = 4 * dwords
    return True


cdef int prepare_image(Machine* machine, Step* step) noexcept nogil:
    cdef const Inst* inst = &step.insts[0]
    cdef Operation* operation = &step.operations[0]
    info = op_info(inst.op)
    if inst.op in (
        Opcode.IMAGE_LOAD_PCK, Opcode.IMAGE_LOAD_PCK_SGN, Opcode.IMAGE_LOAD_MIP_PCK,
        Opcode.IMAGE_LOAD_MIP_PCK_SGN, Opcode.IMAGE_STORE_PCK, Opcode.IMAGE_STORE_MIP_PCK,
    ):
        return False
    if inst.mods.flags & R128:
        unmodelled(machine, "128-bit image resources")
    use(machine, step, inst, RESOURCE, Kind.UNSIGNED, &step.access.base)
    use(machine, step, inst, SAMPLER, Kind.UNSIGNED, &step.access.scalar_offset)
    if info.def_count:
        define(machine, step, inst, 0, Kind.UNSIGNED, &operation.result)
    step.access.segment = Segment.IMAGE_SEGMENT
    step.access.bytes, step.access.pieces = 4, count_ones(inst.mods.channels)
    step.is_sampled = info.image & IMAGE_SAMPLER or inst.op == Opcode.IMAGE_MSAA_LOAD
    if not info.traits & Trait.WRITES_MEMORY:
        step.run = run_read
        return True
    use(machine, step, inst, DATA, Kind.UNSIGNED, &operation.sources[1])
    step.access.data[0], step.run = operation.sources[1].index, run_write
    if info.traits & Trait.READS_MEMORY:
        return prepare_atomic(machine, step)
    return True
