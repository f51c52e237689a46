from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport (
    append_arg, binary, concat, constant, erase, extract, find, icmp, leaf, make, make2, new_phi,
    pin, remove_dead_nodes, replace, undef,
)
from gcnback._core.dag.cfg cimport analyze, branch, jump, new_block, split_after
from gcnback._core.dag.ipo.inline cimport inline_calls
from gcnback._core.dag.known_bits cimport learn_bits
from gcnback._core.dag.node cimport (
    EQ, INBOUNDS, NUW, Access, Block, FrameObject, NodePointer, Passing, arg, derive_from, has_made,
)
from gcnback._core.module.symbols cimport is_visible
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport align_up
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.calling_convention cimport (
    DYNAMIC_LDS, STACK_ALIGNMENT, argument_vgprs, scalar_argument, scalar_arguments,
)
from gcnback._core.target.abi.kernel cimport LARGEST_WORKGROUP, Input, Kernel, Space

cdef enum:
    LONGEST_UNROLLED_COPY = 256  # bytes

cdef struct Linker:
    Program* program
    Vec[Dag*] compiled  # callers tend to come before their callees
    Vec[Dag*] indirect_targets
    Vec[Dag*] pending
    Vec[Node*] sites
    Vec[Node*] words
    Vec[Node*] vector_words
    uint32_t* marks  # by function
    uint32_t mark

# What the arguments so far have taken.
cdef struct Places:
    Node* before  # where loads and stores of the stack go
    Node* stack
    uint32_t sgprs
    uint32_t vgprs
    uint32_t stack_bytes


cdef int link_functions(Program* program) noexcept nogil:
    module = program.module
    cdef Linker* linker = module.arena.make[Linker]()
    cdef uint32_t done = 0, kernels
    cdef int inlined = 0
    linker.program = program
    linker.marks = module.arena.make[uint32_t](module.functions.size)
    kernels = find_roots(linker)
    while done < linker.compiled.size:
        dag = linker.compiled[done]
        inlined += inline_calls(dag)
        find_callees(linker, dag)
        done += 1
    for dag in linker.compiled:
        locate_hidden_arguments(dag)
        if dag.kernel.is_function or dag.kernel.calls.makes_calls:
            split_into_dwords(linker, dag)
        if dag.kernel.is_function:
            find_needs(dag)
    if linker.compiled.size > kernels:
        pass_needs_up(linker)
        pass_launches_down(linker)
    return inlined


# The call graph

cdef void compile_too(Linker* linker, Dag* dag) noexcept nogil:
    if dag.kernel == NULL:
        dag.kernel = dag.module.arena.make[Kernel]()
        dag.kernel.name, dag.kernel.position = dag.name, dag.blocks[0].position
        dag.kernel.index, dag.kernel.is_function = dag.index, True
        dag.kernel.abi, dag.kernel.calls.follows_gfx = dag.module.abi, dag.module.has_gfx_calls
        linker.compiled.push(dag.arena, dag)


cdef uint32_t find_roots(Linker* linker) noexcept nogil:
    """Returns how many are kernels."""
    functions = &linker.program.functions
    cdef uint32_t i
    for i in range(functions.size):
        if functions.items[i].kernel != NULL:
            functions.items[i].kernel.index = i
            linker.compiled.push(linker.program.dag_region, functions.items[i])
    cdef uint32_t kernels = linker.compiled.size
    for dag in functions[0]:
        if dag.kernel == NULL and dag.address_taken:
            linker.indirect_targets.push(dag.arena, dag)
        if dag.address_taken or is_visible(dag.symbol) and kernels == 0:
            compile_too(linker, dag)
    return kernels


cdef void add_callee(Linker* linker, Dag* dag, Dag* callee) noexcept nogil:
    if linker.marks[callee.index] != linker.mark:
        linker.marks[callee.index] = linker.mark
        compile_too(linker, callee)
        dag.kernel.calls.callees.push(dag.module.arena, callee.kernel)


