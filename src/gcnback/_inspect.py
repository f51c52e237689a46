"""Looks at the IR between passes, and runs passes alone."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from gcnback._core.python.driver import Request
from gcnback._passes import PassConfig, pass_set, passes
from gcnback.views import (
    DagBlock,
    DagSnapshot,
    Instruction,
    MirBlock,
    MirSnapshot,
    Node,
    Operand,
    Snapshot,
    Value,
)

if TYPE_CHECKING:
    from gcnback._core.python.driver import Libraries, Source, Sources

Fields = dict[str, Any]  # of a view, as _core/python/views.pyx gives them
Place = tuple[int, str | None]  # a position in the input, and an origin
Lines = Callable[[Place], Fields]


@dataclass(frozen=True, slots=True, kw_only=True)
class CodeSnapshot(Snapshot):
    """Machine code, as the report wants it."""

    lines: tuple[Fields, ...] = field(repr=False)
    """For each indented line of the text, the `line` and the `origin` that it comes from."""


def inspect(
    source: Sources,
    target: str,
    features: str = "",
    opt_level: int = 2,
    *,
    after: str | Iterable[str] | None = None,
    config: PassConfig | None = None,
    fp_contract: bool = False,
    triple: str | None = None,
    libraries: Libraries = (),
    relocatable: bool = False,
    code_object_version: int | None = None,
) -> tuple[Snapshot, ...]:
    """Compile as `compile` does, as far as the last pass in `after`, and give the IR after each.

    There is a snapshot for each function and named pass, in the order of their making. A named pass
    that is turned off gives the IR as it stands there. The default is every pass that runs.
    """
    settings = target, features, opt_level, config, fp_contract, triple, libraries
    request = Request(source, *settings, relocatable, code_object_version)
    return take_snapshots(request, request.enabled if after is None else pass_set(after, passes()))


def run_pass(
    source: Source, target: str, features: str = "", *, name: str, config: PassConfig | None = None
) -> Snapshot:
    """Run one pass on the MIR text of a function, such as a snapshot's, and give the outcome."""
    request = Request(source, target, features, 2, config, False, None)
    [snapshot] = take_snapshots(request, mir_passes(name), is_mir=True)
    return snapshot


def mir_passes(names: str | Iterable[str]) -> frozenset[int]:
    """Those that can run alone: their input can be verified, which takes both CFGs."""
    on_mir = [entry for entry in passes() if entry.output == "mir"]
    first = [entry.name for entry in on_mir].index("structurize") + 1
    return pass_set(names, on_mir[first:], "a pass that runs on MIR text")


def take_snapshots(
    request: Request, rows: frozenset[int], is_mir: bool = False, traces_code: bool = False
) -> tuple[Snapshot, ...]:
    snapshots: list[Snapshot] = []
    source = request.text  # Bitcode has none, and so no lines.
    newlines = [match.start() for match in re.finditer(b"\n", source or b"")]

    def line_at(place: Place) -> Fields:
        position, origin = place
        is_in_source = source and 0 < position <= len(source) + 1  # Other inputs follow it.
        line = bisect_left(newlines, position - 1) + 1 if is_in_source else None
        return {"line": line, "origin": origin}

    def observe(row: int, function: str, text: str, contents: Any) -> None:
        entry = passes()[row]
        common: dict[str, Any] = {"after": entry.name, "function": function, "text": text}
        if entry.output == "dag":
            snapshots.append(_dag(common, line_at, *contents))
        elif entry.output == "mir":
            snapshots.append(_mir(common, line_at, *contents))
        elif traces_code:
            snapshots.append(CodeSnapshot(lines=tuple(map(line_at, contents)), **common))
        else:
            snapshots.append(Snapshot(**common))

    only, stop = rows if is_mir else None, max(rows, default=0) + 1
    request.run(is_mir=is_mir, only=only, stop=stop, observed=rows, observer=observe)
    return tuple(snapshots)


def _dag(common: Fields, line_at: Lines, nodes: list[Fields], blocks: list[Fields]) -> DagSnapshot:
    by_id = {n["id"]: Node(**line_at(n.pop("place")), **n) for n in nodes}
    return DagSnapshot(
        nodes=tuple(by_id.values()),
        blocks=tuple(DagBlock(nodes=tuple(by_id[i] for i in b.pop("nodes")), **b) for b in blocks),
        **common,
    )


def _mir(common: Fields, line_at: Lines, values: list[Fields], blocks: list[Fields]) -> MirSnapshot:
    by_id = {value["id"]: Value(**value) for value in values}

    def operands(listed: list[Fields]) -> tuple[Operand, ...]:
        return tuple(Operand(value=by_id.get(o.pop("value")), **o) for o in listed)

    def instructions(listed: list[tuple[str, Any, Any, Place]]) -> tuple[Instruction, ...]:
        return tuple(
            Instruction(opcode=opcode, defs=operands(defs), uses=operands(uses), **line_at(at))
            for opcode, defs, uses, at in listed
        )

    return MirSnapshot(
        blocks=tuple(MirBlock(instructions=instructions(b.pop("instrs")), **b) for b in blocks),
        **common,
    )
