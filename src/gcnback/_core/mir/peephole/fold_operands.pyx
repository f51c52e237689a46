"""Copy and constant propagation, within the limits of the encodings.

Selection puts every operand of a vector instruction in a VGPR, by a copy. Whether an instruction
can take a constant or an SGPR instead depends on its other operands, since they share one literal
and the constant bus. LLVM's SIFoldOperands pushes each definition into its uses. Here each use
pulls: in one forward walk it is offered what its definition merely passes on, and keeps that if
operand_limits says that the instruction can still be encoded. A definition that loses its last use
is removed.

    %1:v1 = p_copy 0x80000000
    %2:v1 = v_xor_b32 %x, %1
    %3:v1 = p_copy %s                   =>      %4:v1 = v_mul_f32 %s, %x neg=2
    %4:v1 = v_mul_f32 %3, %2

A literal with many uses is smaller in a register. Its users wait in a list, and are visited again
if enough of the other uses go away.

A value is the same wherever it is read, with four exceptions that are never folded: exec, beyond
its own block and mode; a copy into a phi, whose lanes may leave a loop at different times; a copy
between whole-wave and ordinary VGPRs; and undefined bits, which a freeze may have promised to keep.

It requires SSA form with exact use counts, and keeps both.
"""
from libc.stdint cimport uint32_t

from gcnback._core.mir.dead_code cimport remove_if_dead
from gcnback._core.mir.ir cimport (
    WHOLE_WAVE, Bank, Instr, MBlock, Operand, OperandKind, Value, in_bank, is_vector, part, set_use,
)
from gcnback._core.mir.liveness cimport alignment, is_phi
from gcnback._core.mir.operand_limits cimport Fit, fit, is_inline, is_literal
from gcnback._core.mir.peephole.mixed cimport mix_precisions
from gcnback._core.mir.peephole.modifiers cimport absorb_definition, merge_clamp
from gcnback._core.mir.peephole.packed cimport absorb_shuffle
from gcnback._core.mir.peephole.sdwa cimport read_fields
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.isa.inst cimport NO_REG, VCC, Form, Modifiers
from gcnback._core.target.isa.opcode cimport (
    IN_CONSTANT, IN_SGPR, IN_VGPR, Format, Opcode, Slot, format_of, is_buffer, op_info,
)
from gcnback._core.target.isa.operands cimport use_slot
from gcnback._core.target.processor cimport Feature, Target, has

# An instruction that would take a literal if it had fewer uses.
cdef struct Waiter:
    Instr* instr
    Waiter* next

ctypedef Waiter* WaiterPointer

# What an instruction's users may be able to take from it. The walk leaves that in its mark.
cdef enum Offer:
    ITS_OPERANDS = 1
    A_MODIFIER = 2  # see `absorb_definition`
    A_FIELD = 4  # see `read_fields` and `mix_precisions`

cdef struct Folder:
    Function* function
    # These two are by value, and NULL until a literal needs them.
    Waiter** waiters
    uint32_t* half_uses  # two for each value of 64 bits: the uses that read only that half
    Vec[Instr*] worklist
    Vec[Instr*] field_readers
    uint32_t folds


cdef inline uint32_t offers_of(uint32_t op) noexcept nogil:
    if op in (Opcode.P_COPY, Opcode.P_V_MOV_B64):
        return ITS_OPERANDS
    if op == Opcode.P_BUILD:
        return ITS_OPERANDS | A_MODIFIER
    if op in (
        Opcode.V_XOR_B32, Opcode.V_OR_B32, Opcode.S_XOR_B32, Opcode.S_OR_B32, Opcode.S_AND_B32
    ):
        return A_MODIFIER
    if op in (Opcode.V_AND_B32, Opcode.V_LSHRREV_B32):
        return A_MODIFIER | A_FIELD
    if op in (Opcode.V_BFE_U32, Opcode.V_BFE_I32, Opcode.V_ASHRREV_I32, Opcode.V_CVT_F32_F16):
        return A_FIELD
    return 0


