from libc.stdint cimport uint32_t

from gcnback._core.code.expand.labels cimport add_label
from gcnback._core.code.expand.scratch cimport access_scratch
from gcnback._core.code.expand.spills cimport access_lane
from gcnback._core.code.expand.state cimport add_inst, add_with_constant, spare_sgprs, switch_lanes
from gcnback._core.mir.convention cimport (
    RegisterSet, add_registers, callee_saved, count_members, is_member, lane_vgprs, sgprs_to_save,
    written_registers,
)
from gcnback._core.mir.immediates cimport alloca_alignment, arrival_register
from gcnback._core.mir.ir cimport Bank, OperandKind, in_bank
from gcnback._core.support.bits cimport align_up
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.calling_convention cimport (
    AROUND_ASSEMBLY, CALLEE_ADDRESS, FIRST_RESERVED, FRAME_POINTER, RETURN_ADDRESS, STACK_ALIGNMENT,
    STACK_POINTER, STAND_INS, first_argument_sgpr, has_stack, moves_stack_pointer, needs_descriptor,
    stack_unit,
)
from gcnback._core.target.abi.kernel cimport Chaining
from gcnback._core.target.abi.shader cimport FIRST_CHAINED_VGPR
from gcnback._core.target.isa.inst cimport EXEC, INLINE_ZERO, NO_REG, SCC, VGPR0
from gcnback._core.target.isa.opcode cimport Opcode, mask_opcode


cdef void lower_prologue(Lowering* lowering) noexcept nogil:
    kernel = lowering.function.kernel
    if kernel.is_function:
        receive_reserved(lowering)
        find_saves(lowering)
        move_saves(lowering, True)
    kernel.usage.scratch_bytes = align_up(kernel.usage.scratch_bytes, STACK_ALIGNMENT)
    cdef uint32_t frame = kernel.usage.scratch_bytes * stack_unit(lowering.function.target)
    if not kernel.is_function:
        add_with_constant(lowering, Opcode.S_MOV_B32, STACK_POINTER, NO_REG, frame)
    elif moves_stack_pointer(kernel):
        add_inst(lowering, Opcode.S_MOV_B32, FRAME_POINTER, STACK_POINTER, NO_REG)
        add_with_constant(lowering, Opcode.S_ADD_U32, STACK_POINTER, STACK_POINTER, frame)


cdef inline bint is_stand_in(uint32_t reg) noexcept nogil:
    return STAND_INS <= reg < STAND_INS + RETURN_ADDRESS - FIRST_RESERVED


cdef void receive_reserved(Lowering* lowering) noexcept nogil:
    """Arguments leave the reserved SGPRs before lowering uses those."""
    cdef uint32_t reg
    for instr in lowering.function.blocks[0].instrs:
        reg = arrival_register(instr)
        if instr.op == Opcode.P_INPUT and is_stand_in(reg):
            add_inst(lowering, Opcode.S_MOV_B32, reg, reg - STAND_INS + FIRST_RESERVED, NO_REG)
        elif instr.op == Opcode.P_INPUT and reg == CALLEE_ADDRESS:
            add_inst(lowering, Opcode.S_MOV_B64, reg, RETURN_ADDRESS, NO_REG)


cdef void lower_call(Lowering* lowering, const Instr* instr) noexcept nogil:
    cdef uint32_t i, reg
    switch_lanes(lowering, False)
    for i in range(1, instr.use_count):
        reg = instr.uses[i].reg
        if is_stand_in(reg):
            add_inst(lowering, Opcode.S_MOV_B32, reg - STAND_INS + FIRST_RESERVED, reg, NO_REG)
    add_inst(lowering, Opcode.S_SWAPPC_B64, RETURN_ADDRESS, instr.uses[0].reg, NO_REG)


cdef void lower_return(Lowering* lowering) noexcept nogil:
    if moves_stack_pointer(lowering.function.kernel):
        add_inst(lowering, Opcode.S_MOV_B32, STACK_POINTER, FRAME_POINTER, NO_REG)
    move_saves(lowering, False)
    add_inst(lowering, Opcode.S_SETPC_B64, NO_REG, RETURN_ADDRESS, NO_REG)


