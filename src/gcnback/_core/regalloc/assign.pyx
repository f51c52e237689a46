"""Assigns registers in one walk over the blocks, then adds the copies that the edges need."""
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memset

from gcnback._core.isa.convention cimport FIRST_RESERVED, RESERVED_END, STRIPE, has_stack
from gcnback._core.isa.inst cimport NO_REG, SCC, VCC, VGPR0
from gcnback._core.isa.kernel cimport occupancy, vgpr_budget
from gcnback._core.isa.opcode cimport Opcode, OpInfo, Trait, op_info
from gcnback._core.mir.convention cimport (
    RegisterSet, callee_saved, count_members, has_pins, sgprs_to_save,
)
from gcnback._core.mir.ir cimport (
    Bank, Instr, MBlock, Operand, OperandKind, Stage, Value, in_bank, whole,
)
from gcnback._core.mir.liveness cimport alignment, is_at_entry, is_phi, preds_for, tied_use
from gcnback._core.regalloc.edit cimport add_before, edge_place
from gcnback._core.regalloc.files cimport (
    FILE_SIZE, File, Files, Home, Move, add_moves, assign_pins, is_free, make_room, next_free, occupy,
    operand_code, placed, release,
)
from gcnback._core.regalloc.limits cimport lane_vgprs, register_ceiling, whole_wave_vgprs
from gcnback._core.regalloc.pins cimport first_gap
from gcnback._core.regalloc.plan cimport (
    Life, Plan, Span, booking_step, dying_addend, is_open, make_plan,
)
from gcnback._core.regalloc.spill cimport spill
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.errors cimport unsupported

cdef enum:
    NONE = -1
    SPANS_CONSULTED = 16  # of a value's life, when it is fitted between the plan's groups
    STORE_SHADOW = 2  # instructions for which a store may still be reading its operands
    LOAD_SHADOW = 32  # likewise for a load's result that nothing waits for
    SPARE_SGPRS = 8  # above the demand, for convenience

# How choosy a search for registers is.
cdef enum Care:
    ANY_FREE, UNBOOKED, UNDISTURBED

# The registers of a block's live_in and live_out, in their order.
cdef struct Border:
    uint8_t* entry
    uint8_t* exit

cdef struct Assigner:
    Function* function
    const OpInfo* infos
    Files files
    Plan plan
    Border* borders
    Vec[Move] moves
    bint has_pins
    uint32_t memory_until[3][FILE_SIZE]  # the point until which a memory access involves each


cdef int assign_registers(Function* function) except -1 nogil:
    cdef Assigner assigner
    if function.stage == Stage.VIRTUAL:
        spill(function)
    memset(&assigner, 0, sizeof(Assigner))
    assigner.function = assigner.files.function = function
    assigner.infos = op_info(Opcode.NO_OPCODE)
    assigner.files.homes = function.arena.make[Home](function.values.size)
    assigner.borders = function.arena.make[Border](function.blocks.size)
    assigner.has_pins = meets_pins(function)
    set_ceilings(&assigner)
    make_plan(function, &assigner.plan)
    for block in function.blocks:
        assign_block(&assigner, block)
    for block in function.blocks:
        reconcile_edges(&assigner, block)
    count_registers(&assigner)
    function.stage = Stage.ALLOCATED
    return 0


cdef bint meets_pins(Function* function) noexcept nogil:
    for block in function.blocks:
        for instr in block.instrs:
            if has_pins(instr):
                return True
    return False


cdef void set_ceilings(Assigner* assigner) noexcept nogil:
    function = assigner.function
    cdef uint32_t ceilings[3]
    cdef uint32_t bank, reg
    ceilings[<int>Bank.SGPR] = register_ceiling(function, Bank.SGPR)
    ceilings[<int>Bank.VGPR] = register_ceiling(function, Bank.VGPR)
    ceilings[<int>Bank.WAVE_VGPR] = function.demand.dwords[<int>Bank.WAVE_VGPR]
    if not assigner.has_pins:
        ceilings[<int>Bank.VGPR] = min(ceilings[<int>Bank.VGPR], vgprs_at_best_occupancy(function))
    for bank in range(3):
        table = &assigner.plan.tables[bank]
        table.ceiling = assigner.files.banks[bank].ceiling = ceilings[bank]
        table.comfort = function.demand.dwords[bank] + (SPARE_SGPRS if bank == Bank.SGPR else 0)
        table.comfort = min(table.comfort, table.ceiling)
        table.is_tight = 16 * function.demand.dwords[bank] > 15 * table.ceiling
    file = &assigner.files.banks[<int>Bank.SGPR]
    for reg in range(FIRST_RESERVED, RESERVED_END if has_stack(function.kernel) else 0):
        file.holders[reg] = 1
        file.taken[0] |= 1ULL << reg
        file.used = reg + 1


