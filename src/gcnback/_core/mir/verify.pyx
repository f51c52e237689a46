"""The rules that relate instructions and blocks to each other."""
from libc.stdint cimport uint32_t
from libc.string cimport memset

from gcnback._core.mir.immediates cimport arrival_register
from gcnback._core.mir.ir cimport Bank, Instr, MBlock, OperandKind, Stage, Value, in_bank
from gcnback._core.mir.liveness cimport find_liveness, is_at_entry, is_phi
from gcnback._core.mir.verifier cimport MirVerifier, require, take_registers
from gcnback._core.mir.verify_instr cimport verify_instr
from gcnback._core.mir.verify_shortcuts cimport verify_shortcuts
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.errors cimport ensure
from gcnback._core.target.isa.inst cimport AGPR0
from gcnback._core.target.isa.opcode cimport Opcode, Trait, op_info

cdef enum Graph:
    LINEAR, LOGICAL

# A block in a dominator tree. Those that it dominates have the `size` numbers from its own.
cdef struct TreeNode:
    uint32_t parent
    uint32_t number
    uint32_t size  # 0 if the block is not in the graph
    uint32_t next_number

cdef struct Usage:
    uint32_t uses
    bint is_defined


cdef void verify_mir(Function* function, bint scc_is_settled) noexcept nogil:
    cdef MirVerifier verifier = MirVerifier(function, True, scc_is_settled, False)
    verify(&verifier)


cdef void verify_selected_mir(Function* function) noexcept nogil:
    cdef MirVerifier verifier = MirVerifier(function, False, False, False)
    verify(&verifier)


cdef void validate_mir(Function* function) noexcept nogil:
    cdef MirVerifier verifier = MirVerifier(function, True, function.stage != Stage.VIRTUAL, True)
    verify(&verifier)


cdef void verify(MirVerifier* verifier) noexcept nogil:
    function = verifier.function
    cdef uint32_t i
    for i in range(function.blocks.size):
        ensure(function.blocks[i].index == i, "a block's index is out of date")
        ensure(function.blocks[i].instrs.size, "a block has no terminator")
        for instr in function.blocks[i].instrs:
            ensure(instr.block == function.blocks[i], "an instruction's block is out of date")
    if verifier.has_linear_cfg:
        verify_graph(verifier, LINEAR)
    verify_graph(verifier, LOGICAL)
    for block in function.blocks:
        verify_block(verifier, block)
        if verifier.scc_is_settled:
            verify_scc(verifier, block)
    if not verifier.blames_input:
        verify_shortcuts(verifier)
    if function.stage == Stage.VIRTUAL:
        verify_ssa(verifier)
    else:
        verify_redefined_values(verifier)


# Control flow

cdef inline Vec[MBlock*]* preds_in(MBlock* block, Graph graph) noexcept nogil:
    return &block.logical_preds if graph == LOGICAL else &block.linear_preds


cdef inline Vec[MBlock*]* succs_in(MBlock* block, Graph graph) noexcept nogil:
    return &block.logical_succs if graph == LOGICAL else &block.linear_succs


cdef inline Graph graph_of_wave(const MirVerifier* verifier) noexcept nogil:
    return LINEAR if verifier.has_linear_cfg else LOGICAL


cdef inline bint is_in_graph(MBlock* block, Graph graph) noexcept nogil:
    return graph == LINEAR or block.index == 0 or block.logical_preds.size != 0


cdef void require_of(
    MirVerifier* verifier, bint holds, MBlock* block, Graph graph, const char* rule
) noexcept nogil:
    if holds:
        return
    cdef const char* name = "linear"
    if graph == LOGICAL:
        name = "logical"
    require(
        verifier, False, block.instrs.last, verifier.function.arena.format("%s CFG: %s", name, rule)
    )


