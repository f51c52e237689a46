from gcnback._core.dag.fold cimport evaluate
from gcnback._core.dag.known cimport learn_bits
from gcnback._core.dag.node cimport (
    OP_COMMUTES, NodePointer, Phase, Use, arg, inherent_divergence, is_const, is_pinned, resolved,
    swapped_predicate,
)
from gcnback._core.support.bits cimport ones

cdef enum:
    FIRST_BUCKETS = 512


cdef Dag* new_dag(Module* module, const char* name) noexcept nogil:
    cdef Dag* dag = module.arena.make[Dag]()
    dag.arena, dag.target, dag.module, dag.name = module.arena, module.target, module, name
    module.functions.push(module.arena, dag)
    return dag


# Hash-consing

cdef inline uint64_t stir(uint64_t state, uint64_t word) noexcept nogil:
    state = (state ^ word) * 0x9E3779B97F4A7C15ULL
    return state ^ state >> 32


cdef inline Node** bucket(Dag* dag, uint64_t key, uint64_t operands) noexcept nogil:
    return &dag.buckets[stir(key, operands) & (dag.buckets.size - 1)]


cdef inline uint64_t key_of(Op op, uint32_t bits, uint64_t imm) noexcept nogil:
    return stir(imm, <uint64_t>op << 40 | <uint64_t>bits << 20)


cdef Node** bucket_of(Dag* dag, const Node* n) noexcept nogil:
    cdef uint64_t operands = 0
    cdef uint32_t i
    for i in range(n.arity):
        operands = operands * 0x10001F + arg(n, i).id
    return bucket(dag, key_of(n.op, n.bits, n.imm), operands)


cdef inline Node** bucket_for(
    Dag* dag, Op op, uint32_t bits, uint32_t arity, Node** args, uint64_t imm
) noexcept nogil:
    cdef uint64_t operands = 0
    cdef uint32_t i
    for i in range(arity):
        operands = operands * 0x10001F + args[i].id
    return bucket(dag, key_of(op, bits, imm), operands)


cdef inline Node* search(
    Node* n, Op op, uint32_t bits, uint32_t arity, Node** args, uint64_t imm
) noexcept nogil:
    cdef uint32_t i
    while n != NULL:
        if n.op == op and n.bits == bits and n.imm == imm and n.arity == arity:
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
    if dag.buckets.size == 0:
        return NULL
    return search(bucket_for(dag, op, bits, arity, args, imm)[0], op, bits, arity, args, imm)


cdef inline void hash_in(Dag* dag, Node* n, Node** head) noexcept nogil:
    n.next, head[0] = head[0], n
    dag.hashed += 1


cdef void hash_out(Dag* dag, Node* n) noexcept nogil:
    link = bucket_of(dag, n)
    while link[0] != NULL and link[0] != n:
        link = &link[0].next
    if link[0] == n:  # a node that waits to be merged is in no bucket
        link[0] = n.next
        dag.hashed -= 1


cdef void grow_buckets(Dag* dag) noexcept nogil:
    cdef Vec[Node*] old = dag.buckets
    dag.buckets.size = dag.buckets.capacity = dag.hashed = 0
    dag.buckets.resize(dag.arena, max(4 * old.size, <uint32_t>FIRST_BUCKETS))
    for n in old:
        while n != NULL:
            following = n.next
            hash_in(dag, n, bucket_of(dag, n))
            n = following


# Making nodes

cdef inline void link_use(Use* use, Node* user, Node* value) noexcept nogil:
    use.user, use.value = user, value
    value.uses.append(use)


cdef Node* allocate(Dag* dag, Op op, uint32_t bits, uint32_t arity, Node** args) noexcept nogil:
    cdef Node* n = dag.arena.make[Node]()
    cdef uint32_t i
    n.op, n.bits, n.arity, n.position, n.id = op, bits, arity, dag.position, dag.node_count
    n.args = dag.arena.make[Use](arity)
    n.sign_bits = 1
    for i in range(arity):
        link_use(&n.args[i], n, resolved(args[i]))
    dag.node_count += 1
    dag.nodes.push(dag.arena, n)
    enqueue(dag, n)
    return n


cdef Node* intern(
    Dag* dag, Op op, uint32_t bits, uint32_t arity, Node** args, uint64_t imm, uint32_t flags
) noexcept nogil:
    if 2 * dag.hashed >= dag.buckets.size:
        grow_buckets(dag)
    head = bucket_for(dag, op, bits, arity, args, imm)
    n = search(head[0], op, bits, arity, args, imm)
    if n != NULL:
        n.flags &= flags
        return n
    n = allocate(dag, op, bits, arity, args)
    n.imm, n.flags = imm, flags
    n.divergent = inherent_divergence(n)
    learn_bits(dag, n)
    if arity or op == Op.CONST:  # what is known of other leaves depends on the function
        n.queued = FOR_RULES
    hash_in(dag, n, head)
    return n