cdef uint32_t vgprs_at_best_occupancy(Function* function) noexcept nogil:
    """Another VGPR is cheaper than a move, unless it costs a wave."""
    kernel = function.kernel
    cdef uint32_t reserved = whole_wave_vgprs(function)
    kernel.vgprs = function.demand.dwords[<int>Bank.VGPR] + reserved
    kernel.sgprs = function.demand.dwords[<int>Bank.SGPR]
    cdef uint32_t budget = vgpr_budget(kernel, function.target, occupancy(kernel, function.target))
    return max(budget, kernel.vgprs) - reserved


cdef int count_registers(Assigner* assigner) except -1 nogil:
    """The VGPRs are: ordinary values, whole-wave values, the lanes that hold SGPRs."""
    function = assigner.function
    kernel = function.kernel
    cdef uint32_t first = assigner.files.banks[<int>Bank.VGPR].used
    cdef uint32_t values = assigner.files.banks[<int>Bank.WAVE_VGPR].used
    cdef RegisterSet saved
    if has_stack(kernel):
        saved = sgprs_to_save(function)
        function.spill_lanes += count_members(&saved)
    cdef uint32_t whole_wave = values + lane_vgprs(function, function.spill_lanes)
    if values > 1:
        first += first & alignment(function.target, Bank.VGPR, values) - 1
    if whole_wave and kernel.makes_calls:
        first = kept_by_callees(function, first, whole_wave)
    if values:
        lift_whole_wave_registers(function, first)
    function.first_lane_vgpr = first + values if function.spill_lanes else 0
    kernel.vgprs = first + whole_wave
    kernel.sgprs = assigner.files.banks[<int>Bank.SGPR].used
    if kernel.vgprs > vgpr_budget(kernel, function.target, 1) and assigner.has_pins:
        unsupported(kernel.position, function.arena.format(
            "with the registers that it names, @%s needs %u VGPRs: too many for its workgroup",
            kernel.name, kernel.vgprs,
        ))
    return 0


cdef int kept_by_callees(Function* function, uint32_t first, uint32_t count) except -1 nogil:
    cdef RegisterSet clobbered = callee_saved(Bank.VGPR)
    cdef uint32_t i
    for i in range(4):
        clobbered.words[i] = ~clobbered.words[i]
    cdef int found = first_gap(&clobbered, first + (first & 1), FILE_SIZE, count, 2)
    if found < 0:
        unsupported(function.kernel.position, function.arena.format(
            "@%s makes calls, and keeps more than %u whole-wave VGPRs across them",
            function.kernel.name, STRIPE,
        ))
    return found


cdef void lift_whole_wave_registers(Function* function, uint32_t first) noexcept nogil:
    cdef uint32_t i
    cdef Operand* operand
    for block in function.blocks:
        for instr in block.instrs:
            for i in range(instr.def_count + instr.use_count):
                operand = &instr.defs[i] if i < instr.def_count else &instr.uses[i - instr.def_count]
                if operand.kind == OperandKind.VALUE and operand.value.bank == Bank.WAVE_VGPR:
                    operand.reg += first


cdef inline uint32_t home_of(Assigner* assigner, const Value* value) noexcept nogil:
    return assigner.files.homes[value.id].reg


cdef inline bint has_register(const Operand* operand) noexcept nogil:
    return operand.kind == OperandKind.VALUE and operand.value.bank != Bank.SCC_BIT


# Blocks and edges

cdef int assign_block(Assigner* assigner, MBlock* block) except -1 nogil:
    files = &assigner.files
    while files.live.size:
        release(files, files.live.back())
    if block.index:
        inherit(assigner, block)
    instr = assign_entry(assigner, block)
    assigner.borders[block.index].entry = record_homes(assigner, &block.live_in)
    while instr != NULL:
        if has_pins(instr):
            assign_pins(&assigner.files, instr, &assigner.moves)
        else:
            assign_instr(assigner, instr)
        instr = instr.next
    assigner.borders[block.index].exit = record_homes(assigner, &block.live_out)
    if assigner.function.kernel.sgpr_spills or assigner.function.kernel.vgpr_spills:
        wish_to_stay(assigner, block)
    return 0


