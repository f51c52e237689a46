from libc.stdint cimport int64_t

from gcnback._core.dag.builder cimport erase
from gcnback._core.dag.known_bits cimport significant_bits
from gcnback._core.dag.node cimport (
    EQ, INVARIANT, NE, NNAN, OP_FLOAT, SIGNED, VOLATILE, Op, Phase, arg, has_trait, is_pinned,
)
from gcnback._core.support.bits cimport align_up, bit_length
from gcnback._core.support.floats cimport float_value
from gcnback._core.target.abi.kernel cimport Space
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode
from gcnback._core.target.processor cimport Feature, has

# Sets of widths, in which a power of two stands for itself.
cdef enum:
    BOOLEAN = 1
    HALF = 16
    WORD = 32
    PAIR = 64
    FLOATS = HALF | WORD | PAIR
    EVERY = 2  # no operation is legal at two bits alone


cdef inline uint32_t width_of(const Node* n) noexcept nogil:
    return EVERY | n.bits * (n.bits & (n.bits - 1) == 0)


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


cdef uint32_t widest_piece(const Dag* dag, const Node* n) noexcept nogil:
    cdef uint32_t size = n.access.size, limit = 16, alignment = 1U << min(n.access.align_log2, 4)
    if is_scalar_load(n):
        limit = 64
    elif n.access.space == Space.LDS:  # twice the alignment is for the two-address forms
        limit = min(max(2 * alignment, 4U), 16U)
    elif n.access.space == Space.PRIVATE and not has(dag.target, Feature.ARCHITECTED_SCRATCH):
        limit = min(alignment, 4U)  # the lanes' dwords are interleaved
    elif n.access.space == Space.FLAT and lds_needs_alignment(dag):
        limit = max(alignment, 4U)
    elif 12 <= size < 16:
        return 12
    return 1U << bit_length(min(size, limit)) - 1


cdef bint is_quiet(const Node* n) noexcept nogil:
    if n.op == Op.FNEG or n.op == Op.FABS:
        n = arg(n, 0)
    if n.op == Op.CONST:
        return float_value(n.imm, n.bits) == float_value(n.imm, n.bits)
    if n.op in (Op.PK_FADD, Op.PK_FMUL, Op.PK_FMA):
        return False  # not when its halves are read as one number
    return has_trait(n.op, OP_FLOAT) or n.op in (Op.SITOFP, Op.UITOFP, Op.DIV_FIXUP)


cdef bint is_legal_concat(const Node* n) noexcept nogil:
    cdef uint32_t i
    if n.bits == 32:
        return n.arity == 2 and arg(n, 0).bits == 16
    for i in range(n.arity - 1):
        if arg(n, i).bits % 32:
            return False
    return True


cdef bint is_legal_compare(const Node* n) noexcept nogil:
    cdef uint32_t outcomes = n.imm & ~SIGNED
    if outcomes == 0 or outcomes == 7:
        return False
    if arg(n, 0).bits == 64:  # the scalar unit orders unsigned pairs with a borrow
        return n.divergent or n.imm & SIGNED or outcomes == EQ or outcomes == NE
    return arg(n, 0).bits == 32


cdef bint is_legal_access(const Dag* dag, const Node* n) noexcept nogil:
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
    return not n.divergent and (last.op != Op.CONST or -16 <= <int64_t>last.imm <= 64)


cdef bint is_scalar_product(const Dag* dag, const Node* n) noexcept nogil:
    """Of 64 bits. Factors that fit in 32 need no more than two instructions anyway."""
    if n.divergent or not has_opcode(dag.target, Opcode.S_MUL_U64):
        return False
    return min(significant_bits(arg(n, 0)), significant_bits(arg(n, 1))) > 33


cdef bint may_signal(const Dag* dag, const Node* bound) noexcept nogil:
    """In IEEE mode the instructions for fmin and fmax give NaN for a signalling one."""
    cdef bint has_ieee_mode = has(dag.target, Feature.IEEE_MODE_BIT)
    if not has_ieee_mode or dag.kernel.attributes.ignores_ieee or bound.flags & NNAN:
        return False
    return not is_quiet(arg(bound, 0)) or not is_quiet(arg(bound, 1))


