"""Translation validation of register allocation, by abstract interpretation.

The method is that of Rideau and Leroy, "Validating Register Allocation and Spilling" (2010), run
forwards as regalloc2's checker is. Each dword of each original value gets a symbol, and the state
says which symbol each place (a register or a dword of a spill slot) holds.

- An instruction that allocation added moves symbols between places.
- An original instruction must find its operands' symbols where it now reads them. Then it writes
  the symbols of its results. A call forgets all that a callee may overwrite.
- Where paths meet, a place keeps a symbol only if it has it on all of them, and is else UNKNOWN.

The states only lose knowledge, so they settle, and a last walk compares. A definition dominates its
uses, so no symbol survives from a loop's last trip. Here a mask is split in VCC, and its high half
is left there while another mask arrives:

                                                        vcc    vcc_hi   s4
    %1:m2@vcc = v_cmp_gt_u32 ...                        1.0    1.1      ?
    %2@vcc, %3@vcc_hi = p_parallel_copy %1[0], %1[1]    1.0    1.1      ?
    %2:s1@s4 = p_copy %2@vcc                            1.0    1.1      1.0
    %4:m2@vcc = v_cmp_eq_u32 ...                        4.0    4.1      1.0
    %5:v1@v0 = v_mbcnt_hi_u32_b32 %3@vcc_hi, 0          wants 1.1, finds 4.1: an error

Unlike those checkers, this one has two CFGs: places of the wave follow the linear one, and those
of a lane the logical one. A copy has the symbols of its source, so the two may share a register.

It requires a snapshot from before spilling. It shares no decision with the allocator, and runs only
under `verify`, because its states take blocks times places.
"""
from libc.string cimport memcmp, memcpy, memset

from gcnback._core.mir.convention cimport (
    RegisterSet, has_precolours, is_member, kept_across, vgpr_of_lane, wave_scratch_dwords,
)
from gcnback._core.mir.immediates cimport arrival_register, spill_slot
from gcnback._core.mir.ir cimport SLOT_IN_AGPRS, Bank, MBlock, OperandKind, Stage, Value, in_bank
from gcnback._core.mir.liveness cimport WIDEST_VALUE, early_results, is_phi, last_of_row, preds_for
from gcnback._core.mir.printer cimport instr_text
from gcnback._core.mir.regalloc.edit cimport is_copy
from gcnback._core.support.errors cimport broken
from gcnback._core.target.isa.inst cimport AGPR0, NO_REG, SCC, VGPR0
from gcnback._core.target.isa.opcode cimport Opcode, Trait, op_info

ctypedef uint64_t* Symbols

# A symbol has its sort above SORT_SHIFT. Below is a constant, a register, or a value and a dword.
cdef enum Sort:
    UNKNOWN, ANYTHING, OF_VALUE, OF_CONSTANT, OF_SPECIAL_REGISTER

cdef enum:
    SCC_PLACE = 128  # after the SGPRs
    FIRST_WAVE_PLACE = 129
    WIDEST_COPY = 256
    SORT_SHIFT = 60

# A state has the places that the wave owns (SGPRs, SCC, whole-wave VGPRs, and the slots of both),
# which follow linear edges. Then come those of one lane (VGPRs, AGPRs, scratch), on logical edges.
cdef struct Checker:
    Function* function
    Snapshot* before
    uint32_t plain_vgprs
    uint32_t first_lane_place
    uint32_t first_wave_slot_place
    uint32_t first_vgpr_place
    uint32_t first_agpr_place
    uint32_t first_scratch_place
    uint32_t places
    Symbols state
    Symbols* exits  # for each block; NULL until it has run
    bint is_final
    bint trusts_names  # there is no snapshot from before allocation


cdef inline uint64_t symbol(Sort sort, uint64_t name) noexcept nogil:
    return (<uint64_t>sort << SORT_SHIFT) | name


