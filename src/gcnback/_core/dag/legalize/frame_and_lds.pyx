"""Stack objects and LDS variables are symbols while they are optimized, so that alias analysis can
tell them apart. Instructions need numbers.

Each that is still in use gets the next address that is aligned for it, in the order of first
mention. LDS is sorted by alignment only if it would not fit otherwise. The pass follows all
that asks alias analysis, and precedes legalization, which folds the new constants into offsets. It
sets usage.scratch_bytes, to which spills are added later, and usage.lds_bytes.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport binary, constant, erase_unused, leaf, replace
from gcnback._core.dag.lds cimport allocate_lds
from gcnback._core.dag.node cimport FrameObject, Node, NodePointer, Op, SharedLds, has_made
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport align_up, leading_zeros
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.support.sort cimport upper_bound
from gcnback._core.support.sort_keyed cimport Keyed, sort_keyed
from gcnback._core.target.abi.calling_convention cimport DYNAMIC_LDS, STACK_ALIGNMENT
from gcnback._core.target.abi.kernel cimport Space


cdef void check_size(
    Dag* dag, const char* memory, uint64_t size, uint64_t needed, uint64_t limit
) noexcept nogil:
    """`needed` is what any compiler would take. Only if that is too much is the input wrong."""
    if size <= limit:
        return
    message = dag.arena.format(
        "kernel %s needs %llu bytes of %s, but %s has %llu",
        dag.name, <unsigned long long>size, memory, dag.target.name, <unsigned long long>limit,
    )
    if needed > limit:
        invalid(dag.kernel.position, message)
    unsupported(dag.kernel.position, message)


cdef void lay_out_frame(Dag* dag, Vec[Node*]* objects) noexcept nogil:
    cdef uint64_t size = dag.kernel.calls.stack_argument_bytes
    cdef uint32_t alignment = 4
    for n in objects[0]:
        frame_object = &dag.frame[n.imm]
        size = frame_object.offset = align_up(size, max(frame_object.alignment, 4U))
        size += frame_object.size
        alignment = max(alignment, frame_object.alignment)
        check_size(dag, "scratch memory", size, frame_object.size, dag.target.scratch_limit)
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


cdef SharedLds taken_by_callees(Dag* dag) noexcept nogil:
    """It is a copy, because kernels that reach the same variables have one layout."""
    cdef SharedLds* lds = dag.arena.make[SharedLds]()
    if dag.shared_lds != NULL:
        lds.end, lds.bytes = dag.shared_lds.end, dag.shared_lds.bytes
        for gap in dag.shared_lds.gaps:
            lds.gaps.push(dag.arena, gap)
    return lds[0]


cdef bint fit_in_order(Dag* dag, Vec[Node*]* variables) noexcept nogil:
    cdef SharedLds lds = taken_by_callees(dag)
    reserve_fixed_lds(dag, &lds)
    for n in variables[0]:
        if not is_shared(dag, n.imm) and dag.module.globals[n.imm].size:
            allocate_lds(&lds, &dag.module.globals[n.imm])
    return lds.end <= dag.target.lds_limit


cdef void sort_by_alignment(Dag* dag, Vec[Node*]* variables) noexcept nogil:
    cdef Keyed* order = dag.arena.make[Keyed](variables.size)
    cdef uint32_t i
    for i in range(variables.size):
        n = variables.items[i]
        order[i] = Keyed(leading_zeros(dag.module.globals[n.imm].alignment), n)
    order = sort_keyed(dag.arena, order, variables.size, NULL)
    for i in range(variables.size):
        variables.items[i] = <Node*>order[i].item


cdef void reserve_fixed_lds(Dag* dag, SharedLds* lds) noexcept nogil:
    cdef uint32_t reserved = dag.kernel.attributes.reserved_lds
    if reserved == 0 or dag.kernel.is_function:
        return
    if lds.end:
        unsupported(dag.kernel.position, "the source laid out some of LDS, but not that of callees")
    lds.end = lds.bytes = min(reserved, dag.target.lds_limit + 1)


cdef void lay_out_lds(Dag* dag, Vec[Node*]* variables) noexcept nogil:
    """Dynamic variables, which have no size, all start at the end."""
    cdef SharedLds lds = taken_by_callees(dag)
    reserve_fixed_lds(dag, &lds)
    if variables.size > 1 and not fit_in_order(dag, variables):
        sort_by_alignment(dag, variables)
    for n in variables[0]:
        if is_shared(dag, n.imm):
            replace(dag, n, constant(dag, 32, dag.program.lds_addresses[n.imm]))
        elif dag.module.globals[n.imm].size:
            address = allocate_lds(&lds, &dag.module.globals[n.imm])
            replace(dag, n, constant(dag, 32, address))
    if dag.kernel.is_function:
        return  # Its caller says where the end is.
    size = align_up(lds.end, dynamic_alignment(dag, variables))
    check_size(dag, "LDS", size, lds.bytes, dag.target.lds_limit)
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
    cdef Vec[Node*]* objects = dag.arena.make[Vec[NodePointer]]()
    cdef Vec[Node*]* variables = dag.arena.make[Vec[NodePointer]]()
    cdef Vec[Node*]* external = dag.arena.make[Vec[NodePointer]]()
    if has_made(dag, Op.FRAME) or has_made(dag, Op.ADDRESS):
        erase_unused(dag)
        for n in dag.nodes:
            if n.op == Op.FRAME:
                objects.push(dag.arena, n)
            elif n.op == Op.ADDRESS and dag.module.globals[n.imm].space == Space.LDS:
                found = external if dag.module.globals[n.imm].is_external else variables
                found.push(dag.arena, n)
    for n in external[0]:  # The driver places these, but one so aligned can only be first.
        if dag.module.globals[n.imm].alignment >= dag.target.lds_limit:
            replace(dag, n, constant(dag, 32, 0))
    lay_out_frame(dag, objects)
    lay_out_lds(dag, variables)
    return objects.size + variables.size
