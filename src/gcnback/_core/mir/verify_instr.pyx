from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memset

from gcnback._core.mir.convention cimport has_precolours, is_precoloured
from gcnback._core.mir.immediates cimport arrival_register, spill_slot, start_kind
from gcnback._core.mir.ir cimport (
    Bank, ExecUpdate, InstrFlag, Operand, OperandKind, Stage, in_bank, is_vector,
)
from gcnback._core.mir.liveness cimport WIDEST_VALUE, alignment, is_per_lane, is_phi, last_of_row
from gcnback._core.mir.verifier cimport require, take_registers
from gcnback._core.mir.waterfall cimport SPARE_MASK
from gcnback._core.target.abi.calling_convention cimport FRAME_POINTER, STACK_POINTER, has_stack
from gcnback._core.target.abi.lane_modes cimport Start
from gcnback._core.target.isa.inst cimport (
    AGPR0, EXEC, LITERAL, M0, NO_REG, NULL_REG, SCC, VCC, VGPR0, Form,
)
from gcnback._core.target.isa.opcode cimport (
    IN_AGPR, IN_CONSTANT, IN_SCC, IN_SGPR, IN_VGPR, Format, Opcode, Slot, Trait, constant_code,
    format_of, has_opcode, is_salu, is_valu, is_vmem, op_info,
)
from gcnback._core.target.isa.operands cimport def_size, use_size, use_slot
from gcnback._core.target.processor cimport Feature, Target, has, mask_dwords

cdef enum:
    ANY_COUNT = -1


cdef void verify_instr(MirVerifier* verifier, const Instr* instr) noexcept nogil:
    cdef uint32_t i
    for i in range(instr.def_count):
        verify_operand(verifier, instr, &instr.defs[i])
        verify_result(verifier, instr, &instr.defs[i])
    for i in range(instr.use_count):
        verify_operand(verifier, instr, &instr.uses[i])
    target = verifier.function.target
    require(verifier, instr.mods.extra_addresses == 0 or (
        instr.op == Opcode.P_WATERFALL or format_of(target, instr.op) == Format.MIMG
    ) and instr.mods.extra_addresses < target.address_operands, instr, "too many addresses")
    if op_info(instr.op).name[0] == c"p":
        verify_pseudo(verifier, instr)
    else:
        verify_against_row(verifier, instr)


cdef void verify_operand(
    MirVerifier* verifier, const Instr* instr, const Operand* operand
) noexcept nogil:
    if operand.kind == OperandKind.ABSENT:
        return
    require(verifier, 1 <= operand.size <= WIDEST_VALUE, instr, "an operand has no valid size")
    if operand.kind == OperandKind.IMMEDIATE:
        require(verifier, operand.size > 1 or operand.imm >> 32 == 0, instr,
                "an immediate is wider than its operand")
        return
    if operand.kind == OperandKind.FIXED:
        if operand.reg in (STACK_POINTER, FRAME_POINTER) and operand.size == 1:
            require(
                verifier, has_stack(verifier.function.kernel), instr, "there is no stack"
            )
            return
        require(verifier, VCC + 2 <= operand.reg < SCC and operand.size <= 2, instr,
                "a fixed operand must be a special register")
        return
    if operand.kind != OperandKind.VALUE:
        return
    require(verifier, operand.offset + operand.size <= operand.value.size, instr,
            "an operand reaches past the end of its value")
    require(verifier, operand.value.bank != Bank.AGPR or (
        verifier.function.stage != Stage.VIRTUAL
        and has(verifier.function.target, Feature.ACCUMULATION_REGISTERS)
    ), instr, "only allocation puts values in AGPRs, where there are any")
    if verifier.function.stage == Stage.ALLOCATED:
        verify_register(verifier, instr, operand)
    else:
        require(verifier, operand.reg == NO_REG or has_precolours(instr) or (
            operand.reg == VCC and operand.value.bank == Bank.SGPR
            and op_info(instr.op).name[0] != c"p"
            and operand.size == mask_dwords(verifier.function.target)
        ), instr, "before allocation only a lane mask can be precoloured, and only to vcc")


