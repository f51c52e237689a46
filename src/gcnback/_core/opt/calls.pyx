from libc.stdint cimport uint32_t

from gcnback._core.dag.cfg cimport analyze, branch, jump, new_block, split_after
from gcnback._core.dag.graph cimport (
    append_arg, concat, erase, extract, icmp, leaf, make, new_phi, pin, remove_dead_nodes, replace,
    resize, undef,
)
from gcnback._core.dag.node cimport EQ, Block, Node, NodePointer, Op, arg
from gcnback._core.isa.convention cimport ARGUMENT_VGPRS, DYNAMIC_LDS, RESULT_VGPRS
from gcnback._core.isa.kernel cimport Input, Kernel, Space
from gcnback._core.opt.inline cimport inline_calls
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport align_up
from gcnback._core.support.errors cimport unsupported

cdef enum:
    LARGEST_WORKGROUP = 1024

cdef struct Linker:
    Module* module
    Vec[Dag*] compiled  # callers tend to come before their callees
    Vec[Dag*] indirect_targets
    Vec[Dag*] pending
    Vec[Node*] words
    uint32_t* marks  # by function
    uint32_t mark


cdef int link_functions(Module* module) except -1 nogil:
    cdef Linker* linker = module.arena.make[Linker]()
    cdef uint32_t done = 0, kernels
    cdef int inlined = 0
    linker.module = module
    linker.marks = module.arena.make[uint32_t](module.functions.size)
    kernels = find_roots(linker)
    while done < linker.compiled.size:
        dag = linker.compiled[done]
        inlined += inline_calls(dag)
        find_callees(linker, dag)
        done += 1
    for dag in linker.compiled:
        if dag.kernel.is_function or dag.kernel.makes_calls:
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
        dag.kernel = dag.arena.make[Kernel]()
        dag.kernel.name, dag.kernel.position = dag.name, dag.blocks[0].position
        dag.kernel.is_function = True
        linker.compiled.push(dag.arena, dag)


cdef uint32_t find_roots(Linker* linker) noexcept nogil:
    """Returns how many are kernels."""
    functions = &linker.module.functions
    cdef uint32_t i
    for i in range(functions.size):
        functions.items[i].index = i
        if functions.items[i].kernel != NULL:
            linker.compiled.push(linker.module.arena, functions.items[i])
    cdef uint32_t kernels = linker.compiled.size
    for dag in functions[0]:
        if dag.kernel == NULL and dag.address_taken:
            linker.indirect_targets.push(dag.arena, dag)
        if dag.address_taken or dag.is_exported and kernels == 0:
            compile_too(linker, dag)
    return kernels


cdef void add_callee(Linker* linker, Dag* dag, Dag* callee) noexcept nogil:
    if linker.marks[callee.index] != linker.mark:
        linker.marks[callee.index] = linker.mark
        dag.callees.push(dag.arena, callee)
        compile_too(linker, callee)


cdef int find_callees(Linker* linker, Dag* dag) except -1 nogil:
    cdef bint calls_indirectly = False
    linker.mark += 1
    for block in dag.blocks:
        for n in block.body:
            if n.op == Op.CALL:
                add_callee(linker, dag, linker.module.functions[n.imm])
            calls_indirectly |= n.op == Op.CALL_INDIRECT
            dag.kernel.has_dynamic_allocas |= n.op == Op.DYNAMIC_ALLOCA
    if calls_indirectly:
        for callee in linker.indirect_targets:
            add_callee(linker, dag, callee)
    dag.kernel.makes_calls = calls_indirectly or dag.callees.size != 0
    # An address may also have come from outside the module.
    dag.kernel.has_dynamic_stack = calls_indirectly or dag.kernel.has_dynamic_allocas
    return 0


cdef int find_needs(Dag* dag) except -1 nogil:
    """The inputs that a function reads. Its LDS variables get the same address in every kernel."""
    module = dag.module
    remove_dead_nodes(dag)
    for n in dag.nodes:
        if n.op == Op.INPUT:
            dag.kernel.inputs |= 1 << n.imm
        if n.op != Op.ADDRESS or module.globals[n.imm].space != Space.LDS:
            continue
        variable = &module.globals[n.imm]
        if variable.size == 0:
            dag.kernel.inputs |= 1 << DYNAMIC_LDS
            continue
        dag.reaches_lds = True
        if variable.lds_place == 0:
            start = align_up(module.shared_lds_bytes, max(variable.alignment, 1U))
            if start + variable.size > dag.target.lds_limit:
                unsupported(n.position, "functions use more LDS between them than there is")
            variable.lds_place = start + 1
            module.shared_lds_bytes = start + variable.size
    if dag.kernel.inputs >> Input.WORKITEM_Y & 3:  # they share its register
        dag.kernel.inputs |= 1 << Input.WORKITEM_X
    return 0


cdef void pass_needs_up(Linker* linker) noexcept nogil:
    cdef bint has_changed = True
    cdef uint32_t i
    while has_changed:
        has_changed = False
        for i in reversed(range(linker.compiled.size)):
            dag = linker.compiled[i]
            for callee in dag.callees:
                has_changed |= callee.kernel.inputs & ~dag.kernel.callee_inputs != 0
                has_changed |= callee.reaches_lds and not dag.reaches_lds
                dag.kernel.callee_inputs |= callee.kernel.inputs
                dag.reaches_lds |= callee.reaches_lds
            if dag.kernel.is_function:
                dag.kernel.inputs |= dag.kernel.callee_inputs


