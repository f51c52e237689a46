"""The inverse of printer.pyx, for inline assembly. There are no expressions and no labels."""
from libc.stdint cimport uint8_t, uint64_t
from libc.stdlib cimport strtod, strtol, strtoull
from libc.string cimport memset, strcspn, strlen, strncmp, strspn

from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.asm.spelling cimport (
    dimension_names, flag_names, hint_names, op_sel_sources, scope_names, source_names,
)
from gcnback._core.target.isa.dpp_controls cimport (
    ROW_BCAST15, ROW_LANES, ROW_MIRROR, ROW_SHARE, ROW_SHL, WAVE_SHIFT_STEP, WAVE_SHL,
)
from gcnback._core.target.isa.inst cimport (
    ADDR64, AGPR0, EXEC, HIGH_RESULT, IDXEN, M0, NO_REG, NULL_REG, OFFEN, SCC, SCC_CACHE,
    SHARED_BASE, VCC, VGPR0, Form, Modifiers,
)
from gcnback._core.target.isa.layout cimport first_ttmp
from gcnback._core.target.isa.opcode cimport Format, Trait, format_of, is_valu, op_info
from gcnback._core.target.processor cimport Family, Feature, has


cdef void complain(Cursor* c, const char* problem) noexcept nogil:
    invalid(c.position, c.arena.format("%s in inline assembly: %s", problem, c.line))


cdef inline char lower_case(char character) noexcept nogil:
    """Unlike tolower, it does not depend on the locale."""
    return character - c"A" + c"a" if c"A" <= character <= c"Z" else character


cdef void start_line(Cursor* c, const char* line) noexcept nogil:
    cdef char* folded = <char*>c.arena.format("%s", line)
    cdef size_t i
    for i in range(strlen(line)):
        folded[i] = lower_case(line[i])
    c.line, c.at = line + strspn(line, " \t\r"), folded


cdef inline void skip_blanks(Cursor* c) noexcept nogil:
    c.at += strspn(c.at, " \t\r")


cdef bint is_at_end(Cursor* c) noexcept nogil:
    skip_blanks(c)
    return c.at[0] == 0


cdef bint accept_text(Cursor* c, const char* text, size_t size, bint is_word) noexcept nogil:
    cdef size_t i
    skip_blanks(c)
    for i in range(size):
        if c.at[i] != lower_case(text[i]):
            return False
    if is_word and is_word_character(c.at[size]):
        return False
    c.at += size
    return True


cdef bint accept(Cursor* c, const char* text) noexcept nogil:
    return accept_text(c, text, strlen(text), False)


cdef bint accept_word(Cursor* c, const char* word) noexcept nogil:
    return accept_text(c, word, strlen(word), True)


cdef int accept_choice(Cursor* c, const char* choices) noexcept nogil:
    cdef int index = 0
    while choices[0]:
        size = strcspn(choices, "|")
        if size and accept_text(c, choices, size, True):
            return index
        choices += size + 1
        index += 1
    return -1


cdef void expect(Cursor* c, const char* text) noexcept nogil:
    if not accept(c, text):
        complain(c, c.arena.format("expected '%s'", text))


# Operands

cdef inline bint is_digit(char character) noexcept nogil:
    return c"0" <= character <= c"9"


cdef void read_real(Cursor* c, Written* out) noexcept nogil:
    """Takes the point out, since strtod would look for the locale's."""
    cdef const char* whole = c.at
    cdef int before = strspn(whole, "0123456789"), after
    cdef const char* fraction = whole + before + (whole[before] == c".")
    cdef long exponent = 0
    after = strspn(fraction, "0123456789")
    c.at = fraction + after
    if c.at[0] | 32 == c"e":
        exponent = max(min(strtol(c.at + 1, <char**>&c.at, 10), 9999), -9999)
    digits = c.arena.format("%.*s%.*se%ld", before, whole, after, fraction, exponent - after)
    out.kind, out.real = WrittenKind.REAL, strtod(digits, NULL)


cdef bint accept_number(Cursor* c, Written* out) noexcept nogil:
    skip_blanks(c)
    cdef bint is_negative = c.at[0] == c"-"
    cdef uint64_t magnitude
    if not is_digit(c.at[is_negative]):
        return False
    c.at += is_negative
    if c.at[strspn(c.at, "0123456789")] in b".eE":
        read_real(c, out)
        out.real = -out.real if is_negative else out.real
        return True
    if accept(c, "0b"):
        magnitude = strtoull(c.at, <char**>&c.at, 2)
    else:
        magnitude = strtoull(c.at, <char**>&c.at, 0)
    out.kind, out.integer = WrittenKind.INTEGER, 0 - magnitude if is_negative else magnitude
    return True


