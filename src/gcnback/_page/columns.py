"""A function's snapshots as the columns of the report."""

import re
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any

from gcnback._inspect import CodeSnapshot
from gcnback._page.pressure import pressure
from gcnback._passes import passes
from gcnback.views import DagSnapshot, MirSnapshot, Snapshot

Facts = dict[str, Any]
Describer = Callable[[str], Facts]  # is given the indented lines of a snapshot, in order

_LABEL = re.compile(r"bb?(\d+):")
_RESULT = re.compile(r"\s+%(\d+):")


def columns(history: Sequence[Snapshot]) -> list[Facts]:
    """A pass that left the text as it was has a column without rows."""
    by_name = {entry.name: entry for entry in passes()}
    found = []
    for before, snapshot in zip([None, *history], history, strict=False):
        entry = by_name[snapshot.after]
        column: Facts = {"name": entry.name, "about": entry.description, "stage": entry.output}
        if before is None or before.text != snapshot.text or snapshot is history[-1]:
            rows = list(_rows(snapshot))
            if type(before) is type(snapshot) and before is not None:
                rows = list(_with_changes(rows, _lines(before)))
            column |= {"rows": rows, "blocks": _blocks(snapshot)}
        found.append(column)
    return found


def _lines(snapshot: Snapshot) -> list[str]:
    return snapshot.text.removesuffix("\n").split("\n")


def _rows(snapshot: Snapshot) -> Iterator[Facts]:
    """Each line of the text, with what the views know of the instruction on it."""
    if isinstance(snapshot, DagSnapshot):
        describe = _dag_describer(snapshot)
    elif isinstance(snapshot, MirSnapshot):
        describe = _in_order(_mir_facts(snapshot))
    else:
        assert isinstance(snapshot, CodeSnapshot)
        describe = _in_order(iter(snapshot.lines))
    block = None
    for text in _lines(snapshot):
        row: Facts = {"text": text}
        if label := _LABEL.match(text):
            block = int(label[1])
        elif text[:1].isspace() and (block is not None or isinstance(snapshot, CodeSnapshot)):
            row |= describe(text)
        row["block"] = block
        yield {key: value for key, value in row.items() if value is not None}


def _in_order(facts: Iterator[Facts]) -> Describer:
    return lambda text: next(facts, {})


def _dag_describer(snapshot: DagSnapshot) -> Describer:
    by_id = {node.id: node for node in snapshot.nodes}
    without_result = (node for block in snapshot.blocks for node in block.nodes if not node.bits)

    def describe(text: str) -> Facts:
        result = _RESULT.match(text)
        node = by_id.get(int(result[1])) if result else next(without_result, None)
        if node is None:
            return {}
        divergent = node.divergent if node.bits else None
        return {"line": node.line, "origin": node.origin, "divergent": divergent}

    return describe


def _mir_facts(snapshot: MirSnapshot) -> Iterator[Facts]:
    for instruction, registers in zip(snapshot.instructions, pressure(snapshot), strict=True):
        results = [d.value.divergent for d in instruction.defs if d.value is not None]
        divergent = any(results) if results else None
        place = {"line": instruction.line, "origin": instruction.origin}
        yield place | {"divergent": divergent, "pressure": registers}


def _with_changes(rows: list[Facts], before: list[str]) -> Iterator[Facts]:
    matcher = SequenceMatcher(None, before, [row["text"] for row in rows])
    for verb, old_start, old_stop, start, stop in matcher.get_opcodes():
        if verb == "equal":
            yield from rows[start:stop]
        else:
            yield from ({"text": text, "change": "removed"} for text in before[old_start:old_stop])
            yield from (row | {"change": "added"} for row in rows[start:stop])


def _blocks(snapshot: Snapshot) -> list[Facts]:
    """`lane` are the successors that a lane may take; `wave`, those that only the wave takes."""
    if isinstance(snapshot, DagSnapshot):
        return [{"index": b.index, "lane": b.successors, "wave": []} for b in snapshot.blocks]
    return [
        {
            "index": block.index,
            "lane": block.logical_successors,
            "wave": [s for s in block.linear_successors if s not in block.logical_successors],
        }
        for block in (snapshot.blocks if isinstance(snapshot, MirSnapshot) else ())
    ]
