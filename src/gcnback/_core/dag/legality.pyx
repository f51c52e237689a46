"""Says what is legal, by the rows of legality.table, and keeps the combiner from leaving it.

In LLVM legality is a matter of operation and type. Here it also depends on divergence, because the
two units have different instructions: a divergent `fshr` is one, and a uniform `fshr` is not.
"""
from libc.stdint cimport int64_t

from gcnback._core.dag.builder cimport erase
from gcnback._core.dag.immediates cimport ANY_DWORD_IN_RANGE, bit_offset, named_opcode, predicate_of
from gcnback._core.dag.known_bits cimport significant_bits
from gcnback._core.dag.node cimport (
    EQ, INVARIANT, NE, NNAN, OP_FLOAT, ORDERED, SIGNED, UNORDERED, VOLATILE, Op, Phase, arg,
    has_trait,
)
from gcnback._core.support.bits cimport align_up, bit_length
from gcnback._core.support.floats cimport float_value
from gcnback._core.target.abi.calling_convention cimport has_stack
from gcnback._core.target.abi.kernel cimport Space
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode
from gcnback._core.target.processor cimport Feature, has

include "legality.pxi"

cdef enum:
    DEEPEST_QUIET = 2
    ANY_WIDTH = 1 << 16  # In a set of widths, each power of two stands for itself.


cdef bint is_legal(const Dag* dag, const Node* n) noexcept nogil:
    cdef uint32_t width = n.bits if n.bits & (n.bits - 1) == 0 else 0
    return always_legal_widths(n) & (width | ANY_WIDTH) != 0 or meets_condition(dag, n)


cdef bint is_scalar_load(const Node* n) noexcept nogil:
    if n.op != Op.LOAD or n.divergent or n.access.align_log2 < 2:
        return False
    if n.access.flags & VOLATILE or n.access.ordering:
        return False
    if n.access.space == Space.GLOBAL:
        return n.access.flags & INVARIANT
    return n.access.space == Space.CONSTANT


cdef inline bint lds_needs_alignment(const Dag* dag) noexcept nogil:
    return has(dag.target, Feature.LDS_MISALIGNED_BUG) and not has(dag.target, Feature.CU_MODE)


cdef inline bint takes_any_alignment(const Dag* dag, const Node* n) noexcept nogil:
    """Of an access outside LDS and scratch. A flat one may yet be to LDS."""
    if n.access.space == Space.FLAT:
        return has(dag.target, Feature.UNALIGNED_LDS)
    return has(dag.target, Feature.UNALIGNED_GLOBAL)


cdef inline bint is_dword_by_dword(const Dag* dag, const Node* flat) noexcept nogil:
    """So it must be, if it can reach scratch. `expand-atomics` has seen to an atomic one."""
    if not has(dag.target, Feature.FLAT_SCRATCH_OFFSET) or flat.access.ordering:
        return False
    return dag.frame.size or dag.kernel.usage.scratch_bytes or has_stack(dag.kernel)


cdef uint32_t widest_piece(const Dag* dag, const Node* n) noexcept nogil:
    cdef uint32_t size = n.access.size, limit = WIDEST_VECTOR_ACCESS
    cdef uint32_t alignment = 1U << min(n.access.align_log2, 4)
    if is_scalar_load(n):
        limit = WIDEST_SCALAR_LOAD
    elif n.access.space == Space.LDS:  # twice the alignment is for the two-address forms
        limit = min(max(2 * alignment, 4U), limit)
        if alignment < 4 and not has(dag.target, Feature.UNALIGNED_LDS):
            limit = alignment
    elif n.access.space == Space.PRIVATE and not has(dag.target, Feature.ARCHITECTED_SCRATCH):
        limit = min(alignment, 4U)  # the lanes' dwords are interleaved
    elif n.access.space == Space.FLAT and lds_needs_alignment(dag):
        limit = max(alignment, 4U)
    elif alignment < 4 and not takes_any_alignment(dag, n):
        limit = alignment
    elif n.access.space == Space.FLAT and is_dword_by_dword(dag, n):
        limit = 4
    elif 12 <= size < 16 and has_opcode(dag.target, Opcode.BUFFER_LOAD_B96):
        return 12
    return 1U << bit_length(min(size, limit)) - 1


cdef inline bint is_packed(const Node* n) noexcept nogil:
    if n.op == Op.MACHINE:  # These are the same, with operands whose halves are chosen.
        return named_opcode(n) in (
            Opcode.V_PK_ADD_F32, Opcode.V_PK_MUL_F32, Opcode.V_PK_FMA_F32, Opcode.V_PK_MIN_F16,
            Opcode.V_PK_MAX_F16,
        )
    return n.op in (Op.PK_FADD, Op.PK_FMUL, Op.PK_FMA)


cdef bint is_quiet(const Node* n) noexcept nogil:
    return is_quiet_within(n, DEEPEST_QUIET)


cdef bint are_quiet(const Node* n, uint32_t first, uint32_t end, uint32_t depth) noexcept nogil:
    cdef uint32_t i
    if depth == 0 or end - first > 2:
        return False
    for i in range(first, end):
        if not is_quiet_within(arg(n, i), depth - 1):
            return False
    return True


