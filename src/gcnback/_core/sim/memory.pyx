from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from gcnback._core.isa.inst cimport IDXEN, OFFEN, Inst
from gcnback._core.isa.opcode cimport Format, Trait, format_of, op_info
from gcnback._core.isa.target cimport Setting
from gcnback._core.sim.operands cimport define, use
from gcnback._core.sim.report cimport access_fault, fault, unmodelled
from gcnback._core.sim.semantics cimport (
    Attribute, Kind, Lanes, Semantics, result_kind, semantics_of,
)
from gcnback._core.sim.state cimport (
    LDS_HIGH_DWORD, MAX_LANES, REGION_SHIFT, SCRATCH_HIGH_DWORD, Access, Operand, Operation,
    Region, Segment, Wave, active_lanes, junk, lane_bits, sgpr_pair, uniform_bits, vgpr,
)
from gcnback._core.sim.values cimport float_bits, widened
from gcnback._core.support.bits cimport as_f64, ones, signed_value, trailing_zeros

cdef enum:
    NO_LANE = -1
    MAX_PIECES = 4

# A buffer resource.
cdef struct Buffer:
    uint64_t base
    uint32_t stride
    uint32_t records
    bint is_swizzled


cdef inline const Region* region_of(const Machine* machine, uint64_t address) noexcept nogil:
    cdef uint64_t index = (address >> REGION_SHIFT) - 1
    return &machine.regions[index] if index < machine.region_count else NULL


cdef inline bint fits(uint64_t offset, uint64_t count, uint64_t size) noexcept nogil:
    return offset < size and count <= size - offset


cdef int miss(
    Machine* machine, int lane, uint64_t address, uint32_t count, bint is_write
) except -1 nogil:
    cdef const Region* region = region_of(machine, address)
    cdef const char* verb = b"store" if is_write else b"load"
    cdef const char* message = "a %u-byte %s is outside every buffer"
    if region == NULL:
        return access_fault(machine, lane, address, machine.arena.format(message, count, verb))
    if fits(address - region.address, count, region.size):
        message = "a %u-byte %s is at offset %lld of %s, which is read-only there"
    else:
        message = "a %u-byte %s is outside every buffer: at offset %lld of %s, which has %llu bytes"
    return access_fault(machine, lane, address, machine.arena.format(
        message, count, verb, <long long>(address - region.address), region.name,
        <unsigned long long>region.size,
    ))


cdef inline uint8_t* in_global(
    Machine* machine, const Access* access, uint32_t lane, uint64_t address
) except NULL nogil:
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


cdef inline uint8_t* in_window(
    Machine* machine, const Access* access, uint32_t lane, uint32_t address, bint is_lds
) except NULL nogil:
    """In the workgroup's LDS, or in the lane's scratch."""
    cdef uint64_t size = machine.lds_bytes if is_lds else machine.scratch_bytes
    if not fits(address, access.bytes, size):
        access_fault(machine, lane, address, machine.arena.format(
            "a %u-byte %s is outside the %u bytes of %s", access.bytes,
            b"store" if access.is_write else b"load", <uint32_t>size, b"LDS" if is_lds else b"scratch",
        ))
    return (machine.lds if is_lds else machine.wave.scratch + lane * size) + address


cdef inline Buffer buffer_at(const Wave* wave, uint32_t index) noexcept nogil:
    cdef const uint32_t* words = &wave.sgprs[index]
    cdef bint adds_lane = words[3] >> 23 & 1
    return Buffer(
        sgpr_pair(wave, index) & ones(48), words[1] >> 16 & 0x3FFF, words[2], words[1] >> 31 or adds_lane
    )


