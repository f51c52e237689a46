from libc.stdint cimport uint64_t

from gcnback._core.dag.graph cimport constant, replace
from gcnback._core.dag.node cimport Global, Node, NodePointer, Op
from gcnback._core.isa.kernel cimport Space
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport align_up
from gcnback._core.support.errors cimport invalid, unsupported


cdef int check_size(Dag* dag, const char* memory, uint64_t size, uint64_t limit) except -1 nogil:
    if size > limit:
        invalid(dag.kernel.position, dag.arena.format(
            "kernel %s needs %llu bytes of %s, but %s has %llu",
            dag.name, <unsigned long long>size, memory, dag.target.name, <unsigned long long>limit,
        ))
    return 0


cdef int lay_out_frame(Dag* dag, Vec[Node*]* objects) except -1 nogil:
    cdef uint64_t size = 0
    for n in objects[0]:
        frame_object = &dag.frame[n.imm]
        size = frame_object.offset = align_up(size, max(frame_object.alignment, 4U))
        size += frame_object.size
        check_size(dag, "scratch memory", size, dag.target.scratch_limit)
        replace(dag, n, constant(dag, 32, frame_object.offset))
    dag.kernel.scratch_bytes = align_up(size, 4)
    return 0


cdef int lay_out_lds(Dag* dag, Vec[Node*]* variables) except -1 nogil:
    """Dynamic variables, which have no size, all start where the others end."""
    cdef uint64_t size = 0, dynamic_alignment = 1
    cdef const Global* variable
    for n in variables[0]:
        variable = &dag.module.globals[n.imm]
        if variable.size == 0:
            dynamic_alignment = max(dynamic_alignment, variable.alignment)
            continue
        size = align_up(size, max(variable.alignment, 1U))
        replace(dag, n, constant(dag, 32, size))
        size += variable.size
    size = align_up(size, dynamic_alignment)
    check_size(dag, "LDS", size, dag.target.lds_limit)
    for n in variables[0]:
        if n.op != Op.DEAD:
            replace(dag, n, constant(dag, 32, size))
    dag.kernel.lds_bytes = size
    return 0


cdef int lay_out_memory(Dag* dag) except -1 nogil:
    cdef Vec[Node*]* found = dag.arena.make[Vec[NodePointer]](2)
    cdef const Global* variable
    for n in dag.nodes:
        if n.op == Op.FRAME:
            found[0].push(dag.arena, n)
        elif n.op == Op.ADDRESS:
            variable = &dag.module.globals[n.imm]
            if variable.space != Space.LDS:
                unsupported(n.position, dag.arena.format(
                    "the address of @%s: only LDS variables are given storage", variable.name
                ))
            found[1].push(dag.arena, n)
    lay_out_frame(dag, &found[0])
    return lay_out_lds(dag, &found[1])
