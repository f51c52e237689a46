"""Only the exponent of the scale counts. Widening multiplies by it, and narrowing divides."""
from libc.math cimport fabs, isfinite
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.sim.arithmetic.elements cimport (
    dithered, element_bits, element_pattern, element_value, scale_value, set_tuple_field,
    tuple_field,
)
from gcnback._core.sim.arithmetic.formulas cimport next_seed
from gcnback._core.sim.arithmetic.semantics cimport Conversion, Element, Kind, conversion_of
from gcnback._core.sim.operands cimport define, use
from gcnback._core.sim.state cimport (
    FP16_OVERFLOW, Operand, Place, Wave, active_lanes, lane_bits, uniform_bits,
)
from gcnback._core.support.bits cimport ones
from gcnback._core.target.isa.inst cimport Modifiers
from gcnback._core.target.isa.opcode cimport op_info

cdef enum:
    MOST_ELEMENTS = 32
    LARGEST_HALF = 65504
    SCALE_EXPONENT_AT = 23


cdef inline uint32_t source_count(const Conversion* c) noexcept nogil:
    """Without a seed there is room for two sources of floats, which take turns."""
    return 2 if c.source == Element.F32 and c.count > 1 and not c.is_stochastic else 1


cdef inline uint32_t start_of(uint32_t bits, uint32_t byte, bint is_high) noexcept nogil:
    """Where an operand of so many bits lies in its register."""
    return 8 * byte if bits == 8 else 16 * is_high if bits == 16 else 0


cdef double source_element(
    const Machine* machine, const Wave* wave, const Step* step, const Conversion* c, uint32_t lane,
    uint32_t i
) noexcept nogil:
    cdef const Modifiers* mods = &step.insts[0].mods
    cdef uint32_t bits = element_bits(c.source), which = i % source_count(c)
    cdef uint32_t at = start_of(c.count * bits, mods.op_sel & 3, mods.op_sel & 1)
    cdef const Operand* source = &step.operations[0].sources[which]
    cdef uint64_t pattern
    at += i // source_count(c) * bits
    if source.place == Place.VECTOR:
        pattern = tuple_field(wave, source.index, lane, at, bits)
    else:
        pattern = uniform_bits(wave, source) >> at & ones(bits)
    value = element_value(machine, c.source, pattern, False)
    value = fabs(value) if mods.abs >> which & 1 else value
    return -value if mods.neg >> which & 1 else value


cdef uint64_t result_pattern(const Wave* wave, Element element, double value) noexcept nogil:
    cdef bint saturates = wave.mode & FP16_OVERFLOW != 0
    cdef double largest = <int>LARGEST_HALF
    if saturates and element == Element.F16 and isfinite(value):
        value = min(max(value, -largest), largest)
    return element_pattern(element, value, saturates)


cdef void convert_lane(
    const Machine* machine, Wave* wave, const Step* step, const Conversion* c, uint32_t lane
) noexcept nogil:
    cdef const Operand* others = &step.operations[0].sources[source_count(c)]
    cdef uint32_t seed = lane_bits(wave, others, lane), bits = element_bits(c.result), i
    cdef uint32_t op_sel = step.insts[0].mods.op_sel
    cdef uint32_t at = start_of(c.count * bits, op_sel >> 2, op_sel >> 3)
    cdef uint64_t patterns[MOST_ELEMENTS]
    cdef double scale = 1
    if c.is_scaled:
        others += 1 if c.is_stochastic else 0
        scale = scale_value(lane_bits(wave, others, lane) >> SCALE_EXPONENT_AT & 255)
    for i in range(c.count):
        value = source_element(machine, wave, step, c, lane, i)
        value = value * scale if bits > element_bits(c.source) else value / scale
        if c.is_stochastic:
            value = dithered(c.result, value, seed)
            seed = next_seed(seed)
        patterns[i] = result_pattern(wave, c.result, value)
    for i in range(c.count):
        set_tuple_field(
            wave, step.operations[0].result.index, lane, at + i * bits, bits, patterns[i]
        )


cdef void run_conversion(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef Conversion conversion = conversion_of(step.insts[0].op)
    cdef uint64_t active = active_lanes(machine, wave)
    cdef uint32_t lane
    for lane in range(machine.target.wave_size):
        if active >> lane & 1:
            convert_lane(machine, wave, step, &conversion, lane)


cdef int prepare_conversion(Machine* machine, Step* step) noexcept nogil:
    inst = &step.insts[0]
    cdef uint32_t i
    if conversion_of(inst.op).count == 0:
        return False
    define(machine, step, inst, 0, Kind.UNSIGNED, &step.operations[0].result)
    for i in range(op_info(inst.op).use_count):
        use(machine, step, inst, i, Kind.UNSIGNED, &step.operations[0].sources[i])
    step.run = run_conversion
    return True
