"""What `structurize` knows about each block, and the ways in which it adds to the linear CFG."""
from libc.stdint cimport uint32_t

from gcnback._core.mir.immediates cimport set_exec_update
from gcnback._core.mir.ir cimport (
    ExecUpdate, Function, Instr, MBlock, Operand, OperandKind, Value, absent, fixed, insert,
    new_instr, set_use,
)
from gcnback._core.mir.ssa_builder cimport Variables, emit_on_masks
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.isa.inst cimport EXEC
from gcnback._core.target.isa.opcode cimport Opcode
from gcnback._core.target.processor cimport mask_dwords

cdef struct BlockMasks:
    MBlock* block
    BlockMasks* parent  # that of its region parent
    MBlock* restore  # the block that sets its exec; NULL if exec is right on every edge into it
    Vec[MBlock*] skips  # the blocks on the edges that skip to it
    uint32_t farthest  # the last block that an edge from its region reaches
    uint32_t reach  # the same for its own edges, and those of the child regions seen so far
    bint reconverges  # all lanes of its region parent come here
    bint is_collected  # its predecessors add their lanes to a mask for its restore block
    bint is_finishing  # nothing is left to do from here, so exec does not matter
    Operand saved  # a copy of its exec
    Instr* discard  # its p_discard, unlinked; the next block has a restore block
    # These count discards in the blocks before it. Where one exceeds the region parent's, such a
    # discard lies between the two.
    uint32_t earlier_discards
    uint32_t earlier_untested  # those that do not end the wave themselves when no pixel is left
    uint32_t earlier_before_export  # those of the untested after which an export is still due
    bint has_exported  # the last export may have been made by its end
    Value* live  # the live mask after its discard
    Value* running  # the lanes that have not been turned off for good by its end

cdef struct MaskInserter:
    Function* function
    BlockMasks* blocks  # by logical index, until the blocks are numbered anew
    uint32_t count
    Variables* variables
    bint has_discards  # the function discards pixels, or has helper lanes
    bint ends_early  # the wave ends as soon as no lane is live
    # It then goes to one of these three blocks.
    BlockMasks last_helpers  # turns the helpers off, and goes on to the next
    BlockMasks early_end  # makes the export that is due, and ends
    BlockMasks silent_end  # ends a wave that has made its last export


cdef inline bint has_losses(const BlockMasks* masks) noexcept nogil:
    """May lanes of its region parent have been discarded since?"""
    return masks.earlier_discards > masks.parent.earlier_discards


cdef inline void link(MaskInserter* m, MBlock* source, MBlock* to) noexcept nogil:
    source.linear_succs.push(m.function.arena, to)
    to.linear_preds.push(m.function.arena, source)


cdef inline MBlock* new_block(MaskInserter* m, const MBlock* near, uint32_t last) noexcept nogil:
    cdef MBlock* block = m.function.arena.make[MBlock]()
    instr = new_instr(m.function, last, 0, 2 if last == Opcode.P_SET_EXEC else 0)
    instr.position = near.instrs.first.position
    insert(block, NULL, instr)
    block.loop_depth = near.loop_depth
    return block


cdef inline void append_block(Function* function, MBlock* block) noexcept nogil:
    block.index = function.blocks.size
    function.blocks.push(function.arena, block)


cdef inline Operand active_lanes(const MaskInserter* m) noexcept nogil:
    return fixed(EXEC, mask_dwords(m.function.target))


cdef inline Operand saved_exec(MaskInserter* m, BlockMasks* masks) noexcept nogil:
    if masks.saved.kind == OperandKind.ABSENT:
        masks.saved = emit_on_masks(
            m.function, masks.block, Opcode.P_COPY, NULL, active_lanes(m), absent()
        )
    return masks.saved


cdef inline void set_restore(
    MBlock* restore, ExecUpdate update, Operand a, Operand b
) noexcept nogil:
    instr = restore.instrs.last
    set_exec_update(instr, update)
    instr.use_count = 1 if b.kind == OperandKind.ABSENT else 2
    set_use(instr, 0, a)
    set_use(instr, 1, b)