cdef void verify_register(
    MirVerifier* verifier, const Instr* instr, const Operand* operand
) noexcept nogil:
    function = verifier.function
    cdef uint32_t bank = operand.value.bank, first = 0, end = function.kernel.usage.sgprs
    if bank == Bank.SCC_BIT:
        first, end = SCC, SCC + 1
    elif bank == Bank.AGPR:
        first, end = AGPR0, AGPR0 + function.kernel.usage.agprs
    elif bank != Bank.SGPR:
        first, end = VGPR0, VGPR0 + function.kernel.usage.vgprs
    elif operand.reg >= VCC and (has_precolours(instr) or operand.reg == M0 or is_delivery(instr)):
        first, end = VCC, EXEC + 2
    elif operand.reg >= VCC:
        first, end = VCC, VCC + mask_dwords(function.target)
    require(verifier, first <= operand.reg and operand.reg + operand.size <= end, instr,
            "a register is not among those that the kernel has for its bank")
    if op_info(instr.op).name[0] == c"p" and operand.size < operand.value.size or is_phi(instr):
        return
    if has_precolours(instr) or is_delivery(instr):
        return  # inline assembly may name any registers, and the assembler judges them
    require(verifier, operand.reg % alignment(function.target, bank, operand.size) == 0,
            instr, "a tuple is not aligned")


cdef inline bint is_delivery(const Instr* instr) noexcept nogil:
    """Is it one of the two copies that may precede an instruction with precoloured operands?"""
    cdef uint32_t _
    for _ in range(2):
        if instr.op == Opcode.P_PARALLEL_COPY and instr.next != NULL:
            instr = instr.next
    return has_precolours(instr)


cdef void verify_result(
    MirVerifier* verifier, const Instr* instr, const Operand* result
) noexcept nogil:
    if result.kind == OperandKind.FIXED:
        require(verifier, result.reg == NULL_REG, instr, "only null is a fixed result")
        return
    if result.kind == OperandKind.ABSENT:
        require(verifier, op_info(instr.op).traits & Trait.WRITES_MEMORY != 0, instr,
                "only an atomic can do without its result")
        return
    require(verifier, result.kind == OperandKind.VALUE and result.size == result.value.size, instr,
            "a result must be a whole value")
    require(verifier, result.value.bank != Bank.SCC_BIT or result.size == 1, instr,
            "SCC is a single bit")
    cdef bint is_whole_wave = instr.flags & InstrFlag.WHOLE_WAVE != 0
    require(verifier, not is_whole_wave or result.value.bank != Bank.VGPR,
            instr, "a whole-wave instruction writes a plain VGPR")


# Real instructions

cdef void verify_against_row(MirVerifier* verifier, const Instr* instr) noexcept nogil:
    target = verifier.function.target
    info = op_info(instr.op)
    cdef uint32_t format = format_of(target, instr.op), size, i
    require(verifier, has_opcode(target, instr.op), instr, "the processor lacks this opcode")
    require_counts(verifier, instr, info.def_count, info.use_count + instr.mods.extra_addresses)
    require(verifier, not info.traits & (Trait.WRITES_EXEC | Trait.IS_BRANCH), instr,
            "only a terminator may branch or change exec")
    require(verifier, instr.form < Form.DUAL_X if is_valu(format) else instr.form == Form.NATIVE,
            instr, "the instruction has no such form")
    for i in range(instr.def_count):
        size = def_size(target, info, format, &instr.mods, i)
        if info.traits & Trait.TIED and last_of_row(instr).kind != OperandKind.ABSENT:
            size = size_of_use(verifier, instr, info.use_count - 1)  # as a compare-and-swap's data
        verify_slot(verifier, instr, &instr.defs[i], &info.defs[i], size)
    for i in range(instr.use_count):
        use = &instr.uses[i]
        if info.traits & Trait.TIED and use == last_of_row(instr) and (
            use.kind != OperandKind.ABSENT or not is_vmem(format)
        ):
            verify_tied(verifier, instr)
        else:
            verify_slot(verifier, instr, use, use_slot(info, i), size_of_use(verifier, instr, i))
    if info.traits & Trait.MATRIX and last_of_row(instr).kind == OperandKind.VALUE:
        require(verifier, in_bank(last_of_row(instr), Bank.AGPR) == in_bank(instr.defs, Bank.AGPR),
                instr, "the accumulator and the result must be in one file")
    require(verifier, instr.def_count < 2 or not is_vector(&instr.defs[1]), instr,
            "only the first result can be a VGPR")
    if is_valu(format) or is_salu(format):
        verify_constants(verifier, instr)