cdef void wish_to_stay(Assigner* assigner, MBlock* block) noexcept nogil:
    """A merge takes its registers from its first edge. Reloads on the others should aim at those."""
    for value in block.live_out:
        succs = &block.logical_succs if value.bank == Bank.VGPR else &block.linear_succs
        if succs.size == 1 and succs.items[0].index > block.index:
            life = &assigner.plan.lives[value.id]
            life.wish = life.wish if life.wish else home_of(assigner, value) + 1


cdef uint8_t* record_homes(Assigner* assigner, Vec[Value*]* values) noexcept nogil:
    cdef uint8_t* regs = assigner.function.arena.make[uint8_t](values.size)
    cdef uint32_t i
    for i in range(values.size):
        regs[i] = home_of(assigner, values.items[i])
    return regs


cdef void recall_exit(Assigner* assigner, MBlock* block, bint is_logical) noexcept nogil:
    """Sets the homes of the values that leave along one kind of edge, without occupying them."""
    cdef uint32_t i
    regs = assigner.borders[block.index].exit
    for i in range(block.live_out.size):
        if (block.live_out[i].bank == Bank.VGPR) == is_logical:
            assigner.files.homes[block.live_out[i].id].reg = regs[i]


cdef MBlock* earliest(Vec[MBlock*]* preds) noexcept nogil:
    cdef MBlock* found = preds.items[0]
    for pred in preds[0]:
        if pred.index < found.index:
            found = pred
    return found


cdef void inherit(Assigner* assigner, MBlock* block) noexcept nogil:
    if block.logical_preds.size:
        recall_exit(assigner, earliest(&block.logical_preds), True)
    if block.linear_preds.size:
        recall_exit(assigner, earliest(&block.linear_preds), False)
    for value in block.live_in:
        occupy(&assigner.files, value, home_of(assigner, value))


cdef Instr* assign_entry(Assigner* assigner, MBlock* block) except NULL nogil:
    """Places the inputs or the phis, and returns the instruction after them."""
    cdef uint32_t round
    cdef int reg
    # Those with the better claims go first, so that no other takes their registers.
    for round in range(3):
        body = block.instrs.first
        while is_at_entry(body):
            if body.def_count and (round == 0 or body.defs[0].reg == NO_REG):
                reg = phi_register(assigner, body, round) if is_phi(body) else body.mods.imm % VGPR0
                if reg != NONE:
                    define(assigner, &body.defs[0], reg)
            body = body.next
    instr = block.instrs.first
    while instr != body:
        if instr.def_count:
            value = instr.defs[0].value
            instr.defs[0].reg = operand_code(value.bank, home_of(assigner, value))
            file = &assigner.files.banks[value.bank]
            file.used = max(file.used, home_of(assigner, value) + value.size)
            if instr.defs[0].is_last:
                release(&assigner.files, value)
        instr = instr.next
    return body


cdef int phi_register(Assigner* assigner, Instr* phi, uint32_t round) except -2 nogil:
    """In round 0 its booking, in round 1 an operand's register, and in round 2 any."""
    value = phi.defs[0].value
    cdef int reg = assigner.plan.lives[value.id].booked - 1
    cdef uint32_t i
    if round == 0:
        return reg if reg != NONE and suits(assigner, phi, value, reg, ANY_FREE) else NONE
    cdef Care care = ANY_FREE if assigner.plan.tables[value.bank].is_tight else UNBOOKED
    for i in range(phi.use_count if round == 1 else 0):
        use = &phi.uses[i]
        pred = preds_for(phi.block, value.bank).items[i]
        if use.kind == OperandKind.VALUE and pred.index < phi.block.index:
            reg = home_of(assigner, use.value) + use.offset
            if suits(assigner, phi, value, reg, care):
                return reg
    if round == 1:
        return NONE
    reg = choose(assigner, phi, value)
    if reg == NONE:
        reg = make_room(&assigner.files, phi, value, False, &assigner.moves)
        assigner.moves.size = 0  # the edges make them
    return reg


cdef void reconcile_edges(Assigner* assigner, MBlock* block) noexcept nogil:
    cdef uint32_t bank, i
    for bank in range(3):
        preds = preds_for(block, bank)
        if preds.size > 1 and assigner.function.demand.dwords[bank]:
            for i in range(preds.size):
                recall_exit(assigner, preds.items[i], bank == Bank.VGPR)
                find_edge_moves(assigner, block, bank, i)
                if assigner.moves.size:
                    add_moves(assigner.function, edge_place(preds.items[i], bank), &assigner.moves)


