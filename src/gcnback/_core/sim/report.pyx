from libc.string cimport memset

from gcnback._core.isa.inst cimport EXEC, M0, TTMP0, VCC
from gcnback._core.isa.opcode cimport Opcode
from gcnback._core.isa.printer cimport print_inst
from gcnback._core.sim.state cimport FIRST_VECTOR, SCC_INDEX, vgpr
from gcnback._core.support.arena cimport Arena, Text


class Fault(Exception):
    """Its arguments are those of a SimulationError, without the kernel's name."""


cdef const char* name_in(Arena* arena, const Machine* machine, uint32_t number) noexcept nogil:
    if number >= FIRST_VECTOR + machine.vgpr_count:
        return arena.format("a%u", number - FIRST_VECTOR - machine.vgpr_count)
    if number >= FIRST_VECTOR:
        return arena.format("v%u", number - FIRST_VECTOR)
    if number & ~1U == VCC:
        return b"vcc_hi" if number & 1 else b"vcc_lo"
    if number & ~1U == EXEC:
        return b"exec_hi" if number & 1 else b"exec_lo"
    if number == M0 or number == SCC_INDEX:
        return b"m0" if number == M0 else b"scc"
    if number >= TTMP0:
        return arena.format("ttmp%u", number - TTMP0)
    return arena.format("s%u", number)


cdef const char* register_name(Machine* machine, uint32_t number) noexcept nogil:
    return name_in(machine.arena, machine, number)


cdef tuple position(Arena* arena, const Machine* machine):
    cdef Text text
    memset(&text, 0, sizeof(text))
    if machine.step.insts[0].op == Opcode.NO_OPCODE:
        text.format(arena, ".long 0x%08x", machine.step.insts[0].literal)
    else:
        print_inst(arena, &machine.target, machine.step.insts, NULL, &text)
    workgroup = machine.workgroup[0], machine.workgroup[1], machine.workgroup[2]
    return workgroup, machine.wave.id, machine.step.pc, text.items[:text.size].decode()


cdef int fault(Machine* machine, const char* message) except -1 nogil:
    with gil:
        raise Fault(message.decode(), *position(machine.arena, machine))


cdef int unmodelled(Machine* machine, const char* what) except -1 nogil:
    return fault(machine, machine.arena.format("the simulator does not model %s", what))


cdef int access_fault(
    Machine* machine, int lane, uint64_t address, const char* message
) except -1 nogil:
    with gil:
        place = position(machine.arena, machine)
        raise Fault(message.decode(), *place, lane if lane >= 0 else None, address)


cdef list written_values(Arena* arena, const Machine* machine, uint64_t lanes):
    cdef uint32_t number, lane, i
    written = []
    for i in range(machine.step.write_count):
        span = machine.step.writes[i]
        for number in range(span.first, span.first + span.count):
            if number < FIRST_VECTOR:
                values = [machine.wave.sgprs[number]]
            else:
                row = vgpr(machine.wave, number - FIRST_VECTOR)
                values = [row[lane] for lane in range(64) if lanes >> lane & 1]
            written.append((name_in(arena, machine, number).decode(), values))
    return written


cdef int trace(Machine* machine, uint64_t lanes) except -1 nogil:
    cdef Arena arena  # of its own, so that a long trace does not fill the launch's
    memset(&arena, 0, sizeof(arena))
    with gil:
        try:
            written = written_values(&arena, machine, lanes)
            (<object>machine.trace)(*position(&arena, machine), lanes, written)
        finally:
            arena.release()
    return 0
