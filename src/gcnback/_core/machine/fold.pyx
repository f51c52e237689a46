"""Each use in turn is offered what its definition merely passes on, and keeps it if the instruction
can still be encoded. A value is the same wherever it is read, with four exceptions that are never
folded: exec, beyond its own block and mode; a copy into a phi, whose lanes may leave a loop at
different times; a copy between whole-wave and ordinary VGPRs; and undefined bits, which a freeze
may have promised to keep.
"""
from libc.stdint cimport uint32_t

from gcnback._core.isa.inst cimport NO_REG, VCC, Form, Modifiers
from gcnback._core.isa.opcode cimport (
    IN_CONSTANT, IN_SGPR, IN_VGPR, Format, Opcode, Slot, format_of, op_info,
)
from gcnback._core.isa.operands cimport use_slot
from gcnback._core.machine.dead cimport remove_if_dead
from gcnback._core.machine.fields cimport read_fields
from gcnback._core.machine.limits cimport Fit, fit, is_inline, is_literal
from gcnback._core.machine.modifiers cimport absorb_definition
from gcnback._core.mir.ir cimport (
    WHOLE_WAVE, Bank, Instr, MBlock, Operand, OperandKind, Value, in_bank, is_vector, part, set_use,
)
from gcnback._core.mir.liveness cimport alignment, is_phi
from gcnback._core.support.arena cimport Vec

# An instruction that would take a literal if it had fewer uses.
cdef struct Waiter:
    Instr* instr
    Waiter* next

cdef struct Uses:
    uint32_t of_half[2]  # of a 64-bit value: those that read only this half
    Waiter* waiters

cdef struct Folder:
    Function* function
    Uses* uses  # by value
    Vec[Instr*] worklist
    uint32_t folds


cdef bint passed_on(const Operand* use, Operand* source) noexcept nogil:
    """What the use reads, if its definition is a copy, or a tuple that has it in one part."""
    cdef const Instr* definition = use.value.definition
    cdef uint32_t start = 0, i
    if definition.op not in (Opcode.P_COPY, Opcode.P_V_MOV_B64, Opcode.P_BUILD):
        return False
    for i in range(definition.use_count):
        if start <= use.offset and use.offset + use.size <= start + definition.uses[i].size:
            source[0] = part(definition.uses[i], use.offset - start, use.size)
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
    return source.offset % alignment(f.function.target, source.value.bank, source.size) == 0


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
        if not slot.places & IN_CONSTANT or slot.fixed:
            return False
        return is_inline(slot, source.imm) or is_literal(slot, source.imm)
    if source.kind == OperandKind.FIXED:
        return slot.places & IN_SGPR and slot.places & IN_CONSTANT
    return slot.places & (IN_VGPR if is_vector(source) else IN_SGPR)


cdef uint32_t literal_uses(Folder* f, const Operand* use) noexcept nogil:
    """A 64-bit constant that is only used in halves is two constants."""
    uses = &f.uses[use.value.id]
    if use.value.size == 2 and uses.of_half[0] + uses.of_half[1] == use.value.use_count:
        return uses.of_half[use.offset]
    return use.value.use_count


cdef bint wait_for_fewer_uses(Folder* f, Instr* instr, const Operand* use) noexcept nogil:
    cdef Waiter* waiter
    if literal_uses(f, use) <= f.function.options.literal_uses:
        return False
    waiter = f.function.arena.make[Waiter]()
    waiter.instr, waiter.next = instr, f.uses[use.value.id].waiters
    f.uses[use.value.id].waiters = waiter
    return True


cdef inline void count_half(Folder* f, const Operand* use, int change) noexcept nogil:
    if use.kind == OperandKind.VALUE and use.value.size == 2 and use.size == 1:
        f.uses[use.value.id].of_half[use.offset] += change


cdef void note_lost_use(Folder* f, const Operand* old) noexcept nogil:
    cdef Value* value = old.value
    count_half(f, old, -1)
    if 0 < value.use_count <= value.size * f.function.options.literal_uses:
        waiter = f.uses[value.id].waiters
        f.uses[value.id].waiters = NULL
        while waiter != NULL:
            f.worklist.push(f.function.arena, waiter.instr)
            waiter = waiter.next


cdef void give_up_use(Folder* f, const Operand* old) noexcept nogil:
    cdef uint32_t i
    note_lost_use(f, old)
    removed = remove_if_dead(old.value.definition)
    while removed != NULL:
        for i in range(removed.use_count):
            if removed.uses[i].kind == OperandKind.VALUE:
                note_lost_use(f, &removed.uses[i])
        removed = removed.prev


cdef void exchange(Instr* instr, uint32_t a, uint32_t b) noexcept nogil:
    """Only where there are no modifiers."""
    cdef Operand first = instr.uses[a]
    instr.uses[a] = instr.uses[b]
    instr.uses[b] = first


