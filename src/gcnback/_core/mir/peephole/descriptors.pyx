"""A narrow form of common subexpression elimination, on the last two dwords of a p_build.

    %1:s4 = p_build %a, 0x7ffffffe, 0x27000
    %2:s4 = p_build %b, 0x7ffffffe, 0x27000     =>      %2:s4 = p_build %b, %1[2:3]

Only the latest descriptor is remembered, and beyond its block only if that is the entry. It
requires folded operands, and lengthens a live interval, so it comes before scheduling.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.mir.ir cimport Bank, Instr, OperandKind, Value, part, set_use, whole
from gcnback._core.target.isa.opcode cimport Opcode


cdef uint64_t constant_end(const Instr* instr) noexcept nogil:
    """Its last two dwords, if they are constants that one move cannot set; or else 0."""
    if instr.defs[0].size != 4 or instr.defs[0].value.bank != Bank.SGPR or instr.use_count < 2:
        return 0
    last, before = &instr.uses[instr.use_count - 1], &instr.uses[instr.use_count - 2]
    if last.kind != OperandKind.IMMEDIATE:
        return 0
    if last.size == 2:
        return last.imm if last.imm >> 32 else 0
    if last.size != 1 or before.kind != OperandKind.IMMEDIATE or before.size != 1 or last.imm == 0:
        return 0
    return last.imm << 32 | <uint32_t>before.imm


cdef int share_descriptor_ends(Function* function) noexcept nogil:
    cdef Value* model = NULL
    cdef uint64_t model_end = 0, end
    cdef int count = 0
    if function.lacks_descriptors:
        return 0
    for block in function.blocks:
        if model_end and model.definition.block.index:  # only the entry dominates all others
            model_end = 0
        for instr in block.instrs:
            end = constant_end(instr) if instr.op == Opcode.P_BUILD else 0
            if end and end == model_end:
                instr.use_count -= <uint32_t>(instr.uses[instr.use_count - 1].size == 1)
                set_use(instr, instr.use_count - 1, part(whole(model), 2, 2))
                count += 1
            elif end:
                model, model_end = instr.defs[0].value, end
    return count
