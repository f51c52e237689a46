"""A backward branch need not close a loop, since a block may be put anywhere. So this builds
the flow graph, with a vertex for each instruction, and finds loops as in Tarjan's "Testing Flow
Graph Reducibility" (1974): an edge to an ancestor in a depth-first search is a back edge, and
headers are taken from the last to the first, each collapsing its loop with union-find.

An edge that enters a loop past its header is ignored, so an irreducible loop counts from the entry
that the search found first. A call counts as one instruction.
"""
from libc.stdint cimport int16_t, int32_t

from gcnback._core.support.errors cimport NOWHERE, unsupported
from gcnback._core.target.isa.decode cimport decode
from gcnback._core.target.isa.immediates cimport simm16
from gcnback._core.target.isa.inst cimport LITERAL
from gcnback._core.target.isa.opcode cimport Opcode, Trait, op_info

cdef struct FlowVertex:
    DecodedInst decoded
    uint32_t end  # This is the dword after it.
    FlowVertex* previous
    Vec[FlowVertex*] successors  # Those that the search has yet to take.
    Vec[FlowVertex*] predecessors
    uint32_t preorder  # It counts from 1.
    uint32_t last_descendant
    FlowVertex* collapsed_into
    CodeLoop* loop  # the innermost

ctypedef FlowVertex* FlowVertexPointer

cdef struct FlowGraph:
    Arena* arena
    uint32_t dwords
    FlowVertex** starting_at  # by dword
    Vec[FlowVertex*] in_preorder
    Vec[FlowVertex*] in_postorder
    Vec[FlowVertex*] stack

cdef enum:
    LONG_JUMP_LENGTH = 8  # This is the most instructions from its s_getpc_b64 to its s_setpc_b64.


cdef void decode_all(FlowGraph* g, const Target* target, const uint32_t* words) noexcept nogil:
    cdef FlowVertex* previous = NULL
    cdef FlowVertex* vertex
    cdef uint32_t at = 0, index = 0
    g.starting_at = g.arena.make[FlowVertexPointer](g.dwords)
    while at < g.dwords:
        vertex = g.arena.make[FlowVertex]()
        g.starting_at[at], vertex.previous = vertex, previous
        length = decode(target, words + at, g.dwords - at, vertex.decoded.insts)
        if length == 0:
            vertex.decoded.insts[0].op, length = Opcode.NO_OPCODE, 1
        vertex.decoded.index, vertex.decoded.offset, vertex.end = index, 4 * at, at + length
        previous, index, at = vertex, index + 1, at + length


cdef void add_edge(FlowGraph* g, FlowVertex* source, uint32_t dword) noexcept nogil:
    if dword < g.dwords and g.starting_at[dword] != NULL:
        source.successors.push(g.arena, g.starting_at[dword])
        g.starting_at[dword].predecessors.push(g.arena, source)


cdef void follow_long_jump(FlowGraph* g, FlowVertex* jump) noexcept nogil:
    """Where a branch cannot reach, a literal is added to the program counter."""
    cdef uint32_t register = jump.decoded.insts[0].src[0]
    cdef int32_t distance = 0
    vertex = jump
    for _ in range(<int>LONG_JUMP_LENGTH):
        if (vertex := vertex.previous) == NULL:
            return
        inst = &vertex.decoded.insts[0]
        if inst.op == Opcode.S_ADD_U32 and inst.dst[0] == register and inst.src[1] == LITERAL:
            distance = <int32_t>inst.literal
        elif inst.op == Opcode.S_GETPC_B64 and inst.dst[0] == register and distance:
            add_edge(g, jump, vertex.end + (distance >> 2))
            return


cdef void enter(FlowGraph* g, FlowVertex* vertex) noexcept nogil:
    """The search takes a branch first, so the code after it comes first in reverse postorder."""
    inst = &vertex.decoded.insts[0]
    if inst.op == Opcode.NO_OPCODE:
        unsupported(NOWHERE, g.arena.format(
            "it has an unknown instruction at 0x%x", vertex.decoded.offset
        ))
    if inst.op == Opcode.S_SETPC_B64:
        follow_long_jump(g, vertex)
    elif inst.op != Opcode.S_BRANCH and inst.op != Opcode.S_ENDPGM:
        add_edge(g, vertex, vertex.end)
    if op_info(inst.op).traits & Trait.IS_BRANCH:
        add_edge(g, vertex, vertex.end + <int16_t>simm16(inst))
    g.in_preorder.push(g.arena, vertex)
    vertex.preorder = g.in_preorder.size
    g.stack.push(g.arena, vertex)


cdef void search(FlowGraph* g) noexcept nogil:
    enter(g, g.starting_at[0])
    while g.stack.size:
        vertex = g.stack.back()
        if vertex.successors.size == 0:
            vertex.last_descendant = g.in_preorder.size
            g.in_postorder.push(g.arena, g.stack.pop())
        elif not (successor := vertex.successors.pop()).preorder:
            enter(g, successor)


cdef FlowVertex* representative(FlowVertex* vertex) noexcept nogil:
    """It halves the path on the way."""
    while vertex.collapsed_into != NULL:
        if vertex.collapsed_into.collapsed_into != NULL:
            vertex.collapsed_into = vertex.collapsed_into.collapsed_into
        vertex = vertex.collapsed_into
    return vertex


cdef void push_predecessors(FlowGraph* g, FlowVertex* vertex, FlowVertex* header) noexcept nogil:
    for predecessor in vertex.predecessors:
        if header.preorder <= predecessor.preorder <= header.last_descendant:
            g.stack.push(g.arena, predecessor)


cdef void collapse_loop(FlowGraph* g, FlowVertex* header) noexcept nogil:
    push_predecessors(g, header, header)
    if g.stack.size:
        header.loop = g.arena.make[CodeLoop]()
    while g.stack.size:
        vertex = representative(g.stack.pop())
        if vertex == header:
            continue
        vertex.collapsed_into = header
        if vertex.loop != NULL:
            vertex.loop.parent = header.loop
        else:
            vertex.loop = header.loop
        push_predecessors(g, vertex, header)


cdef void find_code_loops(
    Arena* arena, const Target* target, const uint32_t* words, uint32_t count, Vec[CodeLoop*]* loops
) noexcept nogil:
    cdef FlowGraph* g = arena.make[FlowGraph]()
    if count == 0:
        return
    g.arena, g.dwords = arena, count
    decode_all(g, target, words)
    search(g)
    while g.in_preorder.size:
        collapse_loop(g, g.in_preorder.pop())
    while g.in_postorder.size:
        vertex = g.in_postorder.pop()
        if (loop := vertex.loop) == NULL:
            continue
        if loop.body.size == 0:
            loop.depth = 1 if loop.parent == NULL else loop.parent.depth + 1
            loops.push(arena, loop)
        loop.body.push(arena, &vertex.decoded)
