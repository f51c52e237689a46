from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

from gcnback._core.sim.arithmetic.formulas cimport narrow_fma, whole_quads
from gcnback._core.sim.arithmetic.semantics cimport Kind
from gcnback._core.sim.arithmetic.values cimport float_value, half_bits, truncated_half
from gcnback._core.sim.operands cimport define, use
from gcnback._core.sim.report cimport fault, heed
from gcnback._core.sim.scoreboard cimport check_read
from gcnback._core.sim.state cimport (
    FIRST_VECTOR, MAX_LANES, ROUNDING_FIELDS, Operand, Pixels, Place, Run, StageState, active_lanes,
    lane_bits, mode_field, set_sgprs, vgpr,
)
from gcnback._core.support.bits cimport f32_bits, ones
from gcnback._core.target.isa.immediates cimport (
    attribute_channel, attribute_number, attribute_parameter, export_target, simm16,
)
from gcnback._core.target.isa.inst cimport (
    DONE, EXEC, HIGH_HALF, HIGH_RESULT, M0, VALID_MASK, Inst, Modifiers,
)
from gcnback._core.target.isa.mode cimport Rounding
from gcnback._core.target.isa.opcode cimport Opcode, op_info
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    LAST_PIXEL_TARGET = 9  # the null target
    FIRST_BLEND_TARGET = 21
    DEALLOCATE_VGPRS = 3

# An attribute's value at the first vertex, and its changes towards the other two.
cdef enum:
    P0, P10, P20


cdef inline uint32_t first_pixel(const Machine* machine, const Wave* wave) noexcept nogil:
    return machine.workgroup[0] * machine.block[0] + wave.id * machine.target.wave_size


cdef uint32_t pixel_count(const Machine* machine, const Wave* wave) noexcept nogil:
    cdef uint32_t end = min((machine.workgroup[0] + 1) * machine.block[0], machine.stage.pixels)
    return min(end - min(first_pixel(machine, wave), end), machine.target.wave_size)


cdef void start_shader(const Machine* machine, Wave* wave) noexcept nogil:
    cdef const StageState* stage = machine.stage
    cdef uint32_t first = first_pixel(machine, wave), count = pixel_count(machine, wave), i
    cdef uint64_t covered = 0
    for i in range(count):
        covered |= <uint64_t>(stage.coverage[first + i] != 0) << i
    set_sgprs(wave, EXEC, 64, covered)
    for i in range(min(stage.input_count, machine.vgpr_count) if count else 0):
        memcpy(vgpr(wave, i), stage.inputs + <size_t>i * stage.pixels + first, 4 * count)
    wave.has_exported, wave.has_valid_mask = False, False


cdef Pixels pixels_among(const Machine* machine, const Wave* wave, uint64_t lanes) noexcept nogil:
    cdef uint32_t count = pixel_count(machine, wave)
    return Pixels(first_pixel(machine, wave), count, lanes & ones(count))


cdef void end_shader(Machine* machine, Wave* wave) noexcept nogil:
    cdef uint64_t alive = wave.final_mask if wave.has_exported else active_lanes(machine, wave)
    cdef uint32_t number
    if machine.stage.owes_export and not wave.has_exported:
        fault(machine, "the pixel shader ends without an export that has `done`")
    for number in range(FIRST_VECTOR + machine.vgpr_count if machine.stage.returns else 0):
        check_read(machine, wave, number)
    heed(machine.host.ended(machine, pixels_among(machine, wave, alive)))


cdef void note_pixel_export(Machine* machine, Wave* wave, const Inst* inst) noexcept nogil:
    cdef const Modifiers* mods = &inst.mods
    if wave.has_exported:
        fault(machine, "the pixel shader has already made the export that has `done`")
    target = <int>export_target(inst)
    if target > LAST_PIXEL_TARGET and not 0 <= target - FIRST_BLEND_TARGET < 2:
        fault(machine, "a pixel shader cannot export to this target")
    wave.has_valid_mask |= mods.flags & VALID_MASK != 0
    if mods.flags & DONE:
        if has(&machine.target, Feature.VALID_MASK_EXPORT) and not wave.has_valid_mask:
            fault(machine, "no export of the pixel shader has `vm`")
        wave.has_exported, wave.final_mask = True, active_lanes(machine, wave)


