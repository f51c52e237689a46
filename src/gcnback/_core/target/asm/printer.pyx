"""Prints an instruction so that llvm-mc assembles it to the words that encode gives."""
from libc.stdint cimport int16_t
from libc.string cimport strcspn, strstr

from gcnback._core.target.asm.spelling cimport (
    dimension_names, export_target_names, flag_names, hint_names, op_sel_sources, scope_names,
    selects_byte, source_names,
)
from gcnback._core.target.isa.counters cimport WaitCounts, counter_limits, wait_counts
from gcnback._core.target.isa.dpp_controls cimport (
    ROW_LANES, ROW_MIRROR, ROW_SHARE, ROW_SHL, WAVE_SHIFT_STEP, WAVE_SHL,
)
from gcnback._core.target.isa.encode cimport MAX_DWORDS, encode
from gcnback._core.target.isa.formats cimport SCALE_A
from gcnback._core.target.isa.immediates cimport (
    attribute_channel, attribute_number, attribute_parameter, dpp_control, export_target,
    memory_offset, paired_offset, simm16, truth_table,
)
from gcnback._core.target.isa.inst cimport (
    A16, ADDR64, AGPR0, ARRAYED, COMPRESSED, D16, DLC, DONE, EXEC, GLC, HIGH_RESULT, IDXEN,
    INLINE_ZERO, LITERAL, LWE, M0, NO_REG, NULL_REG, OFFEN, R128, SCC, SCC_CACHE, SCOPE_SYSTEM,
    SHARED_BASE, SLC, TFE, TTMP0, UNNORMALIZED, VCC, VGPR0, Form, is_inline_constant, is_vgpr,
)
from gcnback._core.target.isa.layout cimport (
    first_ttmp, has_field, has_truth_table, is_atomic, is_mixed_precision, is_prefetch, names_half,
    repeats_result, scalar_offset, scalar_offset_unit, spells_m0, writes_only_exec,
)
from gcnback._core.target.isa.opcode cimport (
    IMAGE_MOVES_RAY, IMAGE_RAY, IMAGE_SAMPLER, Format, OpInfo, Opcode, Slot, Trait, constant_code,
    format_of, is_buffer, is_salu, is_valu, mnemonic, op_info,
)
from gcnback._core.target.isa.operands cimport (
    address_register, address_size, def_dwords, image_data_dwords, most_address_operands,
    takes_immediate, use_dwords,
)
from gcnback._core.target.isa.rays cimport HIT_DWORDS, MOVED_ORIGIN
from gcnback._core.target.isa.short_form cimport takes_high_halves
from gcnback._core.target.processor cimport Family, Feature, has

cdef struct Printer:
    Arena* arena
    Text* out
    const Target* target
    const Inst* inst
    const OpInfo* info
    uint32_t format
    const char* label
    const char* separator  # before the next operand
    uint32_t spelled  # the op_sel bits that .l and .h have stated


cdef inline void put(Printer* p, const char* text) noexcept nogil:
    p.out.put(p.arena, text)


cdef void put_number(Printer* p, const char* pattern, int number) noexcept nogil:
    p.out.format(p.arena, pattern, number)


cdef void put_choice(Printer* p, const char* choices, uint32_t index) noexcept nogil:
    """Prints one of the choices, which each end in a bar; `?` if there are too few."""
    while index and choices[0]:
        choices += strcspn(choices, "|") + 1
        index -= 1
    if choices[0]:
        p.out.put(p.arena, choices, strcspn(choices, "|"))
    else:
        put(p, "?")


cdef void next_operand(Printer* p) noexcept nogil:
    put(p, p.separator)
    p.separator = ", "


cdef void put_range(Printer* p, const char* file, uint32_t first, uint32_t dwords) noexcept nogil:
    if dwords == 1:
        p.out.format(p.arena, "%s%u", file, first)
    else:
        p.out.format(p.arena, "%s[%u:%u]", file, first, first + dwords - 1)