cdef void find_callees(Linker* linker, Dag* dag) noexcept nogil:
    cdef bint calls_indirectly = False
    if not (
        has_made(dag, Op.CALL) or has_made(dag, Op.CALL_INDIRECT)
        or has_made(dag, Op.DYNAMIC_ALLOCA) or has_made(dag, Op.STACK_RESTORE)
    ):
        return
    linker.mark += 1
    for block in dag.blocks:
        for n in block.body:
            if n.op == Op.CALL:
                add_callee(linker, dag, linker.program.functions[n.imm])
            calls_indirectly |= n.op == Op.CALL_INDIRECT
            dag.kernel.calls.has_dynamic_allocas |= n.op in (Op.DYNAMIC_ALLOCA, Op.STACK_RESTORE)
    if calls_indirectly:
        for callee in linker.indirect_targets:
            add_callee(linker, dag, callee)
    dag.kernel.calls.makes_calls = calls_indirectly or dag.kernel.calls.callees.size != 0
    # An address may also have come from outside the module.
    dag.kernel.usage.has_dynamic_stack = calls_indirectly or dag.kernel.calls.has_dynamic_allocas


cdef void locate_hidden_arguments(Dag* dag) noexcept nogil:
    """A function gets their address in place of that of the explicit ones, which is null there."""
    kernel = dag.kernel
    if kernel.is_function:
        replace(dag, leaf(dag, Op.INPUT, 64, Input.KERNARG_PTR), constant(dag, 64, 0))
    hidden = find(dag, Op.HIDDEN_ARGUMENTS, 64, 0, NULL, 0)
    if hidden == NULL:
        return
    address = leaf(dag, Op.INPUT, 64, Input.KERNARG_PTR)
    if not kernel.is_function:
        kernel.entry.has_hidden_arguments = True
        offset = constant(dag, 64, align_up(kernel.entry.argument_bytes, 8))
        address = make2(dag, Op.PTR_ADD, 64, address, offset, 0, INBOUNDS)
    replace(dag, hidden, address)


cdef void find_needs(Dag* dag) noexcept nogil:
    """The inputs that a function reads. Its LDS variables get the same address in every kernel."""
    module = dag.module
    remove_dead_nodes(dag)
    for n in dag.nodes:
        if n.op == Op.INPUT:
            dag.kernel.entry.inputs |= 1 << n.imm
        if n.op != Op.ADDRESS or module.globals[n.imm].space != Space.LDS:
            continue
        variable = &module.globals[n.imm]
        if variable.size == 0:
            dag.kernel.entry.inputs |= 1 << DYNAMIC_LDS
            continue
        dag.reaches_lds = True
        if variable.lds_place == 0:
            start = align_up(module.shared_lds_bytes, max(variable.alignment, 1U))
            if start + variable.size > dag.target.lds_limit:
                unsupported(n.position, "functions use more LDS between them than there is")
            variable.lds_place = start + 1
            module.shared_lds_bytes = start + variable.size
    if dag.kernel.calls.follows_gfx and dag.kernel.entry.inputs:
        unsupported(dag.kernel.position, dag.arena.format(
            "amdgpu_gfx gives '@%s' none of a kernel's ids or pointers, nor dynamic LDS", dag.name
        ))
    if dag.kernel.entry.inputs >> Input.WORKITEM_Y & 3:  # they share its register
        dag.kernel.entry.inputs |= 1 << Input.WORKITEM_X


cdef void pass_needs_up(Linker* linker) noexcept nogil:
    cdef bint has_changed = True
    cdef uint32_t i
    while has_changed:
        has_changed = False
        for i in reversed(range(linker.compiled.size)):
            dag = linker.compiled[i]
            for called in dag.kernel.calls.callees:
                callee = linker.program.functions[called.index]
                has_changed |= callee.kernel.entry.inputs & ~dag.kernel.calls.callee_inputs != 0
                has_changed |= callee.reaches_lds and not dag.reaches_lds
                dag.kernel.calls.callee_inputs |= callee.kernel.entry.inputs
                dag.reaches_lds |= callee.reaches_lds
            if dag.kernel.is_function:
                dag.kernel.entry.inputs |= dag.kernel.calls.callee_inputs


