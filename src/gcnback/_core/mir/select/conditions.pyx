"""A sum and its carry are two pure nodes on the same operands, so that either can die or be
rewritten alone. `sum_of` finds one from the other by hash-consing, and one instruction then defines
both. A scalar condition lives in SCC, and a vector one in a lane mask.
"""
from libc.stdint cimport int64_t, uint32_t

from gcnback._core.dag.builder cimport find
from gcnback._core.dag.immediates cimport predicate_of
from gcnback._core.dag.legality cimport LARGEST_INLINE_INTEGER, LEAST_INLINE_INTEGER
from gcnback._core.dag.node cimport EQ, GT, LE, LT, NE, ORDERED, SIGNED, Op, arg
from gcnback._core.mir.ir cimport Bank, Instr, Operand, OperandKind, Value, new_value, part, set_def
from gcnback._core.mir.select.state cimport (
    as_scalar, as_scc, as_vector, choice, emit, emit2, emit3, emit_on_nodes, emit_pair, exec_mask,
    is_absorbable, own, result, vector_constant,
)
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode

cdef enum:
    LARGEST_FUSED_SHIFT = 4  # v_lshl_add_u64 shifts by no more.


cdef uint32_t vector_compare(const Node* n) noexcept nogil:
    """The table lists each group of compares in the order of the predicates, from LT."""
    cdef uint32_t bits = arg(n, 0).bits
    if n.op == Op.FCMP:
        first = Opcode.V_CMP_LT_F32 if bits == 32 else Opcode.V_CMP_LT_F64
        return (Opcode.V_CMP_LT_F16 if bits == 16 else first) + predicate_of(n) - LT
    if predicate_of(n) & SIGNED:
        first = Opcode.V_CMP_LT_I32 if bits == 32 else Opcode.V_CMP_LT_I64
    else:
        first = Opcode.V_CMP_LT_U32 if bits == 32 else Opcode.V_CMP_LT_U64
    return first + (predicate_of(n) & ORDERED) - LT


cdef uint32_t scalar_compare(const Node* n) noexcept nogil:
    cdef uint32_t outcomes = predicate_of(n) & ORDERED
    cdef bint is_signed = predicate_of(n) & SIGNED
    if n.op == Op.FCMP:
        first = Opcode.S_CMP_LT_F16 if arg(n, 0).bits == 16 else Opcode.S_CMP_LT_F32
        return first + predicate_of(n) - LT
    if arg(n, 0).bits == 64:
        return Opcode.S_CMP_EQ_U64 if outcomes == EQ else Opcode.S_CMP_LG_U64
    if outcomes == EQ or outcomes == NE:
        return Opcode.S_CMP_EQ_U32 if outcomes == EQ else Opcode.S_CMP_LG_U32
    if outcomes == LT:
        return Opcode.S_CMP_LT_I32 if is_signed else Opcode.S_CMP_LT_U32
    if outcomes == LE:
        return Opcode.S_CMP_LE_I32 if is_signed else Opcode.S_CMP_LE_U32
    if outcomes == GT:
        return Opcode.S_CMP_GT_I32 if is_signed else Opcode.S_CMP_GT_U32
    return Opcode.S_CMP_GE_I32 if is_signed else Opcode.S_CMP_GE_U32


cdef void select_compare(Selector* s, Node* n) noexcept nogil:
    op = vector_compare(n) if choice(s, n).on_vector else scalar_compare(n)
    emit_on_nodes(s, op, arg(n, 0), arg(n, 1), NULL, NULL)


cdef Op first_result(Op flag) noexcept nogil:
    if flag == Op.CARRY or flag == Op.CARRY3:
        return Op.ADD if flag == Op.CARRY else Op.ADDC
    if flag == Op.BORROW or flag == Op.BORROW3:
        return Op.SUB if flag == Op.BORROW else Op.SUBC
    return Op.DIV_SCALE


cdef Node* sum_of(Selector* s, Node* flag) noexcept nogil:
    cdef Node* args[3]
    cdef uint32_t i
    for i in range(flag.arity):
        args[i] = arg(flag, i)
    total = find(s.dag, first_result(flag.op), arg(flag, 0).bits, flag.arity, args, 0)
    return total if total != NULL and total.block == flag.block else NULL


cdef uint32_t carry_opcode(bint on_vector, bint adds, bint takes_carry) noexcept nogil:
    if on_vector and takes_carry:
        return Opcode.V_ADD_CO_CI_U32 if adds else Opcode.V_SUB_CO_CI_U32
    if on_vector:
        return Opcode.V_ADD_CO_U32 if adds else Opcode.V_SUB_CO_U32
    if takes_carry:
        return Opcode.S_ADDC_U32 if adds else Opcode.S_SUBB_U32
    return Opcode.S_ADD_U32 if adds else Opcode.S_SUB_U32


