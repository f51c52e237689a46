from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from gcnback._core.sim.arithmetic.alu cimport run_lanes
from gcnback._core.sim.arithmetic.semantics cimport Kind
from gcnback._core.sim.operands cimport define, use
from gcnback._core.sim.report cimport fault, unmodelled
from gcnback._core.sim.state cimport (
    MAX_LANES, Operand, Operation, Place, Run, Wave, active_lanes, lane_bits, set_scalar,
    uniform_bits, vgpr,
)
from gcnback._core.support.bits cimport trailing_zeros
from gcnback._core.target.isa.dpp_controls cimport (
    ROW_BCAST15, ROW_BCAST31, ROW_HALF_MIRROR, ROW_MIRROR, ROW_ROR, ROW_SHARE, ROW_SHL, ROW_SHR,
    ROW_XMASK, WAVE_ROL, WAVE_ROR, WAVE_SHL, WAVE_SHR,
)
from gcnback._core.target.isa.immediates cimport dpp_control, memory_offset
from gcnback._core.target.isa.inst cimport Form, Inst, Modifiers
from gcnback._core.target.isa.opcode cimport Opcode, Trait, dpp_operand, op_info
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    NO_LANE = -1
    BAD_CONTROL = -2

# ds_swizzle's offset
cdef enum:
    SWIZZLE_QUADS = 0x8000
    SWIZZLE_ROTATE = 0xC000


cdef inline int quad_source(int selectors, int lane) noexcept nogil:
    return lane & ~3 | selectors >> 2 * (lane & 3) & 3


cdef int row_source(int control, int lane) noexcept nogil:
    cdef int row = lane & ~15, column = lane & 15, count = control & 15, kind = control & ~15
    if control < ROW_SHL:
        return quad_source(control, lane)
    if kind == ROW_SHL:
        return lane + count if column + count < 16 else <int>NO_LANE
    if kind == ROW_SHR:
        return lane - count if column >= count else <int>NO_LANE
    if kind == ROW_ROR:
        return row | column - count & 15
    if kind == ROW_SHARE:
        return row | count
    if kind == ROW_XMASK:
        return lane ^ count
    if control == ROW_MIRROR or control == ROW_HALF_MIRROR:
        return lane ^ (15 if control == ROW_MIRROR else 7)
    return BAD_CONTROL


cdef int wave_source(int control, int lane) noexcept nogil:
    """The controls that cross rows, which went with gfx9."""
    if control == WAVE_SHL or control == WAVE_ROL:
        return NO_LANE if control == WAVE_SHL and lane == 63 else lane + 1 & 63
    if control == WAVE_SHR or control == WAVE_ROR:
        return NO_LANE if control == WAVE_SHR and lane == 0 else lane - 1 & 63
    if control == ROW_BCAST15:
        return (lane & ~15) - 1 if lane >= 16 else <int>NO_LANE
    if control == ROW_BCAST31:
        return 31 if lane >= 32 else <int>NO_LANE
    return BAD_CONTROL


cdef bint has_control(const Machine* machine, int control) noexcept nogil:
    """CDNA's row_newbcast is RDNA's row_share."""
    return control < ROW_SHARE or has(&machine.target, Feature.DPP_ROW_SHARE) or (
        control < ROW_XMASK and has(&machine.target, Feature.DPP_NEW_BROADCAST)
    )


cdef inline bint is_dpp8(const Inst* inst) noexcept nogil:
    return inst.form == Form.DPP8 or inst.form == Form.LONG_DPP8