cdef void read_number(Cursor* c, int low, int high, int* out) noexcept nogil:
    cdef Written number
    if not accept_number(c, &number) or number.kind != WrittenKind.INTEGER:
        complain(c, "expected an integer")
    if not low <= number.integer <= high:
        complain(c, "a number is out of range")
    out[0] = number.integer


cdef bint accept_index(Cursor* c, uint32_t* index) noexcept nogil:
    skip_blanks(c)
    if not is_digit(c.at[0]):
        return False
    index[0] = min(strtoull(c.at, <char**>&c.at, 10), 1000ULL)
    return True


cdef bint accept_numbered(Cursor* c, Written* out) noexcept nogil:
    """Such as v7 or s[4:7]."""
    cdef uint32_t first = 0, last = 0, base = 0, limit = c.target.sgpr_codes
    if c.at[0] == c"v":
        base, limit = VGPR0, 256
    elif c.at[0] == c"a" and has(c.target, Feature.ACCUMULATION_REGISTERS):
        base, limit = AGPR0, 256
    elif strncmp(c.at, "ttmp", 4) == 0:
        base, limit = first_ttmp(c.target), M0 - first_ttmp(c.target)
        c.at += 3
    elif c.at[0] != c"s":
        return False
    c.at += 1
    if is_digit(c.at[0]):
        accept_index(c, &first)
        last = first
    elif accept(c, "[") and accept_index(c, &first):
        last = first
        if (accept(c, ":") and not accept_index(c, &last)) or not accept(c, "]"):
            return False
    else:
        return False
    out.code, out.dwords = base + first, last + 1 - first
    return first <= last < limit and not is_word_character(c.at[0])


cdef bint accept_named(Cursor* c, Written* out) noexcept nogil:
    cdef int pair = accept_choice(c, "vcc_lo|vcc_hi|vcc|exec_lo|exec_hi|exec|"), aperture, flat = -1
    if pair < 0 and Family.GFX7 <= c.target.family < Family.GFX10_1:
        flat = accept_choice(c, "flat_scratch_lo|flat_scratch_hi|flat_scratch|")
    out.dwords = 0
    if pair >= 0:
        out.code, out.dwords = (EXEC if pair > 2 else VCC) + (pair % 3 == 1), 1 + (pair % 3 == 2)
    elif flat >= 0:
        out.code, out.dwords = c.target.sgpr_codes + (flat == 1), 1 + (flat == 2)
    elif accept_word(c, "m0"):
        out.code, out.dwords = M0, 1
    elif has(c.target, Feature.NULL_REGISTER) and accept_word(c, "null"):
        out.code = NULL_REG
    elif accept_word(c, "off"):
        out.code = NO_REG
    else:
        accept(c, "src_")
        aperture = accept_choice(c, source_names())
        out.code = SHARED_BASE + aperture if aperture >= 0 else SCC
        return aperture >= 0 or accept_word(c, "scc")
    return True


cdef bint accept_register(Cursor* c, Written* out) noexcept nogil:
    skip_blanks(c)
    start = c.at
    out.kind = WrittenKind.REGISTER
    if accept_numbered(c, out):
        if out.code >= VGPR0 and not accept_word(c, ".l"):
            out.is_high = accept_word(c, ".h")
        return True
    c.at = start
    if accept_named(c, out):
        return True
    c.at = start
    return False


cdef bint named_register(const Target* target, const char* name, Written* out) noexcept nogil:
    cdef Cursor cursor = Cursor(NULL, target, name, name, 0)
    return accept_register(&cursor, out) and is_at_end(&cursor) and out.dwords != 0


cdef int accept_operand(Cursor* c, Written* out) noexcept nogil:
    cdef uint32_t parentheses = 0
    memset(out, 0, sizeof(Written))
    if accept_number(c, out):
        return True
    start = c.at
    out.extends = accept(c, "sext(")
    out.negates = accept(c, "neg(")
    parentheses = out.extends + out.negates
    out.negates |= accept(c, "-")
    cdef bint has_bars = accept(c, "|")
    out.is_absolute = has_bars or accept(c, "abs(")
    parentheses += out.is_absolute and not has_bars
    if not (accept_register(c, out) or accept_number(c, out)):
        if c.at != start:
            complain(c, "expected a register or a number")
        return False
    if has_bars:
        expect(c, "|")
    while parentheses:
        expect(c, ")")
        parentheses -= 1
    return True


# Modifiers

cdef int read_value(Cursor* c, int low, int high) noexcept nogil:
    cdef int value = 0
    expect(c, ":")
    read_number(c, low, high, &value)
    return value


cdef int read_list(Cursor* c, uint32_t width, uint32_t* count) noexcept nogil:
    """Packs `:[a,b,...]`, the first item lowest."""
    cdef int packed = 0, item = 0
    expect(c, ":")
    expect(c, "[")
    count[0] = 0
    while count[0] == 0 or (count[0] < 8 and accept(c, ",")):
        read_number(c, 0, (1 << width) - 1, &item)
        packed |= item << width * count[0]
        count[0] += 1
    expect(c, "]")
    return packed