cdef inline uint64_t symbol_of(const Value* value, uint32_t dword) noexcept nogil:
    return symbol(OF_VALUE, <uint64_t>value.id * WIDEST_VALUE + dword)


# The snapshot

cdef Snapshot* snapshot(Function* function) noexcept nogil:
    arena = function.arena
    cdef Snapshot* before = arena.make[Snapshot]()
    cdef Original original
    before.blocks = <Vec[Original]*>arena.make[char](function.blocks.size * sizeof(Vec[Original]))
    before.symbols = arena.make[Symbols](function.values.size)
    before.frame_bytes = (
        function.kernel.usage.scratch_bytes if function.stage == Stage.VIRTUAL else 0
    )
    for block in function.blocks:
        for instr in block.instrs:
            if function.stage == Stage.ALLOCATED and is_copy(instr) and only_redefines(instr):
                continue
            original = Original(instr, NULL, NULL, instr.op, instr.def_count, instr.use_count)
            original.defs = arena.make[Operand](instr.def_count + instr.use_count)
            original.uses = original.defs + instr.def_count
            memcpy(original.defs, instr.defs, instr.def_count * sizeof(Operand))
            memcpy(original.uses, instr.uses, instr.use_count * sizeof(Operand))
            before.blocks[block.index].push(arena, original)
            name_results(function, before, instr)
    return before


cdef bint only_redefines(const Instr* instr) noexcept nogil:
    cdef uint32_t i
    for i in range(instr.def_count):
        if instr.defs[i].value.definition == instr:
            return False
    return True


cdef void name_results(Function* function, Snapshot* before, Instr* instr) noexcept nogil:
    """A copy has its source's symbols, so that the two may share registers."""
    cdef uint32_t i, dword
    for i in range(instr.def_count):
        value = instr.defs[i].value
        if instr.defs[i].kind != OperandKind.VALUE or before.symbols[value.id] != NULL:
            continue
        before.symbols[value.id] = function.arena.make[uint64_t](value.size)
        for dword in range(value.size):
            before.symbols[value.id][dword] = symbol_of(value, dword)
        if instr.op == Opcode.P_PARALLEL_COPY:
            inherit_symbols(before, value, &instr.uses[i], 1)
        elif is_copy(instr) or is_phi(instr) and instr.use_count == 1 or is_constant_move(instr):
            inherit_symbols(before, value, instr.uses, instr.use_count)


cdef inline bint is_constant_move(const Instr* instr) noexcept nogil:
    if instr.op != Opcode.S_MOV_B32 and instr.op != Opcode.V_MOV_B32:
        return False
    return instr.uses[0].kind == OperandKind.IMMEDIATE


cdef void inherit_symbols(
    Snapshot* before, Value* value, const Operand* parts, uint32_t count
) noexcept nogil:
    """None crosses banks: a VGPR keeps its copy of an SGPR after its lane has left a loop."""
    cdef uint32_t at = 0, i, dword
    for i in range(count):
        if parts[i].kind == OperandKind.IMMEDIATE or parts[i].kind == OperandKind.UNDEFINED or (
            in_bank(&parts[i], <Bank>value.bank) and before.symbols[parts[i].value.id] != NULL
        ):
            for dword in range(parts[i].size):
                before.symbols[value.id][at + dword] = expected(before, &parts[i], dword)
        at += parts[i].size


cdef uint64_t expected(Snapshot* before, const Operand* operand, uint32_t dword) noexcept nogil:
    if operand.kind == OperandKind.VALUE:
        if before.symbols[operand.value.id] == NULL:
            return symbol_of(operand.value, operand.offset + dword)
        return before.symbols[operand.value.id][operand.offset + dword]
    if operand.kind == OperandKind.IMMEDIATE:
        return symbol(OF_CONSTANT, <uint32_t>(operand.imm >> 32 * dword) if dword < 2 else 0)
    if operand.kind == OperandKind.FIXED:
        return symbol(OF_SPECIAL_REGISTER, operand.reg + dword)
    return symbol(ANYTHING, 0)


