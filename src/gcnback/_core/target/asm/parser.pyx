"""Matches what is written against a table row.

Whether the result can be encoded is settled by encoding and decoding it: what does not come back
the same had no room in the instruction's layout.
"""
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport strtoul
from libc.string cimport memcmp, memset, strcspn, strlen, strncmp, strspn, strstr

from gcnback._core.support.bits cimport ones
from gcnback._core.support.errors cimport unsupported
from gcnback._core.support.floats cimport float_pattern
from gcnback._core.target.asm.labels cimport Labels, accept_labels, read_branch, resolve_labels
from gcnback._core.target.asm.parse_operands cimport (
    Cursor, Written, WrittenKind, accept, accept_choice, accept_operand, accept_register,
    accept_word, complain, expect, is_at_end, is_word_character, make_sdwa, read_modifiers,
    read_number, start_line,
)
from gcnback._core.target.asm.spelling cimport export_target_names
from gcnback._core.target.isa.counters cimport NO_WAIT, wait_immediate
from gcnback._core.target.isa.decode cimport decode
from gcnback._core.target.isa.encode cimport MAX_DWORDS, encode
from gcnback._core.target.isa.formats cimport SCALE_A, is_scaled_product, with_formats
from gcnback._core.target.isa.inst cimport (
    COMPRESSED, EXEC, GLC, HIGH_RESULT, INLINE_ZERO, LITERAL, LWE, M0, NO_REG, NULL_REG, TFE, VCC,
    VGPR0, Form, is_inline_constant, is_vgpr,
)
from gcnback._core.target.isa.layout cimport (
    has_field, is_atomic, is_mixed_precision, is_prefetch, repeats_result, scalar_offset_unit,
    writes_only_exec,
)
from gcnback._core.target.isa.opcode cimport (
    IMAGE_MOVES_RAY, IMAGE_RAY, IMAGE_SAMPLER, Format, OpInfo, Opcode, Slot, Trait, constant_code,
    format_of, has_opcode, is_buffer, is_valu, is_vmem, mnemonic, op_info,
)
from gcnback._core.target.isa.operand_sizes cimport shapes_for, uses_literal
from gcnback._core.target.isa.operands cimport (
    address_start, address_use, def_dwords, takes_immediate, use_dwords,
)
from gcnback._core.target.isa.rays cimport HIT_DWORDS, MOVED_ORIGIN, ray_flags
from gcnback._core.target.isa.short_form cimport fits_short_form
from gcnback._core.target.processor cimport Family, Feature, find_target, has

cdef enum Suffix:
    NO_SUFFIX, E32, E64, DPP, E64_DPP, SDWA_SUFFIX

cdef enum:
    FIRST_USE = 2  # operands are numbered: two definitions, then the uses
    MOST_OPERANDS = 6

cdef enum:
    FARTHEST_OFFSET = (1 << 29) - 1  # A greater one could overflow when it is scaled.

cdef struct Statement:
    Cursor* cursor
    Inst inst
    const OpInfo* info
    uint32_t format
    Suffix suffix
    Written written[MOST_OPERANDS]
    uint32_t written_count
    uint32_t order[MOST_OPERANDS]  # the operand that each written one stands for
    uint32_t order_count
    bint has_constant  # inst.literal is taken


cdef inline bint is_spelled(const char* name, const char* word, size_t size) noexcept nogil:
    return strncmp(name, word, size) == 0 and name[size] == 0


cdef bint is_written(const Target* target, uint32_t op) noexcept nogil:
    if format_of(target, op) in (Format.GLOBAL_MEMORY, Format.SCRATCH_MEMORY):
        return has(target, Feature.GLOBAL_INSTRUCTIONS)
    return has_opcode(target, op)


