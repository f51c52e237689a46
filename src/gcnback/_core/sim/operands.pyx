from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset

from gcnback._core.sim.report cimport fault, unmodelled
from gcnback._core.sim.state cimport (
    FIRST_VECTOR, LDS_HIGH_DWORD, SCC_INDEX, SCRATCH_HIGH_DWORD, Place, Span,
)
from gcnback._core.support.bits cimport ones
from gcnback._core.target.isa.inst cimport (
    AGPR0, EXEC, INLINE_ZERO, LITERAL, M0, NO_REG, NULL_REG, SCC, SHARED_BASE, TTMP0, VCC, VGPR0,
)
from gcnback._core.target.isa.opcode cimport constant_value, format_of, op_info
from gcnback._core.target.isa.operands cimport def_dwords, use_dwords
from gcnback._core.target.processor cimport Feature, has


cdef void check_count(
    Machine* machine, char file, uint32_t first, uint32_t dwords, uint32_t count
) noexcept nogil:
    if first + dwords > count:
        fault(machine, machine.arena.format(
            "%c%u is beyond the %u %cGPRs that the kernel's descriptor asks for",
            file, max(first, count), count, file - c"a" + c"A",
        ))


cdef void check_vgprs(Machine* machine, uint32_t first, uint32_t count) noexcept nogil:
    check_count(machine, c"v", first, count, machine.vgpr_count)


cdef bint is_special(const Machine* machine, uint32_t code, uint32_t dwords) noexcept nogil:
    if TTMP0 <= code < M0:
        return has(&machine.target, Feature.ARCHITECTED_WORKGROUP_IDS) and code + dwords <= M0
    return code == M0 and dwords == 1 or (
        code & ~1U in (machine.target.sgpr_codes, VCC, EXEC) and code % 2 + dwords <= 2
    )


cdef void count_sgprs(Machine* machine, uint32_t code, uint32_t dwords) noexcept nogil:
    """Before gfx10, naming vcc or flat_scratch takes SGPRs from the top of the allocation."""
    cdef uint32_t reserved = 2 if code & ~1U == VCC else 0
    if code & ~1U == machine.target.sgpr_codes:
        reserved = machine.target.special_sgprs
    if not is_special(machine, code, dwords):
        if code >= machine.target.sgpr_codes:
            unmodelled(machine, "the registers of trap handlers and XNACK")
        check_count(machine, c"s", code, dwords, machine.sgpr_count)
        machine.sgprs_named = max(machine.sgprs_named, code + dwords)
    elif reserved and machine.sgpr_allocation:
        machine.sgpr_count = min(machine.sgpr_count, machine.sgpr_allocation - reserved)
        check_count(machine, c"s", 0, machine.sgprs_named, machine.sgpr_count)


cdef void find_register(
    Machine* machine, uint32_t code, uint32_t dwords, Operand* out
) noexcept nogil:
    out.place = Place.VECTOR if code >= VGPR0 else Place.SCALAR
    if code >= AGPR0:
        check_count(machine, c"a", code - AGPR0, dwords, machine.agpr_count)
        out.index = machine.vgpr_count + code - AGPR0
    elif code >= VGPR0:
        check_count(machine, c"v", code - VGPR0, dwords, machine.vgpr_count)
        out.index = code - VGPR0
    elif code == SCC:
        out.index = SCC_INDEX
    else:
        count_sgprs(machine, code, dwords)
        if code % (dwords if dwords < 3 else 4):
            fault(machine, machine.arena.format("%u SGPRs cannot start at s%u", dwords, code))
        out.index = code


cdef inline Span span_of(const Operand* operand, uint32_t dwords) noexcept nogil:
    return Span(operand.index + (<int>FIRST_VECTOR if operand.place == Place.VECTOR else 0), dwords)


cdef void begin(const Slot* slot, uint32_t dwords, Kind kind, Operand* out) noexcept nogil:
    memset(out, 0, sizeof(Operand))
    out.kind = kind if slot.bits else Kind.LANE_BIT
    out.bits = 16 if slot.bits == 16 else 32 if dwords == 1 else 64
    out.field = out.bits


cdef uint64_t literal_value(uint32_t literal, const Slot* slot, Kind kind) noexcept nogil:
    if slot.bits != 64 or slot.is_packed:
        return literal
    if slot.is_float:
        return <uint64_t>literal << 32
    return <uint64_t><int32_t>literal if kind == Kind.SIGNED else <uint64_t>literal


cdef uint64_t aperture(uint32_t code) noexcept nogil:
    """The base, then the limit, of LDS and of scratch. Only a 64-bit read sees the high dword."""
    cdef uint64_t high = LDS_HIGH_DWORD if code < SHARED_BASE + 2 else SCRATCH_HIGH_DWORD
    return high << 32 | (ones(32) if (code - SHARED_BASE) % 2 else 0)


cdef void read_operand(
    Machine* machine, Step* step, const Inst* inst, uint32_t code, const Slot* slot,
    uint32_t dwords, Kind kind, Operand* out
) noexcept nogil:
    begin(slot, dwords, kind, out)
    out.keep = ones(out.bits)
    if code == NO_REG:
        return
    out.place = Place.CONSTANT
    if code == LITERAL:
        out.constant = literal_value(inst.literal, slot, kind)
    elif SHARED_BASE <= code < SHARED_BASE + 4:
        out.constant = aperture(code)
    elif INLINE_ZERO <= code < SCC:
        out.constant = constant_value(slot, code)
    elif code != NULL_REG:
        find_register(machine, code, dwords, out)
        step.reads[step.read_count] = span_of(out, dwords)
        step.read_count += 1
    out.constant &= ones(32 * dwords)


cdef void use(
    Machine* machine, Step* step, const Inst* inst, uint32_t index, Kind kind, Operand* out
) noexcept nogil:
    info = op_info(inst.op)
    dwords = use_dwords(&machine.target, inst, info, format_of(&machine.target, inst.op), index)
    read_operand(machine, step, inst, inst.src[index], &info.uses[index], dwords, kind, out)


cdef void define(
    Machine* machine, Step* step, const Inst* inst, uint32_t index, Kind kind, Operand* out
) noexcept nogil:
    info = op_info(inst.op)
    dwords = def_dwords(&machine.target, inst, info, format_of(&machine.target, inst.op), index)
    begin(&info.defs[index], dwords, kind, out)
    if inst.dst[index] != NO_REG and inst.dst[index] != NULL_REG:
        find_register(machine, inst.dst[index], dwords, out)
        step.writes[step.write_count] = span_of(out, dwords)
        step.write_count += 1
