"""The device libraries allow for a last workgroup that is smaller than the rest, so even `blockDim`
is a test, a select and two loads. HIP never launches one, and says so in an attribute.

This does the work of LLVM's AMDGPULowerKernelAttributes. It looks at each load of the dispatch
packet and of the hidden arguments:

    size of the workgroup       is the required size, or at most the largest
    size of a partial one       is 0, if all are whole
    count of whole workgroups   is then above the workgroup's id
    size of the grid            then leaves each workgroup at least its size
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.analysis.alias cimport reads_launch_data
from gcnback._core.dag.builder cimport constant, enqueue, find, replace
from gcnback._core.dag.immediates cimport predicate_of
from gcnback._core.dag.known_bits cimport largest
from gcnback._core.dag.node cimport GT, LT, SIGNED, Node, Op, arg
from gcnback._core.module.module cimport code_object_version
from gcnback._core.support.bits cimport align_up, bit_length, ones
from gcnback._core.target.abi.kernel cimport LARGEST_WORKGROUP, Abi, Input

# Each is three numbers, for X, Y and Z.
cdef enum Quantity:
    OTHER_QUANTITY, GROUP_SIZE, PARTIAL_SIZE, GROUP_COUNT, GRID_SIZE

# These are offsets in the dispatch packet, and in the hidden arguments from version 5 on.
cdef enum:
    PACKET_GROUP_SIZE = 4, PACKET_GRID_SIZE = 12
    HIDDEN_GROUP_COUNT = 0, HIDDEN_GROUP_SIZE = 12, HIDDEN_PARTIAL_SIZE = 18

cdef struct Reading:
    Quantity quantity
    uint32_t axis


cdef int apply_launch_facts(Dag* dag) noexcept nogil:
    cdef int count = 0
    if dag.kernel.is_function or dag.kernel.abi != Abi.HSA:
        return 0
    if not dag.kernel.entry.has_hidden_arguments:
        if find(dag, Op.INPUT, 64, 0, NULL, Input.DISPATCH_PTR) == NULL:
            return 0
    for block in dag.blocks:
        following = block.body.first
        while (n := following) != NULL:
            following = n.next
            count += apply_to(dag, n, reading_of(dag, n))
    return count


cdef Reading field_at(const Node* load, uint64_t offset, Quantity quantity) noexcept nogil:
    """`offset` is from the first of the three."""
    cdef uint32_t size = 2 if quantity in (GROUP_SIZE, PARTIAL_SIZE) else 4
    if offset < 3 * size and offset % size == 0 and load.bits == 8 * size == 8 * load.access.size:
        return Reading(quantity, offset // size)
    return Reading(OTHER_QUANTITY, 0)


cdef Reading reading_of(const Dag* dag, const Node* n) noexcept nogil:
    cdef uint64_t offset = 0
    if not reads_launch_data(n):
        return Reading(OTHER_QUANTITY, 0)
    base = arg(n, 0)
    if base.op == Op.PTR_ADD:
        base, offset = arg(base, 0), arg(base, 1).imm
    if base.imm == Input.DISPATCH_PTR:
        if offset < PACKET_GRID_SIZE:
            return field_at(n, offset - PACKET_GROUP_SIZE, GROUP_SIZE)
        return field_at(n, offset - PACKET_GRID_SIZE, GRID_SIZE)
    if code_object_version(dag.module) < 5:
        return Reading(OTHER_QUANTITY, 0)
    offset -= align_up(dag.kernel.entry.argument_bytes, 8)
    if offset < HIDDEN_GROUP_SIZE:
        return field_at(n, offset - HIDDEN_GROUP_COUNT, GROUP_COUNT)
    if offset < HIDDEN_PARTIAL_SIZE:
        return field_at(n, offset - HIDDEN_GROUP_SIZE, GROUP_SIZE)
    return field_at(n, offset - HIDDEN_PARTIAL_SIZE, PARTIAL_SIZE)


cdef bint apply_to(Dag* dag, Node* load, Reading reading) noexcept nogil:
    if reading.quantity == GROUP_SIZE:
        return bound_group_size(dag, load, reading.axis)
    if reading.quantity == OTHER_QUANTITY or not dag.kernel.attributes.has_uniform_workgroups:
        return False
    if reading.quantity == PARTIAL_SIZE:
        replace(dag, load, constant(dag, load.bits, 0))
        return True
    group = find(dag, Op.INPUT, 32, 0, NULL, <uint32_t>Input.WORKGROUP_X + reading.axis)
    if group == NULL:
        return False
    if reading.quantity == GROUP_COUNT:
        return fold_test_for_whole(dag, load, group)
    return fold_rest_of_grid(dag, load, group, reading.axis)


cdef bint bound_group_size(Dag* dag, Node* load, uint32_t axis) noexcept nogil:
    attributes = &dag.kernel.attributes
    if attributes.required_size[axis]:
        replace(dag, load, constant(dag, load.bits, attributes.required_size[axis]))
        return True
    cdef uint32_t most = attributes.max_workgroup_size or <uint32_t>LARGEST_WORKGROUP
    cdef uint64_t clear = largest(load) & ~ones(bit_length(most))
    if clear:
        load.known_zero |= clear
        enqueue(dag, load)
        for use in load.uses:
            enqueue(dag, use.user)
    return False


cdef bint fold_test_for_whole(Dag* dag, Node* count, const Node* group) noexcept nogil:
    cdef uint32_t outcome
    for use in count.uses:
        test = use.user
        if test.op == Op.ICMP and group in (arg(test, 0), arg(test, 1)):
            outcome = LT if arg(test, 0) == group else GT
            if not predicate_of(test) & SIGNED:
                replace(dag, test, constant(dag, 1, predicate_of(test) & outcome != 0))
                return True
    return False


cdef bint is_group_size(const Dag* dag, const Node* n, uint32_t axis) noexcept nogil:
    if n.op == Op.CONST:
        return n.imm == dag.kernel.attributes.required_size[axis]
    if n.op != Op.ZEXT:
        return False
    reading = reading_of(dag, arg(n, 0))
    return reading.quantity == GROUP_SIZE and reading.axis == axis


cdef bint fold_rest_of_grid(Dag* dag, Node* grid, Node* group, uint32_t axis) noexcept nogil:
    """The libraries take the lesser of `grid - group * size` and `size`."""
    for use in grid.uses:
        rest = use.user
        if rest.op != Op.SUB or arg(rest, 0) != grid or rest.uses.size != 1:
            continue
        least = rest.uses.first.user
        if least.op != Op.UMIN:
            continue
        size = arg(least, arg(least, 0) == rest)
        if is_group_size(dag, size, axis) and is_product(arg(rest, 1), group, size):
            replace(dag, least, size)
            return True
    return False


cdef bint is_product(const Node* n, const Node* a, const Node* b) noexcept nogil:
    if n.op == Op.SHL and b.op == Op.CONST and arg(n, 1).op == Op.CONST:
        return arg(n, 0) == a and 1ULL << arg(n, 1).imm % 32 == b.imm
    return n.op == Op.MUL and a in (arg(n, 0), arg(n, 1)) and arg(n, arg(n, 0) == a) == b
