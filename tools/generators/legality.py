"""Turns dag/legality.table into `always_legal_widths(n)` and `meets_condition(dag, n)`."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from .dag_ops import read_ops
from .isa_tables import INSTRUCTION_SETS, Row, read_rows
from .matching import function, switch

_PRELUDE = """\
from gcnback._core.dag.immediates cimport *
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode


"""
_ROW = re.compile(r"([\w ]+):([\d ]+|\s*any\s*)(?:needs (\w+)\s*)?(?:if (.*))?")


def generate(core: Path) -> dict[str, str]:
    ops, instructions = read_ops(core), {row.name: row for row in read_rows(core)}
    always: dict[str, list[str]] = defaultdict(list)
    conditions: dict[str, list[str]] = defaultdict(list)
    for names, widths, needs, condition in _read_table(core / "dag/legality.table"):
        tests = [test for test in (_availability(needs, instructions), condition) if test]
        for name in names.split():
            if not tests:
                always[name] += widths.replace("any", "ANY_WIDTH").split()
                continue
            sized = [] if "any" in widths else [f"n.bits in ({', '.join(widths.split())},)"]
            conditions[name].append(" and ".join(f"({test})" for test in sized + tests))
    for name, op in ops.items():
        if "pinned" in op.traits and name not in conditions:
            always.setdefault(name, ["ANY_WIDTH"])
    fixed = {ops[op].enumerator: [f"return {' | '.join(always[op])}"] for op in always}
    tested = {ops[op].enumerator: [f"return {' or '.join(conditions[op])}"] for op in conditions}
    return {
        "legality.pxi": _PRELUDE
        + function(
            "inline uint32_t always_legal_widths(const Node* n)", [*switch(fixed), "return 0"]
        )
        + function(
            "bint meets_condition(const Dag* dag, const Node* n)", [*switch(tested), "return False"]
        )
    }


def _read_table(path: Path) -> list[tuple[str, ...]]:
    text = re.sub(r"(?m)^#.*", "", path.read_text(encoding="utf-8"))
    rows = []
    for line in filter(None, re.sub(r"\n +", " ", text).splitlines()):
        row = _ROW.fullmatch(line)
        if row is None:
            raise SystemExit(f"error: {path}: cannot read {line!r}")
        rows.append(row.groups(""))
    return rows


def _availability(needs: str, instructions: Mapping[str, Row]) -> str:
    """The test of the processor, or nothing if all would pass it."""
    if needs not in instructions:
        return needs and f"has(dag.target, Feature.{needs.upper()})"
    if len(instructions[needs].encodings) == len(INSTRUCTION_SETS):
        return ""
    return f"has_opcode(dag.target, Opcode.{needs.upper()})"
