"""Instruction selection, by greedy tree-pattern matching from the roots (maximal munch).

    place           Each pure node gets a block (dag/placement.pyx).
    assign_banks    Each node gets a unit, scalar or vector (banks.pyx).
    order_blocks    The nodes of each block get an order (linearize.pyx).
    select_block    From the last node to the first, each becomes instructions (patterns.pyx).

Going backwards, every user is selected before its operands. A node that no instruction has asked
for by its turn was absorbed by patterns, and is skipped. LLVM selects one block at a time, and then
repairs the values that landed in the wrong bank. Here banks are decided first, for the function.

It requires a legal DAG with divergence, and ensures MIR in SSA form with no operand folded.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport is_removable, remove_dead_nodes
from gcnback._core.dag.cfg cimport pred_index, region_parent
from gcnback._core.dag.node cimport Block, Node, arg
from gcnback._core.dag.placement cimport place, raise_reductions
from gcnback._core.mir.ir cimport (
    Bank, Instr, MBlock, Operand, OperandKind, insert, new_instr, new_value, set_def, set_use,
)
from gcnback._core.mir.select.abi.calls cimport select_function_inputs
from gcnback._core.mir.select.abi.inputs cimport select_inputs
from gcnback._core.mir.select.abi.shaders cimport select_shader_inputs
from gcnback._core.mir.select.banks cimport assign_banks
from gcnback._core.mir.select.linearize cimport order_blocks
from gcnback._core.mir.select.patterns cimport select_node
from gcnback._core.mir.select.state cimport (
    NODE_AT_ENTRY, Choice, Selector, as_source, choice, emit_conversion, emit_copy, listed, result,
)
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.abi.kernel cimport ShaderStage
from gcnback._core.target.isa.opcode cimport Opcode


cdef inline void begin_turn(Selector* s, Node* n) noexcept nogil:
    s.node, s.place, s.whole_wave = n, s.block.instrs.first, choice(s, n).whole_wave
    s.turn += 1


cdef void convert_if_asked(Selector* s, Node* n) noexcept nogil:
    if n != NULL and choice(s, n).scalar != NULL and choice(s, n).scalar.definition == NULL:
        begin_turn(s, n)
        s.whole_wave = False  # the first lane must be an active one
        emit_conversion(s, n)


cdef inline void select_if_needed(Selector* s, Node* n) noexcept nogil:
    c = choice(s, n)
    if c.scalar != NULL or c.partner != NULL:
        convert_if_asked(s, n)
        convert_if_asked(s, c.partner)
    if c.is_selected | c.is_view or (c.result.kind == OperandKind.ABSENT and is_removable(n)):
        return
    begin_turn(s, n)
    select_node(s, n)


# Phis

cdef Instr* new_phi(Selector* s, Node* phi) noexcept nogil:
    value = result(s, phi).value
    cdef bint is_logical = value.bank == Bank.VGPR or phi.block.parked
    instr = new_instr(s.function, Opcode.P_PHI if is_logical else Opcode.P_LINEAR_PHI, 1, phi.arity)
    instr.position, instr.sequence = phi.position, phi.sequence
    set_def(instr, 0, value)
    return instr


cdef Operand incoming(Selector* s, Node* phi, Node* operand, bint is_early) noexcept nogil:
    """A copy that is made here, at the end of the predecessor, runs with that block's lanes: which
    is what gives each lane the value of its own last iteration when it leaves a loop."""
    value = result(s, phi).value
    source = as_source(s, operand)
    if source.kind == OperandKind.UNDEFINED or (
        source.kind == OperandKind.IMMEDIATE and not is_early
    ):
        return source
    if value.bank == Bank.SGPR or (
        source.kind == OperandKind.VALUE and source.value.bank == value.bank
    ):
        return source
    return emit_copy(s, new_value(s.function, <Bank>value.bank, value.size), source)


cdef void feed_phis(Selector* s, Block* source, Block* to, bint is_early) noexcept nogil:
    cdef uint32_t index = pred_index(to, source) if to.phis.size else 0
    for phi in to.phis:
        begin_turn(s, phi)
        operand = incoming(s, phi, arg(phi, index), is_early)
        set_use(result(s, phi).value.definition, index, operand)


cdef inline bint is_fed_early(Block* block, Vec[Node*]* rows) noexcept nogil:
    """An empty side of a masked branch. If its phis' operands are ready before the branch, it stays
    empty, and exec need never be set for it."""
    if rows[block.index].size > 1 or block.phis.size or block.succs.size != 1:
        return False
    return block.preds.size == 1 and block.preds[0].masked_branch and block.succs[0].parked


cdef void select_block(Selector* s, Block* block, Vec[Node*]* rows) noexcept nogil:
    cdef uint32_t i
    row = &rows[block.index]
    s.block = s.function.blocks[block.index]
    select_if_needed(s, row.back())
    for succ in block.succs:
        if not is_fed_early(block, rows):
            feed_phis(s, block, succ, False)
        if is_fed_early(succ, rows):
            feed_phis(s, succ, succ.succs[0], True)
    for i in reversed(range(row.size - 1)):
        select_if_needed(s, row[0][i])
    for phi in block.phis:
        convert_if_asked(s, phi)
    first = s.block.instrs.first
    for phi in block.phis:
        insert(s.block, first, result(s, phi).value.definition)


cdef void copy_cfg(Dag* dag, Function* function) noexcept nogil:
    cdef MBlock* blocks = function.arena.make[MBlock](dag.blocks.size)
    for block in dag.blocks:
        copy = &blocks[block.index]
        copy.index, copy.parked = block.index, block.parked
        copy.loop_depth = block.loop.depth if block.loop != NULL else 0
        if block.resume != NULL:
            copy.resume = &blocks[block.resume.index]
        if block.index:
            copy.region_parent = &blocks[region_parent(block).index]
        for pred in block.preds:
            copy.logical_preds.push(function.arena, &blocks[pred.index])
        for succ in block.succs:
            copy.logical_succs.push(function.arena, &blocks[succ.index])
        function.blocks.push(function.arena, copy)


cdef void prepend(MBlock* block, MBlock* start) noexcept nogil:
    first = block.instrs.first
    while start.instrs.size:
        instr = start.instrs.first
        start.instrs.remove(instr)
        insert(block, first, instr)


cdef int select_instructions(Dag* dag, Function* function) noexcept nogil:
    cdef Selector* s = dag.arena.make[Selector]()
    cdef MBlock* prologue = dag.arena.make[MBlock]()
    cdef uint32_t i
    remove_dead_nodes(dag)
    s.dag, s.function, s.target, s.order = dag, function, dag.target, place(dag)
    raise_reductions(dag, s.order)
    s.choices = dag.arena.make[Choice](s.order.size)
    function.values.reserve(function.arena, s.order.size * 3 // 2)
    function.lacks_dpp = function.lacks_descriptors = True
    assign_banks(s)
    rows = order_blocks(s)
    copy_cfg(dag, function)
    s.block, s.node = prologue, dag.blocks[0].body.last
    if dag.kernel.is_function:
        select_function_inputs(s, listed(s, NODE_AT_ENTRY))
    elif dag.kernel.shader.stage != ShaderStage.NO_STAGE:
        select_shader_inputs(s, listed(s, NODE_AT_ENTRY))
    else:
        select_inputs(s, listed(s, NODE_AT_ENTRY))
    for block in dag.blocks:
        for phi in block.phis:
            new_phi(s, phi)
    for i in reversed(range(dag.blocks.size)):
        select_block(s, dag.blocks[i], rows)
    prepend(function.blocks[0], prologue)
    return function.values.size