cdef void pass_launches_down(Linker* linker) noexcept nogil:
    """A function must suit each kernel that reaches it."""
    reached = &linker.pending
    for root in linker.compiled:
        if root.kernel.is_function:
            break
        linker.mark += 1
        reached.push(root.arena, root)
        while reached.size:
            for called in reached.pop().kernel.calls.callees:
                callee = linker.program.functions[called.index]
                if linker.marks[callee.index] != linker.mark:
                    linker.marks[callee.index] = linker.mark
                    reached.push(root.arena, callee)
                    suit_launch(callee.kernel, root.kernel)
    for dag in linker.compiled:
        if dag.kernel.attributes.max_workgroup_size == 0:
            dag.kernel.attributes.max_workgroup_size = LARGEST_WORKGROUP


cdef void suit_launch(Kernel* function, const Kernel* kernel) noexcept nogil:
    """Code for the mode that keeps denormals never changes the mode, so it serves a mixture."""
    cdef bint is_first = function.attributes.max_workgroup_size == 0
    function.attributes.max_workgroup_size = max(
        function.attributes.max_workgroup_size, kernel.attributes.max_workgroup_size
    )
    function.attributes.min_waves = max(function.attributes.min_waves, kernel.attributes.min_waves)
    function.attributes.flushes_f32 = kernel.attributes.flushes_f32 and (
        is_first or function.attributes.flushes_f32
    )
    function.attributes.flushes_f16_f64 = kernel.attributes.flushes_f16_f64 and (
        is_first or function.attributes.flushes_f16_f64
    )


# Dwords

cdef void split_into_dwords(Linker* linker, Dag* dag) noexcept nogil:
    split_parameters(linker, dag)
    sites = &linker.sites
    for block in dag.blocks:
        for n in block.body:
            if n.op in (Op.CALL, Op.CALL_INDIRECT, Op.RETURN):
                sites.push(dag.arena, n)
    while sites.size:  # from the last: splitting a block then moves each node once
        n = sites.pop()
        derive_from(dag, n)
        if n.op == Op.RETURN:
            split_return(linker, dag, n)
        else:
            split_call(linker, dag, n)
    analyze(dag)


cdef inline Node* joined_words(Linker* linker, Dag* dag) noexcept nogil:
    return make(dag, Op.CONCAT, 32 * linker.words.size, linker.words.size, linker.words.items, 0, 0)


cdef Node* take_stack(Dag* dag, Places* places, uint32_t bytes, uint32_t align) noexcept nogil:
    """The address of the next stack argument."""
    cdef uint64_t start = align_up(places.stack_bytes, align)
    if start + bytes > dag.target.scratch_limit:
        unsupported(dag.position, "a call passes more on the stack than scratch memory holds")
    if places.stack == NULL:  # a caller's stack pointer, as an alloca of nothing gives it
        nothing = constant(dag, 32, 0)
        places.stack = pin(dag, places.before.block, places.before, Op.DYNAMIC_ALLOCA, 32, 1,
                           &nothing)
        places.stack.imm = 1
        learn_bits(dag, places.stack)
    places.stack_bytes = start + bytes
    return offset_by(dag, places.stack, start)


cdef inline Node* offset_by(Dag* dag, Node* address, uint32_t offset) noexcept nogil:
    return make2(dag, Op.PTR_ADD, 32, address, constant(dag, 32, offset), 0, INBOUNDS | NUW)


cdef Node* load_word(Dag* dag, Node* before, Node* address) noexcept nogil:
    load = pin(dag, before.block, before, Op.LOAD, 32, 1, &address)
    load.access = Access(4, 2, Space.PRIVATE, 0, 0, 0)
    return load


cdef void store_word(Dag* dag, Node* before, Node* address, Node* word) noexcept nogil:
    cdef Node* operands[2]
    operands[0], operands[1] = address, word
    store = pin(dag, before.block, before, Op.STORE, 0, 2, operands)
    store.access = Access(4, 2, Space.PRIVATE, 0, 0, 0)


