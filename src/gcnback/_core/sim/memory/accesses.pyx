from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from gcnback._core.sim.arithmetic.semantics cimport (
    Attribute, Kind, Semantics, result_kind, semantics_of,
)
from gcnback._core.sim.arithmetic.values cimport float_bits, widened
from gcnback._core.sim.memory.addresses cimport (
    GDS_BYTES, Places, gds_of, loaded_lds, locate, read_scalars,
)
from gcnback._core.sim.memory.formatted cimport run_formatted
from gcnback._core.sim.memory.transposed cimport load_transposed
from gcnback._core.sim.operands cimport define, use
from gcnback._core.sim.report cimport access_fault, fault
from gcnback._core.sim.state cimport (
    Access, Operand, Operation, Segment, active_lanes, lane_bits, vgpr,
)
from gcnback._core.support.bits cimport as_f64, ones, signed_value, trailing_zeros
from gcnback._core.target.isa.immediates cimport memory_offset
from gcnback._core.target.isa.inst cimport GDS, M0, Inst
from gcnback._core.target.isa.opcode cimport Format, Opcode, Trait, format_of, is_buffer, op_info
from gcnback._core.target.processor cimport Feature, Setting, has

cdef enum:
    WIDEST_SCALAR_LOAD = 16  # dwords
    NARROW_STREAM_REGISTERS = 8


cdef inline uint64_t read_bytes(const uint8_t* host, uint32_t at, uint32_t count) noexcept nogil:
    cdef uint64_t value = 0
    if host != NULL:
        memcpy(&value, host + at, count)
    return value


cdef inline void write_bytes(
    uint8_t* host, uint32_t at, uint32_t count, uint64_t value
) noexcept nogil:
    if host != NULL:
        memcpy(host + at, &value, count)