cdef bint is_quiet_within(const Node* n, uint32_t depth) noexcept nogil:
    """What only chooses among its operands, or moves them between lanes, is as quiet as they."""
    if n.op == Op.FNEG or n.op == Op.FABS:
        n = arg(n, 0)
    if n.op == Op.CONST:
        return float_value(n.imm, n.bits) == float_value(n.imm, n.bits)
    if n.op in (Op.SELECT, Op.PHI):
        return n.arity != 0 and are_quiet(n, n.op == Op.SELECT, n.arity, depth)
    if n.op in (Op.DPP, Op.PERMLANE16, Op.PERMLANEX16):
        return are_quiet(n, 0, 2, depth)
    if n.op in (Op.SWIZZLE, Op.BPERMUTE):
        return are_quiet(n, n.arity - 1, n.arity, depth)
    if n.op == Op.EXTRACT and arg(n, 0).op == Op.PERMLANE_SWAP:
        return n.bits == 32 and bit_offset(n) % 32 == 0 and are_quiet(arg(n, 0), 0, 2, depth)
    if n.op == Op.EXTRACT:  # Packing an operation leaves its result as quiet as it was.
        return is_packed(arg(n, 0)) and 2 * n.bits == arg(n, 0).bits and bit_offset(n) % n.bits == 0
    if is_packed(n) or n.op == Op.TO_BFLOAT:
        return False  # Its bits are not those of one IEEE float of its width.
    return has_trait(n.op, OP_FLOAT) or n.op in (Op.SITOFP, Op.UITOFP, Op.DIV_FIXUP)


# The conditions of legality.table

cdef inline bint is_register_part(const Node* n) noexcept nogil:
    """Whether an extract starts at a register, or is the high half of one."""
    cdef uint32_t start = bit_offset(n) % 32
    return n.bits > 1 and (start == 0 or (start == 16 and n.bits == 16))


cdef inline bint is_indexed_move(const Node* n) noexcept nogil:
    return n.imm == ANY_DWORD_IN_RANGE


cdef bint is_register_tuple(const Node* n) noexcept nogil:
    """Whether a concat joins whole registers, or the two halves of one."""
    cdef uint32_t i
    if n.bits == 32:
        return n.arity == 2 and arg(n, 0).bits == 16
    for i in range(n.arity - 1):
        if arg(n, i).bits % 32:
            return False
    return True


cdef bint is_one_compare(const Dag* dag, const Node* n) noexcept nogil:
    cdef uint32_t outcomes = predicate_of(n) & ~SIGNED
    if outcomes == 0 or outcomes == ORDERED:
        return False
    if arg(n, 0).bits == 64:  # the scalar unit orders unsigned pairs with a borrow
        if outcomes == EQ or outcomes == NE:
            return n.divergent or has_opcode(dag.target, Opcode.S_CMP_EQ_U64)
        return n.divergent or predicate_of(n) & SIGNED
    return arg(n, 0).bits == 32


cdef bint is_one_access(const Dag* dag, const Node* n) noexcept nogil:
    cdef const Node* data = n if n.op == Op.LOAD else arg(n, 1)
    if arg(n, 0).bits == 32 and n.access.space == Space.CONSTANT32:
        return False
    if n.access.size < 4 and is_scalar_load(n):
        return False
    if n.op == Op.STORE and n.access.size == 2 and data.bits == 16:
        return widest_piece(dag, n) == 2
    return widest_piece(dag, n) == n.access.size and data.bits == align_up(8 * n.access.size, 32)


cdef bint has_scalar_pair_form(const Node* n) noexcept nogil:
    """A 64-bit scalar instruction takes no literal, so with one the halves are cheaper."""
    cdef const Node* last = arg(n, n.arity - 1)
    return not n.divergent and (
        last.op != Op.CONST or LEAST_INLINE_INTEGER <= <int64_t>last.imm <= LARGEST_INLINE_INTEGER
    )


cdef inline bint has_wide_factors(const Node* n) noexcept nogil:
    """A product with a factor that fits in 32 bits needs no more than two instructions anyway."""
    return min(significant_bits(arg(n, 0)), significant_bits(arg(n, 1))) > 33


cdef inline bint has_frexp_bug(const Dag* dag) noexcept nogil:
    return has(dag.target, Feature.FREXP_BUG)


cdef inline bint is_undecided(const Node* fcmp) noexcept nogil:
    return predicate_of(fcmp) != 0 and predicate_of(fcmp) != ORDERED | UNORDERED


cdef bint may_signal(const Dag* dag, const Node* bound) noexcept nogil:
    """In IEEE mode the instructions for fmin and fmax give NaN for a signalling one."""
    cdef bint has_ieee_mode = has(dag.target, Feature.IEEE_MODE_BIT)
    if not has_ieee_mode or dag.kernel.attributes.ignores_ieee or bound.flags & NNAN:
        return False
    return not is_quiet(arg(bound, 0)) or not is_quiet(arg(bound, 1))


# The guard of the combiner

cdef bint accept(Dag* dag, Node* n, Node* better, uint32_t first_new) noexcept nogil:
    cdef bint all_legal = True
    cdef uint32_t queued = dag.worklist.size, i
    if better == n:
        return False
    if dag.phase != Phase.LEGAL or not dag.module.options.legality_guard:
        return True
    for i in reversed(range(first_new, dag.nodes.size)):
        made = dag.nodes[i]
        if made != better and made.op != Op.DEAD and made.uses.size == 0:
            erase(dag, made)
        elif made.op != Op.DEAD:
            all_legal = all_legal and is_legal(dag, made)
    if not all_legal:
        for i in reversed(range(first_new, dag.nodes.size)):
            if dag.nodes[i].op != Op.DEAD:
                erase(dag, dag.nodes[i])
        # Nothing has changed. Left on the worklist, `n` would try the same again, for ever.
        while dag.worklist.size > queued:
            dag.worklist.pop().queued = False
    return all_legal