cdef void copy_words(Dag* dag, Node* before, Node* to, Node* source, uint32_t bytes) noexcept nogil:
    cdef uint32_t offset
    for offset in range(0, bytes if bytes <= LONGEST_UNROLLED_COPY else 4, 4):
        word = load_word(dag, before, offset_by(dag, source, offset))
        store_word(dag, before, offset_by(dag, to, offset), word)
    if bytes > LONGEST_UNROLLED_COPY:
        copy_the_rest(dag, before.prev, to, source, bytes)


cdef void copy_the_rest(
    Dag* dag, Node* first_store, Node* to, Node* source, uint32_t bytes
) noexcept nogil:
    after = split_after(dag, first_store)
    loop = new_block(dag)
    jump(dag, first_store.block, loop)
    offset, step = new_phi(dag, loop, 32), constant(dag, 32, 4)
    following = binary(dag, Op.ADD, offset, step)
    branch(dag, loop, icmp(dag, EQ, following, constant(dag, 32, bytes)), after, loop)
    append_arg(dag, offset, step)
    append_arg(dag, offset, following)
    word = load_word(dag, loop.body.last, binary(dag, Op.PTR_ADD, source, offset))
    store_word(dag, loop.body.last, binary(dag, Op.PTR_ADD, to, offset), word)


