"""The nodes that reach memory through a descriptor: buffers and images."""
from libc.stdint cimport uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy

from gcnback._core.dag.builder cimport pin
from gcnback._core.dag.known_bits cimport are_disjoint, cannot_carry
from gcnback._core.dag.node cimport NUW, VOLATILE, Block, Dag, Node, Op, arg
from gcnback._core.support.bits cimport ones

# The operands of a buffer access. Only those that write have the last; a scalar load has two.
cdef enum:
    DESCRIPTOR, OFFSET, SCALAR_OFFSET, INDEX, BUFFER_DATA

# Of an image access, after the descriptor. The address takes one operand for each of its dwords.
cdef enum:
    SAMPLER = 1
    IMAGE_DATA = 2
    FIRST_ADDRESS = 3
    MOST_IMAGE_OPERANDS = 16

cdef enum RequestTrait:
    INDEXED = 1  # an index of zero is range-checked in another way than none
    SWIZZLED = 2  # neighbouring offsets need not be neighbours in memory
    INTO_LDS = 4  # a buffer_store that copies from the buffer; its data is the address in LDS
    DERIVATIVES = 8  # the level of detail comes from the other lanes of the quad
    ANY_CHANNELS = 16  # the result is the channels that are asked for, so fewer will do
    ASYNCHRONOUS = 32  # with INTO_LDS: only a wait for a later mark waits for it

# The node's imm.
cdef struct Request:
    uint16_t opcode  # 0 for a plain load or store, where it follows from the size
    uint16_t flags  # Modifiers.flags
    uint8_t policy  # the cache bits, numbered as the intrinsics number them
    uint8_t channels  # of an image; the format of a typed buffer access
    uint8_t dim
    uint8_t traits

# A value as base + constant, where the sum cannot wrap. The base is NULL if there is none.
cdef struct Displacement:
    Node* base
    uint32_t constant


cdef inline Request request_of(const Node* n) noexcept nogil:
    cdef Request request
    memcpy(&request, &n.imm, sizeof(Request))
    return request


cdef inline Request plain_request() noexcept nogil:
    return Request(0, 0, 0, 0, 0, 0)


cdef inline void set_request(Node* n, Request request) noexcept nogil:
    memcpy(&n.imm, &request, sizeof(Request))


cdef inline Node* pin_request(
    Dag* dag, Block* block, Node* place, Op op, uint32_t size, uint32_t arity, Node** args,
    Request request
) noexcept nogil:
    """An access of `size` bytes. What it reads is zero-extended to whole dwords."""
    cdef bint has_result = op != Op.BUFFER_STORE and op != Op.IMAGE_STORE
    n = pin(dag, block, place, op, (size + 3) // 4 * 32 if has_result else 0, arity, args)
    n.access.size = size
    set_request(n, request)
    if has_result and size < 4 and not request.opcode:
        n.known_zero = ones(32) & ~ones(8 * size)
    return n


cdef inline bint is_image_access(const Node* n) noexcept nogil:
    return n.op in (Op.IMAGE_LOAD, Op.IMAGE_STORE, Op.IMAGE_ATOMIC)


cdef inline bint is_resource_access(const Node* n) noexcept nogil:
    return is_image_access(n) or n.op in (
        Op.BUFFER_LOAD, Op.BUFFER_STORE, Op.BUFFER_ATOMIC, Op.SCALAR_BUFFER_LOAD
    )


cdef inline bint only_reads_resource(const Node* n) noexcept nogil:
    if n.op not in (Op.BUFFER_LOAD, Op.SCALAR_BUFFER_LOAD, Op.IMAGE_LOAD):
        return False
    return not (n.access.flags & VOLATILE or n.access.ordering)


cdef inline bint needs_quads(const Node* n) noexcept nogil:
    return is_image_access(n) and request_of(n).traits & DERIVATIVES != 0


cdef inline Displacement displacement_of(Node* offset) noexcept nogil:
    """An offset that wraps back into the buffer is in range only if it is added up beforehand."""
    if offset.op == Op.CONST:
        return Displacement(NULL, offset.imm)
    if offset.op in (Op.ADD, Op.PTR_ADD, Op.OR, Op.XOR) and arg(offset, 1).op == Op.CONST:
        base, more = arg(offset, 0), arg(offset, 1)
        if are_disjoint(base, more) or (
            offset.op in (Op.ADD, Op.PTR_ADD) and (offset.flags & NUW or cannot_carry(base, more))
        ):
            return Displacement(base, more.imm)
    return Displacement(offset, 0)
