"""A phi of VGPRs needs no code here: each predecessor writes the register under its own exec. A
scalar instruction ignores exec, so for a lane mask each predecessor does the same by hand:

    mask = (mask & ~exec) | (incoming & exec)

That makes the mask a variable on the linear CFG, and ssa_builder gives it linear phis.
"""
from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport (
    Bank, Function, Instr, Operand, OperandKind, absent, fixed, insert, set_use, undefined,
)
from gcnback._core.mir.liveness cimport is_phi
from gcnback._core.mir.ssa_builder cimport Update, emit_on_masks, resolve
from gcnback._core.target.isa.inst cimport EXEC
from gcnback._core.target.isa.opcode cimport Opcode


cdef void blend(Function* f, const Update* update, Operand new) noexcept nogil:
    block, old, active = update.block, update.old, fixed(EXEC, new.size)
    if old.kind == OperandKind.UNDEFINED or new.kind == OperandKind.UNDEFINED:
        only = new if old.kind == OperandKind.UNDEFINED else old
        emit_on_masks(f, block, Opcode.P_COPY, update.value, only, absent())
    elif new.kind == OperandKind.IMMEDIATE:
        op = Opcode.S_OR_B32 if new.imm else Opcode.S_AND_NOT1_B32
        emit_on_masks(f, block, op, update.value, old, active)
    else:
        others = emit_on_masks(f, block, Opcode.S_AND_NOT1_B32, NULL, old, active)
        these = emit_on_masks(f, block, Opcode.S_AND_B32, NULL, new, active)
        emit_on_masks(f, block, Opcode.S_OR_B32, update.value, others, these)


cdef void lower_phi(Variables* v, Instr* phi) noexcept nogil:
    """Turns it into a copy, which the caller moves below the phis."""
    cdef Update* updates = v.function.arena.make[Update](phi.use_count)
    cdef uint32_t i
    block = phi.block
    for i in range(phi.use_count):
        updates[i].block = block.logical_preds[i]
    initial = undefined(phi.defs[0].size)
    final = resolve(v, block.region_parent, initial, updates, phi.use_count, block)
    for i in range(phi.use_count):
        blend(v.function, &updates[i], phi.uses[i])
        set_use(phi, i, absent())
    phi.op, phi.use_count = Opcode.P_COPY, 1
    set_use(phi, 0, final)


cdef void lower_mask_phis(Variables* v, MBlock* block) noexcept nogil:
    body = block.instrs.first
    while is_phi(body):
        body = body.next
    following = block.instrs.first
    while is_phi(following):
        phi, following = following, following.next
        if phi.op == Opcode.P_PHI and phi.defs[0].value.bank == Bank.SGPR:
            lower_phi(v, phi)
            block.instrs.remove(phi)
            insert(block, body, phi)
            body = phi
