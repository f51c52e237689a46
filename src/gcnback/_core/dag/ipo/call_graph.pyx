"""The graph has an edge for each call that inlining left. Nothing is known of a function pointer,
so an indirect call may reach every function whose address is taken. In a relocatable object it may
also reach code that a linker adds, and that code may call those functions and the exported ones.

Later passes may delete a call, but never add one, so the graph stays a safe bound.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Dag, Op, has_made
from gcnback._core.module.call_graph cimport condense_calls, new_indirect_callee
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.abi.kernel cimport Kernel

ctypedef Kernel* KernelPointer

cdef struct CallFinder:
    Program* program
    Kernel* indirect_callee
    Kernel** latest_caller  # There is one for each function.
    Vec[Kernel*] compiled


cdef int build_call_graph(Program* program) noexcept nogil:
    cdef CallFinder* finder = NULL
    cdef uint32_t edges = 0
    cdef bint needs_graph = False
    for dag in program.compiled:
        if dag.kernel.is_function and dag.module.options.relocatable:
            dag.kernel.calls.is_called_from_outside = dag.address_taken or dag.symbol.is_kept
        if may_use_stack_pointer(dag):
            finder = new_finder(program) if finder == NULL else finder
            find_callees(finder, dag)
            edges += dag.kernel.calls.callees.size
        needs_graph |= dag.kernel.is_function or dag.kernel.calls.calls_outside
    if needs_graph:
        finder = new_finder(program) if finder == NULL else finder
        program.call_graph = condense_calls(program.module, finder.compiled)
        put_callees_first(program)
    return edges


cdef void put_callees_first(Program* program) noexcept nogil:
    """A caller is then allocated with its callees' registers known."""
    program.compiled.size = 0
    for component in program.call_graph:
        for member in component.members:
            program.compiled.push(program.module.arena, program.functions[member.index])


cdef inline bint may_use_stack_pointer(const Dag* dag) noexcept nogil:
    return (
        has_made(dag, Op.CALL) or has_made(dag, Op.CALL_INDIRECT)
        or has_made(dag, Op.DYNAMIC_ALLOCA) or has_made(dag, Op.STACK_RESTORE)
    )


cdef CallFinder* new_finder(Program* program) noexcept nogil:
    module = program.module
    cdef CallFinder* finder = program.dag_region.make[CallFinder]()
    finder.program, finder.indirect_callee = program, new_indirect_callee(module)
    finder.latest_caller = program.dag_region.make[KernelPointer](program.functions.size)
    for dag in program.compiled:
        finder.compiled.push(dag.arena, dag.kernel)
        if dag.address_taken and dag.kernel.is_function:
            finder.indirect_callee.calls.callees.push(module.arena, dag.kernel)
    return finder


cdef void find_callees(CallFinder* finder, Dag* dag) noexcept nogil:
    cdef bint calls_indirectly = False
    calls = &dag.kernel.calls
    for block in dag.blocks:
        for n in block.body:
            if n.op == Op.CALL and finder.latest_caller[n.imm] != dag.kernel:
                finder.latest_caller[n.imm] = dag.kernel
                calls.callees.push(dag.module.arena, finder.program.functions[n.imm].kernel)
            calls_indirectly |= n.op == Op.CALL_INDIRECT
            calls.has_dynamic_allocas |= n.op in (Op.DYNAMIC_ALLOCA, Op.STACK_RESTORE)
    if calls_indirectly and finder.indirect_callee.calls.callees.size:
        calls.callees.push(dag.module.arena, finder.indirect_callee)
    calls.makes_calls = calls_indirectly or calls.callees.size != 0
    calls.calls_outside = calls_indirectly and dag.module.options.relocatable
    # An address may also have come from outside the module.
    dag.kernel.usage.has_dynamic_stack = calls_indirectly or calls.has_dynamic_allocas