cdef bint passed_on(const Operand* use, Operand* source) noexcept nogil:
    """Finds what the use reads, if the copy or the tuple that defines it has that in one part."""
    cdef const Instr* definition = use.value.definition
    cdef uint32_t start = 0, i
    for i in range(definition.use_count):
        if start <= use.offset and use.offset + use.size <= start + definition.uses[i].size:
            source[0] = definition.uses[i]
            if use.size < source.size:
                source[0] = part(source[0], use.offset - start, use.size)
            return True
        start += definition.uses[i].size
    return False


cdef bint means_the_same(
    Folder* f, const Instr* user, const Operand* use, const Operand* source
) noexcept nogil:
    cdef const Instr* definition = use.value.definition
    if source.kind == OperandKind.FIXED:
        return definition.block == user.block and not user.flags & WHOLE_WAVE and not is_phi(user)
    if source.kind != OperandKind.VALUE:
        return source.kind == OperandKind.IMMEDIATE
    if is_vector(source) and source.value.bank != use.value.bank:
        return False
    return source.offset & alignment(f.function.target, source.value.bank, source.size) - 1 == 0


cdef bint suits_pseudo(const Instr* user, const Operand* use, const Operand* source) noexcept nogil:
    if use.reg != NO_REG:
        return False
    if user.op == Opcode.P_COPY or user.op == Opcode.P_BUILD:
        return source.kind != OperandKind.FIXED or in_bank(&user.defs[0], Bank.SGPR)
    if user.op == Opcode.P_LINEAR_PHI and source.kind == OperandKind.IMMEDIATE:
        return True
    return in_bank(source, <Bank>use.value.bank)


cdef bint suits_slot(const Slot* slot, const Operand* source) noexcept nogil:
    if source.kind == OperandKind.IMMEDIATE:
        return slot.places & IN_CONSTANT and not slot.fixed
    if source.kind == OperandKind.FIXED:
        return slot.places & IN_SGPR and slot.places & IN_CONSTANT
    return slot.places & (IN_VGPR if is_vector(source) else IN_SGPR)


cdef inline void count_half(Folder* f, const Operand* use, int change) noexcept nogil:
    if f.half_uses != NULL and use.kind == OperandKind.VALUE:
        if use.value.size == 2 and use.size == 1:
            f.half_uses[2 * use.value.id + use.offset] += change


cdef void count_halves(Folder* f) noexcept nogil:
    cdef uint32_t i
    f.half_uses = f.function.arena.make[uint32_t](2 * f.function.values.size)
    for block in f.function.blocks:
        for instr in block.instrs:
            for i in range(instr.use_count):
                count_half(f, &instr.uses[i], 1)


cdef uint32_t literal_uses(Folder* f, const Operand* use) noexcept nogil:
    """A 64-bit constant that is only used in halves is two constants."""
    cdef uint32_t count = use.value.use_count
    if use.value.size != 2 or use.size == 2 or count <= f.function.options.literal_uses:
        return count
    if f.half_uses == NULL:
        count_halves(f)
    halves = &f.half_uses[2 * use.value.id]
    return halves[use.offset] if halves[0] + halves[1] == count else count


cdef bint wait_for_fewer_uses(Folder* f, Instr* instr, const Operand* use) noexcept nogil:
    cdef Waiter* waiter
    if literal_uses(f, use) <= f.function.options.literal_uses:
        return False
    if f.waiters == NULL:
        f.waiters = f.function.arena.make[WaiterPointer](f.function.values.size)
    waiter = f.function.arena.make[Waiter]()
    waiter.instr, waiter.next = instr, f.waiters[use.value.id]
    f.waiters[use.value.id] = waiter
    return True


cdef inline void note_lost_use(Folder* f, const Value* value) noexcept nogil:
    if f.waiters == NULL or f.waiters[value.id] == NULL:
        return
    if 0 < value.use_count <= value.size * f.function.options.literal_uses:
        waiter = f.waiters[value.id]
        f.waiters[value.id] = NULL
        while waiter != NULL:
            f.worklist.push(f.function.arena, waiter.instr)
            waiter = waiter.next