cdef void require_counts(
    MirVerifier* verifier, const Instr* instr, int defs, int uses
) noexcept nogil:
    require(verifier, defs == ANY_COUNT or <int>instr.def_count == defs, instr,
            "the number of results is wrong")
    require(verifier, uses == ANY_COUNT or <int>instr.use_count == uses, instr,
            "the number of operands is wrong")


cdef uint32_t size_of_use(MirVerifier* verifier, const Instr* instr, uint32_t index) noexcept nogil:
    target = verifier.function.target
    format = format_of(target, instr.op)
    if index == 0 and format == Format.GLOBAL_MEMORY and instr.uses[1].kind != OperandKind.ABSENT:
        return 1
    return use_size(target, op_info(instr.op), format, &instr.mods, index)


cdef void verify_tied(MirVerifier* verifier, const Instr* instr) noexcept nogil:
    """The operand can be anywhere: allocation copies it to the result's registers."""
    use = last_of_row(instr)
    require(verifier, use.kind != OperandKind.ABSENT, instr, "the tied operand is absent")
    if instr.defs[0].kind != OperandKind.VALUE:
        require(verifier, is_vector(use), instr, "the data must be in VGPRs")
        return
    require(verifier, use.size == instr.defs[0].size, instr, "a tied operand has the wrong size")
    if verifier.function.stage == Stage.FITTED and use.kind != OperandKind.UNDEFINED:
        require(verifier, in_bank(use, <Bank>instr.defs[0].value.bank) and (
            use.size == use.value.size
        ), instr, "after spilling, a tied operand is a whole value of the result's bank")
    verify_copied(verifier, instr, &instr.defs[0], use)


cdef void verify_slot(
    MirVerifier* verifier, const Instr* instr, const Operand* operand, const Slot* slot,
    uint32_t size,
) noexcept nogil:
    cdef uint32_t place = IN_SGPR
    if operand.kind == OperandKind.ABSENT:
        require(verifier, format_of(verifier.function.target, instr.op) == Format.SMEM or (
            format_of(verifier.function.target, instr.op) >= Format.FLAT_MEMORY
            or instr.op == Opcode.EXPORT
        ), instr, "an operand is absent")
        return
    require(verifier, operand.size == size, instr, "an operand's size does not suit its slot")
    if operand.kind == OperandKind.UNDEFINED:
        return
    if slot.fixed == VCC:
        require(verifier, operand.reg == VCC, instr, "an operand must be precoloured to vcc")
        return
    if operand.kind == OperandKind.IMMEDIATE:
        place = IN_CONSTANT
    elif is_vector(operand):
        place = IN_VGPR
    elif in_bank(operand, Bank.AGPR):
        place = IN_AGPR
    elif in_bank(operand, Bank.SCC_BIT):
        place = IN_SCC
    require(
        verifier, slot.places & place != 0, instr, "an operand's bank does not suit its slot"
    )


cdef bint is_same_scalar(const Operand* a, const Operand* b) noexcept nogil:
    if a.kind != b.kind or a.size != b.size:
        return False
    if a.reg != NO_REG or b.reg != NO_REG:
        return a.reg == b.reg
    return a.value == b.value and a.offset == b.offset


cdef void verify_constants(MirVerifier* verifier, const Instr* instr) noexcept nogil:
    """Checks the literal and the constant bus."""
    target = verifier.function.target
    info = op_info(instr.op)
    cdef uint32_t format = format_of(target, instr.op), scalars = 0, i, earlier
    cdef uint64_t literal = 0, bits
    cdef bint has_literal = False
    for i in range(instr.use_count - (info.traits & Trait.TIED != 0)):
        use = &instr.uses[i]
        if use.kind == OperandKind.IMMEDIATE and needs_literal(target, &info.uses[i], use):
            bits = literal_bits(verifier, instr, &info.uses[i], use)
            require(verifier, not has_literal or bits == literal, instr, "there are two literals")
            literal, has_literal = bits, True
        elif in_bank(use, Bank.SGPR) or use.kind == OperandKind.FIXED and use.reg != NULL_REG:
            earlier = 0
            while not is_same_scalar(&instr.uses[earlier], use):
                earlier += 1
            scalars += earlier == i
    if not is_valu(format):
        return
    if has_literal:
        require(verifier, instr.form <= Form.LONG and (
            format < Format.VOP3 or has(target, Feature.VOP3_LITERAL)
        ), instr, "this encoding has no room for a literal")
    cdef uint32_t limit = 1 if info.traits & Trait.NARROW_BUS else target.constant_bus_limit
    require(verifier, scalars + has_literal <= limit, instr, "the constant bus is overrun")


