"""These are the affine chains of recurrences of scalar evolution (Bachmann, Wang and Zima, 1994),
and no others. The search starts at the phis that gain an invariant, and goes forward through sums,
products with invariants, and extensions. So it sees nothing of a loop but its indices. A counter
that moves by whole rows of a tile also has an affine row, `i >> 4`, and a fixed column, `i & 15`.

An extension keeps a value affine only if that never wraps. The promise not to wrap holds just in
the iterations that use the value, so the start is not extended whole. Its leaves are:

    sext (i * n + j)        starts at sext i0 * sext n + sext j, and gains sext n
"""
from gcnback._core.dag.analysis.loop_shape cimport back_index
from gcnback._core.dag.builder cimport binary, constant, extract, resize
from gcnback._core.dag.immediates cimport bit_offset
from gcnback._core.dag.known_bits cimport (
    active_bits, cannot_carry, is_nonnegative, low_zeros, significant_bits,
)
from gcnback._core.dag.node cimport NSW, NUW, Op, arg, contains, is_pinned

cdef enum:
    DEEPEST = 10
    FUEL_PER_NODE = 8  # Loops may share what they compute from, so the searches have a budget.


cdef Recurrences* new_recurrences(Dag* dag) noexcept nogil:
    cdef Recurrences* found = dag.arena.make[Recurrences]()
    found.dag, found.fuel = dag, FUEL_PER_NODE * min(dag.nodes.size, 1U << 24)
    return found


cdef void find_recurrences(Recurrences* found, const Loop* loop) noexcept nogil:
    cdef uint32_t done = 0
    found.loop, found.affine.size = loop, 0
    found.of.resize(found.dag.arena, found.dag.node_count)
    for phi in loop.header.phis:
        if phi.bits in (32, 64) and step_of(found, phi) != NULL:
            add_affine(found, phi, own_exactness(arg(phi, back_index(loop))), 0)
    while done < found.affine.size and found.fuel > 0:
        done += 1
        for use in found.affine[done - 1].uses:
            found.fuel -= 1
            if not is_affine(found, use.user):
                examine(found, use.user)


cdef Node* step_of(Recurrences* found, Node* phi) noexcept nogil:
    following = arg(phi, back_index(found.loop))
    if following.op not in (Op.ADD, Op.PTR_ADD):
        return NULL
    if phi not in (arg(following, 0), arg(following, 1)):
        return NULL
    step = arg(following, arg(following, 0) == phi)
    return step if is_invariant(found, step) else NULL


cdef void add_affine(
    Recurrences* found, Node* n, uint32_t exactness, uint32_t depth
) noexcept nogil:
    found.of[n.id] = Evolution(found.loop.index + 1, AFFINE, exactness, depth)
    found.affine.push(found.dag.arena, n)


cdef inline bint is_judged(Recurrences* found, const Node* n) noexcept nogil:
    return found.of[n.id].loop == found.loop.index + 1


cdef bint is_invariant(Recurrences* found, Node* value) noexcept nogil:
    """A node stays on the stack until one operand varies, or all are known to be invariant."""
    cdef uint32_t variance, i
    found.stack.size = 0
    found.stack.push(found.dag.arena, value)
    while not is_judged(found, value) and found.fuel > 0:
        n = found.stack.back()
        found.fuel -= 1 + n.arity
        variance = VARIES if is_pinned(n) and contains(found.loop, n.block) else INVARIANT_VALUE
        for i in range(0 if is_pinned(n) else n.arity):
            if not is_judged(found, arg(n, i)):
                found.stack.push(found.dag.arena, arg(n, i))
                break
            if found.of[arg(n, i).id].variance != INVARIANT_VALUE:
                variance = VARIES
                break
        if found.stack.back() == n:
            found.of[found.stack.pop().id] = Evolution(found.loop.index + 1, variance, 0, 0)
    return is_judged(found, value) and found.of[value.id].variance == INVARIANT_VALUE


cdef uint32_t own_exactness(const Node* n) noexcept nogil:
    """Of a sum, a difference or a product: by its flags, or by the known bits of its operands."""
    x, y = arg(n, 0), arg(n, 1)
    cdef bint fits_signed = n.flags & NSW, fits_unsigned = n.flags & NUW
    if n.op == Op.PTR_ADD:
        return 0
    if n.op == Op.SHL:
        fits_signed |= significant_bits(x) + y.imm <= n.bits
        fits_unsigned |= active_bits(x) + y.imm <= n.bits
    elif n.op == Op.MUL:
        fits_signed |= significant_bits(x) + significant_bits(y) <= n.bits
        fits_unsigned |= active_bits(x) + active_bits(y) <= n.bits
    else:
        fits_signed |= min(x.sign_bits, y.sign_bits) > 1
        fits_unsigned |= n.op == Op.ADD and cannot_carry(x, y)
    return EXACT_SIGNED * fits_signed | EXACT_UNSIGNED * fits_unsigned


