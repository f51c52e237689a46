"""Turns dag/ops.table into the enum Op and its tables of properties."""

from pathlib import Path

from .dag_ops import DagOp, read_ops

TRAITS = [
    "commutes",
    "pinned",
    "effect",
    "convergent",
    "divergent",
    "uniform",
    "float",
    "terminator",
]


def generate(core: Path) -> dict[str, str]:
    ops = list(read_ops(core).values())
    return {"dag_ops.pxi": _declarations(ops), "dag_ops.hpp": _table(ops)}


def _declarations(ops: list[DagOp]) -> str:
    lines = ["cdef enum Op:", *(f"    {op.name.upper()}" for op in ops)]
    lines += ["cdef enum:", f"    DAG_OP_COUNT = {len(ops)}", "cdef enum OpTrait:"]
    lines += [f"    OP_{trait.upper()} = {1 << bit}" for bit, trait in enumerate(TRAITS)]
    return "\n".join(lines) + "\n"


def _table(ops: list[DagOp]) -> str:
    rows = "".join(f'  {{"{op.name}", "{op.operands}", "{op.result}"}},\n' for op in ops)
    traits = ", ".join(str(sum(1 << TRAITS.index(trait) for trait in op.traits)) for op in ops)
    return (
        "#pragma once\n"
        "struct OpRow { const char *name, *operands, *result; };\n"
        f"inline const OpRow OP_ROWS[] = {{\n{rows}}};\n"
        f"inline const unsigned char OP_TRAITS[] = {{{traits}}};\n"
    )