cdef void give_up_use(Folder* f, const Value* old) noexcept nogil:
    cdef uint32_t i
    note_lost_use(f, old)
    if old.use_count:
        return
    removed = remove_if_dead(old.definition)
    while removed != NULL and (f.waiters != NULL or f.half_uses != NULL):
        for i in range(removed.use_count):
            if removed.uses[i].kind == OperandKind.VALUE:
                count_half(f, &removed.uses[i], -1)
                note_lost_use(f, removed.uses[i].value)
        removed = removed.prev


cdef void exchange(Instr* instr, uint32_t a, uint32_t b) noexcept nogil:
    """The instruction must have no modifiers."""
    cdef Operand first = instr.uses[a]
    instr.uses[a] = instr.uses[b]
    instr.uses[b] = first


cdef void reshape(Folder* f, Instr* instr, Fit how) noexcept nogil:
    if how == Fit.FITS_COMMUTED:
        instr.op = op_info(instr.op).swapped
        exchange(instr, 0, 1)
    if format_of(f.function.target, instr.op) == Format.VOPC:
        instr.defs[0].reg = VCC
    elif instr.def_count == 2:
        instr.defs[1].reg = VCC
    elif how == Fit.FITS_AS_FMAAK or how == Fit.FITS_AS_FMAMK:
        # A literal factor stands second, and an inline one first.
        if instr.uses[how == Fit.FITS_AS_FMAAK].kind == OperandKind.IMMEDIATE:
            exchange(instr, 0, 1)
        if instr.op == Opcode.V_MAD_F32:
            instr.op = Opcode.V_MADAK_F32 if how == Fit.FITS_AS_FMAAK else Opcode.V_MADMK_F32
        else:
            instr.op = Opcode.V_FMAAK_F32 if how == Fit.FITS_AS_FMAAK else Opcode.V_FMAMK_F32
        instr.form = Form.NATIVE


cdef inline bint takes_any_free_operand(const Target* target, const Instr* instr) noexcept nogil:
    """Free ones are VGPRs and inline constants. Only a scalar offset can object to them, or a
    literal that needs the short encoding."""
    cdef uint32_t kinds = 0, i
    if is_buffer(format_of(target, instr.op)):
        return False
    for i in range(0 if has(target, Feature.VOP3_LITERAL) else instr.use_count):
        kinds |= 1 << instr.uses[i].kind
    return not kinds >> OperandKind.IMMEDIATE & 1


cdef inline Fit fit_instead(
    const Target* target, Instr* instr, uint32_t index, const Operand* source
) noexcept nogil:
    cdef Operand old = instr.uses[index]
    instr.uses[index] = source[0]
    how = fit(target, instr)
    instr.uses[index] = old
    return how


cdef Fit fit_with(Folder* f, Instr* instr, uint32_t index, Operand* source) noexcept nogil:
    """Also trims a constant to its slot, and keeps a use precoloured where it was."""
    cdef const Slot* slot = use_slot(op_info(instr.op), index)
    cdef bint is_free
    if not suits_slot(slot, source):
        return Fit.DOES_NOT_FIT
    if source.kind == OperandKind.IMMEDIATE:
        if slot.bits == 16:
            source.imm &= 0xFFFF
        is_free = is_inline(f.function.target, slot, source.imm)
        if instr.mods.op_sel >> index & 1 or not (is_free or is_literal(slot, source.imm)):
            return Fit.DOES_NOT_FIT
    else:
        is_free = is_vector(source)
        if source.kind == OperandKind.VALUE:
            source.reg = instr.uses[index].reg
    if is_free and takes_any_free_operand(f.function.target, instr):
        return Fit.FITS
    how = fit_instead(f.function.target, instr, index, source)
    if how != Fit.DOES_NOT_FIT and source.kind == OperandKind.IMMEDIATE and not is_free:
        if wait_for_fewer_uses(f, instr, &instr.uses[index]):
            return Fit.DOES_NOT_FIT
    return how