cdef int read_choice(Cursor* c, const char* choices) noexcept nogil:
    expect(c, ":")
    cdef int index = accept_choice(c, choices)
    if not (index >= 0):
        complain(c, "unknown value of a modifier")
    return index


cdef int accept_cache_policy(Cursor* c, Inst* inst) noexcept nogil:
    cdef int found
    if has(c.target, Feature.CACHE_SCOPES):
        if accept_word(c, "th"):
            found = read_choice(c, hint_names(op_info(inst.op)))
            inst.mods.cache |= 3 if found == 8 else found
        elif accept_word(c, "scope"):
            inst.mods.cache |= read_choice(c, scope_names()) << 3
        else:
            return False
        return True
    found = accept_choice(c, "glc|slc|dlc|sc0|nt|sc1|scc|")
    if found >= 0:
        inst.mods.cache |= SCC_CACHE if found == 6 else 1 << found % 3
    return found >= 0


cdef int accept_graphics_modifier(Cursor* c, Modifiers* mods) noexcept nogil:
    cdef int flag = accept_choice(c, flag_names())
    if flag >= 0:
        mods.flags |= 1 << flag
    elif accept_word(c, "dmask"):
        mods.channels = read_value(c, 0, 15)
    elif accept_word(c, "dim"):
        expect(c, ":")
        accept(c, "SQ_RSRC_IMG_")
        flag = accept_choice(c, dimension_names())
        if flag < 0:
            complain(c, "unknown value of a modifier")
        mods.dim = flag
    elif accept_word(c, "format"):
        mods.format = read_value(c, 0, 127)
    elif accept_choice(c, "wait_exp|wait_vdst|wait_va_vdst|") >= 0:
        mods.wait |= read_value(c, 0, 15)
    elif accept_word(c, "wait_vm_vsrc"):
        mods.wait |= read_value(c, 0, 1) << 4
    else:
        return False
    return True


cdef int accept_matrix_modifier(Cursor* c, Modifiers* mods) noexcept nogil:
    cdef uint32_t count = 0
    if accept_word(c, "cbsz"):
        mods.cbsz = read_value(c, 0, 7)
    elif accept_word(c, "abid"):
        mods.abid = read_value(c, 0, 15)
    elif accept_word(c, "blgp"):
        mods.blgp = read_value(c, 0, 7)
    elif accept_word(c, "neg"):
        mods.blgp = read_list(c, 1, &count)
    elif accept_word(c, "index_key"):
        mods.op_sel = read_value(c, 0, 3)
    else:
        return False
    return True


cdef int accept_memory_modifier(Cursor* c, Inst* inst) noexcept nogil:
    cdef Modifiers* mods = &inst.mods
    if op_info(inst.op).traits & Trait.LOADS_TO_LDS and accept_word(c, "lds"):
        pass
    elif accept_word(c, "offset"):
        mods.imm = read_value(c, -(1 << 23), 1 << 23)
    elif accept_word(c, "offset0"):
        mods.imm |= read_value(c, 0, 255)
    elif accept_word(c, "offset1"):
        mods.imm |= read_value(c, 0, 255) << 8
    elif accept_word(c, "offen"):
        mods.addressing |= OFFEN
    elif accept_word(c, "addr64"):
        mods.addressing |= ADDR64
    elif accept_word(c, "idxen"):
        mods.addressing |= IDXEN
    else:
        return False
    return True


cdef int accept_alu_modifier(Cursor* c, Inst* inst) noexcept nogil:
    cdef Modifiers* mods = &inst.mods
    cdef uint32_t count = 0, bits
    if accept_word(c, "clamp"):
        mods.clamp = 1
    elif accept_word(c, "mul"):
        mods.omod = read_choice(c, "1|2|4|")
    elif accept_word(c, "div"):
        mods.omod = 3 * read_choice(c, "1|2|")
    elif accept_word(c, "op_sel"):
        bits = read_list(c, 1, &count)
        if format_of(c.target, inst.op) not in (Format.VOP3P, Format.MFMA) and (
            count == op_sel_sources(inst.op) + 1
        ):
            bits = bits & ~(1U << count - 1) | (HIGH_RESULT if bits >> count - 1 else 0)
        mods.op_sel |= bits
    elif accept_word(c, "byte_sel"):
        bits = read_value(c, 0, 3)
        mods.op_sel = bits << 2 if op_sel_sources(inst.op) > 1 else bits >> 1 | (bits & 1) << 1
    elif accept_word(c, "bitop3"):
        mods.imm = read_value(c, 0, 255)
    elif accept_word(c, "op_sel_hi"):
        mods.op_sel_hi = read_list(c, 1, &count)
    elif accept_word(c, "neg_lo"):
        mods.neg = read_list(c, 1, &count)
    elif accept_word(c, "neg_hi"):
        mods.abs = read_list(c, 1, &count)
    else:
        return False
    return True


