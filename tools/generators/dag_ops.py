"""Reads dag/ops.table."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class DagOp:
    name: str
    operands: str
    """A letter for each operand's width, or `*`."""
    result: str
    """A letter if the result's width is fixed, else empty."""
    traits: frozenset[str]

    @property
    def enumerator(self) -> str:
        return f"Op.{self.name.upper()}"


def read_ops(core: Path) -> dict[str, DagOp]:
    ops = {}
    for line in (core / "dag/ops.table").read_text(encoding="utf-8").splitlines():
        if words := line.partition("#")[0].split():
            name, shape, *traits = words
            operands, _, result = shape.partition(">")
            ops[name] = DagOp(name, operands.strip("-"), result, frozenset(traits))
    return ops
