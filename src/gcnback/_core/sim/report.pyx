from gcnback._core.sim.state cimport FIRST_VECTOR, SCC_INDEX, Written, vgpr
from gcnback._core.support.arena cimport Arena, Text, Vec
from gcnback._core.support.errors cimport NOWHERE, invalid
from gcnback._core.target.asm.printer cimport print_inst
from gcnback._core.target.isa.inst cimport EXEC, M0, TTMP0, VCC
from gcnback._core.target.isa.opcode cimport Opcode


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


cdef void print_step(Arena* arena, Machine* machine) noexcept nogil:
    cdef Text* text = arena.make[Text]()
    if machine.step.insts[0].op == Opcode.NO_OPCODE:
        text.format(arena, ".long 0x%08x", machine.step.insts[0].literal)
    else:
        print_inst(arena, &machine.target, machine.step.insts, NULL, text)
    machine.step_text = text


cdef void fault(Machine* machine, const char* message) noexcept nogil:
    print_step(machine.arena, machine)
    invalid(NOWHERE, message)


cdef void unmodelled(Machine* machine, const char* what) noexcept nogil:
    fault(machine, machine.arena.format("the simulator does not model %s", what))


cdef void access_fault(
    Machine* machine, int lane, uint64_t address, const char* message
) noexcept nogil:
    machine.is_bad_access, machine.bad_lane, machine.bad_address = True, lane, address
    fault(machine, message)


cdef void trace(Machine* machine, uint64_t lanes) noexcept nogil:
    cdef Arena* arena = machine.trace_region
    cdef Vec[Written]* written = arena.make[Vec[Written]]()
    cdef Written register
    cdef uint32_t number, i
    for i in range(machine.step.write_count):
        span = machine.step.writes[i]
        for number in range(span.first, span.first + span.count):
            register.name = name_in(arena, machine, number)
            register.is_vector = number >= FIRST_VECTOR
            if register.is_vector:
                register.values = vgpr(machine.wave, number - FIRST_VECTOR)
            else:
                register.values = &machine.wave.sgprs[number]
            written.push(arena, register)
    print_step(arena, machine)
    heed(machine.host.traced(machine, lanes, written))
    arena.release()
