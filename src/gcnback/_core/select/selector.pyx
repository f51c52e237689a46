from libc.stdint cimport uint32_t

from gcnback._core.dag.cfg cimport pred_index, region_parent
from gcnback._core.dag.graph cimport is_removable, remove_dead_nodes
from gcnback._core.dag.node cimport OP_CONVERGENT, OP_ROWS, Block, Node, Op, arg, has_trait
from gcnback._core.dag.placement cimport place
from gcnback._core.dag.resources cimport is_resource_access
from gcnback._core.isa.inst cimport PRIVATE_BASE, SHARED_BASE
from gcnback._core.isa.kernel cimport ShaderStage, Space
from gcnback._core.isa.opcode cimport Opcode
from gcnback._core.isa.target cimport Feature, has
from gcnback._core.mir.ir cimport (
    Bank, ExecUpdate, Instr, MBlock, Operand, OperandKind, fixed, insert, new_instr, new_value,
    part, set_def, set_use,
)
from gcnback._core.select.assembly cimport select_assembly
from gcnback._core.select.banks cimport assign_banks
from gcnback._core.select.calls cimport select_function_inputs, select_stack_operation
from gcnback._core.select.conditions cimport (
    select_carry, select_compare, select_div_scale, select_pointer_add,
)
from gcnback._core.select.globals cimport select_address
from gcnback._core.select.inputs cimport select_inputs, select_wave_id
from gcnback._core.select.lanes cimport select_across_lanes
from gcnback._core.select.matrix cimport is_for_matrices, select_matrix
from gcnback._core.select.memory cimport select_access
from gcnback._core.select.order cimport order_blocks
from gcnback._core.select.ordering cimport emit_acquire, emit_release, select_barrier
from gcnback._core.select.patterns cimport select_as_named, select_by_pattern
from gcnback._core.select.resources cimport select_divergent_lane_read, select_resource_access
from gcnback._core.select.shaders cimport is_graphics, select_graphics, select_shader_inputs
from gcnback._core.select.state cimport (
    Choice, Selector, as_scalar, as_scc, as_source, as_vector, choice, dwords_of, emit, emit1,
    emit2, emit_conversion, emit_copy, emit_pseudo, is_view, own, result, scalar_constant,
    vector_constant,
)
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.errors cimport unsupported

cdef enum:
    TRAP_ID = 2  # what the runtime's handler takes for llvm.trap


