"""Sharing and hoisting make each value once, and so keep it in a register from the first place that
needs it to the last. Where those registers cost waves or spills, this undoes them.

Classical rematerialization (Briggs, Cooper and Torczon, 1992) repeats only what has no register
operands. Here a value has a recipe: a small tree of pure instructions and loads of constant memory,
whose inputs are live anyway, or are shared by several recipes and so worth keeping.

    a = x >> 8                              ...             x is live here anyway
    b = a & 255                             a' = x >> 8
    ...             b idles here    =>      b' = a' & 255
    use b                                   use b'

The choice is greedy. Short recipes go first, and of those the ones whose copies would run least
often. Each is taken if its value idles in a stretch that is still over the limit. A plan is made
before any code changes, so that the caller can weigh its cost against the waves that it gains.

A copy may run with fewer lanes on than the original did. So a value stays if another block reads it
across lanes, and a comparison is repeated only for an instruction that takes it as a lane mask.
"""
from libc.string cimport memset

from gcnback._core.mir.cfg cimport find_linear_loops
from gcnback._core.mir.dead_code cimport remove_if_dead
from gcnback._core.mir.ir cimport (
    REPEATABLE, WHOLE_WAVE, Bank, Instr, MBlock, Operand, OperandKind, in_bank, insert, new_instr,
    new_value, set_def, set_use,
)
from gcnback._core.mir.liveness cimport footprint, is_phi
from gcnback._core.mir.schedule.costs cimport trips_of
from gcnback._core.mir.schedule.pressure cimport TRACKED_BANKS
from gcnback._core.mir.schedule.stretches cimport find_stretches
from gcnback._core.support.sort cimport stable_sort
from gcnback._core.target.isa.inst cimport NO_REG, NULL_REG, Form
from gcnback._core.target.isa.opcode cimport Format, Opcode, Trait, format_of, is_valu, op_info

cdef enum:
    LONGEST_RECIPE = 16  # steps, which also bounds the recursion
    LONGEST_IN_LOOP = 4
    LOAD_STEPS = 2
    TOO_LONG = 1000
    WORTH_KEEPING = 3  # An input that has died is kept for so many times its size in dependents.
    UNREPEATABLE = (
        Trait.READS_MEMORY | Trait.WRITES_MEMORY | Trait.HAS_EFFECT | Trait.WRITES_EXEC
        | Trait.CROSS_LANE | Trait.TIED | Trait.TRANSCENDENTAL | Trait.MATRIX | Trait.READS_M0
    )


cdef Rematerializer* new_rematerializer(Function* function, BankDwords limits) noexcept nogil:
    arena = function.arena
    cdef Rematerializer* r = arena.make[Rematerializer]()
    r.function, r.value_count = function, function.values.size
    r.stretches, r.loops = find_stretches(function, limits), find_linear_loops(function)
    r.values = arena.make[Recomputable](r.value_count)
    r.relief = arena.make[BankDwords](r.stretches.all.size)
    for block in function.blocks:
        r.size += block.instrs.size
        r.weighted_size += block.instrs.size * trips_of(block)
        for instr in block.instrs:
            survey(r, instr)
    list_candidates(r)
    return r


cdef inline Recomputable* state_of(Rematerializer* r, const Operand* operand) noexcept nogil:
    if operand.kind != OperandKind.VALUE or operand.value.id >= r.value_count:
        return NULL
    return &r.values[operand.value.id]


cdef inline Vec[uint32_t]* idle_stretches(Rematerializer* r, const Value* value) noexcept nogil:
    return &r.stretches.lifetimes[value.id].idle_in


cdef inline Instr* place_of_use(Instr* user, uint32_t index) noexcept nogil:
    return user.block.logical_preds[index].instrs.last if user.op == Opcode.P_PHI else user


cdef inline bint are_neighbours(
    Rematerializer* r, uint32_t first, uint32_t last, uint32_t bank
) noexcept nogil:
    """Are the two stretches in one block, with no crowded one between them?"""
    a, b = &r.stretches.all[first], &r.stretches.all[last]
    if a.first.block != b.first.block or first > last:
        return False
    return last <= first + 1 or a[1].crowded_before.of[bank] == b.crowded_before.of[bank]


# What can be repeated

