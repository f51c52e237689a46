"""A vector or a small array with a variable index lives in registers. The hardware can add m0 to
the number of a register, which serves if all lanes have the same index:

    v_movrels_b32 v0, v8        reads v[8 + m0]

Otherwise a read is a tree of selects, and a write is a select for each element. Divergence is known
only late, so until legalization both are single nodes on the whole tuple.

An index that is out of range gives some value, but must not reach another value's register. So the
moves get a clamped one.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport (
    binary, constant, extract, icmp, make, make2, select, select_by_index, undef,
)
from gcnback._core.dag.immediates cimport (
    ANY_DWORD_IN_RANGE, MOST_INDEXED_DWORDS, element_stride, first_element,
)
from gcnback._core.dag.node cimport EQ, Op, arg
from gcnback._core.target.abi.kernel cimport vgpr_budget
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode

cdef enum:
    SPARE_VGPRS = 24  # So many must be left beside the tuple.


cdef inline uint32_t element_dwords(const Node* n) noexcept nogil:
    return (n.bits if n.op == Op.INDEX_READ else arg(n, 2).bits) // 32


cdef inline uint32_t element_count(const Node* n) noexcept nogil:
    return (arg(n, 0).bits // 32 - first_element(n) - element_dwords(n)) // element_stride(n) + 1


cdef inline uint32_t start_of(const Node* n, uint32_t element) noexcept nogil:
    """It counts dwords."""
    return first_element(n) + element * element_stride(n)


cdef bint has_room_for(const Dag* dag, uint32_t dwords) noexcept nogil:
    """A tuple cannot be spilled in parts, as separate elements can."""
    cdef uint32_t waves = max(dag.kernel.attributes.min_waves, 1U)
    cdef uint32_t limit = vgpr_budget(dag.kernel, dag.target, waves)
    limit = min(limit, dag.kernel.attributes.max_vgprs or limit)
    return dwords + SPARE_VGPRS <= min(limit, dag.module.options.vgpr_limit or limit)


cdef bint moves_by_index(const Dag* dag, const Node* n) noexcept nogil:
    if arg(n, 1).divergent or not n.divergent or not has_room_for(dag, arg(n, 0).bits // 32):
        return False
    return has_opcode(dag.target, Opcode.V_MOVRELS_B32) or has_opcode(
        dag.target, Opcode.S_SET_GPR_IDX_ON
    )


cdef Node* written_by_selects(Dag* dag, Node* n) noexcept nogil:
    cdef Node* words[MOST_INDEXED_DWORDS]
    cdef uint32_t size = n.bits // 32, element, i
    for i in range(size):
        words[i] = extract(dag, arg(n, 0), 32 * i, 32)
    for element in range(element_count(n)):
        is_here = icmp(dag, EQ, arg(n, 1), constant(dag, 32, element))
        for i in range(element_dwords(n)):
            word = &words[start_of(n, element) + i]
            word[0] = select(dag, is_here, extract(dag, arg(n, 2), 32 * i, 32), word[0])
    return make(dag, Op.CONCAT, n.bits, size, words, 0, 0)


cdef Node* at_constant_index(Dag* dag, Node* n) noexcept nogil:
    if n.op == Op.INDEX_WRITE:
        return written_by_selects(dag, n)
    if arg(n, 1).imm >= element_count(n):
        return undef(dag, n.bits)
    return extract(dag, arg(n, 0), 32 * start_of(n, arg(n, 1).imm), n.bits)


cdef Node* dword_read_by_selects(Dag* dag, Node* n, uint32_t dword) noexcept nogil:
    cdef Node* words[MOST_INDEXED_DWORDS]
    cdef uint32_t element
    for element in range(element_count(n)):
        words[element] = extract(dag, arg(n, 0), 32 * (start_of(n, element) + dword), 32)
    return select_by_index(dag, words, element_count(n), arg(n, 1))


cdef Node* dword_index(Dag* dag, Node* n, uint32_t dword) noexcept nogil:
    element = binary(dag, Op.UMIN, arg(n, 1), constant(dag, 32, element_count(n) - 1))
    start = binary(dag, Op.MUL, element, constant(dag, 32, element_stride(n)))
    return binary(dag, Op.ADD, start, constant(dag, 32, first_element(n) + dword))


cdef Node* written_by_moves(Dag* dag, Node* n) noexcept nogil:
    cdef Node* operands[3]
    cdef uint32_t i
    operands[0] = arg(n, 0)
    for i in range(element_dwords(n)):
        operands[1] = dword_index(dag, n, i)
        operands[2] = extract(dag, arg(n, 2), 32 * i, 32)
        operands[0] = make(dag, Op.INDEX_WRITE, n.bits, 3, operands, ANY_DWORD_IN_RANGE, 0)
    return operands[0]


cdef Node* expand_indexing(Dag* dag, Node* n) noexcept nogil:
    cdef Node* words[MOST_INDEXED_DWORDS]
    cdef bint by_moves = moves_by_index(dag, n) and arg(n, 1).op != Op.CONST
    cdef uint32_t i
    if n.op == Op.INDEX_WRITE:
        return written_by_moves(dag, n) if by_moves else written_by_selects(dag, n)
    for i in range(element_dwords(n)):
        if by_moves:
            index = dword_index(dag, n, i)
            words[i] = make2(dag, Op.INDEX_READ, 32, arg(n, 0), index, ANY_DWORD_IN_RANGE, 0)
        else:
            words[i] = dword_read_by_selects(dag, n, i)
    return make(dag, Op.CONCAT, n.bits, element_dwords(n), words, 0, 0)