cdef int accept_dpp_control(Cursor* c, Modifiers* mods) noexcept nogil:
    cdef bint shares_rows = has(c.target, Feature.DPP_ROW_SHARE)
    cdef bint crosses_rows = has(c.target, Feature.DPP_BROADCASTS)
    cdef uint32_t count = 0
    cdef int found = accept_choice(c, "row_shl|row_shr|row_ror|")
    if found >= 0:
        mods.imm = ROW_SHL + ROW_LANES * found + read_value(c, 1, 15)
        return True
    found = accept_choice(c, "row_share|row_xmask|" if shares_rows else "row_newbcast|")
    if found >= 0:
        mods.imm = ROW_SHARE + ROW_LANES * found + read_value(c, 0, 15)
        return True
    found = accept_choice(c, "wave_shl|wave_rol|wave_shr|wave_ror|") if crosses_rows else -1
    if found >= 0:
        mods.imm = WAVE_SHL + WAVE_SHIFT_STEP * found + read_choice(c, "1|")
        return True
    found = accept_choice(c, "row_mirror|row_half_mirror|")
    if found >= 0:
        mods.imm = ROW_MIRROR + found
    elif crosses_rows and accept_word(c, "row_bcast"):
        mods.imm = ROW_BCAST15 + read_choice(c, "15|31|")
    elif accept_word(c, "quad_perm"):
        mods.imm = read_list(c, 2, &count)
    else:
        return False
    return True


cdef int accept_dpp_modifier(Cursor* c, Inst* inst) noexcept nogil:
    cdef Modifiers* mods = &inst.mods
    cdef uint32_t count = 0
    if accept_dpp_control(c, mods):
        inst.form, mods.row_mask, mods.bank_mask = Form.DPP16, 15, 15
    elif accept_word(c, "dpp8"):
        inst.form, mods.imm = Form.DPP8, read_list(c, 3, &count)
    elif accept_word(c, "row_mask"):
        mods.row_mask = read_value(c, 0, 15)
    elif accept_word(c, "bank_mask"):
        mods.bank_mask = read_value(c, 0, 15)
    elif accept_word(c, "bound_ctrl"):
        mods.bound_ctrl = read_value(c, 0, 1)
        if c.target.family < Family.GFX11:  # there, by tradition, 0 sets it too
            mods.bound_ctrl = 1
    elif accept_word(c, "fi"):
        mods.fetch_inactive = read_value(c, 0, 1)
    else:
        return False
    return True


cdef int accept_sdwa_modifier(Cursor* c, Inst* inst) noexcept nogil:
    cdef const char* parts = "BYTE_0|BYTE_1|BYTE_2|BYTE_3|WORD_0|WORD_1|DWORD|"
    cdef int which = accept_choice(c, "src0_sel|src1_sel|dst_sel|dst_unused|")
    if which < 0:
        return False
    make_sdwa(c.target, inst)
    if which < 2:
        inst.mods.src_sel[which] = read_choice(c, parts)
    elif which == 2:
        inst.mods.dst_sel = read_choice(c, parts)
    else:
        inst.mods.dst_unused = read_choice(c, "UNUSED_PAD|UNUSED_SEXT|UNUSED_PRESERVE|")
    return True


cdef void make_sdwa(const Target* target, Inst* inst) noexcept nogil:
    cdef uint8_t dword = 6, preserve = 2
    cdef Format format = format_of(target, inst.op)
    if inst.form != Form.SDWA:
        inst.form, inst.mods.src_sel[0] = Form.SDWA, dword
        inst.mods.src_sel[1] = 0 if format == Format.VOP1 else dword
        if format != Format.VOPC:
            inst.mods.dst_sel, inst.mods.dst_unused = dword, preserve


cdef void read_modifiers(Cursor* c, Inst* inst) noexcept nogil:
    cdef bint is_alu = is_valu(format_of(c.target, inst.op))
    while not is_at_end(c):
        if is_alu and (
            accept_alu_modifier(c, inst)
            or accept_dpp_modifier(c, inst)
            or accept_sdwa_modifier(c, inst)
            or accept_matrix_modifier(c, &inst.mods)
        ):
            continue
        if accept_graphics_modifier(c, &inst.mods):
            continue
        if is_alu or not (accept_cache_policy(c, inst) or accept_memory_modifier(c, inst)):
            unsupported(c.position, c.arena.format(
                "the operand or modifier '%s' in inline assembly: %s", c.at, c.line
            ))
