from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from gcnback._core.sim.memory.buffers cimport (
    Bounds, Buffer, buffer_offset, is_in_bounds, read_buffer,
)
from gcnback._core.sim.report cimport access_fault, fault
from gcnback._core.sim.scoreboard cimport take_lds_ticket
from gcnback._core.sim.state cimport (
    FIRST_SCRATCH_OFFSET, LDS_HIGH_DWORD, REGION_SHIFT, SCRATCH_HIGH_DWORD, LdsLoad, Operand,
    Region, Segment, Status, active_lanes, junk, lane_bits, scratch_backing, uniform_bits,
)
from gcnback._core.target.isa.inst cimport ADDR64, IDXEN, M0, OFFEN
from gcnback._core.target.model.waits cimport Counter
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    NO_LANE = -1
    OFFSET_UNIT = 256  # of flat_scratch


cdef inline const Region* region_of(const Machine* machine, uint64_t address) noexcept nogil:
    cdef uint64_t index = (address >> REGION_SHIFT) - 1
    cdef const Region* low = &machine.regions[machine.low_region]
    if machine.low_region and address >> 32 == low.address >> 32:
        return low
    return &machine.regions[index] if index < machine.region_count else NULL


cdef inline bint fits(uint64_t offset, uint64_t count, uint64_t size) noexcept nogil:
    return offset < size and count <= size - offset


cdef void miss(
    Machine* machine, int lane, uint64_t address, uint32_t count, bint is_write
) noexcept nogil:
    cdef const Region* region = region_of(machine, address)
    cdef const char* verb = b"store" if is_write else b"load"
    cdef const char* message = "a %u-byte %s is outside every buffer"
    if region == NULL:
        access_fault(machine, lane, address, machine.arena.format(message, count, verb))
    if fits(address - region.address, count, region.size):
        message = "a %u-byte %s is at offset %lld of %s, which is read-only there"
    else:
        message = "a %u-byte %s is outside every buffer: at offset %lld of %s, which has %llu bytes"
    access_fault(machine, lane, address, machine.arena.format(
        message, count, verb, <long long>(address - region.address), region.name,
        <unsigned long long>region.size,
    ))


cdef inline uint8_t* in_global(
    Machine* machine, const Access* access, uint32_t lane, uint64_t address
) noexcept nogil:
    cdef const Region* region = region_of(machine, address)
    cdef uint64_t offset, start = 0, end
    if region != NULL:
        offset, end = address - region.address, region.size
        if access.is_write:
            start, end = region.writable_start, region.writable_end
        if offset >= start and fits(offset, access.bytes, end):
            return region.host + offset
    miss(machine, lane, address, access.bytes, access.is_write)
    return NULL


cdef void miss_window(
    Machine* machine, const Access* access, uint32_t lane, uint32_t address, uint32_t size,
    const char* name
) noexcept nogil:
    access_fault(machine, lane, address, machine.arena.format(
        "a %u-byte %s is outside the %u bytes of %s",
        access.bytes, b"store" if access.is_write else b"load", size, name,
    ))


