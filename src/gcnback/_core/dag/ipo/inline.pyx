"""A call is dear on a GPU: it needs a stack in scratch memory, and makes every argument divergent.
So a call stays only if its callee must (see call_order.pxd), if the copies of a large callee would
overflow the instruction cache, or if the caller has used up its budget.

Inlining is bottom-up, as in LLVM: a callee is cleaned once, and only what is left is copied and
judged. Unlike LLVM's, it passes over a function with one call site. The calls of that are inlined
only when it has been copied itself, so that a long chain is not copied again for each link.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.analysis.clone cimport (
    Region, copy_of, copy_region, image, is_inside, new_region, number_copy, scan,
)
from gcnback._core.dag.analysis.cost cimport cost_of
from gcnback._core.dag.analysis.sequence cimport renumber
from gcnback._core.dag.builder cimport (
    append_arg, erase, find, make, new_phi, pin, remove_dead_nodes, replace, undef,
)
from gcnback._core.dag.cfg cimport analyze, jump, split_after
from gcnback._core.dag.ipo.call_order cimport CallOrder, order_by_calls
from gcnback._core.dag.ipo.devirtualize cimport devirtualize_calls
from gcnback._core.dag.ipo.restrict cimport scope_noalias_parameters
from gcnback._core.dag.node cimport Block, Dag, Node, Op, arg, derive_from, has_made
from gcnback._core.module.symbols cimport is_visible
from gcnback._core.support.arena cimport Arena, Vec
from gcnback._core.target.abi.kernel cimport Abi, Input, Kernel

# These count copied nodes. Past a budget, calls stay. docs/using/limits.md states them.
cdef enum:
    GROWTH_LIMIT = 1 << 16  # No function grows by much more.
    GROWTH_PER_NODE = 32  # Each may grow by so much for each node of its own.
    SHARED_GROWTH = 1 << 17  # The functions that are not kernels have even shares of this, too.
    MODULE_GROWTH = 1 << 18  # All growth beyond a function's own comes from the module's reserve.
    MODULE_GROWTH_PER_NODE = 16

# These count instructions. An instruction cache holds some ten thousand.
cdef enum:
    LARGE_CALLEE = 2048  # The cost of a call is lost in a callee of this size.
    MOST_REPEATED = 1 << 14  # A large callee stays a call if its copies would add more.

cdef enum:
    DEVIRTUALIZING_ROUNDS = 3

cdef struct CalleeState:
    uint32_t size  # It is in instructions, and known only if there are several call sites.
    bint is_expanded  # Its calls have been inlined.

cdef struct Plan:
    Cleaner cleaner
    CallOrder* order
    CalleeState* of  # There is one for each function.
    uint64_t reserve  # This is for the functions that are compiled,
    uint64_t callee_reserve  # and this for those that are only copied.
    int count

cdef struct Site:
    Node* call
    bint is_in_loop

cdef struct Inliner:
    Plan* plan
    Dag* dag
    Region* region
    Vec[Site] pending  # The last goes first, so that splitting a block moves each node once.
    Vec[Node*] values
    uint32_t copied
    uint32_t limit  # No further call is inlined once `copied` has passed it.
    uint64_t allowance  # No callee is copied that would take `copied` past it.


cdef int inline_functions(Program* program, Cleaner cleaner) noexcept nogil:
    find_roots(program)
    cdef int count = carry_out(new_plan(program, cleaner), program) if has_calls(program) else 0
    restore_source_order(program)
    return count


cdef int carry_out(Plan* plan, Program* program) noexcept nogil:
    cdef uint32_t done = 0
    for dag in plan.order.bottom_up:
        if plan.order.call_sites[dag.index] and not dag.noinline:
            prepare_callee(plan, dag)
    while done < program.compiled.size:
        done += 1
        finish_caller(plan, program.compiled[done - 1])
    return plan.count


cdef bint has_calls(Program* program) noexcept nogil:
    for dag in program.compiled:
        if has_made(dag, Op.CALL) or has_made(dag, Op.CALL_INDIRECT):
            return True
    return False


cdef Plan* new_plan(Program* program, Cleaner cleaner) noexcept nogil:
    cdef Plan* plan = program.dag_region.make[Plan]()
    plan.cleaner, plan.reserve = cleaner, MODULE_GROWTH
    plan.order = order_by_calls(program)
    plan.of = program.dag_region.make[CalleeState](program.functions.size)
    for dag in program.functions:
        plan.reserve += <uint64_t>MODULE_GROWTH_PER_NODE * dag.nodes.size
    plan.callee_reserve = plan.reserve // 2
    return plan


cdef void prepare_callee(Plan* plan, Dag* dag) noexcept nogil:
    """One with no stack objects and no calls was optimized already, or has little to gain."""
    cdef bint is_shared = plan.order.call_sites[dag.index] > 1
    cdef int inlined = inline_calls(plan, dag, &plan.callee_reserve) if is_shared else 0
    if inlined or dag.frame.size:
        clean(plan, dag)
    scope_noalias_parameters(dag)
    if is_shared:
        for n in dag.nodes:
            plan.of[dag.index].size += cost_of(n)


cdef void finish_caller(Plan* plan, Dag* dag) noexcept nogil:
    """Only an entry point gains direct calls, since it is in no cycle."""
    cdef uint32_t _
    if not plan.of[dag.index].is_expanded:
        inline_calls(plan, dag, &plan.reserve)
    for _ in range(0 if dag.kernel.is_function else <uint32_t>DEVIRTUALIZING_ROUNDS):
        if not has_made(dag, Op.CALL_INDIRECT):
            break
        clean(plan, dag)
        if devirtualize_calls(dag) == 0:
            break
        inline_calls(plan, dag, &plan.reserve)
    if has_made(dag, Op.CALL):
        keep_callees(dag)


cdef void clean(Plan* plan, Dag* dag) noexcept nogil:
    """The passes expect a kernel, so a function that may never be compiled borrows one."""
    own = dag.kernel
    if own == NULL:
        dag.kernel = kernel_for(dag, dag.arena)
    plan.cleaner.run(plan.cleaner.client, dag)
    dag.kernel = own
    remove_dead_nodes(dag)
    while dag.frame.size and dag.frame.back().size == 0:
        dag.frame.pop()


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
        dag.kernel = kernel_for(dag, dag.module.arena)
        dag.program.compiled.push(dag.module.arena, dag)


cdef Kernel* kernel_for(const Dag* dag, Arena* arena) noexcept nogil:
    cdef Kernel* kernel = arena.make[Kernel]()
    kernel.name, kernel.position = dag.name, dag.blocks.items[0].position
    kernel.index, kernel.is_function = dag.index, True
    kernel.attributes = dag.attributes
    kernel.abi, kernel.calls.follows_gfx = dag.module.abi, dag.module.has_gfx_calls
    return kernel


cdef void restore_source_order(Program* program) noexcept nogil:
    program.compiled.size = 0
    for dag in program.functions:
        if dag.kernel != NULL:
            program.compiled.push(dag.module.arena, dag)


# Inlining into one function

cdef int inline_calls(Plan* plan, Dag* dag, uint64_t* reserve) noexcept nogil:
    cdef int count = 0
    plan.of[dag.index].is_expanded = True
    if not has_made(dag, Op.CALL):
        return 0
    analyze(dag)
    cdef Inliner* inliner = dag.arena.make[Inliner]()
    inliner.plan, inliner.dag, inliner.region = plan, dag, new_region(dag)
    inliner.limit = growth_limit(dag)
    inliner.allowance = reserve[0] + <uint64_t>GROWTH_PER_NODE * dag.nodes.size
    for block in dag.blocks:
        for n in block.body:
            note_call(inliner, n, is_in_loop(dag, n))
    while inliner.pending.size:
        site = inliner.pending.pop()
        if should_inline(inliner, site.call):
            inliner.region.is_repeated = site.is_in_loop
            inline_call(inliner, site.call)
            count += 1
    reserve[0] -= min(reserve[0], <uint64_t>inliner.copied)
    renumber(&inliner.region.sequencer)
    analyze(dag)
    plan.count += count
    return count


cdef uint32_t growth_limit(const Dag* dag) noexcept nogil:
    """Each call that stays is one more function to compile, so those share an allowance."""
    cdef uint64_t share = SHARED_GROWTH // dag.program.functions.size
    if dag.kernel != NULL and not dag.kernel.is_function:
        return GROWTH_LIMIT
    return min(share + <uint64_t>GROWTH_PER_NODE * dag.nodes.size, <uint64_t>GROWTH_LIMIT)


cdef inline bint is_in_loop(const Dag* dag, const Node* n) noexcept nogil:
    return n.block.loop != NULL or dag.irreducible


cdef void note_call(Inliner* inliner, Node* n, bint is_repeated) noexcept nogil:
    if n.op == Op.CALL:
        inliner.pending.push(inliner.dag.arena, Site(n, is_repeated))


cdef bint should_inline(Inliner* inliner, const Node* call) noexcept nogil:
    callee = inliner.dag.program.functions[call.imm]
    if callee.noinline or inliner.copied > inliner.limit:
        return False
    if <uint64_t>inliner.copied + callee.nodes.size > inliner.allowance:
        return False
    return not is_too_large(inliner.plan, callee) or passes_stack_object(call)


cdef bint is_too_large(const Plan* plan, Dag* callee) noexcept nogil:
    """A function cannot do much of what shaders do, nor see its kernel's arguments."""
    cdef uint64_t size = plan.of[callee.index].size, sites = plan.order.call_sites[callee.index]
    if callee.alwaysinline or callee.module.abi != Abi.HSA:
        return False
    if size <= LARGE_CALLEE or size * (sites - 1) <= MOST_REPEATED:
        return False
    return find(callee, Op.INPUT, 64, 0, NULL, Input.KERNARG_PTR) == NULL