cdef void put_pair(Printer* p, const char* name, uint32_t operand, uint32_t dwords) noexcept nogil:
    put(p, name)
    put_choice(p, "|_lo|_hi|", 1 + operand % 2 if dwords == 1 else 0)


cdef void put_register(Printer* p, uint32_t operand, uint32_t dwords) noexcept nogil:
    if operand == NO_REG:
        put(p, "off")
    elif operand >= AGPR0:
        put_range(p, "a", operand - AGPR0, dwords)
    elif operand >= VGPR0:
        put_range(p, "v", operand - VGPR0, dwords)
    elif operand < p.target.sgpr_codes:
        put_range(p, "s", operand, dwords)
    elif operand < min(p.target.sgpr_codes + 2, <uint32_t>VCC):
        put_pair(p, "flat_scratch", operand, dwords)
    elif operand < VCC:
        put_pair(p, "xnack_mask", operand, dwords)
    elif operand < TTMP0:
        put_pair(p, "vcc", operand, dwords)
    elif operand < first_ttmp(p.target):
        put_pair(p, "tba" if operand < TTMP0 + 2 else "tma", operand, dwords)
    elif operand < M0:
        put_range(p, "ttmp", operand - first_ttmp(p.target), dwords)
    elif operand <= NULL_REG:
        put_choice(p, "m0|null|", operand - M0)
    elif operand <= EXEC + 1:
        put_pair(p, "exec", operand, dwords)
    elif operand == SCC:
        put(p, "src_scc")
    else:
        put(p, "src_")
        put_choice(p, source_names(), operand - SHARED_BASE)


cdef void print_register(
    Arena* arena, const Target* target, uint32_t operand, uint32_t dwords, Text* out
) noexcept nogil:
    cdef Printer p
    p.arena, p.out, p.target = arena, out, target
    put_register(&p, operand, dwords)


cdef void put_value(Printer* p, uint32_t operand, const Slot* slot, uint32_t dwords) noexcept nogil:
    if operand == LITERAL:
        if p.label != NULL:
            put(p, p.label)
        elif slot.fixed or constant_code(p.target, slot, p.inst.literal) == LITERAL:
            put_number(p, "0x%x", p.inst.literal)
        else:
            put_number(p, "lit(0x%x)", p.inst.literal)
    elif not is_inline_constant(operand):
        put_register(p, operand, dwords)
    elif operand >= 240:
        put_choice(p, "0.5|-0.5|1.0|-1.0|2.0|-2.0|4.0|-4.0|0.15915494|", operand - 240)
        if operand == 248 and slot.bits == 64 and not slot.is_packed:
            put(p, "309189532")
    else:
        put_number(p, "%d", operand - INLINE_ZERO if operand <= 192 else 192 - <int>operand)


cdef bint needs_true16_mode(const Target* target, const Inst* inst) noexcept nogil:
    """For gfx12, llvm-mc reads .l and .h only with an option, and few opcodes take op_sel."""
    cdef uint32_t op = inst.op, format = format_of(target, op)
    if target.family < Family.GFX12 or has(target, Feature.HIGH_HALF_OPERANDS):
        return False
    if op == Opcode.V_MOV_B16 or op == Opcode.V_SWAP_B16:
        return True
    if inst.mods.op_sel == 0:
        return False
    if format == Format.VOP3:
        return not takes_high_halves(target, op)
    if op == Opcode.V_CVT_PK_F32_FP8 or op == Opcode.V_CVT_PK_F32_BF8:
        return inst.form != Form.LONG
    return Format.VOP1 <= format < Format.VOP3 and not selects_byte(target, op)


