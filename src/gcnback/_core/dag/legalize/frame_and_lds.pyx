from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport binary, constant, erase_unused, leaf, replace
from gcnback._core.dag.node cimport FrameObject, Node, NodePointer, Op, has_made
from gcnback._core.module.module cimport Global
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport align_up
from gcnback._core.support.errors cimport invalid
from gcnback._core.support.sort cimport upper_bound
from gcnback._core.target.abi.calling_convention cimport DYNAMIC_LDS, STACK_ALIGNMENT
from gcnback._core.target.abi.kernel cimport Space


cdef void check_size(Dag* dag, const char* memory, uint64_t size, uint64_t limit) noexcept nogil:
    if size > limit:
        invalid(dag.kernel.position, dag.arena.format(
            "kernel %s needs %llu bytes of %s, but %s has %llu",
            dag.name, <unsigned long long>size, memory, dag.target.name, <unsigned long long>limit,
        ))


cdef void lay_out_frame(Dag* dag, Vec[Node*]* objects) noexcept nogil:
    cdef uint64_t size = dag.kernel.calls.stack_argument_bytes
    cdef uint32_t alignment = 4
    for n in objects[0]:
        frame_object = &dag.frame[n.imm]
        size = frame_object.offset = align_up(size, max(frame_object.alignment, 4U))
        size += frame_object.size
        alignment = max(alignment, frame_object.alignment)
        check_size(dag, "scratch memory", size, dag.target.scratch_limit)
    base = frame_base(dag, alignment) if objects.size else NULL
    for n in objects[0]:
        replace(dag, n, binary(dag, Op.ADD, base, constant(dag, 32, dag.frame[n.imm].offset)))
    if dag.kernel.is_function and alignment > STACK_ALIGNMENT:
        size += alignment - STACK_ALIGNMENT
    dag.kernel.usage.scratch_bytes = align_up(size, 4)


cdef Node* frame_base(Dag* dag, uint32_t alignment) noexcept nogil:
    """A function's is the one frame object that is left, and is selected as its frame pointer."""
    if not dag.kernel.is_function:
        return constant(dag, 32, 0)
    dag.frame.push(dag.arena, FrameObject(dag.target.scratch_limit, alignment, 0))
    return leaf(dag, Op.FRAME, 32, dag.frame.size - 1)


cdef bint is_shared(Dag* dag, uint32_t variable) noexcept nogil:
    if dag.shared_lds == NULL:
        return False
    variables = &dag.shared_lds.variables
    after = upper_bound(variables.begin(), variables.end(), variable)
    return after != variables.begin() and after[-1] == variable


cdef void lay_out_lds(Dag* dag, Vec[Node*]* variables) noexcept nogil:
    """First those that functions use. Dynamic ones, which have no size, all start at the end."""
    cdef uint64_t size = dag.shared_lds.end if dag.shared_lds != NULL else 0
    cdef const Global* variable
    for n in variables[0]:
        variable = &dag.module.globals[n.imm]
        if is_shared(dag, n.imm):
            replace(dag, n, constant(dag, 32, dag.program.lds_addresses[n.imm]))
        elif variable.size:
            size = align_up(size, max(variable.alignment, 1U))
            replace(dag, n, constant(dag, 32, size))
            size += variable.size
    if dag.kernel.is_function:
        return  # its caller says where the end is
    size = align_up(size, dynamic_alignment(dag, variables))
    check_size(dag, "LDS", size, dag.target.lds_limit)
    for n in variables[0]:
        if n.op != Op.DEAD:
            replace(dag, n, constant(dag, 32, size))
    dag.kernel.usage.lds_bytes = size


cdef uint32_t dynamic_alignment(Dag* dag, Vec[Node*]* variables) noexcept nogil:
    cdef uint32_t alignment = 1
    globals = &dag.module.globals
    for n in variables[0]:
        if n.op != Op.DEAD:
            alignment = max(alignment, globals.items[n.imm].alignment)
    if dag.kernel.calls.callee_inputs >> DYNAMIC_LDS & 1:
        alignment = max(alignment, dag.program.dynamic_lds_alignment)
    return alignment


cdef int lay_out_memory(Dag* dag) noexcept nogil:
    cdef Vec[Node*]* found = dag.arena.make[Vec[NodePointer]](3)
    if has_made(dag, Op.FRAME) or has_made(dag, Op.ADDRESS):
        erase_unused(dag)
        for n in dag.nodes:
            if n.op == Op.FRAME:
                found[0].push(dag.arena, n)
            elif n.op == Op.ADDRESS and dag.module.globals[n.imm].space == Space.LDS:
                found[1 + dag.module.globals[n.imm].is_external].push(dag.arena, n)
    for n in found[2]:  # the driver places these, but some can only be first
        if dag.module.globals[n.imm].alignment >= dag.target.lds_limit:
            replace(dag, n, constant(dag, 32, 0))
    lay_out_frame(dag, &found[0])
    lay_out_lds(dag, &found[1])
    return found[0].size + found[1].size
