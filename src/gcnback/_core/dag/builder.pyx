"""Keeps the DAG canonical while it is built and edited.

Pure nodes are hash-consed: `make` looks a node up by its operation and operands before it allocates
one. That is value numbering, done during construction as in Click and Paleczny's sea of nodes ("A
Simple Graph-Based Intermediate Representation", 1995), and no pass for common subexpressions is
needed. `make` also folds constants and cancels extracts against concats.

`replace` keeps the table exact. The users of the old node are hashed again, and one that now equals
another node is replaced in its turn:

    a = add x, y      b = add z, y      c = sub a, b      replace(z, x) merges b into a

Every node that is made or changed goes on the worklist, so the combiner sees c next.

Conditions here are joined with `&` and `|` where a branch on each would be unpredictable: `make`
runs for every node, and which way it goes depends on the program.
"""
from libc.stdint cimport uint8_t

from gcnback._core.dag.constant_fold cimport evaluate
from gcnback._core.dag.immediates cimport bit_offset
from gcnback._core.dag.known_bits cimport learn_bits
from gcnback._core.dag.node cimport (
    EQ, OP_COMMUTES, OP_FLOAT, NodePointer, Phase, Use, arg, divergence_given, has_made, is_pinned,
    swapped_predicate,
)
from gcnback._core.module.symbols cimport Symbol
from gcnback._core.support.bits cimport bit_length, ones

cdef enum:
    FEW_NODES = 32


cdef Dag* new_dag(Program* program, const char* name) noexcept nogil:
    module = program.module
    cdef Dag* dag = module.arena.make[Dag]()
    dag.arena, dag.target, dag.module = program.dag_region, module.target, module
    dag.program, dag.name, dag.index = program, name, program.functions.size
    dag.symbol = module.arena.make[Symbol]()
    dag.symbol.name = name
    module.functions.push(module.arena, dag.symbol)
    program.functions.push(module.arena, dag)
    return dag


# Hash-consing

cdef inline uint64_t stir(uint64_t state, uint64_t word) noexcept nogil:
    return (state + word) * 0x9E3779B97F4A7C15ULL


cdef inline uint32_t hash_of(
    Op op, uint32_t bits, uint32_t arity, Node** args, uint64_t imm
) noexcept nogil:
    cdef uint64_t state = stir(imm, <uint64_t>(bits << 8 | op) << 32)
    cdef uint32_t i
    if arity:  # one operand counts twice, which spares a branch that is hard to predict
        state = stir(stir(state, args[0].id), args[arity > 1].id)
    for i in range(2, arity):
        state = stir(state, args[i].id)
    return stir(state, state >> 32) >> 32


cdef inline Node** bucket(Dag* dag, uint32_t hash) noexcept nogil:
    return &dag.buckets[<uint64_t>hash * dag.buckets.size >> 32]


cdef inline Node* search(
    Dag* dag, uint32_t hash, Op op, uint32_t bits, uint32_t arity, Node** args, uint64_t imm
) noexcept nogil:
    cdef uint32_t i
    n = bucket(dag, hash)[0]
    while n != NULL:
        if n.hash == hash and n.op == op and n.bits == bits and n.imm == imm and n.arity == arity:
            i = 0
            while i < arity and arg(n, i) == args[i]:
                i += 1
            if i == arity:
                return n
        n = n.next
    return NULL


cdef Node* find(
    Dag* dag, Op op, uint32_t bits, uint32_t arity, Node** args, uint64_t imm
) noexcept nogil:
    if dag.hashed == 0:
        return NULL
    return search(dag, hash_of(op, bits, arity, args, imm), op, bits, arity, args, imm)


cdef inline void hash_in(Dag* dag, Node* n) noexcept nogil:
    head = bucket(dag, n.hash)
    n.next, head[0] = head[0], n
    dag.hashed += 1