# The check

cdef void check_allocation(Function* function, Snapshot* before) noexcept nogil:
    cdef Checker checker
    cdef bint has_changed = True
    memset(&checker, 0, sizeof(Checker))
    checker.function = function
    checker.before = before if before != NULL else snapshot(function)
    checker.trusts_names = before == NULL
    lay_out_places(&checker)
    checker.exits = function.arena.make[Symbols](function.blocks.size)
    checker.state = function.arena.make[uint64_t](checker.places)
    for block in function.blocks:
        match_originals(&checker, block)
    while has_changed:
        has_changed = False
        for block in function.blocks:
            has_changed |= run_block(&checker, block)
    checker.is_final = True
    for block in function.blocks:
        run_block(&checker, block)


cdef void require(
    Checker* checker, bint holds, const Instr* instr, const char* rule
) noexcept nogil:
    if holds:
        return
    cdef const char* message = checker.function.arena.format(
        "allocation: %s: bb%u: %s", rule, instr.block.index, instr_text(checker.function, instr)
    )
    broken(message)


cdef void lay_out_places(Checker* checker) noexcept nogil:
    function = checker.function
    cdef uint32_t vgprs = function.kernel.usage.vgprs, i
    if function.spill_lanes:
        vgprs = function.first_lane_vgpr
    checker.plain_vgprs = vgprs
    for block in function.blocks:
        for instr in block.instrs:
            for i in range(instr.def_count):
                if in_bank(&instr.defs[i], Bank.WAVE_VGPR):
                    checker.plain_vgprs = min(
                        checker.plain_vgprs, <uint32_t>instr.defs[i].reg - VGPR0
                    )
    checker.first_lane_place = FIRST_WAVE_PLACE + vgprs - checker.plain_vgprs
    checker.first_wave_slot_place = checker.first_lane_place + function.spill_lanes
    checker.first_vgpr_place = checker.first_wave_slot_place + function.whole_wave_slots
    checker.first_agpr_place = checker.first_vgpr_place + checker.plain_vgprs
    checker.first_scratch_place = checker.first_agpr_place + function.kernel.usage.agprs
    checker.places = checker.first_scratch_place + (
        function.kernel.usage.scratch_bytes // 4 - checker.before.frame_bytes // 4
    )


cdef void match_originals(Checker* checker, MBlock* block) noexcept nogil:
    """Marks each instruction with its original, and checks that those are intact and in order."""
    originals = &checker.before.blocks[block.index]
    cdef uint32_t i, awaited = 0
    for instr in block.instrs:
        instr.mark.original = 0
    for i in range(originals.size):
        originals.items[i].instr.mark.original = i + 1
    for instr in block.instrs:
        while awaited < originals.size and was_phi(&originals.items[awaited]):
            awaited += 1
        if instr.mark.original == 0:
            require(checker, is_copy(instr) or instr.op == Opcode.P_JUMP or (
                instr.op == Opcode.P_SPILL or instr.op == Opcode.P_RELOAD
            ), instr, "an added instruction may only move values")
        elif not was_phi(&originals.items[instr.mark.original - 1]):
            original = &originals.items[instr.mark.original - 1]
            require(checker, instr.mark.original == awaited + 1, instr, "the order has changed")
            require(checker, instr.op == original.op and (
                instr.def_count == original.def_count and instr.use_count == original.use_count
            ), instr, "the instruction has changed")
            awaited += 1
    require(checker, awaited == originals.size, block.instrs.last, "an instruction is lost")


cdef inline bint was_phi(const Original* original) noexcept nogil:
    return original.op == Opcode.P_PHI or original.op == Opcode.P_LINEAR_PHI