cdef int find_mnemonic(Cursor* c, const char* word, size_t size) noexcept nogil:
    """As in llvm-mc, the names of gfx9 and gfx11 still work where an instruction was renamed."""
    cdef Target older
    cdef uint32_t op, found = Opcode.NO_OPCODE, alias = Opcode.NO_OPCODE
    cdef bint loads_to_lds = strstr(c.at, " lds") != NULL
    find_target(&older, "gfx942", NULL)
    for op in range(Opcode.P_INPUT - 1, 0, -1):
        if not is_written(c.target, op):
            continue
        if is_spelled(mnemonic(c.target, op), word, size):
            if not (loads_to_lds and op_info(found).traits & Trait.LOADS_TO_LDS):
                found = op
        elif c.target.family >= Family.GFX9 and is_spelled(mnemonic(&older, op), word, size):
            alias = op
        elif c.target.family >= Family.GFX12 and is_spelled(op_info(op).name, word, size):
            alias = op
    return found if found else alias


cdef inline bint ends_with(const char* word, size_t size, const char* end) noexcept nogil:
    return size > strlen(end) and strncmp(word + size - strlen(end), end, strlen(end)) == 0


cdef const char* take_in_lower_case(Cursor* c) noexcept nogil:
    """As in llvm-mc, a mnemonic may be in capitals, though an operand may not."""
    cdef size_t size = 0, i
    while is_word_character(c.at[size]):
        size += 1
    cdef char* word = c.arena.make[char](size + 1)
    for i in range(size):
        word[i] = c.at[i] - c"A" + c"a" if c"A" <= c.at[i] <= c"Z" else c.at[i]
    c.at += size
    return word


cdef void read_mnemonic(Statement* s) noexcept nogil:
    cdef Cursor* c = s.cursor
    cdef const char* word = take_in_lower_case(c)
    cdef size_t size = strlen(word)
    if ends_with(word, size, "_e64_dpp"):
        s.suffix, size = Suffix.E64_DPP, size - 8
    elif ends_with(word, size, "_sdwa"):
        s.suffix, size = Suffix.SDWA_SUFFIX, size - 5
    elif ends_with(word, size, "_dpp"):
        s.suffix, size = Suffix.DPP, size - 4
    elif ends_with(word, size, "_e32") or ends_with(word, size, "_e64"):
        s.suffix, size = Suffix.E32 if word[size - 1] == c"2" else Suffix.E64, size - 4
    memset(&s.inst, 0, sizeof(Inst))
    s.inst.op = find_mnemonic(c, word, size)
    s.info, s.format = op_info(s.inst.op), format_of(c.target, s.inst.op)
    if s.inst.op == Opcode.NO_OPCODE or s.inst.op in (
        Opcode.S_SETPC_B64, Opcode.S_SWAPPC_B64, Opcode.S_CALL_B64
    ):
        unsupported(c.position, c.arena.format(
            "inline assembly for %s takes only known instructions, and no call, computed jump or "
            "directive: %s", c.target.name, c.line
        ))


# Immediates

cdef int read_counts(Cursor* c) noexcept nogil:
    cdef int counts[3]
    cdef int counter
    counts[0] = counts[1] = counts[2] = NO_WAIT
    while not is_at_end(c):
        counter = accept_choice(c, "vmcnt|expcnt|lgkmcnt|")
        if counter < 0:
            complain(c, "expected a counter")
        expect(c, "(")
        read_number(c, 0, 63, &counts[counter])
        expect(c, ")")
        if not accept(c, "&"):
            accept(c, ",")
    return wait_immediate(c.target, counts[0], counts[1], counts[2])


cdef int read_hardware_register(Cursor* c) noexcept nogil:
    cdef int offset = 0, size = 32
    expect(c, "(")
    cdef int number = accept_choice(
        c, "|HW_REG_MODE|HW_REG_STATUS|HW_REG_TRAPSTS|HW_REG_HW_ID|HW_REG_GPR_ALLOC|"
        "HW_REG_LDS_ALLOC|HW_REG_IB_STS|||||||||||||HW_REG_XCC_ID|||HW_REG_HW_ID1|HW_REG_HW_ID2|"
        "||||HW_REG_SHADER_CYCLES|",
    )
    if number < 0:
        read_number(c, 0, 63, &number)
    if accept(c, ","):
        read_number(c, 0, 31, &offset)
        expect(c, ",")
        read_number(c, 1, 32, &size)
    expect(c, ")")
    return number | offset << 6 | (size - 1) << 11