cdef void reshape(Folder* f, Instr* instr, Fit how) noexcept nogil:
    if how == Fit.FITS_COMMUTED:
        instr.op = op_info(instr.op).swapped
        exchange(instr, 0, 1)
    if how != Fit.FITS and format_of(f.function.target, instr.op) == Format.VOPC:
        instr.defs[0].reg = VCC
    elif how == Fit.FITS_AS_FMAAK or how == Fit.FITS_AS_FMAMK:
        if instr.uses[0].kind == OperandKind.IMMEDIATE:
            exchange(instr, 0, 1)
        if instr.op == Opcode.V_MAD_F32:
            instr.op = Opcode.V_MADAK_F32 if how == Fit.FITS_AS_FMAAK else Opcode.V_MADMK_F32
        else:
            instr.op = Opcode.V_FMAAK_F32 if how == Fit.FITS_AS_FMAAK else Opcode.V_FMAMK_F32
        instr.form = Form.NATIVE


cdef Fit fit_with(Folder* f, Instr* instr, uint32_t index, Operand* source) noexcept nogil:
    """Also trims a constant to its slot, and keeps a use pinned where it was."""
    cdef const Slot* slot = use_slot(op_info(instr.op), index)
    cdef Operand old = instr.uses[index]
    cdef bint is_constant = source.kind == OperandKind.IMMEDIATE
    if is_constant and slot.bits == 16:
        source.imm &= 0xFFFF
    if not suits_slot(slot, source) or (is_constant and instr.mods.op_sel >> index & 1):
        return Fit.DOES_NOT_FIT
    if source.kind == OperandKind.VALUE:
        source.reg = old.reg
    instr.uses[index] = source[0]
    how = fit(f.function.target, instr)
    instr.uses[index] = old
    if how != Fit.DOES_NOT_FIT and is_constant and not is_inline(slot, source.imm):
        if wait_for_fewer_uses(f, instr, &old):
            return Fit.DOES_NOT_FIT
    return how


cdef bint try_operand(Folder* f, Instr* instr, uint32_t index, Operand source) noexcept nogil:
    cdef Operand old = instr.uses[index]
    if not means_the_same(f, instr, &old, &source):
        return False
    if format_of(f.function.target, instr.op) == Format.PSEUDO:
        how = Fit.FITS if suits_pseudo(instr, &old, &source) else Fit.DOES_NOT_FIT
        if source.kind != OperandKind.FIXED:
            source.reg = old.reg  # a call or inline assembly may have pinned it
    else:
        how = fit_with(f, instr, index, &source)
    if how == Fit.DOES_NOT_FIT:
        return False
    set_use(instr, index, source)
    count_half(f, &source, 1)
    reshape(f, instr, how)
    give_up_use(f, &old)
    return True


cdef bint fold_use(Folder* f, Instr* instr, uint32_t index) noexcept nogil:
    cdef Operand source
    cdef Modifiers before = instr.mods
    if passed_on(&instr.uses[index], &source) and try_operand(f, instr, index, source):
        return True
    if instr.form == Form.LONG and absorb_definition(f.function.target, instr, index, &source):
        if source.kind == OperandKind.VALUE and try_operand(f, instr, index, source):
            return True
    instr.mods = before
    return False


cdef void fold_into(Folder* f, Instr* instr) noexcept nogil:
    cdef uint32_t index = 0
    if instr.op in (Opcode.V_DIV_SCALE_F32, Opcode.V_DIV_SCALE_F64):
        return  # two of its uses must stay the same register
    while index < instr.use_count:
        if instr.uses[index].kind == OperandKind.VALUE and fold_use(f, instr, index):
            f.folds += 1
        else:
            index += 1


cdef void drop_unused_start(MBlock* entry) noexcept nogil:
    """A function starts by computing its frame's address, which its accesses may not need."""
    instr = entry.instrs.first
    while instr != NULL:
        following = instr.next
        remove_if_dead(instr)
        instr = following


cdef int fold_operands(Function* function) except -1 nogil:
    cdef Folder* f = function.arena.make[Folder]()
    cdef uint32_t head = 0, i
    f.function, f.uses = function, function.arena.make[Uses](function.values.size)
    f.worklist.reserve(function.arena, function.values.size)
    if function.kernel.is_function:
        drop_unused_start(function.blocks[0])
    for block in function.blocks:
        for instr in block.instrs:
            f.worklist.push(function.arena, instr)
            for i in range(instr.use_count):
                count_half(f, &instr.uses[i], 1)
    while head < f.worklist.size:
        if f.worklist[head].block != NULL:
            fold_into(f, f.worklist[head])
        head += 1
    for instr in f.worklist:
        if instr.block != NULL:
            f.folds += read_fields(function.target, instr)
    return f.folds