cdef bint try_operand(Folder* f, Instr* instr, uint32_t index, Operand* source) noexcept nogil:
    cdef Operand* use = &instr.uses[index]
    cdef Value* old = use.value
    if not means_the_same(f, instr, use, source):
        return False
    if format_of(f.function.target, instr.op) == Format.PSEUDO:
        how = Fit.FITS if suits_pseudo(instr, use, source) else Fit.DOES_NOT_FIT
        if source.kind != OperandKind.FIXED:
            source.reg = use.reg  # a call or inline assembly may have precoloured it
    else:
        how = fit_with(f, instr, index, source)
    if how == Fit.DOES_NOT_FIT:
        return False
    count_half(f, use, -1)
    count_half(f, source, 1)
    set_use(instr, index, source[0])
    if how != Fit.FITS:
        reshape(f, instr, how)
    give_up_use(f, old)
    return True


cdef bint fold_use(Folder* f, Instr* instr, uint32_t index, uint32_t offers) noexcept nogil:
    cdef Operand source
    if offers & ITS_OPERANDS and passed_on(&instr.uses[index], &source):
        if try_operand(f, instr, index, &source):
            return True
    if not offers & A_MODIFIER or instr.form != Form.LONG:
        return False
    cdef Modifiers before = instr.mods
    if absorb_definition(f.function.target, instr, index, &source):
        if source.kind == OperandKind.VALUE and try_operand(f, instr, index, &source):
            return True
        instr.mods = before
    return False


cdef bint fold_shuffle(Folder* f, Instr* instr, uint32_t index, bint from_any_bank) noexcept nogil:
    cdef Operand source
    cdef Modifiers before = instr.mods
    if absorb_shuffle(f.function.target, instr, index, from_any_bank, &source):
        if try_operand(f, instr, index, &source):
            return True
        instr.mods = before
    return False


cdef void fold_shuffles(Folder* f, Instr* instr) noexcept nogil:
    """The constant bus may have no room for a scalar, and then its copy has to do."""
    cdef uint32_t i
    for i in range(instr.use_count):
        if instr.uses[i].kind == OperandKind.VALUE:
            f.folds += fold_shuffle(f, instr, i, True) or fold_shuffle(f, instr, i, False)


cdef inline uint32_t fold_into(Folder* f, Instr* instr) noexcept nogil:
    """Returns all that the definitions of its uses have offered."""
    cdef uint32_t index = 0, offers, all_offers = 0
    cdef bint looks_ahead = is_phi(instr)
    if instr.op in (Opcode.V_DIV_SCALE_F32, Opcode.V_DIV_SCALE_F64):
        return 0  # two of its uses must stay the same register
    while index < instr.use_count:
        if instr.uses[index].kind == OperandKind.VALUE:
            definition = instr.uses[index].value.definition
            offers = offers_of(definition.op) if looks_ahead else definition.mark.offers
            all_offers |= offers
            if offers & (ITS_OPERANDS | A_MODIFIER) and fold_use(f, instr, index, offers):
                f.folds += 1
                continue
        index += 1
    return all_offers


cdef inline void visit(Folder* f, Instr* instr) noexcept nogil:
    if instr.mods.op_sel_hi:
        fold_shuffles(f, instr)
    if fold_into(f, instr) & A_FIELD:
        f.field_readers.push(f.function.arena, instr)
    if instr.mods.clamp:
        f.folds += merge_clamp(f.function.target, instr)


cdef void drop_unused_start(MBlock* entry) noexcept nogil:
    """A function starts by computing its frame's address, which its accesses may not need."""
    instr = entry.instrs.first
    while instr != NULL:
        following = instr.next
        remove_if_dead(instr)
        instr = following


cdef int fold_operands(Function* function) noexcept nogil:
    cdef Folder* f = function.arena.make[Folder]()
    cdef uint32_t head = 0
    f.function = function
    if function.kernel.is_function:
        drop_unused_start(function.blocks[0])
    for block in function.blocks:
        for instr in block.instrs:  # one that has been removed still leads on
            instr.mark.offers = offers_of(instr.op)
            if instr.block != NULL:
                visit(f, instr)
    while head < f.worklist.size:
        if f.worklist[head].block != NULL:
            fold_into(f, f.worklist[head])
        head += 1
    for instr in f.field_readers:
        if instr.block != NULL:
            f.folds += read_fields(function.target, instr)
    return f.folds + mix_precisions(function, f.field_readers)
