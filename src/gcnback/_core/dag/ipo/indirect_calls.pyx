"""A wave has one program counter, but its lanes may hold different function pointers.

The usual answer is a waterfall loop: take the address of the first active lane, call it with the
lanes that agree, and go round with the rest. Here the loop is ordinary control flow in the DAG, so
no later stage has a special case for it. Calls must have been lowered. A call of a symbol that is
left to the linker needs no loop.

    loop:   chosen = readfirstlane address
            if chosen == address: result = call chosen
            if chosen != address: goto loop
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport (
    append_arg, concat, erase, extract, icmp, new_phi, pin, replace, undef,
)
from gcnback._core.dag.cfg cimport analyze, branch, jump, new_block, split_after
from gcnback._core.dag.node cimport EQ, Block, Node, NodePointer, Op, arg, derive_from
from gcnback._core.support.arena cimport Vec


cdef int serialize_indirect_calls(Dag* dag) noexcept nogil:
    if not dag.kernel.calls.makes_calls:
        return 0
    cdef Vec[Node*]* calls = dag.arena.make[Vec[NodePointer]]()
    for block in dag.blocks:
        for n in block.body:
            if n.op == Op.CALL_INDIRECT and arg(n, 0).op not in (Op.ADDRESS, Op.FUNCTION_ADDRESS):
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
