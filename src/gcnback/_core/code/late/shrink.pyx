"""Picks the shortest encoding of each instruction, as LLVM's SIShrinkInstructions does.

Expansion gives each vector instruction its long form, which takes any operands. The short form
needs a VGPR as its second source and vcc as its lane mask, so this runs only after allocation, and
commutes the sources where that helps. A multiply-add may become its accumulating or literal form,
a scalar literal moves into a 16-bit immediate, and consecutive image addresses become a tuple.
It ensures that no literal is left in an encoding that has no room for one.
"""
from libc.stdint cimport int16_t, int32_t, uint32_t

from gcnback._core.code.operand_view cimport Tables, exchange_sources, tables_for
from gcnback._core.support.errors cimport ensure
from gcnback._core.target.isa.immediates cimport set_simm16
from gcnback._core.target.isa.inst cimport INLINE_ZERO, LITERAL, Form, Inst
from gcnback._core.target.isa.opcode cimport ABSENT, Format, Opcode, is_valu
from gcnback._core.target.isa.operand_sizes cimport uses_literal
from gcnback._core.target.isa.operands cimport address_start, address_use
from gcnback._core.target.isa.short_form cimport fits_short_form
from gcnback._core.target.processor cimport Feature, has

# The short spellings of a fused multiply-add.
cdef struct FmaForms:
    uint32_t general
    uint32_t accumulating
    uint32_t literal_addend
    uint32_t literal_factor


cdef inline bint exists(const Tables* tables, uint32_t op) noexcept nogil:
    return tables.encodings[op].code != ABSENT


cdef inline bint is_short(const Tables* tables, const Inst* inst) noexcept nogil:
    return inst.form != Form.LONG and tables.encodings[inst.op].format < Format.VOP3


cdef inline bint can_be_short(const Tables* tables, const Inst* inst) noexcept nogil:
    if not exists(tables, inst.op) or tables.encodings[inst.op].format >= Format.VOP3:
        return False
    return fits_short_form(tables.target, &tables.infos[inst.op], inst)


cdef bint try_short_form(const Tables* tables, Inst* inst, uint32_t op) noexcept nogil:
    """Makes the instruction a short `op`, with its first two sources in either order."""
    cdef uint32_t general = inst.op
    inst.op = op
    if not can_be_short(tables, inst):
        # Only multiply-adds come here under another opcode, and their factors commute.
        exchange_sources(inst, tables.infos[op].swapped if op == general else op)
        if not can_be_short(tables, inst):
            exchange_sources(inst, general)
            return False
    inst.form = Form.NATIVE
    return True


cdef FmaForms fma_forms(uint32_t op) noexcept nogil:
    if op in (Opcode.V_FMA_F32, Opcode.V_FMAAK_F32, Opcode.V_FMAMK_F32):
        return FmaForms(Opcode.V_FMA_F32, Opcode.V_FMAC_F32, Opcode.V_FMAAK_F32, Opcode.V_FMAMK_F32)
    if op in (Opcode.V_FMA_F16, Opcode.V_FMAAK_F16, Opcode.V_FMAMK_F16):
        return FmaForms(Opcode.V_FMA_F16, Opcode.V_FMAC_F16, Opcode.V_FMAAK_F16, Opcode.V_FMAMK_F16)
    if op == Opcode.V_FMA_F64:
        return FmaForms(Opcode.V_FMA_F64, Opcode.V_FMAC_F64, 0, 0)
    if op in (Opcode.V_MAD_F32, Opcode.V_MADAK_F32, Opcode.V_MADMK_F32):
        return FmaForms(Opcode.V_MAD_F32, Opcode.V_MAC_F32, Opcode.V_MADAK_F32, Opcode.V_MADMK_F32)
    if op == Opcode.V_FMA_DX9_ZERO_F32:
        return FmaForms(op, Opcode.V_FMAC_DX9_ZERO_F32, 0, 0)
    return FmaForms(0, 0, 0, 0)