cdef void verify_graph(MirVerifier* verifier, Graph graph) noexcept nogil:
    blocks = &verifier.function.blocks
    cdef uint32_t* arrivals = verifier.function.arena.make[uint32_t](blocks.size)
    cdef uint32_t* seen_by = verifier.function.arena.make[uint32_t](blocks.size)
    cdef bint is_reached, is_listed
    for block in blocks[0]:
        for succ in succs_in(block, graph)[0]:
            arrivals[succ.index] += 1
            require_of(verifier, min(succs_in(block, graph).size, preds_in(succ, graph).size) <= 1,
                       block, graph, "an edge is critical")
            require_of(
                verifier, is_in_graph(block, graph), block, graph, "the block is unreachable"
            )
    for block in blocks[0]:
        is_reached = block.index == 0 and preds_in(block, graph).size == 0
        for pred in preds_in(block, graph)[0]:
            is_reached |= pred.index < block.index
            is_listed = False
            for succ in succs_in(pred, graph)[0]:
                is_listed |= succ == block
            require_of(verifier, is_listed and seen_by[pred.index] != block.index + 1, block, graph,
                       "the predecessors do not match the edges")
            seen_by[pred.index] = block.index + 1
        require_of(verifier, arrivals[block.index] == preds_in(block, graph).size, block, graph,
                   "the predecessors do not match the edges")
        require_of(verifier, is_reached or not is_in_graph(block, graph), block, graph,
                   "no earlier block leads here")


cdef void verify_block(MirVerifier* verifier, MBlock* block) noexcept nogil:
    cdef bint is_past_entry = False, has_lanes = is_in_graph(block, LOGICAL), is_terminator
    cdef uint32_t succs = succs_in(block, graph_of_wave(verifier)).size, i
    for instr in block.instrs:
        verify_instr(verifier, instr)
        require(
            verifier, not (is_past_entry and is_at_entry(instr)), instr, "this must open its block"
        )
        is_past_entry = not is_at_entry(instr)
        is_terminator = op_info(instr.op).traits & Trait.IS_BRANCH != 0
        require(verifier, is_terminator == (instr.next == NULL) or (
            instr.op == Opcode.P_SET_EXEC and block.instrs.last.op == Opcode.P_JUMP
            and verifier.function.stage != Stage.VIRTUAL
        ), instr, "a terminator must end each block, and only that")
        for i in range(0 if has_lanes else instr.def_count):
            require(verifier, not in_bank(&instr.defs[i], Bank.VGPR), instr, "no lane runs this")
        for i in range(0 if has_lanes else instr.use_count):
            require(verifier, not in_bank(&instr.uses[i], Bank.VGPR), instr, "no lane runs this")
        has_lanes &= not is_terminator
    last = block.instrs.last
    cdef uint32_t least = 2 if last.op == Opcode.P_BRANCH else 1
    if last.op == Opcode.P_END or last.op == Opcode.P_RETURN:
        least = 0
    require(verifier, least <= succs <= least + (last.op == Opcode.P_SET_EXEC), last,
            "the terminator does not match the successors")


cdef void verify_scc(MirVerifier* verifier, MBlock* block) noexcept nogil:
    cdef Value* held = NULL
    cdef uint32_t i
    for instr in block.instrs:
        for i in range(instr.use_count):
            if in_bank(&instr.uses[i], Bank.SCC_BIT):
                require(verifier, instr.uses[i].value == held, instr, "SCC no longer holds this")
        for i in range(instr.def_count):
            if in_bank(&instr.defs[i], Bank.SCC_BIT):
                held = instr.defs[i].value


# Values

cdef TreeNode* dominator_tree(Function* function, Graph graph) noexcept nogil:
    """One sweep does, since the graph is reducible and its blocks are in order."""
    cdef TreeNode* tree = function.arena.make[TreeNode](function.blocks.size)
    cdef uint32_t i, other
    for block in function.blocks:
        node = &tree[block.index]
        for pred in preds_in(block, graph)[0]:
            if pred.index < block.index:
                other = pred.index
                if node.size == 0:
                    node.parent, node.size = other, 1
                while node.parent != other:
                    if node.parent > other:
                        node.parent = tree[node.parent].parent
                    else:
                        other = tree[other].parent
    tree[0].size = tree[0].next_number = 1
    for i in range(function.blocks.size - 1, 0, -1):
        tree[tree[i].parent].size += tree[i].size
    for i in range(1, function.blocks.size):
        parent = &tree[tree[i].parent]
        tree[i].number = parent.next_number
        tree[i].next_number = tree[i].number + 1
        parent.next_number += tree[i].size
    return tree


