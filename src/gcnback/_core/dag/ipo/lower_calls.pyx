"""A call passes values of any width, but the convention (target/abi/calling_convention.pxd) has
only dwords: in SGPRs, in VGPRs and, when those run out, on the stack.

LLVM assigns these places during instruction selection. Here it is done before optimization, so the
extracts, the concats and the stack's loads and stores are ordinary nodes that later passes improve.
Caller and callee walk the same Signature in the same order, which is why they agree.

It requires the call graph, and lower_calls.pxd states what it ensures.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport (
    append_arg, binary, constant, erase, extract, find, icmp, leaf, make, make2, new_phi, pin,
    replace,
)
from gcnback._core.dag.cfg cimport analyze, branch, jump, new_block, split_after
from gcnback._core.dag.known_bits cimport learn_bits
from gcnback._core.dag.node cimport (
    EQ, INBOUNDS, NUW, Access, Dag, FrameObject, Node, Op, Passing, Signature, arg, derive_from,
    signature_of, wants_sgpr,
)
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport align_up
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.calling_convention cimport (
    STACK_ALIGNMENT, argument_sgprs, argument_vgprs, take_argument_sgpr,
)
from gcnback._core.target.abi.kernel cimport Input, Space

cdef enum:
    LONGEST_UNROLLED_COPY = 256  # A byval argument of more bytes is copied by a loop.

cdef struct Lowering:
    Vec[Node*] sites  # These are the calls and returns of one function.
    Vec[Node*] words
    Vec[Node*] vector_words

# This is what the arguments so far have taken.
cdef struct Places:
    Node* before  # Loads and stores of the stack go in front of this node.
    Node* stack
    uint32_t free_sgprs  # It has a bit for each.
    uint32_t vgprs
    uint32_t stack_bytes


cdef int lower_calls(Program* program) noexcept nogil:
    cdef Lowering* lowering = program.dag_region.make[Lowering]()
    cdef int count = 0
    for dag in program.compiled:
        locate_hidden_arguments(dag)
        if dag.kernel.is_function or dag.kernel.calls.makes_calls:
            split_into_dwords(lowering, dag)
            count += 1
    return count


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


cdef void split_into_dwords(Lowering* lowering, Dag* dag) noexcept nogil:
    split_parameters(lowering, dag)
    sites = &lowering.sites
    for block in dag.blocks:
        for n in block.body:
            if n.op in (Op.CALL, Op.CALL_INDIRECT, Op.RETURN):
                sites.push(dag.arena, n)
    while sites.size:  # Going backwards, splitting a block moves each node once.
        n = sites.pop()
        derive_from(dag, n)
        if n.op == Op.RETURN:
            split_return(lowering, dag, n)
        else:
            split_call(lowering, dag, n)
    analyze(dag)


cdef inline Node* joined_words(Lowering* lowering, Dag* dag) noexcept nogil:
    words = &lowering.words
    return make(dag, Op.CONCAT, 32 * words.size, words.size, words.items, 0, 0)


cdef Node* take_stack(Dag* dag, Places* places, uint32_t bytes, uint32_t align) noexcept nogil:
    """The address of the next stack argument."""
    cdef uint64_t start = align_up(places.stack_bytes, align)
    if start + bytes > dag.target.scratch_limit:
        unsupported(dag.position, "a call passes more on the stack than scratch memory holds")
    if places.stack == NULL:  # An alloca of nothing gives a caller's stack pointer.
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
    load.access = Access(4, 2, Space.PRIVATE, 0, 0, 0, 0)
    return load


cdef void store_word(Dag* dag, Node* before, Node* address, Node* word) noexcept nogil:
    cdef Node* operands[2]
    operands[0], operands[1] = address, word
    store = pin(dag, before.block, before, Op.STORE, 0, 2, operands)
    store.access = Access(4, 2, Space.PRIVATE, 0, 0, 0, 0)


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


cdef Places first_places(Dag* dag, const Signature* signature, Node* before) noexcept nogil:
    sgprs = argument_sgprs(dag.kernel, dag.target, signature.unused_inputs)
    return Places(before, NULL, sgprs, 0, 0)


cdef void split_parameters(Lowering* lowering, Dag* dag) noexcept nogil:
    cdef uint32_t i, _
    words = &dag.signature.words
    if words.size == 0:
        return
    dag.position = dag.kernel.position
    cdef Places places = first_places(dag, &dag.signature, dag.blocks[0].body.first)
    places.stack = leaf(dag, Op.STACK_ARGUMENTS, 32, 0)
    for i in range(words.size):
        passing = &words.items[i]
        lowering.words.size = 0
        for _ in range(passing.bits // 32):
            lowering.words.push(dag.arena, receive_word(dag, &places, passing))
        value = joined_words(lowering, dag)
        replace(dag, leaf(dag, Op.FORMAL, passing.bits, i), value)
    dag.kernel.calls.stack_argument_bytes = places.stack_bytes


cdef inline bint finds_vgpr(Dag* dag, const Places* places, const Passing* passing) noexcept nogil:
    if (passing.prefers_sgprs or passing.is_bit) and dag.kernel.calls.follows_gfx:
        return False
    return places.vgprs < argument_vgprs(dag.kernel)


cdef Node* receive_word(Dag* dag, Places* places, const Passing* passing) noexcept nogil:
    if passing.copy_bytes:
        return receive_copy(dag, places, passing)
    if wants_sgpr(dag.kernel, passing) and places.free_sgprs:
        sgpr = take_argument_sgpr(dag.kernel, &places.free_sgprs)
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
    Lowering* lowering, Dag* dag, Places* places, const Passing* passing, Node* word
) noexcept nogil:
    if passing.copy_bytes:
        address = take_stack(dag, places, passing.copy_bytes, passing.copy_alignment)
        copy_words(dag, places.before, address, word, passing.copy_bytes)
    elif wants_sgpr(dag.kernel, passing) and places.free_sgprs:
        take_argument_sgpr(dag.kernel, &places.free_sgprs)
        lowering.words.push(dag.arena, word)
    elif finds_vgpr(dag, places, passing):
        places.vgprs += 1
        lowering.vector_words.push(dag.arena, word)
    else:
        store_word(dag, places.before, take_stack(dag, places, 4, 4), word)


cdef void split_return(Lowering* lowering, Dag* dag, Node* n) noexcept nogil:
    cdef uint32_t i, offset
    lowering.words.size = 0
    for i in range(n.arity):
        for offset in range(0, arg(n, i).bits, 32):
            lowering.words.push(dag.arena, extract(dag, arg(n, i), offset, 32))
    pin(dag, n.block, n, Op.RETURN, 0, lowering.words.size, lowering.words.items)
    erase(dag, n)


cdef void split_call(Lowering* lowering, Dag* dag, Node* n) noexcept nogil:
    cdef uint32_t first = n.op == Op.CALL_INDIRECT, i, offset
    cdef Places places = first_places(dag, signature_of(dag.program, n), n)
    words = &lowering.words
    words.size = lowering.vector_words.size = 0
    if first:
        words.push(dag.arena, arg(n, 0))
    for i in range(first, n.arity):
        passing = &signature_of(dag.program, n).words.items[i - first]
        for offset in range(0, passing.bits, 32):
            send_word(lowering, dag, &places, passing, extract(dag, arg(n, i), offset, 32))
    for word in lowering.vector_words:
        words.push(dag.arena, word)
    split = pin(dag, n.block, n, n.op, 32 if n.bits else 0, words.size, words.items)
    split.imm = n.imm
    words.size = 0
    for i in range(n.bits // 32):
        result = pin(dag, n.block, n, Op.CALL_RESULT, 32, 1, &split)
        result.imm = i
        words.push(dag.arena, result)
    if n.bits:
        replace(dag, n, joined_words(lowering, dag))
    else:
        erase(dag, n)
