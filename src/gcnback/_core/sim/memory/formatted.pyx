from libc.stdint cimport uint32_t

from gcnback._core.sim.arithmetic.semantics cimport Attribute
from gcnback._core.sim.memory.addresses cimport Places, locate
from gcnback._core.sim.memory.buffers cimport IDENTITY_SELECTS, Buffer, read_buffer
from gcnback._core.sim.memory.texels cimport (
    TexelFormat, buffer_format, from_d16, one_of, pack_texel, texel_bytes, to_d16, unpack_texel,
)
from gcnback._core.sim.report cimport fault
from gcnback._core.sim.state cimport Access, vgpr
from gcnback._core.target.isa.opcode cimport Format, format_of


cdef inline uint32_t* channel_at(
    const Wave* wave, const Step* step, uint32_t first, uint32_t lane, uint32_t channel,
    uint32_t* shift
) noexcept nogil:
    cdef uint32_t attributes = step.operations[0].attributes
    shift[0] = 0
    if attributes & (Attribute.LOW_HALF | Attribute.HIGH_HALF):
        shift[0] = 16 * (channel % 2 + (attributes & Attribute.HIGH_HALF != 0))
        channel //= 2
    return vgpr(wave, first + channel) + lane


cdef void load_lane(
    Wave* wave, const Step* step, TexelFormat format, uint32_t selects, const Places* places,
    uint32_t i
) noexcept nogil:
    cdef uint32_t halves = Attribute.LOW_HALF | Attribute.HIGH_HALF
    cdef uint32_t choices[8]
    cdef uint32_t first = step.operations[0].result.index, channel, shift, value
    choices[:] = [0, one_of(format), 0, 0, 0, 0, 0, 0]
    unpack_texel(format, places.hosts[0][i], &choices[4])
    for channel in range(step.access.channels):
        value = choices[selects >> 3 * channel & 7]
        at = channel_at(wave, step, first, places.lanes[i], channel, &shift)
        if step.operations[0].attributes & halves:
            value = at[0] & 0xFFFF0000U >> shift | to_d16(format, value) << shift
        at[0] = value


cdef void store_lane(
    const Wave* wave, const Step* step, TexelFormat format, const Places* places, uint32_t i
) noexcept nogil:
    cdef uint32_t values[4]
    cdef uint32_t channel, shift
    for channel in range(step.access.channels):
        at = channel_at(wave, step, step.access.data[0], places.lanes[i], channel, &shift)
        values[channel] = at[0]
        if step.operations[0].attributes & (Attribute.LOW_HALF | Attribute.HIGH_HALF):
            values[channel] = from_d16(format, at[0] >> shift)
    pack_texel(format, values, step.access.channels, places.hosts[0][i])


cdef void run_formatted(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef Access access = step.access
    cdef Buffer buffer = read_buffer(&machine.target, &wave.sgprs[access.base.index], False)
    cdef Places places
    cdef uint32_t i
    if format_of(&machine.target, step.insts[0].op) == Format.MTBUF:
        buffer.format, buffer.selects = step.insts[0].mods.format, IDENTITY_SELECTS
    cdef TexelFormat format = buffer_format(&machine.target, buffer.format)
    access.bytes = texel_bytes(format)
    if access.bytes == 0 and buffer.records:
        fault(machine, machine.arena.format("%u is not the number of a format", buffer.format))
    locate(machine, wave, step, &access, &places)
    for i in range(places.count):
        if access.is_write:
            store_lane(wave, step, format, &places, i)
        else:
            load_lane(wave, step, format, buffer.selects, &places, i)