cdef void split_parameters(Linker* linker, Dag* dag) noexcept nogil:
    """The old ones first become arguments, which no function has, to keep them from the new."""
    cdef uint32_t i, _
    words = &dag.signature.words
    if words.size == 0:
        return
    dag.position = dag.kernel.position
    cdef Places places = Places(
        dag.blocks[0].body.first, leaf(dag, Op.STACK_ARGUMENTS, 32, 0), 0, 0, 0
    )
    for i in range(words.size):
        bits = words.items[i].bits
        replace(dag, leaf(dag, Op.PARAMETER, bits, i), leaf(dag, Op.ARGUMENT, bits, i))
    for i in range(words.size):
        passing = &words.items[i]
        linker.words.size = 0
        for _ in range(passing.bits // 32):
            linker.words.push(dag.arena, receive_word(dag, &places, passing))
        replace(dag, leaf(dag, Op.ARGUMENT, passing.bits, i), joined_words(linker, dag))
    dag.kernel.calls.stack_argument_bytes = places.stack_bytes


cdef inline bint finds_vgpr(Dag* dag, const Places* places, const Passing* passing) noexcept nogil:
    if passing.prefers_sgprs and dag.kernel.calls.follows_gfx:
        return False
    return places.vgprs < argument_vgprs(dag.kernel)


cdef Node* receive_word(Dag* dag, Places* places, const Passing* passing) noexcept nogil:
    if passing.copy_bytes:
        return receive_copy(dag, places, passing)
    if passing.prefers_sgprs and places.sgprs < scalar_arguments(dag.kernel, dag.target):
        sgpr = scalar_argument(dag.kernel, dag.target, places.sgprs)
        places.sgprs += 1
        return leaf(dag, Op.SCALAR_PARAMETER, 32, sgpr)
    if finds_vgpr(dag, places, passing):
        places.vgprs += 1
        return leaf(dag, Op.PARAMETER, 32, places.vgprs - 1)
    return load_word(dag, places.before, take_stack(dag, places, 4, 4))


cdef Node* receive_copy(Dag* dag, Places* places, const Passing* passing) noexcept nogil:
    """It moves to the frame if it must be better aligned than the stack is."""
    address = take_stack(dag, places, passing.copy_bytes, passing.copy_alignment)
    if passing.copy_alignment <= STACK_ALIGNMENT:
        return address
    dag.frame.push(dag.arena, FrameObject(passing.copy_bytes, passing.copy_alignment, 0))
    aligned = leaf(dag, Op.FRAME, 32, dag.frame.size - 1)
    copy_words(dag, places.before, aligned, address, passing.copy_bytes)
    return aligned


cdef void send_word(
    Linker* linker, Dag* dag, Places* places, const Passing* passing, Node* word
) noexcept nogil:
    if passing.copy_bytes:
        address = take_stack(dag, places, passing.copy_bytes, passing.copy_alignment)
        copy_words(dag, places.before, address, word, passing.copy_bytes)
    elif passing.prefers_sgprs and places.sgprs < scalar_arguments(dag.kernel, dag.target):
        places.sgprs += 1
        linker.words.push(dag.arena, word)
    elif finds_vgpr(dag, places, passing):
        places.vgprs += 1
        linker.vector_words.push(dag.arena, word)
    else:
        store_word(dag, places.before, take_stack(dag, places, 4, 4), word)


cdef void split_return(Linker* linker, Dag* dag, Node* n) noexcept nogil:
    cdef uint32_t i, offset
    linker.words.size = 0
    for i in range(n.arity):
        for offset in range(0, arg(n, i).bits, 32):
            linker.words.push(dag.arena, extract(dag, arg(n, i), offset, 32))
    pin(dag, n.block, n, Op.RETURN, 0, linker.words.size, linker.words.items)
    erase(dag, n)


cdef void split_call(Linker* linker, Dag* dag, Node* n) noexcept nogil:
    cdef uint32_t first = n.op == Op.CALL_INDIRECT, i, offset
    cdef Places places = Places(n, NULL, 0, 0, 0)
    words = &linker.words
    words.size = linker.vector_words.size = 0
    if first:
        words.push(dag.arena, arg(n, 0))
    for i in range(first, n.arity):
        passing = &signature_of(dag.program, n).words.items[i - first]
        for offset in range(0, passing.bits, 32):
            send_word(linker, dag, &places, passing, extract(dag, arg(n, i), offset, 32))
    for word in linker.vector_words:
        words.push(dag.arena, word)
    split = pin(dag, n.block, n, n.op, 32 if n.bits else 0, words.size, words.items)
    split.imm = n.imm
    words.size = 0
    for i in range(n.bits // 32):
        result = pin(dag, n.block, n, Op.CALL_RESULT, 32, 1, &split)
        result.imm = i
        words.push(dag.arena, result)
    if n.bits:
        replace(dag, n, joined_words(linker, dag))
    else:
        erase(dag, n)


# Indirect calls

cdef int serialize_indirect_calls(Dag* dag) noexcept nogil:
    if not dag.kernel.calls.makes_calls:
        return 0
    cdef Vec[Node*]* calls = dag.arena.make[Vec[NodePointer]]()
    for block in dag.blocks:
        for n in block.body:
            if n.op == Op.CALL_INDIRECT:
                calls.push(dag.arena, n)
    cdef int count = calls.size
    while calls.size:
        serialize(dag, calls.pop())
    analyze(dag)
    return count


cdef Node* first_lane(Dag* dag, Block* block, Node* address, uint32_t offset) noexcept nogil:
    half = extract(dag, address, offset, 32)
    return pin(dag, block, NULL, Op.READFIRSTLANE, 32, 1, &half)


cdef void serialize(Dag* dag, Node* call) noexcept nogil:
    cdef uint32_t i
    derive_from(dag, call)
    after = split_after(dag, call)
    header, body, latch = new_block(dag), new_block(dag), new_block(dag)
    jump(dag, call.block, header)
    address = arg(call, 0)
    chosen = concat(dag, first_lane(dag, header, address, 0), first_lane(dag, header, address, 32))
    is_chosen = icmp(dag, EQ, chosen, address)
    branch(dag, header, is_chosen, body, latch)
    uniform_call = pin(dag, body, NULL, Op.CALL_INDIRECT, call.bits, 1, &chosen)
    uniform_call.imm = call.imm
    for i in range(1, call.arity):
        append_arg(dag, uniform_call, arg(call, i))
    while call.uses.size:
        old = call.uses.first.user
        result = pin(dag, body, NULL, Op.CALL_RESULT, 32, 1, &uniform_call)
        result.imm = old.imm
        phi = new_phi(dag, latch, 32)
        append_arg(dag, phi, undef(dag, 32))
        append_arg(dag, phi, result)
        replace(dag, old, phi)
    jump(dag, body, latch)
    branch(dag, latch, is_chosen, after, header)
    erase(dag, call)