cdef void find_edge_moves(
    Assigner* assigner, MBlock* block, uint32_t bank, uint32_t edge
) noexcept nogil:
    arena = assigner.function.arena
    regs = assigner.borders[block.index].entry
    cdef uint32_t i, reg
    cdef Operand source
    for i in range(block.live_in.size):
        value = block.live_in[i]
        if value.bank == bank and home_of(assigner, value) != regs[i]:
            assigner.moves.push(arena, Move(value, placed(value, home_of(assigner, value)), regs[i]))
    phi = block.instrs.first
    while is_at_entry(phi):
        if is_phi(phi) and phi.defs[0].value.bank == bank:
            use = &phi.uses[edge]
            locate(assigner, use)
            source = use[0]
            source.is_last = False
            reg = phi.defs[0].reg
            if use.kind == OperandKind.VALUE:
                use.reg = reg
            if use.kind != OperandKind.UNDEFINED and source.reg != reg:
                assigner.moves.push(arena, Move(phi.defs[0].value, source, reg % VGPR0))
        phi = phi.next


# Instructions

cdef inline void locate(Assigner* assigner, Operand* use) noexcept nogil:
    if use.kind == OperandKind.VALUE:
        use.reg = operand_code(use.value.bank, home_of(assigner, use.value) + use.offset)


cdef inline void define(Assigner* assigner, Operand* result, uint32_t reg) noexcept nogil:
    occupy(&assigner.files, result.value, reg)
    result.reg = operand_code(result.value.bank, reg)


cdef int assign_instr(Assigner* assigner, Instr* instr) except -1 nogil:
    cdef uint32_t traits = assigner.infos[instr.op].traits, i
    tied = tied_use(instr, traits)
    if tied != NULL:
        make_exclusive(assigner, instr, tied)
    for i in range(instr.use_count):
        if instr.uses[i].reg == VCC and instr.uses[i].kind == OperandKind.VALUE:
            load_vcc(assigner, instr, &instr.uses[i])
    for i in range(instr.def_count):
        if instr.defs[i].reg == VCC:
            vacate_vcc(assigner, instr, True)
    locate_uses(assigner, instr)
    cdef bint is_early = traits & Trait.EARLY_CLOBBER and has_register(&instr.defs[0])
    if is_early:
        place(assigner, instr, &instr.defs[0], False, True)
    release_dying(assigner, instr.uses, instr.use_count)
    if traits & (Trait.READS_MEMORY | Trait.WRITES_MEMORY):
        note_memory_operands(assigner, instr.uses, instr.use_count, instr.index)
    for i in range(is_early, instr.def_count):
        result = &instr.defs[i]
        if not has_register(result):
            if result.kind == OperandKind.VALUE:
                result.reg = SCC
        elif result.reg == VCC:
            define(assigner, result, VCC)
        elif tied != NULL and i == 0:
            define(assigner, result, home_of(assigner, tied.value))
        elif instr.op == Opcode.P_PARALLEL_COPY:
            define(assigner, result, instr.uses[i].reg % VGPR0)
        else:
            place(assigner, instr, result, True, True)
    release_dying(assigner, instr.defs, instr.def_count)
    if traits & Trait.READS_MEMORY:
        note_memory_operands(assigner, instr.defs, instr.def_count, instr.index + LOAD_SHADOW)
    return 0


cdef inline void locate_uses(Assigner* assigner, Instr* instr) noexcept nogil:
    cdef uint32_t i
    for i in range(instr.use_count):
        if instr.uses[i].reg != VCC:
            locate(assigner, &instr.uses[i])


cdef inline void release_dying(Assigner* assigner, Operand* operands, uint32_t count) noexcept nogil:
    cdef uint32_t i
    for i in range(count):
        if operands[i].is_last and has_register(&operands[i]):
            release(&assigner.files, operands[i].value)


cdef void note_memory_operands(
    Assigner* assigner, Operand* operands, uint32_t count, uint32_t until
) noexcept nogil:
    cdef uint32_t i, first, reg
    for i in range(count):
        if operands[i].is_last and has_register(&operands[i]):
            value = operands[i].value
            first = home_of(assigner, value)
            for reg in range(first, first + value.size):
                assigner.memory_until[value.bank][reg] = until