cdef void pass_launches_down(Linker* linker) noexcept nogil:
    """A function must suit each kernel that reaches it."""
    reached = &linker.pending
    for root in linker.compiled:
        if root.kernel.is_function:
            break
        linker.mark += 1
        reached.push(root.arena, root)
        while reached.size:
            for callee in reached.pop().callees:
                if linker.marks[callee.index] != linker.mark:
                    linker.marks[callee.index] = linker.mark
                    reached.push(root.arena, callee)
                    suit_launch(callee.kernel, root.kernel)
    for dag in linker.compiled:
        if dag.kernel.max_workgroup_size == 0:
            dag.kernel.max_workgroup_size = LARGEST_WORKGROUP


cdef void suit_launch(Kernel* function, const Kernel* kernel) noexcept nogil:
    """Code for the mode that keeps denormals never changes the mode, so it serves a mixture."""
    cdef bint is_first = function.max_workgroup_size == 0
    function.max_workgroup_size = max(function.max_workgroup_size, kernel.max_workgroup_size)
    function.min_waves = max(function.min_waves, kernel.min_waves)
    function.flushes_f32 = kernel.flushes_f32 and (is_first or function.flushes_f32)
    function.flushes_f16_f64 = kernel.flushes_f16_f64 and (is_first or function.flushes_f16_f64)


# Dwords

cdef void split_into_dwords(Linker* linker, Dag* dag) noexcept nogil:
    split_parameters(linker, dag)
    for block in dag.blocks:
        following = block.body.first
        while (n := following) != NULL:
            following = n.next
            if n.op in (Op.CALL, Op.CALL_INDIRECT, Op.RETURN):
                split_operands(linker, dag, n)


cdef void note_stack_words(Dag* dag, uint32_t words, uint32_t in_registers) noexcept nogil:
    cdef uint32_t bytes = 4 * (words - min(words, in_registers))
    dag.kernel.stack_argument_bytes = max(dag.kernel.stack_argument_bytes, bytes)


cdef Node* joined_words(Linker* linker, Dag* dag, uint32_t bits) noexcept nogil:
    words = &linker.words
    return resize(
        dag, Op.ZEXT, bits, make(dag, Op.CONCAT, 32 * words.size, words.size, words.items, 0, 0)
    )


cdef void split_parameters(Linker* linker, Dag* dag) noexcept nogil:
    """From the last, so that no new node is mistaken for an old one of the same number."""
    cdef uint32_t total = 0, i, word
    for bits in dag.parameter_bits:
        total += (bits + 31) // 32
    note_stack_words(dag, total, ARGUMENT_VGPRS)
    cdef uint32_t first = total
    for i in reversed(range(dag.parameter_bits.size)):
        bits = dag.parameter_bits[i]
        first -= (bits + 31) // 32
        old = leaf(dag, Op.PARAMETER, bits, i)
        linker.words.size = 0
        for word in range(first, first + (bits + 31) // 32):
            linker.words.push(dag.arena, leaf(dag, Op.PARAMETER, 32, word))
        if first != i or bits != 32:
            replace(dag, old, joined_words(linker, dag, bits))
    dag.parameter_bits.resize(dag.arena, total)
    for i in range(total):
        dag.parameter_bits[i] = 32


cdef void split_operands(Linker* linker, Dag* dag, Node* n) noexcept nogil:
    cdef uint32_t i, word
    words = &linker.words
    words.size = 0
    dag.position = n.position
    for i in range(n.arity):
        operand = arg(n, i)
        if i == 0 and n.op == Op.CALL_INDIRECT:
            words.push(dag.arena, operand)
            continue
        operand = resize(dag, Op.ZEXT, align_up(operand.bits, 32), operand)
        for word in range(operand.bits // 32):
            words.push(dag.arena, extract(dag, operand, 32 * word, 32))
    split = pin(dag, n.block, n, n.op, 32 if n.bits else 0, words.size, words.items)
    split.imm = n.imm
    if n.op == Op.RETURN:
        note_stack_words(dag, words.size, RESULT_VGPRS)
    if n.bits == 0:
        erase(dag, n)
        return
    words.size = 0
    for word in range((n.bits + 31) // 32):
        result = pin(dag, n.block, n, Op.CALL_RESULT, 32, 1, &split)
        result.imm = word
        words.push(dag.arena, result)
    replace(dag, n, joined_words(linker, dag, n.bits))


# Indirect calls

cdef int serialize_indirect_calls(Dag* dag) except -1 nogil:
    if not dag.kernel.makes_calls:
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
    dag.position = call.position
    after = split_after(dag, call)
    header, body, latch = new_block(dag), new_block(dag), new_block(dag)
    jump(dag, call.block, header)
    address = arg(call, 0)
    chosen = concat(dag, first_lane(dag, header, address, 0), first_lane(dag, header, address, 32))
    is_chosen = icmp(dag, EQ, chosen, address)
    branch(dag, header, is_chosen, body, latch)
    uniform_call = pin(dag, body, NULL, Op.CALL_INDIRECT, call.bits, 1, &chosen)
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
