from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.sim.state cimport MAX_LANES, Pixels, Written, wave_number
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.isa.inst cimport COMPRESSED, M0, Modifiers

# The callbacks leave their exception set and return -1, at which the simulator stops.
ctypedef int (*Poll)() noexcept nogil
ctypedef int (*Traced)(Machine*, uint64_t, Vec[Written]*) noexcept nogil
ctypedef int (*Exported)(Machine*, Pixels, const uint32_t*) noexcept nogil
ctypedef int (*Sent)(Machine*, uint32_t) noexcept nogil
ctypedef int (*Ended)(Machine*, Pixels) noexcept nogil


cdef void connect(Host* host, tracer, listener) noexcept:
    host.tracer, host.listener = <void*>tracer, <void*>listener
    host.poll = <Poll>poll
    host.exported, host.sent, host.ended = <Exported>exported, <Sent>sent, <Ended>ended
    host.traced = <Traced>NULL if tracer is None else <Traced>traced


cdef tuple position(const Machine* machine):
    workgroup = machine.workgroup[0], machine.workgroup[1], machine.workgroup[2]
    text = machine.step_text.items[:machine.step_text.size].decode()
    return workgroup, machine.wave.id, machine.step.pc, text


cdef int poll() except -1 with gil:
    return PyErr_CheckSignals()


cdef tuple written_values(const Written* register, uint64_t lanes):
    cdef uint32_t lane
    shown = lanes if register.is_vector else 1
    values = [register.values[lane] for lane in range(<int>MAX_LANES) if shown >> lane & 1]
    return register.name.decode(), values


cdef int traced(Machine* machine, uint64_t lanes, Vec[Written]* written) except -1 with gil:
    values = [written_values(&written.items[i], lanes) for i in range(written.size)]
    (<object>machine.host.tracer)(*position(machine), lanes, values)
    return 0


cdef int exported(Machine* machine, Pixels pixels, const uint32_t* rows) except -1 with gil:
    cdef const Modifiers* mods = &machine.step.insts[0].mods
    (<object>machine.host.listener).exported(
        pixels.first, pixels.lanes, mods.imm, mods.channels, mods.flags & COMPRESSED != 0,
        (<const char*>rows)[:4 * MAX_LANES * sizeof(uint32_t)],
    )
    return 0


cdef int sent(Machine* machine, uint32_t message) except -1 with gil:
    wave = machine.wave
    (<object>machine.host.listener).sent(wave_number(machine, wave), message, wave.sgprs[M0])
    return 0


cdef int ended(Machine* machine, Pixels alive) except -1 with gil:
    wave = machine.wave
    (<object>machine.host.listener).ended(
        wave_number(machine, wave), alive.first, alive.count, alive.lanes,
        (<const char*>wave.sgprs)[:4 * machine.target.sgpr_limit],
        (<const char*>wave.vgprs)[:4 * MAX_LANES * machine.vgpr_count],
    )
    return 0
