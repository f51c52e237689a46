"""Lowers a block's peak demand for VGPRs, by trying four orders and keeping the best.

The best order is NP-hard to find on a DAG, and this is no list scheduler. JITs write a tile's
loads first, and only then its arithmetic. So each region between two effects is tried with every
load just before its first use, and the arithmetic in these orders: as it stands; by height, which
advances sums that share operands together; as soon as possible in a sweep through memory, which
suits stencils; and one result after another. Clustering then hoists the loads again.
"""
from libc.stdint cimport INT32_MIN, int32_t, int64_t, uint64_t

from gcnback._core.mir.immediates cimport memory_offset
from gcnback._core.mir.ir cimport ORDERED, Bank, Instr, MBlock, OperandKind, in_bank, insert
from gcnback._core.mir.liveness cimport footprint, is_at_entry
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.sort cimport sort
from gcnback._core.target.isa.opcode cimport Trait, op_info

cdef struct RegionNode:
    Instr* instr
    uint32_t height  # the longest chain of its users within the region
    uint32_t placed_in  # the latest attempt
    bint needs_load
    uint64_t reach  # the furthest address that it needs: a base's sequence number, and an offset

cdef struct SchedulingRegion:
    Function* function
    Vec[RegionNode] nodes  # Instr.mark.rank is an index here
    Vec[RegionNode] roots  # the vector arithmetic on loaded values
    Vec[Instr*] stack
    Vec[Instr*] order
    Vec[Instr*] best  # empty while that is the order which it has
    int32_t least_peak
    uint32_t* seen_in  # by value: the latest attempt
    uint32_t attempt


cdef inline RegionNode* node_of(
    SchedulingRegion* s, const Instr* user, uint32_t index
) noexcept nogil:
    """Gives the node that defines a use, if that is in the region."""
    if user.uses[index].kind != OperandKind.VALUE:
        return NULL
    definition = user.uses[index].value.definition
    if definition.mark.rank < s.nodes.size and s.nodes[definition.mark.rank].instr == definition:
        return &s.nodes[definition.mark.rank]
    return NULL


cdef uint64_t address_of(const Instr* load) noexcept nogil:
    cdef uint64_t base = 0
    if load.use_count and load.uses[0].kind == OperandKind.VALUE:
        base = load.uses[0].value.definition.sequence
    return (base << 32) | <uint64_t>(<int64_t>memory_offset(load) - INT32_MIN)


cdef void add_node(SchedulingRegion* s, Instr* instr) noexcept nogil:
    cdef bint is_load = op_info(instr.op).traits & Trait.READS_MEMORY != 0, needs_load = is_load
    cdef uint64_t reach = 0
    cdef uint32_t i
    for i in range(instr.use_count):
        operand = node_of(s, instr, i)
        if operand != NULL:
            needs_load |= operand.needs_load
            reach = max(reach, operand.reach)
    if is_load and instr.def_count and in_bank(instr.defs, Bank.VGPR):
        reach = address_of(instr)
    instr.mark.rank = s.nodes.size
    s.nodes.push(s.function.arena, RegionNode(instr, 0, 0, needs_load, reach))
    if needs_load and not is_load and in_bank(instr.defs, Bank.VGPR):
        s.roots.push(s.function.arena, s.nodes.back())


cdef void find_heights(SchedulingRegion* s) noexcept nogil:
    cdef uint32_t i, k
    for i in reversed(range(s.nodes.size)):
        user = &s.nodes[i]
        for k in range(user.instr.use_count):
            operand = node_of(s, user.instr, k)
            if operand != NULL:
                operand.height = max(operand.height, user.height + 1)
    for i in range(s.roots.size):
        s.roots[i] = s.nodes[s.roots[i].instr.mark.rank]


cdef void place_with_operands(SchedulingRegion* s, Instr* root) noexcept nogil:
    cdef uint32_t i
    s.stack.push(s.function.arena, root)
    while s.stack.size:
        instr, waiting = s.stack.back(), s.stack.size
        if s.nodes[instr.mark.rank].placed_in == s.attempt:
            s.stack.size -= 1
            continue
        for i in reversed(range(instr.use_count)):
            operand = node_of(s, instr, i)
            if operand != NULL and operand.placed_in != s.attempt:
                s.stack.push(s.function.arena, operand.instr)
        if s.stack.size == waiting:
            s.nodes[instr.mark.rank].placed_in = s.attempt
            s.order.push(s.function.arena, instr)


