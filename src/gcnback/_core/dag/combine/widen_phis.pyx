"""The reader gives each element of a vector its own phi. A matrix instruction takes its accumulator
in adjacent registers, so a loop would take the tuple apart and put it together on every trip. This
pass joins those phis again. A move by index wants its array in adjacent registers too.

It spreads from each such instruction: back to the phis that an operand is made of, forward to
those that take all of a result, and on from each wide phi likewise.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport append_arg, extract, make, new_phi, replace, resize, undef
from gcnback._core.dag.combine.indexing cimport moves_by_index
from gcnback._core.dag.immediates cimport TUPLE_PHI, bit_offset, is_tuple_phi
from gcnback._core.dag.node cimport Node, Op, arg, derive_from, has_made, resolved
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.sort cimport sort

cdef enum:
    DEEPEST_CONCAT = 2

# A phi, and the bits of the tuple that it holds.
cdef struct Element:
    Node* phi
    uint32_t offset
    uint64_t edge  # its block, and the number of the predecessor

cdef struct Widener:
    Dag* dag
    Vec[Node*] worklist
    Vec[Element] found
    Vec[Node*] parts
    uint32_t widened


cdef int widen_phis(Dag* dag) noexcept nogil:
    cdef bint indexes = has_made(dag, Op.INDEX_READ) | has_made(dag, Op.INDEX_WRITE)
    if not (indexes or has_made(dag, Op.MATRIX)) or not has_made(dag, Op.PHI):
        return 0
    cdef Widener* w = dag.arena.make[Widener]()
    cdef uint32_t i
    w.dag = dag
    for block in dag.blocks:
        for n in block.body:
            if n.op == Op.MATRIX:
                w.worklist.push(dag.arena, n)
    for i in range(dag.nodes.size if indexes else 0):
        n = dag.nodes[i]
        if n.op in (Op.INDEX_READ, Op.INDEX_WRITE) and moves_by_index(dag, n):
            w.worklist.push(dag.arena, n)
    while w.worklist.size:
        wide = resolved(w.worklist.pop())
        for i in range(wide.arity):
            w.found.size = 0
            if arg(wide, i).op == Op.CONCAT and list_elements(w, arg(wide, i), 0, 0):
                widen(w, w.found.items, w.found.size, arg(wide, i).bits)
        follow_result(w, wide)
    return w.widened


cdef inline bint is_narrow_phi(const Node* n) noexcept nogil:
    return n.op == Op.PHI and n.divergent and not is_tuple_phi(n) and n.bits >= 8


cdef bint list_elements(Widener* w, Node* n, uint32_t offset, uint32_t depth) noexcept nogil:
    """False if the value is made of anything but phis."""
    cdef uint32_t i
    if n.op == Op.ANYEXT:
        n = arg(n, 0)
    if is_narrow_phi(n):
        w.found.push(w.dag.arena, Element(n, offset, 0))
        return True
    if n.op != Op.CONCAT or depth == DEEPEST_CONCAT:
        return n.op == Op.UNDEF
    for i in range(n.arity):
        if not list_elements(w, arg(n, i), offset, depth + 1):
            return False
        offset += arg(n, i).bits
    return True


cdef bint comes_first(const Element& a, const Element& b) noexcept nogil:
    if a.edge != b.edge:
        return a.edge < b.edge
    return a.offset < b.offset if a.offset != b.offset else a.phi.id < b.phi.id


cdef void follow_result(Widener* w, Node* wide) noexcept nogil:
    cdef uint32_t first = 0, i
    cdef uint64_t edge
    w.found.size = 0
    for use in wide.uses:
        if use.user.op == Op.EXTRACT:
            for taker in use.user.uses:
                if is_narrow_phi(taker.user):
                    edge = <uint64_t>taker.user.block.index << 32 | taker - taker.user.args
                    w.found.push(w.dag.arena, Element(taker.user, bit_offset(use.user), edge))
    sort(w.found.begin(), w.found.end(), comes_first)
    for i in range(1, w.found.size + 1):
        if i == w.found.size or w.found[i].edge != w.found[first].edge:
            widen(w, &w.found[first], i - first, wide.bits)
            first = i


cdef bint fill_tuple(const Element* elements, uint32_t count, uint32_t bits) noexcept nogil:
    """Are they different phis of one block, that do not overlap and leave no dword unused?"""
    cdef uint32_t end = 0, i, k
    for i in range(count):
        phi = elements[i].phi
        if not is_narrow_phi(phi) or phi.block != elements[0].phi.block:
            return False
        if not end <= elements[i].offset <= (end + 31) // 32 * 32:
            return False
        for k in range(i):
            if elements[k].phi == phi:
                return False
        end = elements[i].offset + phi.bits
    return count > 1 and end + 32 > bits


cdef Node* joined(
    Widener* w, const Element* elements, uint32_t count, uint32_t bits, uint32_t edge
) noexcept nogil:
    """What they get from one predecessor. Each is extended up to the next."""
    cdef uint32_t width, i
    w.parts.size = 0
    for i in range(count):
        part = arg(elements[i].phi, edge)
        width = (elements[i + 1].offset if i + 1 < count else bits) - elements[i].offset
        if part.op == Op.EXTRACT and bit_offset(part) + width <= arg(part, 0).bits:
            part = extract(w.dag, arg(part, 0), bit_offset(part), width)
        part = undef(w.dag, width) if part.op == Op.UNDEF else resize(w.dag, Op.ANYEXT, width, part)
        w.parts.push(w.dag.arena, part)
    return make(w.dag, Op.CONCAT, bits, count, w.parts.items, 0, 0)


cdef void widen(Widener* w, const Element* elements, uint32_t count, uint32_t bits) noexcept nogil:
    cdef uint32_t i
    if not fill_tuple(elements, count, bits):
        return
    block = elements[0].phi.block
    derive_from(w.dag, elements[0].phi)
    wide = new_phi(w.dag, block, bits)
    wide.imm, wide.divergent = TUPLE_PHI, True
    for i in range(block.preds.size):
        append_arg(w.dag, wide, joined(w, elements, count, bits, i))
    for i in range(count):
        phi = elements[i].phi
        replace(w.dag, phi, extract(w.dag, wide, elements[i].offset, phi.bits))
    w.worklist.push(w.dag.arena, wide)
    w.widened += 1
