"""Register allocation for SCC, a bank of one bit that most scalar instructions overwrite.

Until here each write of SCC is an SSA value like any other, so that passes may move instructions
freely. One walk then tracks what the bit holds. Where a use wants something else, a compare is
rematerialized. Any other bit is spilled to an SGPR by s_cselect, and reloaded by s_cmp_lg.

It requires SSA form, and keeps it. Afterwards no SCC value is live across another or out of a
block.
"""
from libc.stdint cimport uint32_t

from gcnback._core.mir.dead_code cimport remove_if_dead
from gcnback._core.mir.ir cimport (
    Bank, Instr, MBlock, Operand, OperandKind, Value, immediate, in_bank, insert, new_instr,
    new_value, set_def, set_use, whole,
)
from gcnback._core.target.isa.inst cimport Form
from gcnback._core.target.isa.opcode cimport Opcode

ctypedef Value* ValuePointer

cdef struct Settler:
    Function* function
    Value** saved  # by value: an SGPR that is nonzero if the bit was set
    Value* meant  # what SCC holds now, by the name that its users know
    Value* held  # and by the name of its latest definition
    uint32_t restored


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


cdef void settle_block(Settler* t, MBlock* block) noexcept nogil:
    t.meant = NULL
    for instr in block.instrs:
        if instr.form == Form.LONG:
            continue  # the vector unit has no access to SCC
        if instr.use_count and in_bank(&instr.uses[instr.use_count - 1], Bank.SCC_BIT):
            bit = instr.uses[instr.use_count - 1].value
            if bit != t.meant:
                restore(t, bit, instr)
            if bit != t.held:
                set_use(instr, instr.use_count - 1, whole(t.held))
                remove_if_dead(bit.definition)
        if instr.def_count and in_bank(&instr.defs[instr.def_count - 1], Bank.SCC_BIT):
            t.meant = t.held = instr.defs[instr.def_count - 1].value


cdef int settle_scc(Function* function) noexcept nogil:
    cdef Settler* t = function.arena.make[Settler]()
    t.function = function
    for block in function.blocks:
        settle_block(t, block)
    if t.restored:  # the bit may come from another block
        function.has_live_sets = False
    return t.restored