cdef int register_place(
    Checker* checker, const Instr* instr, const Operand* operand
) noexcept nogil:
    cdef uint32_t bank = operand.value.bank, reg = operand.reg, vgpr = reg - VGPR0
    cdef uint32_t place = SCC_PLACE, end = SCC_PLACE + (reg == SCC)
    if bank == Bank.SGPR:
        place, end = reg, SCC_PLACE
    elif bank == Bank.VGPR:
        place, end = checker.first_vgpr_place + vgpr, checker.first_agpr_place
    elif bank == Bank.AGPR:
        place, end = checker.first_agpr_place + reg - AGPR0, checker.first_scratch_place
    elif bank == Bank.WAVE_VGPR:
        place, end = FIRST_WAVE_PLACE + vgpr - checker.plain_vgprs, checker.first_lane_place
        require(
            checker, vgpr >= checker.plain_vgprs, instr, "a whole-wave value is in a plain VGPR"
        )
    require(checker, place + operand.size <= end, instr, "a register is outside its bank")
    return place


cdef int slot_place(Checker* checker, const Instr* instr, const Value* value) noexcept nogil:
    cdef uint32_t slot = spill_slot(instr), frame = checker.before.frame_bytes
    cdef uint32_t first = checker.first_lane_place, end = checker.first_wave_slot_place
    cdef uint32_t wave_scratch = checker.function.wave_scratch
    cdef uint32_t wave_end = wave_scratch + 4 * wave_scratch_dwords(checker.function)
    require(checker, wave_end == 0 or wave_scratch >= frame, instr, "a slot is in the frame")
    if instr.flags & SLOT_IN_AGPRS:
        first, end = checker.first_agpr_place, checker.first_scratch_place
    elif value.bank == Bank.WAVE_VGPR:
        require(checker, slot >= wave_scratch and slot % 4 == 0, instr, "a slot is out of range")
        slot = (slot - wave_scratch) // 4
        first, end = checker.first_wave_slot_place, checker.first_vgpr_place
    elif value.bank != Bank.SGPR:
        require(checker, slot >= wave_end or slot + 4 * value.size <= wave_scratch, instr,
                "a slot is in the scratch of the whole wave")
        require(checker, slot >= frame and slot % 4 == 0, instr, "a slot is in the frame")
        slot = slot // 4 - frame // 4
        first, end = checker.first_scratch_place, checker.places
    require(checker, <uint64_t>slot + value.size <= end - first, instr, "a slot is out of range")
    return first + slot


cdef void meet(Checker* checker, Vec[MBlock*]* preds, uint32_t first, uint32_t end) noexcept nogil:
    cdef bint is_first = True
    cdef uint32_t place
    for pred in preds[0]:
        theirs = checker.exits[pred.index]
        if theirs != NULL:
            for place in range(first, end):
                if is_first or checker.state[place] != theirs[place]:
                    checker.state[place] = theirs[place] if is_first else symbol(UNKNOWN, 0)
            is_first = False


cdef bint run_block(Checker* checker, MBlock* block) noexcept nogil:
    """Returns whether its final state has changed."""
    cdef size_t bytes = checker.places * sizeof(uint64_t)
    memset(checker.state, 0, bytes)
    meet(checker, &block.linear_preds, 0, checker.first_vgpr_place)
    meet(checker, &block.logical_preds, checker.first_vgpr_place, checker.places)
    for instr in block.instrs:
        if instr.mark.original == 0:
            run_added(checker, instr)
            continue
        original = &checker.before.blocks[block.index][instr.mark.original - 1]
        if was_phi(original) and instr.op != Opcode.P_COPY:
            run_phi(checker, instr, original)
        else:
            run_original(checker, instr, original)
    if checker.exits[block.index] == NULL:
        checker.exits[block.index] = checker.function.arena.make[uint64_t](checker.places)
    elif memcmp(checker.exits[block.index], checker.state, bytes) == 0:
        return False
    memcpy(checker.exits[block.index], checker.state, bytes)
    return True


