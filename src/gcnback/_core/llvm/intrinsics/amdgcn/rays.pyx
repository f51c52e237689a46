"""An intersection is an image load, whose address is the node and the ray, dword by dword."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport concat, constant, convert, extract
from gcnback._core.dag.immediates cimport instruction_fields
from gcnback._core.dag.node cimport Node, Op
from gcnback._core.dag.resources cimport (
    DESCRIPTOR, FIRST_ADDRESS, IMAGE_DATA, MOST_IMAGE_OPERANDS, SAMPLER, Request, pin_request,
    plain_request,
)
from gcnback._core.llvm.build.body.blocks cimport emit
from gcnback._core.llvm.build.state cimport Builder, Call, Kind, Type
from gcnback._core.llvm.build.types cimport with_lanes
from gcnback._core.llvm.intrinsics.amdgcn.one_instruction cimport require
from gcnback._core.llvm.intrinsics.signatures cimport (
    operand, operand_field, require_fit, whole_operand,
)
from gcnback._core.support.bits cimport align_up, ones
from gcnback._core.target.abi.kernel cimport Space
from gcnback._core.target.isa.inst cimport A16
from gcnback._core.target.isa.opcode cimport Opcode
from gcnback._core.target.isa.rays cimport HIT_DWORDS, MOVED_ORIGIN, MOVED_RAY_END, ray_flags
from gcnback._core.target.processor cimport Feature, has

# These are operands of llvm.amdgcn.image.bvh.intersect.ray.
cdef enum:
    NODE, DIRECTION = 3, INVERSE

cdef enum:
    AXES = 3

cdef struct Query:
    Request request
    Node* args[MOST_IMAGE_OPERANDS]
    uint32_t arity


cdef void begin_query(Builder* b, Query* query, uint32_t op, const Call* call) noexcept nogil:
    query.request, query.arity = plain_request(), FIRST_ADDRESS
    query.request.opcode = require(b, op, call)
    query.request.flags, query.request.channels = ray_flags(b.dag.target), ones(HIT_DWORDS)
    query.args[<int>DESCRIPTOR] = whole_operand(b, call, call.arity - 1)
    query.args[<int>SAMPLER] = query.args[<int>IMAGE_DATA] = constant(b.dag, 32, 0)


cdef void add_dwords(Builder* b, Query* query, Node* value) noexcept nogil:
    cdef uint32_t i
    value = convert(b.dag, Op.ZEXT, align_up(value.bits, 32), value)
    for i in range(value.bits // 32):
        query.args[query.arity] = extract(b.dag, value, 32 * i, 32)
        query.arity += 1


cdef void finish_query(
    Builder* b, Query* query, uint32_t dwords, Node** out
) noexcept nogil:
    cdef uint32_t i
    load = pin_request(
        b.dag, b.block, NULL, Op.IMAGE_LOAD, 4 * dwords, query.arity, query.args, query.request
    )
    load.access.space = Space.GLOBAL
    for i in range(dwords):
        out[i] = extract(b.dag, load, 32 * i, 32)


cdef void add_half_directions(Builder* b, Query* query, const Call* call) noexcept nogil:
    """From gfx11 on, each dword has one axis of both. Before, the two lie end to end."""
    cdef uint32_t i
    direction, inverse = call.operands[<int>DIRECTION].value, call.operands[<int>INVERSE].value
    query.request.flags |= A16
    if has(b.dag.target, Feature.PARTIAL_NSA):
        for i in range(AXES):
            add_dwords(b, query, concat(b.dag, direction.parts[i], inverse.parts[i]))
        return
    add_dwords(b, query, concat(b.dag, direction.parts[0], direction.parts[1]))
    add_dwords(b, query, concat(b.dag, direction.parts[2], inverse.parts[0]))
    add_dwords(b, query, concat(b.dag, inverse.parts[1], inverse.parts[2]))


cdef void intersect_ray(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    cdef Query query
    cdef const Type* direction = call.overloaded
    cdef uint32_t bits = operand(call, NODE).bits, i
    cdef bint has_halves = direction.scalar == b.half
    require_fit(b, call, bits in (32, 64) and direction.count == AXES)
    require_fit(b, call, has_halves or direction.scalar == b.f32)
    op = Opcode.IMAGE_BVH_INTERSECT_RAY if bits == 32 else Opcode.IMAGE_BVH64_INTERSECT_RAY
    begin_query(b, &query, op, call)
    for i in range(<uint32_t>DIRECTION if has_halves else call.arity - 1):
        add_dwords(b, &query, whole_operand(b, call, i))
    if has_halves:
        add_half_directions(b, &query, call)
    finish_query(b, &query, HIT_DWORDS, out)


cdef void move_ray(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    """It gives the hits, and then the new origin and direction."""
    cdef Query query
    cdef const Type* result = call.result
    cdef uint32_t i
    point = with_lanes(b, b.f32, AXES)
    require_fit(b, call, result.kind == Kind.STRUCT and result.count == 3 and (
        result.members[0].type == with_lanes(b, b.integers[32], MOVED_ORIGIN)
        and result.members[1].type == point and result.members[2].type == point
    ))
    begin_query(b, &query, op, call)
    for i in range(call.arity - 1):
        add_dwords(b, &query, whole_operand(b, call, i))
    finish_query(b, &query, MOVED_RAY_END, out)


cdef void traverse_stack(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    """The node gives what was popped, and above it the stack's new address."""
    cdef Node* args[3]
    cdef uint32_t bits = call.result.members[0].type.bits, i
    require(b, op, call)
    for i in range(3):
        args[i] = whole_operand(b, call, i)
    n = emit(b, Op.MACHINE_ACCESS, bits + 32, 3, args)
    n.imm = instruction_fields(op, operand_field(call, 3, 16), False)
    out[0], out[1] = extract(b.dag, n, 0, bits), extract(b.dag, n, bits, 32)