cdef inline void hash_out(Dag* dag, Node* n) noexcept nogil:
    link = bucket(dag, n.hash)
    while link[0] != n:
        if link[0] == NULL:  # a node that waits to be merged is in no bucket
            return
        link = &link[0].next
    link[0] = n.next
    dag.hashed -= 1


cdef void expect_nodes(Dag* dag, uint32_t count) noexcept nogil:
    count += FEW_NODES
    dag.nodes.reserve(dag.arena, count)
    dag.worklist.reserve(dag.arena, count)
    resize_buckets(dag, 2 * count)


cdef void resize_buckets(Dag* dag, uint32_t count) noexcept nogil:
    cdef Vec[Node*] old = dag.buckets
    dag.buckets.size = dag.buckets.capacity = count
    dag.buckets.items = dag.arena.make[NodePointer](dag.buckets.size)
    dag.hashed = 0
    for n in old:
        while n != NULL:
            following = n.next
            hash_in(dag, n)
            n = following


# Making nodes

cdef inline void link_use(Use* use, Node* user, Node* value) noexcept nogil:
    use.user, use.value = user, value
    value.uses.append(use)


cdef inline Node* allocate(Dag* dag, Op op, uint32_t bits, uint32_t arity) noexcept nogil:
    """Its operands follow it in memory."""
    cdef Node* n = <Node*>dag.arena.make[char](sizeof(Node) + arity * sizeof(Use))
    n.op, n.bits, n.arity, n.id = op, bits, arity, dag.node_count
    n.position, n.sequence = dag.position, dag.sequence
    n.args, n.sign_bits = <Use*>(n + 1), 1
    n.uses.open()
    dag.made[<int>op] = True
    dag.node_count += 1
    dag.nodes.push(dag.arena, n)
    return n


cdef inline Node* intern(
    Dag* dag, Op op, uint32_t bits, uint32_t arity, Node** args, uint64_t imm, uint32_t flags
) noexcept nogil:
    cdef uint32_t hash = hash_of(op, bits, arity, args, imm), i
    cdef uint8_t divergent = False
    if dag.hashed >= dag.buckets.size:
        resize_buckets(dag, 4 * dag.buckets.size + FEW_NODES)
    n = search(dag, hash, op, bits, arity, args, imm)
    if n != NULL:
        n.flags &= flags
        return n
    n = allocate(dag, op, bits, arity)
    n.imm, n.flags, n.hash = imm, flags, hash
    hash_in(dag, n)
    for i in range(arity):
        divergent |= args[i].divergent
        link_use(&n.args[i], n, args[i])
    n.divergent = divergence_given(n, divergent)
    n.queued = CHANGED if op in (Op.INPUT, Op.FRAME) else FOR_RULES  # the function bounds these
    if op != Op.CONST:
        dag.worklist.push(dag.arena, n)
    if not has_trait(op, OP_FLOAT):
        learn_bits(dag, n)
    return n


cdef Node* constant(Dag* dag, uint32_t bits, uint64_t value) noexcept nogil:
    if bits > 64:
        return wide_constant(dag, bits, value)
    value &= ones(bits)
    cdef uint32_t hash = hash_of(Op.CONST, bits, 0, NULL, value)
    n = search(dag, hash, Op.CONST, bits, 0, NULL, value) if dag.hashed else NULL
    return n if n != NULL else leaf(dag, Op.CONST, bits, value)


cdef Node* wide_constant(Dag* dag, uint32_t bits, uint64_t value) noexcept nogil:
    cdef uint32_t count = (bits + 63) // 64, i
    cdef Node** parts = dag.arena.make[NodePointer](count)
    for i in range(count):
        parts[i] = constant(dag, min(64U, bits - 64 * i), 0 if i else value)
    return make(dag, Op.CONCAT, bits, count, parts, 0, 0)


cdef Node* select_by_index(Dag* dag, Node** elements, uint32_t count, Node* index) noexcept nogil:
    """There is one test for each bit of the index, not for each element."""
    cdef uint32_t half = 1U << bit_length(count - 1) >> 1
    if count == 1:
        return elements[0]
    low = select_by_index(dag, elements, half, index)
    high = select_by_index(dag, elements + half, count - half, index)
    bit = binary(dag, Op.AND, index, constant(dag, 32, half))
    return select(dag, icmp(dag, EQ, bit, constant(dag, 32, 0)), low, high)