cdef void read_immediate(Statement* s) noexcept nogil:
    cdef Cursor* c = s.cursor
    cdef int value = 0
    if accept_word(c, "hwreg"):
        value = read_hardware_register(c)
    elif not is_at_end(c) and c.at[0] > c"9":
        if s.inst.op != Opcode.S_WAITCNT:
            unsupported(c.position, c.arena.format("a named immediate in assembly: %s", c.line))
        value = read_counts(c)
    else:
        read_number(c, -0x8000, 0xFFFF, &value)
    s.inst.mods.imm = value & 0xFFFF


# The order in which operands are written

cdef inline void list_operand(Statement* s, uint32_t operand) noexcept nogil:
    s.order[s.order_count] = operand
    s.order_count += 1


cdef inline const Slot* slot_of(const Statement* s, uint32_t operand) noexcept nogil:
    if operand < FIRST_USE:
        return &s.info.defs[operand]
    return &s.info.uses[operand - FIRST_USE]


cdef void list_in_row_order(Statement* s, bint with_masks) noexcept nogil:
    cdef uint32_t i
    s.order_count = 0
    for i in range(s.info.def_count):
        if s.info.defs[i].fixed or (i and s.info.defs[i].bits):
            continue
        if s.format == Format.VOPC and writes_only_exec(s.cursor.target, s.info):
            continue
        if s.info.defs[i].bits or with_masks:
            list_operand(s, i)
    for i in range(s.info.use_count):
        if s.info.uses[i].fixed in (0, LITERAL) and not repeats_result(s.info, i):
            if s.info.uses[i].bits or with_masks:
                list_operand(s, FIRST_USE + i)


cdef void list_scaled_product(Statement* s) noexcept nogil:
    """The scales are written after C."""
    list_operand(s, 0)
    list_operand(s, FIRST_USE)
    list_operand(s, FIRST_USE + 1)
    list_operand(s, FIRST_USE + s.info.use_count - 1)
    list_operand(s, FIRST_USE + SCALE_A)
    list_operand(s, FIRST_USE + SCALE_A + 1)


cdef inline bint has_data(const Statement* s) noexcept nogil:
    """Of a buffer or image instruction: whether its first operand is a use."""
    if s.format == Format.MIMG:
        return s.info.traits & Trait.WRITES_MEMORY != 0
    return s.info.use_count > 3


cdef void list_vector_memory(Statement* s) noexcept nogil:
    cdef uint32_t i
    cdef bint returns = s.info.def_count and (not is_atomic(s.info) or s.inst.mods.cache & GLC)
    if s.info.use_count == 0:
        return
    if is_buffer(s.format) or s.format == Format.MIMG:
        if not s.info.traits & Trait.LOADS_TO_LDS:
            list_operand(s, FIRST_USE + 3 if has_data(s) else 0)
        for i in range(3 if is_buffer(s.format) or s.info.image & IMAGE_SAMPLER else 2):
            list_operand(s, FIRST_USE + i)
        return
    if returns:
        list_operand(s, 0)
    list_operand(s, FIRST_USE)
    if s.info.use_count > 2 and has_field(s.info, 2):
        list_operand(s, FIRST_USE + 2)
    if s.format != Format.FLAT_MEMORY:
        list_operand(s, FIRST_USE + 1)


# Binding