cdef void run_dpp(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef const Modifiers* mods = &step.insts[0].mods
    cdef uint64_t lanes = active_lanes(machine, wave), value
    cdef uint64_t readable = machine.all_lanes if mods.fetch_inactive else lanes
    cdef uint32_t* moved = vgpr(wave, machine.vgpr_count + machine.agpr_count)
    cdef uint32_t lane
    cdef bint is_valid
    for lane in range(machine.target.wave_size):
        source = step.dpp_lanes[lane]
        is_valid = source >= 0 and readable >> source & 1 == 1
        value = lane_bits(wave, &step.dpp_source, source) if is_valid else 0
        moved[lane], moved[MAX_LANES + lane] = <uint32_t>value, value >> 32
        is_enabled = mods.row_mask >> lane // 16 & mods.bank_mask >> lane // 4 % 4 & 1
        if not is_dpp8(&step.insts[0]) and not (is_enabled and (is_valid or mods.bound_ctrl)):
            lanes &= ~(1ULL << lane)
    run_lanes(machine, wave, step, lanes)


cdef void prepare_dpp(Machine* machine, Step* step) noexcept nogil:
    cdef int control = dpp_control(&step.insts[0]), source, lane
    cdef uint32_t moved = dpp_operand(&machine.target, step.insts[0].op), i
    for lane in range(<int>machine.target.wave_size):
        if is_dpp8(&step.insts[0]):
            source = lane & ~7 | control >> 3 * (lane & 7) & 7
        else:
            source = row_source(control, lane) if has_control(machine, control) else BAD_CONTROL
        if source == BAD_CONTROL and has(&machine.target, Feature.DPP_BROADCASTS):
            source = wave_source(control, lane)
        if source == BAD_CONTROL:
            fault(machine, "this processor has no such DPP control")
        step.dpp_lanes[lane] = source
    if step.operations[0].sources[moved].place != Place.VECTOR:
        unmodelled(machine, "DPP on a source that is no VGPR")
    step.dpp_source = step.operations[0].sources[moved]
    for i in range(step.operation_count):
        step.operations[i].sources[moved].index = machine.vgpr_count + machine.agpr_count
    step.run = run_dpp


cdef void read_lane(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef const Operation* operation = &step.operations[0]
    cdef uint32_t lane = uniform_bits(wave, &operation.sources[1])
    if step.insts[0].op == Opcode.V_READFIRSTLANE_B32:
        lane = trailing_zeros(active_lanes(machine, wave))
    lane %= machine.target.wave_size
    set_scalar(wave, &operation.result, lane_bits(wave, &operation.sources[0], lane))


cdef void write_lane(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef const Operation* operation = &step.operations[0]
    cdef uint32_t lane = uniform_bits(wave, &operation.sources[1]) % machine.target.wave_size
    vgpr(wave, operation.result.index)[lane] = uniform_bits(wave, &operation.sources[0])


cdef void write_lanes(
    Wave* wave, const Operand* result, const uint32_t* values, uint64_t lanes
) noexcept nogil:
    cdef uint32_t lane
    for lane in range(MAX_LANES):
        if lanes >> lane & 1:
            vgpr(wave, result.index)[lane] = values[lane]


cdef void permute_rows(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    """v_permlane16 and v_permlanex16, whose op_sel holds DPP's fetch_inactive and bound_ctrl."""
    cdef const Operand* sources = &step.operations[0].sources[0]
    cdef uint64_t picks = uniform_bits(wave, &sources[1]) | uniform_bits(wave, &sources[2]) << 32
    cdef uint64_t active = active_lanes(machine, wave), written = active
    cdef uint32_t op = step.insts[0].op, pick
    cdef bint crosses = op in (Opcode.V_PERMLANEX16_B32, Opcode.V_PERMLANEX16_VAR_B32)
    cdef bint varies = op in (Opcode.V_PERMLANE16_VAR_B32, Opcode.V_PERMLANEX16_VAR_B32)
    cdef uint32_t values[MAX_LANES]
    cdef uint32_t lane, source
    for lane in range(machine.target.wave_size):
        pick = lane_bits(wave, &sources[1], lane) if varies else picks >> 4 * (lane & 15)
        source = (lane & ~15U ^ (16 if crosses else 0)) | pick & 15
        is_valid = (active >> source | step.insts[0].mods.op_sel) & 1
        values[lane] = lane_bits(wave, &sources[0], source) if is_valid else 0
        if not is_valid and not step.insts[0].mods.op_sel & 2:
            written &= ~(1ULL << lane)
    write_lanes(wave, &step.operations[0].result, values, written)


cdef void swap_halves(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef uint32_t values[MAX_LANES]
    cdef uint32_t lane
    if machine.target.wave_size == 64:
        for lane in range(64):
            values[lane] = lane_bits(wave, &step.operations[0].sources[0], lane ^ 32)
        write_lanes(wave, &step.operations[0].result, values, active_lanes(machine, wave))


cdef void swap_rows(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    """The first register's odd rows, or its upper half, for the second one's even or lower."""
    cdef const Operation* operation = &step.operations[0]
    cdef uint32_t span = 16 if step.insts[0].op == Opcode.V_PERMLANE16_SWAP_B32 else 32, lane
    cdef uint32_t first[MAX_LANES]
    cdef uint32_t second[MAX_LANES]
    for lane in range(MAX_LANES):
        source = &operation.flag if lane & span else &operation.result
        first[lane] = lane_bits(wave, source, lane & ~span)
        second[lane] = lane_bits(wave, source, lane | span)
    write_lanes(wave, &operation.result, first, active_lanes(machine, wave))
    write_lanes(wave, &operation.flag, second, active_lanes(machine, wave))


cdef void swizzle(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef uint32_t pattern = memory_offset(&step.insts[0]), lane, source
    cdef uint64_t active = active_lanes(machine, wave)
    cdef uint32_t values[MAX_LANES]
    if pattern >= SWIZZLE_ROTATE:
        unmodelled(machine, "the rotate and FFT modes of ds_swizzle_b32")
    for lane in range(machine.target.wave_size):
        if pattern & SWIZZLE_QUADS:
            source = quad_source(pattern, lane)
        else:
            source = lane & 32 | ((lane & pattern | pattern >> 5) ^ pattern >> 10) & 31
        is_valid = active >> source & 1
        values[lane] = lane_bits(wave, &step.operations[0].sources[0], source) if is_valid else 0
    write_lanes(wave, &step.operations[0].result, values, active)


cdef void permute(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    """ds_permute and ds_bpermute. On gfx10 and gfx11 a wave64's halves keep to themselves."""
    cdef const Operand* sources = &step.operations[0].sources[0]
    cdef bint is_halved = has(&machine.target, Feature.HALF_WAVE_PERMUTES)
    cdef uint32_t reach = 31 if is_halved else machine.target.wave_size - 1, lane, other
    cdef uint64_t active = active_lanes(machine, wave)
    cdef uint32_t values[MAX_LANES]
    memset(values, 0, sizeof(values))
    for lane in range(machine.target.wave_size):
        other = (lane_bits(wave, &sources[0], lane) + memory_offset(&step.insts[0])) // 4 & reach
        other |= lane & ~reach
        if step.insts[0].op == Opcode.DS_BPERMUTE_B32:
            values[lane] = lane_bits(wave, &sources[1], other) if active >> other & 1 else 0
        elif step.insts[0].op == Opcode.DS_BPERMUTE_FI_B32:
            values[lane] = lane_bits(wave, &sources[1], other)
        elif active >> lane & 1:
            values[other] = lane_bits(wave, &sources[1], lane)
    write_lanes(wave, &step.operations[0].result, values, active)


cdef Run routine_for(Opcode op) noexcept nogil:
    if op == Opcode.V_READLANE_B32 or op == Opcode.V_READFIRSTLANE_B32:
        return read_lane
    elif op == Opcode.V_WRITELANE_B32:
        return write_lane
    elif op in (
        Opcode.V_PERMLANE16_B32, Opcode.V_PERMLANEX16_B32, Opcode.V_PERMLANE16_VAR_B32,
        Opcode.V_PERMLANEX16_VAR_B32,
    ):
        return permute_rows
    elif op == Opcode.V_PERMLANE16_SWAP_B32 or op == Opcode.V_PERMLANE32_SWAP_B32:
        return swap_rows
    elif op == Opcode.V_PERMLANE64_B32:
        return swap_halves
    elif op == Opcode.DS_SWIZZLE_B32:
        return swizzle
    elif op in (Opcode.DS_PERMUTE_B32, Opcode.DS_BPERMUTE_B32, Opcode.DS_BPERMUTE_FI_B32):
        return permute
    return NULL


cdef int prepare_cross_lane(Machine* machine, Step* step) noexcept nogil:
    cdef const Inst* inst = &step.insts[0]
    cdef uint32_t i
    step.run = routine_for(<Opcode>inst.op)
    if step.run == NULL:
        return False
    info = op_info(inst.op)
    for i in range(info.use_count - (info.traits & Trait.TIED != 0)):
        use(machine, step, inst, i, Kind.UNSIGNED, &step.operations[0].sources[i])
    define(machine, step, inst, 0, Kind.UNSIGNED, &step.operations[0].result)
    if info.def_count == 2:
        define(machine, step, inst, 1, Kind.UNSIGNED, &step.operations[0].flag)
    return True