cdef void put_half(Printer* p, uint32_t operand, const Slot* slot, uint32_t bit) noexcept nogil:
    if not (has(p.target, Feature.HIGH_HALF_OPERANDS) or needs_true16_mode(p.target, p.inst)):
        return
    if is_vgpr(operand) and names_half(p.target, slot):
        put(p, ".h" if p.inst.mods.op_sel & bit else ".l")
        p.spelled |= bit


cdef void put_def(Printer* p, uint32_t index) noexcept nogil:
    next_operand(p)
    put_register(p, p.inst.dst[index], def_dwords(p.target, p.inst, p.info, p.format, index))
    put_half(p, p.inst.dst[index], &p.info.defs[index], HIGH_RESULT)


cdef void put_use(Printer* p, uint32_t use) noexcept nogil:
    cdef uint32_t operand = p.inst.src[use], bit = 1 << use
    cdef bint is_inline = p.format != Format.VOP3P or is_mixed_precision(p.info)
    cdef bint negates = is_inline and p.inst.mods.neg & bit
    cdef bint is_absolute = is_inline and p.inst.mods.abs & bit
    # A minus before a number would make another number.
    cdef bint spells_neg = negates and not is_absolute and INLINE_ZERO <= operand < VGPR0
    cdef bint extends = p.inst.mods.sext & bit
    next_operand(p)
    put(p, "sext(" if extends else "neg(" if spells_neg else "-" if negates else "")
    put(p, "|" if is_absolute else "")
    put_value(p, operand, &p.info.uses[use], use_dwords(p.target, p.inst, p.info, p.format, use))
    put_half(p, operand, &p.info.uses[use], bit)
    put(p, "|" if is_absolute else "")
    put(p, ")" if extends or spells_neg else "")


cdef void put_alu_operands(Printer* p) noexcept nogil:
    cdef uint32_t i
    for i in range(p.info.def_count):
        if p.info.defs[i].fixed or (i and p.info.defs[i].bits):
            continue
        if not (p.format == Format.VOPC and writes_only_exec(p.target, p.info)):
            put_def(p, i)
    for i in range(p.info.use_count):
        if p.info.uses[i].fixed not in (0, LITERAL) or repeats_result(p.info, i):
            continue
        if p.info.uses[i].bits or p.inst.form < Form.DUAL_X:
            put_use(p, i)


cdef void put_waitcnt(Printer* p, uint32_t imm) noexcept nogil:
    cdef WaitCounts counts = wait_counts(p.target, imm), limits = counter_limits(p.target)
    if counts.vmcnt != limits.vmcnt:
        put_number(p, " vmcnt(%d)", counts.vmcnt)
    if counts.expcnt != limits.expcnt:
        put_number(p, " expcnt(%d)", counts.expcnt)
    if counts.lgkmcnt != limits.lgkmcnt or (
        counts.vmcnt == limits.vmcnt and counts.expcnt == limits.expcnt
    ):
        put_number(p, " lgkmcnt(%d)", counts.lgkmcnt)


cdef void put_delay(Printer* p, uint32_t imm) noexcept nogil:
    cdef const char* causes = (
        "NO_DEP|VALU_DEP_1|VALU_DEP_2|VALU_DEP_3|VALU_DEP_4|TRANS32_DEP_1|TRANS32_DEP_2|"
        "TRANS32_DEP_3|FMA_ACCUM_CYCLE_1|SALU_CYCLE_1|SALU_CYCLE_2|SALU_CYCLE_3|"
    )
    put(p, " instid0(")
    put_choice(p, causes, imm & 15)
    if imm >> 4:
        put(p, ") | instskip(")
        put_choice(p, "SAME|NEXT|SKIP_1|SKIP_2|SKIP_3|SKIP_4|", imm >> 4 & 7)
        put(p, ") | instid1(")
        put_choice(p, causes, imm >> 7)
    put(p, ")")


cdef void put_hardware_register(Printer* p, uint32_t imm) noexcept nogil:
    next_operand(p)
    p.out.format(p.arena, "hwreg(%u, %u, %u)", imm & 63, imm >> 6 & 31, (imm >> 11) + 1)


