"""A phi of VGPRs needs no code here: each predecessor writes the register under its own exec. A
scalar instruction ignores exec, so for a lane mask each predecessor does the same by hand:

    mask = (mask & ~exec) | (incoming & exec)

That makes the mask a variable on the linear CFG, and ssa_builder gives it linear phis. If a
constant is among the operands, the variable starts as that. A lane passes one predecessor only, so
those that give the constant then do nothing, and the others have only to change bits one way.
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
    if old.kind == OperandKind.UNDEFINED:
        emit_on_masks(f, block, Opcode.P_COPY, update.value, new, absent())
    else:
        others = emit_on_masks(f, block, Opcode.S_AND_NOT1_B32, NULL, old, active)
        these = emit_on_masks(f, block, Opcode.S_AND_B32, NULL, new, active)
        emit_on_masks(f, block, Opcode.S_OR_B32, update.value, others, these)


cdef void amend(Function* f, const Update* update, Operand new, bint starts_full) noexcept nogil:
    """The bits of its lanes still have the first value, which `new` is not throughout."""
    block, old, active = update.block, update.old, fixed(EXEC, new.size)
    if new.kind == OperandKind.IMMEDIATE:
        if old.kind == OperandKind.IMMEDIATE and not starts_full:
            emit_on_masks(f, block, Opcode.P_COPY, update.value, active, absent())
        else:
            op = Opcode.S_AND_NOT1_B32 if starts_full else Opcode.S_OR_B32
            emit_on_masks(f, block, op, update.value, old, active)
        return
    cdef bint is_first = old.kind == OperandKind.IMMEDIATE
    op = Opcode.S_OR_NOT1_B32 if starts_full else Opcode.S_AND_B32
    these = emit_on_masks(f, block, op, update.value if is_first else NULL, new, active)
    if not is_first:
        op = Opcode.S_AND_B32 if starts_full else Opcode.S_OR_B32
        emit_on_masks(f, block, op, update.value, old, these)


cdef Operand commonest_constant(const Instr* phi) noexcept nogil:
    """Undefined if it has none."""
    cdef Operand found[2]
    cdef uint32_t counts[2]
    cdef uint32_t i
    counts[0] = counts[1] = 0
    found[0] = undefined(phi.defs[0].size)
    for i in range(phi.use_count):
        if phi.uses[i].kind == OperandKind.IMMEDIATE:
            found[phi.uses[i].imm != 0] = phi.uses[i]
            counts[phi.uses[i].imm != 0] += 1
    return found[counts[1] > counts[0]]


cdef void lower_phi(Variables* v, Instr* phi) noexcept nogil:
    """Turns it into a copy, which the caller moves below the phis."""
    cdef Update* updates = v.function.arena.make[Update](phi.use_count)
    cdef Operand* changes = v.function.arena.make[Operand](phi.use_count)
    cdef uint32_t count = 0, i
    block, initial = phi.block, commonest_constant(phi)
    for i in range(phi.use_count):
        use = phi.uses[i]
        if use.kind == OperandKind.VALUE or use.kind == OperandKind.IMMEDIATE and (
            use.imm != initial.imm
        ):
            updates[count].block, changes[count] = block.logical_preds[i], use
            count += 1
    final = resolve(v, block.region_parent, initial, updates, count, block) if count else initial
    for i in range(count):
        if initial.kind == OperandKind.IMMEDIATE:
            amend(v.function, &updates[i], changes[i], initial.imm != 0)
        else:
            blend(v.function, &updates[i], changes[i])
    for i in range(phi.use_count):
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