cdef int read(Checker* checker, Instr* instr, const Operand* use, Symbols found) noexcept nogil:
    cdef uint32_t dword
    if use.kind == OperandKind.VALUE:
        memcpy(
            found, checker.state + register_place(checker, instr, use), use.size * sizeof(uint64_t)
        )
    else:
        for dword in range(use.size):
            found[dword] = expected(checker.before, use, dword)
    return use.size


cdef void compare(Checker* checker, Instr* instr, const Operand* use, Symbols found) noexcept nogil:
    cdef uint32_t dword
    for dword in range(use.size if checker.is_final else 0):
        wanted = expected(checker.before, use, dword)
        if wanted != found[dword] and wanted != symbol(ANYTHING, 0):
            require(checker, False, instr, checker.function.arena.format(
                "an operand is not where it is read (dword %u of %%%d)", use.offset + dword,
                use.value.id if use.kind == OperandKind.VALUE else -1,
            ))


cdef inline bint is_dropped(const Instr* instr) noexcept nogil:
    """Lowering makes no code for it."""
    if is_copy(instr) or instr.op == Opcode.P_RELOAD:
        return instr.def_count == 1 and instr.defs[0].is_last
    return False


cdef void run_added(Checker* checker, Instr* instr) noexcept nogil:
    cdef uint64_t found[WIDEST_COPY]
    cdef uint32_t count = 0, i
    if is_dropped(instr):
        return
    for i in range(instr.use_count):
        require(checker, count + instr.uses[i].size <= WIDEST_COPY, instr, "a copy is too wide")
        count += read(checker, instr, &instr.uses[i], found + count)
    if instr.op == Opcode.P_SPILL:
        place = slot_place(checker, instr, instr.uses[0].value)
        memcpy(checker.state + place, found, count * sizeof(uint64_t))
    elif instr.op == Opcode.P_RELOAD:
        place = slot_place(checker, instr, instr.defs[0].value)
        memcpy(found, checker.state + place, instr.defs[0].size * sizeof(uint64_t))
    count = 0
    for i in range(instr.def_count):
        place = register_place(checker, instr, &instr.defs[i])
        memcpy(checker.state + place, found + count, instr.defs[i].size * sizeof(uint64_t))
        count += instr.defs[i].size


cdef void write(Checker* checker, uint32_t place, const Value* value) noexcept nogil:
    memcpy(checker.state + place, checker.before.symbols[value.id], value.size * sizeof(uint64_t))


cdef void run_original(Checker* checker, Instr* instr, const Original* original) noexcept nogil:
    cdef uint64_t found[WIDEST_COPY]
    cdef uint32_t i
    if is_dropped(instr):
        return
    for i in range(instr.use_count):
        require(checker, instr.uses[i].size == original.uses[i].size, instr, "a size has changed")
        read(checker, instr, &instr.uses[i], found)
        compare(checker, instr, &original.uses[i], found)
        check_precolour(checker, instr, &instr.uses[i], &original.uses[i])
    check_constraints(checker, instr)
    if instr.op == Opcode.P_CALL:
        clobber(checker, instr)
    elif checker.trusts_names and instr.op in (Opcode.P_SPILL, Opcode.P_RELOAD):
        check_slot_is_written(checker, instr)
    for i in range(instr.def_count):
        if original.defs[i].kind == OperandKind.VALUE:
            require(checker, instr.defs[i].value == original.defs[i].value, instr, "another result")
            check_precolour(checker, instr, &instr.defs[i], &original.defs[i])
            if instr.op == Opcode.P_INLINE_ASM:
                check_apart(checker, instr, original, i)
            write(checker, register_place(checker, instr, &instr.defs[i]), instr.defs[i].value)