cdef Node* folded_extract(Dag* dag, Node* whole, uint32_t offset, uint32_t bits) noexcept nogil:
    cdef Node* a = whole
    cdef uint32_t i
    while a.bits != bits:
        if a.op == Op.CONST:
            return constant(dag, bits, a.imm >> offset)
        if a.op == Op.UNDEF:
            return undef(dag, bits)
        if a.op == Op.EXTRACT:
            offset += bit_offset(a)
        elif a.op == Op.CONCAT:
            i = 0
            while offset >= arg(a, i).bits:
                offset -= arg(a, i).bits
                i += 1
            if offset + bits > arg(a, i).bits:
                return slice_parts(dag, a, i, offset, bits)
            a = arg(a, i)
            continue
        elif a.op not in (Op.ANYEXT, Op.ZEXT, Op.SEXT) or offset + bits > arg(a, 0).bits:
            if a == whole:
                return NULL
            return extract(dag, a, offset, bits)
        a = arg(a, 0)
    return a


cdef Node* slice_parts(
    Dag* dag, Node* joined, uint32_t first, uint32_t offset, uint32_t bits
) noexcept nogil:
    """An extract that spans several parts of a concat, from `offset` in part `first`."""
    cdef Node** parts = dag.arena.make[NodePointer](joined.arity - first)
    cdef uint32_t count = 0, left = bits, width
    while left:
        width = min(left, arg(joined, first + count).bits - offset)
        parts[count] = extract(dag, arg(joined, first + count), offset, width)
        count, left, offset = count + 1, left - width, 0
    return make(dag, Op.CONCAT, bits, count, parts, 0, 0)


cdef Node* folded_concat(Dag* dag, uint32_t bits, uint32_t arity, Node** parts) noexcept nogil:
    cdef Node* first = parts[0]
    cdef bint is_constant = bits <= 64, is_undefined = True, is_slice = first.op == Op.EXTRACT
    cdef uint64_t value = 0
    cdef uint32_t offset = 0, i
    if arity == 1:
        return first
    for i in range(arity):
        part = parts[i]
        is_undefined &= part.op == Op.UNDEF
        is_constant &= part.op == Op.CONST or part.op == Op.UNDEF
        is_slice = is_slice and part.op == Op.EXTRACT and arg(part, 0) == arg(first, 0)
        is_slice = is_slice and bit_offset(part) == bit_offset(first) + offset
        if is_constant:
            value |= part.imm << offset
        offset += part.bits
    if is_undefined:
        return undef(dag, bits)
    if is_constant:
        return constant(dag, bits, value)
    if is_slice and (bit_offset(first) % 32 == 0 or dag.phase == Phase.OPTIMIZING):
        return extract(dag, arg(first, 0), bit_offset(first), bits)
    return NULL


cdef Node* rearranged(
    Dag* dag, Op op, uint32_t bits, uint32_t arity, Node** args, uint64_t imm
) noexcept nogil:
    """Of an operation that only moves bits: its result, or NULL if that takes a plain new node."""
    if op == Op.EXTRACT:
        return folded_extract(dag, args[0], imm, bits)
    if op == Op.CONCAT:
        return folded_concat(dag, bits, arity, args)
    if op == Op.SELECT:
        if args[0].op == Op.CONST:
            return args[1] if args[0].imm else args[2]
        return args[1] if args[1] == args[2] else NULL
    if args[0].bits == bits:
        return args[0]
    return undef(dag, bits) if op == Op.ANYEXT and args[0].op == Op.UNDEF else NULL