cdef int locate_in_buffer(
    Machine* machine, const Wave* wave, const Step* step, uint32_t lane, uint8_t** pieces
) except -1 nogil:
    """A piece that the resource's bounds leave out is NULL: it reads zero, and is not written."""
    cdef const Access* access = &step.access
    cdef Buffer buffer = buffer_at(wave, access.base.index)
    cdef uint64_t given = lane_bits(wave, &access.address, lane), index = 0, offset
    cdef uint32_t addressing = step.insts[0].mods.addressing, i
    if buffer.is_swizzled:
        unmodelled(machine, "swizzled buffers")
    if addressing & IDXEN:
        index, given = given & ones(32), given >> 32
    for i in range(access.pieces):
        offset = <uint32_t>((given if addressing & OFFEN else 0) + access.offsets[i])
        pieces[i] = NULL
        if index < buffer.records if addressing & IDXEN else offset + access.bytes <= buffer.records:
            offset += index * buffer.stride + uniform_bits(wave, &access.scalar_offset)
            pieces[i] = in_global(machine, access, lane, buffer.base + offset)
    return 0


cdef inline int locate(
    Machine* machine, const Wave* wave, const Step* step, uint32_t lane, uint8_t** pieces
) except -1 nogil:
    """Finds all of a lane's pieces, before a load can overwrite the register of their address."""
    cdef const Access* access = &step.access
    cdef Segment segment = access.segment
    cdef uint32_t i
    if segment == Segment.BUFFER_SEGMENT:
        return locate_in_buffer(machine, wave, step, lane, pieces)
    cdef uint64_t address = lane_bits(wave, &access.address, lane) + uniform_bits(wave, &access.base)
    if segment == Segment.FLAT_SEGMENT:  # the hardware decides before it adds the offset
        if address >> 32 == LDS_HIGH_DWORD:
            segment = Segment.LDS_SEGMENT
        elif address >> 32 == SCRATCH_HIGH_DWORD:
            segment = Segment.SCRATCH_SEGMENT
    if segment <= Segment.GLOBAL_SEGMENT:
        pieces[0] = in_global(machine, access, lane, address + <int64_t>access.offsets[0])
        return 0
    for i in range(access.pieces):
        pieces[i] = in_window(
            machine, access, lane, <uint32_t>address + access.offsets[i], segment == Segment.LDS_SEGMENT
        )
    return 0


cdef inline uint64_t read_bytes(const uint8_t* host, uint32_t count) noexcept nogil:
    cdef uint64_t value = 0
    if host != NULL:
        memcpy(&value, host, count)
    return value