cdef void check_lds_loads(
    Machine* machine, uint32_t lane, uint32_t address, uint32_t count
) noexcept nogil:
    cdef const LdsLoad* load
    cdef uint32_t dword
    for dword in range(address // 4, (address + count + 3) // 4):
        load = &machine.lds_loads[dword]
        if load.wave == NULL or load.wave.status == Status.ENDED:
            continue
        if load.ticket > load.wave.queues[<int>Counter.VMCNT].retired:
            access_fault(machine, lane, address, machine.arena.format(
                "wave %u has not waited for its load into this LDS: it needs vmcnt", load.wave.id
            ))


cdef void check_alignment(
    Machine* machine, const Access* access, uint32_t lane, uint64_t address
) noexcept nogil:
    """The hardware would drop the low bits."""
    if address % min(access.bytes, 4U):
        access_fault(machine, lane, address, machine.arena.format(
            "a %u-byte access is not aligned, as it must be on %s", access.bytes,
            machine.target.name,
        ))


cdef void check_old_lds(
    Machine* machine, const Access* access, uint32_t lane, uint32_t address
) noexcept nogil:
    if not fits(address, access.bytes, machine.wave.sgprs[M0]):
        miss_window(machine, access, lane, address, machine.wave.sgprs[M0], "LDS that m0 allows")
    check_alignment(machine, access, lane, address)


cdef inline uint8_t* in_lds(
    Machine* machine, const Access* access, uint32_t lane, uint32_t address
) noexcept nogil:
    if not fits(address, access.bytes, machine.lds_bytes):
        miss_window(machine, access, lane, address, machine.lds_bytes, "LDS")
    if has(&machine.target, Feature.LDS_BOUND_IN_M0):
        check_old_lds(machine, access, lane, address)
    if machine.lds_loads != NULL:
        check_lds_loads(machine, lane, address, access.bytes)
    return machine.lds + address


cdef uint8_t* gds_of(Machine* machine) noexcept nogil:
    if machine.gds == NULL:
        machine.gds = machine.arena.make[uint8_t](GDS_BYTES + STREAM_REGISTER_BYTES)
    return machine.gds


cdef uint8_t* in_gds(
    Machine* machine, const Access* access, uint32_t lane, uint32_t address
) noexcept nogil:
    """M0 holds the size of the segment, and above it the base."""
    cdef uint32_t base = machine.wave.sgprs[M0] >> 16
    cdef uint32_t size = min(machine.wave.sgprs[M0] & 0xFFFF, GDS_BYTES - base)
    if not fits(address, access.bytes, size):
        miss_window(machine, access, lane, address, size, "GDS")
    return gds_of(machine) + base + address


cdef inline uint8_t* in_scratch(
    Machine* machine, const Access* access, uint32_t lane, uint32_t address
) noexcept nogil:
    if not fits(address, access.bytes, machine.scratch_bytes):
        miss_window(machine, access, lane, address, machine.scratch_bytes, "scratch")
    return machine.wave.scratch + <size_t>lane * machine.scratch_bytes + address


cdef uint8_t* global_bytes(
    Machine* machine, uint32_t lane, uint64_t address, uint32_t count, bint is_write
) noexcept nogil:
    cdef Access access
    access.bytes, access.is_write = count, is_write
    return in_global(machine, &access, lane, address)


cdef uint8_t* loaded_lds(Machine* machine, uint32_t lane, uint32_t address) noexcept nogil:
    cdef Access access
    access.bytes, access.is_write = 4, True
    if not fits(address, 4, machine.lds_bytes):
        miss_window(machine, &access, lane, address, machine.lds_bytes, "LDS")
    if machine.lds_loads == NULL:
        machine.lds_loads = machine.arena.make[LdsLoad](machine.lds_bytes // 4 + 1)
    machine.lds_loads[address // 4].wave = machine.wave
    machine.lds_loads[address // 4].ticket = machine.wave.queues[<int>Counter.VMCNT].issued
    return machine.lds + address


cdef void check_flat_scratch(Machine* machine) noexcept nogil:
    cdef const Wave* wave = machine.wave
    cdef const uint32_t* halves = &wave.sgprs[machine.target.sgpr_codes]
    if has(&machine.target, Feature.ARCHITECTED_SCRATCH):
        return
    if has(&machine.target, Feature.FLAT_SCRATCH_SETREG):
        halves = &wave.flat_scratch[0]
    cdef uint64_t wanted = wave.scratch_address
    if has(&machine.target, Feature.FLAT_SCRATCH_OFFSET):
        wanted = (wanted - scratch_backing() + <uint32_t>FIRST_SCRATCH_OFFSET) // OFFSET_UNIT
        wanted = wanted << 32 | machine.scratch_bytes
    if halves[0] | <uint64_t>halves[1] << 32 != wanted:
        fault(machine, "flat_scratch does not hold its initial value plus the wave's offset")


cdef inline uint8_t* in_flat(
    Machine* machine, const Access* access, uint32_t lane, uint64_t address, int64_t offset
) noexcept nogil:
    """The hardware picks the aperture before it adds the offset."""
    if address >> 32 == LDS_HIGH_DWORD:
        return in_lds(machine, access, lane, address + offset)
    if address >> 32 == SCRATCH_HIGH_DWORD:
        check_flat_scratch(machine)
        if has(&machine.target, Feature.FLAT_SCRATCH_OFFSET) and address % 4 + access.bytes > 4:
            access_fault(machine, lane, address, "a flat access to scratch leaves its dword")
        return in_scratch(machine, access, lane, address + offset)
    return in_global(machine, access, lane, address + offset)


cdef uint8_t* behind_buffer(
    Machine* machine, const Access* access, uint32_t lane, uint64_t address
) noexcept nogil:
    """In the memory behind scratch, a wave's lanes take turns with a dword each."""
    cdef uint64_t offset = address - machine.wave.scratch_address
    cdef uint32_t lanes = machine.target.wave_size
    if not has(&machine.target, Feature.UNALIGNED_GLOBAL):
        check_alignment(machine, access, lane, address)
    if address >> 40 != scratch_backing() >> 40:
        return in_global(machine, access, lane, address)
    if offset >> 32 or offset // 4 % lanes != lane:
        access_fault(machine, lane, address, "the access is to another work-item's scratch")
    return in_scratch(machine, access, lane, offset // (4 * lanes) * 4 + offset % 4)


cdef void locate_in_buffer(
    Machine* machine, const Wave* wave, const Step* step, const Access* access, Places* out
) noexcept nogil:
    cdef uint32_t addressing = step.insts[0].mods.addressing, index, offset, piece, i
    cdef Buffer buffer = read_buffer(
        &machine.target, &wave.sgprs[access.base.index], addressing & IDXEN
    )
    cdef uint64_t base = buffer.base + uniform_bits(wave, &access.scalar_offset), given
    cdef uint64_t common = base
    if addressing == ADDR64:
        buffer.bounds, buffer.records = Bounds.ANY_RECORD, 1  # Nothing is checked.
    for i in range(out.count):
        index, given = 0, lane_bits(wave, &access.address, out.lanes[i])
        base = common + given if addressing == ADDR64 else common
        if addressing & IDXEN:
            index, given = <uint32_t>given, given >> 32
        index += out.lanes[i] if buffer.adds_lane else 0
        given = given if addressing & OFFEN else 0
        out.addresses[i] = base + buffer_offset(&buffer, index, given)
        for piece in range(access.pieces):
            offset = given + access.offsets[piece]
            out.hosts[piece][i] = NULL
            if access.bytes and is_in_bounds(&buffer, index, offset, access.bytes):
                address = base + buffer_offset(&buffer, index, offset)
                out.hosts[piece][i] = behind_buffer(machine, access, out.lanes[i], address)


cdef void check_lds_bases(Machine* machine, const Places* places) noexcept nogil:
    cdef uint32_t i
    for i in range(places.count):
        if <int32_t>places.addresses[i] < 0:
            access_fault(
                machine, places.lanes[i], places.addresses[i],
                "an LDS access with an offset has a negative base",
            )


cdef bint reaches_lds(const Places* places) noexcept nogil:
    cdef uint32_t i
    for i in range(places.count):
        if places.addresses[i] >> 32 == LDS_HIGH_DWORD:
            return True
    return False


cdef inline void locate_piece(
    Machine* machine, const Access* access, const Places* places, int64_t offset, uint8_t** hosts
) noexcept nogil:
    cdef uint32_t i
    if access.segment == Segment.GLOBAL_SEGMENT:
        for i in range(places.count):
            hosts[i] = in_global(machine, access, places.lanes[i], places.addresses[i] + offset)
    elif access.segment == Segment.LDS_SEGMENT:
        if offset and has(&machine.target, Feature.LDS_NEGATIVE_BASE_BUG):
            check_lds_bases(machine, places)
        for i in range(places.count):
            hosts[i] = in_lds(machine, access, places.lanes[i], places.addresses[i] + offset)
    elif access.segment == Segment.GDS_SEGMENT:
        for i in range(places.count):
            hosts[i] = in_gds(machine, access, places.lanes[i], places.addresses[i] + offset)
    elif access.segment == Segment.SCRATCH_SEGMENT:
        check_flat_scratch(machine)
        for i in range(places.count):
            hosts[i] = in_scratch(machine, access, places.lanes[i], places.addresses[i] + offset)
    else:
        for i in range(places.count):
            hosts[i] = in_flat(machine, access, places.lanes[i], places.addresses[i], offset)
        if not has(&machine.target, Feature.GLOBAL_INSTRUCTIONS) and reaches_lds(places):
            take_lds_ticket(machine.wave, machine.step)


cdef void locate(
    Machine* machine, const Wave* wave, const Step* step, const Access* access, Places* out
) noexcept nogil:
    cdef Operand address = access.address
    cdef uint64_t active = active_lanes(machine, wave), base = uniform_bits(wave, &access.base)
    cdef uint32_t count = 0, lane, piece
    for lane in range(machine.target.wave_size):
        if active >> lane & 1:
            out.lanes[count], out.addresses[count] = lane, base + lane_bits(wave, &address, lane)
            count += 1
    out.count = count
    if access.segment == Segment.BUFFER_SEGMENT:
        locate_in_buffer(machine, wave, step, access, out)
        return
    for piece in range(access.pieces):
        locate_piece(machine, access, out, access.offsets[piece], out.hosts[piece])


cdef uint32_t scalar_dword(const Region* region, uint64_t offset) noexcept nogil:
    cdef uint32_t value = junk(offset)
    if offset < region.size:
        memcpy(&value, region.host + offset, min(region.size - offset, 4ULL))
    return value


cdef void read_scalars(
    Machine* machine, const Wave* wave, const Step* step, uint32_t* out
) noexcept nogil:
    cdef const Access* access = &step.access
    cdef uint64_t base = uniform_bits(wave, &access.base), address, size
    cdef uint64_t offset = uniform_bits(wave, &access.scalar_offset) + <int64_t>access.offsets[0]
    cdef uint32_t count = access.bytes, unit = min(count, 4U), i
    cdef Buffer buffer
    if access.segment == Segment.BUFFER_SEGMENT:
        buffer = read_buffer(&machine.target, &wave.sgprs[access.base.index], False)
        size = <uint64_t>buffer.records * (buffer.stride if buffer.stride else 1)
        base, count = buffer.base, min(count, size - min(offset, size)) // unit * unit
    address = (base + offset) // unit * unit
    region = region_of(machine, address)
    if count and (region == NULL or not fits(address - region.address, count, region.scalar_size)):
        miss(machine, NO_LANE, address, count, False)
    for i in range(access.bytes // unit):
        out[i] = scalar_dword(region, address - region.address + 4 * i) if 4 * i < count else 0
