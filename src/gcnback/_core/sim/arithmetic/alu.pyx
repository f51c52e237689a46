from libc.math cimport isfinite
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy

from gcnback._core.sim.arithmetic.semantics cimport HALF_WAVE, Attribute, Kind, Lanes, Row
from gcnback._core.sim.arithmetic.values cimport (
    float_bits, flushed, flushed_bits, half_bits, widened,
)
from gcnback._core.sim.state cimport (
    DENORMAL_FIELDS, DX10_CLAMP, FP16_OVERFLOW, IEEE_MODE, MAX_LANES, ROUNDING_FIELDS, Operand,
    Operation, Place, active_lanes, mode_field, set_scalar, set_sgprs, uniform_bits, vgpr,
)
from gcnback._core.support.bits cimport (
    as_f32, f32_bits, ones, sign_bit, signed_value, trailing_zeros,
)
from gcnback._core.target.isa.inst cimport EXEC, Modifiers
from gcnback._core.target.isa.opcode cimport Trait
from gcnback._core.target.processor cimport Feature, has

cdef extern from "<cfenv>" nogil:
    const int FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO
    int fesetround(int direction)

# A denormal field's bits.
cdef enum:
    READS_DENORMALS = 1
    WRITES_DENORMALS = 2

# The loops below count to a constant, and work on local copies of registers. That is what lets the
# C++ compiler vectorize them: it needs no remainder, and no check for overlap.
cdef enum:
    ROW_BYTES = 4 * HALF_WAVE


cdef inline uint32_t denormals(
    const Wave* wave, const Operation* operation, const Operand* operand
) noexcept nogil:
    """What happens to this operand if it is a denormal, as a denormal field says it."""
    if operand.kind != Kind.FLOAT and operand.kind != Kind.EXACT_FLOAT:
        return READS_DENORMALS | WRITES_DENORMALS
    if operation.attributes & Attribute.FLUSHES:
        return 0
    cdef bint always_reads = operation.attributes & Attribute.READS_DENORMALS != 0
    return mode_field(wave, DENORMAL_FIELDS, operand.bits) | always_reads


cdef inline uint64_t uniform_value(const Wave* wave, const Operand* source) noexcept nogil:
    cdef uint64_t value = uniform_bits(wave, source) >> source.shift & ones(source.field)
    if source.extends:
        value = signed_value(value, source.field)
    return widened(value & source.keep ^ source.flip, source.kind, source.bits)


cdef inline void fetch_narrow(const uint32_t* row, const Operand* source, Row* out) noexcept nogil:
    cdef uint32_t raw[HALF_WAVE]
    cdef uint32_t below = 32 - source.field, above = below - source.shift, spare = 32 - source.bits
    cdef uint32_t keep = <uint32_t>source.keep, flip = <uint32_t>source.flip, i
    memcpy(raw, row, ROW_BYTES)
    if source.extends:
        for i in range(HALF_WAVE):
            raw[i] = <int32_t>(raw[i] << above) >> below & keep ^ flip
    elif below or flip or ~keep:
        for i in range(HALF_WAVE):
            raw[i] = raw[i] << above >> below & keep ^ flip
    if source.kind == Kind.UNSIGNED:
        for i in range(HALF_WAVE):
            out.u[i] = raw[i]
    elif source.kind == Kind.SIGNED:
        for i in range(HALF_WAVE):
            out.i[i] = <int32_t>(raw[i] << spare) >> spare
    elif source.kind == Kind.FLOAT and source.bits == 32:
        for i in range(HALF_WAVE):
            out.f[i] = as_f32(raw[i])
    else:
        for i in range(HALF_WAVE):
            out.u[i] = widened(raw[i], Kind.FLOAT, source.bits)


cdef inline void fetch_wide(const uint32_t* row, const Operand* source, Row* out) noexcept nogil:
    cdef uint32_t low[HALF_WAVE]
    cdef uint32_t high[HALF_WAVE]
    cdef uint64_t keep = source.keep, flip = source.flip
    cdef uint32_t i
    memcpy(low, row, ROW_BYTES)
    memcpy(high, row + MAX_LANES, ROW_BYTES)
    for i in range(HALF_WAVE):
        out.u[i] = (low[i] | <uint64_t>high[i] << 32) & keep ^ flip


cdef inline void fetch(
    const Wave* wave, const Operand* source, uint32_t first_lane, Row* out
) noexcept nogil:
    cdef uint64_t value
    cdef uint32_t i
    if source.kind == Kind.LANE_BIT:
        value = uniform_bits(wave, source) >> first_lane
        for i in range(HALF_WAVE):
            out.u[i] = value >> i & 1
    elif source.place != Place.VECTOR:
        value = uniform_value(wave, source)
        for i in range(HALF_WAVE):
            out.u[i] = value
    elif source.bits == 64:
        fetch_wide(vgpr(wave, source.index) + first_lane, source, out)
    else:
        fetch_narrow(vgpr(wave, source.index) + first_lane, source, out)