cdef void constant_bits(
    Statement* s, const Slot* slot, const Written* w, uint64_t* out
) noexcept nogil:
    cdef uint32_t width = slot.bits if slot.bits in (16, 64) and not slot.is_packed else 32
    cdef int64_t limit = 1LL << min(width, 32U)
    if w.kind == WrittenKind.REAL:
        out[0] = float_pattern(w.real, slot.bits // 2 if slot.is_packed else width)
        if not slot.is_float and width != 32:
            if constant_code(s.cursor.target, slot, out[0]) == LITERAL:
                complain(s.cursor, "an integer operand takes no such number")
    elif width == 64 or slot.bits == 0:
        out[0] = w.integer
    elif -limit // 2 <= w.integer < limit:
        out[0] = w.integer & ones(width)
    else:
        complain(s.cursor, "a number is out of range")


cdef int bind_constant(Statement* s, const Slot* slot, const Written* w) noexcept nogil:
    """Returns the operand code."""
    cdef uint64_t bits = 0
    constant_bits(s, slot, w, &bits)
    cdef uint32_t code = LITERAL if slot.fixed else constant_code(s.cursor.target, slot, bits)
    if s.inst.op == Opcode.V_PK_FMAC_F16 and s.cursor.target.family >= Family.GFX11:
        code = LITERAL if w.kind == WrittenKind.REAL else code  # inline, it would fill both halves
    if code != LITERAL:
        return code
    if slot.is_float and slot.bits == 64 and bits and <uint32_t>bits == 0:
        bits >>= 32
    if not -(1LL << 31) <= <int64_t>bits < 1LL << 32:
        complain(s.cursor, "a literal needs more than 32 bits")
    if s.has_constant and s.inst.literal != <uint32_t>bits:
        complain(s.cursor, "there is room for only one literal")
    s.inst.literal, s.has_constant = bits, True
    return LITERAL


cdef void bind(Statement* s, uint32_t operand, const Written* w) noexcept nogil:
    cdef const Slot* slot = slot_of(s, operand)
    cdef uint32_t use = operand - FIRST_USE, code = w.code
    if w.kind != WrittenKind.REGISTER:
        if s.format == Format.SMEM and operand == FIRST_USE + 1 and w.kind == WrittenKind.INTEGER:
            if not -FARTHEST_OFFSET <= w.integer <= FARTHEST_OFFSET:
                complain(s.cursor, "a number is out of range")
            s.inst.mods.imm = w.integer * scalar_offset_unit(s.cursor.target)
            return
        code = bind_constant(s, slot, w)
    if code == NO_REG and not (is_vmem(s.format) or s.format == Format.EXP):
        complain(s.cursor, "an operand cannot be off")
    if (w.negates or w.is_absolute) and not (slot.is_float and operand >= FIRST_USE):
        complain(s.cursor, "only a float source takes a sign modifier")
    if operand < FIRST_USE:
        s.inst.dst[operand] = code
        s.inst.mods.op_sel |= HIGH_RESULT if w.is_high else 0
    else:
        s.inst.src[use] = NO_REG if s.format == Format.SMEM and code == NULL_REG else code
        s.inst.mods.neg |= w.negates << use
        s.inst.mods.abs |= w.is_absolute << use
        s.inst.mods.sext |= w.extends << use
        s.inst.mods.op_sel |= w.is_high << use


cdef void preset_operands(Statement* s) noexcept nogil:
    cdef uint32_t i
    s.inst.dst[0] = s.inst.dst[1] = NO_REG
    for i in range(4):
        s.inst.src[i] = NO_REG
    for i in range(s.info.def_count):
        if s.info.defs[i].fixed or not s.info.defs[i].bits:
            s.inst.dst[i] = s.info.defs[i].fixed if s.info.defs[i].fixed else <uint32_t>VCC
    for i in range(s.info.use_count):
        if s.info.uses[i].fixed or not s.info.uses[i].bits:
            s.inst.src[i] = s.info.uses[i].fixed if s.info.uses[i].fixed else <uint32_t>VCC
    if s.format == Format.VOPC and writes_only_exec(s.cursor.target, s.info):
        s.inst.dst[0] = EXEC
    if s.format == Format.VOP3P and not is_mixed_precision(s.info):
        s.inst.mods.op_sel_hi = 7
    if s.info.image & IMAGE_RAY:
        s.inst.mods.channels, s.inst.mods.flags = ones(HIT_DWORDS), ray_flags(s.cursor.target)


cdef void complete_export(Inst* inst) noexcept nogil:
    cdef uint32_t use
    for use in range(4):
        inst.mods.channels |= (inst.src[use] != NO_REG) << use
    if inst.mods.flags & COMPRESSED:  # each pair is written twice
        inst.src[0], inst.src[1] = min(inst.src[0], inst.src[1]), min(inst.src[2], inst.src[3])
        inst.src[2] = inst.src[3] = NO_REG


cdef void complete_operands(Statement* s) noexcept nogil:
    """Those that repeat another."""
    cdef uint32_t last = s.info.use_count - 1
    s.inst.mods.op_sel_hi &= (1 << s.info.use_count) - 1
    if s.info.def_count == 2 and s.info.defs[1].bits > 1:  # v_swap
        s.inst.dst[1] = s.inst.src[0]
    if s.format == Format.EXP:
        complete_export(&s.inst)
    if not repeats_result(s.info, last):
        return
    if s.format == Format.MIMG and not has_data(s):
        s.inst.src[last] = s.inst.dst[0] if s.inst.mods.flags & (TFE | LWE) else <uint32_t>NO_REG
    elif not (is_buffer(s.format) or s.format == Format.MIMG):
        s.inst.src[last] = s.inst.dst[0]
        if s.info.uses[last].bits == 16 and s.inst.mods.op_sel & HIGH_RESULT:
            s.inst.mods.op_sel |= 1 << last
    elif not is_atomic(s.info) or s.inst.mods.cache & GLC:
        s.inst.dst[0] = s.inst.src[last]


cdef void choose_form(Statement* s) noexcept nogil:
    """The short one if it will do, unless the suffix says otherwise."""
    cdef bint is_dpp = s.inst.form == Form.DPP16 or s.inst.form == Form.DPP8
    cdef bint has_signs = s.inst.mods.neg | s.inst.mods.abs != 0 and s.inst.form != Form.DPP16
    cdef bint is_long = s.suffix == Suffix.E64 or s.suffix == Suffix.E64_DPP
    if s.inst.form == Form.SDWA:
        return
    if s.suffix == Suffix.NO_SUFFIX and not s.info.traits & Trait.SHORT_ONLY:
        is_long = has_signs or s.inst.mods.clamp | s.inst.mods.omod != 0
        is_long |= s.format >= Format.VOP3 or not fits_short_form(s.cursor.target, s.info, &s.inst)
    if is_dpp and (is_long or s.format >= Format.VOP3):
        s.inst.form = Form.LONG_DPP16 if s.inst.form == Form.DPP16 else Form.LONG_DPP8
    elif is_long and s.format < Format.VOP3:
        s.inst.form = Form.LONG


# Checks

cdef void check_register(Statement* s, uint32_t operand, const Written* w) noexcept nogil:
    cdef const Target* target = s.cursor.target
    cdef uint32_t dwords, alignment = 1
    if w.kind != WrittenKind.REGISTER or w.dwords == 0:
        return
    if operand >= FIRST_USE:
        dwords = use_dwords(target, &s.inst, s.info, s.format, operand - FIRST_USE)
    elif s.info.image & IMAGE_MOVES_RAY:
        dwords = MOVED_ORIGIN
    else:
        dwords = def_dwords(target, &s.inst, s.info, s.format, operand)
    if w.dwords != dwords:
        complain(s.cursor, "a register has the wrong size")
    if w.code < VCC:
        alignment = 4 if dwords > 2 else dwords
    elif w.code >= VGPR0 and dwords > 1 and has(target, Feature.ALIGNED_VGPR_TUPLES):
        alignment = 2
    if w.code % alignment:
        complain(s.cursor, "a register tuple is not aligned")


cdef void check_constant_bus(Statement* s) noexcept nogil:
    cdef const Target* target = s.cursor.target
    cdef uint32_t limit = 1 if s.info.traits & Trait.NARROW_BUS else target.constant_bus_limit
    cdef uint32_t reads = 0, i, j, code
    for i in range(s.info.use_count):
        code = s.inst.src[i]
        if code >= VGPR0 or is_inline_constant(code) or code == NULL_REG:
            continue
        if code == M0 and (s.inst.op == Opcode.V_WRITELANE_B32 or s.format > Format.VOP3P):
            continue
        for j in range(i):
            if s.inst.src[j] == code:
                break
        else:
            reads += 1
    if reads > limit:
        complain(s.cursor, "too many scalar operands")
    if uses_literal(shapes_for(target), &s.inst) and not has(target, Feature.VOP3_LITERAL):
        if s.inst.form != Form.NATIVE or s.format >= Format.VOP3:
            complain(s.cursor, "this encoding takes no literal")


cdef void check_encoding(Statement* s) noexcept nogil:
    cdef const Target* target = s.cursor.target
    cdef uint32_t words[MAX_DWORDS]
    cdef Inst again[2]
    cdef uint32_t length = encode(target, &s.inst, words)
    if length and decode(target, words, length, again) == length:
        if s.format == Format.VOP3P:  # bits for sources that are not packed are always set
            again[0].mods.op_sel_hi = s.inst.mods.op_sel_hi
        if not has(target, Feature.IMAGE_DIMENSIONS):  # nor is the size of an address encoded
            again[0].mods.address_dwords = s.inst.mods.address_dwords
        if is_buffer(s.format) and has(target, Feature.REGISTER_SOFFSET):
            s.inst.src[2] = NULL_REG if s.inst.src[2] == INLINE_ZERO else s.inst.src[2]
        if (
            again[0].op == s.inst.op and again[0].form == s.inst.form
            and memcmp(again[0].dst, s.inst.dst, sizeof(s.inst.dst)) == 0
            and memcmp(again[0].src, s.inst.src, sizeof(s.inst.src)) == 0
            and memcmp(&again[0].mods, &s.inst.mods, sizeof(s.inst.mods)) == 0
        ):
            return
    complain(s.cursor, "these operands and modifiers cannot be encoded")


cdef void read_export_target(Statement* s) noexcept nogil:
    cdef int target = accept_choice(s.cursor, export_target_names())
    if target < 0:
        expect(s.cursor, "param")
        read_number(s.cursor, 0, 31, &target)
        target += 32
    s.inst.mods.imm = target
    accept(s.cursor, ",")


cdef int accept_attribute(Statement* s) noexcept nogil:
    """Such as attr3.y, or the parameter p10: they are written among the operands."""
    cdef Cursor* c = s.cursor
    cdef int found = accept_choice(c, "p10|p20|p0|")
    cdef char* end
    if found >= 0:
        s.inst.mods.imm |= found << 8
    elif accept(c, "attr"):
        s.inst.mods.imm |= min(strtoul(c.at, &end, 10), 1024UL) << 2
        c.at = end
        found = accept_choice(c, ".x|.y|.z|.w|")
        if found < 0 or s.inst.mods.imm & 0x7000:
            complain(c, "expected an attribute and its channel")
        s.inst.mods.imm |= found
    else:
        return False
    accept(c, ",")
    return True


cdef void read_image_address(Statement* s, Written* first) noexcept nogil:
    """A tuple, or a list of registers in brackets."""
    cdef Cursor* c = s.cursor
    cdef bint is_list = accept(c, "[")
    cdef Written extra
    mods = &s.inst.mods
    if not (accept_register(c, first) and is_vgpr(first.code) and first.dwords <= 16):
        complain(c, "expected an address")
    mods.address_dwords = first.dwords
    while is_list and accept(c, ","):
        mods.extra_addresses += 1
        start = address_start(c.target, s.info, mods, mods.extra_addresses)
        if not accept_register(c, &extra) or not (
            mods.address_dwords == start < 13 and 0 < extra.dwords < 16
        ):
            complain(c, "expected an address")
        s.inst.src[address_use(mods.extra_addresses)] = extra.code
        mods.address_dwords += extra.dwords
    if is_list:
        expect(c, "]")


cdef void read_prefetch(Statement* s) noexcept nogil:
    """A constant follows each of the two registers."""
    cdef Cursor* c = s.cursor
    cdef int offset = 0, length = 0
    s.written_count = accept_operand(c, &s.written[0])
    expect(c, ",")
    read_number(c, -(1 << 23), 1 << 23, &offset)
    expect(c, ",")
    s.written_count += accept_register(c, &s.written[1])
    expect(c, ",")
    read_number(c, 0, 31, &length)
    s.inst.mods.imm, s.inst.mods.channels = offset, length
    read_modifiers(c, &s.inst)


cdef void read_operands(Statement* s) noexcept nogil:
    cdef Cursor* c = s.cursor
    cdef bint sets_register = s.inst.op in (Opcode.S_SETREG_B32, Opcode.S_SETREG_IMM32_B32)
    cdef bint ends_in_immediate = takes_immediate(s.inst.op, s.format) and not sets_register
    if sets_register:
        read_immediate(s)
        expect(c, ",")
    if s.format == Format.EXP:
        read_export_target(s)
    if ends_in_immediate:
        list_in_row_order(s, True)
    while s.written_count < (s.order_count if ends_in_immediate else <uint32_t>MOST_OPERANDS):
        if Format.LONG_VINTRP <= s.format <= Format.LDSDIR and accept_attribute(s):
            continue
        if is_vmem(s.format) and not is_at_end(c) and strncmp(c.at, "scc", 3) == 0:
            break  # a cache policy here, not the register
        if s.format == Format.MIMG and s.written_count == 1:
            read_image_address(s, &s.written[1])
        elif not accept_operand(c, &s.written[s.written_count]):
            break
        s.written_count += 1
        accept(c, ",")
    if ends_in_immediate:
        read_immediate(s)
    read_modifiers(c, &s.inst)


cdef void take_formats(Statement* s) noexcept nogil:
    s.inst.op = with_formats(s.inst.op, s.inst.mods.cbsz, s.inst.mods.blgp)
    s.info = op_info(s.inst.op)
    if s.inst.op == Opcode.NO_OPCODE:
        complain(s.cursor, "cbsz or blgp is no format")


cdef void read_statement(Cursor* c, Labels* labels) noexcept nogil:
    cdef Statement statement
    cdef Statement* s = &statement
    cdef uint32_t i
    memset(s, 0, sizeof(Statement))
    s.cursor = c
    read_mnemonic(s)
    if s.inst.op == Opcode.S_CLAUSE or s.inst.op == Opcode.S_DELAY_ALU:
        return
    preset_operands(s)
    if s.info.traits & Trait.IS_BRANCH:
        read_branch(c, labels, &s.inst)
        return
    if s.suffix == Suffix.SDWA_SUFFIX:
        make_sdwa(c.target, &s.inst)
    if is_prefetch(s.info, s.format):
        read_prefetch(s)
    else:
        read_operands(s)
    if s.info.traits & Trait.STATES_FORMATS:
        take_formats(s)
    if is_vmem(s.format):
        list_vector_memory(s)
    elif is_scaled_product(s.info):
        list_scaled_product(s)
    else:
        list_in_row_order(s, True)
        if s.written_count < s.order_count:
            list_in_row_order(s, False)  # vcc may go unsaid
    if s.written_count != s.order_count:
        complain(c, "the number of operands is wrong")
    for i in range(s.order_count):
        bind(s, s.order[i], &s.written[i])
    complete_operands(s)
    for i in range(s.order_count):
        check_register(s, s.order[i], &s.written[i])
    if is_valu(s.format):
        choose_form(s)
        check_constant_bus(s)
    check_encoding(s)
    labels.code.push(c.arena, s.inst)


cdef void read_assembly(
    Arena* arena, const Target* target, const char* text, uint32_t position, Vec[Inst]* out
) noexcept nogil:
    cdef Cursor cursor = Cursor(arena, target, NULL, NULL, position)
    cdef char* line
    cdef int size
    cdef Labels* labels = arena.make[Labels]()
    labels.code = out
    while text[0]:
        size = strcspn(text, "\n")
        line = <char*>arena.format("%.*s", size, text)
        text += size + (text[size] != 0)
        line[0 if line[strspn(line, " \t")] == c"#" else strcspn(line, ";")] = 0
        if strstr(line, "//") != NULL:
            strstr(line, "//")[0] = 0
        start_line(&cursor, line)
        accept_labels(&cursor, labels)
        if not is_at_end(&cursor):
            read_statement(&cursor, labels)
    resolve_labels(&cursor, labels)
