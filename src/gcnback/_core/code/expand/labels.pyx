from libc.stdint cimport uint32_t
from libc.string cimport memset

from gcnback._core.code.expand.state cimport add_inst
from gcnback._core.code.function cimport CodeBlock
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.isa.immediates cimport set_target_block, target_block
from gcnback._core.target.isa.inst cimport NO_REG
from gcnback._core.target.isa.opcode cimport Opcode, Trait, op_info


cdef void add_label(Lowering* lowering) noexcept nogil:
    add_inst(lowering, Opcode.P_LABEL, NO_REG, NO_REG, NO_REG)
    lowering.has_labels = True


cdef inline bint is_label(const CodeBlock* block, uint32_t index) noexcept nogil:
    return index < block.insts.size and block.insts.items[index].op == Opcode.P_LABEL


cdef void split_at_labels(Routine* routine) noexcept nogil:
    cdef Vec[CodeBlock] old = routine.blocks
    cdef uint32_t* places = routine.arena.make[uint32_t](old.size + 1)
    cdef uint32_t i, k
    for i in range(old.size):
        places[i + 1] = places[i] + 1
        for k in range(old.items[i].insts.size):
            places[i + 1] += is_label(&old.items[i], k)
    memset(&routine.blocks, 0, sizeof(old))
    routine.blocks.resize(routine.arena, places[old.size])
    for i in range(old.size):
        split_block(routine, &old.items[i], places, places[i])


cdef void split_block(
    Routine* routine, CodeBlock* block, const uint32_t* places, uint32_t place
) noexcept nogil:
    cdef uint32_t i, target
    for i in range(block.insts.size):
        inst = block.insts.items[i]
        if is_label(block, i):
            place += 1
            continue
        if op_info(inst.op).traits & Trait.IS_BRANCH:
            target = target_block(inst)
            set_target_block(inst, place + target if is_label(block, i + 1) else places[target])
        routine.blocks.items[place].insts.push(routine.arena, inst)
