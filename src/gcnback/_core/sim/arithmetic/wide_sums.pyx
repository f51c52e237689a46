from libc.stdint cimport uint16_t, uint32_t, uint64_t

from gcnback._core.sim.arithmetic.formulas cimport sliding_differences
from gcnback._core.sim.arithmetic.semantics cimport Kind
from gcnback._core.sim.operands cimport define, use
from gcnback._core.sim.state cimport Operation, Wave, active_lanes, lane_bits, vgpr
from gcnback._core.target.isa.opcode cimport Opcode


cdef void add_wide_sums(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef const Operation* operation = &step.operations[0]
    cdef uint64_t active = active_lanes(machine, wave), sums
    cdef uint32_t lane, i, old
    for lane in range(machine.target.wave_size):
        if active >> lane & 1:
            bytes = lane_bits(wave, &operation.sources[0], lane)
            sums = sliding_differences(bytes, lane_bits(wave, &operation.sources[1], lane), 0, True)
            for i in range(4):
                old = vgpr(wave, operation.sources[2].index + i)[lane]
                vgpr(wave, operation.result.index + i)[lane] = old + <uint16_t>(sums >> 16 * i)


cdef int prepare_wide_sums(Machine* machine, Step* step) noexcept nogil:
    cdef uint32_t i
    if step.insts[0].op != Opcode.V_MQSAD_U32_U8:
        return False
    for i in range(3):
        use(machine, step, &step.insts[0], i, Kind.UNSIGNED, &step.operations[0].sources[i])
    define(machine, step, &step.insts[0], 0, Kind.UNSIGNED, &step.operations[0].result)
    step.run = add_wide_sums
    return True
