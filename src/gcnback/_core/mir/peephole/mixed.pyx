"""A conversion from half to float goes if every one of its users can do it instead.

    %1 = v_cvt_f32_f16 %h
    %2 = v_fma_f32 %1, %x, %y           =>      %2 = v_fma_mix_f32 %h, %x, %y op_sel_hi:[1,0,0]
    %3 = v_fma_f32 %1, %z, %2                   %3 = v_fma_mix_f32 %h, %z, %2 op_sel_hi:[1,0,0]

One walk counts the users that are willing, and a second changes them. Where the processor issues
two plain multiply-adds at once, a mixed one costs half a slot more. It is then willing only if its
share of the conversions that go comes to as much.
"""
from libc.stdint cimport uint32_t

from gcnback._core.mir.dead_code cimport remove_if_dead
from gcnback._core.mir.ir cimport Operand, is_vector, set_use
from gcnback._core.mir.operand_limits cimport Fit, fit
from gcnback._core.mir.peephole.modifiers cimport constant_held
from gcnback._core.mir.peephole.sdwa cimport WORD_1
from gcnback._core.target.isa.inst cimport Form
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode
from gcnback._core.target.processor cimport Feature, Target, has

cdef enum:
    SOURCES = 3
    ONE_SLOT = 840  # Every count of users up to eight divides it.


cdef Instr* widening_of(const Instr* user, uint32_t index) noexcept nogil:
    use = &user.uses[index]
    if not is_vector(use) or user.mods.op_sel_hi >> index & 1:
        return NULL
    made = use.value.definition
    if made.op != Opcode.V_CVT_F32_F16 or made.block != user.block or made.flags != user.flags:
        return NULL
    if made.form not in (Form.LONG, Form.SDWA) or made.mods.clamp or made.mods.omod:
        return NULL
    if made.mods.neg or made.mods.abs or not is_vector(made.uses):
        return NULL
    return made if made.uses[0].value.bank == use.value.bank else NULL


cdef bint is_willing(const Target* target, const Instr* instr) noexcept nogil:
    cdef uint32_t saved = 0, i
    if instr.block == NULL or instr.form != Form.LONG or instr.mods.omod:
        return False
    if instr.op != Opcode.V_FMA_F32:
        return instr.op in (Opcode.V_FMA_MIX_F32, Opcode.V_FMA_MIXLO_F16, Opcode.V_FMA_MIXHI_F16)
    cdef Instr trial = instr[0]
    trial.op = Opcode.V_FMA_MIX_F32
    if fit(target, &trial) != Fit.FITS:
        return False
    for i in range(SOURCES):
        if widening_of(instr, i) != NULL:
            saved += ONE_SLOT // instr.uses[i].value.use_count
    return 2 * saved >= ONE_SLOT or not has(target, Feature.DUAL_ISSUE)


cdef bint find_high_half(const Instr* widening, Operand* source) noexcept nogil:
    """Gives the register that has the half, and says whether that is its high one."""
    source[0] = widening.uses[0]
    if widening.mods.op_sel & 1 or widening.form == Form.SDWA:
        return widening.mods.op_sel & 1 or widening.mods.src_sel[0] == WORD_1
    shift = source.value.definition
    if shift.op != Opcode.V_LSHRREV_B32 or shift.form != Form.LONG or shift.flags != widening.flags:
        return False
    if constant_held(&shift.uses[0]) != 16 or not is_vector(&shift.uses[1]):
        return False
    if shift.uses[1].value.bank != source.value.bank:
        return False
    source[0] = shift.uses[1]
    return True


cdef void absorb_widening(Instr* instr, uint32_t index, Instr* widening) noexcept nogil:
    cdef Operand source
    if instr.op == Opcode.V_FMA_F32:
        instr.op = Opcode.V_FMA_MIX_F32
    if find_high_half(widening, &source):
        instr.mods.op_sel |= 1 << index
    instr.mods.op_sel_hi |= 1 << index
    set_use(instr, index, source)
    remove_if_dead(widening)


cdef int mix_precisions(Function* function, Vec[Instr*] readers) noexcept nogil:
    cdef uint32_t* willing = NULL  # By value: how many of its uses are.
    cdef uint32_t kept = 0, count = 0, i
    if not has_opcode(function.target, Opcode.V_FMA_MIX_F32):
        return 0
    for instr in readers:
        if is_willing(function.target, instr):
            readers.items[kept], kept = instr, kept + 1
            if willing == NULL:
                willing = function.arena.make[uint32_t](function.values.size)
            for i in range(SOURCES):
                if widening_of(instr, i) != NULL:
                    willing[instr.uses[i].value.id] += 1
    for instr in readers.items[:kept]:
        for i in range(SOURCES):
            widening, widened = widening_of(instr, i), instr.uses[i].value
            if widening != NULL and willing[widened.id] == widened.use_count:
                willing[widened.id] -= 1
                absorb_widening(instr, i, widening)
                count += 1
    return count
