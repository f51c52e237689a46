"""Lanes that are off may wait for a later link, with their arguments in v8 and the VGPRs after it.
So a link saves those that it writes for the whole wave, and one that preserves saves all that it
writes. As in LLVM, a link's frame is at the start of scratch, since no link returns.
"""
from libc.stdint cimport uint32_t

from gcnback._core.code.expand.labels cimport add_label
from gcnback._core.code.expand.scratch cimport access_scratch
from gcnback._core.code.expand.state cimport add_inst, spare_sgprs, switch_lanes
from gcnback._core.mir.convention cimport add_registers, is_member, lane_vgprs, written_registers
from gcnback._core.mir.immediates cimport arrival_register
from gcnback._core.mir.ir cimport Bank, OperandKind, in_bank
from gcnback._core.support.bits cimport align_up
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.calling_convention cimport needs_descriptor
from gcnback._core.target.abi.kernel cimport Chaining
from gcnback._core.target.abi.shader cimport FIRST_CHAINED_VGPR
from gcnback._core.target.isa.inst cimport EXEC, INLINE_ZERO, NO_REG, SCC, VGPR0
from gcnback._core.target.isa.opcode cimport Opcode, mask_opcode

# These are the first inputs of a jump. Unless it allocates VGPRs, the arguments follow the second.
cdef enum:
    NEXT, LANES, FALLBACK, FALLBACK_LANES, VGPR_COUNT


cdef bint may_jump(Lowering* lowering) noexcept nogil:
    for block in lowering.function.blocks:
        for instr in block.instrs:
            if instr.op == Opcode.P_INLINE_ASM:
                return True
    return False


cdef void begin_link(Lowering* lowering) noexcept nogil:
    function, link = lowering.function, lowering.function.kernel
    cdef bint preserves = link.shader.chaining == Chaining.CHAINED_PRESERVING
    cdef uint32_t i
    saved = &lowering.saved_whole
    if link.shader.chaining != Chaining.CHAINED_WHOLE_WAVE and may_jump(lowering):
        saved[0] = written_registers(function, Bank.WAVE_VGPR)
        if function.spill_lanes:
            lanes = lane_vgprs(function, function.spill_lanes)
            add_registers(saved, function.first_lane_vgpr, lanes)
        written = written_registers(function, Bank.VGPR)
        for i in range(4 if preserves else 0):
            saved.words[i] |= written.words[i]
    lowering.save_area = align_up(link.usage.scratch_bytes, 4)
    end = move_saved(lowering, True, FIRST_CHAINED_VGPR)
    if end > lowering.save_area:
        link.usage.scratch_bytes = end
    if preserves and link.calls.makes_calls:
        unsupported(link.position, "an 'amdgpu_cs_chain_preserve' function can make no call")
    if needs_descriptor(link, function.target):
        unsupported(link.position, lowering.arena.format(
            "a link of a chain that needs scratch is not supported on %s", function.target.name
        ))


cdef uint32_t move_saved(Lowering* lowering, bint is_start, uint32_t first) noexcept nogil:
    """It leaves out the VGPRs below `first`. Gives where the words of all end."""
    cdef uint32_t offset = lowering.save_area, reg
    for reg in range(FIRST_CHAINED_VGPR, lowering.function.kernel.usage.vgprs):
        if is_member(&lowering.saved_whole, reg):
            if reg >= first:
                switch_lanes(lowering, True)
                access_scratch(lowering, is_start, VGPR0 + reg, 1, NO_REG, offset)
            offset += 4
    switch_lanes(lowering, False)
    return offset


cdef uint32_t source(const Instr* instr, uint32_t index) noexcept nogil:
    use = &instr.uses[index]
    return <uint32_t>INLINE_ZERO if use.kind == OperandKind.UNDEFINED else use.reg


cdef void lower_chain(Lowering* lowering, const Assembly* jump, const Instr* instr) noexcept nogil:
    """If it cannot get the VGPRs that it asks for, it goes to the fallback."""
    cdef uint32_t following = instr.uses[<int>NEXT].reg, end = FIRST_CHAINED_VGPR, i
    move = mask_opcode(lowering.function.target, Opcode.S_MOV_B32)
    for i in range(jump.inputs.size):
        end += jump.inputs.items[i].kind == c"v"
    move_saved(lowering, False, end)
    if jump.inputs.size > FALLBACK and jump.inputs.items[<int>FALLBACK].place == NULL:
        following = spare_sgprs(lowering, align_up(lowering.first_spare, 2), 2)
        add_inst(lowering, Opcode.S_ALLOC_VGPR, SCC, source(instr, VGPR_COUNT), NO_REG)
        choose(lowering, Opcode.S_CSELECT_B64, following, instr, NEXT, FALLBACK)
        choose(lowering, Opcode.S_CSELECT_B32, EXEC, instr, LANES, FALLBACK_LANES)
    else:
        add_inst(lowering, move, EXEC, source(instr, LANES), NO_REG)
    add_inst(lowering, Opcode.S_SETPC_B64, NO_REG, 0 if following == NO_REG else following, NO_REG)
    add_label(lowering)


cdef void choose(
    Lowering* lowering, uint32_t op, uint32_t to, const Instr* instr, uint32_t yes, uint32_t no
) noexcept nogil:
    add_inst(lowering, op, to, source(instr, yes), source(instr, no)).src[2] = SCC


cdef void lower_inactive_input(Lowering* lowering, const Instr* instr) noexcept nogil:
    """The active lanes of the argument may have moved, but nothing has written its other lanes."""
    if in_bank(instr.defs, Bank.WAVE_VGPR):
        switch_lanes(lowering, True)
        add_inst(lowering, Opcode.V_MOV_B32, instr.defs[0].reg, arrival_register(instr), NO_REG)
    switch_lanes(lowering, False)
    add_inst(lowering, Opcode.V_MOV_B32, instr.defs[0].reg, instr.uses[0].reg, NO_REG)


cdef void check_vgpr_block(Lowering* lowering) noexcept nogil:
    shader = lowering.function.kernel
    if not shader.shader.chaining and shader.usage.vgprs > shader.attributes.vgpr_block:
        unsupported(shader.position, lowering.arena.format(
            "'@%s' needs %u VGPRs, and starts with a block of %u",
            shader.name, shader.usage.vgprs, shader.attributes.vgpr_block,
        ))
