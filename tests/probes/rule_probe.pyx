"""Fires one rule on an expression, so that the tests can check every rule on its own.

An expression is a list of rows whose last is the root. `argument` leaves are uniform, and
`parameter` leaves divergent.
"""
from libc.stdint cimport uint32_t
from libc.string cimport memset

from gcnback._core.dag.builder cimport erase, make, new_dag
from gcnback._core.dag.combine.rules cimport rewrite
from gcnback._core.dag.legality cimport is_legal
from gcnback._core.dag.legalize.floats cimport expand_float
from gcnback._core.dag.legalize.integers cimport expand_integer
from gcnback._core.dag.node cimport OP_ROWS, Dag, Node, NodePointer, Op, Phase, Program, arg
from gcnback._core.module.module cimport Module
from gcnback._core.support.arena cimport Arena, Vec
from gcnback._core.support.options cimport Options
from gcnback._core.target.abi.kernel cimport Kernel
from gcnback._core.target.processor cimport Target, find_target

cdef list OP_NAMES = [OP_ROWS[op].name.decode() for op in range(<int>Op.PHI)]  # the pure ones
cdef dict OPS = {name: op for op, name in enumerate(OP_NAMES)}
cdef dict PHASES = {
    "optimizing": <int>Phase.OPTIMIZING,
    "structured": <int>Phase.STRUCTURED,
    "legalizing": <int>Phase.STRUCTURED,
    "legal": <int>Phase.LEGAL,
}


def fire(list rows, bytes processor, str stage, bint flushes_f32, bint changes_mode):
    """The rule's name, and the expression as it was built and as it became; None if none fires."""
    cdef Arena arena
    cdef const char* rule_name = NULL
    cdef Node* better = NULL
    memset(&arena, 0, sizeof(Arena))
    try:
        dag = empty_dag(&arena, processor)
        dag.phase = <Phase><int>PHASES[stage]
        dag.kernel.attributes.flushes_f32 = flushes_f32
        dag.program.changes_float_mode = changes_mode
        root = build(dag, rows)
        if stage == "legal" and not is_all_legal(dag):
            return None
        before = flatten(root)
        if stage != "legalizing":
            better = rewrite(dag, root, &rule_name)
        elif not is_legal(dag, root):
            better = expand_integer(dag, root, &rule_name)
            if better == NULL:
                better = expand_float(dag, root, &rule_name)
        return None if better == NULL else (rule_name.decode(), before, flatten(better))
    finally:
        arena.release()


cdef Dag* empty_dag(Arena* arena, const char* processor) except NULL:
    cdef Module* module = arena.make[Module]()
    cdef Target* target = arena.make[Target]()
    cdef Options* options = arena.make[Options]()
    find_target(target, processor, "")
    options.legality_guard = True
    cdef Program* program = arena.make[Program]()
    module.arena = program.dag_region = arena
    program.module = module
    module.target, module.options = target, options
    dag = new_dag(program, "probe")
    dag.kernel = arena.make[Kernel]()
    return dag


cdef Node* build(Dag* dag, list rows) except NULL:
    cdef Node** nodes = dag.arena.make[NodePointer](len(rows))
    cdef Vec[Node*]* operands = dag.arena.make[Vec[NodePointer]]()
    cdef uint32_t i, k
    for i, (name, bits, indices, imm, flags) in enumerate(rows):
        operands.size = 0
        for k in indices:
            operands.push(dag.arena, nodes[k])
        nodes[i] = make(dag, <Op><int>OPS[name], bits, operands.size, operands.items, imm, flags)
    root = nodes[len(rows) - 1]
    # What folded away must not count as a user. A freeze keeps a neighbour of the root alive.
    for i in reversed(range(dag.nodes.size)):
        if dag.nodes[i] != root and dag.nodes[i].uses.size == 0 and dag.nodes[i].op != Op.FREEZE:
            erase(dag, dag.nodes[i])
    return root


cdef bint is_all_legal(Dag* dag) noexcept:
    for n in dag.nodes:
        if n.arity and not is_legal(dag, n):
            return False
    return True


cdef list flatten(Node* root):
    rows = []
    add_row(root, rows, {})
    return rows


cdef add_row(Node* n, list rows, dict indices):
    cdef uint32_t i
    if n.id not in indices:
        operands = tuple([add_row(arg(n, i), rows, indices) for i in range(n.arity)])
        indices[n.id] = len(rows)
        rows.append((OP_NAMES[<int>n.op], n.bits, operands, n.imm, n.flags))
    return indices[n.id]