cdef void load_narrow(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef const Operand* result = &step.operations[0].result
    cdef uint32_t* row = vgpr(wave, result.index)
    cdef uint32_t size = step.access.bytes, i
    cdef uint64_t value
    cdef Places places
    locate(machine, wave, step, &step.access, &places)
    for i in range(places.count):
        host, lane = places.hosts[0][i], places.lanes[i]
        value = read_bytes(host, 0, 1) if size == 1 else read_bytes(host, 0, 2)
        if result.kind == Kind.SIGNED:
            value = signed_value(value, 8 * size)
        row[lane] = row[lane] & result.keep | (value & ones(result.field)) << result.shift


cdef void load(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef uint32_t dwords = step.access.bytes // 4, piece, at, i
    cdef Places places
    locate(machine, wave, step, &step.access, &places)
    for piece in range(step.access.pieces):
        for at in range(dwords):
            row = vgpr(wave, step.operations[0].result.index + piece * dwords + at)
            for i in range(places.count):
                row[places.lanes[i]] = read_bytes(places.hosts[piece][i], 4 * at, 4)


cdef void load_into_lds(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    """Each lane fills a dword, or four, from the address in M0 plus the instruction's offset."""
    cdef const Access* access = &step.access
    cdef uint32_t size = access.bytes, stride = 4 if size * access.pieces <= 4 else 16
    cdef uint32_t start = wave.sgprs[M0] + access.offsets[0], piece, at, i
    cdef uint64_t value
    cdef Places places
    locate(machine, wave, step, access, &places)
    for i in range(places.count):
        for piece in range(access.pieces):
            for at in range(0, size, 4):
                value = read_bytes(places.hosts[piece][i], at, min(size, 4U))
                if step.operations[0].result.kind == Kind.SIGNED:
                    value = signed_value(value, 8 * size)
                address = start + stride * places.lanes[i] + 4 * piece + at
                write_bytes(loaded_lds(machine, places.lanes[i], address), 0, 4, value)


cdef void store_narrow(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef const uint32_t* row = vgpr(wave, step.access.data[0])
    cdef uint32_t shift = 16 if step.operations[0].attributes & Attribute.HIGH_HALF else 0, i
    cdef Places places
    locate(machine, wave, step, &step.access, &places)
    for i in range(places.count):
        write_bytes(places.hosts[0][i], 0, step.access.bytes, row[places.lanes[i]] >> shift)


cdef void store(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef uint32_t piece, at, i
    cdef Places places
    locate(machine, wave, step, &step.access, &places)
    for piece in range(step.access.pieces):
        for at in range(step.access.bytes // 4):
            row = vgpr(wave, step.access.data[piece] + at)
            for i in range(places.count):
                write_bytes(places.hosts[piece][i], 4 * at, 4, row[places.lanes[i]])


cdef uint64_t updated(
    Lanes* values, const Wave* wave, const Step* step, uint32_t lane, uint64_t old
) noexcept nogil:
    cdef const Operation* operation = &step.operations[0]
    cdef uint32_t bits = 8 * step.access.bytes, i
    cdef Kind kind = operation.result.kind
    values.sources[0].u[0] = widened(old, kind, bits)
    for i in range(1, operation.source_count):
        values.sources[i].u[0] = widened(lane_bits(wave, &operation.sources[i], lane), kind, bits)
    operation.compute(values)
    cdef uint64_t result = values.result.u[0]
    return float_bits(as_f64(result), bits) if kind == Kind.FLOAT else result


cdef void atomic(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef const Operand* result = &step.operations[0].result
    cdef uint32_t size = step.access.bytes, at, i
    cdef uint64_t address, old
    cdef Places places
    locate(machine, wave, step, &step.access, &places)
    for i in range(places.count):
        host, lane = places.hosts[0][i], places.lanes[i]
        address = places.addresses[i] + step.access.offsets[0]
        if host != NULL and address % size:
            access_fault(machine, lane, address, "an atomic's address is not aligned")
        old = read_bytes(host, 0, size)
        write_bytes(host, 0, size, updated(&machine.lanes[0], wave, step, lane, old))
        for at in range(size // 4 if result.place else 0):
            vgpr(wave, result.index + at)[lane] = old >> 32 * at


cdef void append_or_consume(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    """It moves the counter at M0 by the number of active lanes, and gives each the old value."""
    cdef uint32_t i
    cdef Places places
    cdef Access access = step.access
    cdef uint32_t m0 = wave.sgprs[M0]
    access.offsets[0] += m0 & 0xFFFF
    wave.sgprs[M0] = <uint32_t>ones(32)  # Being the address, it is no bound, even before GCN 5.
    locate(machine, wave, step, &access, &places)
    wave.sgprs[M0] = m0
    if places.count == 0:
        return
    old = read_bytes(places.hosts[0][0], 0, 4)
    cdef bint appends = step.insts[0].op == Opcode.DS_APPEND
    write_bytes(places.hosts[0][0], 0, 4, old + places.count if appends else old - places.count)
    for i in range(places.count):
        vgpr(wave, step.operations[0].result.index)[places.lanes[i]] = old


cdef void update_stream_register(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    """Only the first active lane takes part. The first eight registers have 32 bits."""
    cdef const Operation* operation = &step.operations[0]
    cdef uint64_t active = active_lanes(machine, wave)
    cdef uint32_t number = step.access.offsets[0] >> 2 & 15, lane = trailing_zeros(active), at
    cdef uint32_t size = 4 if number < NARROW_STREAM_REGISTERS else 8
    if active == 0:
        return
    host = gds_of(machine) + GDS_BYTES + 8 * number
    old, change = read_bytes(host, 0, size), lane_bits(wave, &operation.sources[0], lane)
    cdef bint adds = step.insts[0].op == Opcode.DS_ADD_GS_REG_RTN
    write_bytes(host, 0, size, old + change if adds else old - change)
    for at in range(size // 4):
        vgpr(wave, operation.result.index + at)[lane] = old >> 32 * at


cdef bint prepare_counter(Machine* machine, Step* step) noexcept nogil:
    cdef const Inst* inst = &step.insts[0]
    if inst.op in (Opcode.DS_ADD_GS_REG_RTN, Opcode.DS_SUB_GS_REG_RTN):
        step.run = update_stream_register
        use(machine, step, inst, 1, Kind.UNSIGNED, &step.operations[0].sources[0])
    elif inst.op in (Opcode.DS_APPEND, Opcode.DS_CONSUME) and not inst.mods.flags & GDS:
        step.run = append_or_consume
    else:
        return False
    step.access.segment, step.access.is_write = Segment.LDS_SEGMENT, True
    step.access.offsets[0], step.access.pieces, step.access.bytes = memory_offset(inst), 1, 4
    define(machine, step, inst, 0, Kind.UNSIGNED, &step.operations[0].result)
    return True


cdef void scalar_load(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef const Operand* result = &step.operations[0].result
    cdef uint32_t values[WIDEST_SCALAR_LOAD]
    read_scalars(machine, wave, step, values)
    if step.access.bytes < 4:
        values[0] &= ones(8 * step.access.bytes)
        if result.kind == Kind.SIGNED:
            values[0] = signed_value(values[0], 8 * step.access.bytes)
    if result.place:
        memcpy(&wave.sgprs[result.index], values, max(step.access.bytes, 4U))


cdef int find_address(Machine* machine, Step* step, Format format) noexcept nogil:
    """Returns how many of the instruction's uses form the address."""
    cdef const Inst* inst = &step.insts[0]
    cdef Access* access = &step.access
    access.offsets[0], access.pieces = memory_offset(inst), 1
    if format == Format.SMEM:
        if op_info(inst.op).uses[0].bits == 128:
            access.segment = Segment.BUFFER_SEGMENT
        use(machine, step, inst, 0, Kind.UNSIGNED, &access.base)
        use(machine, step, inst, 1, Kind.UNSIGNED, &access.scalar_offset)
    else:
        use(machine, step, inst, 0, Kind.UNSIGNED, &access.address)
        if format == Format.DS:
            access.segment = Segment.GDS_SEGMENT if inst.mods.flags & GDS else Segment.LDS_SEGMENT
            return 1
        use(machine, step, inst, 1, Kind.UNSIGNED, &access.base)
    if is_buffer(format):
        access.segment = Segment.BUFFER_SEGMENT
        use(machine, step, inst, 2, Kind.UNSIGNED, &access.scalar_offset)
        return 3
    if format == Format.FLAT_MEMORY:
        if memory_offset(inst) < 0 and not has(&machine.target, Feature.SIGNED_FLAT_OFFSETS):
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


cdef void prepare_atomic(
    Machine* machine, Step* step, const Semantics* semantics, uint32_t first_data
) noexcept nogil:
    cdef const Inst* inst = &step.insts[0]
    cdef Operation* operation = &step.operations[0]
    info = op_info(inst.op)
    bits = info.defs[0].bits if info.def_count else info.uses[first_data].bits
    operation.compute, operation.source_count = semantics.compute, semantics.source_count
    operation.result.kind = result_kind(semantics)
    use(machine, step, inst, first_data, Kind.UNSIGNED, &operation.sources[1])
    if semantics.source_count == 3 and format_of(&machine.target, inst.op) == Format.DS:
        use(machine, step, inst, first_data + 1, Kind.UNSIGNED, &operation.sources[2])
    elif semantics.source_count == 3:  # both are in one tuple
        operation.sources[1].bits = bits
        operation.sources[2] = operation.sources[1]
        operation.sources[2].index += bits // 32
    step.access.bytes, step.run = bits // 8, atomic


cdef int prepare_access(Machine* machine, Step* step) noexcept nogil:
    cdef const Inst* inst = &step.insts[0]
    cdef Semantics semantics = semantics_of(inst.op)
    cdef Format format = format_of(&machine.target, inst.op)
    cdef Operation* operation = &step.operations[0]
    cdef uint32_t i
    if prepare_counter(machine, step):
        return True
    cdef bint transposes = step.traits & Trait.CROSS_LANE and not step.traits & Trait.WRITES_MEMORY
    if semantics.compute == NULL and semantics.moved_bytes == 0 and not transposes:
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
    elif transposes:
        step.run, step.access.bytes = load_transposed, info.defs[0].bits // 8
    elif info.traits & Trait.LOADS_TO_LDS:
        step.run, step.access.is_write = load_into_lds, False
        operation.result.kind = result_kind(&semantics)
        use(machine, step, inst, first_data, Kind.UNSIGNED, &operation.sources[0])
        divide_into_pieces(&step.access, semantics.attributes)
    elif semantics.attributes & Attribute.FORMATTED:
        step.run, step.access.channels = run_formatted, semantics.moved_bytes
        step.access.bytes = 4 * semantics.moved_bytes
        if step.access.is_write:
            use(machine, step, inst, first_data, Kind.UNSIGNED, &operation.sources[0])
            step.access.data[0] = operation.sources[0].index
    elif step.access.is_write:
        step.run = store_narrow if semantics.moved_bytes < 4 else store
        for i in range(info.use_count - first_data):
            use(machine, step, inst, first_data + i, Kind.UNSIGNED, &operation.sources[i])
            step.access.data[i] = operation.sources[i].index
        divide_into_pieces(&step.access, semantics.attributes)
    else:
        step.run = load_narrow if semantics.moved_bytes < 4 else load
        if semantics.attributes & (Attribute.LOW_HALF | Attribute.HIGH_HALF):
            select_half(machine, semantics.attributes, &operation.result)
        divide_into_pieces(&step.access, semantics.attributes)
    return True