cdef int copy_now(Assigner* assigner, Instr* instr, Value* result, Operand source) except -1 nogil:
    """Before `instr`, into registers that nothing else holds."""
    copy = add_before(assigner.function, instr, Opcode.P_COPY, 1, 1)
    copy.defs[0] = whole(result)
    copy.uses[0] = source
    locate(assigner, &copy.uses[0])
    release_dying(assigner, copy.uses, 1)
    return place(assigner, copy, &copy.defs[0], True, False)


cdef int make_exclusive(Assigner* assigner, Instr* instr, Operand* tied) except -1 nogil:
    """If anything else needs the tied operand's bits, the instruction overwrites a copy."""
    old = tied.value
    file = &assigner.files.banks[old.bank]
    cdef uint32_t first = home_of(assigner, old), holders = 0, i
    for i in range(first, first + old.size):
        holders += file.holders[i]
    if tied.is_last and holders == old.size:
        return 0
    copy_now(assigner, instr, instr.defs[0].value, tied[0])
    for i in range(instr.use_count if tied.is_last else 0):
        if instr.uses[i].kind == OperandKind.VALUE and instr.uses[i].value == old:
            instr.uses[i].value = instr.defs[0].value
    tied.value = instr.defs[0].value
    tied.is_last = True
    return 0


cdef int load_vcc(Assigner* assigner, Instr* instr, Operand* use) except -1 nogil:
    """Copies a pinned use into VCC, just for this instruction."""
    if home_of(assigner, use.value) == VCC:
        return 0
    vacate_vcc(assigner, instr, False)
    copy = add_before(assigner.function, instr, Opcode.P_COPY, 1, 1)
    copy.defs[0] = copy.uses[0] = use[0]
    copy.defs[0].is_last = copy.uses[0].is_last = False
    locate(assigner, &copy.uses[0])
    return 0


cdef int vacate_vcc(Assigner* assigner, Instr* instr, bint spares_dying) except -1 nogil:
    cdef Operand source
    while assigner.files.banks[<int>Bank.SGPR].holders[VCC]:
        holder = vcc_holder(assigner, instr if spares_dying else NULL)
        if holder == NULL:
            break
        source = whole(holder)
        source.is_last = True
        assigner.plan.lives[holder.id].booked = 0
        copy_now(assigner, instr, holder, source)
    return 0


cdef Value* vcc_holder(Assigner* assigner, Instr* survived) noexcept nogil:
    for value in assigner.files.live:
        if value.bank == Bank.SGPR and home_of(assigner, value) == VCC:
            if survived == NULL or not dies_in(survived, value):
                return value
    return NULL


cdef bint dies_in(const Instr* instr, const Value* value) noexcept nogil:
    cdef uint32_t i
    for i in range(instr.use_count):
        if instr.uses[i].is_last and instr.uses[i].value == value:
            return True
    return False


# Choosing

cdef inline int place(
    Assigner* assigner, Instr* instr, Operand* result, bint reuses_dying, bint may_share
) except -1 nogil:
    value = result.value
    cdef int reg = NONE
    if may_share and (instr.op == Opcode.P_BUILD or instr.op == Opcode.P_COPY):
        reg = choose_over_parts(assigner, instr, value)
    if reg == NONE:
        reg = choose(assigner, instr, value)
    if reg == NONE:
        reg = make_room(&assigner.files, instr, value, reuses_dying, &assigner.moves)
        make_moves(assigner, instr)
    define(assigner, result, reg)
    return 0


cdef void make_moves(Assigner* assigner, Instr* instr) noexcept nogil:
    """The uses in other banks are left alone: a tied result may have taken over its name."""
    cdef uint32_t i
    if assigner.moves.size == 0:
        return
    bank = assigner.moves[0].value.bank
    add_moves(assigner.function, instr, &assigner.moves)
    for i in range(instr.use_count):
        use = &instr.uses[i]
        if in_bank(use, <Bank>bank) and use.reg != VCC:
            locate(assigner, use)


cdef int choose_over_parts(Assigner* assigner, Instr* copy, Value* value) noexcept nogil:
    """A place for a copy's result where some of its dwords are already."""
    cdef int reg = assigner.plan.lives[value.id].booked - 1
    cdef uint32_t at = 0, i
    if reg != NONE and covers_only_parts(assigner, copy, reg):
        return reg
    for i in range(copy.use_count):
        use = &copy.uses[i]
        if in_bank(use, <Bank>value.bank):
            reg = <int>(use.reg % VGPR0) - <int>at
            if is_legal(assigner, value, reg) and covers_only_parts(assigner, copy, reg):
                if is_unbooked(assigner, copy, value, reg):
                    return reg
        at += use.size
    return NONE