cdef void select_extract(Selector* s, Node* n) noexcept nogil:
    cdef bint on_vector = choice(s, n).on_vector
    source = as_vector(s, arg(n, 0)) if on_vector else as_scalar(s, arg(n, 0))
    source = part(source, n.imm // 32, dwords_of(s, n))
    if n.imm % 32 == 0:  # a tuple that is not aligned where it lies
        emit_copy(s, own(s), source)
    elif on_vector:
        emit2(s, Opcode.V_LSHRREV_B32, own(s), vector_constant(s, 16, 1), source)
    else:
        emit2(s, Opcode.S_LSHR_B32, own(s), source, scalar_constant(s, 16, 1))


cdef void select_tuple(Selector* s, Node* n) noexcept nogil:
    cdef uint32_t i
    build = emit_pseudo(s, Opcode.P_BUILD, own(s), n.arity)
    s.place = build
    for i in range(n.arity):
        set_use(build, i, as_source(s, arg(n, i)))


cdef inline bint lacks_flat_scratch(const Selector* s) noexcept nogil:
    """Only a kernel is given what it takes to set that up."""
    if s.dag.kernel.stage == ShaderStage.NO_STAGE:
        return False
    return not has(s.target, Feature.ARCHITECTED_SCRATCH)


cdef int select_aperture(Selector* s, Node* n) except -1 nogil:
    if n.imm == Space.PRIVATE and lacks_flat_scratch(s) and s.dag.kernel.scratch_bytes:
        unsupported(n.position, s.dag.arena.format(
            "a flat pointer to the stack is not supported in a shader on %s", s.target.name
        ))
    base = fixed(SHARED_BASE if n.imm == Space.LDS else PRIVATE_BASE, 2)
    emit_copy(s, own(s), part(emit1(s, Opcode.S_MOV_B64, NULL, base).defs[0], 1, 1))
    return 0


cdef void select_branch(Selector* s, Node* n) noexcept nogil:
    condition = arg(n, 0)
    if not n.block.masked_branch:
        taken = as_scc(s, condition)
        set_use(emit_pseudo(s, Opcode.P_BRANCH, NULL, 1), 0, taken)
        return
    cdef bint is_inverted = n.block.succs[0].index > n.block.succs[1].index
    if condition.op == Op.XOR and arg(condition, 1).op == Op.CONST and arg(condition, 1).imm:
        condition, is_inverted = arg(condition, 0), not is_inverted
    mask = as_scalar(s, condition)
    instr = emit_pseudo(s, Opcode.P_SET_EXEC, NULL, 1)
    instr.mods.imm = ExecUpdate.EXEC_AND_NOT if is_inverted else ExecUpdate.EXEC_AND
    set_use(instr, 0, mask)


cdef int select_node(Selector* s, Node* n) except -1 nogil:
    cdef Op op = n.op
    if op in (Op.LOAD, Op.STORE, Op.ATOMIC, Op.CMPXCHG):
        select_access(s, n)
    elif is_resource_access(n):
        select_resource_access(s, n)
    elif op == Op.READLANE and n.divergent and arg(n, 0).divergent:
        select_divergent_lane_read(s, n)
    elif op in (Op.DIV_SCALE, Op.DIV_SCALE_FLAG):
        select_div_scale(s, n)
    elif op in (Op.ADDC, Op.SUBC, Op.CARRY, Op.BORROW, Op.CARRY3, Op.BORROW3):
        select_carry(s, n)
    elif choice(s, n).partner != NULL:
        select_carry(s, n)
    elif op in (Op.ICMP, Op.FCMP):
        select_compare(s, n)
    elif op == Op.PTR_ADD:
        select_pointer_add(s, n)
    elif op == Op.EXTRACT:
        select_extract(s, n)
    elif op == Op.CONCAT and n.bits > 32:
        select_tuple(s, n)
    elif op == Op.FREEZE:
        emit_copy(s, own(s), as_source(s, arg(n, 0)))
    elif is_graphics(s, op):
        select_graphics(s, n)
    elif is_for_matrices(n):
        select_matrix(s, n)
    elif op in (Op.MACHINE, Op.MACHINE_EFFECT):
        select_as_named(s, n)
    elif op == Op.ADDRESS or op == Op.FUNCTION_ADDRESS:
        select_address(s, n)
    elif op == Op.INLINE_ASM:
        select_assembly(s, n)
    elif op == Op.ASM_VECTOR_OUTPUT or op == Op.ASM_SCALAR_OUTPUT:
        pass  # the statement defines them
    elif op == Op.APERTURE:
        select_aperture(s, n)
    elif op == Op.WAVE_ID:
        select_wave_id(s)
    elif op == Op.FENCE:
        emit_release(s, n)
        emit_acquire(s, n)
    elif op in (Op.BARRIER, Op.WAVE_BARRIER):
        select_barrier(s, n)
    elif op == Op.TRAP:
        emit(s, Opcode.S_TRAP, NULL, NULL).mods.imm = TRAP_ID
    elif op in (Op.CALL, Op.CALL_INDIRECT, Op.CALL_RESULT, Op.DYNAMIC_ALLOCA, Op.STACK_RESTORE):
        select_stack_operation(s, n)
    elif op == Op.RETURN and s.dag.kernel.is_function:
        select_stack_operation(s, n)
    elif op == Op.BRANCH:
        select_branch(s, n)
    elif op in (Op.JUMP, Op.RETURN):
        emit_pseudo(s, Opcode.P_JUMP if op == Op.JUMP else Opcode.P_END, NULL, 0)
    elif has_trait(op, OP_CONVERGENT) or op == Op.INVERSE_BALLOT:
        select_across_lanes(s, n)
    elif not select_by_pattern(s, n):
        name = OP_ROWS[<int>op].name
        unsupported(n.position, s.dag.arena.format("%s on %u bits", name, n.bits))
    return 0


cdef void begin_turn(Selector* s, Node* n) noexcept nogil:
    s.node, s.place, s.whole_wave = n, s.block.instrs.first, choice(s, n).whole_wave
    s.turn += 1


cdef void convert_if_asked(Selector* s, Node* n) noexcept nogil:
    if n != NULL and choice(s, n).scalar != NULL and choice(s, n).scalar.definition == NULL:
        begin_turn(s, n)
        s.whole_wave = False  # the first lane must be an active one
        emit_conversion(s, n)


cdef int select_if_needed(Selector* s, Node* n) except -1 nogil:
    c = choice(s, n)
    convert_if_asked(s, n)
    convert_if_asked(s, c.partner)
    if c.is_selected or is_view(s, n) or (c.result.kind == OperandKind.ABSENT and is_removable(n)):
        return 0
    begin_turn(s, n)
    return select_node(s, n)


# Phis

cdef Instr* new_phi(Selector* s, Node* phi) noexcept nogil:
    value = result(s, phi).value
    cdef bint is_logical = value.bank == Bank.VGPR or phi.block.parked
    instr = new_instr(s.function, Opcode.P_PHI if is_logical else Opcode.P_LINEAR_PHI, 1, phi.arity)
    instr.position = phi.position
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


cdef int select_block(Selector* s, Block* block, Vec[Node*]* rows) except -1 nogil:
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
    return 0


cdef void copy_cfg(Dag* dag, Function* function) noexcept nogil:
    cdef MBlock* blocks = dag.arena.make[MBlock](dag.blocks.size)
    for block in dag.blocks:
        copy = &blocks[block.index]
        copy.index, copy.parked = block.index, block.parked
        copy.loop_depth = block.loop.depth if block.loop != NULL else 0
        if block.resume != NULL:
            copy.resume = &blocks[block.resume.index]
        if block.index:
            copy.region_parent = &blocks[region_parent(block).index]
        for pred in block.preds:
            copy.logical_preds.push(dag.arena, &blocks[pred.index])
        for succ in block.succs:
            copy.logical_succs.push(dag.arena, &blocks[succ.index])
        function.blocks.push(dag.arena, copy)


cdef void prepend(MBlock* block, MBlock* start) noexcept nogil:
    first = block.instrs.first
    while start.instrs.size:
        instr = start.instrs.first
        start.instrs.remove(instr)
        insert(block, first, instr)


cdef int select_instructions(Dag* dag, Function* function) except -1 nogil:
    cdef Selector* s = dag.arena.make[Selector]()
    cdef MBlock* prologue = dag.arena.make[MBlock]()
    cdef uint32_t i
    remove_dead_nodes(dag)
    order = place(dag)
    s.dag, s.function, s.target = dag, function, dag.target
    s.choices = dag.arena.make[Choice](dag.node_count)
    assign_banks(s, order)
    rows = order_blocks(s, order)
    copy_cfg(dag, function)
    s.block, s.node = prologue, dag.blocks[0].body.last
    if dag.kernel.is_function:
        select_function_inputs(s, order)
    elif dag.kernel.stage != ShaderStage.NO_STAGE:
        select_shader_inputs(s, order)
    else:
        select_inputs(s, order)
    for block in dag.blocks:
        for phi in block.phis:
            new_phi(s, phi)
    for i in reversed(range(dag.blocks.size)):
        select_block(s, dag.blocks[i], rows)
    prepend(function.blocks[0], prologue)
    return function.values.size
