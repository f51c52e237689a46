"""Register allocation for SCC, a bank of one bit that most scalar instructions overwrite.

Until here each write of SCC is an SSA value like any other, so that passes may move instructions
freely. One walk then tracks what the bit holds. Where a use wants something else, a compare is
rematerialized. Any other bit is spilled to an SGPR by s_cselect, and reloaded by s_cmp_lg. Neither
is needed if what overwrote the bit can go before it instead. And a compare with zero goes if the
bit already says as much, as it does after a logical instruction.

It requires SSA form, and keeps it. Afterwards no SCC value is live across another or out of a
block.
"""
from libc.stdint cimport uint32_t

from gcnback._core.mir.dead_code cimport remove_if_dead
from gcnback._core.mir.ir cimport (
    Bank, Instr, MBlock, Operand, OperandKind, Value, immediate, in_bank, insert, names, new_instr,
    new_value, set_def, set_use, whole,
)
from gcnback._core.target.isa.inst cimport Form
from gcnback._core.target.isa.opcode cimport Opcode, Trait, op_info

ctypedef Value* ValuePointer

cdef enum:
    HOISTING_WINDOW = 12  # An instruction moves up by fewer places than this.

cdef struct Settler:
    Function* function
    Value** saved  # by value: an SGPR that is nonzero if the bit was set
    Value* meant  # what SCC holds now, by the name that its users know
    Value* held  # and by the name of its latest definition
    uint32_t restored
    uint32_t spared


cdef bint is_repeatable(const Instr* instr) noexcept nogil:
    """A compare gives nothing else, and is no dearer than testing a saved bit."""
    cdef uint32_t i
    for i in range(instr.use_count):
        if instr.uses[i].kind == OperandKind.FIXED:
            return False
    return instr.def_count == 1


cdef Operand saved_bit(Settler* t, Value* bit) noexcept nogil:
    if t.saved == NULL:
        t.saved = t.function.arena.make[ValuePointer](t.function.values.size)
    if t.saved[bit.id] == NULL:
        t.saved[bit.id] = new_value(t.function, Bank.SGPR, 1)
        save = new_instr(t.function, Opcode.S_CSELECT_B32, 1, 3)
        save.position = bit.definition.position
        set_def(save, 0, t.saved[bit.id])
        set_use(save, 0, immediate(1, 1))
        set_use(save, 1, immediate(0, 1))
        set_use(save, 2, whole(bit))
        insert(bit.definition.block, bit.definition.next, save)
    return whole(t.saved[bit.id])


cdef void restore(Settler* t, Value* bit, Instr* user) noexcept nogil:
    original = bit.definition
    if is_repeatable(original):
        again = new_instr(t.function, original.op, 1, 2)
        set_use(again, 0, original.uses[0])
        set_use(again, 1, original.uses[1])
    else:
        again = new_instr(t.function, Opcode.S_CMP_LG_U32, 1, 2)
        set_use(again, 0, saved_bit(t, bit))
        set_use(again, 1, immediate(0, 1))
    again.position = user.position
    t.meant, t.held = bit, new_value(t.function, Bank.SCC_BIT, 1)
    set_def(again, 0, t.held)
    insert(user.block, user, again)
    t.restored += 1


cdef inline Value* bit_read(const Instr* instr) noexcept nogil:
    if instr.use_count and in_bank(&instr.uses[instr.use_count - 1], Bank.SCC_BIT):
        return instr.uses[instr.use_count - 1].value
    return NULL


cdef inline Value* bit_written(const Instr* instr) noexcept nogil:
    if instr.def_count and in_bank(&instr.defs[instr.def_count - 1], Bank.SCC_BIT):
        return instr.defs[instr.def_count - 1].value
    return NULL


cdef bint may_precede(const Instr* instr, const Instr* first) noexcept nogil:
    """Of an instruction that writes SCC, at or after `first` in the block."""
    cdef const Instr* passed = first
    cdef uint32_t i
    if bit_written(instr).use_count or bit_read(instr) != NULL or instr.flags:
        return False
    if op_info(instr.op).traits & Trait.HAS_EFFECT:
        return False
    while passed != instr:
        for i in range(instr.use_count):
            if instr.uses[i].kind == OperandKind.VALUE and instr.uses[i].value.definition == passed:
                if passed == first or bit_written(passed) == NULL:  # Any other moves too.
                    return False
        passed = passed.next
    return True