cdef bint covers_only_parts(Assigner* assigner, Instr* copy, uint32_t reg) noexcept nogil:
    bank = copy.defs[0].value.bank
    cdef uint32_t i
    for i in range(copy.use_count):
        use = &copy.uses[i]
        if not in_bank(use, <Bank>bank) or use.reg != operand_code(bank, reg):
            if not is_free(&assigner.files.banks[bank], reg, use.size):
                return False
        reg += use.size
    return True


cdef int choose(Assigner* assigner, Instr* instr, Value* value) noexcept nogil:
    """Free registers for a result, or NONE."""
    cdef Life* life = &assigner.plan.lives[value.id]
    cdef File* file = &assigner.files.banks[value.bank]
    cdef bint is_reload = instr.op == Opcode.P_RELOAD
    cdef int reg = life.booked - 1
    if reg != NONE and is_free(file, reg, value.size):
        if reg + value.size <= file.ceiling or value.bank == Bank.SGPR and reg == VCC:
            return reg
    if life.wish:
        if suits(assigner, instr, value, life.wish - 1, ANY_FREE if is_reload else UNBOOKED):
            return life.wish - 1
    if life.phi != NULL and life.phi.definition.defs[0].reg != NO_REG:
        reg = life.phi.definition.defs[0].reg % VGPR0
        if life.phi.bank == value.bank and suits(assigner, instr, value, reg, ANY_FREE):
            return reg
    addend = dying_addend(instr)
    if addend != NULL and suits(assigner, instr, value, addend.reg % VGPR0, UNBOOKED):
        return addend.reg % VGPR0
    cdef uint32_t comfort = min(max(assigner.plan.tables[value.bank].comfort, file.used), file.ceiling)
    reg = search(assigner, instr, value, comfort, UNDISTURBED)
    if reg == NONE:
        reg = search(assigner, instr, value, file.ceiling, UNBOOKED)
    if reg == NONE:
        reg = search(assigner, instr, value, file.ceiling, ANY_FREE)
    return reg


cdef inline int search(
    Assigner* assigner, Instr* instr, Value* value, uint32_t ceiling, Care care
) noexcept nogil:
    file = &assigner.files.banks[value.bank]
    table = &assigner.plan.tables[value.bank]
    cdef uint32_t step = booking_step(assigner.function.target, table, value.bank, value.size)
    cdef uint32_t reg = next_free(file, 0)
    while reg + value.size <= ceiling:
        if reg & step - 1 == 0 and suits(assigner, instr, value, reg, care):
            return reg
        reg = next_free(file, reg + 1)
    return NONE


cdef inline bint is_legal(Assigner* assigner, Value* value, int reg) noexcept nogil:
    if reg < 0 or <uint32_t>reg + value.size > assigner.files.banks[value.bank].ceiling:
        return False
    return reg & alignment(assigner.function.target, value.bank, value.size) - 1 == 0


cdef inline bint suits(
    Assigner* assigner, Instr* instr, Value* value, uint32_t reg, Care care
) noexcept nogil:
    if not is_legal(assigner, value, reg):
        return False
    if not is_free(&assigner.files.banks[value.bank], reg, value.size):
        return False
    cdef uint32_t shadow = max(assigner.plan.lives[value.id].lead_in, <uint8_t>STORE_SHADOW)
    cdef uint32_t until = assigner.memory_until[value.bank][reg]
    if care == UNDISTURBED and until and until + shadow >= instr.index:
        return False
    return care == ANY_FREE or is_unbooked(assigner, instr, value, reg)


cdef inline bint is_unbooked(
    Assigner* assigner, Instr* instr, Value* value, uint32_t first
) noexcept nogil:
    table = &assigner.plan.tables[value.bank]
    life = &assigner.plan.lives[value.id]
    while life.span.end <= instr.index and life.span.next != NULL:
        life.span = life.span.next[0]
    cdef const Span* span = &life.span
    cdef uint32_t reg, _
    for _ in range(SPANS_CONSULTED):
        for reg in range(first, first + value.size):
            if not is_open(table, reg, span.start, span.end):
                return False
        span = span.next
        if span == NULL:
            break
    return True