cdef Node* evaluated(
    Dag* dag, Op op, uint32_t bits, uint32_t arity, Node** args, uint64_t imm
) noexcept nogil:
    cdef uint64_t value
    cdef uint32_t i
    for i in range(arity):
        if args[i].op != Op.CONST:
            return NULL
    if bits <= 64 and evaluate(op, bits, args, arity, imm, &value):
        return constant(dag, bits, value)
    return NULL


cdef inline bint is_neutral(Op op, uint64_t right) noexcept nogil:
    """The cases that every producer of nodes runs into."""
    if right:
        return op == Op.MUL and right == 1
    return op in (Op.ADD, Op.PTR_ADD, Op.SUB, Op.OR, Op.XOR, Op.SHL, Op.LSHR, Op.ASHR)


cdef inline bint only_moves_bits(Op op) noexcept nogil:
    return op in (Op.EXTRACT, Op.CONCAT, Op.ANYEXT, Op.ZEXT, Op.SEXT, Op.SELECT)


cdef inline bint may_fold(Op op, const Node* a, const Node* b) noexcept nogil:
    """By its first two operands. Most nodes do not, and one branch tells."""
    cdef uint32_t may_be_neutral = (b.op == Op.CONST) & (b.imm <= 1)
    return only_moves_bits(op) | (a.op == Op.CONST) | may_be_neutral


cdef inline uint32_t is_out_of_order(Op op, const Node* a, const Node* b) noexcept nogil:
    """Operands that commute have one order, so that a + b and b + a are the same node."""
    return has_trait(op, OP_COMMUTES) & (b.op != Op.CONST) & ((a.op == Op.CONST) | (a.id > b.id))


cdef Node* folded(
    Dag* dag, Op op, uint32_t bits, uint32_t arity, Node** args, uint64_t imm, uint32_t flags
) noexcept nogil:
    """What `make` gives in place of such a node, or NULL."""
    cdef Node* a = args[0]
    cdef Node* b = args[arity > 1]
    cdef Node* same
    if only_moves_bits(op) and (same := rearranged(dag, op, bits, arity, args, imm)) != NULL:
        return same
    if a.op != Op.CONST:
        return a if b.op == Op.CONST and is_neutral(op, b.imm) else NULL
    if b.op == Op.CONST:
        return evaluated(dag, op, bits, arity, args, imm)
    if op == Op.ICMP or op == Op.FCMP:
        return make2(dag, op, bits, b, a, swapped_predicate(imm), flags)
    return b if has_trait(op, OP_COMMUTES) and is_neutral(op, a.imm) else NULL


cdef Node* make(
    Dag* dag, Op op, uint32_t bits, uint32_t arity, Node** operands, uint64_t imm, uint32_t flags
) noexcept nogil:
    cdef Node* few[4]
    cdef Node** args = &few[0] if arity <= 4 else operands  # only a concat has more
    cdef Node* a
    cdef Node* b
    cdef Node* same
    cdef uint32_t swaps, i
    if arity:
        a, b = resolved(operands[0]), resolved(operands[arity > 1])
        args[0], args[1] = a, b
        for i in range(2, arity):
            args[i] = resolved(operands[i])
        if may_fold(op, a, b) and (same := folded(dag, op, bits, arity, args, imm, flags)) != NULL:
            return same
        swaps = is_out_of_order(op, a, b)
        args[swaps], args[1 - swaps] = a, b
    elif op == Op.CONST and (bits > 64 or imm > ones(bits)):
        return constant(dag, bits, imm)
    return intern(dag, op, bits, arity, args, imm, flags)


cdef inline Node** operands_of(Dag* dag, const Node* n) noexcept nogil:
    """Valid until the next call."""
    cdef uint32_t i
    dag.operands.reserve(dag.arena, max(n.arity, 4U))
    for i in range(n.arity):
        dag.operands[i] = arg(n, i)
    return dag.operands.items


cdef Node* remake(Dag* dag, Node* n) noexcept nogil:
    if may_fold(n.op, arg(n, 0), arg(n, n.arity > 1)):
        return make(dag, n.op, n.bits, n.arity, operands_of(dag, n), n.imm, n.flags)
    return n


