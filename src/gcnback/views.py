"""The compiler's IR after a pass, as plain read-only objects. `gcnback.inspect` makes them.

They are copies, safe to keep and to pickle. Objects refer to each other by number. The classes are
stable; the operations, opcodes and text in them follow the compiler from release to release.
"""

from dataclasses import dataclass, field
from typing import Literal

from gcnback._reports import restore_fields

__all__ = [
    "DagBlock",
    "DagSnapshot",
    "Instruction",
    "MirBlock",
    "MirSnapshot",
    "Node",
    "Operand",
    "Snapshot",
    "Value",
]


@dataclass(frozen=True, slots=True, kw_only=True)
class Snapshot:
    """One function after one pass."""

    after: str
    """The name of the pass."""
    function: str
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True, kw_only=True)
class Node:
    """An operation of the DAG, and its result."""

    id: int
    op: str
    bits: int
    """The width of the result; 0 if there is none."""
    operands: tuple[int, ...]
    """The ids of nodes."""
    immediate: int
    """A constant's bits, a comparison's predicate and so on; 0 if the operation has none."""
    divergent: bool | None
    """Whether lanes may disagree on the result. None before the `divergence` pass."""
    line: int | None
    """In the source."""
    origin: str | None = None
    """The place that the debug information names, as `file:line:column`."""

    __setstate__ = restore_fields


@dataclass(frozen=True, slots=True, kw_only=True)
class DagBlock:
    index: int
    nodes: tuple[Node, ...]
    """What is pinned here: phis, then memory and convergent operations, then the terminator."""
    predecessors: tuple[int, ...]
    successors: tuple[int, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class DagSnapshot(Snapshot):
    blocks: tuple[DagBlock, ...] = field(repr=False)
    nodes: tuple[Node, ...] = field(repr=False)
    """All live nodes, the pure ones that belong to no block too."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Value:
    """An SSA value of MIR. Its bank and size are its register class."""

    id: int
    bank: Literal["sgpr", "vgpr", "wave_vgpr", "scc", "agpr"]
    dwords: int
    divergent: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Operand:
    kind: Literal["absent", "value", "immediate", "fixed", "undefined"]
    value: Value | None
    offset: int
    """The first dword of the value that is used."""
    dwords: int
    immediate: int | None
    """A bit pattern."""
    register: str | None
    """Such as `v[4:5]` or `exec`, once it has one."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Instruction:
    opcode: str
    defs: tuple[Operand, ...]
    uses: tuple[Operand, ...]
    line: int | None
    """In the source."""
    origin: str | None = None
    """The place that the debug information names, as `file:line:column`."""

    __setstate__ = restore_fields


@dataclass(frozen=True, slots=True, kw_only=True)
class MirBlock:
    """Logical edges are the path of one lane, linear edges the path of the wave."""

    index: int
    loop_depth: int
    instructions: tuple[Instruction, ...]
    logical_predecessors: tuple[int, ...]
    logical_successors: tuple[int, ...]
    linear_predecessors: tuple[int, ...]
    linear_successors: tuple[int, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class MirSnapshot(Snapshot):
    blocks: tuple[MirBlock, ...] = field(repr=False)

    @property
    def instructions(self) -> tuple[Instruction, ...]:
        """Those of all blocks, in order."""
        return tuple(instruction for block in self.blocks for instruction in block.instructions)