cdef int load(Machine* machine, Wave* wave, const Step* step) except -1 nogil:
    cdef const Operand* result = &step.operations[0].result
    cdef uint64_t lanes = active_lanes(machine, wave), value
    cdef uint32_t size = step.access.bytes, lane, i, at
    cdef uint8_t* pieces[MAX_PIECES]
    cdef uint32_t* target
    while lanes:
        lane = trailing_zeros(lanes)
        lanes &= lanes - 1
        locate(machine, wave, step, lane, pieces)
        target = vgpr(wave, result.index) + lane
        if size < 4:
            value = read_bytes(pieces[0], 1) if size == 1 else read_bytes(pieces[0], 2)
            if result.kind == Kind.SIGNED:
                value = signed_value(value, 8 * size)
            target[0] = target[0] & result.keep | (value & ones(result.field)) << result.shift
            continue
        for i in range(step.access.pieces):
            for at in range(size // 4):
                target[0] = read_bytes(pieces[i] + 4 * at, 4)
                target += MAX_LANES
    return 0


cdef int store(Machine* machine, Wave* wave, const Step* step) except -1 nogil:
    cdef uint64_t lanes = active_lanes(machine, wave)
    cdef uint32_t shift = 16 if step.operations[0].attributes & Attribute.HIGH_HALF else 0
    cdef uint32_t size = step.access.bytes, lane, i, at, value
    cdef uint8_t* pieces[MAX_PIECES]
    while lanes:
        lane = trailing_zeros(lanes)
        lanes &= lanes - 1
        locate(machine, wave, step, lane, pieces)
        for i in range(step.access.pieces):
            if pieces[i] == NULL:
                continue
            data = vgpr(wave, step.access.data[i]) + lane
            if size < 4:
                value = data[0] >> shift
                memcpy(pieces[i], &value, size)
            for at in range(size // 4):
                memcpy(pieces[i] + 4 * at, data + at * MAX_LANES, 4)
    return 0


cdef int atomic(Machine* machine, Wave* wave, const Step* step) except -1 nogil:
    cdef const Operation* operation = &step.operations[0]
    cdef uint64_t lanes = active_lanes(machine, wave), old, new, address
    cdef uint32_t size = step.access.bytes, lane, i
    cdef Kind kind = operation.result.kind
    cdef Lanes* values = &machine.lanes[0]
    cdef uint8_t* pieces[MAX_PIECES]
    while lanes:
        lane = trailing_zeros(lanes)
        lanes &= lanes - 1
        locate(machine, wave, step, lane, pieces)
        if step.access.segment != Segment.BUFFER_SEGMENT:
            address = lane_bits(wave, &step.access.address, lane) + <int64_t>step.access.offsets[0]
            address += uniform_bits(wave, &step.access.base)
            if address % size:
                access_fault(machine, lane, address, "an atomic's address is not aligned")
        old = read_bytes(pieces[0], size)
        values.sources[0].u[0] = widened(old, kind, 8 * size)
        for i in range(1, operation.source_count):
            values.sources[i].u[0] = widened(lane_bits(wave, &operation.sources[i], lane), kind, 8 * size)
        operation.compute(values)
        new = values.result.u[0]
        if kind == Kind.FLOAT:
            new = float_bits(as_f64(new), 8 * size)
        if pieces[0] != NULL:
            memcpy(pieces[0], &new, size)
        for i in range(size // 4 if operation.result.place else 0):
            vgpr(wave, operation.result.index + i)[lane] = old >> 32 * i
    return 0


cdef uint32_t scalar_dword(const Region* region, uint64_t offset) noexcept nogil:
    cdef uint32_t value = junk(offset)
    if offset < region.size:
        memcpy(&value, region.host + offset, min(region.size - offset, 4ULL))
    return value


cdef int scalar_load(Machine* machine, Wave* wave, const Step* step) except -1 nogil:
    cdef const Access* access = &step.access
    cdef uint64_t base = uniform_bits(wave, &access.base), address, size
    cdef uint64_t offset = uniform_bits(wave, &access.scalar_offset) + <int64_t>access.offsets[0]
    cdef uint32_t count = access.bytes, i
    cdef Buffer buffer
    if access.segment == Segment.BUFFER_SEGMENT:
        buffer = buffer_at(wave, access.base.index)
        size = <uint64_t>buffer.records * (buffer.stride if buffer.stride else 1)
        base, count = buffer.base, min(count, size - min(offset, size)) & ~3U
    address = base + offset & ~3ULL
    region = region_of(machine, address)
    if count and (region == NULL or not fits(address - region.address, count, region.scalar_size)):
        miss(machine, NO_LANE, address, count, False)
    cdef const Operand* result = &step.operations[0].result
    for i in range(access.bytes // 4 if result.place else 0):
        wave.sgprs[result.index + i] = 0
        if 4 * i < count:
            wave.sgprs[result.index + i] = scalar_dword(region, address - region.address + 4 * i)
    return 0


cdef int find_address(Machine* machine, Step* step, Format format) except -1 nogil:
    """Returns how many of the instruction's uses form the address."""
    cdef const Inst* inst = &step.insts[0]
    cdef Access* access = &step.access
    access.offsets[0], access.pieces = inst.mods.imm, 1
    if format == Format.SMEM:
        if op_info(inst.op).uses[0].bits == 128:
            access.segment = Segment.BUFFER_SEGMENT
        use(machine, step, inst, 0, Kind.UNSIGNED, &access.base)
        use(machine, step, inst, 1, Kind.UNSIGNED, &access.scalar_offset)
    else:
        use(machine, step, inst, 0, Kind.UNSIGNED, &access.address)
        if format == Format.DS:
            access.segment = Segment.LDS_SEGMENT
            return 1
        use(machine, step, inst, 1, Kind.UNSIGNED, &access.base)
    if format == Format.MUBUF:
        access.segment = Segment.BUFFER_SEGMENT
        use(machine, step, inst, 2, Kind.UNSIGNED, &access.scalar_offset)
        return 3
    if format == Format.FLAT_MEMORY and inst.mods.imm < 0:
        fault(machine, "the offset of a flat access cannot be negative")
    elif format == Format.GLOBAL_MEMORY:
        access.segment = Segment.GLOBAL_SEGMENT
    elif format == Format.SCRATCH_MEMORY:
        access.segment = Segment.SCRATCH_SEGMENT
    return 2


cdef void divide_into_pieces(Access* access, uint32_t attributes) noexcept nogil:
    cdef uint32_t unit = access.bytes * (64 if attributes & Attribute.STRIDED else 1), i
    if attributes & Attribute.PAIRED:
        access.pieces = 2
        access.offsets[1] = (access.offsets[0] >> 8) * unit
        access.offsets[0] = (access.offsets[0] & 255) * unit
    elif access.segment == Segment.BUFFER_SEGMENT and access.bytes > 4:
        # Each dword is checked against the resource's bounds by itself.
        access.pieces, access.bytes = access.bytes // 4, 4
        for i in range(1, access.pieces):
            access.offsets[i], access.data[i] = access.offsets[0] + 4 * i, access.data[0] + i


cdef void select_half(const Machine* machine, uint32_t attributes, Operand* result) noexcept nogil:
    result.field, result.shift = 16, 16 if attributes & Attribute.HIGH_HALF else 0
    # With error correction the hardware writes whole dwords.
    if machine.target.sramecc != Setting.ON and machine.target.sramecc != Setting.ANY:
        result.keep = 0xFFFF0000U >> result.shift


cdef int prepare_atomic(
    Machine* machine, Step* step, const Semantics* semantics, uint32_t first_data
) except -1 nogil:
    cdef const Inst* inst = &step.insts[0]
    cdef Operation* operation = &step.operations[0]
    info = op_info(inst.op)
    bits = info.defs[0].bits if info.def_count else info.uses[first_data].bits
    operation.compute, operation.source_count = semantics.compute, semantics.source_count
    operation.result.kind = result_kind(semantics)
    use(machine, step, inst, first_data, Kind.UNSIGNED, &operation.sources[1])
    if semantics.source_count == 3 and step.access.segment == Segment.LDS_SEGMENT:
        use(machine, step, inst, first_data + 1, Kind.UNSIGNED, &operation.sources[2])
    elif semantics.source_count == 3:  # both are in one tuple
        operation.sources[1].bits = bits
        operation.sources[2] = operation.sources[1]
        operation.sources[2].index += bits // 32
    step.access.bytes, step.run = bits // 8, atomic
    return 0


cdef int prepare_access(Machine* machine, Step* step) except -1 nogil:
    cdef const Inst* inst = &step.insts[0]
    cdef Semantics semantics = semantics_of(inst.op)
    cdef Format format = format_of(&machine.target, inst.op)
    cdef Operation* operation = &step.operations[0]
    cdef uint32_t i
    if semantics.compute == NULL and semantics.moved_bytes == 0:
        return False
    info = op_info(inst.op)
    cdef uint32_t first_data = find_address(machine, step, format)
    operation.attributes = semantics.attributes
    step.access.bytes = semantics.moved_bytes
    step.access.is_write = info.traits & Trait.WRITES_MEMORY
    if info.def_count:
        define(machine, step, inst, 0, result_kind(&semantics), &operation.result)
    if semantics.compute != NULL:
        prepare_atomic(machine, step, &semantics, first_data)
    elif format == Format.SMEM:
        step.run = scalar_load
    else:
        step.run = store if step.access.is_write else load
        for i in range(info.use_count - first_data if step.access.is_write else 0):
            use(machine, step, inst, first_data + i, Kind.UNSIGNED, &operation.sources[i])
            step.access.data[i] = operation.sources[i].index
        if semantics.attributes & (Attribute.LOW_HALF | Attribute.HIGH_HALF):
            select_half(machine, semantics.attributes, &operation.result)
        divide_into_pieces(&step.access, semantics.attributes)
    return True
