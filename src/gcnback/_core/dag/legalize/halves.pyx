"""Superword-level parallelism for 16-bit values, from the concats that pack them:

    concat (add a0, b0), (add a1, b1)   =>   v_pk_add_u16 (concat a0, a1), (concat b0, b1)

It runs as legalization begins, since a 16-bit integer operation is about to become a 32-bit one.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport concat, constant, erase, extract, find, make, make2, replace
from gcnback._core.dag.immediates cimport bit_offset
from gcnback._core.dag.legality cimport is_legal, is_quiet
from gcnback._core.dag.modifiers cimport CLAMP_AT
from gcnback._core.dag.node cimport NodePointer, Op, arg, derive_from, resolved
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode


cdef inline uint64_t clamped(uint64_t opcode) noexcept nogil:
    return opcode | 1ULL << <uint32_t>CLAMP_AT


cdef inline bint is_strict_bound(Op op) noexcept nogil:
    return op == Op.FMINIMUM or op == Op.FMAXIMUM


cdef uint64_t instruction_for(Op op) noexcept nogil:
    """The imm of a `machine` node, or 0."""
    if op == Op.ADD or op == Op.SUB:
        return Opcode.V_PK_ADD_U16 if op == Op.ADD else Opcode.V_PK_SUB_U16
    if op == Op.UADDSAT or op == Op.USUBSAT:
        return clamped(Opcode.V_PK_ADD_U16 if op == Op.UADDSAT else Opcode.V_PK_SUB_U16)
    if op == Op.SADDSAT or op == Op.SSUBSAT:
        return clamped(Opcode.V_PK_ADD_I16 if op == Op.SADDSAT else Opcode.V_PK_SUB_I16)
    if op == Op.SMIN or op == Op.SMAX or op == Op.ABS:
        return Opcode.V_PK_MIN_I16 if op == Op.SMIN else Opcode.V_PK_MAX_I16
    if op == Op.UMIN or op == Op.UMAX:
        return Opcode.V_PK_MIN_U16 if op == Op.UMIN else Opcode.V_PK_MAX_U16
    if op == Op.FMIN or op == Op.FMAX:
        return Opcode.V_PK_MIN_F16 if op == Op.FMIN else Opcode.V_PK_MAX_F16
    if is_strict_bound(op):
        return Opcode.V_PK_MINIMUM_F16 if op == Op.FMINIMUM else Opcode.V_PK_MAXIMUM_F16
    if op == Op.LSHR or op == Op.ASHR:
        return Opcode.V_PK_LSHRREV_B16 if op == Op.LSHR else Opcode.V_PK_ASHRREV_I16
    if op == Op.SHL:
        return Opcode.V_PK_LSHLREV_B16
    return Opcode.V_PK_MUL_LO_U16 if op == Op.MUL else 0


cdef Op operation_for(Op op) noexcept nogil:
    """Where the DAG has one."""
    if op in (Op.AND, Op.OR, Op.XOR):
        return op
    if op == Op.FMA:
        return Op.PK_FMA
    return Op.PK_FADD if op == Op.FADD else Op.PK_FMUL if op == Op.FMUL else Op.DEAD


cdef inline bint is_shift(Op op) noexcept nogil:
    return op in (Op.SHL, Op.LSHR, Op.ASHR)


cdef bint are_twins(const Node* low, const Node* high) noexcept nogil:
    """With no other user, neither can depend on the other."""
    if low.op != high.op or low.bits != 16 or high.bits != 16:
        return False
    if low.uses.size != 1 or high.uses.size != 1 or not (low.divergent and high.divergent):
        return False
    if is_shift(low.op):
        return arg(low, 1).op == Op.CONST and arg(high, 1).op == Op.CONST
    return operation_for(low.op) != Op.DEAD or instruction_for(low.op) != 0


cdef bint pair_for_free(const Node* low, const Node* high) noexcept nogil:
    if low.op == Op.EXTRACT and high.op == Op.EXTRACT:
        return arg(low, 0) == arg(high, 0) and (
            bit_offset(low) % 32 == 0 and bit_offset(high) == bit_offset(low) + 16
        )
    return (low.op == Op.CONST and high.op == Op.CONST) or are_twins(low, high)


cdef bint is_worth_packing(Dag* dag, const Node* low, const Node* high) noexcept nogil:
    """It saves an operation and the packing of the results, which pays for one more pack."""
    cdef uint32_t packs = 0, i
    if not are_twins(low, high) or is_strict_bound(low.op) and not is_legal(dag, low):
        return False
    for i in range(low.arity):
        packs += not pair_for_free(arg(low, i), arg(high, i))
    return packs < 2


cdef inline Node* instruction(Dag* dag, uint64_t imm, Node* a, Node* b) noexcept nogil:
    return make2(dag, Op.MACHINE, 32, a, b, imm, 0)


cdef Node* operand_pair(Dag* dag, Node* low, Node* high, uint32_t index) noexcept nogil:
    a, b = arg(low, index), arg(high, index)
    if is_shift(low.op) and index == 1:
        return constant(dag, 32, a.imm % 16 | b.imm % 16 << 16)
    pair = concat(dag, a, b)
    if low.op in (Op.FMIN, Op.FMAX) and not (is_quiet(a) and is_quiet(b)):
        if not (is_legal(dag, low) and is_legal(dag, high)):  # a signalling NaN would win
            return instruction(dag, Opcode.V_PK_MAX_F16, pair, pair)
    return pair


cdef Node* bound_of_three(Dag* dag, Node* low, Node* high) noexcept nogil:
    """The third operand comes from a like operation within, or else repeats the second."""
    cdef Node* args[3]
    cdef uint32_t side = arg(low, 1).op == low.op
    cdef uint64_t opcode = (
        Opcode.V_PK_MINIMUM3_F16 if low.op == Op.FMINIMUM else Opcode.V_PK_MAXIMUM3_F16
    )
    a, b = arg(low, side), arg(high, side)
    args[0] = operand_pair(dag, low, high, 1 - side)
    if a.op == low.op and is_worth_packing(dag, a, b):
        args[1] = operand_pair(dag, a, b, 0)
        args[2] = operand_pair(dag, a, b, 1)
    else:
        args[1] = args[2] = operand_pair(dag, low, high, side)
    return make(dag, Op.MACHINE, 32, 3, args, opcode, 0)


cdef Node* packed(Dag* dag, Node* low, Node* high) noexcept nogil:
    cdef Node* args[3]
    cdef uint32_t i
    derive_from(dag, low)
    if is_strict_bound(low.op) and has_opcode(dag.target, Opcode.V_PK_MINIMUM3_F16):
        return bound_of_three(dag, low, high)
    for i in range(low.arity):
        args[i] = operand_pair(dag, low, high, i)
    if operation_for(low.op) != Op.DEAD:
        return make(dag, operation_for(low.op), 32, low.arity, args, 0, low.flags & high.flags)
    if low.op == Op.ABS:
        args[1] = instruction(dag, Opcode.V_PK_SUB_I16, constant(dag, 32, 0), args[0])
    elif is_shift(low.op):
        args[0], args[1] = args[1], args[0]
    return instruction(dag, instruction_for(low.op), args[0], args[1])


cdef void pack_halves(Dag* dag, Node* n) noexcept nogil:
    cdef uint32_t arity = n.arity, offset = 0, count = 0, spared = 0, i = 0
    if not has_opcode(dag.target, Opcode.V_PK_FMA_F16):
        return
    cdef Node** parts = dag.arena.make[NodePointer](2 * arity)
    cdef Node** unpacked = parts + arity
    while i < arity:
        part = arg(n, i)
        i += 1
        if offset % 32 == 0 and i < arity and is_worth_packing(dag, part, arg(n, i)):
            unpacked[spared], unpacked[spared + 1] = part, arg(n, i)
            part, i, spared = packed(dag, part, arg(n, i)), i + 1, spared + 2
        parts[count], count = part, count + 1
        offset += part.bits
    if spared:
        derive_from(dag, n)
        replace(dag, n, make(dag, Op.CONCAT, n.bits, count, parts, 0, 0))
    for i in range(spared):
        erase(dag, unpacked[i])


cdef Node* high_twin(Dag* dag, Node* low) noexcept nogil:
    """What a packed operand has beside it for nothing, or NULL if that is not in use."""
    cdef Node* whole
    if low.op == Op.FABS and arg(low, 0).op == Op.EXTRACT:
        whole = high_twin(dag, arg(low, 0))
        return find(dag, Op.FABS, 16, 1, &whole, 0) if whole != NULL else NULL
    if low.op != Op.EXTRACT:
        return low if low.op == Op.CONST else NULL
    whole = arg(low, 0)
    if bit_offset(low) % 32:
        return NULL
    return find(dag, Op.EXTRACT, 16, 1, &whole, bit_offset(low) + 16)


cdef void pack_bounds(Dag* dag, Node* low) noexcept nogil:
    cdef Node* args[2]
    if not has_opcode(dag.target, Opcode.V_PK_FMA_F16) or not low.divergent:
        return
    args[0] = high_twin(dag, arg(low, 0))
    args[1] = high_twin(dag, arg(low, 1))
    if args[0] == NULL or args[1] == NULL:
        return
    high = find(dag, low.op, 16, 2, args, 0)
    if high == NULL or high == low or high.uses.size == 0 or arg(high, 0) != args[0]:
        return
    both = packed(dag, low, high)
    replace(dag, low, extract(dag, both, 0, 16))
    replace(dag, resolved(high), extract(dag, both, 16, 16))