cdef void find_saves(Lowering* lowering) noexcept nogil:
    function = lowering.function
    cdef uint32_t i
    lowering.saved_sgprs = sgprs_to_save(function)
    lowering.saved_vgprs = written_registers(function, Bank.VGPR)
    for i in range(4):
        lowering.saved_vgprs.words[i] &= callee_saved(Bank.VGPR).words[i]
    lowering.saved_whole = written_registers(function, Bank.WAVE_VGPR)
    if function.spill_lanes:
        add_registers(
            &lowering.saved_whole, function.first_lane_vgpr,
            lane_vgprs(function, function.spill_lanes),
        )
    lowering.save_area = align_up(function.kernel.usage.scratch_bytes, 4)
    function.kernel.usage.scratch_bytes = lowering.save_area + 4 * (
        count_members(&lowering.saved_vgprs) + count_members(&lowering.saved_whole)
    )


cdef void move_saves(Lowering* lowering, bint is_entry) noexcept nogil:
    """With the caller's stack pointer. SGPRs go to lanes, whose VGPRs are saved first."""
    if not is_entry:
        move_sgprs(lowering, False)
    cdef uint32_t offset = move_vgprs(
        lowering, &lowering.saved_whole, lowering.save_area, is_entry, True
    )
    move_vgprs(lowering, &lowering.saved_vgprs, offset, is_entry, False)
    switch_lanes(lowering, False)
    if is_entry:
        move_sgprs(lowering, True)


cdef uint32_t move_vgprs(
    Lowering* lowering, const RegisterSet* saved, uint32_t offset, bint is_entry, bint is_whole_wave
) noexcept nogil:
    """Returns where their words end."""
    cdef uint32_t reg = 0, size
    while reg < lowering.function.kernel.usage.vgprs:
        size = 0
        while size < (1 if reg & 1 else 4) and reg + size < 256 and is_member(saved, reg + size):
            size += 1
        if size:
            switch_lanes(lowering, is_whole_wave)
            access_scratch(lowering, is_entry, VGPR0 + reg, size, STACK_POINTER, offset)
        offset += 4 * size
        reg += max(size, 1U)
    return offset


cdef void move_sgprs(Lowering* lowering, bint is_entry) noexcept nogil:
    cdef uint32_t lane = lowering.function.spill_lanes - count_members(&lowering.saved_sgprs), reg
    for reg in range(AROUND_ASSEMBLY):
        if is_member(&lowering.saved_sgprs, reg):
            access_lane(lowering, is_entry, reg, lane)
            lane += 1


cdef void guard_stack(Lowering* lowering, const Instr* assembly, bint is_before) noexcept nogil:
    cdef uint32_t descriptor = first_argument_sgpr(lowering.function.target), i
    cdef uint32_t lane = lowering.function.spill_lanes - descriptor - 2
    if not has_stack(lowering.function.kernel):
        return
    if defines_any(assembly, STACK_POINTER, 2):
        access_lane(lowering, is_before, STACK_POINTER, lane)
        access_lane(lowering, is_before, FRAME_POINTER, lane + 1)
    for i in range(descriptor):
        if defines_any(assembly, i, 1):
            access_lane(lowering, is_before, i, lane + 2 + i)


cdef bint defines_any(const Instr* instr, uint32_t first, uint32_t count) noexcept nogil:
    cdef uint32_t i
    for i in range(instr.def_count):
        if instr.defs[i].reg < first + count and instr.defs[i].reg + instr.defs[i].size > first:
            return True
    return False


cdef void lower_alloca(Lowering* lowering, const Instr* instr) noexcept nogil:
    cdef uint32_t address = instr.defs[0].reg
    cdef uint32_t alignment = alloca_alignment(instr) * stack_unit(lowering.function.target)
    if alloca_alignment(instr) > STACK_ALIGNMENT:
        add_with_constant(lowering, Opcode.S_ADD_U32, address, STACK_POINTER, alignment - 1)
        add_with_constant(lowering, Opcode.S_AND_B32, address, address, -alignment)
    else:
        add_inst(lowering, Opcode.S_MOV_B32, address, STACK_POINTER, NO_REG)
    if instr.use_count:
        add_inst(lowering, Opcode.S_ADD_U32, STACK_POINTER, address, instr.uses[0].reg).dst[1] = SCC


# Links of a chain
#
# Lanes that are off may wait for a later link, with their arguments in v8 and the VGPRs after it.
# So a link saves those that it writes for the whole wave, and one that preserves saves all that it
# writes. As in LLVM, a link's frame is at the start of scratch, since no link returns.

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