cdef Node* pin(
    Dag* dag, Block* block, Node* place, Op op, uint32_t bits, uint32_t arity, Node** args
) noexcept nogil:
    cdef uint8_t divergent = False
    cdef uint32_t i
    n = allocate(dag, op, bits, arity)
    for i in range(arity):
        link_use(&n.args[i], n, resolved(args[i]))
        divergent |= arg(n, i).divergent
    n.block, n.divergent = block, divergence_given(n, divergent)
    block.body.insert_before(place, n)
    if arity or bits:
        enqueue(dag, n)
    return n


cdef Node* new_phi(Dag* dag, Block* block, uint32_t bits) noexcept nogil:
    n = allocate(dag, Op.PHI, bits, 0)
    n.block = block
    block.phis.append(n)
    enqueue(dag, n)
    return n


# Editing

cdef inline void unlink_use(Dag* dag, Use* use) noexcept nogil:
    value = use.value
    value.uses.remove(use)
    if value.uses.size == 0:
        revisit(dag, value)
    elif (value.uses.size == 1) & (value.arity != 0):  # rules that want it to themselves now apply
        revisit(dag, value.uses.first.user)


cdef void append_arg(Dag* dag, Node* n, Node* value) noexcept nogil:
    cdef Use* moved
    cdef uint32_t i
    if n.arity >= n.capacity:
        n.capacity = max(2 * n.arity, 2U)
        moved = dag.arena.make[Use](n.capacity)
        for i in range(n.arity):
            arg(n, i).uses.remove(&n.args[i])
            link_use(&moved[i], n, arg(n, i))
        n.args = moved
    link_use(&n.args[n.arity], n, resolved(value))
    n.arity += 1
    enqueue(dag, n)


cdef void remove_arg(Dag* dag, Node* n, uint32_t index) noexcept nogil:
    set_arg(dag, n, index, arg(n, n.arity - 1))
    n.arity -= 1
    unlink_use(dag, &n.args[n.arity])


cdef void set_arg(Dag* dag, Node* n, uint32_t index, Node* value) noexcept nogil:
    unlink_use(dag, &n.args[index])
    link_use(&n.args[index], n, resolved(value))
    enqueue(dag, n)


cdef void erase(Dag* dag, Node* n) noexcept nogil:
    cdef uint32_t i
    if n.op == Op.PHI:
        n.block.phis.remove(n)
    elif is_pinned(n):
        n.block.body.remove(n)
    else:
        hash_out(dag, n)
    for i in range(n.arity):
        unlink_use(dag, &n.args[i])
    n.op, n.arity = Op.DEAD, 0
    n.next = NULL


cdef void swap_operands(Node* n) noexcept nogil:
    """In place: a new node would be younger than its users' other operands, and swap those too."""
    a, b = arg(n, 0), arg(n, 1)
    a.uses.remove(&n.args[0])
    b.uses.remove(&n.args[1])
    link_use(&n.args[0], n, b)
    link_use(&n.args[1], n, a)


cdef Node* rehash(Dag* dag, Node* n) noexcept nogil:
    """The node that the table holds for this one: itself, unless there was an equal one."""
    if is_out_of_order(n.op, arg(n, 0), arg(n, n.arity > 1)):
        swap_operands(n)
    args = operands_of(dag, n)
    n.hash = hash_of(n.op, n.bits, n.arity, args, n.imm)
    twin = search(dag, n.hash, n.op, n.bits, n.arity, args, n.imm)
    if twin != NULL:
        return twin
    hash_in(dag, n)
    return n


cdef void move_uses(Dag* dag, Node* old, Node* new) noexcept nogil:
    """Pure users leave the hash table, and go on the stack."""
    while old.uses.size:
        use = old.uses.first
        if not is_pinned(use.user):
            hash_out(dag, use.user)
            dag.stack.push(dag.arena, use.user)
        old.uses.remove(use)
        link_use(use, use.user, new)
        enqueue(dag, use.user)
    erase(dag, old)
    old.next = new