cdef void run_export(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef const Operand* sources = &step.operations[0].sources[0]
    cdef uint32_t rows[4][MAX_LANES]
    cdef uint32_t i
    if machine.stage.is_pixel:
        note_pixel_export(machine, wave, &step.insts[0])
    memset(rows, 0, sizeof(rows))
    for i in range(4):
        if sources[i].place == Place.VECTOR:
            memcpy(rows[i], vgpr(wave, sources[i].index), sizeof(rows[i]))
    pixels = pixels_among(machine, wave, active_lanes(machine, wave))
    heed(machine.host.exported(machine, pixels, &rows[0][0]))


cdef void send_message(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef uint32_t message = simm16(&step.insts[0])
    cdef bint frees = message == DEALLOCATE_VGPRS and has(&machine.target, Feature.VGPR_RELEASE)
    if machine.stage != NULL and not frees:
        heed(machine.host.sent(machine, message))


cdef void check_attribute(Machine* machine, const Wave* wave, const Step* step) noexcept nogil:
    cdef const StageState* stage = machine.stage
    cdef uint32_t attribute = attribute_number(&step.insts[0])
    if attribute >= stage.attribute_count:
        fault(machine, machine.arena.format(
            "attribute %u is beyond the %u that were given", attribute, stage.attribute_count
        ))
    if wave.sgprs[M0] != stage.primitive_mask:
        fault(machine, machine.arena.format(
            "m0 holds 0x%x, and not the primitive mask 0x%x", wave.sgprs[M0], stage.primitive_mask
        ))


cdef uint32_t parameter(
    const Machine* machine, const Wave* wave, const Step* step, uint32_t lane, uint32_t which
) noexcept nogil:
    cdef const StageState* stage = machine.stage
    cdef size_t quad = min((first_pixel(machine, wave) + lane) // 4, stage.primitives - 1)
    cdef uint32_t attribute = attribute_number(&step.insts[0])
    cdef uint32_t channel = attribute_channel(&step.insts[0])
    return stage.attributes[((quad * stage.attribute_count + attribute) * 3 + which) * 4 + channel]


cdef inline double float_in(uint32_t bits, bint is_half, bint is_high) noexcept nogil:
    return float_value(bits >> 16 * is_high & 0xFFFF, 16) if is_half else float_value(bits, 32)


cdef inline double modified(const Modifiers* mods, uint32_t source, double value) noexcept nogil:
    if mods.abs >> source & 1:
        value = max(value, -value)
    return -value if mods.neg >> source & 1 else value


cdef inline double clamped(const Modifiers* mods, double value) noexcept nogil:
    return value if not mods.clamp else min(value, 1.0) if value > 0 else 0.0


cdef inline uint32_t with_half(uint32_t old, uint32_t half, bint is_high) noexcept nogil:
    return old & 0xFFFF | half << 16 if is_high else old & 0xFFFF0000U | half


cdef uint32_t interpolated(
    const Machine* machine, const Wave* wave, const Step* step, uint32_t lane
) noexcept nogil:
    """Before gfx11 the instructions read the attributes themselves."""
    cdef const Inst* inst = &step.insts[0]
    cdef const Operand* sources = &step.operations[0].sources[0]
    if inst.op == Opcode.V_INTERP_MOV_F32:
        return parameter(machine, wave, step, lane, (attribute_parameter(inst) + 1) % 3)
    cdef bint is_first = inst.op in (Opcode.V_INTERP_P1_F32, Opcode.V_INTERP_P1LL_F16)
    cdef bint is_half = inst.op in (Opcode.V_INTERP_P1LL_F16, Opcode.V_INTERP_P2_F16)
    cdef bint is_high = inst.mods.flags & HIGH_HALF != 0
    cdef uint32_t change = parameter(machine, wave, step, lane, P10 if is_first else P20)
    cdef double weight = modified(&inst.mods, 0, float_value(lane_bits(wave, sources, lane), 32))
    cdef double start = float_in(parameter(machine, wave, step, lane, P0), is_half, is_high)
    if not is_first:
        start = float_value(lane_bits(wave, &sources[1 if is_half else 2], lane), 32)
        start = modified(&inst.mods, 1, start)
    cdef double value = narrow_fma(float_in(change, is_half, is_high), weight, start)
    value = clamped(&inst.mods, value)
    if inst.op == Opcode.V_INTERP_P2_F16:
        old = vgpr(wave, step.operations[0].result.index)[lane]
        direction = mode_field(wave, ROUNDING_FIELDS, 16)
        half = truncated_half(value) if direction == Rounding.TOWARD_ZERO else half_bits(value)
        return with_half(old, half, inst.mods.op_sel & HIGH_RESULT != 0)
    return f32_bits(<float>value)


cdef uint32_t interpolated_in_quad(
    const Wave* wave, const Step* step, uint32_t lane
) noexcept nogil:
    """From gfx11 the parameters are in the quad's first three lanes, be they enabled or not."""
    cdef const Inst* inst = &step.insts[0]
    cdef const Operand* sources = &step.operations[0].sources[0]
    cdef uint32_t op = inst.op, quad = lane & ~3U, halves = inst.mods.op_sel
    cdef bint is_half = op not in (Opcode.V_INTERP_P10_F32, Opcode.V_INTERP_P2_F32_INREG)
    cdef bint is_first = op in (
        Opcode.V_INTERP_P10_F32, Opcode.V_INTERP_P10_F16_F32, Opcode.V_INTERP_P10_RTZ_F16_F32
    )
    cdef uint32_t change = lane_bits(wave, &sources[0], quad + (P10 if is_first else P20))
    cdef uint32_t start = lane_bits(wave, &sources[2], quad + P0 if is_first else lane)
    cdef double value = clamped(&inst.mods, narrow_fma(
        modified(&inst.mods, 0, float_in(change, is_half, halves & 1)),
        modified(&inst.mods, 1, float_value(lane_bits(wave, &sources[1], lane), 32)),
        modified(&inst.mods, 2, float_in(start, is_half and is_first, halves >> 2 & 1)),
    ))
    if is_first or not is_half:
        return f32_bits(<float>value)
    half = truncated_half(value) if op == Opcode.V_INTERP_P2_RTZ_F16_F32 else half_bits(value)
    old = vgpr(wave, step.operations[0].result.index)[lane]
    return with_half(old, half, halves & HIGH_RESULT != 0)


cdef void interpolate(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef uint64_t lanes = active_lanes(machine, wave)
    cdef uint32_t lane
    if lanes:
        check_attribute(machine, wave, step)
    for lane in range(MAX_LANES):
        if lanes >> lane & 1:
            value = interpolated(machine, wave, step, lane)
            vgpr(wave, step.operations[0].result.index)[lane] = value


cdef void interpolate_in_quads(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef uint64_t lanes = active_lanes(machine, wave)
    cdef uint32_t* row = vgpr(wave, step.operations[0].result.index)
    cdef uint32_t values[MAX_LANES]
    cdef uint32_t lane
    for lane in range(MAX_LANES):
        values[lane] = interpolated_in_quad(wave, step, lane) if lanes >> lane & 1 else row[lane]
    memcpy(row, values, sizeof(values))


cdef void load_parameters(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    """It fills every quad that has an enabled lane."""
    cdef uint64_t lanes = whole_quads(active_lanes(machine, wave))
    cdef uint32_t* row = vgpr(wave, step.operations[0].result.index)
    cdef uint32_t lane
    if lanes:
        check_attribute(machine, wave, step)
    for lane in range(MAX_LANES):
        if lanes >> lane & 1:
            row[lane] = parameter(machine, wave, step, lane, lane % 4) if lane % 4 <= P20 else 0


cdef Run routine_for(Opcode op) noexcept nogil:
    if op == Opcode.EXPORT:
        return run_export
    elif op == Opcode.LDS_PARAM_LOAD:
        return load_parameters
    elif op in (
        Opcode.V_INTERP_P1_F32, Opcode.V_INTERP_P2_F32, Opcode.V_INTERP_MOV_F32,
        Opcode.V_INTERP_P1LL_F16, Opcode.V_INTERP_P2_F16,
    ):
        return interpolate
    elif op in (
        Opcode.V_INTERP_P10_F32, Opcode.V_INTERP_P2_F32_INREG, Opcode.V_INTERP_P10_F16_F32,
        Opcode.V_INTERP_P2_F16_F32, Opcode.V_INTERP_P10_RTZ_F16_F32, Opcode.V_INTERP_P2_RTZ_F16_F32,
    ):
        return interpolate_in_quads
    return send_message if op == Opcode.S_SENDMSG else <Run>NULL


cdef int prepare_graphics(Machine* machine, Step* step) noexcept nogil:
    cdef const Inst* inst = &step.insts[0]
    cdef uint32_t i
    step.run = routine_for(<Opcode>inst.op)
    if step.run == NULL:
        return False
    if machine.stage == NULL and step.run != send_message and step.run != interpolate_in_quads:
        fault(machine, "only a graphics shader can export or read attributes")
    info = op_info(inst.op)
    for i in range(info.use_count):
        use(machine, step, inst, i, Kind.UNSIGNED, &step.operations[0].sources[i])
    if info.def_count:
        define(machine, step, inst, 0, Kind.UNSIGNED, &step.operations[0].result)
    return True
