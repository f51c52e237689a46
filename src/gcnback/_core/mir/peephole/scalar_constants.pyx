"""Before gfx10 a long encoding takes no literal, and on every processor few doubles fit in one. So
fold-operands leaves such a constant in VGPRs. The scalar unit can make it instead, beside the
vector work of other waves, if every user has room on the constant bus:

    %1:v1 = p_copy 0x7fff                   %1:s1 = p_copy 0x7fff
    %2:v1 = v_add3_u32 %x, %y, %1     =>    %2:v1 = v_add3_u32 %x, %y, %1

A constant changes its bank for all of its users or for none, so no instruction is added.
"""
from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport Bank, Instr, Operand, OperandKind, Value
from gcnback._core.mir.operand_limits cimport Fit, fit
from gcnback._core.target.isa.inst cimport NO_REG, Form
from gcnback._core.target.isa.opcode cimport IN_SGPR, Opcode, Trait, format_of, is_valu, op_info
from gcnback._core.target.processor cimport Feature, Target, has

cdef enum:
    NEEDS_VGPRS = Trait.TIED | Trait.MATRIX | Trait.CROSS_LANE | Trait.HAS_EFFECT

cdef struct Reader:
    Instr* instr
    Reader* next

cdef struct Candidate:
    bint is_open  # All uses so far could be scalar.
    Reader* readers


cdef inline bint is_vector_constant(const Target* target, const Value* value) noexcept nogil:
    """Where every encoding takes a literal, what is left has so many users that it costs little."""
    cdef const Instr* copy = value.definition
    if value.bank != Bank.VGPR or value.use_count == 0 or copy == NULL or copy.flags:
        return False
    if copy.op == Opcode.P_COPY and value.size == 1 and not has(target, Feature.VOP3_LITERAL):
        return copy.uses[0].kind == OperandKind.IMMEDIATE
    return copy.op == Opcode.P_V_MOV_B64


cdef bint may_be_scalar(const Target* target, const Instr* instr, uint32_t index) noexcept nogil:
    cdef const Operand* use = &instr.uses[index]
    info = op_info(instr.op)
    if not is_valu(format_of(target, instr.op)) or instr.form != Form.LONG:
        return False
    if info.traits & NEEDS_VGPRS or use.size != use.value.size or use.reg != NO_REG:
        return False
    return info.uses[index].places & IN_SGPR != 0


cdef void find_readers(Function* function, Candidate* candidates) noexcept nogil:
    cdef Reader* reader
    cdef uint32_t i
    for block in function.blocks:
        for instr in block.instrs:
            for i in range(instr.use_count):
                use = &instr.uses[i]
                if use.kind == OperandKind.VALUE and candidates[use.value.id].is_open:
                    candidate = &candidates[use.value.id]
                    candidate.is_open = may_be_scalar(function.target, instr, i)
                    reader = function.arena.make[Reader]()
                    reader.instr, reader.next = instr, candidate.readers
                    candidate.readers = reader


cdef bint try_scalar_bank(const Target* target, Value* value, const Reader* reader) noexcept nogil:
    value.bank = Bank.SGPR
    while reader != NULL:
        if fit(target, reader.instr) != Fit.FITS:
            value.bank = Bank.VGPR
            return False
        reader = reader.next
    value.divergent, value.definition.op = False, Opcode.P_COPY
    return True


cdef int make_constants_scalar(Function* function) noexcept nogil:
    cdef Candidate* candidates = NULL
    cdef int count = 0
    for value in function.values:
        if is_vector_constant(function.target, value):
            if candidates == NULL:
                candidates = function.arena.make[Candidate](function.values.size)
            candidates[value.id].is_open = True
    if candidates == NULL:
        return 0
    find_readers(function, candidates)
    for value in function.values:
        if candidates[value.id].is_open:
            count += try_scalar_bank(function.target, value, candidates[value.id].readers)
    return count