cdef Node* constant(Dag* dag, uint32_t bits, uint64_t value) noexcept nogil:
    cdef Vec[Node*] parts
    if bits <= 64:
        return intern(dag, Op.CONST, bits, 0, NULL, value & ones(bits), 0)
    parts.size = parts.capacity = 0
    parts.push(dag.arena, constant(dag, 64, value))
    while 64 * parts.size < bits:
        parts.push(dag.arena, constant(dag, min(64U, bits - 64 * parts.size), 0))
    return intern(dag, Op.CONCAT, bits, parts.size, parts.items, 0, 0)


cdef Node* make_extract(Dag* dag, Node* a, uint32_t offset, uint32_t bits) noexcept nogil:
    cdef uint32_t i
    while a.bits != bits:
        if a.op == Op.CONST:
            return constant(dag, bits, a.imm >> offset)
        if a.op == Op.UNDEF:
            return undef(dag, bits)
        if a.op == Op.EXTRACT:
            offset += a.imm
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
            return intern(dag, Op.EXTRACT, bits, 1, &a, offset, 0)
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
        parts[count] = make_extract(dag, arg(joined, first + count), offset, width)
        count, left, offset = count + 1, left - width, 0
    return make_concat(dag, bits, count, parts)


cdef Node* make_concat(Dag* dag, uint32_t bits, uint32_t arity, Node** parts) noexcept nogil:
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
        is_slice = is_slice and part.imm == first.imm + offset
        if is_constant:
            value |= part.imm << offset
        offset += part.bits
    if is_undefined:
        return undef(dag, bits)
    if is_constant:
        return constant(dag, bits, value)
    if is_slice and (first.imm % 32 == 0 or dag.phase == Phase.OPTIMIZING):
        return make_extract(dag, arg(first, 0), first.imm, bits)
    return intern(dag, Op.CONCAT, bits, arity, parts, 0, 0)


cdef inline bint belongs_right(const Node* a, const Node* b) noexcept nogil:
    """One order for operands that commute, so that a + b and b + a are the same node."""
    if a.op == Op.CONST or b.op == Op.CONST:
        return b.op != Op.CONST
    return a.id > b.id


cdef Node* identity(Op op, Node** args) noexcept nogil:
    """The operand that is the result, in the cases that every producer of nodes runs into."""
    if op == Op.SELECT:
        if args[0].op == Op.CONST:
            return args[1] if args[0].imm else args[2]
        return args[1] if args[1] == args[2] else NULL
    if op in (Op.ADD, Op.PTR_ADD, Op.SUB, Op.OR, Op.XOR, Op.SHL, Op.LSHR, Op.ASHR):
        return args[0] if is_const(args[1], 0) else NULL
    return args[0] if op == Op.MUL and is_const(args[1], 1) else NULL


cdef Node* make(
    Dag* dag, Op op, uint32_t bits, uint32_t arity, Node** operands, uint64_t imm, uint32_t flags
) noexcept nogil:
    cdef Node* args[4]
    cdef bint is_constant = arity > 0 and bits <= 64
    cdef uint64_t value
    cdef uint32_t i
    if op == Op.CONCAT:
        for i in range(arity):
            operands[i] = resolved(operands[i])
        return make_concat(dag, bits, arity, operands)
    for i in range(arity):
        args[i] = resolved(operands[i])
        is_constant &= args[i].op == Op.CONST
    if op == Op.EXTRACT:
        return make_extract(dag, args[0], imm, bits)
    if op == Op.CONST:
        return constant(dag, bits, imm)
    if op in (Op.ANYEXT, Op.ZEXT, Op.SEXT) and args[0].bits == bits:
        return args[0]
    if op == Op.ANYEXT and args[0].op == Op.UNDEF:
        return undef(dag, bits)
    if is_constant and evaluate(op, bits, args, arity, imm, &value):
        return constant(dag, bits, value)
    if op == Op.ICMP or op == Op.FCMP:
        if args[0].op == Op.CONST and args[1].op != Op.CONST:
            args[0], args[1], imm = args[1], args[0], swapped_predicate(imm)
    elif has_trait(op, OP_COMMUTES) and belongs_right(args[0], args[1]):
        args[0], args[1] = args[1], args[0]
    same = identity(op, args)
    return same if same != NULL else intern(dag, op, bits, arity, args, imm, flags)