cdef inline void compute(const Wave* wave, const Operation* operation, Lanes* lanes) noexcept nogil:
    cdef const Operand* source
    cdef uint32_t index, i, bits
    for index in range(operation.source_count):
        source = &operation.sources[index]
        row = &lanes.sources[index]
        fetch(wave, source, lanes.first_lane, row)
        if not denormals(wave, operation, source) & READS_DENORMALS:
            bits = source.bits
            for i in range(HALF_WAVE):
                row.f[i] = flushed(row.f[i], bits)
    operation.compute(lanes)


cdef void saturate(const Operand* result, Row* row) noexcept nogil:
    cdef int64_t lowest = -<int64_t>sign_bit(result.bits) if result.kind == Kind.SIGNED else 0
    cdef int64_t highest = lowest + <int64_t>ones(result.bits)
    cdef uint32_t i
    for i in range(HALF_WAVE):
        row.i[i] = min(max(row.i[i], lowest), highest)


cdef void saturate_halves(Row* row) noexcept nogil:
    cdef double largest = 65504
    cdef uint32_t i
    for i in range(HALF_WAVE):
        if isfinite(row.f[i]):
            row.f[i] = min(max(row.f[i], -largest), largest)


cdef void modify_floats(
    const Wave* wave, const Operation* operation, const Modifiers* mods, Row* row
) noexcept nogil:
    """The output modifier works only outside IEEE mode, and only where denormals are flushed."""
    cdef bint keeps_denormals = denormals(wave, operation, &operation.result) & WRITES_DENORMALS
    cdef double factor = 0.5 if mods.omod == 3 else 2.0 * mods.omod
    cdef uint32_t i
    for i in range(HALF_WAVE):
        if mods.omod and not keeps_denormals and not wave.mode & IEEE_MODE:
            row.f[i] = row.f[i] * factor + 0.0
        if mods.clamp and (row.f[i] == row.f[i] or wave.mode & DX10_CLAMP):
            row.f[i] = min(row.f[i], 1.0) if row.f[i] > 0 else 0.0


cdef inline void write_row(
    uint32_t* row, const uint32_t* values, uint32_t keep, uint32_t lanes
) noexcept nogil:
    cdef uint32_t lane
    if keep == 0 and ~lanes == 0:
        memcpy(row, values, ROW_BYTES)
        return
    while lanes:
        lane = trailing_zeros(lanes)
        lanes &= lanes - 1
        row[lane] = row[lane] & keep | values[lane]


cdef inline void store(
    Wave* wave, const Operation* operation, const Lanes* lanes, uint32_t active
) noexcept nogil:
    cdef const Operand* result = &operation.result
    cdef uint32_t* row = vgpr(wave, result.index) + lanes.first_lane
    cdef uint32_t raw[HALF_WAVE]
    cdef uint32_t spare = 32 - result.field, shift = result.shift, i
    cdef bint flushes = not denormals(wave, operation, result) & WRITES_DENORMALS
    cdef uint64_t value
    if result.bits == 64:
        for i in range(HALF_WAVE):
            value = flushed_bits(lanes.result.u[i], 64) if flushes else lanes.result.u[i]
            if active >> i & 1:
                row[i], row[MAX_LANES + i] = <uint32_t>value, value >> 32
        return
    if result.kind != Kind.FLOAT:
        for i in range(HALF_WAVE):
            raw[i] = <uint32_t>lanes.result.u[i]
    elif result.bits == 32:
        for i in range(HALF_WAVE):
            raw[i] = f32_bits(<float>lanes.result.f[i])
    else:
        for i in range(HALF_WAVE):
            raw[i] = half_bits(lanes.result.f[i])
    if flushes:
        for i in range(HALF_WAVE):
            raw[i] = flushed_bits(raw[i], result.bits)
    if result.extends:
        for i in range(HALF_WAVE):
            raw[i] = <uint32_t>(<int32_t>(raw[i] << spare) >> spare) << shift
    elif spare:
        for i in range(HALF_WAVE):
            raw[i] = raw[i] << spare >> spare << shift
    write_row(row, raw, <uint32_t>result.keep, active)


cdef inline uint64_t gather_mask(const Row* row) noexcept nogil:
    cdef uint64_t mask = 0
    cdef uint32_t i
    for i in range(HALF_WAVE):
        mask += mask + row.u[HALF_WAVE - 1 - i]
    return mask


cdef inline void begin_lanes(
    const Machine* machine, const Wave* wave, const Modifiers* mods, uint32_t first_lane,
    Lanes* lanes
) noexcept nogil:
    lanes.first_lane = first_lane
    lanes.neg, lanes.op_sel, lanes.imm = mods.neg, mods.op_sel, mods.imm
    lanes.is_ieee, lanes.is_ocp = wave.mode & IEEE_MODE, has(&machine.target, Feature.OCP_FP8)
    lanes.saturates = wave.mode & FP16_OVERFLOW != 0