cdef bint shrink_fma(const Tables* tables, Inst* inst, FmaForms forms) noexcept nogil:
    cdef bint accumulates = (
        inst.src[2] == inst.dst[0] and inst.mods.op_sel >> 2 & 1 == inst.mods.op_sel >> 3
    )
    inst.op, inst.form = forms.general, Form.NATIVE
    return (
        (accumulates and try_short_form(tables, inst, forms.accumulating))
        or try_short_form(tables, inst, forms.literal_addend)
        or try_short_form(tables, inst, forms.literal_factor)
    )


cdef bint shrink_vector(const Tables* tables, Inst* inst) noexcept nogil:
    if inst.form > Form.LONG or inst.mods.neg | inst.mods.abs | inst.mods.clamp | inst.mods.omod:
        return False
    cdef FmaForms forms = fma_forms(inst.op)
    if forms.general:
        return shrink_fma(tables, inst, forms)
    if inst.form == Form.NATIVE or tables.encodings[inst.op].format >= Format.VOP3:
        return False
    return try_short_form(tables, inst, inst.op)


cdef inline bint is_simm16(uint32_t value) noexcept nogil:
    return <int32_t>value == <int16_t>value


cdef uint32_t immediate_compare(uint32_t op, uint32_t value) noexcept nogil:
    """The s_cmpk for an s_cmp: both come in the order eq, lg, gt, ge, lt, le, signed first."""
    cdef uint32_t index = op - Opcode.S_CMP_EQ_I32, condition = index % 6
    cdef bint is_signed = index < 6 if condition > 1 else is_simm16(value)
    if is_signed:
        return Opcode.S_CMPK_EQ_I32 + condition if is_simm16(value) else 0
    return Opcode.S_CMPK_EQ_U32 + condition if value <= 0xFFFF else 0


cdef bint shrink_scalar(const Tables* tables, Inst* inst) noexcept nogil:
    """Moves a literal into the 16-bit immediate of a SOPK."""
    cdef Inst shorter = inst[0]
    cdef uint32_t op = Opcode.NO_OPCODE
    if inst.op == Opcode.S_MOV_B32:
        op = Opcode.S_MOVK_I32 if is_simm16(inst.literal) else 0
    elif tables.infos[inst.op].swapped:
        if shorter.src[0] == LITERAL:
            exchange_sources(&shorter, tables.infos[inst.op].swapped)
        if shorter.src[0] >= INLINE_ZERO:
            return False
        if Opcode.S_CMP_EQ_I32 <= shorter.op <= Opcode.S_CMP_LE_U32:
            op = immediate_compare(shorter.op, inst.literal)
        elif shorter.src[0] == shorter.dst[0] and is_simm16(inst.literal):
            if shorter.op == Opcode.S_ADD_I32:
                op = Opcode.S_ADDK_I32
            elif shorter.op == Opcode.S_MUL_I32:
                op = Opcode.S_MULK_I32
    if not exists(tables, op):
        return False
    shorter.op = op
    set_simm16(&shorter, inst.literal)
    inst[0] = shorter
    return True


cdef bint join_addresses(const Tables* tables, Inst* inst) noexcept nogil:
    """Makes a tuple of an image's address operands, if they happen to be consecutive."""
    cdef uint32_t i
    for i in range(1, inst.mods.extra_addresses + 1):
        start = address_start(tables.target, &tables.infos[inst.op], &inst.mods, i)
        if inst.src[address_use(i)] != inst.src[0] + start:
            return False
    inst.mods.extra_addresses = 0
    return True


cdef int shrink(Routine* routine) noexcept nogil:
    cdef Tables tables = tables_for(routine.target)
    cdef uint32_t b, format
    cdef bint is_strict = not has(routine.target, Feature.VOP3_LITERAL)
    cdef int shrunk = 0
    cdef Inst* inst
    for b in range(routine.blocks.size):
        for inst in routine.blocks[b].insts:
            format = tables.encodings[inst.op].format
            if is_valu(format):
                shrunk += shrink_vector(&tables, inst)
                if is_strict and uses_literal(tables.shapes, inst):
                    ensure(is_short(&tables, inst), "a literal is left in a VOP3 instruction")
            elif format <= Format.SOPC and uses_literal(tables.shapes, inst):
                if not inst.mods.addressing:  # else the literal is a symbol
                    shrunk += shrink_scalar(&tables, inst)
            elif inst.mods.extra_addresses:
                shrunk += join_addresses(&tables, inst)
    return shrunk