cdef bint needs_literal(const Target* target, const Slot* slot, const Operand* use) noexcept nogil:
    cdef uint64_t bits = use.imm
    if slot.bits == 0 and use.size == 1:
        bits = <int32_t>bits
    return slot.fixed == LITERAL or constant_code(target, slot, bits) == LITERAL


cdef uint64_t literal_bits(
    MirVerifier* verifier, const Instr* instr, const Slot* slot, const Operand* use
) noexcept nogil:
    if use.size == 1:
        return use.imm & 0xFFFF if slot.bits == 16 else use.imm
    if slot.is_float and not slot.is_packed:
        require(
            verifier, <uint32_t>use.imm == 0, instr, "a double's literal is its high half alone"
        )
        return use.imm >> 32
    require(verifier, use.imm >> 31 == 0, instr, "a 64-bit integer's literal has 31 bits")
    return use.imm


# Pseudo-instructions

cdef void verify_pseudo(MirVerifier* verifier, const Instr* instr) noexcept nogil:
    op = <Opcode>instr.op
    cdef bint sets_scc = op in (
        Opcode.P_CALL, Opcode.P_INLINE_ASM, Opcode.P_ALLOCA, Opcode.P_ADDRESS, Opcode.P_WATERFALL
    )
    cdef uint32_t i
    require(verifier, instr.def_count >= <uint32_t>sets_scc, instr, "a result is missing")
    for i in range(instr.def_count):
        require(
            verifier, instr.defs[i].kind == OperandKind.VALUE, instr, "a result must be a value"
        )
        require(verifier, in_bank(&instr.defs[i], Bank.SCC_BIT) == (
            sets_scc and i + 1 == instr.def_count
        ), instr, "SCC is out of place among the results")
    if has_precolours(instr):
        verify_precolours(verifier, instr)
    elif op == Opcode.P_ALLOCA or op == Opcode.P_ADDRESS:
        verify_address(verifier, instr)
    elif op == Opcode.P_WATERFALL:
        verify_waterfall(verifier, instr)
    elif op == Opcode.P_SET_STACK:
        require_counts(verifier, instr, 0, 1)
        verify_stack_move(verifier, instr)
    elif op == Opcode.P_QUEUE_TRAP:
        require_counts(verifier, instr, 0, 1)
        require(verifier, in_bank(instr.uses, Bank.SGPR) and instr.uses[0].size == 2, instr,
                "the address of the queue must be in SGPRs")
    elif op == Opcode.P_INPUT:
        verify_input(verifier, instr)
    elif op in (Opcode.P_COPY, Opcode.P_V_MOV_B64, Opcode.P_BUILD):
        require_counts(verifier, instr, 1, ANY_COUNT if op == Opcode.P_BUILD else 1)
        verify_parts(verifier, instr, instr.defs, instr.uses, instr.use_count)
    elif is_phi(instr):
        verify_phi(verifier, instr)
    elif op == Opcode.P_MOV_DPP:
        require_counts(verifier, instr, 1, 2)
        require(verifier, is_vector(instr.defs) and instr.defs[0].size == 1 and (
            is_vector(instr.uses) or instr.uses[0].kind == OperandKind.UNDEFINED
        ) and instr.uses[0].size == 1, instr, "DPP moves one VGPR to another")
        verify_tied(verifier, instr)
    elif op == Opcode.P_SWAP_LANES:
        require_counts(verifier, instr, 1, 1)
        require(verifier, is_vector(instr.defs) and instr.defs[0].size == 2, instr,
                "lanes are swapped within a pair of VGPRs")
        verify_tied(verifier, instr)
    elif op == Opcode.P_INDEX_READ or op == Opcode.P_INDEX_WRITE:
        verify_indexed_move(verifier, instr)
    elif op == Opcode.P_TRAVERSE_STACK:
        require_counts(verifier, instr, 1, 3)
        verify_tied(verifier, instr)
    elif op == Opcode.P_INACTIVE_INPUT:
        require_counts(verifier, instr, 1, 1)
    elif op == Opcode.P_BRANCH:
        require_counts(verifier, instr, 0, 1)
        require(verifier, in_bank(instr.uses, Bank.SCC_BIT), instr, "a branch tests SCC")
    elif op == Opcode.P_SET_EXEC:
        verify_set_exec(verifier, instr)
    elif op == Opcode.P_START_LANES:
        verify_start(verifier, instr)
    elif op in (
        Opcode.P_BARRIER, Opcode.P_JUMP, Opcode.P_END, Opcode.P_SCHED_BARRIER, Opcode.P_SCHED_GROUP,
        Opcode.P_INTERLEAVE, Opcode.P_ASYNC_MARK, Opcode.P_ASYNC_WAIT,
    ):
        require_counts(verifier, instr, 0, 0)
    elif op == Opcode.P_DISCARD or op == Opcode.P_LIVE_MASK:
        require(verifier, not verifier.has_linear_cfg, instr, "exec masks have replaced this")
        require_counts(verifier, instr, op == Opcode.P_LIVE_MASK, 1)
    else:
        verify_allocation_pseudo(verifier, instr)


