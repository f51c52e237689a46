"""A call is dear on a GPU: it needs a stack in scratch memory, and makes every argument divergent.
So there is no cost model. A call stays only if its callee is noinline, is recursive or grows the
stack, or if the caller has used up its budget.

Inlining is top-down. The calls of each copy go on a worklist, so the time is that of the result,
and a function that is inlined everywhere is never compiled. `inline_calls` handles one caller, and
takes each callee as it finds it: only `inline_functions` knows the order.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.analysis.clone cimport (
    Region, copy_of, copy_region, image, is_inside, new_region, number_copy, scan,
)
from gcnback._core.dag.analysis.node_map cimport Table, insert, lookup
from gcnback._core.dag.analysis.sequence cimport renumber
from gcnback._core.dag.builder cimport append_arg, erase, find, make, new_phi, pin, replace, undef
from gcnback._core.dag.cfg cimport analyze, jump, split_after
from gcnback._core.dag.node cimport Block, Dag, Node, Op, arg, derive_from, has_made
from gcnback._core.module.symbols cimport is_visible
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.kernel cimport Kernel

# These count copied nodes. Past a budget, calls stay. docs/using/limits.md states them.
cdef enum:
    GROWTH_LIMIT = 1 << 16  # No function grows by much more.
    GROWTH_PER_NODE = 32  # Each may grow by so much for each node of its own.
    SHARED_GROWTH = 1 << 17  # The functions that are not kernels have even shares of this, too.
    MODULE_GROWTH = 1 << 18  # All growth beyond a function's own comes from the module's reserve.
    MODULE_GROWTH_PER_NODE = 16

cdef struct Pending:
    Node* call  # NULL marks the end of the calls that a copy of `function` makes.
    uint32_t function

cdef struct Inliner:
    Dag* dag
    Region* region
    Vec[Pending] pending  # The last goes first, so that splitting a block moves each node once.
    Table open_calls  # It holds function + 1 while a copy of that function surrounds the next call.
    Vec[Node*] values
    uint32_t copied
    uint32_t limit  # No further call is inlined once `copied` has passed it.
    uint64_t allowance  # No callee is copied that would take `copied` past it.


cdef int inline_functions(Program* program) noexcept nogil:
    cdef uint32_t done = 0
    cdef int count = 0
    cdef uint64_t reserve = MODULE_GROWTH
    for dag in program.functions:
        reserve += <uint64_t>MODULE_GROWTH_PER_NODE * dag.nodes.size
    find_roots(program)
    while done < program.compiled.size:
        dag = program.compiled[done]
        done += 1
        if has_made(dag, Op.CALL):
            count += inline_calls(dag, &reserve)
            keep_callees(dag)
    restore_source_order(program)
    return count


# Choosing the functions to compile

cdef void find_roots(Program* program) noexcept nogil:
    program.compiled.size = 0
    for dag in program.functions:
        if dag.kernel != NULL:
            dag.kernel.index = dag.index
            program.compiled.push(dag.module.arena, dag)
    cdef bint is_library = program.compiled.size == 0
    for dag in program.functions:
        if dag.address_taken or dag.symbol.is_kept or is_library and is_visible(dag.symbol):
            keep_function(dag)


cdef void keep_callees(Dag* dag) noexcept nogil:
    for block in dag.blocks:
        for n in block.body:
            if n.op == Op.CALL:
                keep_function(dag.program.functions[n.imm])


cdef void keep_function(Dag* dag) noexcept nogil:
    if dag.kernel == NULL:
        dag.kernel = dag.module.arena.make[Kernel]()
        dag.kernel.name, dag.kernel.position = dag.name, dag.blocks[0].position
        dag.kernel.index, dag.kernel.is_function = dag.index, True
        dag.kernel.attributes = dag.attributes
        dag.kernel.abi, dag.kernel.calls.follows_gfx = dag.module.abi, dag.module.has_gfx_calls
        dag.program.compiled.push(dag.module.arena, dag)


cdef void restore_source_order(Program* program) noexcept nogil:
    program.compiled.size = 0
    for dag in program.functions:
        if dag.kernel != NULL:
            program.compiled.push(dag.module.arena, dag)


# Inlining into one function

cdef int inline_calls(Dag* dag, uint64_t* reserve) noexcept nogil:
    cdef Inliner* inliner
    cdef int count = 0
    analyze(dag)
    inliner = dag.arena.make[Inliner]()
    inliner.dag, inliner.region = dag, new_region(dag)
    inliner.limit = growth_limit(dag)
    inliner.allowance = reserve[0] + <uint64_t>GROWTH_PER_NODE * dag.nodes.size
    for block in dag.blocks:
        for n in block.body:
            note_call(inliner, n)
    while inliner.pending.size:
        site = inliner.pending.pop()
        if site.call == NULL:
            insert(dag.arena, &inliner.open_calls, site.function + 1, NULL)
        else:
            count += inline_call(inliner, site.call)
    reserve[0] -= min(reserve[0], <uint64_t>inliner.copied)
    renumber(&inliner.region.sequencer)
    analyze(dag)
    return count


cdef uint32_t growth_limit(const Dag* dag) noexcept nogil:
    """Each call that stays is one more function to compile, so those share an allowance."""
    cdef uint64_t share = SHARED_GROWTH // dag.program.functions.size
    if not dag.kernel.is_function:
        return GROWTH_LIMIT
    return min(share + <uint64_t>GROWTH_PER_NODE * dag.nodes.size, <uint64_t>GROWTH_LIMIT)


cdef void note_call(Inliner* inliner, Node* n) noexcept nogil:
    if n.op == Op.CALL:
        inliner.pending.push(inliner.dag.arena, Pending(n, n.imm))


cdef int inline_call(Inliner* inliner, Node* call) noexcept nogil:
    """Returns 0 if the call stays."""
    cdef uint32_t i
    dag, region = inliner.dag, inliner.region
    callee = dag.program.functions[call.imm]
    if callee.kernel != NULL and not callee.kernel.is_function:
        unsupported(call.position, dag.arena.format("call of the kernel @%s", callee.name))
    if callee == dag or lookup(&inliner.open_calls, call.imm + 1) != NULL:  # It is recursive.
        callee.noinline = True
    if callee.noinline or inliner.copied > inliner.limit:
        return 0
    if <uint64_t>inliner.copied + callee.nodes.size > inliner.allowance:
        return 0
    analyze(callee)
    scan(region, callee, 0, callee.blocks.size)
    for n in region.steps:
        if n.op == Op.DYNAMIC_ALLOCA:  # Only its return gives that stack back.
            callee.noinline = True
            return 0
    inliner.copied += region.steps.size + callee.frame.size
    insert(dag.arena, &inliner.open_calls, call.imm + 1, call)
    inliner.pending.push(dag.arena, Pending(NULL, call.imm))

    inliner.values.size = 0
    for i in range(call.arity):
        inliner.values.push(dag.arena, arg(call, i))
    region.parameters, region.first_frame = inliner.values.items, dag.frame.size
    for frame_object in callee.frame:
        dag.frame.push(dag.arena, frame_object)
    after = split_after(dag, call)
    number_copy(region, call.sequence)
    copy_region(region, call.block)
    limit_lifetimes(inliner, callee, call, after)
    join_returns(inliner, callee, call, after)
    for n in region.steps:
        if n.op == Op.CALL:
            note_call(inliner, image(region, n))
    return 1


cdef void limit_lifetimes(Inliner* inliner, Dag* callee, Node* call, Block* after) noexcept nogil:
    """The callee's stack objects die with the call. One with a start of its own keeps only that."""
    cdef uint32_t i
    dag = inliner.dag
    derive_from(dag, call)
    for i in range(callee.frame.size):
        original = find(callee, Op.FRAME, 32, 0, NULL, i)
        if original == NULL or not is_inside(inliner.region, original):
            continue
        address = image(inliner.region, original)
        if not has_lifetime_start(address):
            pin(dag, call.block, call, Op.LIFETIME_START, 0, 1, &address)
        pin(dag, after, after.body.first, Op.LIFETIME_END, 0, 1, &address)


cdef bint has_lifetime_start(Node* address) noexcept nogil:
    for use in address.uses:
        if use.user.op == Op.LIFETIME_START:
            return True
    return False


cdef void join_returns(Inliner* inliner, Dag* callee, Node* call, Block* after) noexcept nogil:
    """Gives each returned scalar a phi of its own."""
    cdef uint32_t i
    dag, region = inliner.dag, inliner.region
    phis = &inliner.values
    phis.size = 0
    derive_from(dag, call)
    for block in callee.blocks:
        end = block.body.last
        if end.op != Op.RETURN:
            continue
        jump(dag, copy_of(region, block), after)
        for i in range(end.arity):
            if i == phis.size:
                phis.push(dag.arena, new_phi(dag, after, arg(end, i).bits))
            append_arg(dag, phis[0][i], image(region, arg(end, i)))
    if call.bits == 0:
        erase(dag, call)
    elif phis.size == 0:
        replace(dag, call, undef(dag, call.bits))
    else:
        replace(dag, call, make(dag, Op.CONCAT, call.bits, phis.size, phis.items, 0, 0))