cdef void replace(Dag* dag, Node* old, Node* new) noexcept nogil:
    old, new = resolved(old), resolved(new)
    if old == new:
        return
    move_uses(dag, old, new)
    while dag.stack.size:
        n = dag.stack.pop()
        if n.op == Op.DEAD:
            continue
        twin = rehash(dag, n)
        if twin != n:
            twin.flags &= n.flags
            move_uses(dag, n, twin)


# Walking

cdef struct Visit:
    Node* node
    uint32_t next_operand


cdef void append_with_operands(
    Dag* dag, Node* root, char* seen, Vec[Visit]* stack, Vec[Node*]* order
) noexcept nogil:
    """Depth first, through pure operands only."""
    cdef Visit top = Visit(root, 0)
    while True:
        while top.next_operand < top.node.arity:
            operand = arg(top.node, top.next_operand)
            top.next_operand += 1
            if not (seen[operand.id] | is_pinned(operand)):
                seen[operand.id] = True
                stack.push(dag.arena, top)
                top = Visit(operand, 0)
        order.push(dag.arena, top.node)
        if stack.size == 0:
            return
        top = stack.pop()


cdef Vec[Node*] topological_order(Dag* dag) noexcept nogil:
    cdef char* seen = dag.arena.make[char](dag.node_count)
    cdef Vec[Node*]* order = dag.arena.make[Vec[NodePointer]]()
    cdef Vec[Visit]* stack = dag.arena.make[Vec[Visit]]()
    order.reserve(dag.arena, dag.nodes.size)
    for block in dag.blocks:
        for n in block.body:
            append_with_operands(dag, n, seen, stack, order)
    for block in dag.blocks:
        for n in block.phis:
            append_with_operands(dag, n, seen, stack, order)
    return order[0]


# Dead nodes

cdef inline bint is_unused(const Node* n) noexcept nogil:
    return (n.uses.size == 0) & (n.op != Op.DEAD) & (n.op != Op.CONST) and is_removable(n)


cdef void erase_unused(Dag* dag) noexcept nogil:
    cdef uint32_t i, k
    for k in range(dag.worklist.size):
        if is_unused(dag.worklist[k]):
            dag.stack.push(dag.arena, dag.worklist[k])
    while dag.stack.size:
        n = dag.stack.pop()
        if is_unused(n):
            for i in range(n.arity):
                dag.stack.push(dag.arena, arg(n, i))
            erase(dag, n)


cdef void erase_unneeded(Dag* dag) noexcept nogil:
    """Marks from the effects, which also finds the nodes that only keep each other in use."""
    cdef char* live = dag.arena.make[char](dag.node_count)
    cdef uint32_t waiting = 0, i
    dag.stack.reserve(dag.arena, dag.nodes.size + 1)
    cdef Node** stack = dag.stack.items
    for block in dag.blocks:
        for n in block.body:
            stack[waiting], live[n.id] = n, not is_removable(n)
            waiting += live[n.id]
    while waiting:
        waiting -= 1
        n = stack[waiting]
        for i in range(n.arity):  # a branch on what is new would be wrong half of the time
            operand = stack[waiting] = arg(n, i)
            waiting += 1 - live[operand.id]
            live[operand.id] = True
    for n in dag.nodes:
        if not (live[n.id] | (n.op == Op.DEAD) | (n.op == Op.CONST)):
            erase(dag, n)


cdef inline bint may_have_cycles(const Dag* dag) noexcept nogil:
    return has_made(dag, Op.PHI) and (not dag.analyzed or dag.loops.size or dag.irreducible)


cdef void remove_dead_nodes(Dag* dag) noexcept nogil:
    cdef Node** kept = dag.nodes.items
    if may_have_cycles(dag):
        erase_unneeded(dag)
    else:
        erase_unused(dag)
    for n in dag.nodes:
        kept[0] = n
        kept += n.op != Op.DEAD
    dag.nodes.size = kept - dag.nodes.items
