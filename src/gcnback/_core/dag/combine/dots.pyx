"""Quantized kernels spell a dot product as a long sum of products of extended bytes. This pass
flattens each tree of additions, sorts its products by where their first factors lie, and turns each
four that read one dword in order into a v_dot4. The second factors are gathered with `perm` if they
must be. Integer addition wraps, so any order gives the same sum.

It requires divergence, since only the vector unit has the instruction.
"""
from libc.stdint cimport uint32_t, uint64_t
from libcpp cimport bool

from gcnback._core.dag.builder cimport binary, constant, convert, extract, make, make3, replace
from gcnback._core.dag.immediates cimport PERM_IDENTITY, PERM_ZERO_BYTE, bit_offset
from gcnback._core.dag.modifiers cimport NEG_AT
from gcnback._core.dag.node cimport Node, Op, arg, derive_from, has_made
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.sort cimport sort
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode

cdef enum:
    ODD_BYTES_FROM_HIGH = 0x04000400  # Added to selectors, it takes those from the other source.
    BOTH_SIGNED = 3

# A factor: byte `index` of a value, extended.
cdef struct Byte:
    Node* source
    uint32_t index
    bint is_signed

cdef struct Product:
    Node* node
    Byte x  # from the wider source
    Byte y

cdef struct Sum:
    Vec[Node*] terms
    Vec[Product] products
    Vec[Node*] pending


cdef int form_dots(Dag* dag) noexcept nogil:
    cdef uint32_t count = 0, i
    if not has_opcode(dag.target, Opcode.V_DOT4_U32_U8) or not multiplies_bytes(dag):
        return 0
    cdef Sum* total = dag.arena.make[Sum]()
    for i in range(dag.nodes.size):
        n = dag.nodes[i]
        if n.op == Op.ADD and n.bits == 32 and n.divergent and ends_sum(n):
            count += rewrite_sum(dag, n, total)
    return count


cdef bint multiplies_bytes(Dag* dag) noexcept nogil:
    cdef Product product
    if not (has_made(dag, Op.MUL) | has_made(dag, Op.MUL_I24) | has_made(dag, Op.MUL_U24)):
        return False
    for n in dag.nodes:
        if is_product(n, &product):
            return True
    return False


cdef bint is_byte(Node* n, Byte* byte) noexcept nogil:
    if n.op not in (Op.SEXT, Op.ZEXT) or arg(n, 0).bits != 8:
        return False
    part = arg(n, 0)
    byte[0] = Byte(part, 0, n.op == Op.SEXT)
    if part.op == Op.EXTRACT and bit_offset(part) % 8 == 0:
        byte.source, byte.index = arg(part, 0), bit_offset(part) // 8
    return True


cdef inline bint is_product(Node* n, Product* product) noexcept nogil:
    if n.op not in (Op.MUL, Op.MUL_I24, Op.MUL_U24) or n.bits != 32 or n.uses.size != 1:
        return False
    if not is_byte(arg(n, 0), &product.x) or not is_byte(arg(n, 1), &product.y):
        return False
    product.node = n
    if belongs_first(product.y.source, product.x.source):
        product.x, product.y = product.y, product.x
    return n.op != Op.MUL_U24 or not (product.x.is_signed or product.y.is_signed)


cdef inline bint belongs_first(const Node* a, const Node* b) noexcept nogil:
    return a.bits > b.bits if a.bits != b.bits else a.id < b.id


cdef inline bint ends_sum(const Node* n) noexcept nogil:
    return n.uses.size > 1 or n.uses.size == 1 and n.uses.first.user.op != Op.ADD


cdef void list_terms(Dag* dag, Node* root, Sum* total) noexcept nogil:
    cdef Product product
    total.terms.size = total.products.size = 0
    total.pending.push(dag.arena, root)
    while total.pending.size:
        n = total.pending.pop()
        if n == root or n.op == Op.ADD and n.uses.size == 1:
            total.pending.push(dag.arena, arg(n, 1))
            total.pending.push(dag.arena, arg(n, 0))
        elif is_product(n, &product):
            total.products.push(dag.arena, product)
        else:
            total.terms.push(dag.arena, n)


cdef bool precedes(const Product& a, const Product& b) noexcept nogil:
    if a.x.source != b.x.source:
        return a.x.source.id < b.x.source.id
    return a.x.index < b.x.index if a.x.index != b.x.index else a.node.id < b.node.id


cdef uint64_t dot_form(const Dag* dag, const Product* four) noexcept nogil:
    """The instruction, if they take their first factors from one dword in order; or else 0."""
    cdef uint32_t i
    cdef uint64_t signs = four.x.is_signed | four.y.is_signed << 1
    for i in range(4):
        if four[i].x.source != four.x.source or four[i].x.index != four.x.index // 4 * 4 + i:
            return 0
        if four[i].x.is_signed != four.x.is_signed or four[i].y.is_signed != four.y.is_signed:
            return 0
    if signs == 0:
        return Opcode.V_DOT4_U32_U8
    if has_opcode(dag.target, Opcode.V_DOT4_I32_IU8):
        return Opcode.V_DOT4_I32_IU8 | signs << NEG_AT
    return Opcode.V_DOT4_I32_I8 if signs == BOTH_SIGNED else 0


cdef Node* dword_of(Dag* dag, const Byte* byte) noexcept nogil:
    cdef uint32_t start = byte.index // 4 * 32
    part = extract(dag, byte.source, start, min(byte.source.bits - start, 32U))
    return convert(dag, Op.ANYEXT, 32, part)


cdef Node* permuted(Dag* dag, Node* low, Node* high, uint32_t selectors) noexcept nogil:
    return make3(dag, Op.PERM, 32, high, low, constant(dag, 32, selectors), 0)


cdef Node* second_factors(Dag* dag, const Product* four) noexcept nogil:
    cdef Node* words[4]
    cdef uint32_t selectors = 0, i
    for i in range(4):
        words[i] = dword_of(dag, &four[i].y)
        selectors |= four[i].y.index % 4 << 8 * i
    if words[0] == words[1] and words[0] == words[2] and words[0] == words[3]:
        if selectors == PERM_IDENTITY:
            return words[0]
        return permuted(dag, words[0], words[0], selectors)
    selectors |= ODD_BYTES_FROM_HIGH
    low = permuted(dag, words[0], words[1], selectors & 0xFFFF | PERM_ZERO_BYTE * 0x01010000U)
    high = permuted(dag, words[2], words[3], selectors & 0xFFFF0000U | PERM_ZERO_BYTE * 0x0101U)
    return binary(dag, Op.OR, low, high)


cdef bint rewrite_sum(Dag* dag, Node* root, Sum* total) noexcept nogil:
    cdef Node* args[3]
    cdef uint32_t i = 0, count = 0
    cdef uint64_t form
    list_terms(dag, root, total)
    sort(total.products.begin(), total.products.end(), precedes)
    derive_from(dag, root)
    result = constant(dag, 32, 0) if total.terms.size == 0 else total.terms.pop()
    while i < total.products.size:
        four = &total.products[i]
        form = dot_form(dag, four) if i + 4 <= total.products.size else 0
        if form:
            args[0], args[1], args[2] = dword_of(dag, &four.x), second_factors(dag, four), result
            result, count = make(dag, Op.MACHINE, 32, 3, args, form, 0), count + 1
        else:
            total.terms.push(dag.arena, four.node)
        i += 4 if form else 1
    if count:
        for term in total.terms:
            result = binary(dag, Op.ADD, result, term)
        replace(dag, root, result)
    return count != 0