cdef void survey(Rematerializer* r, Instr* instr) noexcept nogil:
    cdef uint32_t i
    r.changes_float_mode |= instr.op in (
        Opcode.S_SETREG_B32, Opcode.S_SETREG_IMM32_B32, Opcode.S_DENORM_MODE, Opcode.S_ROUND_MODE,
        Opcode.P_INLINE_ASM, Opcode.P_CALL,
    )
    for i in range(instr.def_count):
        state = state_of(r, &instr.defs[i])
        if state != NULL:
            state.value = instr.defs[i].value
    for i in range(instr.use_count):
        state = state_of(r, &instr.uses[i])
        if state != NULL and idle_stretches(r, instr.uses[i].value).size:
            note_use(r, state, instr, i)


cdef void note_use(
    Rematerializer* r, Recomputable* state, Instr* user, uint32_t index
) noexcept nogil:
    value, place = user.uses[index].value, place_of_use(user, index)
    home = value.definition.block
    state.is_pinned |= not takes_copy(r, user, index)
    cdef uint32_t previous = state.last_use if state.sites else value.definition.mark.rank
    if not are_neighbours(r, previous, place.mark.rank, value.bank):
        state.sites += 1
        if place.block.loop_depth > home.loop_depth:
            state.looped_sites += trips_of(place.block)
    state.last_use = max(state.last_use, place.mark.rank)


cdef bint takes_copy(Rematerializer* r, const Instr* user, uint32_t index) noexcept nogil:
    value = user.uses[index].value
    if user.op == Opcode.P_LINEAR_PHI or user.flags & WHOLE_WAVE:
        return False
    if value.bank == Bank.VGPR:
        return value.definition.block == user.block or reads_own_lanes(r, user)
    if is_valu(format_of(r.function.target, value.definition.op)):
        is_vector = is_valu(format_of(r.function.target, user.op))
        return is_vector and op_info(user.op).uses[index].bits == 0
    return not is_phi(user)


cdef bint reads_own_lanes(Rematerializer* r, const Instr* user) noexcept nogil:
    cdef uint32_t format = format_of(r.function.target, user.op)
    if format == Format.PSEUDO:
        is_move = user.op in (Opcode.P_COPY, Opcode.P_BUILD, Opcode.P_PHI, Opcode.P_PARALLEL_COPY)
        return is_move and in_bank(user.defs, Bank.VGPR)
    if op_info(user.op).traits & (Trait.CROSS_LANE | Trait.MATRIX) or user.form > Form.LONG:
        return user.form == Form.SDWA
    return format != Format.MIMG and format != Format.VINTERP


cdef bint is_repeatable(Rematerializer* r, const Instr* instr) noexcept nogil:
    cdef uint32_t format = format_of(r.function.target, instr.op), i
    cdef const Operand* operand
    info = op_info(instr.op)
    for i in range(instr.def_count + instr.use_count):
        operand = &instr.defs[i]  # the uses follow the definitions
        if operand.reg != NO_REG and operand.reg != NULL_REG or in_bank(operand, Bank.WAVE_VGPR):
            return False
    if format == Format.SMEM:
        return instr.flags & REPEATABLE != 0
    if instr.flags or info.traits & UNREPEATABLE or instr.use_count == 0:
        return False
    if format == Format.PSEUDO:
        return instr.op in (
            Opcode.P_COPY, Opcode.P_BUILD, Opcode.P_V_MOV_B64, Opcode.P_PARALLEL_COPY
        )
    if r.changes_float_mode and (info.defs[0].is_float or info.uses[0].is_float):
        return False
    return (instr.form <= Form.LONG or instr.form == Form.SDWA) and format in (
        Format.SOP1, Format.SOP2, Format.SOPC, Format.VOP1, Format.VOP2, Format.VOPC, Format.VOP3,
        Format.VOP3P,
    )


cdef inline bint is_candidate(const Recomputable* state) noexcept nogil:
    return state.sites and state.is_repeatable and not state.is_pinned


cdef inline bint is_worth_keeping(const Recomputable* state) noexcept nogil:
    return state.dependents >= WORTH_KEEPING * state.value.size