cdef void check_slot_is_written(Checker* checker, Instr* instr) noexcept nogil:
    """Without a snapshot, nothing says what a slot should hold."""
    value = (instr.defs if instr.def_count else instr.uses).value
    slot = checker.state + slot_place(checker, instr, value)
    cdef uint32_t dword
    for dword in range(value.size):
        if instr.op == Opcode.P_SPILL:
            slot[dword] = symbol(ANYTHING, 0)
        elif checker.is_final:
            require(
                checker, slot[dword] != symbol(UNKNOWN, 0), instr, "a value is not where it is read"
            )


cdef void clobber(Checker* checker, const Instr* call) noexcept nogil:
    """Forgets what a callee may change."""
    cdef RegisterSet sgprs = kept_across(checker.function.kernel, call, Bank.SGPR)
    cdef RegisterSet vgprs = kept_across(checker.function.kernel, call, Bank.VGPR)
    cdef uint32_t first_in_vgpr = checker.first_lane_place + checker.function.memory_lanes
    cdef uint32_t place, reg
    for place in range(checker.first_agpr_place):
        if place <= SCC_PLACE:
            reg = place
        elif place < checker.first_lane_place:
            reg = checker.plain_vgprs + place - FIRST_WAVE_PLACE
        elif first_in_vgpr <= place < checker.first_wave_slot_place:
            reg = vgpr_of_lane(checker.function, place - checker.first_lane_place)
        elif place < checker.first_vgpr_place:
            continue  # it is in memory
        else:
            reg = place - checker.first_vgpr_place
        if not is_member(&sgprs if place <= SCC_PLACE else &vgprs, reg):
            checker.state[place] = symbol(UNKNOWN, 0)


cdef void check_precolour(
    Checker* checker, Instr* instr, Operand* now, Operand* before
) noexcept nogil:
    require(checker, before.reg == NO_REG or now.reg == before.reg, instr, "a precolour is lost")


cdef void check_constraints(Checker* checker, Instr* instr) noexcept nogil:
    cdef uint32_t traits = op_info(instr.op).traits, i, k
    if instr.def_count == 0 or instr.defs[0].kind != OperandKind.VALUE:
        return
    result = &instr.defs[0]
    if instr.op == Opcode.P_INPUT:
        require(
            checker, result.reg == arrival_register(instr), instr,
            "an input is not where it arrives",
        )
    if traits & Trait.TIED and last_of_row(instr).kind == OperandKind.VALUE:
        require(checker, last_of_row(instr).reg == result.reg, instr, "not tied")
    if not traits & (Trait.EARLY_CLOBBER | Trait.MATRIX) or has_precolours(instr):
        return
    for i in range(instr.use_count):
        use = &instr.uses[i]
        if not traits & (Trait.TIED | Trait.MATRIX) or use != last_of_row(instr) or (
            use.reg != result.reg
        ):
            for k in range(early_results(instr)):
                require_apart(checker, instr, &instr.defs[k], use)


cdef void check_apart(
    Checker* checker, Instr* assembly, const Original* original, uint32_t result
) noexcept nogil:
    """A result can share a register with a use only if both are precoloured."""
    cdef uint32_t i
    for i in range(assembly.use_count):
        if original.defs[result].reg == NO_REG or original.uses[i].reg == NO_REG:
            require_apart(checker, assembly, &assembly.defs[result], &assembly.uses[i])


cdef void require_apart(
    Checker* checker, Instr* instr, Operand* result, Operand* use
) noexcept nogil:
    require(checker, use.reg >= result.reg + result.size or use.reg + use.size <= result.reg,
            instr, "a result overlaps a source")


cdef void run_phi(Checker* checker, Instr* phi, const Original* original) noexcept nogil:
    value = original.defs[0].value
    cdef uint32_t place, i
    if phi.op == Opcode.P_SLOT_PHI:
        place = slot_place(checker, phi, value)
    else:
        place = register_place(checker, phi, &phi.defs[0])
    for i in range(original.use_count if checker.is_final else 0):
        pred = preds_for(phi.block, value.bank).items[i]
        compare(checker, phi, &original.uses[i], checker.exits[pred.index] + place)
    write(checker, place, value)