cdef void put_scalar(Printer* p) noexcept nogil:
    cdef uint32_t op = p.inst.op, imm = simm16(p.inst)
    if op == Opcode.S_SETREG_B32 or op == Opcode.S_SETREG_IMM32_B32:
        put_hardware_register(p, imm)
        put_alu_operands(p)
        return
    put_alu_operands(p)
    if spells_m0(p.info, p.format):
        put_use(p, 0)
    elif op == Opcode.S_WAITCNT:
        put_waitcnt(p, imm)
    elif op == Opcode.S_DELAY_ALU:
        put_delay(p, imm)
    elif op == Opcode.S_GETREG_B32:
        put_hardware_register(p, imm)
    elif p.info.traits & Trait.IS_BRANCH:
        next_operand(p)
        put(p, p.label if p.label != NULL else p.arena.format("%d", <int16_t>imm))
    elif takes_immediate(op, p.format):
        next_operand(p)
        put_number(p, "%d" if imm < 10 else "0x%x", imm)


cdef void put_list(
    Printer* p, const char* name, uint32_t packed, uint32_t count, uint32_t width
) noexcept nogil:
    cdef uint32_t i
    put(p, name)
    for i in range(count):
        put_number(p, ",%d" if i else ":[%d", packed >> i * width & ((1 << width) - 1))
    put(p, "]")


cdef void put_packed_modifiers(Printer* p) noexcept nogil:
    mods = &p.inst.mods
    cdef uint32_t count = min(p.info.use_count, 3), packed = 0, use
    for use in range(count):
        packed |= p.info.uses[use].is_packed << use
    if p.info.traits & Trait.MATRIX and p.info.use_count == 4:
        put_offset(p, "index_key", mods.op_sel)
    elif mods.op_sel:
        put_list(p, " op_sel", mods.op_sel, count, 1)
    if is_mixed_precision(p.info):
        if mods.op_sel_hi:
            put_list(p, " op_sel_hi", mods.op_sel_hi, count, 1)
        return
    if packed & ~mods.op_sel_hi:
        put_list(p, " op_sel_hi", mods.op_sel_hi | ~packed, count, 1)
    if mods.neg:
        put_list(p, " neg_lo", mods.neg, count, 1)
    if mods.abs:
        put_list(p, " neg_hi", mods.abs, count, 1)


cdef void put_op_sel(Printer* p) noexcept nogil:
    """A bit for each source, then the result's."""
    cdef uint32_t bits = p.inst.mods.op_sel, count = op_sel_sources(p.inst.op)
    if selects_byte(p.target, p.inst.op):
        put_offset(p, "byte_sel", bits >> 2 if count > 1 else bits >> 1 | (bits & 1) << 1)
    elif p.info.traits & Trait.CROSS_LANE and p.format == Format.VOP3:  # v_permlane16's two flags
        put_list(p, " op_sel", bits, 2, 1)
    else:
        put_list(p, " op_sel", bits & ((1 << count) - 1) | bits >> 3 << count, count + 1, 1)