cdef Value* wanted(Selector* s, Node* n) noexcept nogil:
    if n == NULL or choice(s, n).result.kind == OperandKind.ABSENT:
        return NULL
    choice(s, n).is_selected = True
    return result(s, n).value


cdef void select_carry(Selector* s, Node* n) noexcept nogil:
    cdef bint on_vector = choice(s, n).on_vector
    cdef bint adds = n.op in (Op.ADD, Op.ADDC, Op.CARRY, Op.CARRY3)
    cdef Operand uses[3]
    cdef uint32_t i
    total, carry = n, choice(s, n).partner
    if n.bits == 1:
        total, carry = carry, total
    for i in range(2):
        uses[i] = as_vector(s, arg(n, i)) if on_vector else as_scalar(s, arg(n, i))
    if n.arity == 3:
        uses[2] = as_scalar(s, arg(n, 2)) if on_vector else as_scc(s, arg(n, 2))
    instr = emit(s, carry_opcode(on_vector, adds, n.arity == 3), wanted(s, total), uses)
    if wanted(s, carry) != NULL:
        set_def(instr, 1, wanted(s, carry))


cdef Operand carry_out(Selector* s, Instr* instr) noexcept nogil:
    if instr.defs[1].kind != OperandKind.VALUE:
        set_def(instr, 1, new_value(s.function, Bank.SGPR, exec_mask(s).size))
        instr.defs[1].value.is_mask = instr.defs[1].value.divergent = True
    return instr.defs[1]


cdef void select_shifted_add(Selector* s, Node* base, Node* offset) noexcept nogil:
    cdef uint32_t shift = 0
    if offset.op == Op.SHL and arg(offset, 1).op == Op.CONST:
        if arg(offset, 1).imm <= LARGEST_FUSED_SHIFT and is_absorbable(s, offset):
            offset, shift = arg(offset, 0), arg(offset, 1).imm
    x, y = as_vector(s, offset), as_vector(s, base)
    emit3(s, Opcode.V_LSHL_ADD_U64, own(s), x, vector_constant(s, shift, 1), y)


cdef inline bint suits_pair(const Node* n) noexcept nogil:
    """Whether one operand of 64 bits holds it, with no moves."""
    if n.op == Op.CONST:
        return LEAST_INLINE_INTEGER <= <int64_t>n.imm < 1LL << 31
    return n.op != Op.CONCAT or arg(n, 1).op != Op.CONST


cdef void select_pointer_add(Selector* s, Node* n) noexcept nogil:
    cdef bint on_vector = choice(s, n).on_vector
    if on_vector and has_opcode(s.target, Opcode.V_LSHL_ADD_U64):
        if arg(n, 1).op != Op.CONST or arg(n, 1).imm <= LARGEST_INLINE_INTEGER:
            select_shifted_add(s, arg(n, 0), arg(n, 1))
            return
    x = as_vector(s, arg(n, 0)) if on_vector else as_scalar(s, arg(n, 0))
    y = as_vector(s, arg(n, 1)) if on_vector else as_scalar(s, arg(n, 1))
    if not on_vector and has_opcode(s.target, Opcode.S_ADD_NC_U64) and suits_pair(arg(n, 1)):
        emit2(s, Opcode.S_ADD_NC_U64, own(s), x, y)
        return
    low = emit2(s, carry_opcode(on_vector, True, False), NULL, part(x, 0, 1), part(y, 0, 1))
    carry = carry_out(s, low)
    high = emit3(s, carry_opcode(on_vector, True, True), NULL, part(x, 1, 1), part(y, 1, 1), carry)
    emit_pair(s, own(s), low.defs[0], high.defs[0])


cdef void select_div_scale(Selector* s, Node* n) noexcept nogil:
    op = Opcode.V_DIV_SCALE_F32 if arg(n, 0).bits == 32 else Opcode.V_DIV_SCALE_F64
    scaled, flag = n, choice(s, n).partner
    if n.bits == 1:
        scaled, flag = flag, scaled
    x, y, z = as_vector(s, arg(n, 0)), as_vector(s, arg(n, 1)), as_vector(s, arg(n, 2))
    instr = emit3(s, op, wanted(s, scaled), x, y, z)
    if wanted(s, flag) != NULL:
        set_def(instr, 1, wanted(s, flag))
