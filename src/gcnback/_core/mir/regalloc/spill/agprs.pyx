"""Chooses a register file for each accumulator, greedily, until the VGPRs' demand fits.

A web is the values that take turns in one accumulator: the results and addends of matrix
instructions, and the phis between them. A web moves as a whole, so no copy stands between those.
Whatever else reads one gets a copy in VGPRs, and the webs that need the fewest move first.
Where AGPRs have a file of their own there is no choice: every web moves.
"""
from libc.stdint cimport int32_t, uint32_t, uint64_t

from gcnback._core.mir.ir cimport Bank, Instr, Operand, OperandKind, Value, in_bank
from gcnback._core.mir.liveness cimport is_phi, last_of_row
from gcnback._core.mir.regalloc.edit cimport copy_operand, edge_place, is_copy
from gcnback._core.mir.regalloc.limits cimport AGPR_FILE, demand_limit
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.errors cimport unsupported
from gcnback._core.support.sort cimport sort
from gcnback._core.target.abi.calling_convention cimport has_stack
from gcnback._core.target.isa.opcode cimport IN_AGPR, Opcode, Trait, op_info
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    PERIODS = 256  # demand is estimated for so many equal parts of the code
    TRIP_BITS = 3  # a loop is taken to go round eight times
    DEEPEST_LOOP = 8
    HEADROOM = 16  # VGPRs, for the copies

cdef struct Web:
    Web* parent  # NULL at the root, which alone has the rest
    uint32_t size
    uint32_t first  # points, as in Instr.mark
    uint32_t last
    uint64_t copies  # dwords, weighted by the depth of their loops
    bint accumulates
    bint moves

cdef struct Mover:
    Function* function
    Web* webs  # by value
    uint32_t points
    Vec[Web*] candidates
    int32_t excess[PERIODS]  # of VGPRs
    uint32_t agprs[PERIODS]


cdef bint move_accumulators(Function* function) noexcept nogil:
    cdef Mover* m = function.arena.make[Mover]()
    m.function, m.webs = function, function.arena.make[Web](function.values.size)
    for block in function.blocks:
        for instr in block.instrs:
            instr.mark.point = m.points
            m.points += 1
            join_webs(m, instr)
    measure_webs(m)
    if not (choose_all_webs(m) if must_be_in_agprs(function) else choose_webs(m)):
        return False
    for block in function.blocks:
        for instr in block.instrs:
            move_results(m, instr)
    for block in function.blocks:
        for instr in block.instrs:
            copy_across_files(function, instr)
    return True


cdef Web* web_of(Mover* m, const Value* value) noexcept nogil:
    web = &m.webs[value.id]
    while web.parent != NULL:
        if web.parent.parent != NULL:
            web.parent = web.parent.parent
        web = web.parent
    return web


cdef inline bint accumulates(const Instr* instr) noexcept nogil:
    info = op_info(instr.op)
    return info.traits & Trait.MATRIX and info.defs[0].places & IN_AGPR


cdef inline bint hands_over(const Instr* instr, const Operand* use) noexcept nogil:
    """Must the use be in the same file as the result?"""
    return is_phi(instr) or accumulates(instr) and use == last_of_row(instr)


cdef inline bint renames(const Instr* instr) noexcept nogil:
    """Such a copy is what is left of a phi at the exit of a loop."""
    return instr.op == Opcode.P_COPY and in_bank(instr.defs, Bank.VGPR) and instr.uses[0].is_last


cdef bint can_be_in_agprs(const Operand* operand) noexcept nogil:
    if not in_bank(operand, Bank.VGPR) or operand.size < operand.value.size:
        return False
    source = operand.value.definition
    if renames(source):
        return True
    if source.op == Opcode.P_COPY or source.op == Opcode.P_BUILD:
        return operand.value.use_count == 1  # one that starts many accumulators is none of them
    return is_phi(source) or accumulates(source)


cdef void join_webs(Mover* m, const Instr* instr) noexcept nogil:
    cdef uint32_t i
    for i in range(instr.use_count):
        use = &instr.uses[i]
        if use.is_last and can_be_in_agprs(use) and (hands_over(instr, use) or renames(instr)):
            a, b = web_of(m, instr.defs[0].value), web_of(m, use.value)
            if a != b:
                a.parent = b


cdef void measure_webs(Mover* m) noexcept nogil:
    cdef uint32_t i
    for block in m.function.blocks:
        for instr in block.instrs:
            for i in range(instr.def_count + instr.use_count):
                if in_bank(&instr.defs[i], Bank.VGPR):  # the uses follow the definitions
                    measure_operand(m, instr, &instr.defs[i])


