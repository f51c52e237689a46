"""What `structurize` knows about each block, and the ways in which it adds to the linear CFG."""
from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport (
    ExecUpdate, Function, Instr, MBlock, Operand, OperandKind, Value, absent, fixed, insert,
    new_instr, set_use,
)
from gcnback._core.mir.ssa_builder cimport Variables, emit_on_masks
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.isa.inst cimport EXEC
from gcnback._core.target.isa.opcode cimport Opcode
from gcnback._core.target.processor cimport mask_dwords

cdef struct Plan:
    MBlock* block
    Plan* parent  # of its region
    MBlock* gate  # NULL if exec is right on every edge into the block
    Vec[MBlock*] skips  # the blocks on the edges that skip to it
    uint32_t farthest  # the last block that an edge from its region reaches
    uint32_t reach  # likewise, from it and those of its child regions that were seen so far
    bint reconverges  # all lanes of its region parent come here
    bint is_collected  # its predecessors add their lanes to a mask for its gate
    bint is_finishing  # nothing is left to do from here
    Operand saved  # a copy of its exec
    Instr* discard  # its p_discard, unlinked; the next block has a gate
    uint32_t earlier_discards
    uint32_t earlier_unchecked  # those of them that do not test the live mask themselves
    uint32_t earlier_owing  # those of the unchecked that come before the last export
    bint has_exported  # the last export may have been made by its end
    Value* live  # the live mask after its discard
    Value* running  # at its end: the lanes that have not been turned off for good

cdef struct Structurizer:
    Function* function
    Plan* plans  # by logical index, until the blocks are numbered anew
    uint32_t count
    Variables* variables
    bint has_discards  # or helpers
    bint ends_early  # once no lane is live
    Plan last_helpers  # a block that turns them off, and goes on to
    Plan early_end
    Plan silent_end  # for a wave that has made its last export


cdef inline bint has_losses(const Plan* plan) noexcept nogil:
    """Whether lanes of its region parent may have been discarded since."""
    return plan.earlier_discards > plan.parent.earlier_discards


cdef inline void link(Structurizer* z, MBlock* source, MBlock* to) noexcept nogil:
    source.linear_succs.push(z.function.arena, to)
    to.linear_preds.push(z.function.arena, source)


cdef inline MBlock* new_block(Structurizer* z, const MBlock* near, uint32_t last) noexcept nogil:
    cdef MBlock* block = z.function.arena.make[MBlock]()
    instr = new_instr(z.function, last, 0, 2 if last == Opcode.P_SET_EXEC else 0)
    instr.position = near.instrs.first.position
    insert(block, NULL, instr)
    block.loop_depth = near.loop_depth
    return block


cdef inline void append_block(Function* function, MBlock* block) noexcept nogil:
    block.index = function.blocks.size
    function.blocks.push(function.arena, block)


cdef inline Operand active_lanes(const Structurizer* z) noexcept nogil:
    return fixed(EXEC, mask_dwords(z.function.target))


cdef inline Operand saved_exec(Structurizer* z, Plan* plan) noexcept nogil:
    if plan.saved.kind == OperandKind.ABSENT:
        plan.saved = emit_on_masks(
            z.function, plan.block, Opcode.P_COPY, NULL, active_lanes(z), absent()
        )
    return plan.saved


cdef inline void set_gate(MBlock* gate, ExecUpdate update, Operand a, Operand b) noexcept nogil:
    instr = gate.instrs.last
    instr.mods.imm, instr.use_count = update, 1 if b.kind == OperandKind.ABSENT else 2
    set_use(instr, 0, a)
    set_use(instr, 1, b)