cdef Op extension_for(Recurrences* found, const Node* n) noexcept nogil:
    """The one that distributes over its operand, or DEAD."""
    cdef uint32_t exactness = found.of[arg(n, 0).id].exactness
    if exactness & EXACT_SIGNED and (n.op == Op.SEXT or is_nonnegative(arg(n, 0))):
        return Op.SEXT
    return Op.ZEXT if exactness & EXACT_UNSIGNED and n.op == Op.ZEXT else Op.DEAD


cdef void examine(Recurrences* found, Node* n) noexcept nogil:
    """One operand is affine. If the other turns out so later, the node is examined again."""
    cdef uint32_t exactness = 0, depth = 0, varying = 0, i
    if n.bits in (32, 64) and is_row_or_column(found, n):
        add_affine(found, n, EXACT_SIGNED | EXACT_UNSIGNED, 1)
    if n.bits not in (32, 64) or not may_be_affine(found, n):
        return
    if n.arity == 2:
        exactness = own_exactness(n)
    for i in range(n.arity):
        operand = arg(n, i)
        if is_affine(found, operand):
            exactness &= found.of[operand.id].exactness
            depth, varying = max(depth, found.of[operand.id].depth + 1U), varying + 1
        elif not is_invariant(found, operand):
            return
    if depth <= DEEPEST and not (n.op == Op.MUL and varying == 2):
        add_affine(found, n, exactness, depth)


cdef bint is_row_or_column(Recurrences* found, const Node* n) noexcept nogil:
    if n.op not in (Op.LSHR, Op.AND) or arg(n, 0).op != Op.PHI or arg(n, 1).op != Op.CONST:
        return False
    counter, step = arg(n, 0), step_of(found, arg(n, 0))
    if step.op != Op.CONST or not is_nonnegative(step):
        return False
    if n.op == Op.AND:
        return active_bits(arg(n, 1)) <= low_zeros(step)
    return 0 < arg(n, 1).imm <= low_zeros(step) and is_nonnegative(counter)


cdef bint may_be_affine(Recurrences* found, const Node* n) noexcept nogil:
    if n.op in (Op.SEXT, Op.ZEXT):
        return extension_for(found, n) != Op.DEAD
    if n.op == Op.SHL:
        return arg(n, 1).op == Op.CONST and arg(n, 1).imm < n.bits - 1
    if n.op == Op.EXTRACT:
        return bit_offset(n) == 0
    return n.op in (Op.ADD, Op.PTR_ADD, Op.SUB, Op.MUL)


# Making the start and the step

cdef Recurrence recurrence_of(Recurrences* found, Node* n) noexcept nogil:
    return widened(found, n, Op.ZEXT, n.bits)


cdef Recurrence widened(Recurrences* found, Node* n, Op extension, uint32_t bits) noexcept nogil:
    """The recurrence of the value, with every leaf extended to that width."""
    dag = found.dag
    if not is_affine(found, n):
        start = resize(dag, extension, bits, n)
        return Recurrence(start, constant(dag, bits, 0))
    if n.op == Op.PHI:
        start = resize(dag, extension, bits, arg(n, 1 - back_index(found.loop)))
        return Recurrence(start, resize(dag, extension, bits, step_of(found, n)))
    if n.op in (Op.SEXT, Op.ZEXT):
        return widened(found, arg(n, 0), extension_for(found, n), bits)
    if n.op in (Op.LSHR, Op.AND):
        whole = recurrence_of(found, arg(n, 0))
        start = resize(dag, Op.ZEXT, bits, binary(dag, n.op, whole.start, arg(n, 1)))
        step = binary(dag, n.op, whole.step, arg(n, 1))
        return Recurrence(start, resize(dag, Op.ZEXT, bits, step))
    if n.op == Op.EXTRACT:
        whole = recurrence_of(found, arg(n, 0))
        start = extract(dag, whole.start, 0, bits)
        return Recurrence(start, extract(dag, whole.step, 0, bits))
    x = widened(found, arg(n, 0), extension, bits)
    if n.op == Op.SHL:
        start = binary(dag, Op.SHL, x.start, arg(n, 1))
        return Recurrence(start, binary(dag, Op.SHL, x.step, arg(n, 1)))
    y = widened(found, arg(n, 1), extension, bits)
    start = binary(dag, n.op, x.start, y.start)
    if n.op != Op.MUL:
        return Recurrence(start, binary(dag, Op.SUB if n.op == Op.SUB else Op.ADD, x.step, y.step))
    if is_affine(found, arg(n, 0)):
        return Recurrence(start, binary(dag, Op.MUL, x.step, y.start))
    return Recurrence(start, binary(dag, Op.MUL, y.step, x.start))