cdef inline uint32_t fixed_widths(Op op) noexcept nogil:
    """Those at which the operation is always legal. This compiles to a table."""
    if op in (Op.CONST, Op.UNDEF, Op.INPUT, Op.ADDRESS, Op.FUNCTION_ADDRESS, Op.MACHINE,
              Op.INTERPOLATE, Op.PARAMETER, Op.SCALAR_PARAMETER, Op.STACK_ARGUMENTS, Op.WAVE_ID,
              Op.FRAME):  # after layout, only a function's frame itself
        return EVERY
    elif op in (Op.ADD, Op.SUB, Op.MUL, Op.MULHU, Op.MULHS, Op.ADDC, Op.SUBC, Op.SMIN, Op.SMAX,
                Op.UMIN, Op.UMAX, Op.BITREVERSE, Op.MUL_U24, Op.MUL_I24, Op.CTPOP, Op.BFI, Op.UBFE,
                Op.SBFE, Op.PERM, Op.FFBH, Op.FFBL, Op.MBCNT_LO, Op.MBCNT_HI, Op.APERTURE,
                Op.PK_FADD, Op.PK_FMUL, Op.PK_FMA):
        return WORD
    elif op in (Op.AND, Op.OR, Op.XOR):
        return BOOLEAN | WORD
    elif op in (Op.SELECT, Op.FSUB, Op.EXP2_APPROX, Op.LOG2_APPROX, Op.SIN_TURNS, Op.COS_TURNS,
                Op.FMED3):
        return HALF | WORD
    elif op in (Op.SHL, Op.LSHR, Op.ASHR, Op.LDEXP, Op.DIV_SCALE, Op.DIV_FMAS):
        return WORD | PAIR
    elif op == Op.PTR_ADD:
        return PAIR
    elif op in (Op.FADD, Op.FMUL, Op.FMA, Op.FNEG, Op.FABS, Op.FFLOOR, Op.FCEIL, Op.FTRUNC,
                Op.FRINT, Op.CANONICALIZE, Op.RCP, Op.RSQ, Op.SQRT_APPROX, Op.FRACT, Op.FREXP_MANT,
                Op.DIV_FIXUP):
        return FLOATS
    elif op in (Op.FCLASS, Op.DIV_SCALE_FLAG):
        return BOOLEAN
    return 0


cdef uint32_t further_widths(const Dag* dag, const Node* n) noexcept nogil:
    """Those that depend on the node or the processor."""
    cdef Op op = n.op
    if op == Op.MUL:
        return PAIR if n.bits == 64 and is_scalar_product(dag, n) else 0
    if op in (Op.AND, Op.OR, Op.XOR, Op.SELECT):
        return PAIR if has_scalar_pair_form(n) else 0
    if op in (Op.FSHR, Op.UADDSAT, Op.USUBSAT, Op.SADDSAT, Op.SSUBSAT):
        return WORD if n.divergent else 0
    if op == Op.MAD_U64 or op == Op.MAD_I64:
        return PAIR if n.divergent else 0
    if op == Op.ABS:
        return 0 if n.divergent else WORD
    if op == Op.FMIN or op == Op.FMAX:
        return 0 if may_signal(dag, n) else FLOATS
    if op == Op.FMINIMUM or op == Op.FMAXIMUM:
        if has_opcode(dag.target, Opcode.V_MINIMUM_F32):
            return FLOATS
        return WORD if has_opcode(dag.target, Opcode.V_MINIMUM3_F32) else 0
    if op in (Op.PK_FADD, Op.PK_FMUL, Op.PK_FMA):
        return PAIR if has_opcode(dag.target, Opcode.V_PK_FMA_F32) else 0
    if op in (Op.FPEXT, Op.FPTRUNC):
        return FLOATS if n.bits == 32 or arg(n, 0).bits == 32 else 0
    if op in (Op.SITOFP, Op.UITOFP):
        return WORD | PAIR if arg(n, 0).bits == 32 else 0
    if op in (Op.FPTOSI, Op.FPTOUI, Op.FREXP_EXP):
        return 0 if arg(n, 0).bits == 16 else WORD
    if op in (Op.CARRY, Op.BORROW, Op.CARRY3, Op.BORROW3):
        return BOOLEAN if arg(n, 0).bits == 32 else 0
    if op == Op.FCMP:
        return 0 if n.imm in (0, 15) else BOOLEAN
    if op == Op.INVERSE_BALLOT:
        return 0 if arg(n, 0).divergent else BOOLEAN
    return 0


cdef bint is_legal(const Dag* dag, const Node* n) noexcept nogil:
    cdef Op op = n.op
    if fixed_widths(op) & width_of(n):
        return True
    if op == Op.EXTRACT:
        return n.bits > 1 and (n.imm % 32 == 0 or (n.imm % 32 == 16 and n.bits == 16))
    if op == Op.LOAD or op == Op.STORE:
        return is_legal_access(dag, n)
    if op == Op.ARGUMENT:
        return n.imm % 4 == 0 and n.bits % 32 == 0
    if op == Op.ANYEXT:
        return arg(n, 0).bits > 1 and n.bits == 32
    if op == Op.CONCAT:
        return is_legal_concat(n)
    if op == Op.ICMP:
        return is_legal_compare(n)
    if op == Op.PHI or op == Op.FREEZE:
        return n.bits <= 32 or n.bits == 64 or n.imm != 0  # see dag/combine/widen_phis.pxd
    return is_pinned(n) or further_widths(dag, n) & width_of(n)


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
