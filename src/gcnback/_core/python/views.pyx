"""Gives each object of the IR as the fields of its class in gcnback.views."""
from libc.stdint cimport uint32_t
from libc.string cimport memset

from gcnback._core.code.function cimport Routine
from gcnback._core.code.object.dwarf.source_map cimport file_name
from gcnback._core.code.object.listing cimport print_routine
from gcnback._core.dag.builder cimport topological_order
from gcnback._core.dag.node cimport OP_ROWS, Block, Dag, Node, Phase, arg
from gcnback._core.dag.printer cimport print_dag
from gcnback._core.mir.ir cimport Function, MBlock, Operand, OperandKind
from gcnback._core.mir.printer cimport print_mir
from gcnback._core.module.debug_info cimport DebugNode
from gcnback._core.module.module cimport Module
from gcnback._core.module.sites cimport file_of, innermost_location, input_position
from gcnback._core.pipeline.job cimport PASS_ROWS, Output
from gcnback._core.support.arena cimport Text, Vec
from gcnback._core.target.isa.inst cimport (
    AGPR0, EXEC, M0, NO_REG, NULL_REG, PRIVATE_BASE, SCC, SHARED_BASE, VCC, VGPR0, Form,
)
from gcnback._core.target.isa.opcode cimport op_info

BANKS = ("sgpr", "vgpr", "wave_vgpr", "agpr", "scc")
KINDS = ("absent", "value", "immediate", "fixed", "undefined")
PAIRS = {VCC: "vcc", EXEC: "exec"}
SPECIAL = {
    VCC: "vcc_lo", VCC + 1: "vcc_hi", EXEC: "exec_lo", EXEC + 1: "exec_hi", M0: "m0",
    NULL_REG: "null", SCC: "scc", SHARED_BASE: "src_shared_base", PRIVATE_BASE: "src_private_base",
}


cdef tuple place_of(const Module* module, uint32_t position):
    """Gives its position in the input, and the line that the debug information names."""
    cdef const DebugNode* location = innermost_location(module, position)
    origin = None
    if location != NULL:
        name = file_name(file_of(location.scope)).decode("utf-8", "replace")
        origin = f"{name}:{location.line}:{location.column}"
    return input_position(module, position), origin


cdef dict node_fields(Dag* dag, Node* n):
    return dict(
        id=n.id,
        op=OP_ROWS[<int>n.op].name.decode(),
        bits=n.bits,
        operands=tuple([arg(n, i).id for i in range(n.arity)]),
        immediate=n.imm,
        divergent=None if dag.phase == Phase.OPTIMIZING else n.divergent != 0,
        place=place_of(dag.module, n.position),
    )


cdef dict block_fields(Block* block):
    return dict(
        index=block.index,
        nodes=[phi.id for phi in block.phis] + [n.id for n in block.body],
        predecessors=tuple([pred.index for pred in block.preds]),
        successors=tuple([succ.index for succ in block.succs]),
    )


cdef tuple dag_contents(Dag* dag, Vec[Node*] live):
    return [node_fields(dag, n) for n in live], [block_fields(block) for block in dag.blocks]


cdef object register_name(uint32_t reg, uint32_t size):
    if reg == NO_REG:
        return None
    if size == 2 and reg in PAIRS:
        return PAIRS[reg]
    if reg in SPECIAL:
        return SPECIAL[reg]
    bank, first = ("v", reg - VGPR0) if reg >= VGPR0 else ("s", reg)
    if reg >= AGPR0:
        bank, first = "a", reg - AGPR0
    return f"{bank}{first}" if size <= 1 else f"{bank}[{first}:{first + size - 1}]"


cdef dict operand_fields(Operand* o):
    is_value = o.kind == OperandKind.VALUE
    return dict(
        kind=KINDS[o.kind],
        value=o.value.id if is_value else None,
        offset=o.offset,
        dwords=o.size,
        immediate=o.imm if o.kind == OperandKind.IMMEDIATE else None,
        register=register_name(o.reg, o.size) if is_value or o.kind == OperandKind.FIXED else None,
    )


cdef list operands(Operand* first, uint32_t count):
    return [operand_fields(first + i) for i in range(count)]


cdef tuple indices(Vec[MBlock*]* blocks):
    return tuple([blocks.items[i].index for i in range(blocks.size)])


cdef dict mir_block_fields(const Module* module, MBlock* block):
    return dict(
        index=block.index,
        loop_depth=block.loop_depth,
        instrs=[
            (
                op_info(instr.op).name.decode(),
                operands(instr.defs, instr.def_count),
                operands(instr.uses, instr.use_count),
                place_of(module, instr.position),
            )
            for instr in block.instrs
        ],
        logical_predecessors=indices(&block.logical_preds),
        logical_successors=indices(&block.logical_succs),
        linear_predecessors=indices(&block.linear_preds),
        linear_successors=indices(&block.linear_succs),
    )


cdef tuple mir_contents(const Module* module, Function* function):
    values = [
        dict(id=v.id, bank=BANKS[v.bank], dwords=v.size, divergent=v.divergent != 0)
        for v in function.values
        if v != NULL
    ]
    return values, [mir_block_fields(module, block) for block in function.blocks]


cdef list code_places(Routine* routine):
    """There is one for each line that holds an instruction."""
    cdef uint32_t b, i
    places = []
    for b in range(routine.blocks.size):
        insts = &routine.blocks[b].insts
        for i in range(insts.size):
            if insts.items[i].form != Form.DUAL_Y:
                places.append(place_of(routine.module, insts.items[i].position))
    return places


cdef int observe(Job* job) except -1 nogil:
    """All that allocates from an arena comes before the GIL is taken, since it may throw."""
    cdef Output output = <Output>PASS_ROWS[job.row].output
    cdef Vec[Node*] live
    cdef Text text
    memset(&text, 0, sizeof(text))
    if output == Output.LEAVES_DAG:
        print_dag(job.dag, &text)
        live = topological_order(job.dag)
    elif output == Output.LEAVES_MIR:
        print_mir(job.function, &text)
    else:
        print_routine(job.routine, &text)
    with gil:
        if output == Output.LEAVES_DAG:
            contents = dag_contents(job.dag, live)
        elif output == Output.LEAVES_MIR:
            contents = mir_contents(&job.module, job.function)
        else:
            contents = code_places(job.routine)
        name, shown = job.name.decode("utf-8", "replace"), text.items[:text.size]
        (<object>job.observer)(job.row, name, shown.decode("utf-8", "replace"), contents)
    return 0