cdef void put_dpp16(Printer* p) noexcept nogil:
    mods = &p.inst.mods
    cdef uint32_t amount = dpp_control(p.inst) % ROW_LANES, group = dpp_control(p.inst) - amount
    if group < ROW_SHL:
        put_list(p, " quad_perm", dpp_control(p.inst), 4, 2)
    elif group == WAVE_SHL:
        put_choice(p, " wave_shl:1| wave_rol:1| wave_shr:1| wave_ror:1|", amount // WAVE_SHIFT_STEP)
    elif group == ROW_MIRROR:
        put_choice(p, " row_mirror| row_half_mirror| row_bcast:15| row_bcast:31|", amount)
    elif group == ROW_SHARE and not has(p.target, Feature.DPP_ROW_SHARE):
        put_number(p, " row_newbcast:%d", amount)
    else:
        kind = (group - ROW_SHL) // ROW_LANES
        put_choice(p, " row_shl| row_shr| row_ror||| row_share| row_xmask|", kind)
        put_number(p, ":%d", amount)
    p.out.format(p.arena, " row_mask:0x%x bank_mask:0x%x", mods.row_mask, mods.bank_mask)
    put(p, " bound_ctrl:1" if mods.bound_ctrl else "")


cdef void put_sdwa(Printer* p) noexcept nogil:
    cdef const char* parts = "BYTE_0|BYTE_1|BYTE_2|BYTE_3|WORD_0|WORD_1|DWORD|"
    cdef uint32_t use
    if p.format != Format.VOPC:
        put(p, " dst_sel:")
        put_choice(p, parts, p.inst.mods.dst_sel)
        put(p, " dst_unused:UNUSED_")
        put_choice(p, "PAD|SEXT|PRESERVE|", p.inst.mods.dst_unused)
    for use in range(1 if p.format == Format.VOP1 else 2):
        put_number(p, " src%d_sel:", use)
        put_choice(p, parts, p.inst.mods.src_sel[use])


cdef void put_flags(Printer* p, uint32_t flags) noexcept nogil:
    cdef uint32_t bit
    for bit in range(16):
        if p.inst.mods.flags & flags & 1 << bit:
            put(p, " ")
            put_choice(p, flag_names(), bit)


cdef void put_attribute(Printer* p) noexcept nogil:
    next_operand(p)
    put_number(p, "attr%d.", attribute_number(p.inst))
    put_choice(p, "x|y|z|w|", attribute_channel(p.inst))


cdef void put_interpolation(Printer* p) noexcept nogil:
    put(p, "_e32" if p.format == Format.VINTRP else "")
    put_def(p, 0)
    if p.inst.op == Opcode.V_INTERP_MOV_F32:
        put_choice(p, ", p10|, p20|, p0|", attribute_parameter(p.inst))
    else:
        put_use(p, 0)
    put_attribute(p)
    if p.inst.op == Opcode.V_INTERP_P2_F16:
        put_use(p, 1)
    put_flags(p, ~0U)
    put(p, " clamp" if p.inst.mods.clamp else "")


cdef void put_parameter_load(Printer* p) noexcept nogil:
    put_def(p, 0)
    if p.inst.op == Opcode.LDS_PARAM_LOAD:
        put_attribute(p)
    if p.target.family < Family.GFX12:
        put_number(p, " wait_vdst:%d", p.inst.mods.wait & 15)
    else:
        put_number(p, " wait_va_vdst:%d", p.inst.mods.wait & 15)
        put_number(p, " wait_vm_vsrc:%d", p.inst.mods.wait >> 4)


cdef void put_inline_interpolation(Printer* p) noexcept nogil:
    put_alu_operands(p)
    put(p, " clamp" if p.inst.mods.clamp else "")
    if p.inst.mods.op_sel & ~p.spelled:
        put_op_sel(p)
    put_number(p, " wait_exp:%d", p.inst.mods.wait)


cdef void put_scaled_operands(Printer* p) noexcept nogil:
    """The scales are written after C. op_sel and op_sel_hi are the two bits of their bytes."""
    put_def(p, 0)
    put_use(p, 0)
    put_use(p, 1)
    put_use(p, p.info.use_count - 1)
    put_use(p, SCALE_A)
    put_use(p, SCALE_A + 1)
    if p.inst.mods.op_sel:
        put_list(p, " op_sel", p.inst.mods.op_sel, 3, 1)
    put_list(p, " op_sel_hi", p.inst.mods.op_sel_hi, 3, 1)


cdef void put_mfma(Printer* p) noexcept nogil:
    if p.info.traits & Trait.SCALES:
        put_scaled_operands(p)
    else:
        put_alu_operands(p)
    put_offset(p, "cbsz", p.inst.mods.cbsz)
    put_offset(p, "abid", p.inst.mods.abid)
    if p.inst.mods.blgp and p.target.family > Family.GFX90A and strstr(p.info.name, "f64") != NULL:
        put_list(p, " neg", p.inst.mods.blgp, 3, 1)
    else:
        put_offset(p, "blgp", p.inst.mods.blgp)


cdef void put_vector(Printer* p) noexcept nogil:
    cdef uint32_t form = p.inst.form
    cdef bint has_two_forms = p.format < Format.VOP3 and not p.info.traits & Trait.SHORT_ONLY
    cdef bint is_long = p.format >= Format.VOP3 or form in (
        Form.LONG, Form.LONG_DPP16, Form.LONG_DPP8
    )
    if form > Form.LONG or (has_two_forms and (is_long or p.info.use_count)):
        put_choice(p, "_e32|_e64|_dpp|_e64_dpp|_dpp|_e64_dpp|_sdwa|", form)
    put_alu_operands(p)
    if has_truth_table(p.inst.op):
        put_number(p, " bitop3:0x%x", truth_table(p.inst))
    if p.format == Format.VOP3P:
        put_packed_modifiers(p)
    elif is_long and p.inst.mods.op_sel & ~p.spelled:
        put_op_sel(p)
    put(p, " clamp" if p.inst.mods.clamp else "")
    put_choice(p, "| mul:2| mul:4| div:2|", p.inst.mods.omod)
    if form == Form.SDWA:
        put_sdwa(p)
    elif form == Form.DPP16 or form == Form.LONG_DPP16:
        put_dpp16(p)
    elif form == Form.DPP8 or form == Form.LONG_DPP8:
        put_list(p, " dpp8", dpp_control(p.inst), 8, 3)
    put(p, " fi:1" if p.inst.mods.fetch_inactive else "")


cdef void put_hint_and_scope(Printer* p, uint32_t bits) noexcept nogil:
    if bits & 7:
        put(p, " th:")
        put_choice(p, hint_names(p.info), 8 if bits == SCOPE_SYSTEM | 3 else bits & 7)
    if bits >> 3:
        put(p, " scope:")
        put_choice(p, scope_names(), bits >> 3)


cdef void put_cache_policy(Printer* p) noexcept nogil:
    cdef uint32_t bits = p.inst.mods.cache
    cdef bint has_scopes = p.format != Format.SMEM and has(p.target, Feature.COHERENCE_BITS)
    if is_atomic(p.info):
        bits = bits & ~GLC | (p.inst.dst[0] != NO_REG)
    if has(p.target, Feature.CACHE_SCOPES):
        put_hint_and_scope(p, bits)
        return
    if bits & GLC:
        put(p, " sc0" if has_scopes else " glc")
    if bits & SLC:
        put(p, " nt" if has_scopes else " slc")
    if bits & DLC:
        put(p, " sc1" if has_scopes else " dlc")
    if bits & SCC_CACHE:
        put(p, " scc")


cdef void put_offset(Printer* p, const char* name, int offset) noexcept nogil:
    if offset:
        p.out.format(p.arena, " %s:%d", name, offset)


cdef void put_prefetch(Printer* p) noexcept nogil:
    put_use(p, 0)
    put_number(p, ", %d, ", memory_offset(p.inst))
    put_register(p, <uint32_t>NULL_REG if p.inst.src[1] == NO_REG else p.inst.src[1], 1)
    put_number(p, ", %d", p.inst.mods.channels)


cdef void put_scalar_memory(Printer* p) noexcept nogil:
    if p.info.def_count:
        put_def(p, 0)
    if p.info.use_count:
        put_use(p, 0)
        if p.inst.src[1] == NO_REG:
            offset = memory_offset(p.inst) // <int>scalar_offset_unit(p.target)
            put_number(p, ", 0x%x" if offset >= 0 else ", %d", offset)
        else:
            put_use(p, 1)
            put_offset(p, "offset", memory_offset(p.inst))
    put_cache_policy(p)


cdef void put_lds(Printer* p) noexcept nogil:
    put_alu_operands(p)
    if strstr(p.info.name, "_2addr") != NULL:
        put_offset(p, "offset0", paired_offset(p.inst, 0))
        put_offset(p, "offset1", paired_offset(p.inst, 1))
    else:
        put_offset(p, "offset", memory_offset(p.inst))
    put_flags(p, ~0U)


cdef void put_flat(Printer* p) noexcept nogil:
    if p.info.use_count == 0:
        put_cache_policy(p)
        return
    if p.info.def_count and p.inst.dst[0] != NO_REG:
        put_def(p, 0)
    put_use(p, 0)
    if p.info.use_count > 2 and has_field(p.info, 2):
        put_use(p, 2)
    if p.format != Format.FLAT_MEMORY and has(p.target, Feature.GLOBAL_INSTRUCTIONS):
        put_use(p, 1)
    put_offset(p, "offset", memory_offset(p.inst))
    put_cache_policy(p)
    if p.info.traits & Trait.LOADS_TO_LDS and not has(p.target, Feature.COHERENCE_BITS):
        put(p, " lds")  # later, the mnemonic says so


cdef void put_buffer(Printer* p) noexcept nogil:
    if p.info.use_count > 3 and not p.info.uses[3].fixed:
        put_use(p, 3)
    elif p.info.def_count:
        put_def(p, 0)
    if p.info.use_count:
        put_use(p, 0)
        put_use(p, 1)
        next_operand(p)
        put_value(p, scalar_offset(p.target, p.inst.src[2]), &p.info.uses[2], 1)
    if p.format == Format.MTBUF:
        put_number(p, " format:%d", p.inst.mods.format)
    put(p, " idxen" if p.inst.mods.addressing & IDXEN else "")
    put(p, " addr64" if p.inst.mods.addressing & ADDR64 else "")
    put(p, " offen" if p.inst.mods.addressing & OFFEN else "")
    put_offset(p, "offset", memory_offset(p.inst))
    put_cache_policy(p)
    put(p, " lds" if p.info.traits & Trait.LOADS_TO_LDS else "")
    put_flags(p, TFE)


cdef void put_image_address(Printer* p) noexcept nogil:
    cdef uint32_t last = p.inst.mods.extra_addresses, i
    if p.target.family >= Family.GFX12:
        last = most_address_operands(p.target, p.info, &p.inst.mods) - 1
    put(p, ", [" if last else ", ")
    for i in range(last + 1):
        dwords = address_size(p.target, p.info, &p.inst.mods, i, last)
        put_register(p, address_register(p.target, p.info, p.inst, i), dwords)
        put(p, ", " if i < last else "]" if last else "")


cdef void put_intersection(Printer* p) noexcept nogil:
    next_operand(p)
    put_register(p, p.inst.dst[0], MOVED_ORIGIN if p.info.image & IMAGE_MOVES_RAY else HIT_DWORDS)
    put_image_address(p)
    put_use(p, 1)
    put_flags(p, A16)


cdef void put_image(Printer* p) noexcept nogil:
    mods = &p.inst.mods
    cdef bint returns = p.info.def_count and p.inst.dst[0] != NO_REG
    # llvm-mc counts the status dword only with tfe.
    cdef uint32_t dwords = image_data_dwords(p.info, mods) - (mods.flags & (TFE | LWE) == LWE)
    next_operand(p)
    put_register(p, p.inst.dst[0] if returns else p.inst.src[3], dwords)
    put_image_address(p)
    next_operand(p)
    put_register(p, p.inst.src[1], 8)  # even with r128
    if p.info.image & IMAGE_SAMPLER:
        put_use(p, 2)
    put_number(p, " dmask:0x%x", mods.channels)
    if has(p.target, Feature.IMAGE_DIMENSIONS):
        put(p, " dim:SQ_RSRC_IMG_")
        put_choice(p, dimension_names(), mods.dim)
    if p.target.family < Family.GFX12 or p.info.image & IMAGE_SAMPLER:
        put_flags(p, UNNORMALIZED)
    put_cache_policy(p)
    put_flags(p, R128)
    put_flags(p, A16 | TFE | LWE)
    put_flags(p, D16 if has(p.target, Feature.IMAGE_DIMENSIONS) else ARRAYED | D16)


cdef void put_export(Printer* p) noexcept nogil:
    mods = &p.inst.mods
    cdef uint32_t channel, use
    put(p, " ")
    if export_target(p.inst) >= 32:
        put_number(p, "param%d", export_target(p.inst) - 32)
    else:
        put_choice(p, export_target_names(), export_target(p.inst))
    for channel in range(4):
        use = channel // 2 if mods.flags & COMPRESSED else channel
        next_operand(p)
        put_register(p, p.inst.src[use] if mods.channels >> channel & 1 else <uint32_t>NO_REG, 1)
    put_flags(p, DONE | COMPRESSED)
    put_flags(p, ~(DONE | COMPRESSED))


cdef void turn_to(Printer* p, const Inst* inst) noexcept nogil:
    p.inst, p.info, p.format = inst, op_info(inst.op), format_of(p.target, inst.op)
    p.separator, p.spelled = " ", 0


cdef void print_inst(
    Arena* arena, const Target* target, const Inst* inst, const char* label, Text* out
) noexcept nogil:
    cdef Printer p
    p.arena, p.out, p.target, p.label = arena, out, target, label
    if inst.form == Form.DUAL_X:
        for half in range(2):
            turn_to(&p, inst + half)
            put(&p, " :: v_dual_" if half else "v_dual_")
            put(&p, mnemonic(target, p.inst.op) + 2)
            put_alu_operands(&p)
    if inst.form >= Form.DUAL_X:
        return
    turn_to(&p, inst)
    if p.format == Format.GLOBAL_MEMORY and not has(target, Feature.GLOBAL_INSTRUCTIONS):
        put(&p, "flat")
        put(&p, strstr(mnemonic(target, inst.op), "_"))
    else:
        put(&p, mnemonic(target, inst.op))
    if is_salu(p.format):
        put_scalar(&p)
    elif p.format == Format.MFMA:
        put_mfma(&p)
    elif p.format == Format.VINTERP:
        put_inline_interpolation(&p)
    elif p.format == Format.VINTRP or p.format == Format.LONG_VINTRP:
        put_interpolation(&p)
    elif is_valu(p.format):
        put_vector(&p)
    elif is_prefetch(p.info, p.format):
        put_prefetch(&p)
    elif p.format == Format.SMEM:
        put_scalar_memory(&p)
    elif p.format == Format.DS:
        put_lds(&p)
    elif is_buffer(p.format):
        put_buffer(&p)
    elif p.info.image & IMAGE_RAY:
        put_intersection(&p)
    elif p.format == Format.MIMG:
        put_image(&p)
    elif p.format == Format.EXP:
        put_export(&p)
    elif p.format == Format.LDSDIR:
        put_parameter_load(&p)
    elif p.format != Format.PSEUDO:
        put_flat(&p)


cdef void print_statement(
    Arena* arena, const Target* target, const Inst* inst, const char* label, Text* out
) noexcept nogil:
    cdef uint32_t words[MAX_DWORDS]
    cdef uint32_t i
    if needs_true16_mode(target, inst):
        for i in range(encode(target, inst, words)):
            out.format(arena, ", 0x%08x" if i else ".long 0x%08x", words[i])
        out.put(arena, " ; ")
    print_inst(arena, target, inst, label, out)