cdef void list_candidates(Rematerializer* r) noexcept nogil:
    """The walk goes backwards, so that each value has its dependents before it passes them on."""
    cdef uint32_t i, k
    for i in reversed(range(r.function.blocks.size)):
        instr = r.function.blocks[i].instrs.last
        while instr != NULL:
            for k in range(instr.def_count):
                state = state_of(r, &instr.defs[k])
                if state != NULL and (state.sites or state.is_reached):
                    pass_dependents(r, state)
            instr = instr.prev
    for i in range(r.candidates.size // 2):
        k = r.candidates.size - 1 - i
        r.candidates[i], r.candidates[k] = r.candidates[k], r.candidates[i]
    stable_sort(r.candidates.begin(), r.candidates.end(), is_cheaper)


cdef void pass_dependents(Rematerializer* r, Recomputable* state) noexcept nogil:
    cdef uint32_t dependents = state.dependents, i
    instr = state.value.definition
    state.is_repeatable = is_repeatable(r, instr)
    if is_candidate(state):
        r.candidates.push(r.function.arena, state)
    if is_candidate(state) or is_worth_keeping(state):
        dependents = state.value.size
    for i in range(instr.use_count if state.is_repeatable else 0):
        if is_operand_of(state.value, i) and instr.uses[i].kind == OperandKind.VALUE:
            operand = state_of(r, &instr.uses[i])
            operand.is_reached = True
            if state.value.bank != Bank.SGPR or operand.value.bank != Bank.VGPR:
                operand.dependents += dependents


cdef inline bint is_operand_of(const Value* value, uint32_t index) noexcept nogil:
    """A piece of a split tuple comes from only one of the uses."""
    instr = value.definition
    return instr.op != Opcode.P_PARALLEL_COPY or instr.defs[index].value == value


cdef bint is_cheaper(const Recomputable* a, const Recomputable* b) noexcept nogil:
    if a.looped_sites != b.looped_sites:
        return a.looped_sites < b.looped_sites
    return a.sites * b.value.size < b.sites * a.value.size


# Planning

cdef RecomputePlan plan_recomputing(Rematerializer* r, BankDwords limits) noexcept nogil:
    """Dependents are only estimated. If the inputs that were kept for them take back half of the
    gain, the plan is made again without any."""
    r.may_extend = True
    plan = make_plan(r, limits)
    if 2 * r.extended.of[<int>Bank.VGPR] > r.freed_vgprs:
        r.may_extend = False
        plan = make_plan(r, limits)
    return plan


cdef RecomputePlan make_plan(Rematerializer* r, BankDwords limits) noexcept nogil:
    cdef RecomputePlan plan = RecomputePlan(True, 0, 0, 0)
    cdef uint32_t i
    r.limits, r.extended, r.freed_vgprs = limits, BankDwords([0, 0]), 0
    memset(r.relief, 0, r.stretches.all.size * sizeof(BankDwords))
    for i in range(r.value_count):
        r.values[i].role, r.values[i].kept_until = UNPLANNED, 0
    r.spares_steps = False
    plan_bank(r, &plan, Bank.VGPR)
    r.spares_steps = True
    plan_bank(r, &plan, Bank.VGPR)
    plan.for_vgprs = plan.added
    plan_bank(r, &plan, Bank.SGPR)
    for i in range(r.stretches.all.size):
        plan.fits &= not is_over_limit(r, i, Bank.VGPR)
    return plan


cdef void plan_bank(Rematerializer* r, RecomputePlan* plan, Bank bank) noexcept nogil:
    """Short recipes go first."""
    cdef uint32_t steps, longest = 1
    while longest <= LONGEST_RECIPE:
        for state in r.candidates:
            if state.value.bank != bank or state.role == KEPT or state.role == RECOMPUTED:
                continue
            if relieves(r, state.value):
                steps = try_recipe(r, state, min(longest, most_steps(state)))
                plan.added += steps * state.sites
                plan.in_loops += steps * state.looped_sites * (bank == Bank.VGPR)
        longest *= 2


cdef inline uint32_t most_steps(const Recomputable* state) noexcept nogil:
    """A spilled SGPR comes back by one instruction for each dword. Outside a loop, the instructions
    that put it away count too."""
    if state.value.bank == Bank.SGPR:
        return state.value.size * (1 if state.looped_sites else 2)
    return LONGEST_IN_LOOP if state.looped_sites else LONGEST_RECIPE


cdef inline bint is_over_limit(Rematerializer* r, uint32_t stretch, uint32_t bank) noexcept nogil:
    cdef int demand = r.stretches.all[stretch].demand.of[bank], relief = r.relief[stretch].of[bank]
    return demand - relief + min(relief, r.extended.of[bank]) > r.limits.of[bank]


cdef bint relieves(Rematerializer* r, const Value* value) noexcept nogil:
    for stretch in idle_stretches(r, value)[0]:
        if is_over_limit(r, stretch, value.bank):
            return True
    return False


cdef uint32_t try_recipe(Rematerializer* r, Recomputable* root, uint32_t longest) noexcept nogil:
    """Adds the value to the plan and returns its steps, unless those are too many."""
    r.ingredients.size = r.inputs.size = 0
    cdef uint32_t steps = list_recipe(r, root, root, longest)
    if steps > longest:
        return 0
    for state in r.ingredients:
        state.role = max(state.role, INGREDIENT)
    for state in r.inputs:
        if not outlives(r, state, root) and state.value.bank < TRACKED_BANKS:
            r.extended.of[state.value.bank] += footprint(r.function.target, state.value)
            state.kept_until = r.stretches.all.size
        state.role = KEPT
    root.role = RECOMPUTED
    r.freed_vgprs += root.value.size if root.value.bank == Bank.VGPR else 0
    for stretch in idle_stretches(r, root.value)[0]:
        r.relief[stretch].of[root.value.bank] += footprint(r.function.target, root.value)
    return steps


cdef inline bint outlives(
    Rematerializer* r, const Recomputable* input, const Recomputable* root
) noexcept nogil:
    """Is the input live anyway, wherever the root is in the way?"""
    cdef uint32_t end = max(r.stretches.lifetimes[input.value.id].end, input.kept_until)
    return end >= idle_stretches(r, root.value).items[0]


cdef uint32_t list_recipe(
    Rematerializer* r, Recomputable* state, const Recomputable* root, uint32_t longest
) noexcept nogil:
    """Returns the steps, or more than `longest` if there is no recipe so short."""
    instr = state.value.definition
    cdef uint32_t steps = steps_of(instr), i
    if not state.is_repeatable or leaves_loop(r, instr, root):
        return TOO_LONG
    if r.ingredients.size > 2 * LONGEST_RECIPE:
        return TOO_LONG
    r.ingredients.push(r.function.arena, state)
    for i in range(instr.use_count):
        operand = state_of(r, &instr.uses[i])
        if operand == NULL or not is_operand_of(state.value, i) or steps > longest:
            continue
        if is_input(r, operand, root):
            r.inputs.push(r.function.arena, operand)
        elif takes_copy(r, instr, i):
            steps += list_recipe(r, operand, root, longest - steps)
        else:
            return TOO_LONG
    return steps


cdef inline uint32_t steps_of(const Instr* instr) noexcept nogil:
    if instr.op == Opcode.P_BUILD or instr.op == Opcode.P_PARALLEL_COPY:
        return 0
    return LOAD_STEPS if instr.flags & REPEATABLE else 1


cdef inline bint leaves_loop(
    Rematerializer* r, const Instr* instr, const Recomputable* root
) noexcept nogil:
    """After a loop, an SGPR no longer has the value that it had when a lane left."""
    loop = r.loops[instr.block.index]
    return loop != NULL and loop.last.instrs.last.mark.rank < root.last_use


cdef bint is_input(
    Rematerializer* r, const Recomputable* state, const Recomputable* root
) noexcept nogil:
    value = state.value
    if state.role != UNPLANNED or value.bank == Bank.SCC_BIT:
        return state.role == KEPT
    if outlives(r, state, root):
        return True
    if value.bank == Bank.VGPR and (root.value.bank == Bank.SGPR or not r.may_extend):
        return False  # A VGPR holds a whole wave of spilled SGPRs.
    if is_worth_keeping(state):
        return r.spares_steps or root.looped_sites or not state.is_repeatable
    if value.bank != Bank.SGPR or root.value.bank == Bank.SGPR:
        return False
    cdef int sgprs = r.function.demand.dwords[<int>Bank.SGPR] + r.extended.of[<int>Bank.SGPR]
    return sgprs + value.size <= r.limits.of[<int>Bank.SGPR]


# Copying

cdef void rematerialize(Rematerializer* r) noexcept nogil:
    """The operands of phis are copied in their predecessor's turn, so copies are made in order."""
    cdef uint32_t i
    for i in range(r.value_count):
        if r.values[i].role >= INGREDIENT:
            r.values[i].recipe = recipe_for(r.function, r.values[i].value)
    for block in r.function.blocks:
        for instr in block.instrs:
            for i in range(0 if is_phi(instr) else instr.use_count):
                use_copy_if_planned(r, instr, i, instr)
        if block.logical_succs.size == 1:
            feed_phis(r, block, block.logical_succs[0])
    for state in r.candidates:
        if state.role == RECOMPUTED:
            remove_if_dead(state.value.definition)


cdef Instr* recipe_for(Function* function, const Value* value) noexcept nogil:
    """It is the definition as it stands now, before any of its operands is replaced by a copy."""
    cdef Instr* recipe
    original = value.definition
    cdef bint is_piece = original.op == Opcode.P_PARALLEL_COPY
    cdef uint32_t first = 0, i
    while is_piece and original.defs[first].value != value:
        first += 1
    if is_piece:
        recipe = blank_like(function, original, 1, 1)
        recipe.op = Opcode.P_COPY
    else:
        recipe = blank_like(function, original, original.def_count, original.use_count)
    for i in range(recipe.def_count):
        recipe.defs[i] = original.defs[first + i]
    for i in range(recipe.use_count):
        recipe.uses[i] = original.uses[first + i]
    return recipe


cdef void feed_phis(Rematerializer* r, MBlock* block, MBlock* merge) noexcept nogil:
    cdef uint32_t edge = 0
    phi = merge.instrs.first
    while is_phi(phi):
        if phi.op == Opcode.P_PHI:
            while merge.logical_preds[edge] != block:
                edge += 1
            use_copy_if_planned(r, phi, edge, block.instrs.last)
        phi = phi.next


cdef inline void use_copy_if_planned(
    Rematerializer* r, Instr* user, uint32_t index, Instr* place
) noexcept nogil:
    """The original serves the uses that are near it."""
    state = state_of(r, &user.uses[index])
    if state != NULL and state.role == RECOMPUTED:
        if not are_neighbours(
            r, state.value.definition.mark.rank, place.mark.rank, state.value.bank
        ):
            set_use(user, index, copy_of(r, user.uses[index], place))


cdef Operand copy_of(Rematerializer* r, Operand use, Instr* place) noexcept nogil:
    """A copy serves the later uses that are near it too."""
    state = state_of(r, &use)
    if state == NULL or state.role == KEPT:
        return use
    if state.copy == NULL or use.value.bank == Bank.SCC_BIT or not are_neighbours(
        r, state.copy_used_in, place.mark.rank, use.value.bank
    ):
        state.copy = repeat(r, state, place)
    state.copy_used_in, use.value = place.mark.rank, state.copy
    return use


cdef Value* repeat(Rematerializer* r, const Recomputable* state, Instr* place) noexcept nogil:
    original = state.recipe
    cdef uint32_t i
    cdef Value* result = NULL
    instr = blank_like(r.function, original, original.def_count, original.use_count)
    instr.mark.rank = place.mark.rank
    for i in range(instr.use_count):
        use = copy_of(r, original.uses[i], place)
        set_use(instr, i, use)
    for i in range(instr.def_count):
        instr.defs[i] = original.defs[i]
        if instr.defs[i].kind == OperandKind.VALUE:
            set_def(instr, i, twin_of(r.function, original.defs[i].value))
            result = instr.defs[i].value if original.defs[i].value == state.value else result
    insert(place.block, place, instr)
    return result


cdef Instr* blank_like(
    Function* function, const Instr* original, uint32_t def_count, uint32_t use_count
) noexcept nogil:
    instr = new_instr(function, original.op, def_count, use_count)
    instr.form, instr.flags, instr.mods = original.form, original.flags, original.mods
    instr.position, instr.sequence = original.position, original.sequence
    return instr


cdef Value* twin_of(Function* function, const Value* value) noexcept nogil:
    twin = new_value(function, <Bank>value.bank, value.size)
    twin.divergent, twin.is_mask = value.divergent, value.is_mask
    return twin