cdef void verify_indexed_move(MirVerifier* verifier, const Instr* instr) noexcept nogil:
    cdef bint writes = instr.op == Opcode.P_INDEX_WRITE
    require_counts(verifier, instr, 1, 2 + writes)
    index, source = &instr.uses[0], &instr.uses[1]
    require(verifier, index.size == 1 and (
        in_bank(index, Bank.SGPR) or index.kind == OperandKind.UNDEFINED
    ), instr, "an index is one SGPR")
    cdef uint32_t moved = source.size if writes else instr.defs[0].size
    require(verifier, is_vector(instr.defs) and moved == 1 and (
        is_vector(source) or source.kind == OperandKind.UNDEFINED
    ), instr, "an indexed move copies one VGPR to another")
    if writes:
        verify_tied(verifier, instr)


cdef void verify_start(MirVerifier* verifier, const Instr* instr) noexcept nogil:
    require(verifier, instr.block.index == 0, instr, "only the entry block starts lanes")
    require_counts(
        verifier, instr, start_kind(instr) in (Start.START_WHOLE_QUADS, Start.START_WHOLE_WAVE),
        start_kind(instr) == Start.START_WITH_MASK,
    )
    require(verifier, instr.def_count == 0 or (
        in_bank(instr.defs, Bank.SGPR)
        and instr.defs[0].size == mask_dwords(verifier.function.target)
    ), instr, "the result must be a lane mask")


cdef void verify_precolours(MirVerifier* verifier, const Instr* instr) noexcept nogil:
    kernel = verifier.function.kernel
    cdef uint32_t i, end
    cdef const Operand* operand
    if instr.op == Opcode.P_CALL:
        require(verifier, kernel.calls.makes_calls and instr.use_count and (
            instr.uses[0].size == 2 and instr.uses[0].reg < VCC
        ), instr, "a call needs an address in SGPRs, and the kernel's makes_calls")
    require(verifier, instr.op != Opcode.P_RETURN or not instr.def_count and (
        kernel.is_function or kernel.shader.returns_values
    ), instr, "only a function returns, or a shader part")
    for i in range(instr.def_count + instr.use_count):
        operand = &instr.defs[i]  # the uses follow the definitions
        if i + 1 == instr.def_count:
            continue
        require(verifier, operand.kind != OperandKind.ABSENT and not in_bank(operand, Bank.SCC_BIT),
                instr, "an operand is absent, or SCC")
        require(verifier, is_precoloured(operand) or instr.op == Opcode.P_INLINE_ASM, instr,
                "every operand must be precoloured")
        require(verifier, instr.op != Opcode.P_CALL or i >= instr.def_count or (
            not in_bank(operand, Bank.WAVE_VGPR)
        ), instr, "a call gives no whole-wave result")
        if is_precoloured(operand):
            end = end_of_file(operand.reg)
            require(verifier, operand.reg + operand.size <= end and (
                end == AGPR0 or not is_vector(operand)
            ) and (i >= instr.def_count or is_vector(operand) == (end == AGPR0)), instr,
                "an operand cannot be precoloured there")
    if instr.op != Opcode.P_INLINE_ASM:
        verify_precolours_are_apart(verifier, instr)