cdef inline bint dominates(const TreeNode* tree, MBlock* above, MBlock* below) noexcept nogil:
    cdef uint32_t steps = tree[below.index].number - tree[above.index].number
    return tree[below.index].size != 0 and steps < tree[above.index].size


cdef void verify_ssa(MirVerifier* verifier) noexcept nogil:
    function = verifier.function
    cdef Usage* usage = function.arena.make[Usage](function.values.size)
    cdef TreeNode* trees[2]
    cdef uint32_t i
    trees[<int>LINEAR] = dominator_tree(function, graph_of_wave(verifier))
    trees[<int>LOGICAL] = dominator_tree(function, LOGICAL)
    for block in function.blocks:
        for instr in block.instrs:
            for i in range(0 if is_phi(instr) else instr.use_count):
                verify_use(verifier, trees, usage, instr, i)
            for i in range(instr.def_count):
                if instr.defs[i].kind == OperandKind.VALUE:
                    value = instr.defs[i].value
                    require(verifier, value.definition == instr and not usage[value.id].is_defined,
                            instr, "the value has another definition")
                    usage[value.id].is_defined = True
    for block in function.blocks:
        verify_back_edges(verifier, trees, block)
        for instr in block.instrs:
            for i in range(instr.use_count if is_phi(instr) else 0):
                verify_use(verifier, trees, usage, instr, i)
    for value in function.values:
        if usage[value.id].is_defined:
            require(verifier, value.use_count == usage[value.id].uses, value.definition,
                    "the use count is wrong")
    verify_inputs(verifier)


cdef void verify_back_edges(MirVerifier* verifier, TreeNode** trees, MBlock* block) noexcept nogil:
    cdef uint32_t graph
    for graph in range(2):
        for pred in preds_in(block, <Graph>graph)[0]:
            require_of(verifier, pred.index < block.index or dominates(trees[graph], block, pred),
                       pred, <Graph>graph, "a loop has a second entry")


cdef void verify_use(
    MirVerifier* verifier, TreeNode** trees, Usage* usage, Instr* instr, uint32_t index
) noexcept nogil:
    if instr.uses[index].kind != OperandKind.VALUE:
        return
    value = instr.uses[index].value
    usage[value.id].uses += 1
    require(verifier, usage[value.id].is_defined, instr, "a value is used before its definition")
    block = instr.block
    if is_phi(instr):
        graph = LOGICAL if instr.op == Opcode.P_PHI else graph_of_wave(verifier)
        block = preds_in(block, graph).items[index]
    home = value.definition.block
    require(verifier, dominates(trees[<int>(value.bank == Bank.VGPR)], home, block), instr,
            "a definition does not dominate this use")


cdef void verify_inputs(MirVerifier* verifier) noexcept nogil:
    cdef bint is_taken[AGPR0]
    memset(is_taken, 0, sizeof(is_taken))
    for instr in verifier.function.blocks[0].instrs:
        if instr.op == Opcode.P_INPUT:
            first, size = arrival_register(instr), instr.defs[0].size
            take_registers(verifier, is_taken, instr, first, size, "two inputs overlap")


cdef void verify_redefined_values(MirVerifier* verifier) noexcept nogil:
    """After spilling a value may have several definitions, but one must be on every path."""
    function = verifier.function
    verify_inputs(verifier)
    if function.stage == Stage.ALLOCATED:
        return  # mir/regalloc/check follows the values through their registers
    find_liveness(function)
    entry = function.blocks[0]
    cdef bint* is_defined = function.arena.make[bint](function.values.size)
    cdef uint32_t i
    for instr in entry.instrs:
        for i in range(instr.use_count):
            require(verifier, instr.uses[i].kind != OperandKind.VALUE or (
                is_defined[instr.uses[i].value.id]
            ), instr, "a value is used before its definition")
        for i in range(instr.def_count):
            if instr.defs[i].kind == OperandKind.VALUE:
                is_defined[instr.defs[i].value.id] = True
    require(verifier, entry.live_in.size == 0, entry.instrs.last,
            "a value that is used later is not defined on every path")
