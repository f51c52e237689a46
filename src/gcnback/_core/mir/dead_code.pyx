from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport ORDERED, OperandKind
from gcnback._core.target.isa.opcode cimport Trait, op_info


cdef bint is_dead(const Instr* instr) noexcept nogil:
    cdef uint32_t i
    for i in range(instr.def_count):
        if instr.defs[i].kind == OperandKind.VALUE and instr.defs[i].value.use_count:
            return False
    if instr.block == NULL or instr.flags & ORDERED:
        return False
    return not op_info(instr.op).traits & (Trait.HAS_EFFECT | Trait.WRITES_MEMORY)


cdef inline Instr* unlink(Instr* instr, Instr* pending) noexcept nogil:
    instr.block.instrs.remove(instr)
    instr.block = NULL
    instr.prev = pending
    return instr


cdef Instr* remove_if_dead(Instr* instr) noexcept nogil:
    cdef Instr* removed = NULL
    cdef uint32_t i
    if not is_dead(instr):
        return NULL
    pending = unlink(instr, NULL)
    while pending != NULL:
        instr, pending = pending, pending.prev
        instr.prev, removed = removed, instr
        for i in range(instr.use_count):
            if instr.uses[i].kind == OperandKind.VALUE:
                instr.uses[i].value.use_count -= 1
                if is_dead(instr.uses[i].value.definition):
                    pending = unlink(instr.uses[i].value.definition, pending)
    return removed
