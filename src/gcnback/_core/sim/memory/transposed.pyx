"""A tile has 16 columns in LDS, and 8 in global memory. There, the addresses of a wave64 come from
its first 32 lanes, and a column is shared between its lane and the one 32 above it.
"""
from libc.stdint cimport uint8_t, uint32_t

from gcnback._core.sim.arithmetic.elements cimport set_tuple_field
from gcnback._core.sim.memory.addresses cimport Places, locate
from gcnback._core.sim.report cimport fault
from gcnback._core.sim.state cimport Segment, active_lanes
from gcnback._core.support.bits cimport ones
from gcnback._core.target.isa.inst cimport EXEC
from gcnback._core.target.isa.opcode cimport Opcode


cdef inline uint32_t transposed_bits(uint32_t op) noexcept nogil:
    if op == Opcode.DS_READ_B64_TR_B4 or op == Opcode.DS_READ_B96_TR_B6:
        return 4 if op == Opcode.DS_READ_B64_TR_B4 else 6
    return 8 if op in (Opcode.DS_READ_B64_TR_B8, Opcode.GLOBAL_LOAD_TR_B64) else 16


cdef inline uint32_t bits_at(const uint8_t* host, uint32_t at, uint32_t bits) noexcept nogil:
    if host == NULL:
        return 0
    cdef uint32_t high = host[at // 8 + 1] if at % 8 + bits > 8 else 0
    return (host[at // 8] | high << 8) >> at % 8 & ones(bits)


cdef void locate_rows(Machine* machine, Wave* wave, const Step* step, Places* out) noexcept nogil:
    cdef uint32_t upper_lanes = wave.sgprs[EXEC + 1]
    if step.access.segment != Segment.LDS_SEGMENT:
        wave.sgprs[EXEC + 1] = 0
    locate(machine, wave, step, &step.access, out)
    wave.sgprs[EXEC + 1] = upper_lanes


cdef void load_transposed(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    cdef uint32_t bits = transposed_bits(step.insts[0].op), read = 8 * step.access.bytes
    cdef uint32_t columns = 16 if step.access.segment == Segment.LDS_SEGMENT else 8
    cdef uint32_t kept = 32 * step.writes[0].count, result = step.operations[0].result.index
    cdef uint32_t lane, down, at, value
    cdef Places places
    if 0 < active_lanes(machine, wave) < machine.all_lanes:
        fault(machine, "a transposing load needs every lane enabled")
    locate_rows(machine, wave, step, &places)
    for lane in range(places.count):
        down = 0
        while down < read:
            at = columns * down + lane % columns * bits
            value = bits_at(places.hosts[0][lane - lane % columns + at // read], at % read, bits)
            set_tuple_field(wave, result, lane + down // kept * 32, down % kept, bits, value)
            down += bits
