from libc.stdint cimport uint32_t

from gcnback._core.dag.resources cimport needs_quads
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.abi.lane_modes cimport SOFT

ctypedef Dag* DagPointer


cdef uint8_t own_conduct(Dag* function) noexcept nogil:
    cdef uint8_t conduct = 0
    for block in function.blocks:
        for n in block.body:
            if needs_quads(n) or n.op == Op.STRICT_WQM or n.op == Op.WQM and n.imm != SOFT:
                conduct |= TAKES_DERIVATIVES
            if is_seen_outside(n):
                conduct |= HAS_EFFECTS
    return conduct


cdef Vec[Dag*]* reached_from(Dag* shader) noexcept nogil:
    """The shader is first, and callers tend to come before their callees. Each gets its own
    conduct."""
    cdef Vec[Dag*]* reached = shader.arena.make[Vec[DagPointer]]()
    cdef uint32_t done = 0
    reached.push(shader.arena, shader)
    while done < reached.size:
        for called in reached.items[done].kernel.calls.callees:
            callee = shader.program.functions[called.index]
            if callee.reached_from != shader:
                callee.reached_from, callee.conduct = shader, own_conduct(callee)
                reached.push(shader.arena, callee)
        done += 1
    return reached


cdef void find_conduct(Dag* shader) noexcept nogil:
    if shader.kernel.shader.stage != ShaderStage.PIXEL or shader.kernel.calls.callees.size == 0:
        return
    cdef Vec[Dag*]* reached = reached_from(shader)
    cdef bint has_changed = True
    cdef uint32_t i
    while has_changed:
        has_changed = False
        for i in reversed(range(reached.size)):
            caller = reached.items[i]
            for called in caller.kernel.calls.callees:
                callee = shader.program.functions[called.index]
                has_changed |= callee.conduct & ~caller.conduct != 0
                caller.conduct |= callee.conduct
