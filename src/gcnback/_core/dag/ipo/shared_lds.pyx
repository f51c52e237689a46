"""A function is compiled once, so its LDS variables have the same addresses in every kernel that
reaches it. Together they form one block at the start of LDS.
"""
from libc.stdint cimport uint8_t, uint32_t

from gcnback._core.dag.node cimport Dag, Op, SharedLds
from gcnback._core.support.bits cimport align_up
from gcnback._core.support.errors cimport unsupported
from gcnback._core.support.sort cimport sort
from gcnback._core.target.abi.kernel cimport Space


cdef int place_shared_lds(Program* program) noexcept nogil:
    if program.call_graph.size == 0:
        return 0
    arena, module = program.dag_region, program.module
    cdef SharedLds* block = arena.make[SharedLds]()
    cdef uint8_t* is_placed = arena.make[uint8_t](module.globals.size)
    cdef uint8_t* reaches = arena.make[uint8_t](program.call_graph.size)
    program.lds_addresses = arena.make[uint32_t](module.globals.size)
    for dag in program.compiled:
        if dag.kernel.is_function:
            place_variables(dag, block, is_placed)
    sort(block.variables.begin(), block.variables.end())
    for component in program.call_graph:
        for callee in component.callees:
            reaches[component.index] |= reaches[callee.index]
        for member in component.members:
            reaches[component.index] |= program.functions[member.index].shared_lds != NULL
        for member in component.members:
            if reaches[component.index]:
                program.functions[member.index].shared_lds = block
    for variable in module.globals:
        if variable.space == Space.LDS and variable.size == 0:
            program.dynamic_lds_alignment = max(program.dynamic_lds_alignment, variable.alignment)
    return block.variables.size


cdef void place_variables(Dag* dag, SharedLds* block, uint8_t* is_placed) noexcept nogil:
    for n in dag.nodes:
        if n.op != Op.ADDRESS:
            continue
        variable = &dag.module.globals[n.imm]
        if variable.space != Space.LDS or variable.size == 0:
            continue
        dag.shared_lds = block
        if not is_placed[n.imm]:
            start = align_up(block.end, max(variable.alignment, 1U))
            if start + variable.size > dag.target.lds_limit:
                unsupported(n.position, "functions use more LDS between them than there is")
            is_placed[n.imm], dag.program.lds_addresses[n.imm] = True, start
            block.variables.push(dag.arena, n.imm)
            block.end = start + variable.size