cdef void arrange(SchedulingRegion* s) noexcept nogil:
    """Places the roots in their order, each after what it needs; then the rest."""
    s.attempt += 1
    s.order.size = 0
    for root in s.roots:
        place_with_operands(s, root.instr)
    for node in s.nodes:
        place_with_operands(s, node.instr)


cdef int32_t peak(SchedulingRegion* s) noexcept nogil:
    """Gives the peak of `order`, above the demand at its end."""
    cdef int32_t demand = 0, most = 0
    cdef uint32_t i, k
    for instr in s.order:
        for k in range(instr.use_count):
            if instr.uses[k].is_last and in_bank(&instr.uses[k], Bank.VGPR):
                s.seen_in[instr.uses[k].value.id] = s.attempt
    for i in reversed(range(s.order.size)):
        instr = s.order[i]
        if in_bank(instr.defs, Bank.VGPR) and not instr.defs[0].is_last:
            demand -= footprint(s.function.target, instr.defs[0].value)
        for k in range(instr.use_count):
            value = instr.uses[k].value
            if in_bank(&instr.uses[k], Bank.VGPR) and s.seen_in[value.id] == s.attempt:
                s.seen_in[value.id] = 0
                demand += footprint(s.function.target, value)
        most = max(most, demand)
    return most


cdef bint is_higher(const RegionNode& a, const RegionNode& b) noexcept nogil:
    return a.height > b.height if a.height != b.height else a.instr.mark.rank < b.instr.mark.rank


cdef bint reaches_less(const RegionNode& a, const RegionNode& b) noexcept nogil:
    """What needs no vector load goes last, and so just before its first user."""
    if a.reach == b.reach:
        return a.instr.mark.rank < b.instr.mark.rank
    return a.reach != 0 and (b.reach == 0 or a.reach < b.reach)


cdef void try_roots(SchedulingRegion* s) noexcept nogil:
    arrange(s)
    tried = peak(s)
    if tried < s.least_peak:
        s.least_peak, s.best, s.order = tried, s.order, s.best


cdef void keep_only_results(SchedulingRegion* s) noexcept nogil:
    cdef uint32_t kept = 0
    for root in s.roots:
        if root.height == 0:
            s.roots[kept] = root
            kept += 1
    s.roots.size = kept


cdef bint reorder(SchedulingRegion* s, Instr* end) noexcept nogil:
    s.attempt += 1
    s.order.size = s.best.size = 0
    for node in s.nodes:
        s.order.push(s.function.arena, node.instr)
    s.least_peak = peak(s)
    try_roots(s)
    find_heights(s)
    sort(s.roots.begin(), s.roots.end(), is_higher)
    try_roots(s)
    sort(s.roots.begin(), s.roots.end(), reaches_less)
    try_roots(s)
    keep_only_results(s)
    try_roots(s)
    for instr in s.best:
        end.block.instrs.remove(instr)
        insert(end.block, end, instr)
    return s.best.size != 0


cdef bint reorder_block(SchedulingRegion* s, MBlock* block) noexcept nogil:
    cdef bint changed = False
    for instr in block.instrs:
        if is_at_entry(instr):
            continue
        traits = op_info(instr.op).traits
        if instr.flags & ORDERED or traits & (Trait.WRITES_MEMORY | Trait.HAS_EFFECT):
            if s.roots.size and reorder(s, instr):
                changed = True
            s.nodes.size = s.roots.size = 0
        else:
            add_node(s, instr)
    return changed


cdef bint reduce_pressure(Function* function, uint32_t budget) noexcept nogil:
    cdef bint changed = False
    if function.demand.dwords[<int>Bank.VGPR] <= budget:
        return False
    cdef SchedulingRegion* s = function.arena.make[SchedulingRegion]()
    s.function, s.seen_in = function, function.arena.make[uint32_t](function.values.size)
    for block in function.blocks:
        if block.demand.dwords[<int>Bank.VGPR] > budget and reorder_block(s, block):
            changed, block.is_scanned = True, False
    return changed