cdef void measure_operand(Mover* m, const Instr* instr, const Operand* operand) noexcept nogil:
    web = web_of(m, operand.value)
    cdef uint32_t point = instr.mark.point
    if is_phi(instr) and operand != instr.defs:
        point = instr.block.logical_preds[operand - instr.uses].instrs.last.mark.point
    web.first = min(web.first, point) if web.size else point
    web.last, web.size = max(web.last, point), operand.value.size
    if accumulates(instr) and operand == instr.defs and not web.accumulates:
        web.accumulates = True
        m.candidates.push(m.function.arena, web)
    elif not (is_phi(instr) or accumulates(instr) or renames(instr)):
        depth = min(instr.block.loop_depth, <uint32_t>DEEPEST_LOOP)
        web.copies += <uint64_t>operand.size << (TRIP_BITS * depth)


cdef inline uint32_t period(const Mover* m, uint32_t point) noexcept nogil:
    return <uint64_t>point * PERIODS // m.points


cdef bint is_cheaper(const Web* a, const Web* b) noexcept nogil:
    if a.copies * b.size != b.copies * a.size:
        return a.copies * b.size < b.copies * a.size
    return a < b


cdef inline bint must_be_in_agprs(const Function* function) noexcept nogil:
    return has(function.target, Feature.SEPARATE_AGPR_FILE)


cdef bint choose_all_webs(Mover* m) noexcept nogil:
    kernel = m.function.kernel
    if m.candidates.size and (has_stack(kernel) or kernel.usage.agprs):
        unsupported(kernel.position, m.function.arena.format(
            "on %s, matrix instructions are not supported beside calls, a dynamic stack or inline "
            "assembly with AGPRs", m.function.target.name,
        ))
    for web in m.candidates:
        web.moves = True
    return m.candidates.size


cdef bint choose_webs(Mover* m) noexcept nogil:
    cdef int32_t room = demand_limit(m.function, Bank.VGPR) - HEADROOM, excess
    cdef bint any_moves = False
    cdef uint32_t i
    for block in m.function.blocks:
        excess = <int32_t>block.demand.dwords[<int>Bank.VGPR] - room
        first, last = block.instrs.first.mark.point, block.instrs.last.mark.point
        for i in range(period(m, first), period(m, last) + 1):
            m.excess[i] = max(m.excess[i], excess)
    sort(m.candidates.begin(), m.candidates.end(), is_cheaper)
    for web in m.candidates:
        if helps_and_fits(m, web):
            web.moves = any_moves = True
            for i in range(period(m, web.first), period(m, web.last) + 1):
                m.excess[i] -= web.size
                m.agprs[i] += web.size
    return any_moves


cdef bint helps_and_fits(const Mover* m, const Web* web) noexcept nogil:
    cdef bint helps = False
    cdef uint32_t i
    for i in range(period(m, web.first), period(m, web.last) + 1):
        if m.agprs[i] + web.size > AGPR_FILE:
            return False
        helps |= m.excess[i] > 0
    return helps


cdef void move_results(Mover* m, Instr* instr) noexcept nogil:
    """The pieces of a split tuple stay where it is."""
    cdef uint32_t i
    for i in range(instr.def_count):
        if not in_bank(&instr.defs[i], Bank.VGPR):
            continue
        if web_of(m, instr.defs[i].value).moves or (
            instr.op == Opcode.P_PARALLEL_COPY and in_bank(&instr.uses[i], Bank.AGPR)
        ):
            instr.defs[i].value.bank = Bank.AGPR


cdef void copy_across_files(Function* function, Instr* instr) noexcept nogil:
    cdef uint32_t i
    for i in range(0 if is_copy(instr) else instr.use_count):
        use = &instr.uses[i]
        if use.kind != OperandKind.VALUE:
            # An erratum of gfx908 rules out a constant addend.
            if must_be_in_agprs(function) and accumulates(instr) and use == last_of_row(instr):
                copy_operand(function, instr, use, Bank.AGPR)
            continue
        bank = use.value.bank
        if hands_over(instr, use):
            bank = instr.defs[0].value.bank
        elif bank == Bank.AGPR and not (
            accumulates(instr) and op_info(instr.op).uses[i].places & IN_AGPR
        ):
            bank = Bank.VGPR
        if bank != use.value.bank:
            place = edge_place(instr.block.logical_preds[i], bank) if is_phi(instr) else instr
            copy_operand(function, place, use, bank)