cdef bint passes_stack_object(const Node* call) noexcept nogil:
    """The call would keep it in scratch memory."""
    cdef uint32_t i
    for i in range(call.arity):
        pointer = arg(call, i)
        while pointer.op in (Op.PTR_ADD, Op.SPACE_CAST):
            pointer = arg(pointer, 0)
        if pointer.op == Op.FRAME:
            return True
    return False


cdef void inline_call(Inliner* inliner, Node* call) noexcept nogil:
    cdef uint32_t i
    dag, region = inliner.dag, inliner.region
    callee = dag.program.functions[call.imm]
    analyze(callee)
    scan(region, callee, 0, callee.blocks.size)
    inliner.copied += region.steps.size + callee.frame.size
    inliner.values.size = 0
    for i in range(call.arity):
        inliner.values.push(dag.arena, arg(call, i))
    region.parameters, region.first_frame = inliner.values.items, dag.frame.size
    for frame_object in callee.frame:
        dag.frame.push(dag.arena, frame_object)
    after = split_after(dag, call)
    region.call_position = call.position
    number_copy(region, call.sequence)
    copy_region(region, call.block)
    limit_lifetimes(inliner, callee, call, after)
    join_returns(inliner, callee, call, after)
    for n in region.steps:
        if n.op == Op.CALL:
            note_call(inliner, image(region, n), region.is_repeated or is_in_loop(callee, n))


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