cdef inline uint32_t end_of_file(uint32_t reg) noexcept nogil:
    """The special registers come in pairs."""
    return AGPR0 if reg >= VGPR0 else VCC if reg < VCC else min((reg | 1) + 1, <uint32_t>EXEC + 2)


cdef void verify_precolours_are_apart(MirVerifier* verifier, const Instr* instr) noexcept nogil:
    cdef bint is_taken[AGPR0]
    cdef uint32_t i
    memset(is_taken, 0, sizeof(is_taken))
    for i in range(instr.use_count):
        take_registers(
            verifier, is_taken, instr, instr.uses[i].reg, instr.uses[i].size,
            "two operands are precoloured to one register",
        )


cdef void verify_waterfall(MirVerifier* verifier, const Instr* instr) noexcept nogil:
    require(verifier, instr.def_count > SPARE_MASK and instr.use_count > 1, instr,
            "a waterfall needs its masks, and an instruction")
    last = &instr.uses[instr.use_count - 1]
    require(verifier, last.kind == OperandKind.IMMEDIATE and 0 < last.imm < Opcode.P_INPUT, instr,
            "the last use must be an opcode")
    require(verifier, has_opcode(verifier.function.target, last.imm), instr,
            "the processor lacks this opcode")
    require_counts(
        verifier, instr, ANY_COUNT, op_info(last.imm).use_count + instr.mods.extra_addresses + 1
    )


cdef void verify_address(MirVerifier* verifier, const Instr* instr) noexcept nogil:
    cdef bint is_alloca = instr.op == Opcode.P_ALLOCA
    require_counts(verifier, instr, 2, is_alloca and instr.use_count != 0)
    require(verifier, in_bank(instr.defs, Bank.SGPR) and instr.defs[0].size <= 2 - is_alloca, instr,
            "the result must be an address in SGPRs")
    if instr.use_count:
        verify_stack_move(verifier, instr)
    else:
        require(verifier, not is_alloca or has_stack(verifier.function.kernel), instr,
                "only code with a stack has a stack pointer")


cdef void verify_stack_move(MirVerifier* verifier, const Instr* instr) noexcept nogil:
    require(verifier, (
        verifier.function.kernel.calls.has_dynamic_allocas and in_bank(instr.uses, Bank.SGPR)
    ), instr, "moving the stack pointer needs an SGPR, and the kernel's has_dynamic_allocas")


cdef void verify_allocation_pseudo(MirVerifier* verifier, const Instr* instr) noexcept nogil:
    op = <Opcode>instr.op
    target = verifier.function.target
    cdef uint32_t i, dwords = 0
    if op == Opcode.P_PARALLEL_COPY:
        require_counts(verifier, instr, max(instr.use_count, 1U), ANY_COUNT)
        for i in range(instr.def_count):
            verify_parts(verifier, instr, &instr.defs[i], &instr.uses[i], 1)
            dwords += instr.defs[i].size
            bank = <Bank>instr.defs[0].value.bank
            require(verifier, in_bank(&instr.defs[i], bank) and dwords <= 256,
                    instr, "the results must fit one bank")
            require(verifier, verifier.function.stage == Stage.ALLOCATED or (
                in_bank(&instr.uses[i], <Bank>instr.defs[i].value.bank)
                and instr.uses[i].offset % alignment(target, bank, instr.uses[i].size) == 0
            ), instr, "before assignment this only splits tuples, into aligned pieces")
        return
    require(verifier, verifier.function.stage != Stage.VIRTUAL, instr, "only allocation makes this")
    require_counts(verifier, instr, op == Opcode.P_RELOAD, op == Opcode.P_SPILL)
    if op == Opcode.P_SLOT_PHI:
        return
    operand = instr.defs if op == Opcode.P_RELOAD else instr.uses
    cdef uint64_t slot = spill_slot(instr)
    if in_bank(operand, Bank.SGPR):
        require(verifier, slot + operand.size <= verifier.function.spill_lanes, instr,
                "the lane is out of range")
        return
    require(verifier, is_vector(operand) or in_bank(operand, Bank.AGPR), instr,
            "only values in registers are spilled")
    if instr.flags & InstrFlag.SLOT_IN_AGPRS:
        require(verifier, in_bank(operand, Bank.VGPR) and (
            slot + operand.size <= verifier.function.kernel.usage.agprs
        ), instr, "the AGPR is out of range")
    else:
        require(verifier, slot + 4 * operand.size <= verifier.function.kernel.usage.scratch_bytes,
                instr, "the offset is out of range")


