"""Each diverted edge gives a phi the number of its destination, and a chain of tests on that number
follows. LLVM calls this a control-flow hub.

A lane has only one destination, so the phis that carry values are shared among all of them. With a
set for each, n destinations would take n * n operands.
"""
from gcnback._core.dag.builder cimport append_arg, constant, icmp, new_phi, remove_arg, undef
from gcnback._core.dag.cfg cimport branch, jump, new_block
from gcnback._core.dag.node cimport EQ, arg


cdef Dispatcher* new_dispatcher(Dag* dag, uint32_t destination_count) noexcept nogil:
    cdef Dispatcher* d = dag.arena.make[Dispatcher]()
    d.dag, d.destination_count, d.test = dag, destination_count, new_block(dag)
    d.selector = new_phi(dag, d.test, 32)
    return d


cdef void open_destination(Dispatcher* d, Block* destination) noexcept nogil:
    carrier = d.selector
    d.destination, d.carriers.size = destination, 0
    for phi in destination.phis:
        carrier = carrier.next
        while carrier != NULL and carrier.bits != phi.bits:
            carrier = carrier.next
        if carrier == NULL:
            carrier = new_phi(d.dag, d.selector.block, phi.bits)
        d.carriers.push(d.dag.arena, carrier)


cdef void pad(Dag* dag, Node* phi) noexcept nogil:
    while phi.arity < phi.block.preds.size:
        append_arg(dag, phi, undef(dag, phi.bits))


cdef void divert_edge(Dispatcher* d, uint32_t index) noexcept nogil:
    cdef uint32_t i = 0
    dag, hub, to = d.dag, d.selector.block, d.destination
    source = to.preds[index]
    append_arg(dag, d.selector, constant(dag, 32, d.number))
    for phi in to.phis:
        pad(dag, d.carriers[i])
        append_arg(dag, d.carriers[i], arg(phi, index))
        remove_arg(dag, phi, index)
        i += 1
    to.preds[index] = to.preds.back()
    to.preds.size -= 1
    hub.preds.push(dag.arena, source)
    source.succs[source.succs[0] != to] = hub


cdef void close_destination(Dispatcher* d) noexcept nogil:
    cdef uint32_t i = 0
    dag, test = d.dag, d.test
    cdef bint is_last = d.number + 1 == d.destination_count
    if is_last:
        jump(dag, test, d.destination)
    else:
        d.test = new_block(dag)
        is_chosen = icmp(dag, EQ, d.selector, constant(dag, 32, d.number))
        branch(dag, test, is_chosen, d.destination, d.test)
    for phi in d.destination.phis:
        append_arg(dag, phi, d.carriers[i])
        i += 1
    d.number += 1
    if is_last:
        for phi in d.selector.block.phis:
            pad(dag, phi)
