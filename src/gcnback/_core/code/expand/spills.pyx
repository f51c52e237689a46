"""A VGPR goes to an AGPR or to scratch, and an SGPR to one lane of a VGPR.

Only the vector unit reaches scratch. So an SGPR whose lane is in memory passes through that lane of
a VGPR, with only that lane on. One dword of scratch then holds as many SGPRs as a VGPR does, and a
store disturbs none of the others:

    v_writelane_b32 v9, s4, 5       ; s[4:5] goes to lanes 5 and 6
    v_writelane_b32 v9, s5, 6
    s_mov_b32 s21, exec_lo
    s_mov_b32 exec_lo, 0x60
    scratch_store_b32 off, v9, off
    s_mov_b32 exec_lo, s21
"""
from gcnback._core.code.expand.scratch cimport access_scratch
from gcnback._core.code.expand.state cimport (
    add_inst, agpr_relay, has_separate_agprs, saved_exec, set_exec_to, switch_lanes,
)
from gcnback._core.mir.convention cimport vgpr_of_lane
from gcnback._core.mir.immediates cimport spill_slot
from gcnback._core.mir.ir cimport SLOT_IN_AGPRS, Bank, Operand
from gcnback._core.support.bits cimport ones
from gcnback._core.target.abi.calling_convention cimport frame_register
from gcnback._core.target.isa.inst cimport AGPR0, EXEC, INLINE_ZERO, NO_REG, SCC, VGPR0, Form
from gcnback._core.target.isa.opcode cimport Opcode, mask_opcode

cdef enum:
    WIDEST_ACCESS = 4  # dwords


cdef void lower_spill_or_reload(Lowering* lowering, const Instr* instr) noexcept nogil:
    cdef bint is_spill = instr.op == Opcode.P_SPILL
    cdef const Operand* operand = &instr.uses[0] if is_spill else &instr.defs[0]
    cdef uint32_t slot = spill_slot(instr), done = 0, size, reg
    if operand.value.bank != Bank.SGPR:
        switch_lanes(lowering, operand.value.bank == Bank.WAVE_VGPR)
    while done < operand.size:
        size, reg = 1, operand.reg + done
        if instr.flags & SLOT_IN_AGPRS:
            access_agpr(lowering, is_spill, reg, AGPR0 + slot + done)
        elif operand.value.bank == Bank.AGPR and has_separate_agprs(lowering):
            access_through_relay(lowering, is_spill, reg, slot + 4 * done)
        elif operand.value.bank != Bank.SGPR:
            size = min(operand.size - done, <uint32_t>WIDEST_ACCESS)
            base = frame_register(lowering.function.kernel)
            access_scratch(lowering, is_spill, reg, size, base, slot + 4 * done)
        elif slot + done < lowering.function.memory_lanes:
            size = access_memory_lanes(lowering, is_spill, reg, operand.size - done, slot + done)
        else:
            access_lane(lowering, is_spill, reg, slot + done)
        done += size


cdef void access_agpr(
    Lowering* lowering, bint is_spill, uint32_t vgpr, uint32_t agpr
) noexcept nogil:
    if is_spill:
        add_inst(lowering, Opcode.V_ACCVGPR_WRITE_B32, agpr, vgpr, NO_REG)
    else:
        add_inst(lowering, Opcode.V_ACCVGPR_READ_B32, vgpr, agpr, NO_REG)


cdef void access_through_relay(
    Lowering* lowering, bint is_spill, uint32_t agpr, uint32_t offset
) noexcept nogil:
    base, relay = frame_register(lowering.function.kernel), agpr_relay(lowering)
    if is_spill:
        access_agpr(lowering, False, relay, agpr)
    access_scratch(lowering, is_spill, relay, 1, base, offset)
    if not is_spill:
        access_agpr(lowering, True, relay, agpr)


cdef void access_lane(
    Lowering* lowering, bint is_spill, uint32_t reg, uint32_t lane
) noexcept nogil:
    cdef uint32_t vgpr = VGPR0 + vgpr_of_lane(lowering.function, lane)
    cdef uint32_t selector = INLINE_ZERO + lane % lowering.function.target.wave_size
    if is_spill:
        inst = add_inst(lowering, Opcode.V_WRITELANE_B32, vgpr, reg, selector)
        inst.src[2] = vgpr
    else:
        inst = add_inst(lowering, Opcode.V_READLANE_B32, reg, vgpr, selector)
    inst.form = Form.LONG


cdef uint32_t access_memory_lanes(
    Lowering* lowering, bint is_spill, uint32_t reg, uint32_t most, uint32_t first
) noexcept nogil:
    """Moves the SGPRs whose lanes share a dword of scratch with the first, and counts them."""
    function = lowering.function
    cdef uint32_t wave_size = function.target.wave_size, i
    cdef uint32_t count = min(most, wave_size - first % wave_size)
    cdef uint32_t offset = function.wave_scratch + 4 * (
        function.whole_wave_slots + first // wave_size
    )
    for i in range(count if is_spill else 0):
        access_lane(lowering, True, reg + i, first + i)
    leave_exec(lowering)
    set_exec_to(lowering, ones(count) << (first % wave_size))
    carrier = VGPR0 + vgpr_of_lane(function, first)
    access_scratch(lowering, is_spill, carrier, 1, frame_register(function.kernel), offset)
    return_to_exec(lowering)
    for i in range(0 if is_spill else count):
        access_lane(lowering, False, reg + i, first + i)
    return count


cdef void leave_exec(Lowering* lowering) noexcept nogil:
    switch_lanes(lowering, False)
    if not lowering.holds_live_mask:
        move = mask_opcode(lowering.function.target, Opcode.S_MOV_B32)
        add_inst(lowering, move, saved_exec(lowering), EXEC, NO_REG)


cdef void return_to_exec(Lowering* lowering) noexcept nogil:
    """While a shader's live mask waits in the place for exec, exec is that mask's whole quads."""
    if lowering.holds_live_mask:
        widen = mask_opcode(lowering.function.target, Opcode.S_WQM_B32)
        add_inst(lowering, widen, EXEC, saved_exec(lowering), NO_REG).dst[1] = SCC
    else:
        move = mask_opcode(lowering.function.target, Opcode.S_MOV_B32)
        add_inst(lowering, move, EXEC, saved_exec(lowering), NO_REG)
