"""A function that takes a callback names its target only once it is inlined, and a virtual call
once its table has been read. The call must pass what the target takes, or it stays as it is.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport erase, pin, replace
from gcnback._core.dag.node cimport Node, NodePointer, Op, Signature, arg, derive_from, signature_of
from gcnback._core.module.symbols cimport Linkage


cdef int devirtualize_calls(Dag* dag) noexcept nogil:
    cdef int count = 0
    for block in dag.blocks:
        following = block.body.first
        while (n := following) != NULL:
            following = n.next
            if n.op == Op.CALL_INDIRECT and arg(n, 0).op == Op.FUNCTION_ADDRESS:
                if suits(dag, n, dag.program.functions[arg(n, 0).imm]):
                    call_directly(dag, n)
                    count += 1
    return count


cdef bint suits(Dag* dag, const Node* call, Dag* callee) noexcept nogil:
    if callee.blocks.size == 0 or callee.kernel == NULL or not callee.kernel.is_function:
        return False
    if dag.module.options.relocatable and callee.symbol.linkage == Linkage.WEAK:
        return False  # A linker may choose another definition.
    for block in callee.blocks:
        if block.body.last.op == Op.RETURN and returned_bits(block.body.last) != call.bits:
            return False
    return are_alike(signature_of(dag.program, call), &callee.signature)


cdef uint32_t returned_bits(const Node* end) noexcept nogil:
    cdef uint32_t bits = 0, i
    for i in range(end.arity):
        bits += arg(end, i).bits
    return bits


cdef bint are_alike(Signature* a, Signature* b) noexcept nogil:
    cdef bint alike = a.words.size == b.words.size
    cdef uint32_t i
    for i in range(a.words.size if alike else 0):
        x, y = &a.words[i], &b.words[i]
        alike &= x.bits == y.bits and x.prefers_sgprs == y.prefers_sgprs and x.is_bit == y.is_bit
        alike &= x.copy_bytes == y.copy_bytes and x.copy_alignment == y.copy_alignment
    return alike


cdef void call_directly(Dag* dag, Node* call) noexcept nogil:
    cdef Node** operands = dag.arena.make[NodePointer](call.arity)
    cdef uint32_t i
    for i in range(1, call.arity):
        operands[i - 1] = arg(call, i)
    derive_from(dag, call)
    direct = pin(dag, call.block, call, Op.CALL, call.bits, call.arity - 1, operands)
    direct.imm = arg(call, 0).imm
    if call.bits:
        replace(dag, call, direct)
    else:
        erase(dag, call)