cdef inline uint64_t run_half(
    Machine* machine, Wave* wave, const Step* step, uint32_t first_lane, uint32_t active
) noexcept nogil:
    """Returns these lanes' bits of the lane mask that the step makes, if it makes one."""
    cdef const Modifiers* mods = &step.insts[0].mods
    cdef const Operation* operation
    cdef uint32_t index
    for index in range(step.operation_count):
        lanes = &machine.lanes[index]
        begin_lanes(machine, wave, mods, first_lane, lanes)
        compute(wave, &step.operations[index], lanes)
    if step.operations[0].result.kind == Kind.LANE_BIT:
        return gather_mask(&machine.lanes[0].result)
    for index in range(step.operation_count):
        operation = &step.operations[index]
        lanes = &machine.lanes[index]
        if operation.result.kind == Kind.FLOAT and (mods.clamp or mods.omod):
            modify_floats(wave, operation, mods, &lanes.result)
        elif mods.clamp:
            saturate(&operation.result, &lanes.result)
        if lanes.saturates and operation.result.kind == Kind.FLOAT and operation.result.bits == 16:
            saturate_halves(&lanes.result)
        store(wave, operation, lanes, active)
    return gather_mask(&machine.lanes[0].flag) if step.operations[0].flag.place else 0


cdef inline int host_rounding(uint32_t field) noexcept nogil:
    return FE_UPWARD if field == 1 else FE_DOWNWARD if field == 2 else FE_TOWARDZERO


cdef inline uint32_t rounding_of(const Wave* wave, const Operand* result) noexcept nogil:
    return mode_field(wave, ROUNDING_FIELDS, result.bits) if result.kind == Kind.FLOAT else 0


cdef void run_lanes(Machine* machine, Wave* wave, const Step* step, uint64_t lanes) noexcept nogil:
    cdef const Operation* first = &step.operations[0]
    cdef uint32_t rounding = rounding_of(wave, &first.result), first_lane
    cdef uint64_t mask = 0
    if rounding:
        fesetround(host_rounding(rounding))
    for first_lane in range(0, <int>MAX_LANES, 32):
        if <uint32_t>(lanes >> first_lane):
            mask |= run_half(machine, wave, step, first_lane, lanes >> first_lane) << first_lane
    if rounding:
        fesetround(FE_TONEAREST)
    # The bits of inactive lanes become zero.
    set_scalar(wave, &first.result, mask & lanes)
    set_scalar(wave, &first.flag, mask & lanes)
    if step.traits & Trait.WRITES_EXEC:
        set_sgprs(wave, EXEC, machine.target.wave_size, mask & lanes)


cdef void run_vector(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    run_lanes(machine, wave, step, active_lanes(machine, wave))


cdef uint64_t scalar_floats(Machine* machine, const Wave* wave, const Step* step) noexcept nogil:
    cdef const Operation* operation = &step.operations[0]
    cdef const Operand* result = &operation.result
    cdef Lanes* lanes = &machine.lanes[0]
    cdef uint32_t rounding = rounding_of(wave, result)
    if rounding:
        fesetround(host_rounding(rounding))
    begin_lanes(machine, wave, &step.insts[0].mods, 0, lanes)
    compute(wave, operation, lanes)
    cdef uint64_t value = lanes.result.u[0]
    if result.kind == Kind.FLOAT:
        modify_floats(wave, operation, &step.insts[0].mods, &lanes.result)
        value = float_bits(lanes.result.f[0], result.bits)
        if not denormals(wave, operation, result) & WRITES_DENORMALS:
            value = flushed_bits(value, result.bits)
    if rounding:
        fesetround(FE_TONEAREST)
    return value


cdef void run_scalar_floats(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    set_scalar(wave, &step.operations[0].result, scalar_floats(machine, wave, step))


cdef void run_scalar(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef const Operation* operation = &step.operations[0]
    cdef Lanes* lanes = &machine.lanes[0]
    cdef uint32_t i
    for i in range(operation.source_count):
        lanes.sources[i].u[0] = uniform_value(wave, &operation.sources[i])
    operation.compute(lanes)
    cdef bint sets_exec = step.traits & Trait.WRITES_EXEC
    cdef bint saves_exec = sets_exec and not operation.attributes & Attribute.RETURNS_NEW
    set_scalar(wave, &operation.result, lanes.sources[1].u[0] if saves_exec else lanes.result.u[0])
    set_scalar(wave, &operation.flag, lanes.flag.u[0])
    if sets_exec:
        set_sgprs(wave, EXEC, operation.result.bits, lanes.result.u[0])