cdef bint clear_the_way(Settler* t, Value* bit, Instr* user) noexcept nogil:
    """Moves whatever overwrites the bit to before its definition, if all of that can go there."""
    cdef uint32_t _
    first, instr = bit.definition, user
    if first.block != user.block or bit_read(first) != NULL:
        return False
    for _ in range(HOISTING_WINDOW):
        instr = instr.prev
        if instr == first:
            break
        if op_info(instr.op).traits & Trait.HAS_EFFECT:
            return False
        if bit_written(instr) != NULL and not may_precede(instr, first):
            return False
    else:
        return False
    following = first.next
    while following != user:
        instr, following = following, following.next
        if bit_written(instr) != NULL:
            user.block.instrs.remove(instr)
            insert(user.block, first, instr)
    user.block.is_scanned = False
    t.meant = t.held = bit
    t.spared += 1
    return True


cdef bint is_needless_test(const Settler* t, const Instr* instr) noexcept nogil:
    """Whether it asks if a value is nonzero, and SCC still has that from the value's definition."""
    if instr.op not in (Opcode.S_CMP_LG_U32, Opcode.S_CMP_LG_U64) or t.held == NULL:
        return False
    made = t.held.definition
    if made.block == NULL:
        return False
    if not names(&instr.uses[0], made.defs[0].value) or instr.uses[0].size != made.defs[0].size:
        return False
    if instr.uses[1].kind != OperandKind.IMMEDIATE or instr.uses[1].imm != 0:
        return False
    return made.op in (
        Opcode.S_AND_B32, Opcode.S_OR_B32, Opcode.S_XOR_B32, Opcode.S_AND_NOT1_B32,
        Opcode.S_OR_NOT1_B32, Opcode.S_NOT_B32, Opcode.S_AND_B64, Opcode.S_OR_B64, Opcode.S_XOR_B64,
        Opcode.S_AND_NOT1_B64, Opcode.S_OR_NOT1_B64, Opcode.S_NOT_B64, Opcode.S_LSHL_B32,
        Opcode.S_LSHR_B32, Opcode.S_ASHR_I32, Opcode.S_BFE_U32, Opcode.S_BFE_I32,
        Opcode.S_BCNT1_I32_B32, Opcode.S_BCNT1_I32_B64,
    )


cdef void drop_test(Settler* t, Instr* test) noexcept nogil:
    """Its bit is now the other instruction's, which nothing else reads."""
    made = t.held.definition
    t.meant = t.held = test.defs[0].value
    set_def(made, 1, t.held)
    set_use(test, 0, immediate(0, test.uses[0].size))
    test.block.instrs.remove(test)
    test.block.is_scanned = False
    t.spared += 1


cdef bint is_read_at_once(const Instr* test) noexcept nogil:
    """Whether its only reader comes before anything else writes SCC."""
    cdef const Instr* instr = test.next
    while instr != NULL and bit_read(instr) == NULL and bit_written(instr) == NULL:
        instr = instr.next
    bit = test.defs[0].value
    return instr != NULL and bit_read(instr) == bit and bit.use_count == 1


cdef void settle_block(Settler* t, MBlock* block) noexcept nogil:
    t.meant = t.held = NULL
    following = block.instrs.first
    while following != NULL:
        instr, following = following, following.next
        if instr.form == Form.LONG:
            continue  # the vector unit has no access to SCC
        bit = bit_read(instr)
        if bit != NULL:
            if bit != t.meant and not clear_the_way(t, bit, instr):
                restore(t, bit, instr)
            if bit != t.held:
                set_use(instr, instr.use_count - 1, whole(t.held))
                remove_if_dead(bit.definition)
        if is_needless_test(t, instr) and t.held.use_count == 0 and is_read_at_once(instr):
            drop_test(t, instr)
        elif bit_written(instr) != NULL:
            t.meant = t.held = bit_written(instr)


cdef int settle_scc(Function* function) noexcept nogil:
    cdef Settler* t = function.arena.make[Settler]()
    t.function = function
    for block in function.blocks:
        settle_block(t, block)
    if t.restored:  # the bit may come from another block
        function.has_live_sets = False
    return t.restored + t.spared