cdef Node* remake(Dag* dag, Node* n) noexcept nogil:
    cdef Node* few[4]
    cdef Node** args = &few[0] if n.arity <= 4 else dag.arena.make[NodePointer](n.arity)
    cdef uint32_t i
    for i in range(n.arity):
        args[i] = arg(n, i)
    return make(dag, n.op, n.bits, n.arity, args, n.imm, n.flags)


cdef Node* pin(
    Dag* dag, Block* block, Node* place, Op op, uint32_t bits, uint32_t arity, Node** args
) noexcept nogil:
    n = allocate(dag, op, bits, arity, args)
    n.block = block
    n.divergent = inherent_divergence(n)
    block.body.insert_before(place, n)
    return n


cdef Node* new_phi(Dag* dag, Block* block, uint32_t bits) noexcept nogil:
    n = allocate(dag, Op.PHI, bits, 0, NULL)
    n.block = block
    block.phis.append(n)
    return n


# Editing

cdef inline void revisit(Dag* dag, Node* n) noexcept nogil:
    if not n.queued:
        n.queued = FOR_RULES
        dag.worklist.push(dag.arena, n)


cdef inline void unlink_use(Dag* dag, Use* use) noexcept nogil:
    use.value.uses.remove(use)
    if use.value.uses.size == 0:
        revisit(dag, use.value)
    elif use.value.uses.size == 1 and use.value.arity:  # rules that want it to themselves now apply
        revisit(dag, use.value.uses.first.user)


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


cdef Node* twin_of(Dag* dag, const Node* n) noexcept nogil:
    cdef uint32_t i
    twin = bucket_of(dag, n)[0]
    while twin != NULL:
        if twin.op == n.op and twin.bits == n.bits and twin.imm == n.imm and twin.arity == n.arity:
            i = 0
            while i < n.arity and arg(twin, i) == arg(n, i):
                i += 1
            if i == n.arity:
                return twin
        twin = twin.next
    return NULL


cdef void move_uses(Dag* dag, Node* old, Node* new, Vec[Node*]* changed) noexcept nogil:
    """Pure users leave the hash table, and are listed in `changed`."""
    while old.uses.size:
        use = old.uses.first
        if not is_pinned(use.user):
            hash_out(dag, use.user)
            changed.push(dag.arena, use.user)
        old.uses.remove(use)
        link_use(use, use.user, new)
        enqueue(dag, use.user)
    erase(dag, old)
    old.next = new


cdef void replace(Dag* dag, Node* old, Node* new) noexcept nogil:
    old, new = resolved(old), resolved(new)
    if old == new:
        return
    move_uses(dag, old, new, &dag.rehashing)
    while dag.rehashing.size:
        n = dag.rehashing.pop()
        if n.op == Op.DEAD:
            continue
        twin = twin_of(dag, n)
        if twin == NULL:
            hash_in(dag, n, bucket_of(dag, n))
        elif twin != n:
            twin.flags &= n.flags
            move_uses(dag, n, twin, &dag.rehashing)


# Walking

cdef struct Visit:
    Node* node
    uint32_t next_operand


cdef void append_with_operands(
    Dag* dag, Node* root, char* seen, Vec[Visit]* stack, Vec[Node*]* order
) noexcept nogil:
    """Depth first, through pure operands only."""
    stack.push(dag.arena, Visit(root, 0))
    while stack.size:
        top = &stack.back()
        if top.next_operand == top.node.arity:
            order.push(dag.arena, stack.pop().node)
            continue
        operand = arg(top.node, top.next_operand)
        top.next_operand += 1
        if not seen[operand.id] and not is_pinned(operand):
            seen[operand.id] = True
            stack.push(dag.arena, Visit(operand, 0))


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


cdef void remove_dead_nodes(Dag* dag) noexcept nogil:
    cdef char* live = dag.arena.make[char](dag.node_count)
    cdef Vec[Node*]* work = &dag.rehashing
    cdef uint32_t i, kept = 0
    for block in dag.blocks:
        for n in block.body:
            if not is_removable(n):
                live[n.id] = True
                work.push(dag.arena, n)
    while work.size:
        n = work.pop()
        for i in range(n.arity):
            if not live[arg(n, i).id]:
                live[arg(n, i).id] = True
                work.push(dag.arena, arg(n, i))
    for n in dag.nodes:
        if live[n.id]:
            dag.nodes[kept] = n
            kept += 1
        elif n.op != Op.DEAD:
            erase(dag, n)
    dag.nodes.size = kept