cdef void verify_input(MirVerifier* verifier, const Instr* instr) noexcept nogil:
    require_counts(verifier, instr, 1, 0)
    value = instr.defs[0].value
    target = verifier.function.target
    cdef uint32_t first = arrival_register(instr) - (VGPR0 if value.bank == Bank.VGPR else 0)
    cdef uint32_t registers = 256 if value.bank == Bank.VGPR else target.sgpr_limit
    cdef bint fits = <uint64_t>first + value.size <= registers
    require(verifier, instr.block.index == 0, instr, "inputs belong to the first block")
    require(verifier, value.bank <= Bank.VGPR and fits and (
        first % alignment(target, value.bank, value.size) == 0
    ), instr, "nothing arrives in that register")


cdef void verify_copied(
    MirVerifier* verifier, const Instr* instr, const Operand* result, const Operand* source
) noexcept nogil:
    require(verifier, source.kind != OperandKind.ABSENT, instr, "an operand is absent")
    require(verifier, not in_bank(source, Bank.SCC_BIT), instr, "SCC cannot be copied")
    require(verifier, not in_bank(result, Bank.SGPR) or not (
        is_vector(source) or in_bank(source, Bank.AGPR)
    ), instr, "a VGPR cannot be copied to an SGPR")


cdef void verify_parts(
    MirVerifier* verifier, const Instr* instr, const Operand* result, const Operand* parts,
    uint32_t count,
) noexcept nogil:
    cdef uint32_t size = 0, i
    for i in range(count):
        verify_copied(verifier, instr, result, &parts[i])
        size += parts[i].size
    require(verifier, size == result.size, instr, "the sizes do not add up")


cdef void verify_phi(MirVerifier* verifier, const Instr* phi) noexcept nogil:
    cdef bint is_logical = phi.op == Opcode.P_PHI
    cdef uint32_t i
    preds = &phi.block.logical_preds
    if verifier.has_linear_cfg and not is_logical:
        preds = &phi.block.linear_preds
    require_counts(verifier, phi, 1, max(preds.size, 1U))
    require(verifier, preds.size != 0, phi, "a phi needs predecessors")
    require(verifier, preds.size > 1 or verifier.function.stage == Stage.VIRTUAL, phi,
            "after spilling, a phi has several predecessors")
    bank = <Bank>phi.defs[0].value.bank
    cdef bint awaits_masks = phi.defs[0].value.is_mask and not verifier.has_linear_cfg
    require(verifier, is_logical == is_per_lane(bank) or awaits_masks, phi,
            "VGPRs have logical phis, and other values linear ones")
    for i in range(phi.use_count):
        use = &phi.uses[i]
        verify_parts(verifier, phi, phi.defs, use, 1)
        require(verifier, in_bank(use, bank) or use.kind >= OperandKind.IMMEDIATE and (
            use.kind != OperandKind.FIXED
        ), phi, "a phi's operand must be of its own bank, or a constant")


cdef void verify_set_exec(MirVerifier* verifier, const Instr* instr) noexcept nogil:
    cdef uint32_t update = instr.mods.imm  # text may hold a number that is no ExecUpdate
    cdef uint32_t size = mask_dwords(verifier.function.target), i
    require(verifier, update <= ExecUpdate.EXEC_BOTH, instr, "there is no such update")
    require_counts(verifier, instr, 0, 2 if update >= ExecUpdate.EXEC_REST else 1)
    cdef const Slot* slot = &op_info(Opcode.S_AND_B32 if size == 1 else Opcode.S_AND_B64).uses[0]
    for i in range(instr.use_count):
        verify_slot(verifier, instr, &instr.uses[i], slot, size)
        if instr.uses[i].kind == OperandKind.IMMEDIATE:
            if needs_literal(verifier.function.target, slot, &instr.uses[i]):
                literal_bits(verifier, instr, slot, &instr.uses[i])
