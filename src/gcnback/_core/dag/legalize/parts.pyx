"""What LLVM calls expanding a type: a wide value is a concat of dwords, and its users take extracts
of it. The builder cancels the two, so once both sides are expanded the wide value is gone.
"""
from gcnback._core.dag.builder cimport (
    append_arg, binary, constant, convert, extract, leaf, make, make3, new_phi, undef,
)
from gcnback._core.dag.immediates cimport bit_offset
from gcnback._core.dag.node cimport NodePointer, Op, arg
from gcnback._core.support.bits cimport ones


cdef Node* dword(Dag* dag, Node* value, uint32_t index) noexcept nogil:
    cdef uint32_t start = 32 * index
    part = extract(dag, value, start, min(32U, value.bits - start))
    if part.op == Op.EXTRACT and bit_offset(part) % 32 == 0:
        if bit_offset(part) + 32 <= arg(part, 0).bits:
            return extract(dag, arg(part, 0), bit_offset(part), 32)
    return convert(dag, Op.ANYEXT, 32, part)


cdef Node** dwords(Dag* dag, Node* value) noexcept nogil:
    cdef Node** parts = dag.arena.make[NodePointer](dword_count(value.bits))
    cdef uint32_t i
    for i in range(dword_count(value.bits)):
        parts[i] = dword(dag, value, i)
    return parts


cdef Node* joined(Dag* dag, Node** parts, uint32_t bits) noexcept nogil:
    cdef uint32_t count = dword_count(bits)
    parts[count - 1] = extract(dag, parts[count - 1], 0, bits - 32 * (count - 1))
    return make(dag, Op.CONCAT, bits, count, parts, 0, 0)


cdef inline Node* shifted(Dag* dag, Op op, Node* value, uint32_t amount) noexcept nogil:
    return binary(dag, op, value, constant(dag, 32, amount))


cdef Node* field(Dag* dag, Node* source, uint32_t offset, uint32_t bits) noexcept nogil:
    """A dword whose low `bits`, at most 32, are those of the source from `offset`."""
    cdef uint32_t skip = offset % 32
    low = dword(dag, source, offset // 32)
    if skip + bits <= 32:
        return shifted(dag, Op.LSHR, low, skip)
    high = dword(dag, source, offset // 32 + 1)
    return make3(dag, Op.FSHR, 32, high, low, constant(dag, 32, skip), 0)


cdef Node* expand_extract(Dag* dag, Node* n) noexcept nogil:
    cdef Node** parts = dag.arena.make[NodePointer](dword_count(n.bits))
    cdef uint32_t i
    for i in range(dword_count(n.bits)):
        parts[i] = field(dag, arg(n, 0), bit_offset(n) + 32 * i, min(32U, n.bits - 32 * i))
    return joined(dag, parts, n.bits)


cdef Node* packed(Dag* dag, Node* n) noexcept nogil:
    """A concat of at most 32 bits, as a dword."""
    cdef uint32_t offset = 0, i
    total = constant(dag, 32, 0)
    for i in range(n.arity):
        part = arg(n, i)
        if part.op != Op.UNDEF:
            extension = Op.ANYEXT if i == n.arity - 1 else Op.ZEXT
            placed = shifted(dag, Op.SHL, convert(dag, extension, 32, part), offset)
            total = binary(dag, Op.OR, total, placed)
        offset += part.bits
    return total


cdef Node* expand_concat(Dag* dag, Node* n) noexcept nogil:
    if n.bits <= 32:
        return extract(dag, packed(dag, n), 0, n.bits)
    return joined(dag, dwords(dag, n), n.bits)


cdef Node* extended_dword(Dag* dag, Op extension, Node* value) noexcept nogil:
    word = dword(dag, value, 0)
    if extension == Op.ANYEXT or value.bits == 32:
        return word
    if extension == Op.ZEXT:
        return binary(dag, Op.AND, word, constant(dag, 32, ones(value.bits)))
    return make3(dag, Op.SBFE, 32, word, constant(dag, 32, 0), constant(dag, 32, value.bits), 0)


cdef Node* expand_extension(Dag* dag, Node* n) noexcept nogil:
    cdef Node** parts = dag.arena.make[NodePointer](dword_count(n.bits))
    cdef uint32_t top = dword_count(arg(n, 0).bits) - 1, i
    value = arg(n, 0)
    for i in range(top):
        parts[i] = dword(dag, value, i)
    parts[top] = extended_dword(dag, n.op, extract(dag, value, 32 * top, value.bits - 32 * top))
    for i in range(top + 1, dword_count(n.bits)):
        if n.op == Op.SEXT:
            parts[i] = shifted(dag, Op.ASHR, parts[top], 31)
        else:
            parts[i] = constant(dag, 32, 0) if n.op == Op.ZEXT else undef(dag, 32)
    return joined(dag, parts, n.bits)


cdef Node* expand_argument(Dag* dag, Node* n) noexcept nogil:
    cdef uint32_t skip = 8 * (n.imm % 4), i
    cdef uint32_t count = dword_count(skip + n.bits)
    cdef Node** parts = dag.arena.make[NodePointer](count)
    for i in range(count):
        parts[i] = leaf(dag, Op.ARGUMENT, 32, n.imm - n.imm % 4 + 4 * i)
    return extract(dag, joined(dag, parts, 32 * count), skip, n.bits)


cdef Node* expand_phi(Dag* dag, Node* n) noexcept nogil:
    cdef Node** parts = dag.arena.make[NodePointer](dword_count(n.bits))
    cdef uint32_t i, k
    for i in range(dword_count(n.bits)):
        parts[i] = new_phi(dag, n.block, 32)
        parts[i].divergent = n.divergent
        for k in range(n.arity):
            append_arg(dag, parts[i], dword(dag, arg(n, k), i))
    return joined(dag, parts, n.bits)


cdef Node* by_dwords(Dag* dag, Node* n) noexcept nogil:
    cdef Node** parts = dag.arena.make[NodePointer](dword_count(n.bits))
    cdef Node* args[3]
    cdef uint32_t i, k
    for i in range(dword_count(n.bits)):
        for k in range(n.arity):
            args[k] = arg(n, k) if n.op == Op.SELECT and k == 0 else dword(dag, arg(n, k), i)
        parts[i] = make(dag, n.op, 32, n.arity, args, 0, 0)
    return joined(dag, parts, n.bits)
